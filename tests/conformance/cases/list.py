"""Tensor lists, one element at a time."""

from typing import Any

from oracle import Output
from recorder import Cases
from values import ALL_TYPES, F32, F64, I32, I64, VARIANT, DType, array, ramp

UNKNOWN = -1  # As an element shape: of any rank.


def reserve(cases: Cases, shape: Any, size: int, dtype: DType = F32) -> Output:
    return cases.exact("TensorListReserve", shape, size, element_dtype=dtype)[0]


def empty(cases: Cases, shape: Any, dtype: DType = F32, max_size: int = -1) -> Output:
    return cases.exact("EmptyTensorList", shape, max_size, element_dtype=dtype)[0]


def filled(
    cases: Cases, shape: Any, size: int, items: dict[int, Any], dtype: DType = F32
) -> Output:
    handle = reserve(cases, shape, size, dtype)
    for index, item in items.items():
        [handle] = cases.exact("TensorListSetItem", handle, index, item)
    return handle


def stack(cases: Cases, handle: Output, dtype: DType = F32) -> Output:
    return cases.exact("TensorListStack", handle, UNKNOWN, element_dtype=dtype)[0]


def record(cases: Cases) -> None:
    making(cases)
    pushing(cases)
    indexing(cases)
    batches(cases)


def making(cases: Cases) -> None:
    for shape in [UNKNOWN, [], [2, -1], array([1 << 40, 0], I64), array(-1, I64)]:
        with cases.program():
            for handle in [empty(cases, shape), reserve(cases, shape, 3)]:
                cases.exact("TensorListLength", handle)
                cases.exact("TensorListElementShape", handle, shape_type=I64)
    with cases.program():
        cases.exact("TensorListElementShape", empty(cases, [-1, 3]), shape_type=I32)
    for op in ["EmptyTensorList", "TensorListReserve"]:
        for shape in [0, [-2], [[1]]]:
            cases.fails(op, shape, 1, element_dtype=F32)
        cases.fails(op, [2], [1], element_dtype=F32)
    cases.fails("TensorListReserve", [2], -1, element_dtype=F32)

    with cases.program():
        handle = filled(cases, [2], 70, {0: ramp(F32, [2]), 9: ramp(F32, [2], 3), 69: [5.0, 6.0]})
        for size in [70, 80, 69, 10, 9, 1, 0]:
            [resized] = cases.exact("TensorListResize", handle, size)
            stack(cases, cases.exact("TensorListResize", resized, 72)[0])
        cases.fails("TensorListResize", handle, -1)
        cases.fails("TensorListResize", handle, [1])
        cases.fails("TensorListLength", cases.exact("Reshape", handle, [1])[0])
        cases.fails("TensorListLength", cases.exact("OptionalNone")[0])
        cases.fails("OptionalHasValue", handle)


def pushing(cases: Cases) -> None:
    for dtype in ALL_TYPES:
        with cases.program():
            handle = reserve(cases, [2], 1, dtype)
            [handle] = cases.exact("TensorListPushBack", handle, ramp(dtype, [2]))
            for _ in range(2):
                handle, _ = cases.exact("TensorListPopBack", handle, UNKNOWN, element_dtype=dtype)
            cases.fails("TensorListPopBack", handle, UNKNOWN, element_dtype=dtype)

    with cases.program():
        handles = [empty(cases, [-1], max_size=10)]
        for size in range(10):
            handles += cases.exact("TensorListPushBack", handles[-1], ramp(F32, [size]))
        cases.fails("TensorListPushBack", handles[-1], ramp(F32, [1]))
        cases.fails("TensorListPushBack", handles[0], ramp(F32, []))
        cases.fails("TensorListPushBack", handles[0], ramp(F64, [1]))
        cases.fails("TensorListPopBack", handles[1], UNKNOWN, element_dtype=F64)
        # Older lists stay as they were.
        cases.exact("TensorListPushBack", handles[8], ramp(F32, [2], 50))
        for handle in handles[1:]:
            cases.exact("TensorListPopBack", handle, UNKNOWN, element_dtype=F32)
    for max_size in [0, -2]:
        with cases.program():
            record_push = cases.fails if max_size == 0 else cases.exact
            record_push("TensorListPushBack", empty(cases, [], max_size=max_size), array(1.0))

    with cases.program():
        handle = filled(cases, [-1, 2], 2, {0: ramp(F32, [1, 2])})
        cases.exact("TensorListPopBack", handle, [3, -1], element_dtype=F32)
        for shape in [UNKNOWN, [3, 3], [3]]:
            cases.fails("TensorListPopBack", handle, shape, element_dtype=F32)

    with cases.program():
        inner = filled(cases, [2], 2, {1: ramp(F32, [2])})
        [outer] = cases.exact("TensorListPushBack", empty(cases, [], VARIANT), inner)
        _, inner = cases.exact("TensorListPopBack", outer, UNKNOWN, element_dtype=VARIANT)
        stack(cases, inner)


def indexing(cases: Cases) -> None:
    def get(handle: Output, index: Any, shape: Any = UNKNOWN, dtype: DType = F32) -> None:
        cases.exact("TensorListGetItem", handle, index, shape, element_dtype=dtype)

    def cannot_get(handle: Output, index: Any, shape: Any = UNKNOWN, dtype: DType = F32) -> None:
        cases.fails("TensorListGetItem", handle, index, shape, element_dtype=dtype)

    for dtype in ALL_TYPES:
        with cases.program():
            handle = filled(cases, [2], 2, {1: ramp(dtype, [2])}, dtype)
            get(handle, 0, dtype=dtype)
            get(handle, 1, dtype=dtype)

    with cases.program():
        unset = reserve(cases, [-1, 2], 100)
        get(unset, 5, [3, -1])
        get(unset, 5, [0, 2])
        cannot_get(unset, 5)
        cannot_get(unset, 5, [3, 3])
        # An unset element takes the shape of the others, if they agree.
        [one] = cases.exact("TensorListSetItem", unset, 99, ramp(F32, [1, 2]))
        get(one, 5)
        get(one, 5, [3, 2])
        get(one, 99, [7])
        [mixed] = cases.exact("TensorListSetItem", one, 0, ramp(F32, [3, 2]))
        cannot_get(mixed, 5)
        get(cases.exact("TensorListSetItem", mixed, 99, ramp(F32, [3, 2], 9))[0], 5)
        get(cases.exact("TensorListResize", mixed, 99)[0], 5)
        for index in [-1, 100]:
            cannot_get(one, index)
            cases.fails("TensorListSetItem", one, index, ramp(F32, [1, 2]))
        cannot_get(one, 99, dtype=I32)
        cases.fails("TensorListSetItem", one, [0], ramp(F32, [1, 2]))
        cases.fails("TensorListSetItem", one, 0, ramp(F32, [2]))
        cases.fails("TensorListSetItem", one, 0, ramp(I32, [1, 2]))

    with cases.program():
        handle = reserve(cases, [], 2)
        for index in [1, 2, 11]:
            [handle] = cases.exact(
                "TensorListSetItem",
                handle,
                index,
                array(index, F32),
                resize_if_index_out_of_bounds=True,
            )
            stack(cases, handle)


def batches(cases: Cases) -> None:
    def check(handles: Output) -> None:
        for handle in cases.exact("Unpack", handles, num=2):
            stack(cases, handle)

    with cases.program():
        first, second = empty(cases, [2]), filled(cases, [2], 3, {1: ramp(F32, [2])})
        [pair] = cases.exact("Pack", [first, second])
        [pushed] = cases.exact("TensorListPushBackBatch", pair, ramp(F32, [2, 2], 5))
        check(pushed)
        for rows in [ramp(F32, [3, 2]), ramp(F32, [2, 3]), ramp(I32, [2, 2]), ramp(F32, [])]:
            cases.fails("TensorListPushBackBatch", pair, rows)
        cases.fails("TensorListPushBackBatch", first, ramp(F32, [1, 2]))

        check(cases.exact("TensorListConcatLists", pushed, pair, element_dtype=F32)[0])
        stack(cases, cases.exact("TensorListConcatLists", second, second, element_dtype=F32)[0])
        cases.fails("TensorListConcatLists", pair, second, element_dtype=F32)
        cases.fails("TensorListConcatLists", pair, pair, element_dtype=I32)
        cases.fails("TensorListConcatLists", first, empty(cases, [-1]), element_dtype=F32)

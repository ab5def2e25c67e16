"""Ops that cut tensors apart and join them."""

import random
from typing import Any

import oracle
from recorder import Cases
from values import ALL_TYPES, BOOL, F32, I8, I16, I32, I64, NUMBER_TYPES, array, extremes, ramp

from cases.gather import new_variable
from cases.layout import AWKWARD

MASKS = ["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"]


def record(cases: Cases) -> None:
    join(cases)
    concat(cases)
    cut(cases)
    slices(cases)
    strided_slices(cases)
    slice_updates(cases)
    block_updates(cases)
    random_strided_slices(cases)
    awkward_values(cases)


def join(cases: Cases) -> None:
    for dtype in ALL_TYPES:
        cases.exact("Pack", [ramp(dtype, [3]), ramp(dtype, [3], start=5)], axis=1)
        cases.exact("ConcatV2", [ramp(dtype, [2, 1]), ramp(dtype, [2, 2], start=5)], 1)
    three = [ramp(F32, [2, 3], start) for start in [0, 10, 20]]
    for axis in [0, 1, 2, -1, -3]:
        cases.exact("Pack", three, axis=axis)
    cases.exact("Pack", [1, 2, 3])
    cases.exact("Pack", [2.5])
    cases.exact("Pack", [ramp(F32, [0, 2])] * 2, axis=1)
    cases.fails("Pack", three, axis=3)
    cases.fails("Pack", three, axis=-4)
    cases.fails("Pack", [ramp(F32, [2]), ramp(F32, [3])])

    for position in [0, 1, -1, -2, [1], array(1, I64)]:
        cases.exact("ConcatV2", three, position)
    for position in [2, -3, [0, 1]]:
        cases.fails("ConcatV2", three, position)
    cases.exact("ConcatV2", [ramp(F32, [2, size, 2], 9 * size) for size in [1, 0, 3]], 1)
    cases.exact("ConcatV2", [ramp(F32, [0, 2]), ramp(F32, [0, 3])], 1)
    cases.exact("ConcatV2", [ramp(I64, [2]), ramp(I64, [0]), ramp(I64, [3])], 0)
    cases.exact("ConcatV2", [ramp(I32, [12]), ramp(I32, [12])], 0)
    cases.fails("ConcatV2", [ramp(F32, [2, 3]), ramp(F32, [2, 2])], 0)
    cases.fails("ConcatV2", [ramp(F32, [2, 3]), ramp(F32, [3])], 0)
    cases.fails("ConcatV2", [1.0, 2.0], 0)


def concat(cases: Cases) -> None:
    for dtype in oracle.kernel_dtypes("Concat"):
        cases.exact("Concat", 1, [ramp(dtype, [2, 1]), ramp(dtype, [2, 2], start=5)])
    for position in [0, -1, [1]]:
        cases.exact("Concat", position, [ramp(F32, [2, 3], start) for start in [0, 10, 20]])
    for values in [extremes(F32), extremes(I64)]:
        cases.exact("Concat", 0, [values, values[:0], values[:3]])
    cases.exact("Concat", 1, [ramp(F32, [0, 2]), ramp(F32, [0, 3])])
    for position in [0, 2, -3, [0, 1]]:
        cases.fails("Concat", position, [ramp(F32, [2, 3]), ramp(F32, [2, 2])])
    cases.fails("Concat", 0, [1.0, 2.0])


def cut(cases: Cases) -> None:
    for dtype in ALL_TYPES:
        cases.exact("Unpack", ramp(dtype, [3, 2]), num=2, axis=1)
        cases.exact("Split", 1, ramp(dtype, [2, 4]), num_split=2)
        cases.exact("SplitV", ramp(dtype, [2, 3]), [1, 2], 1, num_split=2)
    whole = ramp(F32, [2, 6, 2])
    for axis in [0, 1, 2, -1, -3]:
        cases.exact("Unpack", whole, num=whole.shape[axis], axis=axis)
        cases.exact("Split", axis, whole, num_split=2)
    cases.exact("Unpack", ramp(I32, [3]), num=3)
    cases.exact("Unpack", ramp(F32, [2, 0]), num=2)
    cases.exact("Unpack", ramp(F32, [0, 2]), num=0)
    cases.fails("Unpack", whole, num=3)
    cases.fails("Unpack", whole, num=2, axis=3)
    cases.fails("Unpack", 1.0, num=1)
    cases.exact("Split", 1, whole, num_split=1)
    cases.exact("Split", 0, ramp(F32, [0, 2]), num_split=3)
    cases.fails("Split", 1, whole, num_split=4)
    cases.fails("Split", 3, whole, num_split=2)
    cases.fails("Split", [0], whole, num_split=2)

    for sizes in [[1, 2, 3], [0, 6, 0], [2, -1, 1], array([6, 0, -1], I64), array([3, 2, 1], I8)]:
        cases.exact("SplitV", whole, sizes, -2, num_split=3)
    for sizes in [[1, 2, 2], [1, 2, 4], [-1, -1, 6], [7, -1, 0], [-2, 4, 4], [3, 3]]:
        cases.fails("SplitV", whole, sizes, 1, num_split=3)
    cases.exact("SplitV", whole, [2], 0, num_split=1)
    cases.fails("SplitV", whole, [1, 1], 3, num_split=2)


def slices(cases: Cases) -> None:
    for dtype in ALL_TYPES:
        cases.exact("Slice", ramp(dtype, [3, 4]), [1, 1], [2, 2])
    whole = ramp(F32, [3, 4])
    for begin, size in [([0, 0], [-1, -1]), ([1, 0], [1, 4]), ([2, 3], [-1, 1]), ([3, 4], [0, -1])]:
        cases.exact("Slice", whole, array(begin, I64), size)
    for begin, size in [([-1, 0], [1, 1]), ([0, 2], [1, 3]), ([4, 0], [0, 1]), ([0, 0], [-2, 1])]:
        cases.fails("Slice", whole, begin, size)
    cases.fails("Slice", whole, [0], [1])
    cases.fails("Slice", whole, [0, 0], [[1, 1]])
    cases.exact("Slice", 2.5, [], [])
    cases.exact("Slice", ramp(I64, [5]), [1], [-1])


def strided_slices(cases: Cases) -> None:
    for dtype in ALL_TYPES:
        cases.exact("StridedSlice", ramp(dtype, [3, 4]), [0, 3], [3, 0], [2, -1])
    for dtype in [*NUMBER_TYPES, BOOL]:
        cases.exact("StridedSliceGrad", [3, 4], [0, 3], [3, 0], [2, -1], ramp(dtype, [2, 3]))
    whole = ramp(F32, [3, 4])
    cases.exact("StridedSlice", whole, array([1], I16), [3], [1])
    cases.exact("StridedSlice", whole, array([-(2**62), 2**62], I64), [2**62, -(2**62)], [2, -3])
    cases.exact("StridedSlice", whole, [1], [3], [2**31 - 1])
    cases.exact("StridedSlice", whole, [], [], [])
    cases.exact("StridedSlice", 2.5, [0], [0], [1], new_axis_mask=1)
    cases.exact("StridedSlice", ramp(I32, [5]), [0], [0], [-2], begin_mask=1, end_mask=1)
    cases.exact("StridedSlice", ramp(F32, [0, 2]), [0], [0], [-1], begin_mask=1, end_mask=1)
    cases.fails("StridedSlice", whole, [0], [1], [0])
    cases.fails("StridedSlice", whole, [0], [1, 1], [1])
    cases.fails("StridedSlice", whole, 0, 1, 1)
    cases.fails("StridedSlice", whole, [0], [1], [1], begin_mask=2**40)
    cases.fails("StridedSliceGrad", [3, 4], [0], [2], [1], ramp(F32, [2, 3]))
    cases.fails("StridedSliceGrad", [-3], [0], [2], [1], ramp(F32, [2]))


def slice_updates(cases: Cases) -> None:
    def update(whole: Any, *args: Any, **masks: int) -> None:
        with cases.program():
            cases.exact("TensorStridedSliceUpdate", whole, *args, **masks)
            variable = new_variable(cases, whole)
            [before] = cases.exact("ReadVariableOp", variable, dtype=whole.dtype)
            cases.exact("ResourceStridedSliceAssign", variable, *args, **masks)
            cases.exact("ReadVariableOp", variable, dtype=whole.dtype)
            cases.exact("Identity", before)

    for dtype in oracle.kernel_dtypes("TensorStridedSliceUpdate"):
        update(ramp(dtype, [3, 2]), [0, 1], [3, -3], [2, -1], ramp(dtype, [2, 2], start=21))
    whole = ramp(F32, [3, 4])
    for dims in [[], [4], [2, 1], [1, 1, 2, 4]]:
        update(whole, array([1], I64), [3], [1], ramp(F32, dims, start=20))
    update(
        whole,
        [0, 1],
        [0, 2],
        [1, 1],
        ramp(F32, [1, 3], 20),
        begin_mask=1,
        end_mask=1,
        shrink_axis_mask=2,
    )
    update(whole, [0, 0], [0, 0], [1, 1], ramp(F32, [4, 1], 20), ellipsis_mask=1, new_axis_mask=2)
    update(whole, [1], [1], [1], ramp(F32, [5]))
    update(ramp(F32, []), [], [], [], 2.5)
    update(ramp(F32, [0, 2]), [0], [1], [1], 2.5)
    for values in [extremes(F32), extremes(I64)]:
        update(values, [0], [0], [-1], values, begin_mask=1, end_mask=1)

    with cases.program():
        variable = new_variable(cases, whole)
        for op, target in [
            ("TensorStridedSliceUpdate", whole),
            ("ResourceStridedSliceAssign", variable),
        ]:
            for dims in [[3], [2, 2, 4], [3, 4]]:
                cases.fails(op, target, [0], [2], [1], ramp(F32, dims))
            cases.fails(op, target, [0], [2], [0], 1.0)
            cases.fails(op, target, [3], [4], [1], 1.0, shrink_axis_mask=1)
        cases.fails("ResourceStridedSliceAssign", variable, [0], [2], [1], 1)
        # The value is the variable's own buffer.
        [own] = cases.exact("ReadVariableOp", variable, dtype=F32)
        cases.exact("ResourceStridedSliceAssign", variable, [2], [-4], [-1], own)
        cases.exact("ReadVariableOp", variable, dtype=F32)
        [unset] = cases.exact("VarHandleOp", dtype=F32, shape=[2], shared_name="never_sliced")
        cases.fails("ResourceStridedSliceAssign", unset, [0], [1], [1], 1.0)


def block_updates(cases: Cases) -> None:
    op = "XlaDynamicUpdateSlice"
    for dtype in [*NUMBER_TYPES, BOOL]:
        cases.exact(op, ramp(dtype, [3, 4]), ramp(dtype, [2, 2], start=20), [1, 1])
    whole, block = ramp(F32, [3, 2, 4]), ramp(F32, [2, 1, 3], start=50)
    for start in [
        [0, 0, 0],
        [2, 2, 2],
        [-1, 1, -5],
        extremes(I32)[[0, -1, -1]],
        extremes(I64)[-3:],
    ]:
        cases.exact(op, whole, block, start)
    cases.exact(op, whole, -whole, array([1, -(2**63), 1], I64))
    cases.exact(op, ramp(F32, [11]), extremes(F32), [1])
    cases.exact(op, whole, ramp(F32, [2, 0, 3]), [0, 2, 0])
    cases.exact(op, ramp(F32, [0, 2]), ramp(F32, [0, 1]), [0, 1])
    cases.exact(op, 1.5, 2.5, [])
    for shape in [[4, 1, 1], [0, 3, 1], [1, 1], []]:
        cases.fails(op, whole, ramp(F32, shape), [0, 0, 0])
    for indices in [array([0, 0]), array([[0, 0, 0]]), array(0)]:
        cases.fails(op, whole, block, indices)


def random_strided_slices(cases: Cases) -> None:
    """The masks interact in more ways than a list by hand would cover."""
    generator = random.Random(1)
    for _ in range(200):
        dims = generator.choices([1, 2, 3, 4], k=generator.randint(1, 3))
        entries = generator.randint(1, len(dims) + 1)
        begin, end = (generator.choices(range(-4, 5), k=entries) for _ in range(2))
        strides = generator.choices([1, 1, 1, 2, 3, -1, -2], k=entries)
        masks: dict[str, Any] = {
            mask: sum(1 << i for i in range(entries + 1) if generator.random() < chance)
            for mask, chance in zip(MASKS, [0.6, 0.6, 0.15, 0.25, 0.2], strict=True)
        }
        args = (ramp(I8, dims), begin, end, strides)
        try:
            oracle.run("StridedSlice", *args, **masks)
        except oracle.OpError:
            cases.fails("StridedSlice", *args, **masks)
            continue
        with cases.program():
            [part] = cases.exact("StridedSlice", *args, **masks)
            cases.exact("StridedSliceGrad", dims, begin, end, strides, part, **masks)
            cases.exact(
                "TensorStridedSliceUpdate", ramp(I8, dims, 65), begin, end, strides, part, **masks
            )


def awkward_values(cases: Cases) -> None:
    for values in AWKWARD:
        matrix = values.reshape(2, 4)
        cases.exact("Pack", [values, values], axis=1)
        cases.exact("ConcatV2", [matrix, matrix], 1)
        cases.exact("Unpack", matrix, num=2)
        cases.exact("Split", 1, matrix, num_split=2)
        cases.exact("SplitV", matrix, [1, 3], 1, num_split=2)
        cases.exact("Slice", matrix, [0, 0], [2, 3])
        cases.exact("StridedSlice", values, [7], [-9], [-1])
        cases.exact("StridedSliceGrad", [16], [0], [16], [2], values)

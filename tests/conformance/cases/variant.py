"""Lists and optionals in the ops that take tensors of any type, and in those of gradients."""

from typing import Any

from oracle import Function, Output
from recorder import Cases
from values import BOOL, F32, I32, NUMBER_TYPES, VARIANT, array, ramp

from cases.list import UNKNOWN, empty, filled, reserve, stack


def record(cases: Cases) -> None:
    list_arithmetic(cases)
    optional_arithmetic(cases)
    moving(cases)
    constant(cases)


def list_arithmetic(cases: Cases) -> None:
    for dtype in NUMBER_TYPES:
        with cases.program():
            a = filled(cases, [-1], 4, {0: ramp(dtype, [2]), 1: ramp(dtype, [2], 3)}, dtype)
            b = filled(cases, [2], 4, {1: ramp(dtype, [2], 5), 3: ramp(dtype, [2], 7)}, dtype)
            stack(cases, cases.exact("AddN", [a, b])[0], dtype)
            stack(cases, cases.exact("ZerosLike", a)[0], dtype)

    with cases.program():
        a = filled(cases, [-1, 2], 2, {0: ramp(F32, [1, 2])})
        [total] = cases.exact("AddN", [reserve(cases, [1, -1], 2), a, a, a])
        cases.exact("TensorListElementShape", total, shape_type=I32)
        stack(cases, total)
        stack(cases, cases.exact("AddN", [a])[0])
        cases.fails("AddN", [a, reserve(cases, UNKNOWN, 3)])
        cases.fails("AddN", [a, reserve(cases, [2], 2)])
        cases.fails("AddN", [a, reserve(cases, UNKNOWN, 2, I32)])
        cases.fails("AddN", [a, filled(cases, UNKNOWN, 2, {0: ramp(F32, [2, 2])})])
        flags = filled(cases, [], 1, {0: array(True)}, BOOL)
        cases.fails("AddN", [flags, flags])
        stack(cases, cases.exact("ZerosLike", flags)[0], BOOL)

        # Neither keeps a maximum size.
        full = empty(cases, [], max_size=0)
        for [handle] in [cases.exact("ZerosLike", full), cases.exact("AddN", [full, full])]:
            cases.exact("TensorListPushBack", handle, array(1.0))

        outer = filled(cases, [], 2, {1: a}, VARIANT)
        for [handle] in [cases.exact("ZerosLike", outer), cases.exact("AddN", [outer, outer])]:
            stack(
                cases,
                cases.exact("TensorListGetItem", handle, 1, UNKNOWN, element_dtype=VARIANT)[0],
            )


def optional_arithmetic(cases: Cases) -> None:
    with cases.program():
        handle = filled(cases, [], 2, {1: array(2.0)})
        [some] = cases.exact("OptionalFromValue", [ramp(F32, [2]), handle])
        for [result] in [cases.exact("ZerosLike", some), cases.exact("AddN", [some, some])]:
            _, inner = cases.exact(
                "OptionalGetValue", result, output_types=[F32, VARIANT], output_shapes=[None, None]
            )
            stack(cases, inner)
        [none] = cases.exact("OptionalNone")
        for [result] in [cases.exact("ZerosLike", none), cases.exact("AddN", [none, none])]:
            cases.exact("OptionalHasValue", result)
        cases.fails("AddN", [some, none])
        cases.fails("AddN", [some, *cases.exact("OptionalFromValue", [ramp(F32, [2])])])


def moving(cases: Cases) -> None:
    def check(lists: Output) -> None:
        """Each list is known by its length."""
        [flat] = cases.exact("Reshape", lists, [-1])
        for handle in cases.exact("Unpack", flat, num=flat.tensor.shape[0]):
            cases.exact("TensorListLength", handle)

    calls: list[tuple[str, list[Any], dict[str, Any]]] = [
        ("Identity", [], {}),
        ("Tile", [[2]], {}),
        ("BroadcastTo", [[2, 3]], {}),
        ("Transpose", [[0]], {}),
        ("GatherV2", [[2, 2, 0], 0], {}),
        ("GatherNd", [[[1], [0]]], {}),
        ("StridedSlice", [[2], [0], [-1]], {}),
        ("Roll", [1, 0], {}),
        ("DynamicPartition", [[1, 0, 1]], {"num_partitions": 2}),
        ("SplitV", [[1, 2], 0], {"num_split": 2}),
    ]
    for op, arguments, attrs in calls:
        with cases.program():
            [lists] = cases.exact("Pack", [reserve(cases, [], size) for size in [1, 2, 3]])
            check(cases.exact(op, lists, *arguments, **attrs)[-1])

    with cases.program():
        one, two = reserve(cases, [], 1), reserve(cases, [], 2)
        [pair] = cases.exact("Fill", [2], one)
        check(pair)
        cases.exact("Shape", pair)
        cases.exact("Size", pair)
        cases.exact("Rank", pair)
        check(*cases.exact("SelectV2", [False, True], pair, two))
        check(*cases.exact("Select", False, one, two))
        check(*cases.exact("DynamicStitch", [[2, 0], 1], [pair, two]))
        check(*cases.exact("OneHot", [1, 5], 2, one, two))
        [variable] = cases.exact("VarHandleOp", dtype=VARIANT, shape=[2], shared_name="lists")
        cases.exact("AssignVariableOp", variable, pair)
        cases.exact("ResourceScatterUpdate", variable, 0, two)
        check(*cases.exact("ReadVariableOp", variable, dtype=VARIANT))
        cases.exact("ResourceStridedSliceAssign", variable, [1], [2], [1], two)
        check(*cases.exact("ReadVariableOp", variable, dtype=VARIANT))

    with cases.program():
        [variable] = cases.exact("VarHandleOp", dtype=VARIANT, shape=[], shared_name="list")
        for size in [1, 3]:
            cases.exact("AssignVariableOp", variable, filled(cases, [], size, {0: array(4.0)}))
            stack(cases, cases.exact("ReadVariableOp", variable, dtype=VARIANT)[0])


def constant(cases: Cases) -> None:
    # The metadata: one unset element, at 0; float32; no maximum size; an element shape of [2].
    function = Function.parse(
        r"""signature { name: "constant_list" output_arg { name: "y" type: DT_VARIANT } }
            ret { key: "y" value: "list:output:0" }
            node_def { name: "list" op: "Const"
              attr { key: "dtype" value { type: DT_VARIANT } }
              attr { key: "value" value { tensor { dtype: DT_VARIANT variant_val {
                type_name: "tensorflow::TensorList"
                metadata: "\1\0\1\377\377\377\377\377\377\377\377\377\1\22\2\10\2"
                tensors { dtype: DT_FLOAT tensor_shape { dim { size: 2 } } float_val: [3, 4] }
              } } } } }"""
    )
    with cases.program():
        [handle] = cases.exact("PartitionedCall", [], f=function, Tout=[VARIANT])
        stack(cases, cases.exact("TensorListPushBack", handle, ramp(F32, [2]))[0])

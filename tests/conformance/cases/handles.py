"""Resource handles as the elements of the ops that move elements."""

from typing import Any

from oracle import Function, Output, tf
from recorder import Cases
from values import F32, I32, I64, RESOURCE, array


def record(cases: Cases) -> None:
    one_array(cases)
    several_arrays(cases)
    in_a_function(cases)


def variables(cases: Cases, count: int) -> list[Output]:
    """Each is known by its value."""
    handles = []
    for i in range(count):
        [handle] = cases.exact("VarHandleOp", dtype=F32, shape=[], shared_name=f"{len(cases)}_{i}")
        cases.exact("AssignVariableOp", handle, float(i))
        handles.append(handle)
    return handles


def read(cases: Cases, handles: Output) -> None:
    [flat] = cases.exact("Reshape", handles, [-1])
    for handle in cases.exact("Unpack", flat, num=flat.tensor.shape[0]):
        cases.exact("ReadVariableOp", handle, dtype=F32)


def one_array(cases: Cases) -> None:
    calls: list[tuple[str, list[int], list[Any], dict[str, Any]]] = [
        ("BroadcastTo", [4, 1], [[4, 2]], {}),
        ("Gather", [4], [[3, 3, 0]], {}),
        ("GatherV2", [2, 2], [[1], 1], {}),
        ("GatherNd", [2, 2], [[[1, 0], [0, 1]]], {}),
        ("StridedSlice", [4], [[3], [0], [-2]], {}),
        ("StridedSlice", [4], [[2], [3], [1]], {"shrink_axis_mask": 1}),
        ("Roll", [4], [1, 0], {}),
        ("DynamicPartition", [4], [[1, 0, 1, 1]], {"num_partitions": 2}),
        ("SplitV", [4], [[1, 3], 0], {"num_split": 2}),
        ("SpaceToDepth", [1, 2, 2, 1], [], {"block_size": 2}),
        ("DepthToSpace", [1, 1, 1, 4], [], {"block_size": 2}),
    ]
    for op, shape, arguments, attrs in calls:
        with cases.program():
            [handles] = cases.exact("Reshape", *cases.exact("Pack", variables(cases, 4)), shape)
            read(cases, cases.exact(op, handles, *arguments, **attrs)[-1])


def several_arrays(cases: Cases) -> None:
    with cases.program():
        a, b, c = variables(cases, 3)
        [pair] = cases.exact("Pack", [a, b])
        read(cases, *cases.exact("Fill", [2], c))
        read(cases, cases.exact("Split", 0, pair, num_split=2)[1])
        read(cases, *cases.exact("SelectV2", [False, True], pair, c))
        read(cases, *cases.exact("Select", False, a, b))
        read(cases, *cases.exact("OneHot", [1, 5], 2, a, b))
        read(cases, *cases.exact("StridedSliceGrad", [2], [1], [-3], [-1], pair))
        cases.exact("GatherV2", pair, [], 0)
        cases.fails("GatherV2", pair, 2, 0)
        cases.fails("Pack", [pair, a])

        # What comes out is the variable itself.
        cases.exact("AssignAddVariableOp", *cases.exact("GatherV2", pair, 1, 0), 10.0)
        cases.exact("ReadVariableOp", b, dtype=F32)

        indices, shape = array([[0, 1], [2, 0]], I64), array([3, 2], I64)
        read(cases, cases.exact("SparseFillEmptyRows", indices, pair, shape, c)[1])


def in_a_function(cases: Cases) -> None:
    def pick(a: Any, b: Any, index: Any) -> Any:
        return tf.raw_ops.ReadVariableOp(resource=tf.stack([a, b])[index], dtype=tf.float32)

    function = Function.trace(pick, (RESOURCE, []), (RESOURCE, []), (I32, []))
    with cases.program():
        handles = variables(cases, 2)
        for index in [0, 1]:
            cases.exact("StatefulPartitionedCall", [*handles, array(index)], f=function, Tout=[F32])

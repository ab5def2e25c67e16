"""Ops that read the elements at some indices, or find such indices."""

from oracle import Output, kernel_dtypes, run
from recorder import Cases
from values import (
    ALL_TYPES,
    BOOL,
    C64,
    F32,
    I16,
    I32,
    I64,
    NUMBER_TYPES,
    Array,
    array,
    extremes,
    ramp,
    sample,
)

from cases.layout import AWKWARD


def record(cases: Cases) -> None:
    gather(cases)
    gather_nd(cases)
    resource_gather(cases)
    resource_gather_nd(cases)
    dynamic_partition(cases)
    where(cases)
    awkward_values(cases)


def new_variable(cases: Cases, value: Array) -> Output:
    name = f"indexed{len(cases)}"
    [variable] = cases.exact("VarHandleOp", dtype=value.dtype, shape=value.shape, shared_name=name)
    cases.exact("AssignVariableOp", variable, value)
    return variable


def gather(cases: Cases) -> None:
    for dtype in ALL_TYPES:
        cases.exact("Gather", ramp(dtype, [3, 2]), [2, 0, 2])
        cases.exact("GatherV2", ramp(dtype, [2, 3]), [[2], [1]], 1)
    params = ramp(F32, [2, 3, 4])
    for axis in [0, 1, 2, -1, -3, array(1, I64)]:
        cases.exact("GatherV2", params, [[1, 0], [0, 0], [1, 1]], axis)
    for indices in [1, [], array([2, 0], I16), array([2, 0], I64)]:
        cases.exact("GatherV2", params, indices, 1)
    for axis, batch_dims in [(1, 1), (2, 1), (2, 2), (-1, -1), (1, -2), (0, -3)]:
        picks = sample(I32, [2, 3, 2], 0, params.shape[axis] - 1)
        cases.exact("GatherV2", params, picks, axis, batch_dims=batch_dims)
    cases.exact("GatherV2", params, [2, 0], 1, batch_dims=1)
    cases.exact("GatherV2", ramp(F32, [2, 0]), [5], 0)
    for indices in [[3], [-1], array([2**32], I64)]:
        cases.fails("GatherV2", params, indices, 1)
    for axis in [3, -4, [0]]:
        cases.fails("GatherV2", params, [0], axis)
    for axis, batch_dims in [(0, 1), (2, 2), (2, 3), (2, -3)]:
        cases.fails("GatherV2", params, [[0], [0]], axis, batch_dims=batch_dims)
    cases.fails("GatherV2", ramp(F32, [0, 2]), [0], 0)
    cases.fails("Gather", 1.0, [0])
    cases.fails("Gather", params, [2], validate_indices=False)


def gather_nd(cases: Cases) -> None:
    for dtype in ALL_TYPES:
        cases.exact("GatherNd", ramp(dtype, [3, 2]), [[2, 0], [0, 1]])
    params = ramp(F32, [2, 3, 4])
    for indices in [
        [1],
        [1, 2, 3],
        [[1], [0]],
        [[[1, 2]], [[0, 1]]],
        array([[1, 0, 3], [0, 2, 1]], I64),
        array([[1, 0]], I16),
        ramp(I32, [0, 2]),
        ramp(I32, [2, 0]),
    ]:
        cases.exact("GatherNd", params, indices)
    for indices in [0, [[0, 3]], [[1, -1]], [[2]], [[0, 0, 0, 0]]]:
        cases.fails("GatherNd", params, indices)
    for indices in [[[0, 3], [1, 1], [1, -1], [-1, 3]], [[2], [0]]]:
        cases.exact("GatherNd", params, indices, bad_indices_policy="IGNORE")
    cases.fails("GatherNd", params, [[0, 3]], bad_indices_policy="ERROR")
    cases.fails("GatherNd", ramp(F32, [0, 2]), [[0]])
    cases.fails("GatherNd", 1.0, ramp(I32, [1, 0]))


def resource_gather(cases: Cases) -> None:
    for dtype in ALL_TYPES:
        with cases.program():
            variable = new_variable(cases, ramp(dtype, [3, 2]))
            cases.exact("ResourceGather", variable, [2, 0, 2], dtype=dtype)
    with cases.program():
        variable = new_variable(cases, ramp(F32, [2, 3, 2]))
        cases.fails("ResourceGather", variable, [2], dtype=F32)
        cases.fails("ResourceGather", variable, [0], dtype=F32, batch_dims=-1)
        for indices in [1, [], array([[1], [0]], I64)]:
            cases.exact("ResourceGather", variable, indices, dtype=F32)
        cases.exact("ResourceGather", variable, [[2, 0], [1, 1]], dtype=F32, batch_dims=1)
    with cases.program():
        variable = new_variable(cases, ramp(F32, [2, 0]))
        cases.exact("ResourceGather", variable, [1], dtype=F32)
        cases.fails("ResourceGather", variable, [2], dtype=F32)
    with cases.program():
        [unset] = cases.exact("VarHandleOp", dtype=F32, shape=[2], shared_name="never_gathered")
        cases.fails("ResourceGather", unset, [0], dtype=F32)


def resource_gather_nd(cases: Cases) -> None:
    op = "ResourceGatherNd"
    values = [ramp(dtype, [3, 2]) for dtype in kernel_dtypes(op, "dtype")]
    for value in [*values, extremes(F32).reshape(3, 3), extremes(I64).reshape(4, 2)]:
        with cases.program():
            cases.exact(op, new_variable(cases, value), [[2], [0], [1]], dtype=value.dtype)
    with cases.program():
        variable = new_variable(cases, ramp(F32, [2, 3, 2]))
        for indices in [0, [[0, 3]], [[-1]], [[0, 0, 0, 0]]]:
            cases.fails(op, variable, indices, dtype=F32)
        for picks in [[1, 2, 0], array([[[1, 2]], [[0, 1]]], I64), ramp(I32, [0, 2])]:
            cases.exact(op, variable, picks, dtype=F32)
    with cases.program():
        [unset] = cases.exact("VarHandleOp", dtype=F32, shape=[2], shared_name="never_picked")
        cases.fails(op, unset, [[0]], dtype=F32)


def dynamic_partition(cases: Cases) -> None:
    op = "DynamicPartition"
    for dtype in kernel_dtypes(op):
        cases.exact(op, ramp(dtype, [4, 2]), [2, 0, 2, 0], num_partitions=3)
    cases.exact(op, ramp(F32, [2, 3, 2]), [[0, 1, 1], [1, 0, 1]], num_partitions=2)
    cases.exact(op, extremes(F32), sample(I32, [9], 0, 1), num_partitions=2)
    cases.exact(op, extremes(I64), [0] * 8, num_partitions=1)
    cases.exact(op, ramp(F32, [2]), 1, num_partitions=2)
    cases.exact(op, 2.5, 0, num_partitions=2)
    cases.exact(op, ramp(F32, [0, 2]), [], num_partitions=2)
    cases.exact(op, ramp(F32, [2, 0]), [1, 1], num_partitions=2)
    for partitions in [[0, 2], [-1, 0], [0], [[0], [0]]]:
        cases.fails(op, ramp(F32, [2]), partitions, num_partitions=2)


def where(cases: Cases) -> None:
    flags = sample(BOOL, [2, 3])
    for dtype in [*NUMBER_TYPES, BOOL]:
        cases.exact("Where", flags.astype(dtype), answer=run("Where", flags))
    for value in [[True], [False, False], ramp(BOOL, [2, 0]), sample(BOOL, [3, 1, 4, 2])]:
        cases.exact("Where", value)
    cases.exact("Where", extremes(F32))
    cases.exact("Where", array([0, 1j, 1], C64))
    with cases.program():
        [positions] = cases.exact("Where", ramp(BOOL, [2, 3]))
        cases.exact("Shape", positions)
        cases.exact("GatherNd", ramp(F32, [2, 3]), positions)


def awkward_values(cases: Cases) -> None:
    order = ramp(I32, [8], start=0)[::-1]
    for values in AWKWARD:
        cases.exact("Gather", values, order)
        cases.exact("GatherV2", values, order, -1)
        cases.exact("GatherNd", values, order[:, None])
        with cases.program():
            cases.exact("ResourceGather", new_variable(cases, values), order, dtype=values.dtype)

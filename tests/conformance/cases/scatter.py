"""Ops that write or accumulate elements at some indices.

The sums here are of small integers, so they are exact in any order.
"""

from typing import Any

import numpy as np
from oracle import kernel_dtypes
from recorder import Cases
from values import (
    ALL_TYPES,
    F16,
    F32,
    I8,
    I16,
    I32,
    I64,
    array,
    extremes,
    ramp,
    sample,
)

from cases.gather import new_variable
from cases.layout import AWKWARD


def record(cases: Cases) -> None:
    scatter_nd(cases, "ScatterNd")
    for mode in ["Update", "Add", "Sub", "Max", "Min"]:
        scatter_nd(cases, f"TensorScatter{mode}")
        resource_scatter_nd(cases, f"ResourceScatterNd{mode}")
    long_half_sums(cases)
    awkward_values(cases)
    sparse_to_dense(cases)
    dynamic_stitch(cases)
    for op in ["ResourceScatterAdd", "ResourceScatterSub", "ResourceScatterUpdate"]:
        resource_scatter(cases, op)


def scatter_nd(cases: Cases, op: str) -> None:
    def args(dims: list[int], indices: Any, update_dims: list[int], dtype: Any = F32) -> list[Any]:
        updates = ramp(dtype, update_dims, start=20)
        if op == "ScatterNd":
            return [indices, updates, dims]
        return [ramp(dtype, dims), indices, updates]

    for dtype in kernel_dtypes(op):
        cases.exact(op, *args([4, 2], [[3], [0], [3]], [3, 2], dtype))
    for values in [extremes(F32), extremes(I8), extremes(I64)]:
        order = np.arange(len(values), dtype=I32)[::-1, None]
        if op == "ScatterNd":
            cases.exact(op, order // 2, values, [5])
        else:
            cases.exact(op, values, order, values)
    cases.exact(op, *args([2, 3], [[1, 2], [0, 1], [1, 2]], [3]))
    cases.exact(op, *args([2, 3, 2], array([[[1, 2]], [[0, 1]]], I64), [2, 1, 2]))
    cases.exact(op, *args([2, 3], ramp(I32, [0, 1]), [0, 3]))
    cases.exact(op, *args([0, 3], ramp(I32, [0, 1]), [0, 3]))
    cases.fails(op, *args([3], [], [0]))
    outside = [[0, 3], [1, 1], [1, -1], [-1, 3]]
    cases.exact(op, *args([2, 3], outside, [4]), bad_indices_policy="IGNORE")
    cases.fails(op, *args([2, 3], outside, [4]))
    cases.fails(op, *args([2, 3], [[1]], [1, 3]), bad_indices_policy="WRAP")
    cases.fails(op, *args([2, 3], [[2]], [1, 3]))
    cases.fails(op, *args([2, 3], [[1]], [1, 2]))
    cases.fails(op, *args([2, 3], [[1]], [2, 3]))
    cases.fails(op, *args([2, 3], [[0, 0, 0]], [1]))
    cases.fails(op, *args([2, 3], [1, 1], []))
    cases.fails(op, *args([2, 3], 1, [3]))
    cases.fails(op, *args([0, 3], [[0]], [1, 3]))
    cases.fails(op, *args([], ramp(I32, [1, 0]), [1]))
    cases.fails(op, *args([3], ramp(I32, [1, 0]), [1, 3]))
    cases.fails(op, *args([2, 3], [1], [3]))


def resource_scatter_nd(cases: Cases, op: str) -> None:
    for dtype in kernel_dtypes(op):
        with cases.program():
            variable = new_variable(cases, ramp(dtype, [4, 2], start=3))
            cases.exact(op, variable, [[3], [0], [3], [1]], ramp(dtype, [4, 2], start=2))
            cases.exact("ReadVariableOp", variable, dtype=dtype)
    for values in [extremes(F32), extremes(I64)]:
        with cases.program():
            variable = new_variable(cases, values)
            cases.exact(op, variable, np.arange(len(values))[::-1, None], values)
            cases.exact("ReadVariableOp", variable, dtype=values.dtype)
    with cases.program():
        variable = new_variable(cases, sample(F32, [3, 2]))
        [before] = cases.exact("ReadVariableOp", variable, dtype=F32)
        cases.fails(op, variable, [[3]], ramp(F32, [1, 2]))
        cases.fails(op, variable, [[0, -1]], [1.0])
        cases.fails(op, variable, [3], ramp(F32, [1, 2]))
        cases.fails(op, variable, [1], ramp(F32, [2]))
        cases.fails(op, variable, [[1]], ramp(F32, [2, 2]))
        cases.fails(op, variable, [[0, 0, 0]], [1.0])
        cases.exact(op, variable, [[[2, 1]], [[0, 0]]], [[7.0], [-7.0]])
        cases.exact(op, variable, [[0, 2], [0, 1]], [9.0, 0.5], bad_indices_policy="IGNORE")
        cases.exact(op, variable, [1], [[5.0, -5.0]], use_locking=False)
        cases.exact(op, variable, ramp(I32, [0, 1]), ramp(F32, [0, 2]))
        cases.exact("ReadVariableOp", variable, dtype=F32)
        cases.exact("Identity", before)
    with cases.program():
        [unset] = cases.exact("VarHandleOp", dtype=F32, shape=[2], shared_name=f"unset{op}")
        cases.fails(op, unset, [[0]], [1.0])


def long_half_sums(cases: Cases) -> None:
    """In float16, a running total of ones stops growing at 2048."""
    indices, ones = np.zeros([3000, 1], I32), np.ones(3000, F16)
    cases.exact("ScatterNd", indices, ones, [1], answer=[array([3000], F16)])
    cases.exact("TensorScatterAdd", ones[:1] * 2, indices, ones, answer=[array([3002], F16)])


def sparse_to_dense(cases: Cases) -> None:
    op = "SparseToDense"
    for dtype in ALL_TYPES:
        cases.exact(op, [[0, 1], [1, 0]], [2, 3], ramp(dtype, [2]), ramp(dtype, [], start=9))
    cases.exact(op, 2, [4], 1.0, -1.0)
    cases.exact(op, array([0, 3], I64), [4], 1.0, -1.0)
    cases.exact(op, ramp(I32, [0, 2]), [2, 2], ramp(F32, [0]), 7.0)
    for unordered in [[[1, 0], [0, 1]], [[1, 1], [1, 0]], [[1, 1], [1, 1]]]:
        cases.fails(op, unordered, [2, 2], [1.0, 2.0], 0.0)
        cases.exact(op, unordered, [2, 2], [1.0, 2.0], 0.0, validate_indices=False)
    for validate in [False, True]:
        cases.fails(op, [[0, 2]], [2, 2], 1.0, 0.0, validate_indices=validate)
        cases.fails(op, [-1], [2], 1.0, 0.0, validate_indices=validate)
    cases.fails(op, [[[0]]], [2], 1.0, 0.0)
    cases.fails(op, [0], [2, 2], 1.0, 0.0)
    cases.fails(op, [0], [2], [1.0, 2.0], 0.0)
    cases.fails(op, [0], [2], 1.0, [0.0])


def dynamic_stitch(cases: Cases) -> None:
    op = "DynamicStitch"
    for dtype in ALL_TYPES:
        cases.exact(op, [[2, 0], [1]], [ramp(dtype, [2, 2]), ramp(dtype, [1, 2], start=9)])
    pieces = [ramp(F32, [2], 10), ramp(F32, [2, 2], 20), ramp(F32, [2, 2, 2], 30)]
    for name in [op, "ParallelDynamicStitch"]:
        cases.exact(name, [6, [4, 1], [[5, 2], [0, 3]]], pieces)
    cases.exact(op, [[0, 1, 2], 1, []], [ramp(I32, [3]), 9, ramp(I32, [0])])
    cases.exact(op, [[]], [ramp(F32, [0, 3])])
    cases.fails(op, [[0, -1]], [ramp(F32, [2])])
    cases.fails(op, [[0, 1]], [ramp(F32, [3])])
    cases.fails(op, [[0], [1]], [ramp(F32, [1, 2]), ramp(F32, [1, 3])])


def resource_scatter(cases: Cases, op: str) -> None:
    for dtype in kernel_dtypes(op, "dtype"):
        with cases.program():
            variable = new_variable(cases, ramp(dtype, [3, 2]))
            cases.exact(op, variable, [2, 0, 2], ramp(dtype, [3, 2], start=20))
            cases.exact("ReadVariableOp", variable, dtype=dtype)
    with cases.program():
        variable = new_variable(cases, ramp(F32, [3, 2]))
        [before] = cases.exact("ReadVariableOp", variable, dtype=F32)
        cases.fails(op, variable, [3], ramp(F32, [1, 2]))
        cases.fails(op, variable, [-1], 1.0)
        cases.fails(op, variable, [0], ramp(F32, [2]))
        cases.fails(op, variable, [0], ramp(I16, [1, 2]))
        cases.exact(op, variable, array([[0], [2]], I64), ramp(F32, [2, 1, 2], start=20))
        cases.exact(op, variable, 1, [7.0, 8.0])
        cases.exact(op, variable, [2, 2], 100.0)
        cases.exact(op, variable, [], ramp(F32, [0, 2]))
        cases.exact("ReadVariableOp", variable, dtype=F32)
        cases.exact("Identity", before)
    with cases.program():
        [unset] = cases.exact("VarHandleOp", dtype=F32, shape=[2], shared_name=f"unset{op}")
        cases.fails(op, unset, [0], [1.0])


def awkward_values(cases: Cases) -> None:
    order = ramp(I32, [8], start=0)
    for values in AWKWARD:
        cases.exact("SparseToDense", order, [9], values, values[0])
        cases.exact("DynamicStitch", [order[::-1]], [values])
        for op in ["ResourceScatterAdd", "ResourceScatterSub", "ResourceScatterUpdate"]:
            with cases.program():
                variable = new_variable(cases, values)
                cases.exact(op, variable, order[::-1], values)
                cases.exact("ReadVariableOp", variable, dtype=values.dtype)

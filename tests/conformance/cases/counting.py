"""Ops that find a tensor's distinct values, or count how often each occurs."""

from math import inf, nan

import numpy as np
from oracle import kernel_dtypes
from recorder import Cases
from values import F32, F64, I8, I32, I64, STRING, U64, array, extremes, ramp, sample


def record(cases: Cases) -> None:
    for op in ["Unique", "UniqueWithCounts"]:
        unique(cases, op)
        unique_along(cases, op + "V2")
    list_diff(cases)
    bincount(cases)
    ragged_bincount(cases)


def unique(cases: Cases, op: str) -> None:
    for dtype in kernel_dtypes(op):
        cases.exact(op, ramp(dtype, [4])[[2, 0, 2, 3, 0, 2]])
    for dtype in [F32, F64, I64, U64]:
        cases.exact(op, np.tile(extremes(dtype), 2), out_idx=I64)
    cases.exact(op, array([b"", b"a\0", b"a", b"", b"a\0"], STRING))
    cases.exact(op, sample(I8, [300], -50, 50))
    cases.exact(op, ramp(F32, [0]))
    for dims in [[], [2, 2]]:
        cases.fails(op, ramp(F32, dims))


def unique_along(cases: Cases, op: str) -> None:
    for dtype in kernel_dtypes(op):
        cases.exact(op, ramp(dtype, [2, 3])[:, [1, 0, 1, 2]], [1])
    for axis in [0, 1, 2, -1, -3]:
        for dims in [[9, 2, 1], [2, 9, 2], [1, 2, 9]]:
            cases.exact(op, sample(I8, dims, 0, 1), array([axis], I64), out_idx=I64)
    cases.exact(op, [[nan, 1], [nan, 1], [0.0, inf], [-0.0, inf]], [0])
    cases.exact(op, np.tile(extremes(I64), 2), [])
    for axis in [0, 1]:
        cases.exact(op, ramp(F32, [3, 0]), [axis])
    for bad in [[], [2], [-3], [0, 1], 0]:
        cases.fails(op, ramp(F32, [2, 2]), bad)
    cases.fails(op, 2.5, [0])


def list_diff(cases: Cases) -> None:
    op = "ListDiff"
    for dtype in kernel_dtypes(op):
        values = ramp(dtype, [5])
        cases.exact(op, values[[3, 0, 1, 3, 2, 1]], values[[4, 1, 2, 2]])
    cases.exact(op, extremes(F32), [nan, 0.0, inf], out_idx=I64)
    cases.exact(op, extremes(I64), extremes(I64)[::2])
    for x, y in [([], []), ([1, 1], []), ([], [1]), ([1, 2], [2, 1])]:
        cases.exact(op, x, y)
    for bad_x, bad_y in [([[1]], [1]), ([1], [[1]]), (1, [1]), ([1], 1)]:
        cases.fails(op, bad_x, bad_y)


def bincount(cases: Cases) -> None:
    none = ramp(F32, [0])
    for op in ["Bincount", "DenseBincount"]:
        for dtype in kernel_dtypes(op):
            for dims in [[0], [2, 5]]:
                cases.exact(op, sample(I32, [2, 5], 0, 4), 4, ramp(dtype, dims))
        cases.exact(op, [1, 2**31 - 1, 1, 0], 3, none)
        cases.exact(op, [0, 1, 2, 3, 4, 5, 3, 2, 1], 6, extremes(F32))
        cases.exact(op, [0, 0], 1, [2**31 - 1, 1])
        cases.exact(op, 1, 3, 2.5)
        cases.exact(op, [], 2, none)
        cases.exact(op, [1], 0, none)
        cases.exact(op, ramp(I32, [2, 0]), 2, none)
        for values, size in [([1, -1], 3), ([[1, -1]], 3), ([1], -1), ([1], [3])]:
            cases.fails(op, values, size, none)
        cases.fails(op, [1, 1], 3, ramp(F32, [3]))
    cases.exact("Bincount", [[[1, 1]]], 3, ramp(F32, [2]))
    for dims in [[6], [2, 3]]:
        wide = array([1, 2**32 + 2, 1, 0, 3, 0], I64).reshape(dims)
        for weights in [none, ramp(F32, dims)]:
            for binary in [False, True]:
                cases.exact("DenseBincount", wide, 3, weights, binary_output=binary)
    cases.exact("DenseBincount", ramp(I32, [0, 2]), 2, none)
    cases.fails("DenseBincount", [[[1]]], 3, none)
    cases.fails("DenseBincount", [[1, 1]], 3, ramp(F32, [2]))


def ragged_bincount(cases: Cases) -> None:
    op, none = "RaggedBincount", ramp(F32, [0])
    splits = array([0, 3, 3, 5], I64)
    for dtype in kernel_dtypes(op):
        for dims in [[0], [5]]:
            cases.exact(op, splits, [1, 1, 4, 0, 2], 3, ramp(dtype, dims))
    wide = array([1, 2**32 + 2, 1, 0, 2], I64)
    cases.exact(op, splits, wide, 3, ramp(F32, [5]), binary_output=True)
    cases.exact(op, splits, wide, 0, none)
    for empty in [[0], [0, 0]]:
        cases.exact(op, array(empty, I64), ramp(I32, [0]), 2, none)
    for bad in [[], [1, 2], [0, 1], [0, 3]]:
        cases.fails(op, array(bad, I64), [0, 1], 2, none)
    for values, size in [([0, -1], 2), ([0, 1], -1), ([0, 1], [2])]:
        cases.fails(op, array([0, 2], I64), values, size, none)

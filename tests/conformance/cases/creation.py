"""Ops that make a tensor out of a few numbers."""

import math

from oracle import kernel_dtypes
from recorder import Cases
from values import ALL_TYPES, F32, F64, FLOAT_TYPES, I8, I32, I64, U8, array, extremes, ramp


def record(cases: Cases) -> None:
    fill(cases)
    empty(cases)
    ranges(cases)
    one_hot(cases)


def fill(cases: Cases) -> None:
    for dtype in ALL_TYPES:
        cases.exact("Fill", [2, 3], ramp(dtype, [], start=7))
    for dims in [[], [0, 3], 3, array([2, 1, 2], I64), [33, 65]]:
        cases.exact("Fill", dims, -0.0)
    cases.exact("Fill", [2], [math.nan])
    for dims in [[-1], [[2]], array([2**40, 2**40], I64)]:
        cases.fails("Fill", dims, 1.0)
    cases.fails("Fill", [2], [1.0, 2.0])

    for op in ["ZerosLike", "OnesLike"]:
        for dtype in kernel_dtypes(op):
            cases.exact(op, ramp(dtype, [2, 3]))
        for value in [extremes(F32), ramp(F32, []), ramp(F32, [0, 2])]:
            cases.exact(op, value)


def empty(cases: Cases) -> None:
    for dtype in kernel_dtypes("Empty", "dtype"):
        cases.exact("Empty", [2, 3], dtype=dtype, init=True)
    for dims in [[], [0, 3], [5]]:
        cases.exact("Empty", dims, dtype=F32, init=True)
        cases.shaped("Empty", dims, dtype=F32)
    for bad in [[-1], 3, [[2]], [2**31 - 1] * 3]:
        cases.fails("Empty", bad, dtype=F32)


def ranges(cases: Cases) -> None:
    for dtype in kernel_dtypes("Range", "Tidx"):
        for start, limit, delta in [(0, 5, 1), (3, 18, 4), (7, -4, -3), (2, 2, 1), (2, 2, -1)]:
            cases.exact("Range", array(start, dtype), limit, delta)
        for start, limit, delta in [(0, 5, 0), (5, 0, 1), (0, 5, -1)]:
            cases.fails("Range", array(start, dtype), limit, delta)
    for dtype in FLOAT_TYPES:
        for bounds in [(0, 1, 0.1), (1, 1.3, 0.1), (0, 0.6, 0.2), (9, -1, -0.7), (0.5, 0.75, 100)]:
            cases.summed("Range", *(array(bound, dtype) for bound in bounds))
    for dtype in [F32, F64]:
        cases.fails("Range", array(0, dtype), math.inf, 1)
        cases.fails("Range", array(0, dtype), math.nan, 1)
        cases.fails("Range", array(0, dtype), 1e30, 1)
    cases.exact("Range", 2**31 - 4, 2**31 - 1, 2)
    cases.exact("Range", array(2**62, I64), 2**62 + 3, 1)
    cases.exact("Range", [1], [4], [1])
    cases.fails("Range", [1, 2], 4, 1)


def one_hot(cases: Cases) -> None:
    for dtype in kernel_dtypes("OneHot"):
        cases.exact("OneHot", [2, 0], 3, ramp(dtype, [], start=5), ramp(dtype, [], start=3))
    for axis in [-1, 0, 1, 2]:
        cases.exact("OneHot", [[0, 3, -1], [4, 1, 1]], 4, 1.0, -0.0, axis=axis)
    for dtype in [U8, I8, I64]:
        cases.exact("OneHot", array([1, 0, 127], dtype), 3, math.inf, math.nan)
    cases.exact("OneHot", array([255, 3], U8), 260, array(1, I8), 0)
    cases.exact("OneHot", array([2**32 + 1], I64), 2, 1, 0)
    cases.exact("OneHot", 1, 3, 1.0, 0.0)
    cases.exact("OneHot", [1], 0, 1.0, 0.0)
    cases.exact("OneHot", ramp(I32, [0, 2]), 3, 1.0, 0.0)
    cases.fails("OneHot", [1], -1, 1.0, 0.0)
    cases.fails("OneHot", [1], [2], 1.0, 0.0)
    cases.fails("OneHot", [1], 2, [1.0], 0.0)
    cases.fails("OneHot", [1], 2, 1.0, [0.0])
    for axis in [-2, 2]:
        cases.fails("OneHot", [1], 2, 1.0, 0.0, axis=axis)

"""Ops that rank elements, or find their places among sorted ones."""

from math import inf, nan

import numpy as np
from oracle import kernel_dtypes
from recorder import Cases
from values import F32, F64, FLOAT_TYPES, I8, I16, I32, I64, array, extremes, ramp, sample


def record(cases: Cases) -> None:
    top_k(cases)
    in_top_k(cases)
    for op in ["LowerBound", "UpperBound"]:
        bound(cases, op)
    bucketize(cases)


def top_k(cases: Cases) -> None:
    op = "TopKV2"
    for dtype in kernel_dtypes(op):
        cases.exact(op, sample(dtype, [2, 9]), 4)
        numbers = extremes(dtype)[1:] if dtype in FLOAT_TYPES else extremes(dtype)
        for k in [1, len(numbers)]:
            cases.exact(op, numbers, k)
    ties = sample(I8, [2, 2, 70], -3, 3)
    for k in [0, 1, 2, 33, 69, 70]:
        cases.exact(op, ties, k)
    for k in [1, 70]:
        cases.exact(op, ties, k, sorted=False)
    for dtype in [I16, I32, I64]:
        cases.exact(op, sample(F32, [5]), array(2, dtype), index_type=dtype)
    for k in [1, 2]:
        cases.exact(op, [[1.0, nan, 3.0, 2.0], [nan, 1.0, 3.0, 2.0]], k)
    cases.exact(op, [nan, nan], 1)
    for k in [1, 3]:
        cases.exact(op, [-0.0, 0.0, -0.0, 0.0], k)
    cases.exact(op, ramp(F32, [0, 3]), 2)
    cases.exact(op, ramp(F32, [2, 0]), 0)
    for bad in [-1, 4, [1], 2**31 - 1]:
        cases.fails(op, ramp(F32, [2, 3]), bad)
    cases.fails(op, 2.5, 1)
    cases.fails(op, np.zeros(2**15, I8), 1, index_type=I16)


def in_top_k(cases: Cases) -> None:
    op = "InTopKV2"
    predictions = sample(I32, [12, 5], 0, 4).astype(F32)
    for dtype in kernel_dtypes(op):
        for k in [-1, 0, 1, 2, 4, 5, 2**31 - 1]:
            cases.exact(op, predictions, sample(dtype, [12], 0, 4), k)
    awkward = [[1.0, nan, 0.0], [1.0, inf, 2.0], [1.0, -inf, 0.0], [nan, 1.0, 2.0], [-0.0, 0, 0]]
    for k in [1, 9]:
        cases.exact(op, awkward, [0, 2, 0, 0, 0], k)
    cases.exact(op, ramp(F32, [4, 2]), array([2, -1, 2**32 + 1, 1], I64), 2)
    cases.exact(op, ramp(F32, [0, 2]), [], 1)
    cases.exact(op, ramp(F32, [2, 0]), [0, 0], 1)
    cases.fails(op, ramp(F32, [2]), [0, 0], 1)
    for bad in [([0], 1), ([[0, 0]], 1), (0, 1), ([0, 0], [1])]:
        cases.fails(op, ramp(F32, [2, 3]), *bad)


def bound(cases: Cases, op: str) -> None:
    for dtype in kernel_dtypes(op):
        numbers = extremes(dtype)[None]
        cases.exact(op, numbers[:, 1:], numbers)
    for length in [0, 1, 2, 3, 4, 7, 8, 50]:
        cases.exact(op, np.sort(sample(I8, [2, length], -5, 5)), sample(I8, [2, 12], -6, 6))
    cases.exact(op, np.sort(sample(F64, [3, 6])), sample(F64, [3, 2]), out_type=I64)
    cases.exact(op, sample(I8, [1, 11]), ramp(I8, [1, 9], start=-4))  # Nothing checks the order.
    cases.exact(op, [[1.0, 2.0, nan]], [[nan, 0.0, 2.0, 5.0]])
    cases.exact(op, ramp(F32, [2, 3]), ramp(F32, [2, 0]))
    cases.exact(op, ramp(F32, [0, 3]), ramp(F32, [0, 2]))
    for dims, value_dims in [([2], [2]), ([], []), ([2, 3], [1, 3]), ([1, 2], [1, 2, 2])]:
        cases.fails(op, ramp(F32, dims), ramp(F32, value_dims))


def bucketize(cases: Cases) -> None:
    op = "Bucketize"
    for dtype in kernel_dtypes(op):
        cases.exact(op, sample(dtype, [3, 5]), boundaries=[-2.0, -0.5, 1.0, 1.0, 3.0])
        cases.exact(op, extremes(dtype), boundaries=[-inf, -1.0, 0.0, 2.0**31, inf])
    cases.exact(op, array([16777218, 16777219], I32), boundaries=[16777220.0])
    cases.exact(op, array([0.1, 0.1000001], F64), boundaries=[0.1])
    cases.exact(op, [nan, 1.0, 3.0], boundaries=[0.0, nan, 2.0])
    cases.exact(op, [1.0, nan], boundaries=[])
    cases.exact(op, 2.5, boundaries=[1.0])
    cases.exact(op, ramp(F32, [2, 0]), boundaries=[1.0])
    cases.fails(op, [1.0], boundaries=[2.0, 1.0])

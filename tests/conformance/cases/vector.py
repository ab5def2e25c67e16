"""Arithmetic on the vectors that lie along one axis of a tensor."""

import math
from itertools import product

from oracle import kernel_dtypes
from recorder import Cases
from values import C64, F32, F64, I32, I64, array, extremes, ramp, sample

NAN, INF = math.nan, math.inf


def record(cases: Cases) -> None:
    record_cross(cases)
    record_logsumexp(cases)


def record_cross(cases: Cases) -> None:
    for dtype in kernel_dtypes("Cross"):
        cases.summed("Cross", sample(dtype, [2, 2, 3]), sample(dtype, [2, 2, 3], seed=1))
    for dtype in [I32, I64]:
        cases.exact("Cross", extremes(dtype)[[0, 1, 7]], extremes(dtype)[[6, 2, 5]])
    odd = array([[NAN, 1, 2], [INF, 1, 0], [-0.0, 0, 1], [INF, INF, -INF]], F32)
    cases.exact("Cross", odd, ramp(F32, [4, 3], 0))
    cases.exact("Cross", ramp(F32, [0, 3]), ramp(F32, [0, 3]))
    for a, b in [([], []), ([2], [2]), ([3, 0], [3, 0]), ([2, 3], [3]), ([2, 3], [1, 3])]:
        cases.fails("Cross", ramp(F32, a), ramp(F32, b))
    cases.fails("Cross", ramp(C64, [3]), ramp(C64, [3]))


def record_logsumexp(cases: Cases) -> None:
    op = "CumulativeLogsumexp"
    for dtype in kernel_dtypes(op):
        cases.summed(op, sample(dtype, [2, 5]), array(1, I64))
    for exclusive, reverse in product([False, True], repeat=2):
        order = {"exclusive": exclusive, "reverse": reverse}
        for axis in [0, 1, -1]:
            cases.summed(op, sample(F32, [3, 6, 2]), axis, **order)
        for length in [1, 2, 4, 7, 8, 13, 37]:
            cases.summed(op, sample(F64, [length], -1, 1), 0, **order)
        # No one shift would keep all of these from overflowing or vanishing.
        far = [[-3000, -2999, 5, 2000, 2001], [-INF, -INF, -0.0, -INF, 3], [1, 2, INF, -INF, 3]]
        cases.close(op, array(far, F32), 1, **order)
    cases.close(op, array([1, INF, 2, INF, 3], F32), 0)
    # TensorFlow's kernel takes a NaN for a copy of the sum so far.
    cases.close(op, array([1, NAN, 2], F32), 0, answer=[array([1, NAN, NAN], F32)])
    for axis in [0, 1]:
        cases.exact(op, ramp(F32, [0, 3]), axis, exclusive=True)
    for shape, bad in [([], 0), ([2, 3], 2), ([2, 3], -3), ([2, 3], [0])]:
        cases.fails(op, ramp(F32, shape), bad)
    cases.fails(op, ramp(I32, [2]), 0)

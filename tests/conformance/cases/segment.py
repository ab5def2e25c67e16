"""Ops that reduce the rows that have the same segment id, and their gradients.

Most sums here are of small integers, so they are exact in any order.
"""

from math import inf, nan
from typing import Any

import numpy as np
from oracle import kernel_dtypes, run
from recorder import Cases
from values import BF16, F16, F32, I8, I16, I32, I64, INTEGER_TYPES, array, extremes, ramp, sample


def record(cases: Cases) -> None:
    for name in ["Sum", "Mean", "Prod", "Max", "Min"]:
        sorted_segments(cases, f"Segment{name}")
    for name in ["Sum", "Prod", "Max", "Min"]:
        unsorted_segments(cases, f"UnsortedSegment{name}")
    for name in ["Sum", "Mean"]:
        sparse_segments(cases, f"SparseSegment{name}")
        sparse_gradient(cases, f"SparseSegment{name}Grad")
        sparse_gradient(cases, f"SparseSegment{name}GradV2")
    long_half_sums(cases)


def sorted_segments(cases: Cases, op: str) -> None:
    for dtype in kernel_dtypes(op):
        cases.close(op, sample(dtype, [6, 2], 1, 9), [1, 1, 1, 3, 4, 4])
    for dtype in [I8, I64]:
        cases.exact(op, extremes(dtype), array([0, 0, 1, 1, 2, 2, 3, 3], I64))
    cases.exact(op, [1.0, nan, -inf, -inf, inf, -inf, inf, -2.0, -3.0], [0, 0, 1, 1, 2, 2, 3, 5, 5])
    cases.close(op, [-0.0, -0.0, -0.0], [0, 1, 1])
    cases.summed(op, sample(F32, [60, 1, 2]), np.sort(sample(I32, [60], 0, 4)))
    cases.exact(op, ramp(F32, [0, 2]), [])
    cases.exact(op, ramp(F32, [2, 0]), [0, 3])
    for ids in [[1, 0], [-1, 0], [-1, -1], [0], [[0, 0]], 0]:
        cases.fails(op, ramp(F32, [2]), ids)
    cases.fails(op, 2.5, [0])


def unsorted_segments(cases: Cases, op: str) -> None:
    for dtype in kernel_dtypes(op):
        cases.exact(op, ramp(dtype, [4, 2]), [2, 0, -1, 2], 4)
        if dtype in INTEGER_TYPES:
            cases.exact(op, extremes(dtype)[[0, 1, -2, -1]], [0, 0, 1, 1], 2)
    for dtype in kernel_dtypes(op, "Tindices"):
        cases.exact(op, ramp(F32, [2, 2, 3]), array([[1, 0], [1, 1]], dtype), array(2, I64))
    cases.exact(op, ramp(F32, [3]), 1, 2)
    cases.exact(op, 2.5, 1, 2)
    cases.exact(op, ramp(F32, [0, 2]), [], 3)
    cases.exact(op, ramp(F32, [2]), [-1, -5], 0)
    cases.exact(op, extremes(F32), [0, 1, 2, 3, 4, 5, 3, 2, 1], 6)
    cases.exact(op, [1.0, nan, -inf, inf], [0, 0, 1, 2], 3)
    cases.summed(op, sample(F32, [100, 3], 0.5, 1.5), sample(I32, [100], 0, 9), 10)
    cases.fails(op, ramp(F32, [2]), [0, 2], 2)
    cases.fails(op, ramp(F32, [2]), [0, 0, 0], 2)
    cases.fails(op, ramp(F32, [2]), [[0], [0]], 2)
    cases.fails(op, ramp(F32, [2]), [0, 0], -1)
    cases.fails(op, ramp(F32, [2]), [0, 0], [2])


def sparse_segments(cases: Cases, op: str) -> None:
    for dtype in kernel_dtypes(op):
        cases.close(op, ramp(dtype, [4, 2]), [3, 0, 3, 1, 2], [1, 1, 1, 3, 3])
    cases.exact(op, ramp(F32, [3, 1, 2]), array([2, 0], I64), [0, 0], sparse_gradient=True)
    cases.exact(op, extremes(F32), [0, 6, 1, 8, 8, 6, 4, 5], array([0, 0, 1, 1, 2, 2, 3, 3], I64))
    pairs = [sample(I32, [80], 0, 19), np.sort(sample(I32, [80], 0, 4))]
    cases.summed(op, sample(F32, [20, 3]), *pairs)
    if op == "SparseSegmentSum":
        cases.exact(op, extremes(I32), [0, 1, 7, 7], [0, 0, 1, 1])
    cases.exact(op, ramp(F32, [2, 3]), [], [])
    cases.exact(op, ramp(F32, [2, 0]), [1], [2])
    bad: list[tuple[Any, Any]] = [([2], [0]), ([-1], [0]), ([0, 1], [1, 0]), ([0], [-1])]
    for indices, ids in [*bad, ([0], [0, 0]), ([[0]], [[0]]), (0, 0)]:
        cases.fails(op, ramp(F32, [2]), indices, ids)
    cases.fails(op, 2.5, [0], [0])


def sparse_gradient(cases: Cases, op: str) -> None:
    for dtype in kernel_dtypes(op):
        cases.close(op, ramp(dtype, [4, 2]), [4, 0, 4, 1, 0], [1, 1, 1, 3, 3], 6)
    cases.exact(op, ramp(F32, [3, 1, 2]), array([4, 1, 4], I64), array([2, 0, 0], I64), 5)
    cases.exact(op, [nan, inf, -inf, 1.0], [0, 1, 1, 2, 2, 3], [0, 1, 2, 2, 3, 3], 4)
    pairs = [sample(I32, [80], 0, 29), np.sort(sample(I32, [80], 0, 4))]
    cases.summed(op, sample(F32, [5, 3]), *pairs, 30)
    cases.exact(op, ramp(F32, [3, 0]), [2, 1], [0, 0], 4)
    cases.exact(op, ramp(F32, [3, 2]), [], [], 0)
    bad: list[tuple[Any, Any, Any]] = [([2], [0], 2), ([-1], [0], 2), ([0], [3], 2), ([0], [-1], 2)]
    bad += [([0], [0], -1), ([0], [0], [2]), ([0], [0, 0], 2), ([[0]], [[0]], 2)]
    for indices, ids, rows in bad:
        cases.fails(op, ramp(F32, [3]), indices, ids, rows)


def long_half_sums(cases: Cases) -> None:
    """In a half type, a running total of ones stops growing at 256 or 2048."""
    zeros = np.zeros(3000, I32)
    calls: list[tuple[str, list[Any]]] = [
        ("SegmentSum", [zeros]),
        ("SegmentMean", [zeros]),
        ("UnsortedSegmentSum", [zeros.astype(I16), 1]),
        ("SparseSegmentSum", [zeros, zeros]),
        ("SparseSegmentSumGrad", [zeros, zeros, 1]),
    ]
    for op, args in calls:
        [total] = run(op, np.ones(3000, F32), *args)
        for dtype in [F16, BF16]:
            cases.exact(op, np.ones(3000, dtype), *args, answer=[total.astype(dtype)])

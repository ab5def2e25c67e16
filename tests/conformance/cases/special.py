"""The elementwise ops that are inverse, hyperbolic or special functions."""

import math
from itertools import product

import numpy as np
from oracle import kernel_dtypes, run
from recorder import Cases
from values import C64, C128, COMPLEX_TYPES, F32, F64, I32, array, extremes, ramp, sample

from cases.elementwise import BROADCASTS, awkward, pairs

NAN, INF = math.nan, math.inf
ELEMENTARY = ["Tan", "Sinh", "Cosh", "Asin", "Acos", "Atan", "Asinh", "Acosh", "Atanh"]
BESSEL = ["BesselI0", "BesselI0e", "BesselI1", "BesselI1e"]
SPECIAL = ["Erfc", "Erfinv", "Lgamma", "Digamma", *BESSEL]
ZERO_KEEPING = ["Xlogy", "Xlog1py", "Xdivy"]


def record(cases: Cases) -> None:
    record_unary(cases)
    record_far_ranges(cases)
    record_complex_edges(cases)
    record_binary(cases)


def record_unary(cases: Cases) -> None:
    for op in ELEMENTARY + SPECIAL:
        # Near their zeros, these are differences of larger numbers.
        check = cases.summed if op in ["Lgamma", "Digamma"] else cases.close
        for dtype in kernel_dtypes(op):
            cases.close(op, awkward(dtype))
            check(op, sample(dtype, [19]))
            check(op, sample(dtype, [19], -1, 1))
        for shape in [[], [2, 0]]:
            cases.close(op, sample(F32, shape, 0.5, 0.75))
        cases.fails(op, ramp(I32, [2]))
    for name in [*ELEMENTARY, "Selu"]:  # As TensorFlow's optimiser chains them.
        cases.close("_UnaryOpsComposition", sample(F32, [9], -2, 2), op_names=["Neg", name])


def record_far_ranges(cases: Cases) -> None:
    for dtype in [F32, F64]:
        small = array([1e-30, -1e-10, 1e-5, -1e-3], dtype)
        large = array([-1e30, -1000.5, -80.25, 7.5, 8.5, 20.5, 21.5, 50, 1000, 1e10, 1e30], dtype)
        for op in [*ELEMENTARY, "Lgamma", "Digamma", *BESSEL]:
            cases.close(op, small)
            cases.close(op, large)
        cases.close("Erfc", array([-30, 5, 7, 9, 30], dtype))
        cases.close("Erfinv", array([1 - 2.0**-bits for bits in [8, 15, 23]], dtype))
    cases.close("Erfinv", array([2.0**-52 - 1, 2.0**-40 - 1], F64))


def record_complex_edges(cases: Cases) -> None:
    for part, whole in [(F32, C64), (F64, C128)]:
        # Both sides of each branch cut, and the poles.
        values = array([-2, -1, -0.0, 0, 0.5, 1, 3], part)
        [near] = run("Complex", *pairs(values), Tout=whole)
        [odd] = run("Complex", *pairs(array([NAN, -INF, 0, 2, INF], part)), Tout=whole)
        for op in ELEMENTARY:
            cases.close(op, near)
            cases.close(op, odd)
            cases.close(op, array([1e-20 - 2e-20j, 1 + 1e-6j, 30 - 40j], whole))
            if op.startswith("A"):
                cases.close(op, array([3e30 - 4e30j, -1e12 + 1j, 1e8 + 1e8j], whole))
        for numbers in [near, odd, sample(whole, []), sample(whole, [0])]:
            cases.close("Angle", numbers, Tout=part)
    cases.fails("Angle", ramp(C128, [2]))
    cases.fails("Angle", ramp(F32, [2]))


def record_binary(cases: Cases) -> None:
    for op in ["Atan2", *ZERO_KEEPING]:
        for dtype in kernel_dtypes(op):
            cases.close(op, *pairs(awkward(dtype)))
            cases.close(op, sample(dtype, [19]), sample(dtype, [19], 0.125, 9))
    for op, dtype in product(ZERO_KEEPING, COMPLEX_TYPES):
        cases.close(op, array(0, dtype), array([0, -1, NAN, INF], dtype))
    for dtype in kernel_dtypes("NextAfter"):
        cases.exact("NextAfter", *pairs(extremes(dtype)))
        limits = np.finfo(dtype)
        tiny = array([limits.smallest_subnormal, limits.smallest_normal], dtype)
        cases.exact("NextAfter", np.concatenate([tiny, -tiny]), array([[-1], [1]], dtype))
    for op in ["Atan2", "NextAfter", *ZERO_KEEPING]:
        for x, y in BROADCASTS:
            cases.close(op, sample(F32, x), sample(F32, y, 1, 4))
        cases.fails(op, ramp(F32, [2]), ramp(F32, [3]))
        cases.fails(op, ramp(I32, [2]), ramp(I32, [2]))

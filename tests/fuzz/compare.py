"""Finds the elements that differ, by the rules and tolerances of conformance/compare.cc."""

import functools
from collections.abc import Iterable

import ml_dtypes  # type: ignore
import numpy as np
from values import COMPLEX_TYPES, F64, Array, DType

from tests.fuzz.dice import is_inexact
from tests.fuzz.program import Match


@functools.cache
def tolerance(dtype: DType) -> float:
    return (4 if dtype.itemsize == 2 else 16) * float(ml_dtypes.finfo(dtype).eps)


def parts(values: Array) -> Array:
    """As float64, with a last axis for the real and any imaginary part."""
    pieces = [values.real, values.imag] if values.dtype in COMPLEX_TYPES else [values]
    return np.stack([piece.astype(F64) for piece in pieces], -1)


def _sizes(values: Array) -> Array:
    reals = parts(values)
    return np.asarray(np.where(np.isfinite(reals), abs(reals), 0).max(-1))


def largest_magnitude(arrays: Iterable[Array]) -> float:
    sizes = (_sizes(values).max(initial=0) for values in arrays if is_inexact(values.dtype))
    return float(max(sizes, default=0))


def distance(expected: Array, actual: Array) -> Array:
    """For each element. It is infinite unless NaNs and infinities are in the same places."""
    if not is_inexact(expected.dtype):
        return np.where(expected == actual, 0, np.inf)
    ours, theirs = parts(actual), parts(expected)
    same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    gap = abs(ours - theirs)
    return np.asarray(np.where(same, 0, np.where(np.isnan(gap), np.inf, gap)).max(-1))


def differing(expected: Array, actual: Array, match: Match, input_scale: float) -> Array:
    """A mask of the elements that do not match."""
    if expected.dtype.kind != "O" and expected.tobytes() == actual.tobytes():
        return np.zeros(expected.shape, bool)
    errors = distance(expected, actual)
    if not is_inexact(expected.dtype):
        return np.asarray(errors > 0)
    if match == Match.EXACT:
        ours, theirs = parts(actual), parts(expected)
        other_zero = (ours == 0) & (np.signbit(ours) != np.signbit(theirs))
        return np.asarray((errors > 0) | other_zero.any(-1))
    size = _sizes(expected)
    if match == Match.SUMMED:
        size = np.maximum(size.max(initial=0), input_scale)
    smallest_normal = float(ml_dtypes.finfo(expected.dtype).tiny)
    return np.asarray(errors > np.maximum(tolerance(expected.dtype) * size, smallest_normal))

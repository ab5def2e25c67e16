"""Tests that recognise one situation each, for the table of known differences."""

import math
import re

import ml_dtypes  # type: ignore
import numpy as np
from values import Array

from tests.fuzz.compare import distance, largest_magnitude, parts, tolerance
from tests.fuzz.conditions import values_differ
from tests.fuzz.dice import is_inexact
from tests.fuzz.difference import Difference
from tests.fuzz.program import Code, Match


def rounds_complex_numbers(d: Difference) -> bool:
    if not values_differ(d) or d.step.match == Match.EXACT:
        return False
    return any(x is not None and x.dtype.kind == "c" for x in [*d.inputs, d.expected])


def has_complex_infinity(d: Difference) -> bool:
    arrays = (x for step in d.program for x in step.arrays())
    return any(x.dtype.kind == "c" and np.isinf(x).any() for x in arrays)


def cannot_be_squared(d: Difference) -> Array:
    """The elements of an elementwise op that have such a complex operand."""
    mask = np.zeros(d.expected.shape, bool)
    for x in d.inputs:
        if x is not None and x.dtype.kind == "c" and d.step.match == Match.CLOSE and _fits(x, mask):
            limits, size = ml_dtypes.finfo(x.dtype), abs(parts(x)).max(-1)
            is_tiny = (size > 0) & (size < math.sqrt(limits.tiny / limits.eps))
            mask = mask | is_tiny | ~(size < math.sqrt(limits.max / 4))
    return mask


def misdeclares_batches(d: Difference) -> bool:
    """Their size is known only if the remainder is dropped."""
    batches = (step for step in d.program if re.fullmatch("(Parallel)?BatchDataset.*", step.op))
    for step in batches:
        size, *_, drops_remainder = (values.ravel()[0] for values in step.arrays())
        rows = {shape and shape[0] for shape in step.attrs["output_shapes"]}
        if rows != {size if drops_remainder else -1}:
            return True
    return False


def follows_failed_scatter(d: Difference) -> bool:
    steps = zip(d.program, d.earlier, strict=False)
    return any(
        "Scatter" in step.op and re.search("is not in|does not index", o.message)
        for step, o in steps
    )


def autotunes_cycle(d: Difference) -> bool:
    interleaves = (step for step in d.program if re.match("(Parallel)?Interleave", step.op))
    return any(-1 in step.args[2] for step in interleaves if isinstance(step.args[2], np.ndarray))


def abandons_a_shuffle(d: Difference) -> bool:
    """Whether an earlier iterator was not read to its end."""
    ends = {
        step.args[0]: outcome.code
        for step, outcome in zip(d.program, d.earlier, strict=False)
        if step.op == "IteratorGetNext" and step.args[0] != d.step.args[0]
    }
    return Code.OK in ends.values() and any("Shuffle" in step.op for step in d.program)


def _fits(x: Array, result: Array) -> bool:
    sizes = zip(x.shape[::-1], result.shape[::-1], strict=False)
    return x.ndim <= result.ndim and all(size in (1, full) for size, full in sizes)


def follows_failed_import(d: Difference) -> bool:
    return any("different value for same key" in outcome.message for outcome in d.earlier)


def dilates(d: Difference) -> bool:
    return set(d.attr("dilations")) != {1}


def leaves_a_margin(d: Difference) -> bool:
    """Whether the windows of a volume end two or more elements short of it, with SAME padding."""
    if not values_differ(d) or d.attr("padding") != "SAME":
        return False
    windows = d.attr("ksize")[1:] if "Pool" in d.step.op else d.inputs[1].shape
    axes = zip(d.inputs[0].shape[1:4], windows, d.attr("strides")[1:], strict=False)
    return any((size - 1) % stride + 1 - window >= 2 for size, window, stride in axes)


def _sparse_indices(d: Difference) -> list[list[list[int]]]:
    inputs = (x for step in d.program for x in step.arrays())
    return [x.tolist() for x in inputs if x.ndim == 2 and x.dtype == np.int64]


def repeats_an_index(d: Difference) -> bool:
    return any(len(set(map(tuple, rows))) < len(rows) for rows in _sparse_indices(d))


def has_unordered_indices(d: Difference) -> bool:
    return repeats_an_index(d) or any(rows != sorted(rows) for rows in _sparse_indices(d))


def overhangs_both_edges(d: Difference) -> bool:
    """Whether a window of a gradient's forward op is longer than its axis."""
    sizes = zip(d.attr("ksize"), d.inputs[0], strict=False)
    return values_differ(d) and any(window > size for window, size in sizes)


def spans_most_of_int64(d: Difference) -> bool:
    ranges = (step.arrays() for step in d.program if step.op == "RangeDataset")
    return any(
        abs(int(stop) - int(start)) + abs(int(step)) >= 2**63 for start, stop, step in ranges
    )


def skips_nearly_all_counters(d: Difference) -> bool:
    """TensorFlow loses a carry if the upper half of the 64 bits that it adds is all ones."""
    skips = (step.args[2] for step in d.program[: d.index] if step.op == "RngReadAndSkip")
    deltas = (int(delta) for delta in skips if isinstance(delta, np.ndarray) and delta.size == 1)
    return values_differ(d) and any(delta * 256 % 2**64 >> 32 == 2**32 - 1 for delta in deltas)


def has_extreme_input(d: Difference) -> bool:
    """One whose square is out of range."""
    for x in d.inputs:
        if d.output is not None and x is not None and is_inexact(x.dtype):
            limits, size = ml_dtypes.finfo(x.dtype), abs(parts(x))
            is_tiny = (size > 0) & (size < math.sqrt(limits.tiny))
            if (is_tiny | (size > math.sqrt(limits.max))).any():
                return True
    return False


def has_both_half_zeros(d: Difference) -> bool:
    halves = [parts(x).ravel() for x in d.inputs if is_inexact(x.dtype) and x.itemsize == 2]
    signs = {bool(sign) for x in halves for sign in np.signbit(x[x == 0])}
    return d.output is not None and len(signs) == 2


def is_lowest(values: Array) -> Array:
    return np.asarray(is_inexact(values.dtype) and values == ml_dtypes.finfo(values.dtype).min)


def holds_nul(d: Difference) -> Array:
    return np.reshape([b"\0" in text for text in d.actual.flat], d.actual.shape)


def is_within_rounding_of_inputs(d: Difference) -> Array:
    allowed = is_inexact(d.actual.dtype) and tolerance(d.actual.dtype) * largest_magnitude(d.inputs)
    return np.asarray(distance(d.expected, d.actual) <= allowed)


def inverts_eigenvectors(d: Difference) -> bool:
    """Those of a defective matrix may come out dependent, or only nearly so."""
    is_singular = any("not invertible" in outcome.message for outcome in (d.ours, d.theirs))
    return is_singular and any(step.op == "Eig" for step in d.program[: d.index])


def takes_a_negative_count(d: Difference) -> bool:
    takes = (step for step in d.program if step.op == "TakeDataset")
    return any((count < -1).any() for step in takes for count in step.arrays())


def does_not_fit_integer(d: Difference) -> Array:
    if d.actual.dtype.kind not in "iu" or not is_inexact(d.inputs[0].dtype):
        return np.zeros(d.actual.shape, bool)
    limits, whole = np.iinfo(d.actual.dtype), np.trunc(parts(d.inputs[0])[..., 0])
    return np.asarray(~((whole >= limits.min) & (whole < float(limits.max + 1))))


def is_within_rounding_of_a_long_sum(d: Difference) -> Array:
    """Of all the first input's elements, for an op that has no wider kernel to ask."""
    error = math.sqrt(d.inputs[0].size) * float(np.finfo(np.float32).eps)
    return np.asarray(distance(d.expected, d.actual) <= error * largest_magnitude([d.expected]))

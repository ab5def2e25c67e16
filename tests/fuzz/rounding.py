"""Tells whether rounding explains a difference that is beyond the tolerance.

Recorded cases have well-behaved numbers, but random ones cancel and come near poles. So an element
of an op that rounds is also right if it is within the tolerance of TensorFlow's answer in a wider
type, or if TensorFlow's own answer moves as far when each input changes by the tolerance. And a sum
of n terms, taken one by one, gathers about the square root of n roundings.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from values import BF16, C64, C128, F16, F32, F64, Array

from tests.fuzz.compare import differing, distance, largest_magnitude, tolerance
from tests.fuzz.dice import Dice, convert, is_inexact
from tests.fuzz.difference import Difference
from tests.fuzz.program import Match, Program
from tests.fuzz.tensorflow_runner import TensorFlow
from tests.fuzz.variations import with_dtypes

_WIDER_TYPES = [{F16: F64, BF16: F64, F32: F64, C64: C128}, {F16: F32, BF16: F32}]
_NUDGES = 8


def _answer(tensorflow: TensorFlow, program: Program, difference: Difference) -> Any:
    outcomes = tensorflow.run(program[: difference.index + 1])
    if outcomes is None or not outcomes[-1].results:
        return None
    result = outcomes[-1].results[difference.output or 0]
    return result.value if result.shape == difference.expected.shape else None


def _nudged(program: Program, dice: Dice) -> Program:
    def nudge(_: int, values: Array) -> Array:
        if not is_inexact(values.dtype):
            return values
        if values.dtype.kind == "c":
            moved = np.empty_like(values)
            moved.real, moved.imag = nudge(0, values.real), nudge(0, values.imag)
            return moved
        signs = dice.integers(0, 1, values.shape, F64) * 2 - 1
        moved = np.asarray(values.astype(F64) * (1 + signs * tolerance(values.dtype)))
        moved = moved.astype(values.dtype)
        return np.where(np.isfinite(moved), moved, values)

    return [step.with_arrays(nudge) for step in program]


def _gathered_error(found: Difference) -> float:
    terms = max((x.size for x in found.inputs if x is not None), default=0) / found.expected.size
    accumulator = F32 if found.expected.itemsize == 2 else found.expected.dtype
    size = max(found.input_scale, largest_magnitude([found.expected]))
    return math.sqrt(terms) * float(np.finfo(accumulator).eps) * size


def beyond_rounding(tensorflow: TensorFlow, found: Difference) -> Difference | None:
    """The difference with only the elements that rounding does not explain, if there are any."""
    program, match, wrong = found.program, found.step.match, found.wrong
    if wrong is None or match == Match.EXACT:
        return found
    expected, actual = found.expected, found.actual
    errors = distance(expected, actual)
    if match == Match.SUMMED and is_inexact(expected.dtype):
        wrong = wrong & (errors > _gathered_error(found))
    for wider in _WIDER_TYPES:
        if (exact := _answer(tensorflow, with_dtypes(program, wider), found)) is not None:
            exact = convert(exact, expected.dtype)
            wrong = wrong & differing(exact, actual, match, found.input_scale)
            errors = np.minimum(errors, distance(exact, actual))
            break
    dice = Dice("nudges")
    for _ in range(_NUDGES):
        if (
            wrong.any()
            and (moved := _answer(tensorflow, _nudged(program, dice), found)) is not None
        ):
            spread = distance(expected, moved)
            if match == Match.SUMMED:
                spread = np.maximum(spread, spread[np.isfinite(spread)].max(initial=0))
            wrong = wrong & (errors > spread)
    return replace(found, wrong=np.asarray(wrong)) if wrong.any() else None

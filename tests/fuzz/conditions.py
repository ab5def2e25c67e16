"""The general tests of a difference that the table of known ones is written with."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from values import Array

from tests.fuzz.compare import distance, parts
from tests.fuzz.dice import is_inexact
from tests.fuzz.difference import Difference
from tests.fuzz.program import Code

Test = Callable[[Difference], object]


def tensorflow_says(pattern: str) -> Test:
    """Whatever eagerd does with the call."""
    return lambda d: d.output is None and re.search(pattern, d.theirs.message)


def we_accept(pattern: str) -> Test:
    """What TensorFlow refuses with such a message."""
    return lambda d: d.ours.code == Code.OK and re.search(pattern, d.theirs.message)


def we_refuse(pattern: str) -> Test:
    """With such a message, whatever TensorFlow does with the call."""
    return lambda d: d.output is None and re.search(pattern, d.ours.message)


def both_refuse(ours: Code, theirs: Code, pattern: str = "") -> Test:
    """`pattern` is for TensorFlow's message."""
    codes = ours, theirs
    return lambda d: (d.ours.code, d.theirs.code) == codes and re.search(pattern, d.theirs.message)


def tensorflow_succeeds(d: Difference) -> bool:
    return d.theirs.code == Code.OK


def values_differ(d: Difference) -> bool:
    return d.wrong is not None


def only_where(mask: Callable[[Difference], Any]) -> Test:
    """Only values differ, and only elements of the mask."""
    return lambda d: d.wrong is not None and np.all(~d.wrong | mask(d))


def all_of(*tests: Test) -> Test:
    return lambda d: all(test(d) for test in tests)


def any_of(*tests: Test) -> Test:
    return lambda d: any(test(d) for test in tests)


def is_finite(values: Array) -> Array:
    if not is_inexact(values.dtype):
        return np.ones(values.shape, bool)
    return np.asarray(np.isfinite(parts(values)).all(-1))


def has_nan(values: Array) -> Array:
    return np.asarray(values != values)


def has_non_finite_input(d: Difference) -> bool:
    return not all(is_finite(x).all() for x in d.inputs if x is not None)


def has_same_elements(d: Difference) -> bool:
    """Along the last axis, in any order."""
    return values_differ(d) and not distance(np.sort(d.expected), np.sort(d.actual)).any()


def has_empty_results(d: Difference) -> bool:
    return tensorflow_succeeds(d) and all(0 in result.shape for result in d.theirs.results)


either_is_nan = only_where(lambda d: has_nan(d.expected) | has_nan(d.actual))
ours_is_nan = only_where(lambda d: has_nan(d.actual))

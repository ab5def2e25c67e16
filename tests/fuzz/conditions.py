"""What the table of known differences is written with."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from values import Array

from tests.fuzz.compare import parts
from tests.fuzz.dice import is_inexact
from tests.fuzz.difference import Difference
from tests.fuzz.program import Code

Test = Callable[[Difference], object]


@dataclass(frozen=True)
class Known:
    ops: str  # A regular expression for the whole name.
    applies: Test
    reason: str

    def covers(self, difference: Difference) -> bool:
        return bool(re.fullmatch(self.ops, difference.step.op) and self.applies(difference))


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


def only_where(mask: Callable[[Difference], Any]) -> Test:
    """Only values differ, and only elements of the mask."""
    return lambda d: d.wrong is not None and np.all(~d.wrong | mask(d))


def all_of(*tests: Test) -> Test:
    return lambda d: all(test(d) for test in tests)


def is_finite(values: Array) -> Array:
    if not is_inexact(values.dtype):
        return np.ones(values.shape, bool)
    return np.asarray(np.isfinite(parts(values)).all(-1))


def has_nan(values: Array) -> Array:
    return np.asarray(values != values)

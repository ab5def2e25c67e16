"""Random choices, sizes and elements that depend only on a seed."""

import math
import random
from collections.abc import Sequence

import ml_dtypes  # type: ignore
import numpy as np
from values import (
    BOOL,
    COMPLEX_TYPES,
    F32,
    F64,
    FLOAT_TYPES,
    INTEGER_TYPES,
    STRING,
    Array,
    DType,
    extremes,
)

# Enough for the CPU device to share an op among its threads.
MOST_ELEMENTS = 300_000

_WORDS = [b"", b" ", b"0", b"-1", b"+7", b"1.5", b"1e3", b"nan", b"-inf", b"0x1F", b" 2 ", b"a"]
_WORDS += [b"a\0b", b"\xff\xfe", "é€".encode(), b"long enough to leave the small form", b"9" * 20]


def is_inexact(dtype: DType) -> bool:
    return dtype in FLOAT_TYPES or dtype in COMPLEX_TYPES


def convert(values: Array, dtype: DType) -> Array:
    """As astype, between any two types."""
    if values.dtype == dtype:
        return values
    if dtype == STRING:
        return np.array([str(x).encode() for x in values.flat], STRING).reshape(values.shape)
    if values.dtype == STRING:
        values = np.array([len(x) for x in values.flat]).reshape(values.shape)
    if values.dtype in COMPLEX_TYPES and dtype not in COMPLEX_TYPES:
        values = values.real
    if values.dtype in FLOAT_TYPES:
        values = values.astype(F64)
        if not is_inexact(dtype):
            values = np.nan_to_num(values).clip(-(2**62), 2**62).astype(np.int64)
    return np.asarray(values).astype(dtype)


class Dice(random.Random):
    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        # Unlike Generator's, its numbers are the same in every release.
        self.bulk = np.random.RandomState(self.getrandbits(32))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def size(self, most: int = MOST_ELEMENTS) -> int:
        """Mostly small, or next to a multiple of a vector's or a tile's width."""
        kind = self.random()
        if kind < 0.05:
            size = 0
        elif kind < 0.55:
            size = self.randint(1, 7)
        elif kind < 0.9:
            size = self.choice([8, 16, 32, 64, 128]) + self.randint(-1, 3)
        else:
            size = (1 << self.randint(8, 18)) + self.randint(-1, 37)
        return size if size <= most else self.randint(1, max(most, 1))

    def shape(self, rank: int, most: int = MOST_ELEMENTS) -> list[int]:
        dims = []
        for _ in range(rank):
            dims.append(self.size(most) if self.chance(2 / (rank + 1)) else self.randint(1, 3))
            most //= max(dims[-1], 1)
        self.shuffle(dims)
        return dims

    def integers(self, low: int, high: int, shape: Sequence[int], dtype: DType) -> Array:
        """In [low, high]."""
        return np.asarray(self.bulk.randint(low, high + 1, tuple(shape), np.int64)).astype(dtype)

    def elements(self, dtype: DType, shape: Sequence[int], tame: bool = False) -> Array:
        """Tame ones have no finite number so large that the order of a sum decides whether it
        overflows."""
        if dtype == BOOL:
            return np.asarray(
                self.bulk.random_sample(tuple(shape)) < self.choice([0.02, 0.5, 0.98])
            )
        if dtype == STRING:
            return self.picks(np.array(_WORDS, STRING), shape)
        if dtype in COMPLEX_TYPES:
            numbers = np.empty(shape, dtype)
            part = F32 if dtype.itemsize == 8 else F64
            numbers.real, numbers.imag = (self.elements(part, shape, tame) for _ in range(2))
            return numbers
        if dtype in INTEGER_TYPES:
            low, high = self.choice([(0, 3), (1, 9), (-4, 4), (-100, 100), (-(2**62), 2**62)])
            values, special = self.integers(low, high, shape, dtype), extremes(dtype)
        else:
            values, special = self._reals(dtype, shape, tame), extremes(dtype)
            tiny = float(ml_dtypes.finfo(dtype).tiny)
            awkward = [tiny, -tiny, 0.5, -0.5, 1.5, 2.5, -2.5, math.pi / 2]
            special = np.append(special, np.array(awkward, dtype))
            if tame:
                special = special[~(np.isfinite(special) & (abs(special) > 4))]
        if self.chance(0.3):
            share = self.choice([0.3, 2 / max(values.size, 4)])
            chosen = self.bulk.random_sample(values.shape) < share
            values = np.where(chosen, self.picks(special, shape), values)
        return values

    def picks(self, choices: Array, shape: Sequence[int]) -> Array:
        flat = choices.ravel()
        return np.asarray(flat[self.bulk.randint(0, flat.size, math.prod(shape))].reshape(shape))

    def _reals(self, dtype: DType, shape: Sequence[int], tame: bool) -> Array:
        low, high = self.choice([(-4, 4), (-4, 4), (-1, 1), (0, 1), (0.25, 8), (-30, 30)])
        values = np.asarray(self.bulk.uniform(low, high, tuple(shape)))
        kind = self.random()
        if kind < 0.2:  # Ties, and sums that are exact.
            values = np.round(values * 2) / 2
        elif kind < 0.4 and not tame:
            reach = self.choice([8, ml_dtypes.finfo(dtype).maxexp - 6])
            values = values * 2.0 ** self.bulk.randint(-reach, reach, values.shape)
        return np.asarray(values).astype(dtype)

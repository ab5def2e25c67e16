"""Sparse tensors for the cases of several families."""

import math
import random
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from values import I64, Array, DType, array, ramp, sample


class Sparse(NamedTuple):
    indices: Array
    values: Array
    shape: Array

    def shuffled(self) -> "Sparse":
        order = random.Random(0).sample(range(len(self.values)), len(self.values))
        return Sparse(self.indices[order], self.values[order], self.shape)

    def with_values(self, values: Array) -> "Sparse":
        return Sparse(self.indices, values, self.shape)


def longs(values: Any) -> Array:
    return array(values, I64)


def entries(indices: Any, values: Array, shape: Sequence[int]) -> Sparse:
    return Sparse(longs(indices).reshape(len(values), len(shape)), values, longs(shape))


def vector(values: Array) -> Sparse:
    """With every entry set."""
    return entries(range(len(values)), values, [len(values)])


def scattered(dtype: DType, shape: Sequence[int], count: int, seed: int = 0) -> Sparse:
    """Sorted, distinct indices, and values that show where each goes."""
    positions = sorted(random.Random(seed).sample(range(math.prod(shape)), count))
    indices = [np.unravel_index(position, shape) for position in positions]
    return entries(indices, ramp(dtype, [count], start=1 + seed), shape)


def sampled(dtype: DType, shape: Sequence[int], count: int, seed: int = 0) -> Sparse:
    """The same indices, with values for arithmetic."""
    return scattered(dtype, shape, count, seed).with_values(sample(dtype, [count], seed=seed))


def malformed(good: Sparse) -> list[Sparse]:
    """Its parts, in shapes that do not fit each other."""
    indices, values, shape = good
    return [
        Sparse(indices.reshape(-1), values, shape),
        Sparse(indices, values.reshape(-1, 1), shape),
        Sparse(indices, values[:-1], shape),
        Sparse(indices, values, shape.reshape(-1, 1)),
        Sparse(indices[:, :-1], values, shape),
    ]


def out_of_range(good: Sparse, axis: int) -> list[Sparse]:
    """With its first index below the axis, and with its last just beyond."""
    below, beyond = good.indices.copy(), good.indices.copy()
    below[0, axis], beyond[-1, axis] = -1, good.shape[axis]
    return [Sparse(indices, good.values, good.shape) for indices in (below, beyond)]

"""Arithmetic on sparse tensors."""

import itertools
import math

import numpy as np
import oracle
from recorder import Cases
from values import (
    BF16,
    C64,
    C128,
    F16,
    F32,
    F64,
    I8,
    I32,
    I64,
    U8,
    Array,
    array,
    extremes,
    ramp,
    sample,
)

from cases._sparse import Sparse, entries, malformed, out_of_range, sampled, scattered, vector

MATRIX = sampled(F32, [4, 5], 9)
NONE = sampled(F32, [4, 5], 0)
SCALAR = entries([], ramp(F32, [1]), [])


def record(cases: Cases) -> None:
    add(cases)
    extrema(cases)
    reductions(cases)
    cwise(cases)
    dense_add(cases)
    matmul(cases)


def all_pairs(values: Array) -> tuple[Sparse, Sparse]:
    return vector(np.repeat(values, len(values))), vector(np.tile(values, len(values)))


def bad_operands() -> list[tuple[Sparse, Sparse]]:
    others = [sampled(F32, [4, 6], 2), sampled(F32, [4, 5, 1], 2), *malformed(MATRIX)]
    return [(SCALAR, SCALAR), *((MATRIX, other) for other in others)]


def add(cases: Cases) -> None:
    for dtype in oracle.kernel_dtypes("SparseAdd"):
        a, b = sampled(dtype, [3, 4], 8), sampled(dtype, [3, 4], 7, seed=1)
        for threshold in [0, 3]:
            real = {C64: F32, C128: F64}.get(dtype, dtype)
            cases.exact("SparseAdd", *a, *b, array(threshold, real))
    for dtype in [F32, I8, I64]:
        a, b = all_pairs(extremes(dtype))
        cases.exact("SparseAdd", *a, *b, array(1, dtype))
    odd, none = vector(extremes(F32)), scattered(F32, [9], 0)
    for a, b in [(odd, none), (none, odd), (NONE, NONE), (MATRIX.shuffled(), MATRIX)]:
        cases.exact("SparseAdd", *a, *b, 0.5)
    cases.exact("SparseAdd", *MATRIX, *MATRIX.with_values(-MATRIX.values), 0.0)
    cases.exact("SparseAdd", *MATRIX, *MATRIX, math.nan)
    cases.fails("SparseAdd", *MATRIX, *MATRIX, [0.0])
    for a, b in bad_operands():
        cases.fails("SparseAdd", *a, *b, 0.0)


def extrema(cases: Cases) -> None:
    for op in ["SparseSparseMaximum", "SparseSparseMinimum"]:
        for dtype in oracle.kernel_dtypes(op):
            cases.exact(op, *sampled(dtype, [3, 4], 6), *sampled(dtype, [3, 4], 7, seed=1))
        for dtype in [F32, I64]:
            a, b = all_pairs(extremes(dtype))
            cases.close(op, *a, *b)
        for a, b in [(NONE, MATRIX), (MATRIX, NONE), (NONE, NONE)]:
            cases.exact(op, *a, *b)
        for a, b in bad_operands():
            cases.fails(op, *a, *b)


def reductions(cases: Cases) -> None:
    for op in ["SparseReduceSumSparse", "SparseReduceMaxSparse"]:
        for dtype in oracle.kernel_dtypes(op):
            cases.summed(op, *sampled(dtype, [4, 4], 8), 0)
        cube = sampled(F32, [3, 4, 2], 11).shuffled()
        choices = [[], 1, [-1], [2, 0], [1, 1, -2], [0, 1, 2]]
        for axes, keep in itertools.product(choices, [False, True]):
            cases.exact(op, *cube, axes, keep_dims=keep)
        for axes in [[], [0], [0, 1]]:
            cases.exact(op, *NONE, axes)
        cases.exact(op, *scattered(F32, [4, 0], 0), 0)
        cases.exact(op, *SCALAR, [])
        cases.exact(op, *entries([1, 1, 0], ramp(F32, [3]), [2]), [])
        odd = extremes(F32)
        cases.exact(op, *entries([[i, 0] for i in range(9)], odd, [9, 1]), 1)
        cases.exact(op, *vector(odd[1:]), 0)
        for dtype in [I8, U8, I64]:
            cases.exact(op, *vector(extremes(dtype)), 0)
        for axes in [2, -3, [[0]]]:
            cases.fails(op, *MATRIX, axes)
        for sparse in malformed(MATRIX):
            cases.fails(op, *sparse, 0)


def cwise(cases: Cases) -> None:
    for op in ["SparseDenseCwiseAdd", "SparseDenseCwiseMul", "SparseDenseCwiseDiv"]:
        for dtype in oracle.kernel_dtypes(op):
            cases.close(op, *sampled(dtype, [3, 4], 6), ramp(dtype, [4]))
        cube = sampled(F32, [3, 4, 2], 9).shuffled()
        for shape in [[], [1], [4, 1], [3, 1, 2], [3, 4, 2]]:
            cases.close(op, *cube, ramp(F32, shape))
        odd = extremes(F32)
        a, b = all_pairs(odd)
        cases.close(op, *a, np.where(b.values == 0, np.float32(2), b.values))
        cases.exact(op, *vector(extremes(I32)), array(3, I32))
        cases.exact(op, *NONE, ramp(F32, [5]))
        for shape in [[4], [1, 4, 5], [5, 5], [0]]:
            cases.fails(op, *MATRIX, ramp(F32, shape))
        for sparse in [SCALAR, *malformed(MATRIX), *out_of_range(MATRIX, 1)]:
            cases.fails(op, *sparse, ramp(F32, [4, 5]))
    for dtype in [I32, U8, F16, F32, F64]:
        sparse = entries([0, 2], ramp(dtype, [2]), [3])
        cases.close("SparseDenseCwiseDiv", *sparse, array([1, 0, 2], dtype))
        cases.fails("SparseDenseCwiseDiv", *sparse, array([1, 1, -0.0], dtype))


def dense_add(cases: Cases) -> None:
    op = "SparseTensorDenseAdd"
    for dtype in oracle.kernel_dtypes(op):
        cases.close(op, *sampled(dtype, [3, 4], 5), sample(dtype, [3, 4]))
    for shape in [[7], [2, 3, 2], [2, 1, 2, 1, 3]]:
        indices, values, sizes = sampled(F32, shape, 5).shuffled()
        cases.exact(op, indices.astype(I32), values, sizes.astype(I32), sample(F32, shape))
    for dtype in [F32, I8]:
        a, b = all_pairs(extremes(dtype))
        cases.exact(op, *a, b.values)
    cases.exact(op, *entries([1, 1, 0], ramp(F32, [3]), [3]), [1, 2, -0.0])
    cases.exact(op, *NONE, ramp(F32, [4, 5]))
    cases.exact(op, *scattered(F32, [2, 0], 0), ramp(F32, [2, 0]))
    cases.fails(op, *SCALAR, 1.0)
    for shape in [[5], [1, 5], [4, 6], [4, 5, 1]]:
        cases.fails(op, *MATRIX, ramp(F32, shape))
    for sparse in [*malformed(MATRIX), *out_of_range(MATRIX, 0), *out_of_range(MATRIX, 1)]:
        cases.fails(op, *sparse, ramp(F32, [4, 5]))


def matmul(cases: Cases) -> None:
    op = "SparseTensorDenseMatMul"
    for dtype in oracle.kernel_dtypes(op):
        cases.summed(op, *sampled(dtype, [3, 4], 6), sample(dtype, [4, 2]))
    for dtype, left, right in itertools.product([F16, F32, C64], [False, True], [False, True]):
        indices, values, shape = sampled(dtype, [4, 3] if left else [3, 4], 7).shuffled()
        b = sample(dtype, [2, 4] if right else [4, 2])
        cases.summed(op, indices.astype(I32), values, shape, b, adjoint_a=left, adjoint_b=right)
    for dtype in [F16, BF16]:
        # In a half type the sum would stop growing.
        ones = entries([[0, 0]] * 3000, np.ones(3000, dtype), [1, 1])
        [wide] = oracle.run(op, *ones.with_values(np.ones(3000, F32)), [[1.0]])
        cases.exact(op, *ones, np.ones([1, 1], dtype), answer=[wide.astype(dtype)])
        [where, wide, shape] = oracle.run(
            "SparseReduceSumSparse", *ones.with_values(np.ones(3000, F32)), 1
        )
        cases.exact("SparseReduceSumSparse", *ones, 1, answer=[where, wide.astype(dtype), shape])
    # More products than one pass takes.
    many = entries([[i % 2, i % 3] for i in range(700)], ramp(I32, [700]) % 7, [2, 3])
    cases.exact(op, *many, ramp(I32, [3, 200]) % 5)
    odd = extremes(F32)
    cases.close(op, *entries([[i, 0] for i in range(9)], odd, [10, 1]), odd.reshape(1, 9))
    cases.exact(op, *entries([0, 0], extremes(I32)[-1:], [1, 1]), extremes(I32).reshape(1, -1))
    cases.exact(op, *NONE, ramp(F32, [5, 2]))
    cases.exact(op, *MATRIX, ramp(F32, [5, 0]))
    cases.exact(op, *scattered(F32, [3, 0], 0), ramp(F32, [0, 2]))
    cases.exact(op, *scattered(F32, [0, 3], 0), ramp(F32, [3, 2]))
    for dims in [[4, 2], [5], [1, 5, 2]]:
        cases.fails(op, *MATRIX, ramp(F32, dims))
    cube = sampled(F32, [1, 4, 5], 2)
    for sparse in [cube, *malformed(MATRIX), *out_of_range(MATRIX, 0), *out_of_range(MATRIX, 1)]:
        cases.fails(op, *sparse, ramp(F32, [5, 2]))

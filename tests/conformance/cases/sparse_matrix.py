"""Sparse matrices in compressed rows."""

import itertools

import oracle
from oracle import Output
from recorder import Cases
from values import C64, F32, F64, array, extremes, ramp

from cases._sparse import Sparse, entries, malformed, out_of_range, sampled, scattered

COMPRESS, EXPAND = "SparseTensorToCSRSparseMatrix", "CSRSparseMatrixToSparseTensor"
MATMUL = "SparseMatrixSparseMatMul"
MATRIX = sampled(F32, [4, 5], 9)
COLUMN = entries([[i, 0] for i in range(9)], extremes(F32), [9, 1])


def record(cases: Cases) -> None:
    conversions(cases)
    conjugates(cases)
    products(cases)


def compress(cases: Cases, sparse: Sparse) -> Output:
    return cases.exact(COMPRESS, *sparse)[0]


def conversions(cases: Cases) -> None:
    for sparse in [
        *(scattered(dtype, [4, 3], 5) for dtype in oracle.kernel_dtypes(COMPRESS)),
        *(scattered(F32, shape, 0) for shape in [[2, 3], [0, 3], [3, 0], [2, 2, 2]]),
        scattered(F32, [5, 2, 3], 6),
        entries([[0, 1], [0, 0], [0, 0]], ramp(F32, [3]), [1, 2]),
        entries([[1, 2**31 - 2]], ramp(F32, [1]), [2, 2**31 - 1]),
        COLUMN,
    ]:
        with cases.program():
            cases.exact(EXPAND, compress(cases, sparse), type=sparse.values.dtype)
    wrong = [scattered(F32, [4], 1), scattered(F32, [1, 2, 2, 2], 1), *malformed(MATRIX)]
    for sparse in [*wrong, *out_of_range(MATRIX, 0), *out_of_range(MATRIX, 1)]:
        cases.fails(COMPRESS, *sparse)
    cases.fails(COMPRESS, *entries([0, 0], ramp(F32, [1]), [1, 2**40]))
    with cases.program():
        matrix = compress(cases, MATRIX)
        cases.fails(EXPAND, matrix, type=F64)
        cases.fails(EXPAND, cases.exact("Pack", [matrix])[0], type=F32)
        cases.fails(EXPAND, cases.exact("OptionalNone")[0], type=F32)


def conjugates(cases: Cases) -> None:
    typed = [scattered(dtype, [2, 4, 3], 5) for dtype in oracle.kernel_dtypes(COMPRESS)]
    for sparse in [*typed, scattered(C64, [2, 3], 0), COLUMN]:
        with cases.program():
            matrix = compress(cases, sparse)
            for operand in [*cases.exact("Conj", matrix), matrix]:
                cases.exact(EXPAND, operand, type=sparse.values.dtype)
    with cases.program():
        cases.fails("Conj", *cases.exact("Pack", [compress(cases, MATRIX)] * 2))


def products(cases: Cases) -> None:
    def multiply(a: Sparse, b: Sparse, **flags: bool) -> None:
        with cases.program():
            dtype = a.values.dtype
            operands = compress(cases, a), compress(cases, b)
            cases.close(EXPAND, cases.exact(MATMUL, *operands, type=dtype, **flags)[0], type=dtype)

    for dtype in oracle.kernel_dtypes(MATMUL, "type"):
        multiply(sampled(dtype, [4, 5], 9), sampled(dtype, [5, 3], 7))
    for left, right in itertools.product(["", "transpose", "adjoint"], repeat=2):
        flags = {f"{how}_{side}": True for how, side in [(left, "a"), (right, "b")] if how}
        a = sampled(C64, [2, 4, 3] if left else [2, 3, 4], 10)
        multiply(a, sampled(C64, [2, 2, 4] if right else [2, 4, 2], 8), **flags)
    for first, second in [(1, 3), (3, 1)]:
        multiply(sampled(F32, [first, 2, 4], 5), sampled(F32, [second, 4, 3], 9))
    multiply(sampled(F32, [12, 9], 30), sampled(F32, [9, 14], 25))
    multiply(COLUMN, COLUMN, transpose_b=True)
    cancelling = entries([[0, 0], [1, 0]], array([1, -1], F32), [2, 1])
    multiply(cancelling.with_values(array([1, 1], F32)), cancelling, transpose_a=True)
    for rows, inner, columns in [(0, 2, 3), (2, 0, 3), (2, 3, 0), (2, 2, 2)]:
        multiply(scattered(F32, [rows, inner], 0), scattered(F32, [inner, columns], 0))

    for left_shape, right_shape in [
        ([2, 3], [2, 3]),
        ([2, 2, 3], [3, 2]),
        ([2, 3], [2, 3, 2]),
        ([3, 2, 2], [2, 2, 2]),
    ]:
        with cases.program():
            pair = [compress(cases, sampled(F32, shape, 2)) for shape in (left_shape, right_shape)]
            cases.fails(MATMUL, *pair, type=F32)
    with cases.program():
        square = compress(cases, sampled(F32, [2, 2], 2))
        cases.fails(MATMUL, square, square, type=F64)
        cases.fails(MATMUL, square, compress(cases, sampled(F64, [2, 2], 2)), type=F32)
        cases.fails(MATMUL, square, square, type=F32, transpose_a=True, adjoint_a=True)
        cases.fails(MATMUL, square, square, type=F32, transpose_b=True, adjoint_b=True)

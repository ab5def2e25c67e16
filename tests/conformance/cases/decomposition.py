"""Factorisations of matrices, and what they solve.

Small, well-conditioned matrices have TensorFlow's very factors, signs and order included. Where the
factors are not unique, the product that they give is checked instead.
"""

import math
from itertools import product

import numpy as np
from oracle import kernel_dtypes
from recorder import Cases
from values import C64, C128, COMPLEX_TYPES, F16, F32, F64, I64, Array, DType, array, ramp, sample

FLAGS = [False, True]
TYPES = kernel_dtypes("Cholesky")
SQUARE_OPS = [
    "Cholesky",
    "MatrixInverse",
    "MatrixDeterminant",
    "LogMatrixDeterminant",
    "Lu",
    "SelfAdjointEigV2",
]
EMPTY_SQUARES = [[0, 0], [2, 0, 0], [0, 3, 3]]
EMPTY = [[0, 3], [2, 3, 0], [0, 2, 3]]
SINGULAR = [[[0]], [[-0.0]], [[1, 2], [2, 4]], [[[1, 0], [0, 1]], [[0, 1], [0, 1]]]]
NOT_FINITE = [[[math.nan, 1], [1, 2]], [[2, 1], [1, math.nan]], [[2, 1], [math.inf, 2]]]


def record(cases: Cases) -> None:
    record_cholesky(cases)
    record_elimination(cases)
    record_solving(cases)
    record_qr(cases)
    record_svd(cases)
    record_eigenvalues(cases)
    for op in SQUARE_OPS:
        for shape in EMPTY_SQUARES:
            cases.exact(op, ramp(F32, shape))
        for shape in [[], [2], [2, 3], [0, 2, 3]]:
            cases.fails(op, ramp(F32, shape))


def dominant(dtype: DType, shape: list[int]) -> Array:
    """Far from singular, and with eigenvalues that are far apart."""
    rows, columns = shape[-2:]
    diagonal = np.eye(rows, columns) * (2 + np.arange(columns) * 1.5)
    return np.asarray(sample(dtype, shape, -0.5, 0.5) + diagonal).astype(dtype)


def shuffled(dtype: DType, shape: list[int]) -> Array:
    """With rows that pivoting has to put back."""
    return np.roll(dominant(dtype, shape), 1, axis=-2)


def record_cholesky(cases: Cases) -> None:
    # Only the lower triangle counts.
    for dtype, shape in product(TYPES, [[1, 1], [2, 4, 4]]):
        cases.summed("Cholesky", dominant(dtype, shape))
    cases.summed("Cholesky", dominant(F32, [34, 34]))
    for matrix in [[[2, math.nan], [1, 2]], [[2, 1], [1, math.nan]], [[math.inf, 1], [1, 2]]]:
        cases.close("Cholesky", array(matrix, F32))
    # Of a matrix that is not positive definite, TensorFlow leaves the upper triangle unset.
    cases.exact("Cholesky", array([[[4]], [[0]], [[-1]]], F32))
    cases.shaped("Cholesky", array([[1, 2], [2, 1]], F64))


def record_elimination(cases: Cases) -> None:
    for op in ["Lu", "MatrixDeterminant", "LogMatrixDeterminant", "MatrixInverse"]:
        for dtype, shape in product(kernel_dtypes(op), [[1, 1], [2, 1, 2, 2], [2, 3, 3]]):
            cases.summed(op, shuffled(dtype, shape))
        for matrix in [[[math.inf]], [[math.inf, 1], [1, 2]], NOT_FINITE[1]]:
            cases.close(op, array(matrix, F32))
        for matrix, dtype in [*product(SINGULAR, [F32, C128]), (NOT_FINITE[0], F32)]:
            (cases.close if "Determinant" in op else cases.fails)(op, array(matrix, dtype))
    for op in ["Lu", "LogMatrixDeterminant", "MatrixInverse"]:
        cases.summed(op, shuffled(F32, [20, 20]))
    cases.summed("Lu", shuffled(F32, [2, 4, 4]), output_idx_type=I64)
    cases.summed("MatrixInverse", shuffled(C64, [2, 3, 3]), adjoint=True)
    # The determinant overflows, but its logarithm does not.
    for op in ["MatrixDeterminant", "LogMatrixDeterminant"]:
        cases.close(op, np.diag(array([1e200, -1e200], F64)))


def record_solving(cases: Cases) -> None:
    solve, triangular = "MatrixSolve", "MatrixTriangularSolve"
    for dtype, adjoint in product(TYPES, FLAGS):
        sides = sample(dtype, [2, 3, 2])
        cases.summed(solve, shuffled(dtype, [2, 3, 3]), sides, adjoint=adjoint)
        for lower in FLAGS:
            cases.summed(
                triangular, dominant(dtype, [2, 3, 3]), sides, adjoint=adjoint, lower=lower
            )
    for batch, other in [([], [3]), ([3], []), ([2, 1], [3]), ([1], [0])]:
        cases.summed(triangular, dominant(F32, [*batch, 2, 2]), sample(F32, [*other, 2, 1]))
    one = ramp(F32, [2, 1])
    for op in [solve, triangular]:
        cases.summed(op, dominant(F32, [20, 20]), sample(F32, [20, 3]))
        for shapes in [([0, 0], [0, 2]), ([2, 2], [2, 0]), ([0, 2, 2], [0, 2, 1])]:
            cases.exact(op, *(np.zeros(shape, F32) for shape in shapes))
        cases.close(op, array(NOT_FINITE[1], F32), one)
        cases.close(op, dominant(F32, [1, 1]), array([[math.inf, math.nan, -0.0]], F32))
        for shapes in [
            ([2, 2], [2]),
            ([2], [2, 1]),
            ([2, 2], [3, 1]),
            ([2, 3], [2, 1]),
            ([2, 2, 2], [3, 2, 1]),
        ]:
            cases.fails(op, *(ramp(F32, shape) for shape in shapes))
    cases.close(triangular, array([[1, 0], [1, 0]], F32), one)
    cases.fails(solve, array(SINGULAR[2], F32), one)
    cases.fails(solve, dominant(F32, [1, 2, 2]), ramp(F32, [3, 2, 1]))


def record_qr(cases: Cases) -> None:
    for full in FLAGS:
        for dtype, shape in product(TYPES, [[1, 1], [2, 3, 3], [4, 2], [2, 4]]):
            cases.summed("Qr", shuffled(dtype, shape), full_matrices=full)
        for shape in EMPTY:
            cases.exact("Qr", ramp(F32, shape), full_matrices=full)
    cases.summed("Qr", shuffled(F16, [3, 2]))
    cases.summed("Qr", shuffled(F32, [20, 18]))
    for matrix in [[[0, 0], [0, 0]], [[-0.0]], [[math.inf]], NOT_FINITE[0]]:
        cases.close("Qr", array(matrix, F32))
    cases.fails("Qr", ramp(F32, [2]))


def reconstruct_svd(cases: Cases, matrix: Array) -> None:
    with cases.program():
        s, u, v = cases.summed("Svd", matrix, opaque=[1, 2])
        [scaled] = cases.shaped("Mul", u, s)
        cases.summed("BatchMatMulV2", scaled, v, adj_y=True, answer=[matrix])
        for vectors in [u, v]:
            identity = np.eye(min(matrix.shape), dtype=matrix.dtype)
            cases.summed("BatchMatMulV2", vectors, vectors, adj_x=True, answer=[identity])


def record_svd(cases: Cases) -> None:
    for full in FLAGS:
        for dtype, shape in product([F32, F64], [[1, 1], [2, 3, 3], [4, 2], [2, 4]]):
            cases.summed("Svd", shuffled(dtype, shape), full_matrices=full)
        for shape in EMPTY:
            cases.exact("Svd", ramp(F32, shape), full_matrices=full)
    for dtype in TYPES:
        # TensorFlow leaves unset the scalars that stand for vectors that are not asked for.
        cases.summed("Svd", shuffled(dtype, [2, 3, 4]), compute_uv=False, opaque=[1, 2])
    for dtype, shape in product(COMPLEX_TYPES, [[3, 3], [4, 2], [2, 4]]):
        reconstruct_svd(cases, shuffled(dtype, shape))
    for matrix in [
        sample(F32, [20, 17]),
        sample(C64, [5, 16]),
        ramp(F32, [18, 18]),
        np.ones([3, 3], F64),
    ]:
        reconstruct_svd(cases, matrix)
    for values in [[[0, 0], [0, 0]], [[-0.0]], *NOT_FINITE]:
        cases.close("Svd", array(values, F32))
    cases.close("Svd", dominant(F64, [2, 2]) * 1e300, opaque=[1, 2])
    cases.fails("Svd", ramp(F32, [2]))


def reconstruct_eig(cases: Cases, matrix: Array, tout: DType) -> None:
    """Eigen's releases differ in their shifts, and so in the order and signs of the vectors."""
    with cases.program():
        e, v = cases.shaped("Eig", matrix, Tout=tout)
        [scaled] = cases.shaped("Mul", v, e)
        [inverse] = cases.shaped("MatrixInverse", v)
        cases.summed("MatMul", scaled, inverse, answer=[matrix.astype(tout)])


def record_eigenvalues(cases: Cases) -> None:
    op = "SelfAdjointEigV2"
    for dtype in TYPES:
        tout = C64 if dtype in [F32, C64] else C128
        for shape in [[1, 1], [2, 2], [2, 3, 3]]:
            cases.summed(op, dominant(dtype, shape))
        for shape in [[1, 1], [2, 2, 2]]:
            cases.summed("Eig", dominant(dtype, shape), Tout=tout)
        reconstruct_eig(cases, dominant(dtype, [4, 4]), tout)
        cases.summed(op, dominant(dtype, [2, 4, 4]), compute_v=False, opaque=[1])
        cases.summed("Eig", dominant(dtype, [2, 3, 3]), compute_v=False, Tout=tout, opaque=[1])
    for dtype, tout in [(F32, C64), (F64, C128)]:
        cases.summed("Eig", array([[1, -2], [3, 1]], dtype), Tout=tout)
    cases.summed(op, array([[2, math.nan], [1, 3]], F32))

    # The factors give the matrix, whichever vectors span the space of a repeated eigenvalue.
    for matrix in [np.ones([4, 4], F32), sample(F32, [12, 12]) + sample(F32, [12, 12]).T]:
        with cases.program():
            e, v = cases.summed(op, matrix, opaque=[1])
            [scaled] = cases.shaped("Mul", v, e)
            cases.summed("BatchMatMulV2", scaled, v, adj_y=True, answer=[matrix])
    for dtype in [F32, C64]:
        reconstruct_eig(cases, sample(dtype, [6, 6]), C64)

    for value in [0, -0.0, math.inf, math.nan]:
        cases.close(op, array([[value]], F32))
    for values in NOT_FINITE:
        cases.fails(op, array(values, F32))
        for dtype in [F32, C64]:
            cases.fails("Eig", array(values, dtype), Tout=C64)
    for shape in EMPTY_SQUARES:
        cases.exact("Eig", ramp(F32, shape), Tout=C64)
    for shape in [[2], [2, 3]]:
        cases.fails("Eig", ramp(F32, shape), Tout=C64)
    cases.fails("Eig", dominant(F32, [2, 2]), Tout=C128)

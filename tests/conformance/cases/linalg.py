"""Matrix products."""

import math
from itertools import product

from oracle import kernel_dtypes
from recorder import Cases
from values import BF16, C64, F32, F64, I8, I32, U8, Array, array, extremes, ramp, sample

Shape = list[int]
FLAGS = list(product([False, True], repeat=2))

BATCHES: list[tuple[Shape, Shape]] = [
    ([], []),
    ([2], [2]),
    ([3], []),
    ([1], [3]),
    ([2, 1], [3]),
    ([2, 3], [2, 1]),
    ([0], [1]),
]

EINSUMS: list[tuple[str, list[Shape]]] = [
    ("->", [[]]),
    ("ij->ij", [[2, 3]]),
    ("ijk->kij", [[2, 3, 4]]),
    ("ijk->j", [[2, 3, 4]]),
    ("ii->", [[3, 3]]),
    ("iji->ji", [[3, 2, 3]]),
    ("i->ii", [[3]]),
    ("a...b->b...", [[2, 3, 1, 4]]),
    ("ij->i", [[2, 0]]),
    (",->", [[], []]),
    ("i,i->", [[5], [5]]),
    ("i,j->ji", [[2], [3]]),
    ("ij,ij->ij", [[2, 3], [2, 3]]),
    ("ji,jk->ik", [[3, 2], [3, 4]]),
    ("ij,kj->ik", [[2, 3], [4, 3]]),
    ("bij,bjk->kbi", [[2, 3, 4], [2, 4, 2]]),
    ("bqhd,bkhd->bhqk", [[2, 3, 2, 4], [2, 2, 2, 4]]),
    ("abc,cbd->ad", [[2, 3, 2], [2, 3, 4]]),
    ("ab,cd->a", [[2, 3], [4, 2]]),
    ("iij,jk->kki", [[2, 2, 3], [3, 2]]),
    ("...ij,...jk->...ik", [[2, 1, 2, 3], [3, 3, 2]]),
    ("...ji,...kj->...ik", [[1, 3, 2], [2, 4, 3]]),
    ("i...,i->...", [[3, 2, 2], [3]]),
    ("...i,i->", [[3], [3]]),
    ("ij,jk->ik", [[2, 0], [0, 3]]),
    ("ij,jk->ik", [[0, 2], [2, 3]]),
]

BAD_EINSUMS: list[tuple[str, list[Shape]]] = [
    ("ij", [[2, 2]]),
    ("i->i->i", [[2]]),
    ("i,i,i->i", [[2], [2], [2]]),
    ("i,i->i", [[2]]),
    ("i->i", [[2, 2]]),
    ("ij...->i", [[2]]),
    ("ii->i", [[2, 3]]),
    ("i,i->i", [[1], [3]]),
    ("...i->i", [[2, 2]]),
    ("...,...->...", [[2], [3]]),
]


def record(cases: Cases) -> None:
    record_matmul(cases)
    record_batch_matmul(cases)
    record_einsum(cases)


def swapped(matrices: Array, swap: bool) -> Array:
    return matrices.swapaxes(-1, -2) if swap else matrices


def record_matmul(cases: Cases) -> None:
    for dtype, (swap_a, swap_b) in product(kernel_dtypes("MatMul"), FLAGS):
        a, b = swapped(sample(dtype, [2, 3]), swap_a), swapped(sample(dtype, [3, 4]), swap_b)
        cases.summed("MatMul", a, b, transpose_a=swap_a, transpose_b=swap_b)
    for m, k, n in [(1, 9, 1), (1, 5, 7), (7, 5, 1), (3, 1, 3), (17, 33, 9)]:
        cases.summed("MatMul", sample(F32, [m, k]), sample(F32, [k, n], seed=1))
    for m, k, n in [(0, 2, 3), (2, 0, 3), (2, 3, 0)]:
        cases.exact("MatMul", ramp(F32, [m, k]), ramp(F32, [k, n]))
    cases.exact("MatMul", array([[math.nan, 1], [math.inf, 1]], F32), [[0, 1], [1, 1]])
    cases.exact("MatMul", extremes(I32).reshape(2, 4), extremes(I32).reshape(4, 2))
    for shape_a, shape_b in [([2, 3], [2, 3]), ([3], [3, 2]), ([1, 2, 3], [1, 3, 2])]:
        cases.fails("MatMul", ramp(F32, shape_a), ramp(F32, shape_b))
    cases.fails("MatMul", ramp(F32, [2, 3]), ramp(F32, [3, 2]), transpose_a=True)


def record_batch_matmul(cases: Cases) -> None:
    for op in ["BatchMatMul", "BatchMatMulV2"]:
        for dtype in kernel_dtypes(op):
            cases.summed(op, sample(dtype, [2, 2, 3]), sample(dtype, [2, 3, 2]))
        cases.exact(op, ramp(F32, [2, 2, 0]), ramp(F32, [2, 0, 2]))
        for shape_x, shape_y in [([2, 2, 3], [2, 2, 3]), ([2, 2, 2], [3, 2, 2]), ([2], [2, 2])]:
            cases.fails(op, ramp(F32, shape_x), ramp(F32, shape_y))
    cases.fails("BatchMatMul", ramp(F32, [2, 2, 2]), ramp(F32, [1, 2, 2]))
    for (batch_x, batch_y), (adj_x, adj_y) in product(BATCHES, FLAGS):
        x = swapped(ramp(C64, [*batch_x, 2, 3]), adj_x)
        y = swapped(ramp(C64, [*batch_y, 3, 2], -9), adj_y)
        cases.summed("BatchMatMulV2", x, y, adj_x=adj_x, adj_y=adj_y)

    for dtype in kernel_dtypes("BatchMatMulV3", "Tout"):
        cases.summed("BatchMatMulV3", sample(dtype, [2, 2, 3]), sample(dtype, [3, 2]), Tout=dtype)
    for left, right in product([I8, U8], repeat=2):
        cases.exact("BatchMatMulV3", ramp(left, [2, 2, 3], 120), ramp(right, [3, 2], 125), Tout=I32)
    for left, right in [(I8, BF16), (BF16, U8)]:
        cases.summed("BatchMatMulV3", sample(left, [2, 3]), sample(right, [3, 2]), Tout=BF16)
    cases.fails("BatchMatMulV3", ramp(F32, [2, 2]), ramp(F32, [2, 2]), Tout=F64)


def record_einsum(cases: Cases) -> None:
    for dtype in kernel_dtypes("Einsum"):
        operands = [sample(dtype, [2, 3]), sample(dtype, [3, 4])]
        cases.summed("Einsum", operands, equation="ij,jk->ik")
        cases.summed("Einsum", operands, equation="ij,jk->k")
    for equation, shapes in EINSUMS:
        operands = [ramp(F32, shape, start) for start, shape in enumerate(shapes, 1)]
        cases.exact("Einsum", operands, equation=equation)
    for equation, shapes in BAD_EINSUMS:
        cases.fails("Einsum", [ramp(F32, shape) for shape in shapes], equation=equation)

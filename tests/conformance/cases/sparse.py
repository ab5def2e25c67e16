"""Ops that move the entries of sparse tensors."""

from typing import Any

import oracle
from recorder import Cases
from values import F32, I32, array, extremes, ramp

from cases._sparse import Sparse, entries, longs, malformed, out_of_range, scattered, vector

MATRIX = scattered(F32, [4, 5], 7)
NONE = scattered(F32, [4, 5], 0)
SCALAR = entries([], ramp(F32, [1]), [])


def record(cases: Cases) -> None:
    reshape(cases)
    reorder(cases)
    concat(cases)
    fill_empty_rows(cases)
    variants(cases)


def reshape(cases: Cases) -> None:
    wanted: Any
    indices, _, shape = scattered(F32, [2, 3, 4], 9).shuffled()
    for wanted in [[2, 3, 4], [24], [-1], [6, -1], [1, -1, 2, 1, 3], [4, 3, 2]]:
        cases.exact("SparseReshape", indices, shape, wanted)
    for wanted in [[25], [5, -1], [-1, -1], [-2, -12], [0, -1], [], [[24]], 24, [2**40, 2**40]]:
        cases.fails("SparseReshape", indices, shape, wanted)
    cases.exact("SparseReshape", [[2**31 - 1, 2**31 - 2]], [2**31, 2**31], [4, -1, 2**20])
    cases.exact("SparseReshape", NONE.indices, NONE.shape, [2, -1])
    cases.exact("SparseReshape", NONE.indices, [0, 3], [-1, 5])
    cases.fails("SparseReshape", NONE.indices, [0, 3], [-1, 0])
    cases.exact("SparseReshape", [[0, 0]], [1, 1], [])
    cases.exact("SparseReshape", SCALAR.indices, SCALAR.shape, [1, -1])
    for wrong in [[2**40, 2**40], [-2, 3], [[4, 5]], [20]]:
        cases.fails("SparseReshape", MATRIX.indices, wrong, [-1])
    cases.fails("SparseReshape", [1, 2], [4, 5], [-1])


def reorder(cases: Cases) -> None:
    for dtype in oracle.kernel_dtypes("SparseReorder"):
        cases.exact("SparseReorder", *scattered(dtype, [3, 4], 6).shuffled())
    huge = entries([[2**40 - 1, 1], [0, 2**40 - 1]], ramp(F32, [2]), [2**40, 2**40])
    large = scattered(F32, [5, 4, 6], 70).shuffled()
    for sparse in [MATRIX, NONE, SCALAR, huge, large, vector(extremes(F32)).shuffled()]:
        cases.exact("SparseReorder", *sparse)
    for shape in [[-1, -1], [1, 1]]:
        cases.exact("SparseReorder", *entries([[2, -1], [-3, 4], [2, -2]], ramp(F32, [3]), shape))
    for sparse in malformed(MATRIX):
        cases.fails("SparseReorder", *sparse)


def by_part(*pieces: Sparse) -> list[list[Any]]:
    return [list(part) for part in zip(*pieces, strict=True)]


def concat(cases: Cases) -> None:
    for dtype in oracle.kernel_dtypes("SparseConcat"):
        pieces = by_part(scattered(dtype, [2, 3], 3), scattered(dtype, [2, 2], 2, seed=5))
        cases.exact("SparseConcat", *pieces, concat_dim=1)
    cubes = [scattered(F32, [2, 3, 2], count, seed=count).shuffled() for count in [5, 0, 8]]
    for axis in [0, 1, 2, -1, -3]:
        cases.exact("SparseConcat", *by_part(*cubes), concat_dim=axis)
    for axis in [3, -4]:
        cases.fails("SparseConcat", *by_part(*cubes), concat_dim=axis)
    cases.exact("SparseConcat", *by_part(NONE, NONE), concat_dim=0)
    cases.exact("SparseConcat", *by_part(scattered(F32, [0, 5], 0), MATRIX), concat_dim=0)
    cases.exact("SparseConcat", *by_part(*[vector(extremes(F32))] * 2), concat_dim=0)
    cases.fails("SparseConcat", *by_part(SCALAR, SCALAR), concat_dim=0)
    for other in [scattered(F32, [4, 6], 2), cubes[0], *malformed(MATRIX)]:
        cases.fails("SparseConcat", *by_part(MATRIX, other), concat_dim=0)


def fill_empty_rows(cases: Cases) -> None:
    op = "SparseFillEmptyRows"
    for dtype in oracle.kernel_dtypes(op):
        sparse = entries([[1, 0], [1, 2], [3, 1]], ramp(dtype, [3]), [5, 3])
        cases.exact(op, *sparse, ramp(dtype, [], start=8))
    default = array(-0.0, F32)
    for sparse in [
        NONE,
        scattered(F32, [0, 3], 0),
        scattered(F32, [2, 0], 0),
        scattered(F32, [2, 2], 4),
        scattered(F32, [9, 2, 3], 8).shuffled(),
        scattered(F32, [2, 9], 12).shuffled(),
        scattered(F32, [6], 2),
        vector(extremes(F32)),
        *out_of_range(MATRIX, 1),
        entries([[2, 1], [0, 4]], ramp(F32, [2]), [3, -1]),
    ]:
        cases.exact(op, *sparse, default)
    for sparse in [SCALAR, *malformed(MATRIX)[:4], *out_of_range(MATRIX, 0)]:
        cases.fails(op, *sparse, default)
    cases.fails(op, MATRIX.indices, MATRIX.values, [0, 5], default)
    cases.fails(op, NONE.indices, NONE.values, [-1, 5], default)
    cases.fails(op, *MATRIX, [1.0])


def variants(cases: Cases) -> None:
    """Values that are optionals."""
    with cases.program():
        held = [cases.exact("OptionalFromValue", [ramp(I32, [], start=i)])[0] for i in range(3)]
        [values] = cases.exact("Pack", held[:2])
        indices, shape = longs([[2], [0]]), longs([3])
        for outputs in [
            cases.exact("SparseReorder", indices, values, shape),
            cases.exact("SparseFillEmptyRows", indices, values, shape, held[2]),
            cases.exact("SparseConcat", [indices] * 2, [values] * 2, [shape] * 2, concat_dim=0),
        ]:
            [second] = cases.exact("GatherV2", outputs[1], 1, 0)
            cases.exact("OptionalGetValue", second, output_types=[I32], output_shapes=[[]])

"""Sets and counts of the values in each row."""

import itertools

import oracle
from recorder import Cases
from values import F32, I32, I64, STRING, DType, array, extremes, ramp, sample

from cases._sparse import Sparse, entries, malformed, out_of_range, scattered

OPERATIONS = ["a-b", "b-a", "intersection", "union"]
NO_WEIGHTS = array([], I64)


def record(cases: Cases) -> None:
    set_operations(cases)
    dense_counts(cases)
    sparse_counts(cases)


def sets(dtype: DType, shape: list[int], count: int, seed: int = 0) -> Sparse:
    """Of few distinct values, so that they meet and repeat."""
    numbers = sample(I32, [count], 0, 4, seed)
    pool = array([b"", b"b", b"\xff", b"ab", b"a"] if dtype == STRING else range(5), dtype)
    return scattered(dtype, shape, count, seed).with_values(pool[numbers])


def set_operations(cases: Cases) -> None:
    op = "SparseToSparseSetOperation"
    for dtype, name in itertools.product(oracle.kernel_dtypes(op), OPERATIONS):
        cases.exact(op, *sets(dtype, [3, 5], 9), *sets(dtype, [3, 4], 7, 1), set_operation=name)
    a, none = sets(I32, [3, 5], 9), sets(I32, [3, 0], 0)
    limits = entries([[0, i] for i in range(8)], extremes(I64)[::-1], [1, 8])
    for name in [*OPERATIONS, "Union"]:
        for first, second in [
            (sets(I32, [2, 3, 4], 10), sets(I32, [2, 3, 2], 5, 1)),
            (a, none),
            (none, none),
            (sets(I32, [0, 2], 0), sets(I32, [0, 1], 0)),
            (limits, sets(I64, [1, 3], 3)),
        ]:
            cases.exact(op, *first, *second, set_operation=name)
    backwards = entries([[0, 1], [0, 0]], ramp(I32, [2]), [3, 2])
    repeated = entries([[0, 1], [0, 1]], ramp(I32, [2]), [3, 2])
    for other in [backwards, repeated]:
        cases.exact(op, *a, *other, set_operation="union", validate_indices=False)
    wrong = [backwards, repeated, sets(I32, [4, 5], 2), sets(I32, [3, 1, 5], 2)]
    for other in [*wrong, *malformed(a), *out_of_range(a, 1)]:
        cases.fails(op, *a, *other, set_operation="union")
    cases.fails(op, *sets(I32, [3], 2), *sets(I32, [3], 2), set_operation="union")
    cases.fails(op, *a, *a, set_operation="a+b")


LIMITS = [
    {},
    {"minlength": 9},
    {"maxlength": 3},
    {"maxlength": 0},
    {"minlength": 5, "maxlength": 2},
]


def dense_counts(cases: Cases) -> None:
    op = "DenseCountSparseOutput"
    for dtype, output in itertools.product([I32, I64], oracle.kernel_dtypes(op, "output_type")):
        values = sample(dtype, [3, 5], 0, 4)
        for weights in [array([], output), sample(output, [3, 5])]:
            cases.exact(op, values, weights, binary_output=False)
        cases.exact(op, values, ramp(output, [3, 5]), binary_output=True)
    for shape, limits in itertools.product([[8], [2, 6], [0], [2, 0]], LIMITS):
        cases.exact(op, sample(I32, shape, 0, 5), NO_WEIGHTS, binary_output=False, **limits)
    cases.exact(op, ramp(I32, [6]), ramp(F32, [6], 3), binary_output=False, maxlength=4)
    cases.exact(op, ramp(I32, [9]) // 2, extremes(F32), binary_output=False)
    cases.exact(op, [2**31 - 1, 0], NO_WEIGHTS, binary_output=False)
    cases.exact(op, array([2**62], I64), NO_WEIGHTS, binary_output=True)
    for values in [array([1, -1]), array(1), ramp(I32, [1, 2, 2]), ramp(I32, [0, 2])]:
        cases.fails(op, values, NO_WEIGHTS, binary_output=False)
    cases.fails(op, [1, 2], [[1.0, 2.0]], binary_output=False)
    cases.fails(op, [1, 2], NO_WEIGHTS, binary_output=False, minlength=-2)


def sparse_counts(cases: Cases) -> None:
    op = "SparseCountSparseOutput"
    for dtype, output in itertools.product([I32, I64], oracle.kernel_dtypes(op, "output_type")):
        for weights in [array([], output), sample(output, [11])]:
            cases.exact(op, *sets(dtype, [4, 5], 11), weights, binary_output=False)
    for shape, limits in itertools.product([[12], [3, 6], [2, 3, 2]], LIMITS):
        sparse = sets(I32, shape, 8).shuffled()
        cases.exact(op, *sparse, NO_WEIGHTS, binary_output=False, **limits)
    matrix = sets(I32, [3, 4], 9)
    cases.exact(op, *matrix, extremes(F32), binary_output=False)
    cases.exact(op, *matrix, ramp(F32, [9]), binary_output=True)
    for shape in [[0], [2, 0], [2, 3]]:
        cases.exact(op, *sets(I32, shape, 0), NO_WEIGHTS, binary_output=False)
    wrong = [sets(I32, [0, 2], 0), matrix.with_values(-matrix.values), entries([], array([1]), [])]
    for sparse in [*wrong, *malformed(matrix), *out_of_range(matrix, 0)]:
        cases.fails(op, *sparse, NO_WEIGHTS, binary_output=False)
    cases.fails(op, *matrix, ramp(F32, [8]), binary_output=False)

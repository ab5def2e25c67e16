"""Sparse tensors as strings and as variants."""

import oracle
from recorder import Cases
from values import F32, F64, I32, STRING, VARIANT, DType, array, extremes, ramp

from cases._sparse import Sparse, entries, longs, malformed, out_of_range, scattered, vector

MATRIX = scattered(F32, [4, 3], 4)
SCALAR = entries([], ramp(F32, [1]), [])


def record(cases: Cases) -> None:
    for out_type in [STRING, VARIANT]:
        round_trips(cases, out_type)
        stacks(cases, out_type)
        refusals(cases, out_type)
    bad_parts(cases)


def round_trips(cases: Cases, out_type: DType) -> None:
    def through(op: str, sparse: Sparse) -> None:
        with cases.program():
            [serialized] = cases.exact(op, *sparse, out_type=out_type)
            cases.exact("DeserializeSparse", serialized, dtype=sparse.values.dtype)

    for dtype in oracle.kernel_dtypes("SerializeManySparse"):
        through("SerializeSparse", scattered(dtype, [2, 3], 2))
        through("SerializeManySparse", entries([[1, 0], [1, 2], [3, 1]], ramp(dtype, [3]), [5, 3]))
    for sparse in [SCALAR, MATRIX.shuffled(), scattered(F32, [0, 2], 0), vector(extremes(F32))]:
        through("SerializeSparse", sparse)
    for shape, count in [([3, 2, 4], 9), ([3, 2], 0), ([2, 0], 0), ([2, 2], 4)]:
        through("SerializeManySparse", scattered(STRING, shape, count))
    cases.exact("SerializeManySparse", *scattered(F32, [0, 2], 0), out_type=out_type)
    with cases.program():
        [held] = cases.exact("OptionalFromValue", [ramp(I32, [2])])
        [values] = cases.exact("Pack", [held])
        # The bytes of a variant's message are not fixed.
        [serialized] = cases.shaped(
            "SerializeManySparse", [[1, 0]], values, [2, 1], out_type=out_type
        )
        _, values, _ = cases.exact("DeserializeSparse", serialized, dtype=VARIANT)
        [held] = cases.exact("Reshape", values, longs([]))
        cases.exact("OptionalGetValue", held, output_types=[I32], output_shapes=[[2]])


def stacks(cases: Cases, out_type: DType) -> None:
    def stacked(*pieces: Sparse) -> oracle.Output:
        parts = [cases.exact("SerializeSparse", *piece, out_type=out_type)[0] for piece in pieces]
        return cases.exact("Pack", parts)[0]

    with cases.program():
        shapes = [([2, 3], 3), ([4, 1], 2), ([1, 1], 0), ([1, 5], 4)]
        batch = stacked(*(scattered(F32, shape, count).shuffled() for shape, count in shapes))
        for shape in [[4, 3], [2, 2, 3], [1, 4, 1, 3]]:
            cases.exact("DeserializeSparse", cases.exact("Reshape", batch, shape)[0], dtype=F32)
    for pieces in [[SCALAR, SCALAR], [MATRIX]]:
        with cases.program():
            cases.exact("DeserializeSparse", stacked(*pieces), dtype=F32)
    with cases.program():
        cases.fails("DeserializeSparse", stacked(MATRIX, scattered(F32, [3], 1)), dtype=F32)
    for wrong in [malformed(MATRIX)[2], malformed(MATRIX)[4]]:
        with cases.program():
            cases.fails("DeserializeSparse", stacked(MATRIX, wrong), dtype=F32)


def refusals(cases: Cases, out_type: DType) -> None:
    for index in [0, 1, 3]:
        cases.fails("SerializeSparse", *malformed(MATRIX)[index], out_type=out_type)
    repeated = entries([[0, 1], [0, 1]], ramp(F32, [2]), [2, 2])
    wrong = [SCALAR, scattered(F32, [3], 1), MATRIX.shuffled(), repeated]
    for sparse in [*wrong, *malformed(MATRIX), *out_of_range(MATRIX, 0), *out_of_range(MATRIX, 1)]:
        cases.fails("SerializeManySparse", *sparse, out_type=out_type)
    with cases.program():
        [serialized] = cases.exact("SerializeSparse", *MATRIX, out_type=out_type)
        cases.fails("DeserializeSparse", serialized, dtype=F64)
        for picks in [array([1, 1, 2]), array([2, 1, 0]), array([0, 1]), ramp(I32, [0, 3]), 0]:
            [picked] = cases.exact("GatherV2", serialized, picks, 0)
            cases.fails("DeserializeSparse", picked, dtype=F32)


def bad_parts(cases: Cases) -> None:
    [good] = oracle.run("SerializeSparse", *MATRIX)
    for part in range(3):
        for text in [b"", b"\xff\xff", good[part][:-1]]:
            bad = good.copy()
            bad[part] = text
            cases.fails("DeserializeSparse", bad, dtype=F32)
    with cases.program():
        [none] = cases.exact("OptionalNone")
        cases.fails("DeserializeSparse", cases.exact("Pack", [none] * 3)[0], dtype=F32)

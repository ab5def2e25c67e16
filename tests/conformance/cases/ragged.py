"""Ragged tensors."""

import math
from typing import Any

import numpy as np
import oracle
from oracle import Output
from recorder import Cases
from values import BOOL, F32, F64, I32, I64, STRING, Array, DType, array, extremes, ramp

from cases._sparse import longs

SPLITS, IDS, ROWS = "ROW_SPLITS", "VALUE_ROWIDS", "FIRST_DIM_SIZE"


def record(cases: Cases) -> None:
    ranges(cases)
    gather(cases)
    to_tensor(cases)
    round_trips(cases)
    variant_arithmetic(cases)
    bad_variants(cases)


def ranges(cases: Cases) -> None:
    for dtype in oracle.kernel_dtypes("RaggedRange"):
        starts, limits = array([2, 5, 8, 3, 9], dtype), array([9, 5, 1, 1, 12], dtype)
        for splits in [I32, I64]:
            cases.exact("RaggedRange", starts, limits, [2, 1, -3, 1, -1], Tsplits=splits)
        cases.exact("RaggedRange", 0, limits, 4)
        cases.exact("RaggedRange", starts, 4, -2)
        cases.exact("RaggedRange", array(1, dtype), 4, 1)
        cases.exact("RaggedRange", array([], dtype), 4, 0)
        cases.fails("RaggedRange", starts, limits, 0)
    for dtype in [F32, F64]:
        cases.exact("RaggedRange", array([0, -0.0, 1], dtype), [1, 0.25, 0], [0.1, 0.1, -0.3])
        cases.exact("RaggedRange", array(0, dtype), [-math.inf, 1], [1, math.inf])
        for limit, delta in [(math.nan, 1), (math.inf, 1), (1, math.nan), (1e30, 1)]:
            cases.fails("RaggedRange", array(0, dtype), limit, delta)
    for dtype in [I32, I64]:
        low, high = extremes(dtype)[[0, -1]]
        starts, limits = (
            array([low, high, 5, high - 2], dtype),
            array([high, low, low, high], dtype),
        )
        cases.exact("RaggedRange", starts, limits, [high // 2, low // 2, low, 1])
    cases.fails("RaggedRange", longs(0), 2**32, 1, Tsplits=I32)
    cases.fails("RaggedRange", [0], [1, 2], 1)
    cases.fails("RaggedRange", [[0]], 2, 1)


def gather(cases: Cases) -> None:
    def call(method: Any, splits: Any, values: Array, indices: Array, index: DType = I64) -> None:
        levels, rank = [array(level, index) for level in splits], len(splits) + indices.ndim - 1
        method("RaggedGather", levels, values, indices, OUTPUT_RAGGED_RANK=rank)

    flat = [[0, 2, 2, 5, 6]]
    nested = [*flat, [0, 1, 1, 4, 6, 6, 7]]
    for dtype in oracle.kernel_dtypes("RaggedGather", "Tvalues"):
        call(cases.exact, flat, ramp(dtype, [6]), array([2, 1, 0, 2]))
    for shape in [[], [0], [5], [2, 3], [2, 0], [2, 3, 2]]:
        indices = np.asarray(ramp(I64, shape, start=2) % 4)
        call(cases.exact, flat, ramp(F32, [6, 2]), indices)
        call(cases.exact, nested, ramp(F32, [7]), indices, I32)
    call(cases.exact, [[0, 4, 9]], extremes(F32), array([1, 0]))
    call(cases.exact, flat, ramp(F32, [6, 0]), array([2]))
    call(cases.exact, [[0]], ramp(F32, [0]), array([]))
    for wrong in [-1, 4, 2**31 - 1]:
        call(cases.fails, flat, ramp(F32, [6]), array([0, wrong]))
    for splits in [[[]], [[0, 7]], [[0, 4, 2, 6]], [[-1, 6]], [[0, 3], [0, 6]]]:
        call(cases.fails, splits, ramp(F32, [6]), array([0]))
    call(cases.fails, [[0, 1]], ramp(F32, []), array([0]))


def to_tensor(cases: Cases) -> None:
    def call(
        shape: Any, values: Array, default: Array, *parts: tuple[str, Any], **how: Any
    ) -> None:
        method, index = how.get("method", cases.exact), how.get("index", I64)
        tensors = [array(part, index) for _, part in parts]
        types = [kind for kind, _ in parts]
        arguments = array(shape, index), values, default, tensors
        method("RaggedTensorToTensor", *arguments, row_partition_types=types)

    def fails(shape: Any, values: Array, default: Array, *parts: tuple[str, Any]) -> None:
        call(shape, values, default, *parts, method=cases.fails)

    splits, ids = (SPLITS, [0, 3, 3, 4, 6]), [(ROWS, 5), (IDS, [0, 0, 0, 2, 3, 3])]
    for dtype in oracle.kernel_dtypes("RaggedTensorToTensor"):
        call(-1, ramp(dtype, [6]), ramp(dtype, [], start=9), splits)
        call([3, 2, -1], ramp(dtype, [6, 2]), ramp(dtype, [2], start=20), *ids, index=I32)
    values, default = ramp(F32, [6]), array(-0.0, F32)
    shape: Any
    for shape in [[-1, -1], [2, -1], [-1, 1], [6, 4], [0, 2], [2, 0]]:
        call(shape, values, default, splits)
        call(shape, values, default, *ids)
    for shape in [-1, [1, 2, 2], [4, 4, 4], [-1, 1, -1]]:
        call(shape, values, default, (SPLITS, [0, 1, 1, 4]), splits)
        call(shape, values, default, (ROWS, 3), (IDS, [0, 2, 2, 2]), splits)
        call(shape, values, default, (SPLITS, [0, 2, 5]), ids[1])
    call(-1, values, default, (ROWS, 4), splits)
    call(-1, values, default, (ROWS, 6))
    call(-1, extremes(F32), array(math.nan, F32), (SPLITS, [0, 4, 9]))
    call(-1, ramp(F32, [6, 2, 3]), ramp(F32, [2, 1]), splits)
    call(-1, ramp(F32, [6, 0]), default, splits)
    for shape in [-1, [2, 2]]:
        call(shape, ramp(F32, [0]), default, (SPLITS, [0]))
        call(shape, ramp(F32, [0]), default, (SPLITS, [0, 0, 0]))
        call(shape, ramp(F32, [0]), default, (ROWS, 2), (IDS, []))

    for shape in [2, [2], [2, 2, 2], [2, -2], [[2, 2]]]:
        fails(shape, values, default, splits)
    fails([2, 2, 3], ramp(F32, [6, 2]), default, splits)
    fails(-1, ramp(F32, [6, 2]), ramp(F32, [3]), splits)
    fails(-1, values, ramp(F32, [1]), splits)
    fails(-1, ramp(F32, []), default, splits)
    for wrong in [[], [1, 6], [0, 4, 2, 6]]:
        fails(-1, values, default, (SPLITS, wrong))
    fails(-1, values, default, (SPLITS, [0, 2]), splits)
    for rows in [3, -1]:
        fails(-1, values, default, (ROWS, rows), ids[1])
    for kind in [IDS, "ROW_LENGTHS", "rows"]:
        fails(-1, values, default, (kind, [0, 0, 1, 1, 2, 2]))


def encode(cases: Cases, splits: Any, values: Array, batched: bool, index: DType = I64) -> Output:
    tensors = [array(level, index) for level in splits]
    return cases.exact(
        "RaggedTensorToVariant", tensors, values, batched_input=batched, Tsplits=index
    )[0]


def ranks(inner: int, outer: int, dtype: DType = F32, index: DType = I64) -> dict[str, Any]:
    return dict(input_ragged_rank=inner, output_ragged_rank=outer, Tvalues=dtype, Tsplits=index)


def round_trips(cases: Cases) -> None:
    decode = "RaggedTensorFromVariant"
    nested = [[0, 2, 2, 5, 6], [0, 1, 1, 4, 6, 6, 7]]
    for dtype in oracle.kernel_dtypes(decode, "Tvalues"):
        with cases.program():
            rows = encode(cases, nested, ramp(dtype, [7]), True)
            cases.exact(decode, rows, **ranks(1, 2, dtype))
    for index in [I32, I64]:
        with cases.program():
            values = ramp(F32, [7, 2])
            whole = encode(cases, nested, values, False, index)
            cases.exact(decode, whole, **ranks(-1, 2, F32, index))
            [pair] = cases.exact("Pack", [whole, whole])
            cases.exact(decode, pair, **ranks(2, 3, F32, index))
            rows = encode(cases, nested, values, True, index)
            [row] = cases.exact("GatherV2", rows, 2, 0)
            cases.exact(decode, row, **ranks(1, 1, F32, index))
            [square] = cases.exact("Reshape", rows, [2, 2])
            cases.exact(decode, square, **ranks(-1, 3, F32, index))
    with cases.program():
        rows = encode(cases, [[0, 1, 3], [0, 2, 2, 4], *nested], ramp(F32, [7]), True)
        cases.exact(decode, rows, **ranks(3, 4))
    with cases.program():
        cases.exact(decode, encode(cases, [[0, 4, 9]], extremes(F32), True), **ranks(0, 1))
    with cases.program():
        # Dense tensors.
        rows = encode(cases, [], ramp(STRING, [3, 2]), True)
        for inner, outer in [(0, 1), (0, 0), (-1, 0)]:
            cases.exact(decode, rows, **ranks(inner, outer, STRING))
        cases.exact(decode, encode(cases, [], ramp(BOOL, []), False), **ranks(0, 0, BOOL))
        cases.exact(decode, encode(cases, [], ramp(F32, [3]), True), **ranks(0, 0))
    with cases.program():
        cases.exact(decode, encode(cases, [[0, 0, 0]], ramp(F32, [0, 2]), True), **ranks(0, 1))
        none = encode(cases, [[0]], ramp(F32, [0, 2]), True)
        for inner, outer in [(0, 0), (0, 1), (1, 2)]:
            cases.exact(decode, none, **ranks(inner, outer))
        for shape in [[2, 0], [0, 2]]:
            cases.exact(decode, cases.exact("Reshape", none, shape)[0], **ranks(0, 2))


def variant_arithmetic(cases: Cases) -> None:
    decode = "RaggedTensorFromVariant"
    nested = [[0, 2, 2, 3], [0, 1, 1, 4]]
    for dtype in oracle.kernel_dtypes(decode, "Tvalues"):
        with cases.program():
            a, b = (encode(cases, nested, ramp(dtype, [4, 2], start), False) for start in [1, 9])
            if dtype != STRING:
                cases.exact(decode, *cases.exact("ZerosLike", a), **ranks(2, 2, dtype))
            if dtype not in [BOOL, STRING]:
                cases.exact(decode, *cases.exact("AddN", [a, b, a]), **ranks(2, 2, dtype))
    with cases.program():
        a = encode(cases, [[0, 0, 9]], extremes(F32), False, I32)
        cases.exact(decode, *cases.exact("AddN", [a, a]), **ranks(1, 1, F32, I32))
    with cases.program():
        a = encode(cases, [[0, 1, 3]], ramp(F32, [3]), False)
        for other in [
            encode(cases, [[0, 2, 3]], ramp(F32, [3]), False),
            encode(cases, [[0, 1, 3, 3]], ramp(F32, [3]), False),
            encode(cases, [[0, 1, 3]], ramp(F32, [3]), False, I32),
            encode(cases, [[0, 2], [0, 1, 3]], ramp(F32, [3]), False),
            encode(cases, [[0, 1, 3]], ramp(F64, [3]), False),
            encode(cases, [[0, 1, 3]], ramp(F32, [3, 2]), False),
        ]:
            cases.fails("AddN", [a, other])


def bad_variants(cases: Cases) -> None:
    splits: Any
    wrong: Any
    for batched in [False, True]:
        for splits in [[[]], [[1, 3]], [[0, 2, 1, 3]], [[0, 4]], [[[0, 3]]], [[0, 2], [0, 3]]]:
            tensors = [longs(level) for level in splits]
            cases.fails("RaggedTensorToVariant", tensors, ramp(F32, [3]), batched_input=batched)
        cases.fails("RaggedTensorToVariant", [longs([0, 1])], 1.0, batched_input=batched)
    cases.fails("RaggedTensorToVariant", [], 1.0, batched_input=True)

    decode = "RaggedTensorFromVariant"
    with cases.program():
        rows = encode(cases, [[0, 1], [0, 2]], ramp(F32, [2]), True)
        for wrong in [(0, 1), (1, 1), (1, 3), (1, 0), (1, 2, F64), (1, 2, F32, I32)]:
            cases.fails(decode, rows, **ranks(*wrong))
        cases.fails(decode, cases.exact("Reshape", rows, [1, 1])[0], **ranks(-1, 1))
        cases.fails(decode, encode(cases, [], ramp(F32, [2]), True), **ranks(0, 1))
        cases.fails(decode, cases.exact("OptionalNone")[0], **ranks(0, 0))
    for other in [[1, 3], [1]]:
        with cases.program():
            pieces = [encode(cases, [], ramp(F32, shape), False) for shape in [[1, 2], other]]
            [pair] = cases.exact("Pack", pieces)
            cases.fails(decode, pair, **ranks(0, 1))
            cases.fails(decode, pair, **ranks(0, 0))

"""Calls made from nothing, for array ops whose valid calls are too intricate to find by luck."""

import string
from collections.abc import Callable
from typing import Any

import numpy as np
from values import BOOL, I32, I64, Array, DType

from tests.fuzz.dice import Dice, convert
from tests.fuzz.program import Step
from tests.fuzz.signatures import kernel_dtypes, op_def

Generator = Callable[[str, Dice], Step]


def any_dtype(op: str, dice: Dice, attr: str = "T") -> DType:
    return dice.choice(kernel_dtypes(op, attr))


def _index_type(dice: Dice) -> DType:
    return dice.choice([I32, I64])


def _axis(dice: Dice, axis: int, rank: int) -> int:
    return axis - rank if dice.chance(0.4) else axis


def _broadcastable(dice: Dice, shape: list[int]) -> list[int]:
    kept = shape[dice.randint(0, len(shape)) :] if dice.chance(0.4) else shape
    return [1 if dice.chance(0.3) else size for size in kept]


def broadcasting(op: str, dice: Dice) -> Step:
    shape, dtype = dice.shape(dice.randint(0, 5)), any_dtype(op, dice)
    dtypes = [BOOL, dtype, dtype] if op == "SelectV2" else [dtype, dtype]
    return Step(op, [dice.elements(t, _broadcastable(dice, shape)) for t in dtypes])


def broadcast_to(op: str, dice: Dice) -> Step:
    shape = dice.shape(dice.randint(0, 5))
    x = dice.elements(any_dtype(op, dice), _broadcastable(dice, shape))
    return Step(op, [x, np.array(shape, _index_type(dice))])


def reduction(op: str, dice: Dice) -> Step:
    rank = dice.randint(0, 6)
    dtype = BOOL if op in ("All", "Any") else any_dtype(op, dice)
    axes = [_axis(dice, axis, rank) for axis in dice.sample(range(rank), dice.randint(0, rank))]
    x = dice.elements(dtype, dice.shape(rank), tame=True)
    return Step(op, [x, np.array(axes, _index_type(dice))], {"keep_dims": dice.chance(0.5)})


def along_axis(op: str, dice: Dice) -> Step:
    rank = dice.randint(1, 5)
    x = dice.elements(any_dtype(op, dice), dice.shape(rank), tame=True)
    flags = [] if op.startswith("Arg") else ["exclusive", "reverse"]
    axis = np.array(_axis(dice, dice.randrange(rank), rank), _index_type(dice))
    return Step(op, [x, axis], {flag: dice.chance(0.5) for flag in flags})


def transpose(op: str, dice: Dice) -> Step:
    rank = dice.randint(0, 7)
    order = np.array(dice.sample(range(rank), rank), _index_type(dice))
    return Step(op, [dice.elements(any_dtype(op, dice), dice.shape(rank)), order])


def strided_slice(op: str, dice: Dice) -> Step:
    shape = dice.shape(dice.randint(0, 5))
    masks = dict.fromkeys(["begin", "end", "ellipsis", "new_axis", "shrink_axis"], 0)
    bounds: list[tuple[int, int, int]] = []
    subscript: list[Any] = []  # The same for NumPy, which gives the shape of the slice.
    axis = 0
    while dice.chance(0.9 if axis < len(shape) else 0.2):
        bit, kind = 1 << len(bounds), dice.random()
        size = shape[axis] if axis < len(shape) else 0
        begin, end = (dice.randint(-size - 2, size + 2) for _ in range(2))
        stride = dice.choice([1, 1, 1, 2, 3, -1, -1, -2, size + 1])
        if (end % (size + 1) - begin % (size + 1)) * stride < 0 and dice.chance(0.8):
            begin, end = end, begin
        for name in ["begin", "end"]:
            masks[name] |= bit if dice.chance(0.3) else 0
        if kind < 0.15 or axis == len(shape):
            masks["new_axis"] |= bit
            masks["shrink_axis"] |= bit if dice.chance(0.1) else 0
            subscript.append(None)
        elif kind < 0.3 and not masks["ellipsis"]:
            masks["ellipsis"] |= bit
            subscript.append(...)
            axis = dice.randint(axis, len(shape))
        elif kind < 0.5 and size:
            masks["shrink_axis"] |= bit
            begin, stride = dice.randint(-size, size - 1), 1
            subscript.append(begin)
            axis += 1
        else:
            first, last = (
                None if masks[n] & bit else x for n, x in [("begin", begin), ("end", end)]
            )
            subscript.append(slice(first, last, stride))
            axis += 1
        bounds.append((begin, end, stride))

    dtype, index_type = any_dtype(op, dice), _index_type(dice)
    spec = list(np.array(bounds, index_type).reshape(-1, 3).T)
    attrs = {f"{name}_mask": mask for name, mask in masks.items()}
    if op == "StridedSlice":
        return Step(op, [dice.elements(dtype, shape), *spec], attrs)
    try:
        part = list(np.empty(shape, BOOL)[tuple(subscript)].shape)
    except IndexError:  # After an ellipsis, an index may have landed on a shorter axis.
        part = []
    if op == "StridedSliceGrad":
        return Step(op, [np.array(shape, index_type), *spec, dice.elements(dtype, part)], attrs)
    update = dice.elements(dtype, _broadcastable(dice, part) if dice.chance(0.3) else part)
    return Step(op, [dice.elements(dtype, shape), *spec, update], attrs)


def _indices(dice: Dice, limit: int, shape: list[int], dtype: DType) -> Array:
    strays = dice.chance(0.03)
    return dice.integers(-strays, max(limit - 1, 0) + strays, shape, dtype)


def gather(op: str, dice: Dice) -> Step:
    shape = dice.shape(dice.randint(1, 5), 3000)
    axis = dice.randrange(len(shape))
    batch_dims = dice.randint(0, axis)
    indices_shape = shape[:batch_dims] + dice.shape(dice.randint(0, 2), 100)
    indices = _indices(dice, shape[axis], indices_shape, _index_type(dice))
    if batch_dims < indices.ndim:
        batch_dims = _axis(dice, batch_dims, indices.ndim)
    params = dice.elements(any_dtype(op, dice, "Tparams"), shape)
    where = np.array(_axis(dice, axis, len(shape)), _index_type(dice))
    return Step(op, [params, indices, where], {"batch_dims": batch_dims})


def by_coordinates(op: str, dice: Dice) -> Step:
    shape = dice.shape(dice.randint(1, 5), 3000)
    depth = dice.randint(op != "GatherNd", len(shape))
    outer, index_type = dice.shape(dice.randint(op != "GatherNd", 2), 100), _index_type(dice)
    indices = np.empty([*outer, depth], index_type)
    for axis in range(depth):
        indices[..., axis] = _indices(dice, shape[axis], outer, index_type)
    dtype = any_dtype(op, dice, "Tparams" if op == "GatherNd" else "T")
    target, updates = (dice.elements(dtype, s, tame=True) for s in [shape, outer + shape[depth:]])
    if op == "ScatterNd":
        return Step(op, [indices, updates, np.array(shape, index_type)])
    return Step(op, [target, indices] if op == "GatherNd" else [target, indices, updates])


def segments(op: str, dice: Dice) -> Step:
    shape, count = dice.shape(dice.randint(1, 4), 30_000), dice.size(40)
    data = dice.elements(any_dtype(op, dice), shape, tame=True)
    if not op.startswith("Unsorted"):
        return Step(op, [data, np.sort(_indices(dice, count, shape[:1], _index_type(dice)))])
    ids = dice.integers(-1, count - 1, shape[: dice.randint(0, len(shape))], _index_type(dice))
    return Step(op, [data, ids, np.array(count, I32)])


def matrix_product(op: str, dice: Dice) -> Step:
    batch = [] if op == "MatMul" else dice.shape(dice.randint(0, 3), 12)
    rows, depth, columns = (dice.size(140) for _ in range(3))
    flags = ["transpose_a", "transpose_b"] if op == "MatMul" else ["adj_x", "adj_y"]
    attrs: dict[str, Any] = {flag: dice.chance(0.5) for flag in flags}
    dtype = any_dtype(op, dice, "Tout" if op == "BatchMatMulV3" else "T")
    operands = []
    for flag, dims in zip(flags, [[rows, depth], [depth, columns]], strict=True):
        outer = batch if op == "BatchMatMul" else _broadcastable(dice, batch)
        operands.append(dice.elements(dtype, outer + dims[:: -1 if attrs[flag] else 1], tame=True))
    return Step(op, operands, attrs | ({"Tout": dtype} if op == "BatchMatMulV3" else {}))


def well_conditioned(op: str, dice: Dice) -> Step:
    """Its lower triangle is also that of a positive definite matrix."""
    order, dtype = dice.size(70), any_dtype(op, dice)
    batch = dice.shape(dice.randint(0, 2), 6)
    noise = dice.bulk.uniform(-1, 1, (*batch, order, order, 2)) @ [1, 1j] * (1 - np.eye(order))
    matrix = convert(noise + np.diag(2.0 * order + np.arange(order)), dtype)
    attrs: dict[str, Any] = {a.name: dice.chance(0.5) for a in op_def(op).attr if a.type == "bool"}
    if op not in ("Cholesky", "MatrixTriangularSolve"):
        matrix = matrix[..., dice.sample(range(order), order), :]
    sides = dice.elements(dtype, [*batch, order, dice.size(40)], tame=True)
    return Step(op, [matrix, sides] if "Solve" in op else [matrix], attrs)


def einsum(op: str, dice: Dice) -> Step:
    labels = dice.sample(string.ascii_letters, dice.randint(1, 5))
    sizes = dict(zip(labels, dice.shape(len(labels), 2000), strict=True))
    batch, dtype = dice.shape(dice.randint(0, 2), 6), any_dtype(op, dice)
    terms, operands = [], []
    for _ in range(dice.choice([1, 2, 2, 2])):
        term = dice.sample(labels, dice.randint(0, len(labels)))
        if term and sizes[term[-1]] < 9 and dice.chance(0.2):
            term.insert(dice.randint(0, len(term)), term[-1])
        shape = [sizes[label] for label in term]
        if dice.chance(0.3):
            at = dice.randint(0, len(term))
            shape[at:at] = _broadcastable(dice, batch)
            term.insert(at, "...")
        terms.append(term)
        operands.append(dice.elements(dtype, shape, tame=True))
    used = sorted({label for term in terms for label in term})
    result = [label for label in used if dice.chance(0.97 if label == "..." else 0.6)]
    if result and sizes.get(result[-1], 9) < 9 and dice.chance(0.1):
        result.append(result[-1])
    dice.shuffle(result)
    equation = ",".join(map("".join, terms)) + "->" + "".join(result)
    return Step(op, [list(operands)], {"equation": equation})


def for_ops(generator: Generator, ops: str) -> dict[str, Generator]:
    return dict.fromkeys(ops.split(), generator)


GENERATORS = {
    **for_ops(broadcasting, "AddV2 Sub Mul RealDiv Maximum Minimum Less Equal BitwiseXor SelectV2"),
    **for_ops(broadcasting, "FloorDiv FloorMod Pow SquaredDifference DivNoNan"),
    **for_ops(broadcast_to, "BroadcastTo"),
    **for_ops(reduction, "Sum Mean Prod Max Min All Any"),
    **for_ops(along_axis, "ArgMax ArgMin Cumsum Cumprod CumulativeLogsumexp"),
    **for_ops(transpose, "Transpose ConjugateTranspose"),
    **for_ops(strided_slice, "StridedSlice StridedSliceGrad TensorStridedSliceUpdate"),
    **for_ops(gather, "GatherV2"),
    **for_ops(by_coordinates, "GatherNd ScatterNd TensorScatterUpdate TensorScatterAdd"),
    **for_ops(by_coordinates, "TensorScatterSub TensorScatterMin TensorScatterMax"),
    **for_ops(segments, "UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMin"),
    **for_ops(segments, "UnsortedSegmentMax SegmentSum SegmentMean SegmentMin SegmentMax"),
    **for_ops(matrix_product, "MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3"),
    **for_ops(well_conditioned, "Cholesky Lu MatrixInverse MatrixSolve MatrixTriangularSolve"),
    **for_ops(einsum, "Einsum"),
}

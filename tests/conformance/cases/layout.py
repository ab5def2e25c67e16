"""Ops that reorder, repeat or pad the elements of one tensor."""

import itertools

from oracle import kernel_dtypes, run
from recorder import Cases
from values import (
    ALL_TYPES,
    BOOL,
    C128,
    F16,
    F32,
    I8,
    I16,
    I64,
    STRING,
    U16,
    array,
    extremes,
    ramp,
)

# Data moves by element size, so one type of each size stands for all.
SIZES = [BOOL, F16, F32, I64, C128, STRING]
# What an op that only moves elements must leave as it is.
AWKWARD = [extremes(F16)[:8], extremes(F32)[:8], extremes(I64)]


def record(cases: Cases) -> None:
    transpose(cases)
    reverse(cases)
    repeat(cases)
    pad(cases)
    for mode in ["REFLECT", "SYMMETRIC"]:
        mirror_pad(cases, mode)
    blocks(cases)
    awkward_values(cases)


def transpose(cases: Cases) -> None:
    for dtype in ALL_TYPES:
        cases.exact("Transpose", ramp(dtype, [3, 5]), [1, 0])
        cases.exact("ConjugateTranspose", ramp(dtype, [2, 3]), [1, 0])
    for order in itertools.permutations(range(3)):
        cases.exact("Transpose", ramp(F32, [2, 3, 4]), list(order))
    cases.exact("Transpose", ramp(I8, [2, 1, 3, 2, 2, 1, 2]), array([6, 0, 3, 5, 2, 1, 4], I64))
    cases.exact("Transpose", ramp(I8, [2] * 9 + [1] * 30), list(reversed(range(39))))
    cases.exact("Transpose", ramp(I16, [19, 37]), [1, 0])
    square = extremes(F32).reshape(3, 3)
    cases.exact("Transpose", square, [-1, 0], answer=run("Transpose", square, [1, 0]))
    cases.exact("Transpose", ramp(F32, []), [])
    cases.exact("Transpose", ramp(F32, [0, 3]), [1, 0])
    for bad in [[0], [0, 0], [0, 2], [[1, 0]], [0, 1, 2]]:
        cases.fails("Transpose", ramp(F32, [2, 3]), bad)


def reverse(cases: Cases) -> None:
    for dtype in ALL_TYPES:
        cases.exact("ReverseV2", ramp(dtype, [2, 3]), [1])
    for axes in [[], [0], [-1], [2, 0], array([0, 1, 2], I64)]:
        cases.exact("ReverseV2", ramp(F32, [2, 3, 4]), axes)
    cases.exact("ReverseV2", ramp(F32, []), [0])
    cases.exact("ReverseV2", ramp(F32, [0, 2]), [0, 1])
    cases.exact("ReverseV2", ramp(F32, [0]), [3])
    for bad in [[2], [-3], [1, -1], 0]:
        cases.fails("ReverseV2", ramp(F32, [2, 3]), bad)


def repeat(cases: Cases) -> None:
    for dtype in ALL_TYPES:
        cases.exact("BroadcastTo", ramp(dtype, [2, 1]), [2, 2, 3])
        if dtype != U16:  # The one type that TensorFlow cannot tile.
            cases.exact("Tile", ramp(dtype, [2, 3]), [2, 2])
    for dims in [[1, 3], [4, 3], [0, 3], [2, 0, 3], array([2, 2, 3], I64)]:
        cases.exact("BroadcastTo", ramp(F32, [1, 3]), dims)
    for dims in [[3], [2, 1], [2, 4], [-1, 3], [[1, 3]]]:
        cases.fails("BroadcastTo", ramp(F32, [1, 3]), dims)
    cases.exact("BroadcastTo", 2.5, [])
    cases.exact("BroadcastTo", 2.5, [3, 2])

    for multiples in [[1, 1, 1], [3, 1, 1], [1, 4, 1], [1, 0, 2], array([2, 3, 2], I64)]:
        cases.exact("Tile", ramp(F32, [2, 1, 3]), multiples)
    for multiples in [[1, 1], [1, -1, 1], [[1, 1, 1]], array([2**31, 2**31, 2**31], I64)]:
        cases.fails("Tile", ramp(F32, [2, 1, 3]), multiples)
    cases.exact("Tile", 2.5, [])


def pad(cases: Cases) -> None:
    for dtype in ALL_TYPES:
        cases.exact("Pad", ramp(dtype, [2, 2]), [[1, 0], [2, 1]])
        cases.exact("PadV2", ramp(dtype, [2, 2]), [[0, 1], [1, 1]], ramp(dtype, [], start=50))
    cases.exact("Pad", ramp(F32, [1, 2, 2, 3]), array([[0, 0], [1, 1], [2, 0], [0, 0]], I64))
    cases.exact("Pad", ramp(F32, [2]), [[0, 0]])
    cases.exact("Pad", 2.5, ramp(I64, [0, 2]))
    cases.exact("PadV2", ramp(F32, [0, 2]), [[1, 1], [0, 1]], -0.0)
    cases.exact("PadV2", ramp(F32, [0, 2]), [[0, 0], [0, 1]], 1.0)
    for bad in [[[1, -1]], [1, 1], [[1, 1, 1]], [[1, 1], [1, 1]]]:
        cases.fails("Pad", ramp(F32, [2]), bad)
    cases.fails("PadV2", ramp(F32, [2]), [[1, 1]], [1.0])


def mirror_pad(cases: Cases, mode: str) -> None:
    for dtype in kernel_dtypes("MirrorPad"):
        cases.exact("MirrorPad", ramp(dtype, [2, 3]), [[1, 0], [1, 2]], mode=mode)
    for dtype in kernel_dtypes("MirrorPadGrad"):
        cases.exact("MirrorPadGrad", ramp(dtype, [3, 6]), [[1, 0], [1, 2]], mode=mode)
    widest = 2 if mode == "REFLECT" else 3
    for dims, margins in [
        ([3], array([[widest, widest]], I64)),
        ([2, 3, 2], array([[1, 1], [widest, 1], [0, 1]])),
        ([1, 3, 3, 1, 2], array([[0, 0], [0, 2], [2, 0], [0, 0], [0, 0]])),
        ([2], array([[0, 0]])),
        ([], ramp(I64, [0, 2])),
    ]:
        cases.exact("MirrorPad", ramp(I16, dims), margins, mode=mode)
        padded = list(dims + margins.sum(axis=1))
        cases.exact("MirrorPadGrad", ramp(F32, padded), margins, mode=mode)
    for op in ["MirrorPad", "MirrorPadGrad"]:
        for values in [extremes(F32), extremes(I8)]:
            cases.exact(op, values, [[1, 2]], mode=mode)
        for bad in [[[4, 0]], [[0, 4]], [[-1, 1]], [1, 1], [[1, 1, 1]], [[0, 0], [0, 0]]]:
            cases.fails(op, ramp(F32, [3]), bad, mode=mode)
    on_the_edge = cases.fails if mode == "REFLECT" else cases.exact
    on_the_edge("MirrorPad", ramp(F32, [3]), [[3, 0]], mode=mode)
    on_the_edge("MirrorPad", ramp(F32, [0]), [[0, 0]], mode=mode)
    on_the_edge("MirrorPadGrad", ramp(F32, [4]), [[0, 2]], mode=mode)
    cases.fails("MirrorPadGrad", ramp(F32, [0]), [[0, 0]], mode=mode)
    cases.fails("MirrorPad", ramp(F32, [3]), [[0, 0]], mode=mode.lower())


def blocks(cases: Cases) -> None:
    layouts = [
        ([1, 4, 4, 1], [2, 2], [[0, 0], [0, 0]]),
        ([2, 3, 4, 2], [2, 3], [[1, 0], [1, 1]]),
        ([2, 5], [3], [[0, 4]]),
        ([2, 2, 3, 2, 2], [1, 2, 1], [[0, 0], [1, 0], [0, 1]]),
        ([0, 2, 3], [2], [[0, 0]]),
    ]
    for dims, block, margins in layouts:
        with cases.program():
            [batched] = cases.exact("SpaceToBatchND", ramp(F32, dims), block, margins)
            cases.exact("BatchToSpaceND", batched, block, margins)
    for dtype in kernel_dtypes("SpaceToBatchND"):
        cases.exact("SpaceToBatchND", ramp(dtype, [1, 3]), [2], [[1, 0]])
        cases.exact("BatchToSpaceND", ramp(dtype, [2, 2]), [2], [[1, 0]])
    cases.exact("SpaceToBatchND", ramp(I8, [1, 0, 2]), array([2], I64), array([[1, 1]], I64))
    cases.exact("BatchToSpaceND", ramp(I64, [4, 2, 2]), array([2], I64), array([[1, 2]], I64))
    cases.exact("BatchToSpaceND", ramp(F16, [2, 2]), [2], [[2, 2]])
    for op in ["SpaceToBatchND", "BatchToSpaceND"]:
        cases.exact(op, ramp(F32, [2, 3]), [], ramp(I64, [0, 2]))
        cases.fails(op, ramp(F32, [4, 4]), [3], [[0, 0]])
        cases.fails(op, ramp(F32, [4, 4]), [0], [[0, 0]])
        cases.fails(op, ramp(F32, [4, 4]), [2], [[-1, 1]])
        cases.fails(op, ramp(F32, [4, 4]), [2], [0, 0])
        cases.fails(op, ramp(F32, [4, 4]), [2, 2], [[0, 0], [0, 0]])
    cases.fails("BatchToSpaceND", ramp(F32, [2, 2]), [2], [[3, 2]])


def awkward_values(cases: Cases) -> None:
    for values in AWKWARD:
        for op, *args in [
            ("Transpose", [1, 0]),
            ("ConjugateTranspose", [1, 0]),
            ("ReverseV2", [1]),
            ("BroadcastTo", [2, 2, 4]),
            ("Tile", [1, 2]),
            ("Pad", [[0, 0], [1, 0]]),
            ("PadV2", [[0, 0], [1, 0]], values[0]),
            ("SpaceToBatchND", [2], [[0, 0]]),
            ("BatchToSpaceND", [2], [[0, 0]]),
        ]:
            cases.exact(str(op), values.reshape(2, 4), *args)

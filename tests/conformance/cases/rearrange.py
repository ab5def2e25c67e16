"""Ops that permute the elements of one tensor in ways that no single strided view describes."""

import itertools

from oracle import kernel_dtypes, run
from recorder import Cases
from values import F32, I8, I16, I32, I64, array, extremes, ramp


def record(cases: Cases) -> None:
    roll(cases)
    reverse_sequence(cases)
    pixel_blocks(cases)


def roll(cases: Cases) -> None:
    for dtype in kernel_dtypes("Roll"):
        cases.exact("Roll", ramp(dtype, [2, 3]), [1, 1], [0, 1])
    whole = ramp(I8, [2, 3, 4])
    for shift, axis in [(1, 0), (-1, 1), (9, -1), (4, 2), (2**31 - 1, 1), (-(2**31), 1), ([], [])]:
        cases.exact("Roll", whole, shift, axis)
    cases.exact("Roll", whole, array([1, -4, 3], I64), array([0, 1, 2], I64))
    cases.exact("Roll", whole, [1, 2, -1, 1], [2, -1, 0, 0])
    cases.exact("Roll", extremes(F32), 4, 0)
    cases.exact("Roll", extremes(I64), 3, 0)
    cases.exact("Roll", ramp(F32, [2, 0]), [1, 1], [0, 1])
    for shift, axis in [(1, 3), (1, -4), ([1], 0), ([1, 2], [0]), ([[1]], [[0]])]:
        cases.fails("Roll", whole, shift, axis)
    cases.fails("Roll", 2.5, 0, 0)


def reverse_sequence(cases: Cases) -> None:
    op = "ReverseSequence"
    for dtype in kernel_dtypes(op):
        cases.exact(op, ramp(dtype, [2, 3]), array([3, 2], I64), seq_dim=1)
    whole = ramp(I8, [3, 2, 4, 2])
    for sequence, batch in itertools.permutations(range(4), 2):
        size = whole.shape[sequence]
        lengths = array([size, size - 1, 0, 1][: whole.shape[batch]], I32)
        cases.exact(op, whole, lengths, seq_dim=sequence, batch_dim=batch)
    cases.exact(op, extremes(F32).reshape(3, 3), [3, 2, 3], seq_dim=1)
    cases.exact(op, extremes(I64).reshape(2, 4), [3, 4], seq_dim=1)
    cases.exact(op, ramp(F32, [2, 0]), [0, 0], seq_dim=1)
    cases.exact(op, ramp(F32, [0, 2]), [], seq_dim=1)
    for bad in [[1, 4], [-1, 1], [1], [[1, 1]], array([1, 2**32], I64)]:
        cases.fails(op, ramp(F32, [2, 3]), bad, seq_dim=1)
    for sequence, batch in [(0, 0), (-1, 0), (2, 0), (1, 2), (1, -2)]:
        cases.fails(op, ramp(F32, [2, 3]), [1, 1], seq_dim=sequence, batch_dim=batch)
    cases.fails(op, 2.5, [1], seq_dim=1)


def pixel_blocks(cases: Cases) -> None:
    for dtype in kernel_dtypes("DepthToSpace"):
        cases.exact("DepthToSpace", ramp(dtype, [1, 1, 2, 4]), block_size=2)
        cases.exact("SpaceToDepth", ramp(dtype, [1, 2, 4, 1]), block_size=2)
    for op, dims, side in [
        ("DepthToSpace", [2, 2, 3, 8], 2),
        ("DepthToSpace", [1, 2, 1, 18], 3),
        ("SpaceToDepth", [2, 4, 6, 2], 2),
        ("SpaceToDepth", [1, 6, 3, 2], 3),
    ]:
        image = ramp(I16, dims)
        cases.exact(op, image, block_size=side)
        answer = [run(op, image, block_size=side)[0].transpose(0, 3, 1, 2)]
        channels_first = image.transpose(0, 3, 1, 2)
        cases.exact(op, channels_first, block_size=side, data_format="NCHW", answer=answer)
    cases.exact("DepthToSpace", extremes(F32).reshape(1, 1, 1, 9), block_size=3)
    cases.exact("SpaceToDepth", extremes(F32).reshape(1, 3, 3, 1), block_size=3)
    for op in ["DepthToSpace", "SpaceToDepth"]:
        cases.exact(op, ramp(F32, [0, 2, 2, 4]), block_size=2)
        cases.exact(op, ramp(F32, [1, 2, 2, 0]), block_size=2)
        for bad in [[], [2, 2, 4], [1, 3, 2, 6], [1, 2, 3, 2]]:
            cases.fails(op, ramp(F32, bad), block_size=2)
        cases.fails(op, ramp(F32, [1, 2, 2, 4]), block_size=1)
        cases.fails(op, ramp(I8, [1, 4, 2, 2, 4]), block_size=2, data_format="NCHW_VECT_C")

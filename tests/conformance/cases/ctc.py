"""CTC decoders."""

import itertools
import math

import numpy as np
from recorder import Cases
from values import F32, F64, Array, DType, array, extremes, sample

GREEDY, BEAM = "CTCGreedyDecoder", "CTCBeamSearchDecoder"


def logits(dtype: DType, shape: list[int], seed: int = 0) -> Array:
    """No two paths tie, since TensorFlow's order of those is not fixed."""
    steps = np.sqrt(np.arange(math.prod(shape))).reshape(shape) % 1 / 64
    return array(sample(F64, shape, -2, 2, seed) + steps, dtype)


def record(cases: Cases) -> None:
    for dtype, merge in itertools.product([F32, F64], [False, True]):
        scores, lengths = logits(dtype, [8, 4, 3]), [8, 5, 0, 1]
        for blank in [-1, 0, 1, -3]:
            cases.summed(GREEDY, scores, lengths, merge_repeated=merge, blank_index=blank)
        cases.summed(BEAM, scores, lengths, beam_width=4, top_paths=1, merge_repeated=merge)
        cases.summed(BEAM, scores, [8, 5, 2, 3], beam_width=100, top_paths=4, merge_repeated=merge)
    # Narrow beams, which paths leave and enter again.
    for width, seed in itertools.product([1, 2, 3, 6], range(3)):
        scores = logits(F32, [14, 3, 4], seed)
        cases.summed(
            BEAM, scores, [14] * 3, beam_width=width, top_paths=width, merge_repeated=False
        )

    cases.exact(GREEDY, np.zeros([2, 1, 3], F32), [2])
    cases.exact(GREEDY, extremes(F32).reshape(1, 3, 3), [1, 1, 1], blank_index=1)
    cases.exact(GREEDY, [[[0, math.nan, -1]]], [1])
    for odd in [[math.nan, 1, 0], [-math.inf, 1, -math.inf], [-0.0, 0, 1]]:
        cases.summed(BEAM, array([[odd], [[0, 1, 0]]], F32), [2], beam_width=3, top_paths=1)

    for op, attrs in [(GREEDY, {}), (BEAM, {"beam_width": 2, "top_paths": 1})]:
        cases.summed(op, logits(F32, [3, 2, 1]), [3, 2], **attrs)
        cases.summed(op, logits(F32, [3, 2, 2]), [-1, 0], **attrs)
        for shape in [[0, 1, 2], [2, 1, 0], [2, 1], [2, 1, 2, 1]]:
            cases.fails(op, logits(F32, shape), [0], **attrs)
        cases.fails(op, logits(F32, [2, 0, 2]), [], **attrs)
        for wrong in [array([3]), array([1, 1]), array(1), array([2**31 - 1])]:
            cases.fails(op, logits(F32, [2, 1, 2]), wrong, **attrs)
    for blank in [2, -3]:
        cases.fails(GREEDY, logits(F32, [2, 1, 2]), [2], blank_index=blank)
    for width, paths in [(1, 2), (3, 3), (0, 1)]:
        cases.fails(BEAM, logits(F32, [1, 1, 2]), [1], beam_width=width, top_paths=paths)

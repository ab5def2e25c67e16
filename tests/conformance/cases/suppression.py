"""Non-maximum suppression."""

import math
from typing import Any

import numpy as np
import oracle
from recorder import Cases
from values import F16, F32, Array, DType, array, extremes, ramp, sample

HARD, SOFT = "NonMaxSuppressionV3", "NonMaxSuppressionV5"


def scalars(dtype: DType, *values: float) -> list[Array]:
    return [array(value, dtype) for value in values]


def record_both(cases: Cases, boxes: Array, scores: Array, most: int, *thresholds: float) -> None:
    cases.exact(HARD, boxes, scores, most, *scalars(boxes.dtype, *thresholds))
    cases.exact(SOFT, boxes, scores, most, *scalars(boxes.dtype, *thresholds, 0))
    cases.close(SOFT, boxes, scores, most, *scalars(boxes.dtype, *thresholds, 0.4))


def record(cases: Cases) -> None:
    for dtype in oracle.kernel_dtypes(HARD):
        # The corners come in any order, and some scores are equal.
        boxes, scores = sample(dtype, [40, 4], 0, 4), sample(dtype, [40], -0.25, 1)
        for most, iou, least in [
            *((50, iou, -math.inf) for iou in [0, 0.2, 1]),
            *((most, 0.3, 0.25) for most in [0, 3, 2**31 - 1]),
            *((5, 0.3, least) for least in [math.nan, math.inf]),
        ]:
            record_both(cases, boxes, scores, most, iou, least)
        for most in [0, 3, 45]:
            for sigma in [0, 0.05, math.inf]:
                limits = scalars(dtype, 0.3, 0.1, sigma)
                cases.close(SOFT, boxes, scores, most, *limits, pad_to_max_output_size=True)
        for threshold_type in [F16, F32]:
            cases.exact(HARD, boxes, scores, 50, *scalars(threshold_type, 0.3, 0.49999))

        record_both(cases, boxes[:0], scores[:0], 3, 0.5, 0)
        record_both(cases, boxes[:9], extremes(dtype), 9, 0.5, -math.inf)
        # An overlap or a score that equals its threshold, and boxes with no area.
        touching = array(
            [[0, 0, 2, 2], [0, 0, 2, 1], [1, 1, 1, 1], [1, 1, 1, 1], [2, 0, 4, 2]], dtype
        )
        record_both(cases, touching, array([3, 2, 2, 2, 1], dtype), 9, 0.5, 1)
        for edge in [math.nan, math.inf]:
            odd = np.concatenate([touching[:2], array([[0, 0, edge, 1], [edge, 0, 1, 1]], dtype)])
            for least in [-1, 0]:
                record_both(cases, odd, array([1, 4, 3, 2], dtype), 9, 0.4, least)

    good: list[Any] = [ramp(F32, [2, 4]), ramp(F32, [2]), 2, 0.5, 0.0, 0.0]
    wrong: list[list[Any]] = [
        [ramp(F32, shape) for shape in [[], [8], [2, 3], [3, 4], [1, 2, 4]]],
        [ramp(F32, shape) for shape in [[], [1], [2, 1]]],
        [-1, -(2**31), [2]],
        [-0.1, 1.1, math.nan, [0.5]],
        [[0.0]],
        [-1.0, math.nan, [0.0]],
    ]
    for index, values in enumerate(wrong):
        for value in values:
            inputs = [*good[:index], value, *good[index + 1 :]]
            cases.fails(SOFT, *inputs)
            if index < 5:
                cases.fails(HARD, *inputs[:5])

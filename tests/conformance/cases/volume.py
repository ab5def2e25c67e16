"""Convolution and pooling of volumes, and their gradients."""

import math
from itertools import product
from typing import Any

import numpy as np
from oracle import kernel_dtypes, run
from recorder import Cases
from values import F16, F32, F64, I32, I64, Array, DType, array, ramp, sample

from cases.window import Attrs, sliding, spatial, whole

TO_INPUT, TO_FILTER = "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"
TO_NCDHW = [0, 4, 1, 2, 3]
UNIT = (1, 1, 1)


def record(cases: Cases) -> None:
    record_convolutions(cases)
    record_bad_convolutions(cases)
    record_pooling(cases)
    record_bad_pooling(cases)


def channels_first(attrs: Attrs) -> Attrs:
    lists = {name: value for name, value in attrs.items() if isinstance(value, list)}
    moved = {name: [value[axis] for axis in TO_NCDHW] for name, value in lists.items()}
    return {**attrs, **moved, "data_format": "NCDHW"}


def convolution(
    cases: Cases, dtype: DType, image: list[int], kernel: list[int], attrs: Attrs
) -> None:
    x, w = whole(dtype, image), whole(dtype, kernel)
    [y] = cases.summed("Conv3D", x, w, **attrs)
    dy = whole(dtype, y.tensor.shape, 1)
    # With no terms to sum, TensorFlow leaves a gradient unset.
    compare = cases.summed if dy.size else cases.shaped
    compare(TO_INPUT, image, w, dy, **attrs)
    compare(TO_FILTER, x, kernel, dy, **attrs)


def derived_convolution(
    cases: Cases, groups: int, dilations: tuple[int, int, int], attrs: Attrs
) -> None:
    """TensorFlow's CPU kernels lack groups, dilation and NCDHW. So the answers come from a plain
    convolution, whose larger filter has zeros between the taps and between the groups."""
    x, w = whole(F32, [2, 4, 3, 4, 2 * groups]), whole(F32, [2, 2, 2, 2, 2 * groups])
    dense = np.zeros([*(1 + step for step in dilations), 2 * groups, 2 * groups], F32)
    is_tap = np.zeros(dense.shape, bool)
    for first in range(0, 2 * groups, 2):
        group = slice(first, first + 2)
        taps = (*(slice(None, None, step) for step in dilations), group, group)
        dense[taps], is_tap[taps] = w[..., group], True
    [y] = run("Conv3D", x, dense, **attrs)
    dy = whole(F32, y.shape, 1)
    [dx] = run(TO_INPUT, x.shape, dense, dy, **attrs)
    [dense_gradient] = run(TO_FILTER, x, dense.shape, dy, **attrs)
    dw = dense_gradient[is_tap].reshape(2, 2, 2, groups, 2, 2).swapaxes(3, 4).reshape(w.shape)

    attrs = {**attrs, "dilations": spatial(*dilations)}
    for order, given in [(list(range(5)), attrs), (TO_NCDHW, channels_first(attrs))]:
        xt, yt, dxt, dyt = (volume.transpose(order) for volume in [x, y, dx, dy])
        cases.summed("Conv3D", xt, w, answer=[yt], **given)
        cases.summed(TO_INPUT, xt.shape, w, dyt, answer=[dxt], **given)
        cases.summed(TO_FILTER, xt, w.shape, dyt, answer=[dw], **given)


def record_convolutions(cases: Cases) -> None:
    valid = sliding("VALID", UNIT)
    for dtype in kernel_dtypes("Conv3D"):
        convolution(cases, dtype, [1, 3, 2, 3, 2], [2, 2, 3, 2, 2], sliding("SAME", UNIT))
    for padding, stride in product(["VALID", "SAME"], [UNIT, (2, 1, 3), (4, 2, 1)]):
        convolution(cases, F32, [2, 5, 4, 4, 2], [3, 2, 2, 2, 3], sliding(padding, stride))
    for image, kernel in [
        ([1, 2, 2, 2, 5], [1, 1, 1, 5, 2]),
        ([2, 1, 3, 3, 2], [1, 2, 2, 2, 1]),
        ([0, 2, 2, 2, 1], [2, 2, 2, 1, 1]),
        ([1, 1, 2, 2, 1], [2, 2, 2, 1, 1]),
    ]:
        convolution(cases, F32, image, kernel, valid)
    convolution(cases, F32, [1, 1, 2, 2, 1], [5, 1, 3, 1, 2], sliding("SAME", UNIT))
    derived_convolution(cases, 1, (2, 1, 3), sliding("SAME", (1, 2, 1)))
    derived_convolution(cases, 2, (3, 2, 1), valid)
    derived_convolution(cases, 3, UNIT, sliding("SAME", (2, 1, 2)))

    w = ramp(F32, [2, 1, 1, 1, 1])
    special = array([1, math.nan, 1, 2, math.inf, -math.inf, -0.0], F32).reshape(1, -1, 1, 1, 1)
    cases.close("Conv3D", special, w, **valid)
    cases.close(TO_INPUT, array([1, 8, 1, 1, 1], I64), w, special, **valid)
    cases.close(TO_FILTER, special, w.shape, ramp(F32, [1, 6, 1, 1, 1]), **valid)


def record_bad_convolutions(cases: Cases) -> None:
    x, w, dy = ramp(F32, [1, 3, 3, 3, 2]), ramp(F32, [2, 2, 2, 2, 1]), ramp(F32, [1, 2, 2, 2, 1])
    valid = sliding("VALID", UNIT)
    changes: list[Attrs] = [
        {"strides": [1] * 4},
        {"strides": [1] * 6},
        {"strides": [2, 1, 1, 1, 1]},
        {"strides": [1, 0, 1, 1, 1]},
        {"dilations": [1, 1, 1, 1, 2]},
        {"dilations": [1, 0, 1, 1, 1]},
        {"padding": "EXPLICIT"},
        {"data_format": "NHWC"},
    ]
    for change in changes:
        cases.fails("Conv3D", x, w, **valid | change)
        cases.fails(TO_INPUT, x.shape, w, dy, **valid | change)
        cases.fails(TO_FILTER, x, w.shape, dy, **valid | change)
    for shape in [
        [2, 2, 2, 2],
        [2, 2, 2, 3, 1],
        [2, 2, 2, 0, 1],
        [0, 2, 2, 2, 1],
        [2, 2, 2, 2, 0],
        [5, 2, 2, 2, 1],
    ]:
        cases.fails("Conv3D", x, ramp(F32, shape), **valid)
    cases.fails("Conv3D", x[0], w, **valid)
    for sizes in [[1, 4, 3, 3, 2], [2, 3, 3, 3, 2], [3, 3], [1, -3, 3, 3, 2]]:
        cases.fails(TO_INPUT, sizes, w, dy, **valid)
    for sizes in [[1, 2, 2, 2, 1], [2, 2, 2, 2, 3], [2, 2, 2, 2], [2, 2, 2, 2, -1]]:
        cases.fails(TO_FILTER, x, sizes, dy, **valid)


def pooling(cases: Cases, op: str, x: Array, attrs: Attrs, also_ncdhw: bool = False) -> None:
    """For a type that TensorFlow's CPU kernels lack, the answers are worked out in float32."""

    def gradient_inputs(x: Array, y: Array, dy: Array) -> list[Any]:
        return [x, y, dy] if op == "MaxPool3D" else [x.shape, dy]

    compare = cases.exact if op == "MaxPool3D" else cases.summed
    known = x if x.dtype in kernel_dtypes(op) else x.astype(F32)
    [y] = run(op, known, **attrs)
    dy = sample(I32, y.shape, 1, 9).astype(y.dtype)
    [dx] = run(op + "Grad", *gradient_inputs(known, y, dy), **attrs)
    formats = [(list(range(5)), attrs), (TO_NCDHW, channels_first(attrs))]
    for order, given in formats[: 1 + also_ncdhw]:
        xt, yt, dxt, dyt = (volume.astype(x.dtype).transpose(order) for volume in [x, y, dx, dy])
        compare(op, xt, answer=[yt], **given)
        compare(op + "Grad", *gradient_inputs(xt, yt, dyt), answer=[dxt], **given)


def record_pooling(cases: Cases) -> None:
    halve = sliding("SAME", (2, 2, 2), ksize=spatial(2, 2, 2))
    for op in ["MaxPool3D", "AvgPool3D"]:
        for dtype in [*kernel_dtypes(op), F16]:
            pooling(cases, op, sample(dtype, [1, 3, 2, 4, 2]), halve)
        pooling(cases, op, whole(F64, [1, 2, 2, 4, 2]), halve)
        for padding, window, stride in product(
            ["VALID", "SAME"], [UNIT, (2, 3, 2), (5, 2, 4)], [UNIT, (2, 1, 3)]
        ):
            # Each of the many ties takes the gradient.
            attrs = sliding(padding, stride, ksize=spatial(*window))
            pooling(cases, op, whole(F32, [1, 5, 4, 4, 2]), attrs, also_ncdhw=window == (2, 3, 2))
        pooling(
            cases,
            op,
            whole(F32, [2, 9, 1, 2, 1]),
            sliding("SAME", (2, 1, 1), ksize=spatial(3, 7, 1)),
        )
        pooling(cases, op, ramp(F32, [0, 2, 2, 2, 1]), halve)
    pairs = sliding("VALID", (2, 1, 1), ksize=spatial(2, 1, 1))
    special = array([1, math.inf, -math.inf, -5, math.nan, 1, 1, 1 + 1e-6, -0.0, -1], F32)
    for op in ["MaxPool3D", "AvgPool3D"]:
        pooling(cases, op, special.reshape(1, -1, 1, 1, 1), pairs)


def record_bad_pooling(cases: Cases) -> None:
    x, y = ramp(F32, [1, 2, 2, 2, 2]), ramp(F32, [1, 1, 1, 1, 2])
    halve = sliding("VALID", (2, 2, 2), ksize=spatial(2, 2, 2))
    changes: list[Attrs] = [
        {"ksize": [1] * 4},
        {"ksize": [1] * 6},
        {"ksize": [1, 0, 2, 2, 1]},
        {"ksize": [2, 2, 2, 2, 1]},
        {"ksize": [1, 2, 2, 2, 2]},
        {"ksize": [1, 9, 2, 2, 1]},
        {"strides": [1, 0, 2, 2, 1]},
        {"strides": [1, 2, 2, 2, 2]},
    ]
    for op in ["MaxPool3D", "AvgPool3D"]:
        for change in changes:
            cases.fails(op, x, **halve | change)
        cases.fails(op, x[0], **halve)
    cases.fails("MaxPool3DGrad", x, y, x, **halve)
    cases.fails("MaxPool3DGrad", x, x, y, **halve)
    cases.fails("MaxPool3DGrad", x, y, y.astype(F16), **halve)
    for sizes in [[1, 2, 2, 2], [1, -2, 2, 2, 2]]:
        cases.fails("AvgPool3DGrad", sizes, y, **halve)

"""Convolution and pooling of images, and their gradients."""

import math
from itertools import product
from typing import Any

import numpy as np
from oracle import kernel_dtypes, run
from recorder import Cases
from values import F32, F64, I32, I64, U64, Array, DType, array, extremes, ramp, sample

Attrs = dict[str, Any]
DEPTHWISE = "DepthwiseConv2dNative"
TO_NCHW = [0, 3, 1, 2]


def record(cases: Cases) -> None:
    record_convolutions(cases)
    record_bad_convolutions(cases)
    record_pooling(cases)
    record_bad_pooling(cases)
    record_window_inputs(cases)
    record_patches(cases)


def spatial(*sizes: int) -> list[int]:
    return [1, *sizes, 1]


def sliding(padding: str | list[int], stride: tuple[int, ...] = (1, 1), **attrs: Any) -> Attrs:
    """Explicit padding is top, bottom, left, right."""
    if isinstance(padding, list):
        attrs["explicit_paddings"] = [0, 0, *padding, 0, 0]
        padding = "EXPLICIT"
    return {"strides": spatial(*stride), "padding": padding, **attrs}


def channels_first(attrs: Attrs) -> Attrs:
    moved: Attrs = {**attrs, "data_format": "NCHW"}
    for name, value in attrs.items():
        if isinstance(value, list):
            moved[name] = np.reshape(value, (4, -1))[TO_NCHW].ravel().tolist()
    return moved


def whole(dtype: DType, shape: Any, seed: int = 0) -> Array:
    """Small integers, whose sums of products every type holds exactly."""
    return sample(I32, shape, -2, 2, seed).astype(dtype)


def linear_gradient(op: str, operands: list[Array], index: int, dy: Array, attrs: Attrs) -> Array:
    """The gradient for one operand of a convolution, from the response to each element.

    TensorFlow's CPU gradients lack groups and dilation.
    """
    target = operands[index]
    gradient = []
    for impulse in np.eye(target.size, dtype=target.dtype):
        probe = [*operands[:index], impulse.reshape(target.shape), *operands[index + 1 :]]
        gradient.append((run(op, *probe, **attrs)[0] * dy).sum())
    return array(gradient, target.dtype).reshape(target.shape)


def convolution(
    cases: Cases, op: str, dtype: DType, shapes: tuple[list[int], list[int]], attrs: Attrs
) -> None:
    x, w = whole(dtype, shapes[0]), whole(dtype, shapes[1])
    [y] = cases.summed(op, x, w, **attrs)
    dy = whole(dtype, y.tensor.shape, 1)
    # With no terms to sum, TensorFlow leaves a gradient uninitialised.
    dx, dw = (None if dy.size else [np.zeros_like(operand)] for operand in [x, w])
    cases.summed(op + "BackpropInput", shapes[0], w, dy, answer=dx, **attrs)
    if dtype != I32:
        cases.summed(op + "BackpropFilter", x, shapes[1], dy, answer=dw, **attrs)


def derived_convolution(
    cases: Cases, op: str, shapes: tuple[list[int], list[int]], attrs: Attrs
) -> None:
    """In both data formats, with every answer worked out from TensorFlow's NHWC Conv2D."""
    x, w = whole(F32, shapes[0]), whole(F32, shapes[1])
    grouped = w.reshape(*w.shape[:2], 1, -1) if op == DEPTHWISE else w
    [y] = run("Conv2D", x, grouped, **attrs)
    dy = whole(F32, y.shape, 1)
    dx = linear_gradient("Conv2D", [x, grouped], 0, dy, attrs)
    dw = linear_gradient("Conv2D", [x, grouped], 1, dy, attrs).reshape(w.shape)
    for order, given in [([0, 1, 2, 3], attrs), (TO_NCHW, channels_first(attrs))]:
        xt, yt, dxt, dyt = (image.transpose(order) for image in [x, y, dx, dy])
        cases.summed(op, xt, w, answer=[yt], **given)
        cases.summed(op + "BackpropInput", list(xt.shape), w, dyt, answer=[dxt], **given)
        cases.summed(op + "BackpropFilter", xt, shapes[1], dyt, answer=[dw], **given)


def record_convolutions(cases: Cases) -> None:
    paddings: list[str | list[int]] = ["VALID", "SAME", [1, 0, 2, 1]]
    for op in ["Conv2D", DEPTHWISE]:
        for dtype in kernel_dtypes(op):
            convolution(cases, op, dtype, ([2, 4, 3, 2], [2, 3, 2, 2]), sliding("SAME"))
        for padding, stride in product(paddings, [(1, 1), (2, 2), (4, 4)]):
            convolution(cases, op, F32, ([2, 6, 5, 2], [3, 2, 2, 3]), sliding(padding, stride))
        for shapes in [
            ([1, 3, 3, 9], [1, 1, 9, 2]),
            ([2, 3, 3, 1], [3, 3, 1, 17]),
            ([0, 3, 3, 2], [2, 2, 2, 2]),
            ([1, 2, 3, 2], [3, 3, 2, 2]),
        ]:
            convolution(cases, op, F32, shapes, sliding("VALID"))
        convolution(cases, op, F32, ([1, 2, 2, 2], [5, 5, 2, 1]), sliding("SAME"))
        cases.summed(op, sample(F32, [1, 5, 5, 3]), sample(F32, [3, 3, 3, 4]), **sliding("SAME"))
        special = array([math.nan, 1, math.inf, -math.inf, -0.0, 2], F32).reshape(1, 1, 3, 2)
        cases.close(op, special, ramp(F32, [1, 1, 2, 1]), **sliding("VALID"))
        for attrs in [
            sliding("SAME", (2, 1), dilations=spatial(2, 3)),
            sliding([3, 1, 0, 2], (1, 2), dilations=spatial(2, 1)),
        ]:
            derived_convolution(cases, op, ([2, 5, 4, 2], [2, 2, 2, 3]), attrs)
    for padding in paddings:
        derived_convolution(cases, "Conv2D", ([2, 4, 3, 4], [2, 2, 2, 6]), sliding(padding, (2, 1)))
    convolution(cases, "Conv2D", F64, ([1, 2, 2, 1], [2, 2, 1, 2]), sliding([3, 3, 0, 4], (2, 3)))
    cases.exact("Conv2D", ramp(F32, [1, 3, 3, 2]), ramp(F32, [2, 2, 2, 0]), **sliding("VALID"))
    w, dy = whole(F32, [2, 2, 3, 2]), whole(F32, [2, 3, 2, 2])
    cases.summed("Conv2DBackpropInput", [4, 3], w, dy, **sliding("VALID"))


def record_bad_convolutions(cases: Cases) -> None:
    x, w, dy = ramp(F32, [1, 3, 3, 2]), ramp(F32, [2, 2, 2, 1]), ramp(F32, [1, 2, 2, 1])
    valid = sliding("VALID")
    changes: list[Attrs] = [
        {"strides": [1, 1, 1]},
        {"strides": [1, 0, 1, 1]},
        {"strides": [2, 1, 1, 1]},
        {"dilations": [1, 1, -1, 1]},
        {"dilations": [1, 1, 1, 2]},
        {"padding": "FULL"},
        {"padding": "EXPLICIT"},
        {"explicit_paddings": [0] * 8},
        sliding([0, -1, 0, 0]),
        {"padding": "EXPLICIT", "explicit_paddings": [1] * 8},
    ]
    for change in changes:
        cases.fails("Conv2D", x, w, **valid | change)
        cases.fails("Conv2DBackpropInput", list(x.shape), w, dy, **valid | change)
        cases.fails("Conv2DBackpropFilter", x, list(w.shape), dy, **valid | change)
    for op in ["Conv2D", DEPTHWISE]:
        for shape in [[2, 2, 2], [2, 2, 3, 1], [5, 2, 2, 1], [2, 2, 0, 1]]:
            cases.fails(op, x, ramp(F32, shape), **valid)
        cases.fails(op, x[0], w, **valid)
        for sizes in [[1, 4, 3, 2], [2, 3, 3, 2], [1, 3, 3], [1, -3, 3, 2]]:
            cases.fails(op + "BackpropInput", sizes, w, dy, **valid)
        for sizes in [[1, 2, 2, 1], [2, 2, 2, 3], [2, 2, 2], [2, 2, 2, -1]]:
            cases.fails(op + "BackpropFilter", x, sizes, dy, **valid)
    for shape in [[2, 2, 1, 3], [0, 2, 2, 1]]:
        cases.fails("Conv2D", x, ramp(F32, shape), **valid)


def pooling(cases: Cases, op: str, x: Array, attrs: Attrs, also_nchw: bool = False) -> None:
    def gradient_inputs(x: Array, y: Array, dy: Array) -> list[Any]:
        return [x, y, dy] if op == "MaxPool" else [list(x.shape), dy]

    compare = cases.exact if op == "MaxPool" else cases.summed
    [y] = run(op, x, **attrs)
    dy = sample(I32, y.shape, 1, 9).astype(x.dtype)
    compare(op, x, **attrs)
    compare(op + "Grad", *gradient_inputs(x, y, dy), **attrs)
    if also_nchw:
        [dx] = run(op + "Grad", *gradient_inputs(x, y, dy), **attrs)
        x, y, dx, dy = (image.transpose(TO_NCHW) for image in [x, y, dx, dy])
        compare(op, x, answer=[y], **channels_first(attrs))
        compare(op + "Grad", *gradient_inputs(x, y, dy), answer=[dx], **channels_first(attrs))


def record_pooling(cases: Cases) -> None:
    halve = sliding("SAME", (2, 2), ksize=spatial(2, 2))
    for op in ["MaxPool", "AvgPool"]:
        for dtype in kernel_dtypes(op):
            pooling(cases, op, sample(dtype, [1, 3, 4, 2]), halve)
        for padding, window, stride in product(
            ["VALID", "SAME"], [(1, 1), (3, 2), (5, 4)], [(1, 1), (2, 3)]
        ):
            # The many ties show which maximum takes the gradient.
            attrs = sliding(padding, stride, ksize=spatial(*window))
            pooling(cases, op, whole(F32, [2, 5, 4, 2]), attrs, also_nchw=window == (3, 2))
        pooling(cases, op, sample(F32, [1, 2, 3, 9]), sliding("SAME", ksize=spatial(9, 1001)))
        pooling(cases, op, ramp(F32, [0, 2, 2, 1]), halve)
    padded = sliding([1, 2, 0, 1], (2, 1), ksize=spatial(3, 2))
    pooling(cases, "MaxPool", sample(F32, [1, 4, 3, 2], -4, -1), padded, also_nchw=True)
    cases.exact("MaxPool", array([1, math.inf, -math.inf, -5], F32).reshape(1, 1, 4, 1), **halve)
    special = array([math.nan, 1, 2, math.nan, -0.0, -1, math.inf, 3], F32).reshape(1, -1, 1, 1)
    for op, dtype, channels in product(["MaxPool", "AvgPool"], [F32, F64], [1, 19]):
        x = np.tile(special, channels).astype(dtype)
        pooling(cases, op, x, sliding("VALID", (2, 1), ksize=spatial(2, 1)))
    for dtype in [I64, U64]:
        x = np.stack([extremes(dtype), np.roll(extremes(dtype), 3)])[None, :, :, None]
        y = x.max(axis=1, keepdims=True)
        cases.exact("MaxPoolGrad", x, y, y, **sliding("VALID", ksize=spatial(2, 1)))
    across = [1, 1, 1, 3]
    cases.exact("MaxPool", sample(F32, [2, 2, 1, 6]), ksize=across, strides=across, padding="SAME")


def record_bad_pooling(cases: Cases) -> None:
    x, y = ramp(F32, [1, 4, 4, 2]), ramp(F32, [1, 2, 2, 2])
    halve = sliding("VALID", (2, 2), ksize=spatial(2, 2))
    changes: list[Attrs] = [
        {"ksize": [1, 2, 2]},
        {"ksize": [1, 2, 2, 1, 1]},
        {"ksize": [1, 0, 2, 1]},
        {"ksize": [2, 2, 2, 1]},
        {"ksize": [1, 2, 2, 2]},
        {"ksize": [1, 9, 2, 1]},
        {"strides": [1, 0, 2, 1]},
    ]
    for op in ["MaxPool", "AvgPool"]:
        for change in changes:
            cases.fails(op, x, **halve | change)
        cases.fails(op, x[0], **halve)
    cases.fails("MaxPool", x, **halve | sliding([2, 0, 0, 0]))
    cases.fails("MaxPoolGrad", x, y, x, **halve)
    cases.fails("MaxPoolGrad", x, x, y, **halve)
    for sizes in [[1, 4, 4], [1, -4, 4, 2]]:
        cases.fails("AvgPoolGrad", sizes, y, **halve)


def record_window_inputs(cases: Cases) -> None:
    ksize, strides = spatial(3, 2), spatial(2, 1)
    for dtype, padding in [*product(kernel_dtypes("MaxPoolGradV2"), ["SAME"]), (F32, "VALID")]:
        x = sample(I32, [2, 4, 3, 2], 0, 4).astype(dtype)
        y = run("MaxPoolV2", x.astype(I32), ksize, strides, padding=padding)[0].astype(dtype)
        if dtype in kernel_dtypes("MaxPoolV2"):
            cases.exact("MaxPoolV2", x, ksize, strides, padding=padding)
        cases.exact("MaxPoolGradV2", x, y, ramp(dtype, y.shape), ksize, strides, padding=padding)

    x = sample(F32, [2, 4, 3, 2])
    [y] = run("MaxPoolV2", x, ksize, strides, padding="SAME")
    [dx] = run("MaxPoolGradV2", x, y, y, ksize, strides, padding="SAME")
    xt, yt, dxt = (image.transpose(TO_NCHW) for image in [x, y, dx])
    window = [[1, 1, 3, 2], [1, 1, 2, 1]]
    attrs = {"padding": "SAME", "data_format": "NCHW"}
    cases.exact("MaxPoolV2", xt, *window, answer=[yt], **attrs)
    cases.exact("MaxPoolGradV2", xt, yt, yt, *window, answer=[dxt], **attrs)
    cases.exact("MaxPoolV2", x, [1, 1, 1, 2], [1, 1, 1, 2], padding="VALID")
    cases.exact("MaxPoolV2", x[:0], ksize, strides, padding="VALID")
    cases.exact(
        "MaxPoolV2",
        array([1, math.inf, -math.inf], F32).reshape(1, 3, 1, 1),
        ksize,
        strides,
        padding="SAME",
    )
    for bad in [[1, 2, 2], [1, 0, 2, 1], [2, 2, 2, 1], [1, 9, 2, 1], [1, -(2**31), 1, 1]]:
        cases.fails("MaxPoolV2", x, bad, strides, padding="VALID")
    cases.fails("MaxPoolV2", x, ksize, [1, 0, 1, 1], padding="VALID")
    cases.fails("MaxPoolGradV2", x, y, x, ksize, strides, padding="SAME")
    cases.fails("MaxPoolGradV2", x, y, y, ksize, strides[1:], padding="SAME")


def record_patches(cases: Cases) -> None:
    op = "ExtractImagePatches"
    plain = sliding("SAME", ksizes=spatial(2, 3), rates=spatial(1, 1))
    for dtype in kernel_dtypes(op):
        cases.exact(op, ramp(dtype, [1, 2, 2, 2]), **plain)
    for padding, stride, rates in product(
        ["SAME", "VALID"], [(1, 1), (3, 2)], [(1, 1), (2, 2), (3, 1)]
    ):
        cases.exact(
            op, ramp(F32, [2, 5, 6, 2]), **plain | sliding(padding, stride, rates=spatial(*rates))
        )
    for dtype in [F32, I64]:
        cases.exact(op, extremes(dtype).reshape(1, 1, -1, 1), **plain)
    for shape in [[0, 3, 3, 1], [1, 0, 3, 1], [1, 3, 3, 0]]:
        cases.exact(op, ramp(F32, shape), **plain)
    x = ramp(F32, [1, 4, 4, 2])
    cases.exact(op, x, **plain | {"rates": spatial(1, 1000)})
    cases.exact(op, x, **plain | sliding("VALID", ksizes=spatial(5, 2)))
    cases.fails(op, x, **plain | sliding("VALID", ksizes=spatial(6, 2)))
    cases.fails(op, x[0], **plain)
    for name, bad in product(
        ["ksizes", "strides", "rates"], [[1, 1, 1], [2, 1, 1, 1], [1, 0, 1, 1]]
    ):
        cases.fails(op, x, **plain | {name: bad})

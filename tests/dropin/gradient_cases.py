"""Functions to differentiate. Each takes floats of the given shapes, drawn from (0.1, 0.9)."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf  # type: ignore

raw = tf.raw_ops
Case = tuple[Callable[..., Any], list[list[int]]]
IMAGE, VOLUME = [2, 6, 5, 4], [1, 4, 5, 3, 2]
UNARY = """Neg Abs Sign Square Reciprocal Exp Expm1 Sin Cos Tan Atan Sinh Cosh Asinh Erf Erfc Tanh
    Sigmoid Relu Relu6 Elu Selu Softplus Softsign Softmax LogSoftmax L2Loss Identity Snapshot"""
BINARY = "Add AddV2 Sub Mul Div RealDiv DivNoNan SquaredDifference Pow Maximum Minimum"
CONSTANT = "Floor Ceil Round Rint StopGradient ZerosLike OnesLike"


def op(name: str, *inputs: Any, **attrs: Any) -> Any:
    function = getattr(raw, name).__wrapped__  # It takes its inputs by position.
    return function(*inputs, **attrs)


def _wide(x: Any) -> Any:
    return x * 20 - 10


def _zeroed(x: Any) -> Any:
    """Zeros, which tie, with the gradient of x."""
    return x - tf.stop_gradient(x)


def _elementwise() -> Iterator[Case]:
    for name in UNARY.split():
        yield lambda x, name=name: op(name, _wide(x) if "elu" in name else x - 0.5), [[2, 3, 4]]
    for name in ["Sqrt", "Rsqrt", "Log", "Log1p", "Asin", "Acos", "Atanh", "Lgamma"]:
        yield partial(op, name), [[2, 3]]
    for name in CONSTANT.split():
        yield lambda x, name=name: x * op(name, _wide(x)), [[5]]
    for name in BINARY.split():
        for shapes in [[[2, 3], [2, 3]], [[2, 1, 3], [4, 1]], [[], [3]], [[2, 3], []], [[0], [1]]]:
            yield partial(op, name), shapes
    yield lambda x: tf.acosh(x + 1), [[4]]
    yield lambda x: tf.nn.leaky_relu(x - 0.5, 0.3), [[9]]
    yield lambda x: x * (_wide(x) // 3), [[5]]
    yield lambda x, y: tf.pow(x - 0.5, y * 0 + 2), [[6], []]
    yield lambda x, y: tf.math.divide_no_nan(x, y * [0, 1]), [[2], [2]]
    for name in ["Maximum", "Minimum"]:
        yield lambda x, y, name=name: op(name, _zeroed(x), _zeroed(y)), [[3], [3]]
    yield lambda x, y: tf.add_n([x, y, x]), [[3], [3]]
    yield lambda x, low, high: op("ClipByValue", x, low / 2, high / 2 + 0.5), [[20], [20], [20]]
    yield lambda x, low: op("ClipByValue", x, low / 2, 0.6), [[20], []]
    yield lambda x, y: op("Select", [True, False], x, y), [[2, 3], [2, 3]]
    yield lambda x, y: tf.where([[True], [False]], x, y), [[3], []]
    yield lambda x: tf.cast(tf.cast(x, tf.float64) ** 3, tf.float32), [[3]]
    yield lambda x: x * tf.cast(tf.cast(x * 9, tf.int32), tf.float32), [[3]]
    yield lambda x: x * tf.one_hot(1, 3, x[0]), [[3]]
    yield lambda x: x * tf.random.stateless_uniform(raw.Shape(input=x), [1, 2]), [[2, 3]]
    yield lambda x: tf.debugging.check_numerics(tf.ensure_shape(x, [2]), "x"), [[2]]
    yield lambda x: tf.compat.v1.placeholder_with_default(x, None), [[2]]
    yield lambda x, y: tf.identity_n([x, y, x * y])[1:], [[2], [2]]


def _reductions() -> Iterator[Case]:
    for name, keep in itertools.product(["Sum", "Mean", "Max", "Min", "Prod"], [False, True]):
        for axes in [-1, [0, 2], np.array([-2], np.int64), np.zeros(0, np.int32)]:
            yield partial(op, name, axis=axes, keep_dims=keep), [[2, 3, 4]]
    yield tf.reduce_sum, [[]]
    yield lambda x: tf.reduce_mean(x, 1), [[0, 3]]
    yield lambda x: tf.reduce_max(_zeroed(x), 0), [[3]]
    yield lambda x: tf.reduce_prod(x - tf.stop_gradient(x) * np.tri(3, 3, -1), 1), [[3, 3]]
    for exclusive, reverse in itertools.product([False, True], repeat=2):
        yield partial(tf.cumsum, axis=1, exclusive=exclusive, reverse=reverse), [[2, 4]]


def _products() -> Iterator[Case]:
    for left, right in itertools.product([False, True], repeat=2):
        a, b = [3, 2] if left else [2, 3], [4, 3] if right else [3, 4]
        yield partial(op, "MatMul", transpose_a=left, transpose_b=right), [a, b]
        flips = {"adj_x": left, "adj_y": right}
        yield partial(op, "BatchMatMul", **flips), [[2, *a], [2, *b]]
        yield partial(op, "BatchMatMulV2", **flips), [[2, 1, *a], [3, *b]]
        yield partial(op, "BatchMatMulV3", Tout=tf.float32, **flips), [[2, *a], b]


def _layout() -> Iterator[Case]:
    block = [2, 3, 4]
    steered: list[tuple[str, list[Any]]] = [
        ("Reshape", [[4, -1]]),
        ("ExpandDims", [-1]),
        ("Transpose", [[2, 0, 1]]),
        ("ReverseV2", [[0, -1]]),
        ("Tile", [[2, 1, 3]]),
        ("Slice", [[1, 0, 1], [1, -1, 2]]),
        ("StridedSlice", [[1, 2], [2, 0], [1, -1]]),
        ("Pad", [[[1, 0], [0, 2], [1, 1]]]),
        ("Gather", [[[1, 1], [0, 1]]]),
        ("GatherV2", [[1, 1], 0]),
        ("GatherV2", [[[2, 0], [2, 2]], -2]),
        ("GatherNd", [[[1, 2], [1, 2], [0, 1]]]),
    ]
    for (name, arguments), index in itertools.product(steered, [np.int32, np.int64]):
        rest = [np.array(argument, index) for argument in arguments]
        yield lambda x, name=name, rest=rest: op(name, x, *rest), [block]
    yield lambda x: tf.gather(x, [[3, 3], [0, 1]], axis=2, batch_dims=1), [block]
    yield lambda x: x[..., None, 1::2][1], [block]
    yield lambda x: tf.squeeze(x, 1), [[2, 1, 3]]
    yield lambda x: tf.broadcast_to(x, block), [[3, 1]]
    yield lambda x: tf.fill([2, 3], x), [[]]
    yield lambda x: tf.pad(x, [[1, 2]], constant_values=3), [[3]]
    yield lambda x: tf.pad(x, [[1, 2]], "REFLECT") + tf.pad(x, [[2, 1]], "SYMMETRIC"), [[4]]
    yield lambda x, y: tf.concat([x, y, x], -1), [[2, 3], [2, 1]]
    yield lambda x, y: op("Concat", 0, [x, y]), [[1, 3], [2, 3]]
    yield lambda x: tf.split(x, 4, -1)[1::2], [block]
    yield lambda x: op("Split", 0, x, 1), [block]
    yield lambda x: tf.split(x, [1, -1], 1)[1], [block]
    yield lambda x, y: tf.stack([x, y, x], -2), [[2, 3], [2, 3]]
    yield lambda x: tf.unstack(x, 3, -2)[:2], [block]
    yield lambda x: tf.nn.depth_to_space(x, 2), [IMAGE]
    yield lambda x: tf.nn.space_to_depth(x, 2), [[1, 4, 2, 3]]
    yield lambda x: tf.space_to_batch_nd(x, [2, 2], [[0, 0], [1, 0]]), [IMAGE]
    yield lambda x: tf.batch_to_space(x, [2], [[1, 0]]), [IMAGE]


def _batch_norm(name: str, *inputs: Any, **attrs: Any) -> Any:
    return op(name, *inputs, epsilon=0.01, exponential_avg_factor=0.5, **attrs).y


def _layers() -> Iterator[Case]:
    yield tf.nn.bias_add, [IMAGE, [4]]
    yield partial(op, "BiasAdd", data_format="NCHW"), [IMAGE, [6]]
    dense, sparse = "SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"
    yield lambda x, y: op(dense, x, tf.nn.softmax(y)).loss, [[3, 4], [3, 4]]
    yield lambda x: list(op(dense, x, np.float32(np.eye(3, 4)))), [[3, 4]]
    yield lambda x: op(sparse, x, [3, 0, 3]).loss, [[3, 4]]
    yield lambda x, y: tf.nn.sigmoid_cross_entropy_with_logits(y, _wide(x)), [[5], [5]]
    yield lambda x: tf.nn.gelu(_wide(x)), [[5]]
    for padding, stride in [("SAME", 2), ("VALID", 1)]:
        flat = {"strides": [1, stride, stride, 1], "padding": padding}
        deep = {"strides": [1, stride, 1, stride, 1], "padding": padding}
        yield partial(op, "Conv2D", **flat), [IMAGE, [3, 2, 4, 3]]
        yield partial(op, "DepthwiseConv2dNative", **flat), [IMAGE, [3, 2, 4, 2]]
        yield partial(op, "Conv3D", **deep), [VOLUME, [2, 3, 2, 2, 3]]
        for name in ["MaxPool", "MaxPoolV2", "AvgPool"]:
            yield partial(op, name, ksize=[1, 3, 2, 1], **flat), [IMAGE]
        for name in ["MaxPool3D", "AvgPool3D"]:
            yield partial(op, name, ksize=[1, 2, 3, 2, 1], **deep), [VOLUME]
    explicit = [[0, 0], [2, 0], [1, 1], [0, 0]]
    yield partial(tf.nn.conv2d, strides=1, padding=explicit), [IMAGE, [3, 2, 4, 3]]
    transposed = partial(tf.nn.conv2d_transpose, output_shape=[2, 12, 10, 3], strides=2)
    yield transposed, [IMAGE, [3, 3, 3, 4]]
    for version, training in itertools.product(["", "V2", "V3"], [False, True]):
        norm = partial(_batch_norm, f"FusedBatchNorm{version}", is_training=training)
        yield norm, [IMAGE, *[[4]] * 4]
        yield partial(norm, data_format="NCHW"), [IMAGE, *[[6]] * 4]
    yield lambda x: tf.nn.batch_normalization(x, *tf.nn.moments(x, [0]), 1, 2, 0.01), [[5, 3]]
    yield partial(tf.nn.local_response_normalization, depth_radius=1, alpha=0.5), [IMAGE]
    for name in ["ResizeBilinear", "ResizeNearestNeighbor"]:
        yield partial(op, name, size=[9, 4], half_pixel_centers=True), [IMAGE]


def cases() -> list[Case]:
    return [*_elementwise(), *_reductions(), *_products(), *_layout(), *_layers()]

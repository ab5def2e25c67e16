"""Graphs that a stock client's optimiser rewrites. TensorFlow reads TF_ENABLE_ONEDNN_OPTS once, so
each setting has a test program of its own, which says what ops it expects."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf  # type: ignore

from tests.interop import cluster
from tests.interop.functions import (
    Body,
    assert_close,
    evaluate,
    partitioned,
    sample,
    with_gradients,
)
from tests.interop.wiretap import Wiretap

IMAGE, FILTER, BIAS = sample(2, 6, 5, 4), sample(3, 2, 4, 4) / 2, sample(4)
MOMENTS = [sample(4, seed=1), sample(4, seed=2) + 2]

Activation = Callable[[Any], Any]
ACTIVATIONS: list[Activation] = [
    tf.identity,
    tf.nn.relu,
    tf.nn.relu6,
    tf.nn.elu,
    lambda x: tf.nn.leaky_relu(x, 0.1),
    tf.tanh,
    tf.sigmoid,
    lambda x: x * tf.sigmoid(x),
    lambda x: x * tf.tanh(tf.nn.softplus(x)),
    lambda x: x * tf.nn.relu6(x + 3) * (1 / 6),
    lambda x: tf.nn.gelu(x, approximate=True),
    lambda x: 0.5 * x * (1 + tf.math.erf(x / np.sqrt(2))),
]


def dense(x: Any, w: Any, b: Any) -> Any:
    # Each layer has an input of its own, or the optimiser would share them rather than fuse.
    def layer(i: int) -> Any:
        return tf.nn.bias_add((x + i / 8) @ w, b)

    return [f(layer(i)) for i, f in enumerate(ACTIVATIONS)], layer(-1) + x, (x - 1) @ w + b


def convolutions(x: Any, w: Any, b: Any) -> Any:
    def layer(i: int) -> Any:
        return tf.nn.bias_add(tf.nn.conv2d(x + i / 8, w, 1, "SAME"), b)

    return [f(layer(i)) for i, f in enumerate(ACTIVATIONS)], tf.nn.relu(layer(-1) + x)


def depthwise(x: Any, w: Any, b: Any) -> Any:
    y = tf.nn.depthwise_conv2d(x, w[..., :1], [1, 2, 2, 1], "SAME")
    return tf.nn.relu6(tf.nn.bias_add(y, b))


def padded(x: Any, w: Any, b: Any) -> Any:
    def layer(image: Any) -> Any:
        return tf.nn.conv2d(tf.pad(image, [[0, 0], [1, 2], [0, 3], [0, 0]]), w, 2, "VALID")

    return layer(x), tf.nn.relu(tf.nn.bias_add(layer(-x), b))


def pools(x: Any) -> Any:
    return tf.nn.max_pool2d(x, 2, 2, "VALID"), tf.nn.avg_pool2d(x, 3, 2, "SAME")


def volumes(x: Any, w: Any, b: Any) -> Any:
    def layer(volume: Any, padding: str) -> Any:
        return tf.nn.conv3d(volume, w, [1, 1, 2, 1, 1], padding)

    def pad(volume: Any) -> Any:
        return tf.pad(volume, [[0, 0], [1, 0], [0, 2], [1, 1], [0, 0]])

    return (
        layer(x, "SAME"),
        tf.nn.relu(tf.nn.bias_add(layer(-x, "SAME"), b)),
        layer(pad(x + 1), "VALID"),
        tf.nn.bias_add(layer(pad(x - 1), "VALID"), b),
        tf.nn.max_pool3d(x, 2, 2, "VALID"),
        tf.nn.avg_pool3d(x, 3, 2, "SAME"),
    )


def batch_norms(x: Any, w: Any, scale: Any, offset: Any) -> Any:
    def normalize(y: Any, is_training: bool) -> Any:
        return tf.compat.v1.nn.fused_batch_norm(y, scale, offset, *MOMENTS, is_training=is_training)

    y, mean, variance = normalize(x, True)
    frozen = tf.nn.relu(normalize(tf.nn.conv2d(x, w, 1, "SAME"), False)[0])
    return tf.nn.relu(y), tf.stop_gradient(mean), tf.stop_gradient(variance), frozen


def other_norms(images: Any, rows: Any) -> Any:
    def normalize(x: Any, axes: list[int], offset: Any, scale: Any) -> Any:
        # The optimiser fuses this form, which tf.nn.moments does not have in every release.
        mean = tf.reduce_mean(x, axes, keepdims=True)
        squares = tf.math.squared_difference(x, tf.stop_gradient(mean))
        variance = tf.reduce_mean(squares, axes, keepdims=True)
        return tf.nn.batch_normalization(x, mean, variance, offset, scale, 0.001)

    return tf.nn.relu(normalize(images, [1, 2], *MOMENTS)), normalize(rows, [1], BIAS, BIAS + 2)


def attention(q: Any, k: Any, mask: Any) -> Any:
    weights = tf.nn.softmax(tf.matmul(q, k, transpose_b=True) * 0.5 + mask)
    return tf.transpose(tf.einsum("bhqk,bhkd->bhqd", weights, k), [0, 2, 1, 3])


def arithmetic(x: Any, y: Any) -> Any:
    z = tf.complex(x, y)
    return (
        tf.tanh(tf.sqrt(tf.exp(tf.nn.relu(x)))),
        x * x + (y + 2) ** 0.5 + (y + 2) ** -1 + x / 4,
        tf.math.log(1 + y * y) + (tf.exp(x) - 1) + tf.math.log(tf.nn.softmax(x)),
        (x - y) ** 2 + x * y + x * 2 + x + x + tf.zeros_like(y) * y,
        tf.math.imag(tf.math.conj(tf.transpose(z))),
        tf.reduce_max(tf.sqrt(x + 2), 1),
        tf.stack([x, y])[1],
    )


GRAPHS: dict[Body, list[Any]] = {
    dense: [sample(3, 4), sample(4, 4), BIAS],
    convolutions: [IMAGE, FILTER, BIAS],
    depthwise: [IMAGE, FILTER, BIAS],
    padded: [IMAGE, FILTER, BIAS],
    pools: [IMAGE],
    volumes: [sample(2, 3, 4, 3, 2), sample(2, 3, 2, 2, 4) / 2, BIAS],
    batch_norms: [IMAGE, FILTER, BIAS, -BIAS],
    other_norms: [IMAGE, sample(3, 4)],
    attention: [sample(2, 2, 3, 4), sample(2, 2, 5, 4), sample(2, 1, 3, 5)],
    arithmetic: [sample(2, 3), sample(2, 3, seed=1)],
}


class RewriteTest(cluster.TestCase):
    tap: Any

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        [worker] = cls.start(cluster.Eagerd())
        cls.tap = Wiretap(worker.address)
        cls.addClassCleanup(cls.tap.close)
        cluster.connect(worker=[cls.tap])

    def check(self, graph: Body, forward: str, backward: str = "") -> None:
        """Compares with local eager ops. The names must arrive, without and with gradients."""
        for body, names in [(graph, forward), (with_gradients(graph), backward)]:
            self.tap.forget()
            actual = evaluate(partitioned(body, cluster.device()), GRAPHS[graph])
            assert_close(actual, evaluate(body, GRAPHS[graph]))
            self.assertEqual([name for name in names.split() if not self.tap.saw(name)], [])

"""Whole models give on eagerd what they give locally, before and after a step of training."""

from contextlib import nullcontext
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from tests.interop import cluster

WORKER = cluster.device(0)
BATCH, CLASSES, SIDE, LENGTH, WORDS = 4, 10, 64, 12, 50
IMAGE_OPTIONS = {
    "weights": None,
    "input_shape": (SIDE, SIDE, 3),
    "classes": CLASSES,
    "classifier_activation": None,
}
# A ReLU whose input rounds to the other side of zero changes a gradient by far more than an output.
TOLERANCES = {"before": 1e-4, "loss": 1e-4, "change": 1e-2, "after": 1e-3}


def with_scales(model, suffix, scale):
    for layer in model.layers:
        if layer.name.endswith(suffix):
            layer.gamma.assign(tf.fill(layer.gamma.shape, scale))
    return model


def resnet():
    # With scales of 1, TensorFlow's own step changes by 2% if the pixels change in their last bit.
    return with_scales(keras.applications.ResNet50(**IMAGE_OPTIONS), "_3_bn", 0.1)


def convnext():
    # Its scales start at 1e-6, which would hide whatever the blocks compute.
    return with_scales(keras.applications.ConvNeXtTiny(**IMAGE_OPTIONS), "layer_scale", 0.5)


def lstm():
    return keras.Sequential(
        [
            keras.Input((LENGTH,), dtype="int32"),
            layers.Embedding(WORDS, 16, mask_zero=True),
            layers.Bidirectional(layers.LSTM(24, return_sequences=True, dropout=0.1)),
            layers.LSTM(24),
            layers.Dense(CLASSES),
        ]
    )


def transformer():
    words = keras.Input((LENGTH,), dtype="int32")
    x = layers.Embedding(WORDS, 32, mask_zero=True)(words)
    x += np.sin(np.arange(LENGTH * 32, dtype=np.float32)).reshape(1, LENGTH, 32)
    for _ in range(2):
        attended = layers.MultiHeadAttention(4, 8, dropout=0.1)(x, x)
        x = layers.LayerNormalization()(x + attended)
        widened = layers.Dense(64, activation="gelu")(x)
        x = layers.LayerNormalization()(x + layers.Dropout(0.1)(layers.Dense(32)(widened)))
    return keras.Model(words, layers.Dense(CLASSES)(layers.GlobalAveragePooling1D()(x)))


def images():
    return np.random.default_rng(0).uniform(0, 255, (BATCH, SIDE, SIDE, 3)).astype(np.float32)


def sentences():
    words = np.random.default_rng(0).integers(1, WORDS, (BATCH, LENGTH), np.int32)
    return words * (np.arange(LENGTH) < LENGTH - 2 * np.arange(BATCH)[:, None]).astype(np.int32)


@dataclass
class Run:
    devices: set
    before: np.ndarray
    loss: float
    change: np.ndarray  # Of all the trainable weights.
    after: np.ndarray


def flat_weights(model):
    return np.concatenate([weight.numpy().ravel() for weight in model.trainable_weights])


def run(build, inputs, scope):
    keras.utils.set_random_seed(3)
    with scope:
        model = build()
        model.compile(
            keras.optimizers.SGD(1e-3, momentum=0.9),
            keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        )
        before, weights = model.predict_on_batch(inputs), flat_weights(model)
        loss = model.train_on_batch(inputs, np.arange(BATCH))
        devices = {variable.value.device for variable in model.variables}
        after = model.predict_on_batch(inputs)
        return Run(devices, before, loss, flat_weights(model) - weights, after)


def relative_error(actual, expected):
    expected = np.asarray(expected, np.float64)
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


class ModelsTest(cluster.TestCase):
    timeout_seconds = 600

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cluster.connect(worker=cls.start(cluster.Eagerd()))

    def check(self, build, inputs):
        local = run(build, inputs, nullcontext())
        remote = run(build, inputs, tf.device(WORKER))

        self.assertEqual(remote.devices, {WORKER})
        self.assertNotIn(WORKER, local.devices)
        self.assertGreater(relative_error(local.after, local.before), 3 * TOLERANCES["after"])
        for name, tolerance in TOLERANCES.items():
            error = relative_error(getattr(remote, name), getattr(local, name))
            print(self.id(), name, error)
            self.assertLess(error, tolerance, name)

    def test_resnet50(self):
        self.check(resnet, images())

    def test_efficientnet_b0(self):
        self.check(lambda: keras.applications.EfficientNetB0(**IMAGE_OPTIONS), images())

    def test_convnext_tiny(self):
        self.check(convnext, images())

    def test_lstm(self):
        self.check(lstm, sentences())

    def test_transformer_encoder(self):
        self.check(transformer, sentences())

"""Exports Keras models with seeded random weights: python export.py FOLDER

Each gets a folder with the SavedModel, some inputs, what Keras makes of them, and the names that a
session feeds and fetches.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras  # type: ignore
import numpy as np
from keras import layers
from tensorflow.core.protobuf import saved_model_pb2  # type: ignore

EXAMPLES = 4
IMAGE_SIDE = 224
TOKENS, VOCABULARY, WIDTH, HEADS, DEPTH, CLASSES = 128, 8000, 384, 6, 4, 100


def images(random: np.random.Generator) -> Any:
    """Blocks of colour under noise. Noise alone would look the same to a pooling layer."""
    blocks = random.uniform(0, 200, (EXAMPLES, 7, 7, 3))
    enlarged = blocks.repeat(IMAGE_SIDE // 7, axis=1).repeat(IMAGE_SIDE // 7, axis=2)
    return (enlarged + random.uniform(0, 55, enlarged.shape)).astype(np.float32)


def sentences(random: np.random.Generator) -> Any:
    return random.integers(0, VOCABULARY, (EXAMPLES, TOKENS), dtype=np.int32)


def transformer() -> Any:
    """An encoder in the manner of BERT, which labels each token."""
    tokens = keras.Input((TOKENS,), dtype="int32")
    positions = np.sin(np.outer(np.arange(TOKENS), 1e-4 ** np.linspace(0, 1, WIDTH)))
    x = layers.Embedding(VOCABULARY, WIDTH, embeddings_initializer="normal")(tokens)
    x = layers.LayerNormalization()(x + 0.05 * positions.astype(np.float32))
    for _ in range(DEPTH):
        # The usual scale would leave attention nearly uniform, and its faults unseen.
        initializer = keras.initializers.RandomNormal(stddev=WIDTH**-0.5)
        attention = layers.MultiHeadAttention(HEADS, WIDTH // HEADS, kernel_initializer=initializer)
        x = layers.LayerNormalization()(x + attention(x, x))
        hidden = layers.Dense(4 * WIDTH, activation="gelu")(x)
        x = layers.LayerNormalization()(x + layers.Dense(WIDTH)(hidden))
    return keras.Model(tokens, layers.Dense(CLASSES, activation="softmax")(x))


def classifier(application: Any) -> Callable[[], Any]:
    return lambda: application(weights=None, input_shape=(IMAGE_SIDE, IMAGE_SIDE, 3))


MODELS = {
    "mobilenet_v3_small": (classifier(keras.applications.MobileNetV3Small), images),
    "mobilenet_v3_large": (classifier(keras.applications.MobileNetV3Large), images),
    "resnet50": (classifier(keras.applications.ResNet50), images),
    "transformer": (transformer, sentences),
}


def imitate_training(model: Any, inputs: Any, random: np.random.Generator) -> None:
    """Fresh biases and scales do nothing, and with fresh statistics the signal dies out."""
    for weight in model.weights:
        if weight.name in ("bias", "beta", "gamma"):
            weight.assign(weight.numpy() + random.normal(0, 0.2, weight.shape))
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    model(inputs, training=True)


def export(name: str, folder: Path) -> None:
    keras.utils.set_random_seed(1)
    random = np.random.default_rng(1)
    make_model, make_inputs = MODELS[name]
    model, inputs = make_model(), make_inputs(random)
    imitate_training(model, inputs, random)
    model.export(str(folder), verbose=False)
    inputs.tofile(folder / "inputs.bin")
    model(inputs).numpy().tofile(folder / "outputs.bin")

    saved = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    signature = saved.meta_graphs[0].signature_def["serving_default"]
    (feed,), (fetch,) = signature.inputs.values(), signature.outputs.values()
    request = {
        "feed": feed.name.removesuffix(":0"),
        "fetch": fetch.name.removesuffix(":0"),
        "dims": [1, *inputs.shape[1:]],
        "examples": EXAMPLES,
    }
    (folder / "request.json").write_text(json.dumps(request))


if __name__ == "__main__":
    for model_name in MODELS:
        export(model_name, Path(sys.argv[1], model_name))

"""Small SavedModels, in each form that TensorFlow has written them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf  # type: ignore

v1 = tf.compat.v1
WIDTH = 96  # A square float32 matrix of this size is large enough to be offered by its hash.
ROWS = tf.TensorSpec([None, WIDTH], tf.float32, "x")
WORDS = tf.TensorSpec([None], tf.string, "words")


def weights(seed: int, *shape: int) -> Any:
    return np.random.default_rng(seed).normal(0, 0.1, shape).astype(np.float32)


def vocabulary(folder: Path, name: str, text: bytes) -> Any:
    """A table from each line to its number."""
    (folder / name).write_bytes(text)
    lines = tf.lookup.TextFileInitializer(str(folder / name), tf.string, -2, tf.int64, -1)
    return tf.lookup.StaticHashTable(lines, -1)


def keras_model(folder: Path) -> None:
    import keras  # type: ignore

    keras.utils.set_random_seed(1)
    layers = keras.layers
    x = keras.Input([WIDTH], name="x")
    hidden = layers.BatchNormalization()(layers.Dense(WIDTH, "relu")(x))
    keras.Model(x, layers.Dense(3, "softmax")(layers.Dropout(0.5)(hidden))).export(
        str(folder / "model"), verbose=False
    )


def keras_text(folder: Path) -> None:
    """Its vocabularies are learnt, so the checkpoint holds mutable tables too."""
    import keras

    keras.utils.set_random_seed(1)
    layers = keras.layers
    numbering = layers.TextVectorization(output_sequence_length=5)
    weighing = layers.TextVectorization(output_mode="tf_idf", ngrams=2)
    for layer in [numbering, weighing]:
        layer.adapt(["The cat sat.", "a DOG ran, far from the cat!"])
    text = keras.Input([1], dtype="string", name="text")
    ids = numbering(text)
    state = layers.LSTM(4)(layers.Embedding(numbering.vocabulary_size(), 3)(ids))
    outputs = {"ids": ids, "state": state, "weights": weighing(text)}
    keras.Model(text, outputs).export(str(folder / "model"), verbose=False)


def module(folder: Path) -> None:
    """Has signatures that predict, train and look up, and its variables in several files."""
    root = tf.Module()
    root.matrix = tf.Variable(weights(1, WIDTH, WIDTH))
    root.other = tf.Variable(weights(2, WIDTH, WIDTH))
    root.steps = tf.Variable(5, dtype=tf.int64)
    root.labels = tf.Variable([b"label %d" % i for i in range(3)])
    root.mask = tf.Variable(weights(3, 20000) > 0)
    root.first = vocabulary(folder, "first.txt", b"a\nb\nc\n")
    root.second = vocabulary(folder, "second.txt", b"".join(b"%d\n" % i for i in range(5000)))

    def predict(x: Any) -> Any:
        return {"y": x @ root.matrix @ root.other @ weights(4, WIDTH, WIDTH), "steps": root.steps}

    def train(x: Any) -> Any:
        root.matrix.assign_add(tf.transpose(x) @ x)
        root.other.scatter_update(tf.IndexedSlices(x[:1], [0]))
        return {"steps": root.steps.assign_add(1)}

    def look_up(words: Any) -> Any:
        ids = {"first": root.first.lookup(words), "second": root.second.lookup(words)}
        return {**ids, "labels": root.labels[-2:], "mask": root.mask[-9:]}

    signatures = {
        "serving_default": tf.function(predict, input_signature=[ROWS]),
        "train": tf.function(train, input_signature=[ROWS]),
        "look_up": tf.function(look_up, input_signature=[WORDS]),
    }
    policy = tf.train.experimental.MaxShardSizePolicy(25_000)
    options = tf.saved_model.SaveOptions(experimental_sharding_callback=policy)
    tf.saved_model.save(root, str(folder / "model"), signatures, options)


def save_v1(folder: Path, build: Callable[[], tuple[Any, Any]], init_key: str = "main_op") -> None:
    """`build` returns a signature's inputs and outputs. The tags {serve, gpu} get no signature."""
    with tf.Graph().as_default(), v1.Session() as session:
        signature = v1.saved_model.predict_signature_def(*build())
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(folder / "model"))
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {"serving_default": signature},
            v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
            strip_default_attrs=True,
            **{init_key: tf.group(v1.tables_initializer(), v1.local_variables_initializer())},
        )
        builder.add_meta_graph(["serve", "gpu"])
        builder.save()


def version_1(folder: Path, init_key: str = "main_op") -> None:
    """Has reference variables, whole and partitioned, a local one, and a vocabulary."""

    def build() -> tuple[Any, Any]:
        x = v1.placeholder(tf.float32, [None, WIDTH])
        words = v1.placeholder(tf.string, [None])
        with v1.variable_scope("layer", use_resource=False):
            bias = v1.get_variable("bias", initializer=weights(1, WIDTH))
            parts = v1.fixed_size_partitioner(3)
            start = v1.random_normal_initializer(stddev=0.1, seed=2)
            matrix = v1.get_variable("matrix", [WIDTH, WIDTH], initializer=start, partitioner=parts)
            scale = v1.get_local_variable("scale", initializer=2.0)
        ids = vocabulary(folder, "words.txt", b"a\nb\nc\n").lookup(words)
        return {"x": x, "words": words}, {"y": (x @ matrix + bias) * scale, "ids": ids}

    save_v1(folder, build, init_key)


def frozen(folder: Path, width: int = WIDTH, depth: int = 2) -> None:
    def build() -> tuple[Any, Any]:
        y = x = v1.placeholder(tf.float32, [None, width])
        for layer in range(depth):
            y = tf.tanh(y @ weights(layer, width, width) + weights(layer, width))
        return {"x": x}, {"y": y}

    save_v1(folder, build)

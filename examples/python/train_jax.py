"""Trains an MLP and a small transformer with JAX. Nothing in it knows of eagerd.

JAX_PLATFORMS=eagerd EAGERD_TARGET=gpu-box:2222 python train_jax.py
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax  # type: ignore
import jax.numpy as jnp  # type: ignore
import numpy as np

Array = Any
Tree = Any

CLASSES = 10
HEADS = 4


class Model(NamedTuple):
    parameters: Tree
    logits: Callable[[Tree, Array, Array], Array]  # From parameters, inputs and a random key.
    batches: list[tuple[Array, Array]]


def weights(random: Any, rows: int, columns: int) -> Array:
    return random.normal(0, rows**-0.5, (rows, columns)).astype(np.float32)


def mlp(width: int = 64, batch: int = 64) -> Model:
    """It learns the classes that a random linear map gives."""
    random = np.random.default_rng(0)
    sizes = [784, width, width, CLASSES]
    layers = [(weights(random, *s), np.zeros(s[1], np.float32)) for s in itertools.pairwise(sizes)]
    teacher = weights(random, sizes[0], CLASSES)
    inputs = random.normal(size=(4, batch, sizes[0])).astype(np.float32)

    def logits(parameters: Tree, x: Array, _key: Array) -> Array:
        *hidden, (last, last_bias) = parameters
        for matrix, bias in hidden:
            x = jax.nn.relu(x @ matrix + bias)
        return x @ last + last_bias

    return Model(layers, logits, [(x, np.argmax(x @ teacher, -1).astype(np.int32)) for x in inputs])


def attend(layer: Tree, x: Array) -> Array:
    heads = (x @ layer["in"]).reshape(*x.shape[:2], 3, HEADS, -1)
    mixed = jax.nn.dot_product_attention(*jnp.unstack(heads, axis=2), is_causal=True)
    return mixed.reshape(x.shape) @ layer["out"]


def transformer(width: int = 32, length: int = 16, batch: int = 8) -> Model:
    """Two causal layers with dropout, which learn to count."""
    random = np.random.default_rng(1)
    shapes = {"in": (1, 3), "out": (1, 1), "up": (1, 4), "down": (4, 1)}
    parameters = {
        "tokens": weights(random, CLASSES, width),
        "places": weights(random, length, width),
        "layers": [
            {name: weights(random, a * width, b * width) for name, (a, b) in shapes.items()}
            for _ in range(2)
        ],
        "head": weights(random, width, CLASSES),
    }
    starts = random.integers(CLASSES, size=(4, batch, 1))
    texts = ((starts + np.arange(length + 1)) % CLASSES).astype(np.int32)

    def logits(parameters: Tree, tokens: Array, key: Array) -> Array:
        x = parameters["tokens"][tokens] + parameters["places"]
        x = jnp.where(jax.random.bernoulli(key, 0.9, x.shape), x / 0.9, 0)
        for layer in parameters["layers"]:
            x += attend(layer, jax.nn.standardize(x))
            x += jax.nn.gelu(jax.nn.standardize(x) @ layer["up"]) @ layer["down"]
        return jax.nn.standardize(x) @ parameters["head"]

    return Model(parameters, logits, [(text[:, :-1], text[:, 1:]) for text in texts])


def train(model: Model) -> Iterator[float]:
    """Takes Adam's steps for ever. Each sends a batch to the device, and yields its loss."""

    def loss_of(parameters: Tree, inputs: Array, labels: Array, key: Array) -> Array:
        scores = jax.nn.log_softmax(model.logits(parameters, inputs, key))
        return -jnp.mean(jnp.take_along_axis(scores, labels[..., None], -1))

    @functools.partial(jax.jit, donate_argnums=0)
    def step(state: Tree, inputs: Array, labels: Array) -> tuple[Tree, Array]:
        count, parameters, means, squares = state
        key = jax.random.fold_in(jax.random.key(0), count)
        loss, slopes = jax.value_and_grad(loss_of)(parameters, inputs, labels, key)
        count += 1
        means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, slopes)
        squares = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * g * g, squares, slopes)
        rate = 1e-3 * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
        parameters = jax.tree.map(
            lambda p, m, s: p - rate * m / (jnp.sqrt(s) + 1e-7), parameters, means, squares
        )
        return (count, parameters, means, squares), loss

    means, squares = (jax.tree.map(np.zeros_like, model.parameters) for _ in range(2))
    state = jax.device_put((np.int32(0), model.parameters, means, squares))
    for inputs, labels in itertools.cycle(model.batches):
        state, loss = step(state, inputs, labels)
        yield float(loss)


if __name__ == "__main__":
    print("on", jax.devices()[0].client.platform_version.replace("\n", " "))
    for make in (mlp, transformer):
        print(make.__name__, *(f"{loss:.7f}" for loss in itertools.islice(train(make()), 20)))

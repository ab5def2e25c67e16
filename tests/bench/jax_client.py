"""Times the example's training steps on whichever platform JAX has been given."""

import statistics
import time

from examples.python import train_jax

WARM_UP = 10
STEPS = 60


def measure(name: str, model: train_jax.Model) -> None:
    losses = train_jax.train(model)
    print(f"{name}_loss", [next(losses) for _ in range(WARM_UP)][-1])
    seconds = []
    for _ in range(STEPS):
        start = time.perf_counter()
        next(losses)
        seconds.append(time.perf_counter() - start)
    print(name, statistics.median(seconds))


if __name__ == "__main__":
    measure("mlp", train_jax.mlp(width=1024, batch=128))
    measure("transformer", train_jax.transformer(width=128, length=64, batch=8))

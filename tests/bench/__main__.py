"""Compares eagerd with TensorFlow. scripts/bench starts it, in a Python that has TensorFlow."""

import argparse
import importlib.metadata
import os
import tempfile
from pathlib import Path

from tests.bench import chart, embedding, fit, jax_steps, models, ops, scaling
from tests.interop import tensorflow_install

PARTS = {
    "ops": ops.compare,
    "fit": fit.compare,
    "models": models.compare,
    "embedding": embedding.compare,
    "jax": jax_steps.compare,
    "scaling": scaling.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="scripts/bench", description="Compares eagerd with TensorFlow."
    )
    parser.add_argument("--rounds", type=int, default=5, help="turns for each side (default 5)")
    parser.add_argument("--only", choices=PARTS, action="append", help="a part; may be repeated")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="also draw the ratios")
    arguments = parser.parse_args()
    rounds = max(1, arguments.rounds)

    version = importlib.metadata.version(tensorflow_install.distribution())
    cores = len(os.sched_getaffinity(0))
    print(f"Medians of {rounds} rounds over loopback TCP; {cores} cores; TensorFlow {version}")
    bars: list[chart.Bars] = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.only or PARTS:
            bars += PARTS[name](rounds, Path(scratch))
    if arguments.chart:
        arguments.chart.write_text(chart.draw(bars))


if __name__ == "__main__":
    main()

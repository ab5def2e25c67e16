"""JAX's training steps: on a worker, on the same plugin in process, and on jaxlib's own XLA."""

import os
import subprocess
import sys
from pathlib import Path

from tests.bench import processes, tables
from tests.bench.chart import Bars

TITLES = {"mlp": "MLP", "transformer": "Transformer"}
TARGET = 1.1
# The two XLAs round differently, and Adam carries that on from step to step.
LOSS_TOLERANCE = 1e-3


def _measure(python: str, **settings: str) -> dict[str, float]:
    client = [python, "-B", "-m", "tests.bench.jax_client"]
    return processes.figures_of("env", *map("=".join, settings.items()), *client)


def compare(rounds: int, _scratch: Path) -> list[Bars]:
    if not (python := os.environ.get("EAGERD_JAX_PYTHON")):
        print("jax: skipped, since XLA's CPU plugin is for x86-64 alone", file=sys.stderr)
        return []
    plugin = subprocess.check_output([python, "-B", "-m", "tests.pjrt.workers"], text=True).strip()
    samples = processes.Samples()
    for _ in processes.turns("jax", rounds):
        with processes.running(
            lambda address: [*processes.eagerd(address), "--pjrt-plugin", plugin]
        ) as worker:
            ours = _measure(
                python,
                JAX_PLATFORMS="eagerd",
                EAGERD_TARGET=worker.address,
                EAGERD_LIBRARY_PATH=str(processes.ROOT / "build/lib/libeagerd.so"),
                PYTHONPATH=str(processes.ROOT / "client/python"),
            )
        hosted = _measure(
            python,
            JAX_PLATFORMS="xla",
            PJRT_NAMES_AND_LIBRARY_PATHS=f"xla:{plugin}",
            XLA_FLAGS="--xla_cpu_use_xnnpack=false",  # As on the worker, or its losses are wrong.
        )
        local = _measure(python, JAX_PLATFORMS="cpu")
        for side, figures in {"ours": ours, "hosted": hosted, "local": local}.items():
            samples.add(figures, f"{side}_")
            for loss in (f"{name}_loss" for name in TITLES):
                if not abs(figures[loss] - local[loss]) <= LOSS_TOLERANCE:
                    sys.exit(f"{side} has the {loss} {figures[loss]}, and local JAX {local[loss]}")
    lines = []
    for name, title in TITLES.items():
        mine, same, own = (samples.median(f"{side}_{name}") for side in ("ours", "hosted", "local"))
        lines.append([title, tables.duration(mine), tables.duration(same)])
        lines[-1] += [tables.at_most(mine / same, TARGET), tables.duration(own)]
        lines[-1] += [tables.times(mine / own)]
    heading = ["JAX, a step", "eagerd", "Same plugin in process", "Ours over it (at most)"]
    tables.show([*heading, "Local JAX", "Ours over it"], lines)
    return []

"""Trains the JAX example through the bundle's daemon, and compares its losses with local JAX's.

The environment names the plugin, and the bundle's library and daemon.
"""

import os
import subprocess
import sys
from pathlib import Path

BUNDLE = Path(__file__).resolve().parent.parent
# Local JAX runs on the CPU, which sums in another order than a GPU.
TOLERANCE = 1e-4


def train(platform: str) -> dict[str, list[float]]:
    settings = {"JAX_PLATFORMS": platform, "JAX_DEFAULT_MATMUL_PRECISION": "highest"}
    command = [sys.executable, "-B", str(BUNDLE / "train_jax.py")]
    output = subprocess.check_output(command, env=os.environ | settings, text=True)
    print(output, end="", flush=True)
    rows = map(str.split, output.splitlines()[1:])
    return {name: list(map(float, losses)) for name, *losses in rows}


def main() -> None:
    ours, local = train("eagerd"), train("cpu")
    for name, losses in local.items():
        for step, (mine, theirs) in enumerate(zip(ours[name], losses, strict=True)):
            if not abs(mine - theirs) <= TOLERANCE:
                sys.exit(f"WrongResult: step {step} of the {name} has loss {mine}, not {theirs}")
    print("the losses agree")


if __name__ == "__main__":
    main()

"""The models that export.py makes, and how infer.c runs them."""

import hashlib
import importlib.metadata
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tests.interop import tensorflow_install

FOLDER = Path(__file__).resolve().parent
TOLERANCE = 1e-3


def relative_error(actual: Any, expected: Any) -> float:
    """Of the worst element. The outputs are probabilities, so none is zero. A NaN is infinite."""
    return float(np.nan_to_num(np.abs(actual / expected - 1), nan=np.inf).max())


@dataclass(frozen=True)
class Runs:
    outputs: Any  # A row for each.
    seconds: list[float]


class Model:
    def __init__(self, folder: Path) -> None:
        self.name, self._folder = folder.name, folder
        self._request = json.loads((folder / "request.json").read_text())
        self.examples: int = self._request["examples"]

    def keras_outputs(self, runs: int) -> Any:
        """What so many runs should give, according to the Keras model that was exported."""
        outputs = np.fromfile(self._folder / "outputs.bin", np.float32).reshape(self.examples, -1)
        return outputs[np.arange(runs) % self.examples]

    def run(self, program: Path, runs: int, environment: Mapping[str, str]) -> Runs:
        """`program` is a build of infer.c."""
        with tempfile.NamedTemporaryFile() as outputs:
            command = [program, self._folder, self._request["feed"], self._request["fetch"]]
            command += [self._folder / "inputs.bin", outputs.name, runs, *self._request["dims"]]
            result = subprocess.run(
                list(map(str, command)), env=environment, capture_output=True, timeout=600
            )
            if result.returncode != 0:
                raise RuntimeError(f"{program.name} on {self.name}: {result.stderr.decode()}")
            return Runs(
                np.fromfile(outputs.name, np.float32).reshape(runs, -1),
                list(map(float, result.stdout.split())),
            )


def models() -> dict[str, Model]:
    """Exporting is slow, so the results are kept until the exporter or its libraries change."""
    key = hashlib.sha256((FOLDER / "export.py").read_bytes())
    for distribution in (tensorflow_install.distribution(), "keras", "numpy"):
        key.update(importlib.metadata.version(distribution).encode())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "eagerd", "models")
    exports = cache / key.hexdigest()[:16]
    if not exports.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            fresh = Path(scratch, "exports")
            subprocess.run([sys.executable, FOLDER / "export.py", fresh], check=True)
            if not exports.exists():  # Another checkout may have been quicker.
                fresh.rename(exports)
    return {folder.name: Model(folder) for folder in sorted(exports.iterdir())}


def build_with_tensorflow(folder: Path) -> Path:
    program = folder / "infer-tensorflow"
    tensorflow_install.compile_c([FOLDER / "infer.c"], tensorflow_install.libraries(), program)
    return program

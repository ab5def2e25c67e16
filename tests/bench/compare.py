"""Runs the same C programs against eagerd and against TensorFlow, in turn, and prints the ratios.

scripts/bench starts it, in a Python that has TensorFlow.
"""

import argparse
import contextlib
import importlib.metadata
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tests.interop import tensorflow_install
from tests.models import exported

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
# No GPU on either side, so that they use the same device.
ENVIRONMENT = os.environ | {
    "EAGERD_TARGET": "",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "CUDA_VISIBLE_DEVICES": "",
}
STOCK_WORKER = """
import sys, tensorflow as tf
tf.distribute.Server({"worker": [sys.argv[1]]}, job_name="worker", task_index=0).join()
"""


@dataclass(frozen=True)
class Row:
    key: str
    title: str
    target: float | None = None  # The least ratio to TensorFlow.
    is_size: bool = False


ROWS = [
    Row("op_then_read", "One scalar op, then read it", 5),
    Row("chain_sync", "Per op in a chain, sync context", 40),
    Row("chain_async", "Per op in a chain, async context", 40),
    Row("upload", "Upload 64 MiB", 2),
    Row("download", "Download 64 MiB", 1.2),
    Row("matmul", "MatMul, 1024 cubed, float32", 1),
    Row("elementwise", "Eight elementwise ops on 16 MiB, then Max"),
    Row("first_result", "Client: load, connect, first result"),
    Row("client_memory", "Client: resident memory", is_size=True),
    Row("worker_start", "Worker: start to serving"),
    Row("worker_memory", "Worker: resident memory at start", is_size=True),
    Row("library_size", "Client library on disk", is_size=True),
]
MAX_LIBRARY_BYTES = 20e6
# These are compared with TensorFlow in the client's own process.
MODEL_ROWS = [
    Row("mobilenet_v3_small", "MobileNetV3Small", 1),
    Row("mobilenet_v3_large", "MobileNetV3Large", 1),
    Row("resnet50", "ResNet50", 1),
    Row("transformer", "Transformer encoder", 1),
]
WARM_UP_RUNS, TIMED_RUNS = 10, 41


@dataclass
class Contender:
    client: Path
    worker_command: Callable[[str], list[str]] | None  # None runs the ops in the client.
    samples: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def median(self, key: str) -> float | None:
        return statistics.median(self.samples[key]) if self.samples[key] else None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_until_listening(worker: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + 120
    while worker.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.002)
    sys.exit(f"the worker did not start: {worker.args!r}")


@contextlib.contextmanager
def running_worker(contender: Contender) -> Iterator[list[str]]:
    """Yields the client's arguments for reaching the worker."""
    if contender.worker_command is None:
        yield []
        return
    port = free_port()
    address = f"127.0.0.1:{port}"
    start = time.monotonic()
    with subprocess.Popen(
        contender.worker_command(address), env=ENVIRONMENT, stderr=subprocess.DEVNULL
    ) as worker:
        try:
            wait_until_listening(worker, port)
            contender.samples["worker_start"].append(time.monotonic() - start)
            pages = int(Path(f"/proc/{worker.pid}/statm").read_text().split()[1])
            contender.samples["worker_memory"].append(pages * os.sysconf("SC_PAGE_SIZE"))
            yield [address]
        finally:
            worker.kill()


def run_round(contender: Contender) -> None:
    with running_worker(contender) as arguments:
        for mode in ("sync", "async", "first"):
            start = time.monotonic()
            result = subprocess.run(
                [str(contender.client), mode, *arguments],
                env=ENVIRONMENT,
                capture_output=True,
                text=True,
                timeout=600,
            )
            if result.returncode != 0:
                sys.exit(f"{contender.client.name} {mode} failed:\n{result.stderr}")
            for key, value in map(str.split, result.stdout.splitlines()):
                if key == "first_result_at":  # On the same clock as ours.
                    contender.samples["first_result"].append(float(value) - start)
                else:
                    contender.samples[key].append(float(value))


def run_model(contender: Contender, model: exported.Model) -> None:
    runs = WARM_UP_RUNS + TIMED_RUNS
    with running_worker(contender) as address:
        result = model.run(
            contender.client, runs, ENVIRONMENT | {"EAGERD_TARGET": "".join(address)}
        )
    error = exported.relative_error(result.outputs, model.keras_outputs(runs))
    if error >= exported.TOLERANCE:
        sys.exit(f"{contender.client.name} gets {model.name} wrong, by {error:.2g} of a value")
    contender.samples[model.name].append(statistics.median(result.seconds[WARM_UP_RUNS:]))


def format_amount(row: Row, amount: float | None) -> str:
    if amount is None:
        return ""
    if row.is_size:
        return f"{amount / 1e6:.3g} MB" if amount < 1e9 else f"{amount / 1e6:.0f} MB"
    unit, scale = next(
        (u, s) for u, s in (("s", 1), ("ms", 1e3), ("us", 1e6)) if amount * s >= 1 or u == "us"
    )
    return f"{amount * scale:.3g} {unit}"


def verdict(row: Row, ratio: float) -> str:
    if row.target is None:
        return ""
    return f"{row.target:g}x" + ("" if ratio >= row.target else " MISSED")


def print_lines(lines: list[list[str]]) -> None:
    print()
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |")


def print_table(ours: Contender, remote: Contender, local: Contender, mixed: Contender) -> None:
    lines = [["Work", "eagerd", "TensorFlow remote", "Ratio", "Target", "TensorFlow local"]]
    lines[0].append("libeagerd, stock worker")
    for row in ROWS:
        mine = statistics.median(ours.samples[row.key])
        theirs = statistics.median(remote.samples[row.key])
        target = verdict(row, theirs / mine)
        if row.key == "library_size":
            target = f"< {MAX_LIBRARY_BYTES / 1e6:g} MB"
            target += "" if mine < MAX_LIBRARY_BYTES else " MISSED"
        lines.append(
            [
                row.title,
                format_amount(row, mine),
                format_amount(row, theirs),
                f"{theirs / mine:.3g}x",
                target,
                format_amount(row, local.median(row.key)),
                "" if row.key.startswith("worker_") else format_amount(row, mixed.median(row.key)),
            ]
        )
    print_lines(lines)


def print_model_table(ours: Contender, local: Contender) -> None:
    lines = [["Model, batch of 1", "eagerd", "TensorFlow local", "Ratio", "Target"]]
    for row in MODEL_ROWS:
        mine, theirs = (statistics.median(side.samples[row.key]) for side in (ours, local))
        amounts = [format_amount(row, mine), format_amount(row, theirs)]
        lines.append([row.title, *amounts, f"{theirs / mine:.3g}x", verdict(row, theirs / mine)])
    print_lines(lines)


def eagerd_command(address: str) -> list[str]:
    return [str(BUILD / "bin/eagerd"), "serve", "--listen", address]


def stock_command(address: str) -> list[str]:
    return [sys.executable, "-c", STOCK_WORKER, address]


def compare_ops(rounds: int, scratch: Path) -> None:
    stock_client = scratch / "workloads-tensorflow"
    sources = [ROOT / "tests/bench/workloads.c", ROOT / "examples/eager.c"]
    tensorflow_install.compile_c(sources, tensorflow_install.libraries(), stock_client)
    ours = Contender(BUILD / "tests/bin/workloads", eagerd_command)
    remote = Contender(stock_client, stock_command)
    local = Contender(stock_client, None)
    mixed = Contender(ours.client, stock_command)

    stripped = scratch / "stripped.so"
    for contender, libraries in (
        (ours, [BUILD / "lib/libeagerd.so"]),
        (remote, tensorflow_install.libraries()),
    ):
        size = 0
        for library in libraries:
            subprocess.run(["strip", "-o", str(stripped), str(library)], check=True)
            size += stripped.stat().st_size
        contender.samples["library_size"].append(size)

    for turn in range(rounds):
        print(f"ops: round {turn + 1} of {rounds}", file=sys.stderr)
        for contender in (ours, remote, local, mixed):
            run_round(contender)
    print_table(ours, remote, local, mixed)


def compare_models(rounds: int, scratch: Path) -> None:
    models = exported.models()
    ours = Contender(BUILD / "tests/bin/infer", eagerd_command)
    local = Contender(exported.build_with_tensorflow(scratch), None)
    for turn in range(rounds):
        print(f"models: round {turn + 1} of {rounds}", file=sys.stderr)
        for row in MODEL_ROWS:
            for contender in (ours, local):
                run_model(contender, models[row.key])
    print_model_table(ours, local)


def main() -> None:
    parts = {"ops": compare_ops, "models": compare_models}
    parser = argparse.ArgumentParser(
        prog="scripts/bench", description="Compares eagerd with TensorFlow."
    )
    parser.add_argument("--rounds", type=int, default=5, help="turns for each side (default 5)")
    parser.add_argument("--only", choices=parts, help="one of the two tables")
    arguments = parser.parse_args()
    rounds = max(1, arguments.rounds)

    version = importlib.metadata.version(tensorflow_install.distribution())
    cores = len(os.sched_getaffinity(0))
    print(f"Medians of {rounds} rounds over loopback TCP; {cores} cores; TensorFlow {version}")
    with tempfile.TemporaryDirectory() as scratch:
        for name, compare in parts.items():
            if arguments.only in (None, name):
                compare(rounds, Path(scratch))


if __name__ == "__main__":
    main()

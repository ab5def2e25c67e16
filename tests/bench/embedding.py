"""A table on two workers: ShardedEmbeddingLookup against TensorFlow's embedding_lookup."""

import sys
from pathlib import Path

from tests.bench import processes, tables
from tests.bench.chart import Bars

ROWS, MORE_ROWS = 1_000_000, 8_000_000
OUR_CLIENT = [str(processes.PROGRAMS / "embedding")]
STOCK_CLIENT = [sys.executable, "-P", str(Path(__file__).with_name("embedding_client.py"))]
STOCK_WORK = {"summed": "embedding_lookup and the weighted sum", "alone": "embedding_lookup alone"}
OUR_WORK = {"lookup": "Lookup", "update": "SGD update"}


def on_two(worker: processes.Command, client: list[str], rows: int) -> dict[str, float]:
    with processes.running(worker) as first, processes.running(worker) as second:
        return processes.figures_of(*client, f"{first.address},{second.address}", str(rows))


def compare(rounds: int, _scratch: Path) -> list[Bars]:
    samples = processes.Samples()
    for _ in processes.turns("embedding", rounds):
        samples.add(on_two(processes.eagerd, OUR_CLIENT, ROWS))
        samples.add(on_two(processes.stock, STOCK_CLIENT, ROWS))
        samples.add(on_two(processes.eagerd, OUR_CLIENT, MORE_ROWS), "more_")

    def durations(*keys: str) -> list[str]:
        return [tables.duration(samples.median(key)) for key in keys]

    def ratio(key: str, base: str) -> float:
        return samples.median(key) / samples.median(base)

    tables.show(
        ["4,096 by 20 ids, against", "eagerd", "TensorFlow remote", "Ratio (target)"],
        [
            [title, *durations("lookup", key), tables.at_least(ratio(key, "lookup"), 3)]
            for key, title in STOCK_WORK.items()
        ],
    )
    tables.show(
        ["4,096 by 20 ids", f"{ROWS:,} rows", f"{MORE_ROWS:,} rows", "Ratio (at most)"],
        [
            [title, *durations(key, f"more_{key}"), tables.at_most(ratio(f"more_{key}", key), 1.25)]
            for key, title in OUR_WORK.items()
        ],
    )
    return [Bars("Sharded embedding lookup", ratio("summed", "lookup"), None)]

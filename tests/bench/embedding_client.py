"""The lookups of embedding.c, with TensorFlow's function. It prints "name value" lines.

embedding_client.py FIRST_WORKER_ADDRESS,SECOND_WORKER_ADDRESS ROWS
"""

import os
import statistics
import sys
import time
from typing import Any

import numpy as np
import tensorflow as tf  # type: ignore

SHARDS, WIDTH, BATCH, PER_SAMPLE, PERIOD = 2, 64, 4096, 20, 1021
WARM_UP_RUNS, TIMED_RUNS = 3, 11


def on_task(task: int) -> Any:
    return tf.device(f"/job:worker/replica:0/task:{task}/device:CPU:0")


def make_shard(task: int, rows: int) -> Any:
    with on_task(task):
        column = tf.cast(tf.range(task, rows, SHARDS) % PERIOD, tf.float32)
        return tf.Variable(column[:, None] + tf.range(WIDTH, dtype=tf.float32))


def main() -> None:
    addresses, rows = sys.argv[1].split(","), int(sys.argv[2])
    tf.config.experimental_connect_to_cluster(tf.train.ClusterSpec({"worker": addresses}))
    shards = [make_shard(task, rows) for task in range(SHARDS)]

    def summed(ids: Any, weights: Any) -> Any:
        found = tf.compat.v1.nn.embedding_lookup(shards, ids, "mod")
        return tf.einsum("bk,bkd->bd", weights, found)

    def alone(ids: Any, _weights: Any) -> Any:
        return tf.compat.v1.nn.embedding_lookup(shards, ids, "mod")[0]

    random = np.random.default_rng(1)
    for python_function in (summed, alone):
        function, seconds = tf.function(python_function), []
        for _ in range(WARM_UP_RUNS + TIMED_RUNS):
            ids = random.integers(rows, size=(BATCH, PER_SAMPLE), dtype=np.int32)
            weights = random.integers(1, 4, ids.shape).astype(np.float32)
            inputs = tf.constant(ids), tf.constant(weights)
            began = time.perf_counter()
            with on_task(0):
                result = function(*inputs).numpy()
            seconds.append(time.perf_counter() - began)
            offsets, slopes = ids[0] % PERIOD, np.ones(PER_SAMPLE)
            if python_function is summed:
                offsets, slopes = (weights * (ids % PERIOD)).sum(1), weights.sum(1)
            if not np.array_equal(result, offsets[:, None] + np.outer(slopes, np.arange(WIDTH))):
                sys.exit("TensorFlow's lookup is wrong")
        print(python_function.__name__, statistics.median(seconds[WARM_UP_RUNS:]), flush=True)
    os._exit(0)  # Its context takes seconds to close.


if __name__ == "__main__":
    main()

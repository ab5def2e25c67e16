"""tf.data pipelines that a stock client builds on eagerd."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.eager import cancellation

from tests.interop import cluster

Dataset = tf.data.Dataset
AUTOTUNE = tf.data.AUTOTUNE
WORKER = cluster.device(0)


def plain(element):
    return tf.nest.map_structure(lambda part: np.asarray(part.numpy()).tolist(), element)


def describe(dataset, passes=2):
    """Scalars are read in batches, to save round trips."""
    is_scalar = dataset.element_spec == tf.TensorSpec([], tf.int64)
    elements = dataset.batch(10_000) if is_scalar else dataset
    return int(dataset.cardinality()), [[plain(x) for x in elements] for _ in range(passes)]


def random_pipeline(rng, depth):
    """A finite dataset of int64 scalars."""
    a, b, c = (rng.randint(1, 5) for _ in range(3))
    if depth == 0:
        return Dataset.range(a * b)
    source = random_pipeline(rng, depth - 1)
    flag = rng.random() < 0.5

    def count_from(x):
        return Dataset.range(x, x + x % 4)

    def digest(batch):
        return tf.reduce_sum(batch * tf.range(1, tf.size(batch, tf.int64) + 1))

    def other():
        return Dataset.range(100, 100 + a * c)

    stages = {
        "map": lambda: source.map(lambda x: x * a + b, AUTOTUNE if flag else None),
        "filter": lambda: source.filter(lambda x: x % 5 != a),
        "repeat": lambda: source.repeat(a % 3 + 1),
        "take": lambda: source.take(a * b),
        "skip": lambda: source.skip(a),
        "shard": lambda: source.shard(a, b % a),
        "shuffle": lambda: source.shuffle(a * b, seed=c, reshuffle_each_iteration=flag),
        "batch": lambda: source.batch(a, flag).map(digest),
        "unbatch": lambda: source.batch(a, flag).unbatch(),
        "rebatch": lambda: source.batch(a).rebatch([b, c], flag).map(digest),
        "window": lambda: source.window(a, b, c, flag).flat_map(lambda window: window),
        "flat_map": lambda: source.flat_map(count_from),
        "interleave": lambda: source.interleave(count_from, a, b, 1 if flag else None),
        "zip": lambda: Dataset.zip(source, other().repeat()).map(lambda x, y: x + y),
        "append": lambda: source.concatenate(other()),
        "prepend": lambda: other().concatenate(source),
        "scan": lambda: source.scan(np.int64(a), lambda total, x: (total + x, total)),
        "cache": lambda: source.cache(),
        "unique": lambda: source.unique(),
    }
    return stages[rng.choice([*stages, "shuffle", "shuffle", "repeat"])]()


class DataTest(cluster.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        [cls.worker] = cls.start(cluster.Eagerd("--cpu-memory-limit", "128MiB"))
        cluster.connect(worker=[cls.worker])


class Results(DataTest):
    def assert_as_local(self, build, passes=2):
        expected = describe(build(), passes)
        with tf.device(WORKER):
            dataset = build()
            self.assertEqual(dataset._variant_tensor.device, WORKER)
            self.assertEqual(describe(dataset, passes), expected)

    def test_random_pipelines(self):
        # TensorFlow would read ahead, which makes the later orders of a shuffle depend on timing.
        options = tf.data.Options()
        options.experimental_optimization.inject_prefetch = False
        options.experimental_optimization.map_parallelization = False
        for seed in range(int(os.environ.get("PIPELINES", "40"))):

            def build(seed=seed):
                return random_pipeline(random.Random(seed), 4).with_options(options)

            with self.subTest(seed=seed):
                self.assert_as_local(build)

    def test_a_training_pipeline(self):
        images = np.random.default_rng(0).integers(0, 256, (50, 4, 4), np.uint8)
        examples = {"image": images, "name": [f"n{i}" for i in range(50)]}

        def prepare(example, label):
            return tf.cast(example["image"], tf.float32) / 256, example["name"], label % 3

        self.assert_as_local(
            lambda: (
                Dataset.from_tensor_slices((examples, np.arange(50)))
                .map(prepare, num_parallel_calls=AUTOTUNE)
                .cache()
                .shuffle(20, seed=1)
                .repeat(2)
                .batch(8)
                .prefetch(AUTOTUNE)
            ),
            passes=3,
        )

    def test_sequences_of_many_lengths(self):
        def sequences():
            return Dataset.range(1, 20).map(lambda n: tf.range(n * 7 % 11))

        self.assert_as_local(lambda: sequences().padded_batch(4, padding_values=np.int64(-1)))
        self.assert_as_local(
            lambda: sequences().bucket_by_sequence_length(tf.size, [3, 8], [4, 3, 2])
        )

    def test_what_python_builds_from_other_datasets(self):
        self.assert_as_local(lambda: Dataset.from_tensor_slices(list("abc")).enumerate(5))
        self.assert_as_local(lambda: Dataset.counter(3, -2).take(4))
        self.assert_as_local(lambda: Dataset.random(4, rerandomize_each_iteration=True).take(3))
        self.assert_as_local(lambda: tf.data.experimental.from_list([(1, "a"), (2, "b")]))
        self.assert_as_local(
            lambda: Dataset.choose_from_datasets(
                [Dataset.range(4), Dataset.range(10, 20)], Dataset.range(2).repeat(9)
            )
        )

    def test_slow_parallel_calls_keep_their_order_and_their_errors(self):
        def slow(i):
            ones = tf.fill([256, 256], tf.cast(i, tf.float32))
            return tf.reduce_max(ones @ tf.ones([256, 256])), 1 // (i % 13)

        def build():
            return Dataset.range(60).map(slow, num_parallel_calls=4).ignore_errors()

        self.assert_as_local(build, passes=1)

    def test_a_function_loops_over_a_dataset(self):
        @tf.function
        def totals(dataset, iterator):
            whole = early = rest = tf.constant(0, tf.int64)
            for x in dataset:
                whole += x
            for x in dataset:
                if x == 4:
                    break
                early += x
            for x in iterator:
                rest += x
            return whole, early, rest

        with tf.device(WORKER):
            dataset = Dataset.range(10)
            iterator = iter(dataset)
            next(iterator), next(iterator)
            self.assertEqual(plain(totals(dataset, iterator)), (45, 6, 44))

    def test_options_are_merged(self):
        first, second = tf.data.Options(), tf.data.Options()
        first.deterministic, first.experimental_slack, second.deterministic = True, True, False
        with tf.device(WORKER):
            options = Dataset.range(1).with_options(first).take(1).with_options(second).options()
        self.assertEqual((options.deterministic, options.experimental_slack), (False, True))

    def test_a_stock_client_reads_a_dataset_that_eagerd_serialised(self):
        with tf.device(WORKER):
            offset = tf.constant(5, tf.int64)
            dataset = Dataset.range(6).map(lambda x: x + offset).shuffle(3, seed=2).cache()
            graph = dataset._as_serialized_graph().numpy()
            expected = describe(dataset)
        handle = tf.raw_ops.DatasetFromGraph(graph_def=graph)
        self.assertNotEqual(handle.device, WORKER)
        copy = tf.data.experimental.from_variant(handle, dataset.element_spec)
        self.assertEqual(describe(copy), expected)


def sparse_rows():
    return tf.sparse.from_dense([[0, 1.5, 0], [0, 0, 0], [2, 0, 3], [0, 0, 4], [5, 0, 0]])


def ragged_rows():
    return tf.ragged.constant([[["a"], []], [], [["b", "c"]], [[], ["d"], ["e"]], [["f"]]])


def composite_pipelines():
    def both():
        return {"sparse": sparse_rows(), "ragged": ragged_rows()}

    def change(row):
        return tf.sparse.add(row["sparse"], row["sparse"]), row["ragged"].to_tensor("-")

    return {
        "whole": lambda: Dataset.from_tensors(both()).repeat(2).batch(2),
        "slices": lambda: Dataset.from_tensor_slices(both()),
        "map": lambda: Dataset.from_tensor_slices(both()).map(change, AUTOTUNE),
        "batch": lambda: Dataset.from_tensor_slices(both()).shuffle(3, seed=1).batch(2).cache(),
        "unbatch": lambda: Dataset.from_tensors(both()).unbatch().prefetch(1),
        "dense rows": lambda: Dataset.range(5).map(tf.range).ragged_batch(2),
    }


def parts_of(elements):
    return [plain(tf.nest.flatten(element, expand_composites=True)) for element in elements]


class SparseAndRagged(DataTest):
    def test_pipelines_on_the_worker(self):
        for name, build in composite_pipelines().items():
            expected = parts_of(build())
            with self.subTest(name), tf.device(WORKER):
                dataset = build()
                self.assertEqual(dataset._variant_tensor.device, WORKER)
                self.assertEqual(parts_of(dataset), expected)

    def test_serialised_pipelines_travel_both_ways(self):
        for name, build in composite_pipelines().items():
            expected = parts_of(build())
            for writer, reader in [(None, WORKER), (WORKER, None)]:
                with self.subTest(name, writer=writer):
                    with tf.device(writer):
                        dataset = build()
                        graph = dataset._as_serialized_graph().numpy()
                    with tf.device(reader):
                        handle = tf.raw_ops.DatasetFromGraph(graph_def=graph)
                        self.assertEqual(handle.device == WORKER, reader == WORKER)
                        copy = tf.data.experimental.from_variant(handle, dataset.element_spec)
                        self.assertEqual(parts_of(copy), expected)

    def test_a_sparse_matrix_travels_both_ways(self):
        here = tf.constant(0).device
        batch = tf.sparse.reshape(tf.sparse.concat(0, [sparse_rows()] * 2), [2, 3, 5])
        ops = tf.raw_ops

        @tf.function
        def square(device, indices, values, shape):
            with tf.device(here):
                matrix = ops.SparseTensorToCSRSparseMatrix(
                    indices=indices, values=values, dense_shape=shape
                )
            with tf.device(device):
                product = ops.SparseMatrixSparseMatMul(
                    a=matrix, b=matrix, type=tf.float32, transpose_a=True
                )
            with tf.device(here):
                return [*ops.CSRSparseMatrixToSparseTensor(sparse_matrix=product, type=tf.float32)]

        parts = batch.indices, batch.values, batch.dense_shape
        self.assertEqual(plain(square(WORKER, *parts)), plain(square(here, *parts)))

    def test_keras_fits_and_predicts_with_sparse_input(self):
        def train():
            keras.utils.set_random_seed(1)
            model = keras.Sequential([keras.Input([3], sparse=True), keras.layers.Dense(2)])
            model.compile("sgd", "mse", jit_compile=False)
            targets = np.arange(10, dtype=np.float32).reshape(5, 2)
            model.fit(sparse_rows(), targets, batch_size=2, epochs=2, shuffle=False, verbose=0)
            return model.weights[0].value.device, model.predict(sparse_rows(), 2, verbose=0)

        _, expected = train()
        with tf.device(WORKER):
            device, actual = train()
        self.assertEqual(device, WORKER)
        np.testing.assert_allclose(actual, expected, rtol=1e-5)


class OnWorker(DataTest):
    def setUp(self):
        self.enterContext(tf.device(WORKER))
        self.calls = tf.Variable(0, dtype=tf.int64)

    def counted(self, result):
        self.calls.assign_add(1)
        return result

    def calls_have_stopped(self):
        before = int(self.calls)
        time.sleep(0.1)
        return int(self.calls) == before

    def endless_search(self):
        """Gives one element, and then looks for another for ever."""
        never = Dataset.from_tensors(np.int64(0)).repeat().filter(lambda x: self.counted(x > 0))
        return Dataset.range(1).concatenate(never)


class Threads(OnWorker):
    def test_prefetch_runs_ahead_as_far_as_it_is_asked(self):
        iterator = iter(Dataset.range(100).map(self.counted).prefetch(7))
        self.assertEqual(int(next(iterator)), 0)
        self.assertTrue(cluster.eventually(lambda: int(self.calls) >= 8))
        self.assertTrue(cluster.eventually(self.calls_have_stopped))
        self.assertEqual(int(self.calls), 8)

    def test_prefetch_stops_when_its_iterator_goes(self):
        iterator = iter(self.endless_search().ignore_errors().prefetch(2).prefetch(2))
        next(iterator)
        self.assertTrue(cluster.eventually(lambda: int(self.calls) > 100))
        del iterator
        self.assertTrue(cluster.eventually(self.calls_have_stopped))

    def test_a_read_that_never_ends_can_be_cancelled(self):
        iterator = iter(self.endless_search().skip(1))

        @tf.function
        def read():
            with tf.device(WORKER):
                return iterator.get_next()

        manager = cancellation.CancellationManager()
        call = manager.get_cancelable_function(read.get_concrete_function())
        with ThreadPoolExecutor(2) as pool:
            # One of them searches, and the other waits for its turn.
            reads = [pool.submit(lambda: plain(call())) for _ in range(2)]
            self.assertTrue(cluster.eventually(lambda: int(self.calls) > 10_000))
            manager.start_cancel()
        for each in reads:
            self.assertIsInstance(each.exception(), tf.errors.CancelledError)
        self.assertTrue(cluster.eventually(self.calls_have_stopped))

    def test_more_prefetches_than_threads(self):
        dataset = Dataset.range(400).interleave(
            lambda x: Dataset.from_tensors(x).repeat(3).prefetch(1), cycle_length=400
        )
        self.assertEqual(plain(next(iter(dataset.batch(2000)))), [*range(400)] * 3)

    def test_parallel_readers_get_each_element_once(self):
        # Eager ops would reach the worker in order; the parts of functions do not.
        iterator = iter(Dataset.range(16_000).map(lambda x: x + 1).batch(100))

        @tf.function
        def read():
            with tf.device(WORKER):
                return iterator.get_next()

        with ThreadPoolExecutor(4) as pool:
            batches = list(pool.map(lambda _: plain(read()), range(160)))
        self.assertEqual(sorted(batches), np.arange(1, 16_001).reshape(160, 100).tolist())


class Limits(OnWorker):
    def assert_fails(self, error, words, dataset):
        with self.assert_remote_error(error, words):
            plain(next(iter(dataset())))
        self.assertEqual(describe(Dataset.range(2), 1), (2, [[[0, 1]]]))

    def test_huge_buffers_cost_only_what_is_put_in_them(self):
        huge = 2**62
        dataset = Dataset.range(3).shuffle(2**30, seed=1).prefetch(huge).window(huge)
        dataset = dataset.interleave(lambda window: window, huge, huge).batch(huge)
        self.assertEqual([sorted(plain(batch)) for batch in dataset], [[0, 1, 2]])

    def test_buffers_that_fill_without_end_reach_the_memory_limit(self):
        huge = 2**62
        stages = [
            lambda endless: endless.shuffle(2**30),
            lambda endless: endless.batch(huge),
            lambda endless: endless.batch(1).rebatch(huge),
            lambda endless: endless.window(huge).flat_map(lambda window: window),
            lambda endless: endless.cache().skip(huge),
            lambda endless: endless.interleave(Dataset.from_tensors, huge).skip(huge),
            lambda endless: endless.enumerate().group_by_window(lambda i, _: i, lambda _, w: w, 2),
        ]
        for stage in stages:
            self.assert_fails(
                tf.errors.ResourceExhaustedError,
                "out of CPU memory",
                lambda stage=stage: stage(Dataset.from_tensors(0).repeat()),
            )

    def test_a_pipeline_is_bounded(self):
        spec = {"output_types": [tf.int64], "output_shapes": [[]]}

        def grown(times, grow):
            handle = Dataset.range(1)._variant_tensor
            for _ in range(times):
                handle = grow(handle)
            return handle

        def take(handle):
            return tf.raw_ops.TakeDataset(input_dataset=handle, count=1, **spec)

        def double(handle):
            return tf.raw_ops.ConcatenateDataset(
                input_dataset=handle, another_dataset=handle, **spec
            )

        deep = grown(499, take)
        self.assertEqual(plain(tf.raw_ops.DatasetToSingleElement(dataset=deep, **spec)), [0])
        for words, times, grow in [("500 datasets deep", 500, take), ("at most", 18, double)]:
            with self.assert_remote_error(tf.errors.ResourceExhaustedError, words):
                int(tf.raw_ops.DatasetCardinality(input_dataset=grown(times, grow)))

    def test_datasets_that_hold_each_other_are_bounded_and_freed(self):
        @tf.function
        def chain():
            def link(i, inner):
                return i + 1, Dataset.range(1).flat_map(lambda _: inner)

            return tf.while_loop(lambda i, _: i < 20_000, link, (0, Dataset.range(1)))[1]

        self.assert_fails(tf.errors.OpError, "nested more than", chain)

    def test_an_iterator_cannot_read_itself(self):
        iterator = iter(Dataset.range(1))
        circular = Dataset.range(1).map(lambda _: iterator.get_next())
        tf.raw_ops.MakeIterator(
            dataset=circular._variant_tensor, iterator=iterator._iterator_resource
        )
        with self.assert_remote_error(
            tf.errors.FailedPreconditionError, "iterator that is reading"
        ):
            plain(iterator.get_next())

    def test_files_are_refused(self):
        self.assert_fails(
            tf.errors.UnimplementedError, "no files", lambda: Dataset.range(1).cache("cache")
        )


class SessionEnd(DataTest):
    def is_idle(self):
        def ticks():
            fields = Path(f"/proc/{self.worker.process.pid}/stat").read_text().split()
            return int(fields[13]) + int(fields[14])

        before = ticks()
        time.sleep(0.5)
        return ticks() - before <= 1

    def start_a_search_that_holds_its_own_iterator(self):
        with tf.device(WORKER):
            iterator = iter(Dataset.range(1))
            search = Dataset.range(1).repeat().filter(lambda x: x > 0)
            search = search.map(lambda _: iterator.get_next())
            dataset = Dataset.range(1).concatenate(search).prefetch(1)
            handle = iterator._iterator_resource
            tf.raw_ops.MakeIterator(dataset=dataset._variant_tensor, iterator=handle)
            self.assertEqual(int(iterator.get_next()), 0)

    def test_it_stops_a_pipeline_that_nothing_else_would(self):
        self.start_a_search_that_holds_its_own_iterator()
        self.assertFalse(self.is_idle())
        # A new cluster of the same workers closes the old one's contexts.
        tf.config.experimental_connect_to_cluster(cluster.cluster_spec(other=[self.worker]))
        self.assertTrue(cluster.eventually(self.is_idle))

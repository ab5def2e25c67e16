"""Lookups and updates across two workers, against TensorFlow's embedding_lookup in this process."""

import ctypes
import itertools
import unittest

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import tensorflow_server_pb2
from tensorflow.python.eager import context, execute

from tests.fuzz.c_api import Library, Pointer, c_array
from tests.interop import cluster

PAD, WIDTH = 2**31 - 1, 12
RATE, EPSILON = np.float32(0.3), np.float32(1e-3)


class Client:
    """libeagerd, in a context on some workers."""

    def __init__(self, workers):
        self.library = Library()
        options = self.library.c.TFE_NewContextOptions()
        self.context = self.library.checked("TFE_NewContext", options)
        self.library.c.TFE_DeleteContextOptions(options)
        jobs = {"localhost": ["localhost:0"], "worker": [worker.address for worker in workers]}
        server = tensorflow_server_pb2.ServerDef(
            cluster=tf.train.ClusterSpec(jobs).as_cluster_def(),
            job_name="localhost",
            protocol="grpc",
        ).SerializeToString()
        self.library.checked(
            "TFE_ContextSetServerDef", self.context, 600, server, ctypes.c_size_t(len(server))
        )

    def run(self, name, inputs, attrs=(), task=0):
        library = self.library
        op = library.checked("TFE_NewOp", self.context, name.encode())
        library.checked("TFE_OpSetDevice", op, cluster.device(task).encode())
        for value in inputs:
            if isinstance(value, list):
                library.checked("TFE_OpAddInputList", op, c_array(Pointer, value), len(value))
            else:
                is_handle = isinstance(value, Pointer)
                handle = value if is_handle else library.new_handle(np.asarray(value))
                library.checked("TFE_OpAddInput", op, handle)
        for attr, kind, value in attrs:
            library.set_attr(op, attr.encode(), kind, value)
        output = Pointer()
        library.checked("TFE_Execute", op, ctypes.byref(output), ctypes.byref(ctypes.c_int(1)))
        library.c.TFE_DeleteOp(op)
        return output

    def variables(self, name, values):
        handles = []
        for index, value in enumerate(values):
            attrs = [
                ("dtype", "type", value.dtype),
                ("shape", "shape", None),
                ("shared_name", "string", f"{name}_{index}"),
            ]
            handles.append(self.run("VarHandleOp", [], attrs, task=index % 2))
            self.run("AssignVariableOp", [handles[-1], value])
        return handles

    def read(self, variable):
        attrs = [("dtype", "type", np.dtype(np.float32))]
        return self.library.download(self.run("ReadVariableOp", [variable], attrs))


def straight_through_quantization(values, low, high, buckets):
    step = (high - low) / (buckets - 1)
    steps = tf.floor((tf.clip_by_value(values, low, high) - low) / step + 0.5)
    return values + tf.stop_gradient(low + step * steps - values)


class TensorFlowTest(cluster.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.client = Client(cls.start(cluster.Eagerd(), cluster.Eagerd()))
        cls.addClassCleanup(cls.client.library.c.TFE_DeleteContext, cls.client.context)

    def assert_close(self, ours, theirs):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5)

    def train(self, strategy, rows, count, optimizer, quantization=None):
        """Compares three steps of one optimizer."""
        random = np.random.default_rng([rows, count])
        sizes = [len(part) for part in np.array_split(range(rows), count)]
        values = [random.normal(size=(size, WIDTH)).astype(np.float32) for size in sizes]
        squares = [np.full_like(value, 0.1) for value in values]
        shards, slots = (self.client.variables(*pair) for pair in (("s", values), ("a", squares)))
        their_shards = [tf.Variable(value) for value in values]
        their_slots = [tf.Variable(value) for value in squares]
        attrs = [("_xla_sharding_strategy", "string", strategy)]
        for name, value in zip(("low", "high", "num_buckets"), quantization or (), strict=False):
            attrs.append((f"_xla_quantization_{name}_value", "string", str(value)))

        # For the last batch, a large table's shards send sums rather than rows.
        for id_type, shape in ((np.int32, (17, 6)), (np.int64, (17, 6)), (np.int32, (2, 60))):
            ids = random.integers(rows, size=shape).astype(id_type)
            weights = random.normal(size=ids.shape).astype(np.float32)
            gradient = random.normal(size=(len(ids), WIDTH)).astype(np.float32)
            is_used = random.random(ids.shape) < 0.8
            with tf.GradientTape() as tape:
                found = tf.compat.v1.nn.embedding_lookup(their_shards, ids[is_used], strategy)
                if quantization:
                    found = straight_through_quantization(found, *quantization)
                terms = weights[is_used][:, None] * found
                sums = tf.math.unsorted_segment_sum(terms, is_used.nonzero()[0], len(ids))
            gradients = tape.gradient(sums, their_shards, tf.constant(gradient))
            for variables in zip(their_shards, their_slots, gradients, strict=True):
                self.apply_with_tensorflow(optimizer, *variables)

            batch = [np.where(is_used, ids, PAD).astype(id_type), weights]
            ours = self.client.run("ShardedEmbeddingLookup", [*batch, shards], attrs)
            self.assert_close(self.client.library.download(ours), sums)
            rest = [shards] if optimizer == "Sgd" else [EPSILON, shards, slots]
            inputs = [*batch, gradient, RATE, *rest]
            self.client.run(f"ShardedEmbeddingApply{optimizer}", inputs, attrs)
            for ours, theirs in zip(shards + slots, their_shards + their_slots, strict=True):
                self.assert_close(self.client.read(ours), theirs.numpy())

    def apply_with_tensorflow(self, optimizer, shard, slot, gradient):
        if optimizer == "Sgd":
            tf.compat.v1.train.GradientDescentOptimizer(RATE).apply_gradients([(gradient, shard)])
            return
        # As TensorFlow's optimizers do, this first sums the slices of each row.
        rows, places = tf.unique(gradient.indices)
        tf.raw_ops.ResourceSparseApplyAdagradV2(
            var=shard.handle,
            accum=slot.handle,
            lr=RATE,
            epsilon=EPSILON,
            grad=tf.math.unsorted_segment_sum(gradient.values, places, len(rows)),
            indices=rows,
        )

    def test_even_uneven_and_empty_shards(self):
        shapes = [(9, 1), (40, 2), (301, 2), (13, 5), (3, 5)]
        for case in itertools.product(("mod", "div"), shapes, ("Sgd", "Adagrad")):
            strategy, (rows, count), optimizer = case
            if strategy == "div" and rows < count:
                continue  # TensorFlow divides by zero. results_test.cc has this case.
            with self.subTest(case):
                self.train(strategy, rows, count, optimizer)

    def test_quantization(self):
        for optimizer in ("Sgd", "Adagrad"):
            self.train("div", 301, 3, optimizer, quantization=(-1.0, 1.5, 11))

    def test_tensorflow_itself_lacks_the_ops(self):
        for name in ("Lookup", "ApplySgd", "ApplyAdagrad"):
            with self.assertRaisesRegex(tf.errors.NotFoundError, "primitive operation"):
                execute.execute(f"ShardedEmbedding{name}", 1, [], None, context.context())


if __name__ == "__main__":
    unittest.main()

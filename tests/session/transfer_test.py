"""What a session sends: round trips, and the bytes that the worker's cache spares it."""

import re
from pathlib import Path

import numpy as np
import tensorflow as tf

from tests.interop import cluster
from tests.session import comparison, models, proxy
from tests.session.api import EAGERD

v1 = tf.compat.v1
MIB = 1 << 20


def layers(folder, width, depth, make_weight):
    """`make_weight` turns an array into a variable, or leaves it to be a constant in a function."""
    root = tf.Module()
    root.layers = [make_weight(models.weights(i, width, width)) for i in range(depth)]

    def predict(x):
        for layer in root.layers:
            x = tf.tanh(x @ layer)
        return {"y": x}

    function = tf.function(predict, input_signature=[tf.TensorSpec([None, width], name="x")])
    tf.saved_model.save(root, str(folder / "model"), function)


def one_variable(folder, seed, size):
    root = tf.Module()
    root.value = tf.Variable(models.weights(seed, size // 4))

    def update(x):
        root.value.scatter_add(tf.IndexedSlices([x], [0]))
        return {"first": root.value[0]}

    function = tf.function(update, input_signature=[tf.TensorSpec([], name="x")])
    tf.saved_model.save(root, str(folder / "model"), function)
    return folder / "model"


def peak_memory():
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) << 10


class Transfers(comparison.TestCase):
    def watch(self, *flags, newest_version=None):
        self.worker = cluster.Eagerd(*flags)
        self.addCleanup(self.worker.close)
        self.proxy = proxy.Proxy(self.worker.address, newest_version)
        self.addCleanup(self.proxy.close)
        self.target = self.proxy.address

    def bytes_of_load(self, model, use=lambda session: None):
        self.proxy.reset()
        with EAGERD.load(model, self.target) as session:
            result = use(session)
        return self.proxy.bytes_sent, result

    def test_a_warm_run_is_one_round_trip(self):
        self.watch()
        with tf.Graph().as_default() as graph:
            for i in range(12):
                tf.negative(v1.placeholder(tf.float32, name=f"x{i}"), name=f"y{i}")
        feeds = {f"x{i}": np.ones(3**i, np.float32) for i in range(12)}
        with EAGERD.open(graph, self.target) as session:
            for fetches, targets in [([f"y{i}" for i in range(12)], []), ([], ["y3", "y11"])]:
                self.proxy.reset()
                session.run(fetches, feeds, targets)
                self.assertGreater(self.proxy.round_trips, 1)
                self.proxy.reset()
                for _ in range(5):
                    results = session.run(fetches, feeds, targets)
                    self.assert_same(results, [-x for x in feeds.values()][: len(fetches)])
                self.assertEqual(self.proxy.round_trips, 5)

    def test_the_worker_keeps_a_bounded_number_of_steps(self):
        self.watch()
        with tf.Graph().as_default() as graph:
            for i in range(20):
                tf.constant(i, name=f"c{i}")
        with EAGERD.open(graph, self.target) as session:
            for i in range(300):
                session.run([f"c{i % 20}", f"c{i // 20}"])
            session.run(["c0", "c14"])
            kinds = [kind for kind, _ in self.proxy.commands]
        self.assertEqual(kinds.count(proxy.ADD_FUNCTIONS), 300)
        self.assertEqual(kinds.count(proxy.REMOVE_FUNCTION), 300 - 256)

    def test_a_second_load_sends_under_one_percent(self):
        exports = {
            "large variables": (512, lambda folder: layers(folder, 512, 2, tf.Variable)),
            "variables just large enough": (64, lambda folder: layers(folder, 64, 60, tf.Variable)),
            "small variables": (24, lambda folder: layers(folder, 24, 60, tf.Variable)),
            "constants in a function": (256, lambda folder: layers(folder, 256, 2, np.asarray)),
            "a frozen graph": (256, lambda folder: models.frozen(folder, 256, 3)),
        }
        for name, (width, export) in exports.items():
            with self.subTest(name):
                self.watch()
                folder = self.new_folder()
                export(folder)
                x = models.weights(0, 1, width)
                loads = [
                    self.bytes_of_load(folder / "model", lambda s, x=x: s.call(x=x))
                    for _ in range(2)
                ]
                (first, expected), (second, actual) = loads
                self.assertLess(second, first / 100)
                np.testing.assert_array_equal(actual["y"], expected["y"])

    def test_fetch_sets_share_a_frozen_graphs_constants(self):
        self.watch("--weight-cache-limit", "0")
        folder = self.new_folder()
        models.frozen(folder, 512, 2)
        x = models.weights(0, 1, 512)
        sent, _ = self.bytes_of_load(
            folder / "model", lambda s: [s.call(x=x), s.run(["Tanh"], {"Placeholder": x})]
        )
        self.assertTrue(2 * MIB < sent < 2.1 * MIB, sent)

    def test_an_update_never_reaches_the_cache_or_another_session(self):
        self.watch()
        folder = self.new_folder()
        models.module(folder)
        x = models.weights(0, 2, models.WIDTH)
        with EAGERD.load(folder / "model", self.target) as bystander:
            before = bystander.call(x=x)
            sent, (fresh, _, trained) = self.bytes_of_load(
                folder / "model", lambda s: [s.call(x=x), s.call("train", x=x), s.call(x=x)]
            )
            self.assertLess(sent, models.WIDTH**2 * 4)
            self.assertFalse(np.allclose(trained["y"], before["y"]))
            _, later = self.bytes_of_load(folder / "model", lambda s: s.call(x=x))
            self.assert_same([fresh, bystander.call(x=x), later], [before] * 3)

    def test_the_least_recently_used_go_at_the_limit(self):
        self.watch("--weight-cache-limit", "2500KiB")
        a, b, c = [one_variable(self.new_folder(), seed, MIB) for seed in range(3)]
        uploaded = [self.bytes_of_load(model)[0] > MIB for model in [a, b, a, c, a, b]]
        self.assertEqual(uploaded, [True, True, False, True, False, True])

    def test_the_cache_gives_way(self):
        self.watch("--cpu-memory-limit", "16MiB", "--weight-cache-limit", "16MiB")
        a, b = [one_variable(self.new_folder(), seed, 10 * MIB) for seed in range(2)]
        self.bytes_of_load(a)
        self.assertLess(self.bytes_of_load(a)[0], MIB)
        self.assertLess(self.worker.memory_in_use(), MIB)
        # There is room for neither a second model nor a copy of this one.
        _, result = self.bytes_of_load(b, lambda session: session.call(x=np.float32(1)))
        original = models.weights(1, 1)[0]
        self.assertEqual(result["first"], original + 1)
        _, result = self.bytes_of_load(b, lambda session: session.call(x=np.float32(0)))
        self.assertEqual(result["first"], original)

    def test_a_model_that_does_not_fit_leaves_the_worker_serving(self):
        self.watch("--cpu-memory-limit", "4MiB")
        with self.assertRaisesRegex(tf.errors.ResourceExhaustedError, "out of CPU memory"):
            EAGERD.load(one_variable(self.new_folder(), 0, 5 * MIB), self.target)
        self.compare(one_variable(self.new_folder(), 0, MIB), lambda s: s.call(x=np.float32(1)))

    def test_only_the_worker_expands_a_constant_that_repeats_a_value(self):
        self.watch("--cpu-memory-limit", "4MiB")
        with tf.Graph().as_default() as graph:
            tf.constant(0.0, name="numbers")
            path = tf.constant("a", name="path")
            tf.raw_ops.RestoreV2(
                prefix=path, tensor_names=["v"], shape_and_slices=[""], dtypes=[tf.int32]
            )
        graph_def = graph.as_graph_def()
        numbers, paths = [node.attr["value"].tensor for node in graph_def.node[:2]]
        numbers.float_val[:] = range(5000)
        for tensor in [numbers, paths]:
            tensor.tensor_shape.dim.add().size = 1 << 26
        with EAGERD.open(tf.Graph(), self.target) as session:
            session.extend(graph_def)
            for fetch in ["numbers", "RestoreV2"]:
                Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
                before = peak_memory()
                with self.assertRaisesRegex(tf.errors.ResourceExhaustedError, "out of CPU memory"):
                    session.run([fetch])
                self.assertLess(peak_memory() - before, 100 * MIB)

    def test_older_workers_get_plain_uploads(self):
        folder = self.new_folder()
        models.module(folder)
        x = models.weights(0, 2, models.WIDTH)
        for version in [1, 2]:
            self.watch(newest_version=version)
            self.compare(folder / "model", lambda session: session.call(x=x))
            kinds = {kind for kind, _ in self.proxy.commands}
            self.assertLessEqual({proxy.UPLOAD, proxy.ADD_FUNCTION}, kinds)
            self.assertFalse({proxy.RECALL, proxy.ADD_FUNCTIONS} & kinds)
            for kind, upload in self.proxy.commands:
                if kind == proxy.UPLOAD:
                    self.assertLessEqual(dict(proxy.fields(upload)).keys(), {1, 2, 3})

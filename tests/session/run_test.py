"""TF_SessionRun, with TensorFlow's own sessions as the oracle."""

import ctypes
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import tensorflow as tf

from tests.graph.api import Port, c_array, c_type, lend, prototypes
from tests.interop import cluster
from tests.session import comparison
from tests.session.api import EAGERD, TENSORFLOW
from tests.session.comparison import outcome

v1 = tf.compat.v1
X = np.float32([1, 2, 3])


def arithmetic():
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None], name="x")
        double = tf.multiply(x, 2, name="double")
        tf.add(double, v1.placeholder_with_default(1.0, [], name="bias"), name="y")
        tf.split(double, 3, name="parts")
        tf.gather(x, v1.placeholder(tf.int32, name="index"), name="pick")
        words = v1.placeholder(tf.string, name="words")
        tf.add(words, "!", name="shout")
        tf.constant(np.arange(30000, dtype=np.float32), name="large")
    return graph


def endless():
    with tf.Graph().as_default() as graph:
        limit = v1.placeholder(tf.int64, [], name="limit")
        start = tf.constant(0, tf.int64)
        tf.identity(tf.while_loop(lambda i: i < limit, lambda i: [i + 1], [start])[0], name="count")
    return graph


class OnAnyWorker:
    def test_feeds_and_fetches(self):
        words = np.array([[b"", b"a\0b"], [b"\xff" * 100_000, b"c"]], object)
        self.compare(
            arithmetic(),
            lambda session: [
                session.run(["y"], {"x": X}),
                session.run(["y"], {"x": np.float32([])}),
                session.run(["y"], {"x": X, "bias": np.float32(5)}),
                session.run(["y"], {"double": X}),
                session.run(["double", "y", "y"], {"x": X}),
                session.run(["parts:2", "parts:1"], {"x": X, "parts:0": X}),
                session.run(["shout", "large"], {"words": words, "x": X}),
                session.run([], {"x": X}, ["y", "y"]),
                session.run(["y"], {"x": np.ones([300, 300], np.float32)}),
            ],
        )

    def test_what_is_fed_can_be_fetched(self):
        with EAGERD.open(arithmetic(), self.target) as session:
            results = session.run(["x", "parts:0", "parts:1"], {"x": X, "parts:0": -X})
            self.assert_same(results, [X, -X, 2 * X[1:2]])

    def test_bad_runs_have_tensorflows_codes_and_lose_nothing(self):
        outcomes = self.compare(
            arithmetic(),
            lambda session: [
                outcome(session.run, ["y"]),
                outcome(session.run, ["y"], {"x": np.int32([1])}),
                outcome(session.run, ["y"], [("x", X), ("x", X)]),
                outcome(session.run, [], {"x": X}),
                outcome(session.run, ["y", "pick"], {"x": X, "index": np.int32(3)}),
                outcome(session.run, [], {"x": X, "index": np.int32(3)}, ["pick"]),
                outcome(session.run, ["y"], {"x": X}, options=b"\xff"),
                outcome(session.run, ["parts:3"], {"x": X}),
                session.run(["y", "pick"], {"x": X, "index": np.int32(2)}),
                session.close(),
                outcome(session.run, ["y"], {"x": X}),
            ],
        )
        self.assertEqual(outcomes[:7], ["InvalidArgumentError"] * 7)
        self.assertEqual(outcomes[-1], "CancelledError")

    def test_state_outlasts_runs_and_fetch_sets(self):
        with tf.Graph().as_default() as graph:
            for name, is_resource in [("old", False), ("new", True)]:
                variable = v1.Variable([1.0, 2.0], name=name, use_resource=is_resource)
                tf.identity(variable, name=f"{name}_value")
                tf.group(v1.assign_add(variable, [10.0, 20.0]), name=f"{name}_step")
            for name, by_node in [("private", False), ("public", True)]:
                table = tf.raw_ops.HashTableV2(
                    key_dtype=tf.string, value_dtype=tf.int64, use_node_name_sharing=by_node
                )
                fill = tf.raw_ops.LookupTableImportV2(
                    table_handle=table, keys=["a"], values=np.int64([len(name)])
                )
                graph.add_to_collection("fills", fill)
                tf.raw_ops.LookupTableFindV2(
                    table_handle=table, keys=["a", "b"], default_value=np.int64(-1), name=name
                )
            tf.group(v1.global_variables_initializer(), graph.get_collection("fills"), name="start")
        self.compare(
            graph,
            lambda session: [
                [outcome(session.run, [name]) for name in ["old_value", "private"]],
                session.run(targets=["start"]),
                session.run(targets=["old_step"]),
                session.run(["old_value"], targets=["new_step"]),
                session.run(targets=["old_step", "new_step"]),
                session.run(["new_value", "old", "private", "public"]),
            ],
        )

    def test_control_flow_of_both_kinds_with_large_constants(self):
        table = np.arange(10000, dtype=np.float32)
        self.addCleanup(v1.enable_control_flow_v2)
        for choose in [v1.disable_control_flow_v2, v1.enable_control_flow_v2]:
            choose()
            with self.subTest(choose.__name__), tf.Graph().as_default() as graph:
                n = v1.placeholder(tf.int32, [], name="n")
                _, total = tf.while_loop(
                    lambda i, _, n=n: i < n, lambda i, s: [i + 1, s + tf.gather(table, i)], [0, 0.0]
                )
                tf.identity(
                    tf.cond(n > 3, lambda t=total: t, lambda n=n: tf.gather(-table, n)), name="y"
                )
                self.compare(graph, lambda s: [s.run(["y"], {"n": np.int32(n)}) for n in [2, 9]])

    def test_saved_devices_do_not_matter(self):
        devices = ["/job:ps/task:3", "/gpu:7", "/job:w/device:CPU:0", "/device:TPU:0", "/cpu:5"]
        with tf.Graph().as_default() as graph:
            total = v1.placeholder(tf.float32, name="x")
            for device in devices:
                with tf.device(device):
                    total = total + v1.Variable(1.0, use_resource=True)
            tf.identity(total, name="y")
            v1.global_variables_initializer()
        with EAGERD.open(graph, self.target) as session:
            session.run(targets=["init"])
            self.assert_same(session.run(["y"], {"x": X}), [X + len(devices)])


class OnEagerd(OnAnyWorker, comparison.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        (cls.worker,) = cls.start(cluster.Eagerd())
        cls.target = cls.worker.address

    def test_a_seeded_node_has_one_sequence(self):
        with tf.Graph().as_default() as graph:
            for name in ["a", "b"]:
                tf.raw_ops.RandomUniform(shape=[2], dtype=tf.float32, seed=1, seed2=2, name=name)
        runs = [["a"], ["a", "b"], ["b"], ["b", "a"], ["a"]]
        draws = self.compare(graph, lambda session: [session.run(run) for run in runs])
        self.assertFalse(np.array_equal(draws[0][0], draws[1][0]))

    def test_the_graph_may_grow_change_and_be_deleted(self):
        with tf.Graph().as_default() as more:
            tf.square(v1.placeholder(tf.float32, name="source"), name="square")
        with EAGERD.open(arithmetic(), self.target) as session:
            self.assert_same(session.run(["y"], {"x": X}), [2 * X + 1])
            session.extend(more.as_graph_def(), {"source": "y"})
            self.assert_same(session.run(["square"], {"x": X}), [(2 * X + 1) ** 2])
            EAGERD.UpdateEdge(session.graph, session.find("x"), session.find("y"))
            self.assert_same(session.run(["square"], {"x": X}), [(X + 1) ** 2])
            large = session.find("large")
            EAGERD.DeleteGraph(session.graph)
            session.graph = None
            self.assertEqual(session.run([large])[0][-1], 29999)

    def test_an_empty_graph_and_a_bad_target(self):
        with EAGERD.open(tf.Graph(), self.target) as ours, TENSORFLOW.open(tf.Graph()) as theirs:
            self.assertEqual(outcome(ours.run), outcome(theirs.run))
        for library in [EAGERD, TENSORFLOW]:
            options = library.NewSessionOptions()
            library.SetTarget(options, b"nowhere")
            with self.assertRaisesRegex(tf.errors.NotFoundError, "nowhere"):
                library.NewSession(library.NewGraph(), options)
            with self.assertRaises(tf.errors.InvalidArgumentError):
                library.SetConfig(options, b"\xff", 1)

    def test_bad_pointers_are_refused(self):
        with EAGERD.open(arithmetic()) as session, EAGERD.open(arithmetic()) as other:
            for fetch in [other.find("large"), Port(None, 0)]:
                self.assertEqual(outcome(session.run, [fetch]), "InvalidArgumentError")
            with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "feed 0.*NULL"):
                session.run(["y"], {"x": ctypes.c_void_p()})
            with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "must be empty"):
                session.run(["large"], metadata=lend(b"full"))

    def test_null_arguments(self):
        functions = prototypes("c_api_session.h")
        self.assertIn("TF_Run", functions)
        for name, (_, parameters) in functions.items():
            nulls = [c_type(kind)() for kind in parameters if kind != "TF_Status*"]
            result = outcome(getattr(EAGERD, name.removeprefix("TF_")), *nulls)
            if "TF_Status*" in parameters and not name.startswith("TF_Delete"):
                self.assertEqual(result, "InvalidArgumentError", name)

    def test_the_target_wins_over_the_variable(self):
        nobody = cluster.free_address()
        self.enterContext(mock.patch.dict(os.environ, EAGERD_TARGET=nobody))
        with EAGERD.open(arithmetic(), self.target) as session:
            self.assert_same(session.run(["y"], {"x": X}), [2 * X + 1])
        os.environ["EAGERD_CONNECT_TIMEOUT"] = "0.2"
        with self.assertRaisesRegex(tf.errors.UnavailableError, nobody):
            EAGERD.open(arithmetic())

    def test_devices(self):
        config = v1.ConfigProto(device_count={"CPU": 2, "GPU": 0})
        self.assertEqual(len(self.compare(arithmetic(), lambda s: s.devices(), config=config)), 2)

    def test_a_fetched_resource_can_be_fed(self):
        with tf.Graph().as_default() as graph:
            v1.Variable(7.0, name="v", use_resource=True)
            handle = v1.placeholder(tf.resource, name="handle")
            tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32, name="read")
        with EAGERD.open(graph, self.target) as session, EAGERD.open(graph, self.target) as other:
            ours, theirs = [each.run(["v"], targets=["v/Assign"])[0] for each in [session, other]]
            self.assertEqual(session.run(["read"], {"handle": ours})[0], 7)
            foreign = outcome(session.run, ["read"], {"handle": theirs})
            self.assertEqual(foreign, "InvalidArgumentError")

    def test_a_trace_has_the_nodes_of_its_own_run(self):
        traced = v1.RunOptions(trace_level=v1.RunOptions.FULL_TRACE).SerializeToString()
        with EAGERD.open(arithmetic(), self.target) as session:

            def nodes(fetch, feeds, options):
                buffer = EAGERD.NewBuffer()
                session.run([fetch], feeds, options=options, metadata=buffer)
                stats = v1.RunMetadata.FromString(EAGERD.take(buffer)).step_stats
                return {node.node_name for device in stats.dev_stats for node in device.node_stats}

            self.assertIn("pick", nodes("pick", {"x": X, "index": np.int32(0)}, traced))
            self.assertEqual(nodes("pick", {"x": X, "index": np.int32(0)}, None), set())
            self.assertEqual(nodes("shout", {"words": b"a"}, traced) & {"pick", "shout"}, {"shout"})

    def test_time_limits(self):
        forever, brief = {"limit": np.int64(2**62)}, {"limit": np.int64(3)}
        limited = v1.RunOptions(timeout_in_ms=30).SerializeToString()
        ample = v1.RunOptions(timeout_in_ms=10**6).SerializeToString()
        outcomes = self.compare(
            endless(),
            lambda session: [
                outcome(session.run, ["count"], forever),
                outcome(session.run, ["count"], forever, options=limited),
                session.run(["count"], brief, options=ample),
            ],
            config=v1.ConfigProto(operation_timeout_in_ms=50),
        )
        self.assertEqual(outcomes[:2], ["DeadlineExceededError"] * 2)

    def test_closing_cancels_the_runs(self):
        with EAGERD.open(endless(), self.target) as session, ThreadPoolExecutor() as threads:
            session.run(["count"], {"limit": np.int64(1)})
            forever = {"limit": np.int64(2**62)}
            runs = [threads.submit(outcome, session.run, ["count"], forever) for _ in range(3)]
            closer = threading.Timer(0.3, session.close)
            closer.start()
            self.assertEqual([run.result() for run in runs], ["CancelledError"] * 3)
            closer.join()

    def test_threads_share_a_session_through_more_fetch_sets_than_it_keeps(self):
        with tf.Graph().as_default() as graph:
            x = v1.placeholder(tf.int64, name="x")
            for i in range(20):
                tf.add(x, i, name=f"plus_{i}")
            counter = v1.Variable(np.int64(0), name="counter", use_resource=True)
            tf.group(counter.assign_add(1, read_value=False), name="count")
            tf.identity(counter, name="total")
        with EAGERD.open(graph, self.target) as session, ThreadPoolExecutor(8) as threads:

            def run(number):
                offsets = [number % 20, number // 20 % 20]
                value = np.full(number * 17, number, np.int64)
                results = session.run([f"plus_{i}" for i in offsets], {"x": value}, ["count"])
                self.assert_same(results, [value + i for i in offsets])

            session.run(targets=["counter/Assign"])
            list(threads.map(run, range(800)))
            self.assertEqual(session.run(["total"])[0], 800)

    def test_deprecated_sessions(self):
        whole = arithmetic().as_graph_def()
        names = [node.name for node in whole.node]
        parts = [whole.node[: names.index("double")], whole.node[names.index("double") :]]

        def play(library, target):
            session = library.NewDeprecatedSession(library.options(target))
            for nodes in parts:
                data = v1.GraphDef(node=nodes, versions=whole.versions).SerializeToString()
                library.ExtendGraph(session, data, len(data))

            def run(fetch, target):
                result = (ctypes.c_void_p * 1)()
                x, y, z = [c_array(ctypes.c_char_p, [name]) for name in [b"x:0", fetch, target]]
                feed = c_array(ctypes.c_void_p, [library.tensor(X)])
                library.Run(session, None, x, feed, 1, y, result, 1, z, 1, None)
                return library.take_value(result[0])

            runs = [(b"y", b"parts"), (b"parts:1", b"y"), (b"none", b"y"), (b"y", b"none")]
            outcomes = [outcome(run, *names) for names in runs]
            library.CloseDeprecatedSession(session)
            library.DeleteDeprecatedSession(session)
            return outcomes

        self.assert_same(play(EAGERD, self.target), play(TENSORFLOW, ""))


class OnAStockWorker(OnAnyWorker, comparison.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.target = cls.start(cluster.StockServer())[0].address

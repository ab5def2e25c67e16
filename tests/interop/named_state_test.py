"""State that ops find by name: lookup tables, and the reference variables of TensorFlow 1."""

import numpy as np
import tensorflow as tf

from tests.interop import cluster

v1 = tf.compat.v1
WORKER = cluster.device(0)


def setUpModule():
    cluster.connect(worker=cluster.start_for_module(cluster.Eagerd(), cluster.Eagerd()))


def vocabulary(**options):
    words = tf.lookup.KeyValueTensorInitializer(["a", "b", "c"], tf.constant([0, 1, 2], tf.int64))
    return tf.lookup.StaticHashTable(words, default_value=-1, **options)


class TableTest(cluster.TestCase):
    def test_eagerly_in_a_function_and_in_a_dataset(self):
        for is_anonymous in [False, True]:
            with self.subTest(is_anonymous=is_anonymous), tf.device(WORKER):
                table = vocabulary(experimental_is_anonymous=is_anonymous)
                self.assertEqual(table.resource_handle.device, WORKER)
                words = tf.constant([["c", "z"], ["a", "b"]])
                expected = [[2, -1], [0, 1]]
                self.assertEqual(table.lookup(words).numpy().tolist(), expected)
                self.assertEqual(tf.function(table.lookup)(words).numpy().tolist(), expected)
                rows = tf.data.Dataset.from_tensor_slices(words).map(table.lookup)
                self.assertEqual([row.numpy().tolist() for row in rows], expected)
                self.assertEqual(table.size().numpy(), 3)
                keys, values = (each.numpy() for each in table.export())
                self.assertEqual(dict(zip(keys, values, strict=True)), {b"a": 0, b"b": 1, b"c": 2})

    def test_from_a_function_on_another_task(self):
        with tf.device(cluster.device(1)):
            table = vocabulary()
        with tf.device(WORKER):
            found = tf.function(lambda words: table.lookup(words) * 10)(tf.constant(["b", "?"]))
        self.assertEqual(found.numpy().tolist(), [10, -10])


def training_graph(variable_device):
    """A line is fitted by gradient descent, with lowered control flow that updates a variable."""
    graph = tf.Graph()
    v1.disable_control_flow_v2()
    try:
        with graph.as_default():
            with tf.device(variable_device):
                weights = v1.Variable([1.0, -1.0], use_resource=False, name="weights")
                doubled = v1.Variable(weights * 2, use_resource=False, name="doubled")
                count = v1.Variable(0, use_resource=False, name="count")
            x = v1.placeholder(tf.float32, [None, 2], name="x")
            loss = tf.reduce_mean(tf.square(tf.reduce_sum(x * weights, 1) - 3), name="loss")
            v1.train.GradientDescentOptimizer(0.05).minimize(loss, count, [weights], name="train")

            def count_once(i):
                with tf.control_dependencies([v1.assign_add(count, 100)]):
                    return i + 1

            with tf.control_dependencies([tf.while_loop(lambda i: i < 3, count_once, [0])[0]]):
                tf.identity(count, name="looped")
            is_large = tf.reduce_sum(x) > 0
            tf.identity(
                tf.cond(is_large, lambda: v1.assign_sub(doubled, [1.0, 1.0]), lambda: -doubled),
                name="branched",
            )
            v1.variables_initializer([weights, doubled, count], name="init")
    finally:
        v1.enable_control_flow_v2()
    return graph.as_graph_def()


X = np.array([[1, 2], [3, -1]], np.float32)
RUNS = [
    ([], "init"),
    *[([X], name) for name in ["loss:0", "train", "train", "loss:0", "branched:0"]],
    ([-X], "branched:0"),
    *[([], name) for name in ["weights/read:0", "looped:0", "count/read:0"]],
]


class ReferenceVariableTest(cluster.TestCase):
    def test_functions_of_one_graph_share_variables_as_a_session_does(self):
        with tf.Graph().as_default():
            tf.import_graph_def(training_graph(None), name="")
            with v1.Session() as session:
                expected = [
                    session.run(name, dict(zip(["x:0"], fed, strict=False))) for fed, name in RUNS
                ]

        for variable_device in [None, cluster.device(1)]:
            with self.subTest(variable_device=variable_device):
                graph = training_graph(variable_device)
                imported = v1.wrap_function(lambda g=graph: tf.import_graph_def(g, name=""), [])
                with tf.device(WORKER):
                    with self.assert_remote_error(tf.errors.FailedPreconditionError, "weights"):
                        imported.prune([], "weights/read:0")().numpy()
                    for (fed, name), answer in zip(RUNS, expected, strict=True):
                        fetch = imported.graph.as_graph_element(name)
                        result = imported.prune(["x:0"][: len(fed)], fetch)(*map(tf.constant, fed))
                        if answer is not None:
                            np.testing.assert_allclose(result, answer, rtol=1e-6, err_msg=name)

"""Workers that come, go and restart under a stock client."""

import threading

import tensorflow as tf
from tensorflow.python.eager import context

from tests.interop import cluster


def on(task, make):
    with tf.device(cluster.device(task)):
        return make()


class MembershipTest(cluster.TestCase):
    def setUp(self):
        self.workers = self.start(cluster.Eagerd(), cluster.Eagerd())
        self.client = cluster.free_address()
        cluster.disconnect()

    def server_def(self, workers):
        tasks = {"localhost": [self.client], "worker": [worker.address for worker in workers]}
        cluster_def = tf.train.ClusterSpec(tasks).as_cluster_def()
        return tf.train.ServerDef(cluster=cluster_def, job_name="localhost", protocol="grpc")

    def connect(self, workers, **options):
        context.context().set_server_def(self.server_def(workers), **options)

    def update(self, workers):
        context.update_server_def(self.server_def(workers))

    def test_handles_and_functions_outlive_changes_to_the_cluster(self):
        self.connect(self.workers[:1])
        variable, double = on(0, lambda: tf.Variable(1.0)), tf.function(lambda x: x * 2)
        self.assertEqual(on(0, lambda: double(variable)).numpy(), 2)

        self.update(self.workers)
        added = on(1, lambda: double(variable) + tf.ones([1 << 18]))
        self.assertEqual(on(0, lambda: variable.assign_add(added[0])).numpy(), 4)
        self.update(self.workers)
        self.assertEqual(added.numpy()[0], 3)

        self.update(self.workers[:1])
        self.assertEqual(on(0, lambda: double(variable)).numpy(), 8)
        self.assertTrue(cluster.eventually(lambda: self.workers[1].memory_in_use() == 0))

    def test_a_restarted_worker_fails_old_handles_and_can_be_taken_back(self):
        self.connect(self.workers)
        kept, lost = on(0, lambda: tf.Variable(1.0)), on(1, lambda: tf.ones([]) + 1)
        double = tf.function(lambda x: x * 2)
        self.assertEqual(on(1, lambda: double(kept) + lost).numpy(), 4)
        name = "/job:worker/replica:0/task:1"

        self.workers[1].kill()
        self.assertFalse(context.check_alive(name))
        with self.assertRaises(tf.errors.UnavailableError):
            on(1, lambda: lost + 1).numpy()
        with self.assertRaisesRegex(tf.errors.UnavailableError, name):
            on(0, lambda: double(lost)).numpy()

        self.workers[1].start()
        self.assertTrue(cluster.eventually(lambda: context.check_alive(name)))
        with self.assertRaisesRegex(tf.errors.AbortedError, "restarted"):
            on(1, lambda: lost + 1).numpy()

        self.update(self.workers)
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "restarted"):
            on(1, lambda: lost + 1).numpy()
        made = on(1, lambda: double(kept))
        self.assertEqual(on(0, lambda: double(made) + made).numpy(), 6)

    def test_only_a_function_that_needs_the_client_dials_it(self):
        server_def = self.server_def(self.workers)
        server_def.port = int(cluster.free_address().split(":")[1])  # Not where it says it is.
        context.context().set_server_def(server_def)
        variable = on(1, lambda: tf.Variable(2.0))
        scale = tf.function(lambda x: x * variable)
        self.assertEqual(on(0, lambda: scale(tf.constant(3.0))).numpy(), 6)

        add = tf.function(lambda x: on(0, lambda: x + variable))
        with self.assertRaisesRegex(tf.errors.UnavailableError, self.client):
            add(tf.constant(3.0)).numpy()

    def test_an_idle_client_keeps_its_context_alive(self):
        self.connect(self.workers, keep_alive_secs=4)
        value = on(0, lambda: tf.ones([]) + 1)
        self.assertFalse(cluster.eventually(lambda: "expired" in self.workers[0].output(), 6))
        self.assertEqual(value.numpy(), 2)

    def test_a_waiting_client_keeps_its_context_alive_during_a_long_op(self):
        self.connect(self.workers, keep_alive_secs=3)
        endless = tf.function(lambda x: tf.while_loop(lambda x: x >= 0, lambda x: [x * 1], [x]))
        killer = threading.Timer(4, self.workers[0].kill)
        killer.start()
        with self.assertRaises(tf.errors.UnavailableError):
            on(0, lambda: endless(tf.ones([])))[0].numpy()
        killer.join()
        self.assertNotIn("expired", self.workers[0].output())

"""Stock TensorFlow's eager ops on an eagerd worker, in each of the client's modes."""

import os
import unittest.mock

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.framework import op_def_library

from tests.interop import cluster

WORKER = cluster.device()


class SyncTest(cluster.TestCase):
    environment = {}
    mode = context.SYNC

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.enterClassContext(unittest.mock.patch.dict(os.environ, cls.environment))
        (cls.worker,) = cls.start(cluster.Eagerd())

    def setUp(self):
        cluster.connect(worker=[self.worker])
        self.enterContext(context.execution_mode(self.mode))

    def test_the_worker_is_listed(self):
        self.assertIn(WORKER, [device.name for device in tf.config.list_logical_devices()])

    def test_ops_run_on_the_worker(self):
        a = np.arange(6, dtype=np.float32).reshape(2, 3)
        with tf.device(WORKER):
            product = tf.matmul(a, a, transpose_b=True)
            left, right = tf.split(product, 2, axis=1)
        self.assertEqual(right.device, WORKER)
        self.assertEqual(right.shape, [2, 1])
        np.testing.assert_array_equal(np.hstack([left, right]), a @ a.T)

    def test_values_of_every_kind_come_back(self):
        numbers = np.array([[0, 1, 2], [3, 4, 100]])
        types = [tf.bool, tf.int8, tf.uint8, tf.int16, tf.uint16, tf.int32, tf.uint32, tf.int64]
        types += [tf.uint64, tf.half, tf.bfloat16, tf.float32, tf.double]
        types += [tf.complex64, tf.complex128]
        values = [numbers.astype(dtype.as_numpy_dtype) for dtype in types]
        values += [np.float32(7), np.zeros([2, 0, 3]), np.array([b"", b"a\0\xff" * 99], object)]
        values += [np.array(b"", object), np.arange(3_000_000, dtype=np.float32)]
        for value in values:
            with self.subTest(dtype=value.dtype, shape=value.shape), tf.device(WORKER):
                result = tf.raw_ops.Identity(input=value)
                self.assertEqual((result.device, result.shape), (WORKER, value.shape))
                np.testing.assert_array_equal(result.numpy(), value)

    def test_a_host_transfer_needs_our_own_client(self):
        @tf.function
        def report(x):
            # The op has no Python function.
            op_def_library.apply_op("XlaSendToHost", input=x, key="loss")
            return x + 1

        with (
            self.assertRaisesRegex(tf.errors.UnimplementedError, "stock TensorFlow client"),
            tf.device(WORKER),
        ):
            report(tf.constant(1.0)).numpy()
        context.async_clear_error()

    def test_variables(self):
        with tf.device(WORKER):
            first, second = tf.Variable([1.0, 2.0]), tf.Variable([1.0, 2.0])
        first.assign_add([10.0, 20.0])
        before = first.read_value()
        first.scatter_update(tf.IndexedSlices([5.0], [1]))
        self.assertEqual(first.device, WORKER)
        self.assertEqual(first.numpy().tolist(), [11, 5])
        self.assertEqual(before.numpy().tolist(), [11, 22])
        self.assertEqual(second.numpy().tolist(), [1, 2])

    def test_gradient_tape(self):
        def gradients():
            weights = tf.Variable([[0.5, -1.0], [2.0, 0.25]])
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(tf.tanh(tf.constant([[0.25, 0.5]]) @ weights) ** 2)
            return tape.gradient(loss, weights)

        with tf.device(WORKER):
            remote = gradients()
        self.assertEqual(remote.device, WORKER)
        np.testing.assert_allclose(remote, gradients(), rtol=1e-5)

    def test_a_seeded_op_goes_on_with_its_sequence(self):
        def draws():
            return [tf.raw_ops.RandomUniform(shape=[3], dtype=tf.float32, seed=4) for _ in range(2)]

        with tf.device(WORKER):
            remote = draws()
        np.testing.assert_array_equal(remote, draws())

    def test_a_generator_gives_the_local_numbers(self):
        # An async client may remove a dropped trace before it has sent the call, so keep them.
        traced = tf.function(lambda generator: generator.uniform([3]))
        generators = []

        def draw():
            generator = tf.random.Generator.from_seed(7)
            generators.append(generator)
            generator.skip(5)
            draws = [generator.binomial([3, 2], [8.0, 90.0], 0.25), generator.uniform([3])]
            draws += [generator.uniform([3], 0, 99, tf.int32), generator.uniform_full_int([3])]
            draws += [generator.make_seeds(2), generator.split(2)[1].uniform([3])]
            draws += [traced(generator), generator.state.read_value()]
            return draws, [generator.normal([3]), generator.truncated_normal([3])]

        expected, expected_normals = draw()
        with tf.device(WORKER):
            draws, normals = draw()
            fresh = [tf.random.Generator.from_non_deterministic_state() for _ in range(2)]
        self.assertEqual({tensor.device for tensor in draws + normals}, {WORKER})
        np.testing.assert_equal([x.numpy() for x in draws], [x.numpy() for x in expected])
        np.testing.assert_allclose(normals, expected_normals, rtol=2e-6)
        self.assertNotEqual(*(generator.state.numpy().tolist() for generator in fresh))

    def test_an_op_with_no_scope_takes_a_remote_input(self):
        with tf.device(WORKER):
            remote = tf.range(3.0) + 1
        self.assertEqual((remote * 2).numpy().tolist(), [2, 4, 6])

    def test_a_function_sees_the_assignments_before_it(self):
        with tf.device(WORKER):
            variable, matrix = tf.Variable(0.0), tf.ones([400, 400])
        read = tf.function(lambda: variable + 0)
        for step in range(1, 30):
            with tf.device(WORKER):
                for _ in range(step % 3):
                    matrix @ matrix  # noqa: B018
                variable.assign(step)
            self.assertEqual(read().numpy(), step)
            variable.assign(-step)
            self.assertEqual(variable.numpy(), -step)

    def test_dropped_tensors_are_freed(self):
        def tensors_held():
            """The client's cache of small constants keeps a few bytes more."""
            return self.worker.memory_in_use() // (4 << 20)

        self.assertTrue(cluster.eventually(lambda: tensors_held() == 0))
        with tf.device(WORKER):
            for _ in range(50):
                last = tf.ones([1 << 20]) + 1  # The client does not wait for any of these.
        context.async_wait()
        self.assertTrue(cluster.eventually(lambda: tensors_held() == 1))
        del last
        self.assertTrue(cluster.eventually(lambda: tensors_held() == 0))

    def test_an_op_that_eagerd_lacks_fails_with_its_name_type_and_device(self):
        two, traced = tf.constant(2, tf.float64), tf.function(tf.math.zeta)
        failures = [
            (f"Zeta.*float64 on {WORKER}", lambda: tf.math.zeta(two, two)),
            (f"Zeta.*float64 on {WORKER}", lambda: traced(two, two)),
            (f"AdjustHue.*float32.* on {WORKER}", lambda: tf.image.adjust_hue([[[1.0] * 3]], 0.5)),
            (
                f"{WORKER}: Cast.*float8_e5m2",
                lambda: tf.cast(two, tf.dtypes.experimental.float8_e5m2),
            ),
        ]
        for words, run in failures:
            with self.assert_remote_error(tf.errors.OpError, words), tf.device(WORKER):
                result = run()
                context.context().executor.wait()
                result.numpy()

    def test_a_failed_op_says_why_and_older_handles_stay(self):
        with tf.device(WORKER):
            table = tf.range(3) * 2
        executor = context.context().executor
        failures = [
            (tf.errors.InvalidArgumentError, "7", lambda: tf.gather(table, [7])),
            (tf.errors.NotFoundError, "Zeta", lambda: tf.math.zeta(2.0, 1.0)),
            (tf.errors.ResourceExhaustedError, "memory", lambda: tf.fill([1 << 20] * 2, 1.0)),
        ]
        for error, words, run in failures:
            with self.subTest(words):
                with self.assert_remote_error(error, words), tf.device(WORKER):
                    result = run()
                    executor.wait()  # In async mode, a read would only be cancelled.
                    result.numpy()
                with tf.device(WORKER):
                    self.assertEqual((table + 1).numpy().tolist(), [1, 3, 5])


class AsyncTest(SyncTest):
    mode = context.ASYNC


class UnstreamedTest(SyncTest):
    environment = {"TF_ENABLE_EAGER_CLIENT_STREAMING_ENQUEUE": "False"}

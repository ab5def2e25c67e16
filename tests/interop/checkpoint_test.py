"""Checkpoints pass both ways between eagerd and local TensorFlow, which share a folder."""

import contextlib
import os
import tempfile
import unittest
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.distribute import sharded_variable
from tensorflow.python.eager import context

from tests.interop import cluster

LOCAL = None
REAL_TYPES = [
    tf.float16,
    tf.bfloat16,
    tf.float32,
    tf.float64,
    tf.int8,
    tf.int16,
    tf.int32,
    tf.int64,
]
TYPES = [
    *REAL_TYPES,
    tf.uint8,
    tf.uint16,
    tf.uint32,
    tf.uint64,
    tf.complex64,
    tf.complex128,
    tf.bool,
]


def setUpModule():
    global FOLDER
    folder = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(folder.cleanup)
    FOLDER = folder.name
    workers = [cluster.Eagerd("--data-dir", FOLDER) for _ in range(2)]
    cluster.connect(worker=cluster.start_for_module(*workers))


@contextlib.contextmanager
def on(task):
    """Its end waits, since the client does not for a remote op that has no result."""
    with tf.device(cluster.device(job="localhost") if task is LOCAL else cluster.device(task)):
        yield
    context.async_wait()


def variables(tasks, seed):
    """One of each type, dealt to the tasks in turn."""
    numbers = np.random.default_rng(seed).integers(0, 100, size=(len(TYPES), 3, 2))
    values = [each.astype(dtype.as_numpy_dtype) for each, dtype in zip(numbers, TYPES, strict=True)]
    values += [[b"", b"\0\xff%d" % seed, b"x" * 300], np.zeros((0, 2)), float(seed)]
    made = []
    for number, value in enumerate(values):
        with on(tasks[number % len(tasks)]):
            made.append(tf.Variable(value))
    return made


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*"))


class CheckpointTest(cluster.TestCase):
    def setUp(self):
        self.folder = tempfile.mkdtemp(dir=FOLDER)
        self.prefix = os.path.join(self.folder, "model")

    def assert_same(self, restored, saved):
        self.assertEqual(len(restored), len(saved))
        for ours, theirs in zip(restored, saved, strict=True):
            np.testing.assert_array_equal(ours.numpy(), theirs.numpy(), strict=True)

    def test_every_type_between_any_tasks(self):
        for seed, (source, target) in enumerate(
            [([0], [LOCAL]), ([LOCAL], [0]), ([0, 1], [LOCAL]), ([LOCAL], [0, 1]), ([1, 0], [0, 1])]
        ):
            with self.subTest(source=source, target=target):
                saved, restored = variables(source, seed), variables(target, 99)
                prefix = f"{self.prefix}{seed}"
                with on(source[0]):
                    tf.train.Checkpoint(all=saved).write(prefix)
                with on(target[0]):
                    tf.train.Checkpoint(all=restored).read(prefix).assert_consumed()
                self.assert_same(restored, saved)
                self.assertTrue(os.path.exists(f"{prefix}.data-00000-of-{len(source):05}"))

    def test_a_manager_keeps_the_latest(self):
        with on(0):
            step = tf.Variable(0)
            manager = tf.train.CheckpointManager(tf.train.Checkpoint(step=step), self.folder, 2)
            for _ in range(3):
                step.assign_add(10)
                manager.save()
            manager.save(checkpoint_number=3)  # Over the last one.
            step.assign(-1)
            manager.restore_or_initialize()
            self.assertEqual(step.numpy(), 30)
        suffixes = [".data-00000-of-00001", ".index"]
        expected = [f"ckpt-{number}{suffix}" for number in [2, 3] for suffix in suffixes]
        self.assertEqual(files_in(self.folder), ["checkpoint", *expected])
        self.assertEqual(tf.train.load_variable(self.folder, "step/.ATTRIBUTES/VARIABLE_VALUE"), 30)

    def test_a_keras_model_and_its_optimizer(self):
        def trained(task, seed):
            with on(task):
                keras.utils.set_random_seed(seed)
                layers = [keras.layers.Dense(5), keras.layers.BatchNormalization()]
                model = keras.Sequential([keras.Input((3,)), *layers])
                model.compile(keras.optimizers.Adam(), "mse")
                model.optimizer.build(model.trainable_variables)
                steps = [keras.random.normal(each.shape) for each in model.trainable_variables]
                model.optimizer.apply(steps)
            return model

        for source, target in [(0, LOCAL), (LOCAL, 1)]:
            saved, restored = trained(source, 1), trained(target, 2)
            with on(source):
                tf.train.Checkpoint(model=saved, optimizer=saved.optimizer).write(self.prefix)
            with on(target):
                tf.train.Checkpoint(model=restored, optimizer=restored.optimizer).read(self.prefix)
            self.assert_same(restored.variables, saved.variables)
            self.assert_same(restored.optimizer.variables, saved.optimizer.variables)

    def test_in_a_function(self):
        with on(0):
            value = tf.Variable([1.0, 2.0])
            checkpoint = tf.train.Checkpoint(value=value)
            tf.function(lambda: checkpoint.write(self.prefix))()
        saved = tf.train.load_variable(self.prefix, "value/.ATTRIBUTES/VARIABLE_VALUE")
        self.assertEqual(saved.tolist(), [1, 2])

    def test_the_files_are_the_bytes_that_tensorflow_writes(self):
        """Slices far into a tensor and odd names make keys of every form."""
        starts = [0, 63, 64, 8191, 8192, 2**20, 2**27, 2**34, 2**41, 2**48, 2**55, 2**62]
        slices = [f"{2**63 - 1} 1 {start},1:-" for start in starts]
        names = [b"\0sliced\xff"] * len(starts) + [b"words", b"list"]
        for task in [LOCAL, 0]:
            with on(task):
                tensors = [tf.constant([[number]]) for number in range(len(starts))]
                tensors.append(tf.constant(["", "a", "b" * 200]))
                tensors.append(tf.raw_ops.OptionalNone())
                tf.raw_ops.SaveV2(
                    prefix=f"{self.prefix}{task}",
                    tensor_names=names,
                    shape_and_slices=[*slices, "", ""],
                    tensors=tensors,
                )

        def entries(task):
            """Before the block that lists the others, whose keys are the writer's choice."""
            index = Path(f"{self.prefix}{task}.index").read_bytes()
            return index[: (index[-48] & 0x7F) + (index[-47] << 7)]

        self.assertGreater(len(entries(LOCAL)), 500)
        self.assertEqual(entries(0), entries(LOCAL))
        data = [Path(f"{self.prefix}{task}.data-00000-of-00001") for task in [0, LOCAL]]
        self.assertEqual(data[0].read_bytes(), data[1].read_bytes())

    def test_an_index_of_many_blocks(self):
        names = [f"layer/{number:04}/" + "weights" * 150 for number in range(700)]
        whole = [""] * len(names)
        for source, target in [(0, LOCAL), (LOCAL, 0)]:
            with on(LOCAL):
                tensors = [tf.constant(number) for number in range(len(names))]
            with on(source):
                tf.raw_ops.SaveV2(
                    prefix=self.prefix, tensor_names=names, shape_and_slices=whole, tensors=tensors
                )
            self.assertGreater(os.path.getsize(self.prefix + ".index"), 2 << 18)
            with on(target):
                restored = tf.raw_ops.RestoreV2(
                    prefix=self.prefix,
                    tensor_names=names,
                    shape_and_slices=whole,
                    dtypes=[tf.int32] * len(names),
                )
                self.assertEqual(tf.stack(restored).numpy().tolist(), list(range(len(names))))

    def test_a_sharded_variable_comes_back_divided_otherwise(self):
        def sharded(value, tasks):
            parts = []
            for task, part in zip(tasks, np.array_split(value, len(tasks)), strict=True):
                with on(task):
                    parts.append(tf.Variable(part))
            return sharded_variable.ShardedVariable(parts)

        table = np.arange(21, dtype=np.float32).reshape(7, 3)
        for source, target in [([0, 1], [LOCAL] * 3), ([LOCAL] * 3, [0, 1])]:
            with on(source[0]):
                tf.train.Checkpoint(table=sharded(table, source)).write(self.prefix)
            restored = sharded(np.zeros_like(table), target)
            with on(target[0]):
                tf.train.Checkpoint(table=restored).read(self.prefix)
            parts = [part.numpy() for part in restored.variables]
            np.testing.assert_array_equal(np.concatenate(parts), table)

    def test_a_path_outside_the_folder_is_refused(self):
        with (
            tempfile.TemporaryDirectory() as elsewhere,
            self.assert_remote_error(tf.errors.PermissionDeniedError, "--data-dir"),
            on(0),
        ):
            [restored] = tf.raw_ops.RestoreV2(
                prefix=os.path.join(elsewhere, "model"),
                tensor_names=["x"],
                shape_and_slices=[""],
                dtypes=[tf.float32],
            )
            restored.numpy()

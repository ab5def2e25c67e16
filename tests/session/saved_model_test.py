"""TF_LoadSessionFromSavedModel, with TensorFlow's own loader as the oracle."""

import contextlib
import functools
import os
import random
import re
import shutil
import tempfile
import unittest
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from tests.interop import cluster
from tests.session import comparison, models
from tests.session.api import EAGERD, TENSORFLOW
from tests.session.comparison import outcome

v1 = tf.compat.v1
X = models.weights(0, 2, models.WIDTH)
WORDS = np.array([b"c", b"4999", b"none"], object)


@functools.cache
def exported(export, *arguments):
    """Only the model is left, so that nothing can read the files that it was made from."""
    folder = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    export(folder, *arguments)
    for source in folder.glob("*.txt"):
        source.unlink()
    return folder / "model"


def save_number(prefix, value):
    tf.raw_ops.SaveV2(prefix=prefix, tensor_names=["v"], shape_and_slices=[""], tensors=[value])


def use_module(session):
    return [
        session.call(x=X),
        session.call("train", x=X),
        session.call(x=X),
        session.call("look_up", words=WORDS),
    ]


class OnAnyWorker:
    def test_keras(self):
        self.compare(exported(models.keras_model), lambda s: [s.call(x=X), s.call("serve", x=X)])

    def test_keras_with_text(self):
        text = np.array([[b"The Cat, sat"], ["é  far\n".encode()], [b""]], object)
        results = self.compare(exported(models.keras_text), lambda s: s.call(text=text))
        self.assertEqual(np.count_nonzero(results["ids"], axis=1).tolist(), [3, 2, 0])

    def test_module(self):
        model = exported(models.module)
        self.assertGreater(len(list(model.glob("variables/*.data-*"))), 2)
        results = self.compare(model, use_module)
        self.assertEqual(results[3]["second"].tolist(), [-1, 4999, -1])

    def test_version_1(self):
        for init_key in ["main_op", "legacy_init_op"]:
            model = exported(models.version_1, init_key)
            results = self.compare(model, lambda session: session.call(x=X, words=WORDS))
            self.assertEqual(results["ids"].tolist(), [2, -1, -1])

    def test_frozen(self):
        self.compare(exported(models.frozen), lambda session: session.call(x=X))


class OnAStockWorker(OnAnyWorker, comparison.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.target = cls.start(cluster.StockServer())[0].address


class OnAPrivateWorker(OnAnyWorker, comparison.TestCase):
    pass


class OnEagerd(OnAnyWorker, comparison.TestCase):
    """The worker has no --data-dir, so it can read no file."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.target = cls.start(cluster.Eagerd())[0].address

    def copy_of(self, *export):
        return Path(shutil.copytree(exported(*export), self.new_folder() / "model"))

    def edited(self, edit, *export):
        model = self.copy_of(*export)
        file = model / "saved_model.pb"
        saved = saved_model_pb2.SavedModel.FromString(file.read_bytes())
        edit(saved.meta_graphs[0])
        file.write_bytes(saved.SerializeToString())
        return model

    def assert_refused(self, model, error, words):
        graph = EAGERD.NewGraph()
        with self.assertRaisesRegex(error, re.escape(str(words))):
            EAGERD.load(model, self.target, graph=graph)
        # Loading needs an empty graph.
        with EAGERD.load(exported(models.frozen), self.target, graph=graph) as session:
            self.assertEqual(session.call(x=X)["y"].shape, X.shape)

    def test_tags_pick_a_meta_graph_which_comes_back_whole(self):
        for export in [(models.version_1, "main_op"), (models.module,)]:
            model = exported(*export)
            saved = saved_model_pb2.SavedModel.FromString((model / "saved_model.pb").read_bytes())
            for expected in saved.meta_graphs:
                tags = list(expected.meta_info_def.tags)[::-1]
                with EAGERD.load(model, self.target, tags) as session:
                    self.assertEqual(session.meta_graph, expected)

    def test_wrong_tags_folders_and_graphs(self):
        model = exported(models.frozen)
        for library in [EAGERD, TENSORFLOW]:
            for tags in [[], ["gpu"], ["serve", "train"]]:
                self.assertEqual(outcome(library.load, model, tags=tags), "NotFoundError")
            for folder in [model / "none", model / "saved_model.pb"]:
                with self.assertRaisesRegex(tf.errors.NotFoundError, str(folder)):
                    library.load(folder)
            with library.load(model) as session:
                again = outcome(library.load, model, graph=session.graph)
                self.assertEqual(again, "InvalidArgumentError")
        text = self.new_folder()
        (text / "saved_model.pbtxt").touch()
        self.assert_refused(text, tf.errors.UnimplementedError, "saved_model.pbtxt")

    def test_a_damaged_file_is_named(self):
        model = self.copy_of(models.module)
        # The last shard ends with the object graph, which a session never reads.
        patterns = ["saved_model.pb", "variables/*.index", "variables/*.data-00001-*"]
        for (file,) in map(model.glob, patterns):
            whole = file.read_bytes()
            garbled = bytes(byte ^ 0xFF for byte in whole[:64]) + whole[64:]
            for damaged in [b"", whole[: len(whole) // 2], whole[:-1], garbled]:
                with self.subTest(file=file.name, size=len(damaged)):
                    file.write_bytes(damaged)
                    self.assert_refused(model, tf.errors.DataLossError, file)
            file.write_bytes(whole)

    def test_a_missing_or_special_file_is_named(self):
        for pattern in ["saved_model.pb", "variables/*.data-00000-*", "assets/first.txt"]:
            model = self.copy_of(models.module)
            (file,) = model.glob(pattern)
            file.unlink()
            self.assert_refused(model, tf.errors.NotFoundError, file)
            os.mkfifo(file)
            self.assert_refused(model, tf.errors.FailedPreconditionError, file)

    def test_a_damaged_vocabulary_is_named(self):
        model = self.copy_of(models.module)
        file = model / "assets/first.txt"
        for text in [b"", b"a\n\nb\n", b"a\nb\na\n"]:
            file.write_bytes(text)
            error = getattr(tf.errors, outcome(TENSORFLOW.load, model))
            self.assert_refused(model, error, file)

    def test_a_mutated_model_gives_a_status(self):
        dice = random.Random(5)
        outcomes = set()
        for export in [(models.module,), (models.version_1, "main_op")]:
            model = self.copy_of(*export)
            file = model / "saved_model.pb"
            whole = file.read_bytes()
            # Most bytes are weights, so change the names that link the graph.
            places = [word.start() for word in re.finditer(rb"Restore|Assign|[Tt]able|Call", whole)]
            for _ in range(100):
                mutant = bytearray(whole)
                mutant[dice.choice(places) + dice.randrange(-12, 12)] = dice.randrange(128)
                file.write_bytes(mutant)
                try:
                    with EAGERD.load(model, self.target):
                        outcomes.add("loaded")
                except tf.errors.OpError as error:
                    self.assertIn(str(file), error.message)
                    self.assertNotIsInstance(error, tf.errors.InternalError)
                    outcomes.add("refused")
        self.assertEqual(outcomes, {"loaded", "refused"})

    def test_an_asset_may_not_lead_outside_but_a_link_may(self):
        def climb(meta_graph):
            meta_graph.asset_file_def[0].filename = "../../private.txt"

        model = self.edited(climb, models.module)
        (model.parent / "private.txt").write_text("private\n")
        self.assert_refused(model, tf.errors.PermissionDeniedError, "../../private.txt")

        model = self.copy_of(models.module)
        for name in ["assets", "variables"]:
            (model / name).rename(model.parent / name)
            (model / name).symlink_to(model.parent / name)
        self.compare(model, use_module)

    def test_a_constant_path_is_read_only_inside_the_folder(self):
        folder = self.new_folder()
        model = folder / "model"
        paths = {
            "inside": model / "inside.txt",
            "outside": folder / "outside.txt",
            "climbing": model / "../outside.txt",
            "sibling": folder / "model.txt",
        }

        def build():
            for name, path in paths.items():
                table = tf.raw_ops.HashTableV2(key_dtype=tf.string, value_dtype=tf.int64)
                tf.raw_ops.InitializeTableFromTextFileV2(
                    table_handle=table, filename=str(path), key_index=-2, value_index=-1, name=name
                )
            tf.raw_ops.RestoreV2(
                prefix=str(model), tensor_names=["v"], shape_and_slices=[""], dtypes=[tf.int32]
            )
            return {"x": tf.constant(0)}, {"y": tf.constant(0)}

        models.save_v1(folder, build)
        tf.raw_ops.SaveV2(prefix=str(model), tensor_names=["v"], shape_and_slices=[""], tensors=[1])
        for path in paths.values():
            path.write_text("word\n")
        with EAGERD.load(model, self.target) as session:
            session.run(targets=["inside"])
            for target in ["outside", "climbing", "sibling", "RestoreV2"]:
                with self.assertRaisesRegex(tf.errors.FailedPreconditionError, "neither fed nor"):
                    session.run(targets=[target])

    def test_a_fed_checkpoint_is_read_afresh_each_time(self):
        prefix = self.new_folder() / "saved"
        with tf.Graph().as_default() as graph:
            variable = v1.Variable(models.weights(0, 100, 100), name="v", use_resource=False)
            saver = v1.train.Saver()
        feeds = {saver.saver_def.filename_tensor_name: bytes(prefix)}
        restore = [saver.saver_def.restore_op_name]
        with EAGERD.open(graph, self.target) as session, v1.Session(graph=graph) as writer:
            with self.assertRaisesRegex(tf.errors.OpError, f"{prefix}.index' is not on"):
                session.run([], feeds, restore)
            for seed in [1, 2]:
                value = models.weights(seed, 100, 100)
                writer.run(variable.initializer, {variable.initial_value: value})
                saver.save(writer, str(prefix), write_meta_graph=False)
                session.run([], feeds, restore)
                self.assert_same(session.run(["v"]), [value])

    def test_what_the_worker_saved_is_restored_there(self):
        worker = cluster.Eagerd("--data-dir", str(self.new_folder()))
        self.addCleanup(worker.close)
        with tf.Graph().as_default() as graph:
            variable = v1.Variable(1.0, name="v", use_resource=False)
            v1.assign_add(variable, 1.0, name="step")
            saver = v1.train.Saver().saver_def
        feeds = {saver.filename_tensor_name: b"only/on/the/worker"}
        with EAGERD.open(graph, worker.address) as session:
            session.run(targets=["v/Assign"])
            session.run([saver.save_tensor_name], feeds)
            self.assertEqual(session.run(["step"])[0], 2)
            session.run([], feeds, [saver.restore_op_name])
            self.assertEqual(session.run(["v"])[0], 1)

    def test_a_save_that_an_older_local_checkpoint_would_hide_fails(self):
        self.enterContext(contextlib.chdir(self.new_folder()))
        worker = cluster.Eagerd("--data-dir", str(self.new_folder()))
        self.addCleanup(worker.close)
        with tf.Graph().as_default() as graph:
            v1.Variable(1.0, name="v", use_resource=False)
            savers = [v1.train.Saver(sharded=sharded).saver_def for sharded in [False, True]]

            @tf.function
            def write():
                save_number("saved", 2.0)
                return 0

            tf.identity(write(), name="write")
        with EAGERD.open(graph, worker.address) as session:
            session.run(targets=["v/Assign"])
            saves = [([s.save_tensor_name], {s.filename_tensor_name: b"saved"}) for s in savers]
            for save in [*saves, ([], {}, ["write"])]:
                session.run(*save)
                save_number("saved", 0.0)
                with self.assertRaisesRegex(tf.errors.FailedPreconditionError, "'saved.index'"):
                    session.run(*save)
                Path("saved.index").unlink()
            session.run([], saves[0][1], [savers[0].restore_op_name])
            self.assertEqual(session.run(["v"])[0], 2)

    def test_a_worker_that_shares_the_disk_replaces_a_checkpoint(self):
        folder = self.new_folder()
        worker = cluster.Eagerd("--data-dir", str(folder))
        self.addCleanup(worker.close)
        with tf.Graph().as_default() as graph:
            v1.Variable(1.0, name="v", use_resource=False)
            savers = [v1.train.Saver(sharded=sharded).saver_def for sharded in [False, True]]
        prefix = bytes(folder / "saved")
        with EAGERD.open(graph, worker.address) as session:
            session.run(targets=["v/Assign"])
            for saver in savers:
                save_number(prefix, 0.0)
                for _ in range(2):
                    session.run([saver.save_tensor_name], {saver.filename_tensor_name: prefix})
                self.assertEqual(tf.train.load_variable(prefix.decode(), "v"), 1)

    def test_an_op_that_eagerd_lacks_fails_only_the_runs_that_need_it(self):
        root = tf.Module()
        root.scale = tf.Variable(2.0)
        bodies = {
            "plain": lambda x: x * root.scale,
            "exotic": lambda x: tf.raw_ops.Mfcc(spectrogram=x[None], sample_rate=8000),
        }
        signatures = {
            name: tf.function(body, input_signature=[models.ROWS], autograph=False)
            for name, body in bodies.items()
        }
        folder = self.new_folder()
        tf.saved_model.save(root, str(folder), signatures)
        with EAGERD.load(folder, self.target) as session:
            with self.assertRaisesRegex(tf.errors.NotFoundError, "'Mfcc' is neither"):
                session.call("exotic", x=X)
            self.assert_same(session.call("plain", x=X), {"output_0": 2 * X})

    def test_text_files_are_parsed_as_tensorflow_does(self):
        file = self.new_folder() / "table.txt"
        texts = [
            b"1\t2\n3\t4",
            b"1\t2\r\n3\r\t4\r\r\n\r",
            b" +1 \t-2\t\n3,4\t5\n",
            b"1\t2\n1\t2\n3\t4\n",
            b"1\t2\n\n3\t4\n",
            b"a\t1e50\nb\t0x10\nc\t-inf\n",
            b"1\t3000000000\n\t\n",
            b"7\n8\n9\n",
            b"\xef\xbb\xbf7\t8\r\n9\t1\r\n",
            b"7\r8\r9\r",
            b"7\n8\n9\n\n",
            b"",
        ]
        formats = [
            (tf.string, -2, tf.int64, -1, {}),
            (tf.string, 0, tf.int64, -1, {"offset": 5, "vocab_size": 2}),
            (tf.int64, -1, tf.string, -2, {"vocab_size": 3}),
            (tf.int64, 0, tf.int32, 1, {"offset": 5}),
            (tf.int64, -2, tf.string, 0, {"delimiter": ","}),
            (tf.string, 0, tf.float32, 1, {}),
            (tf.int32, 1, tf.float64, 0, {"vocab_size": 1}),
            (tf.string, -1, tf.int64, 0, {}),
            (tf.string, 0, tf.float32, -2, {}),
        ]
        with tf.Graph().as_default() as graph:
            path = v1.placeholder(tf.string, [], name="path")
            for number, (key, key_index, value, value_index, options) in enumerate(formats):
                table = tf.raw_ops.HashTableV2(key_dtype=key, value_dtype=value)
                filled = tf.raw_ops.InitializeTableFromTextFileV2(
                    table_handle=table,
                    filename=path,
                    key_index=key_index,
                    value_index=value_index,
                    **options,
                )
                with tf.control_dependencies([filled]):
                    tf.raw_ops.LookupTableExportV2(
                        table_handle=table, Tkeys=key, Tvalues=value, name=f"t{number}"
                    )

        def entries(session, name):
            keys, values = session.run([name, f"{name}:1"], {"path": bytes(file)})
            return sorted(zip(keys.tolist(), values.tolist(), strict=True))

        for text in texts:
            file.write_bytes(text)
            with self.subTest(text):
                self.compare(
                    graph, lambda s: [outcome(entries, s, f"t{i}") for i in range(len(formats))]
                )

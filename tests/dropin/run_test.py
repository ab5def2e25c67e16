"""`eagerd run`, on models that TensorFlow exports and files that NumPy writes."""

import io
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from tests.interop import cluster

NUMBERS = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64"
DTYPES = [tf.as_dtype(name) for name in f"{NUMBERS} complex64 complex128".split()]


def concrete(function, **specs):
    named = {name: tf.TensorSpec(*spec, name=name) for name, spec in specs.items()}
    return tf.function(function, autograph=False).get_concrete_function(**named)


def constants(values):
    return concrete(lambda: {name: tf.constant(value) for name, value in values.items()})


def save_modern_model(folder):
    model = tf.Module()
    model.scale = tf.Variable(2.0)
    signatures = {
        "serving_default": concrete(
            lambda x, bias: {"y": x * model.scale + bias, "total": tf.reduce_sum(x)},
            x=([None, 2],),
            bias=([],),
        ),
        "numbers": concrete(lambda **all: all, **{dtype.name: (None, dtype) for dtype in DTYPES}),
        "text": concrete(lambda text: {"text": text}, text=(None, tf.string)),
        "constants": constants(
            {"../up": [True, False], "z": [1 - 2j], "many": [*range(2000)], "no": [[]]}
        ),
        "nul": constants({"nul": b"a\0"}),
    }
    tf.saved_model.save(model, folder, signatures=signatures)


def save_model_with_two_graphs(folder):
    v1 = tf.compat.v1
    builder = v1.saved_model.Builder(str(folder))
    for factor, tags in [(3.0, ["serve"]), (5.0, ["serve", "gpu"])]:
        with v1.Session(graph=tf.Graph()) as session:
            x = v1.placeholder(tf.float32, name="x")
            signatures = {
                "scale": v1.saved_model.predict_signature_def({"x": x}, {"y": x * factor})
            }
            if "gpu" in tags:
                sparse = {"s": v1.sparse_placeholder(tf.float32)}
                signatures["sparse"] = v1.saved_model.predict_signature_def(sparse, {"y": x})
                builder.add_meta_graph(tags, signatures)
            else:
                builder.add_meta_graph_and_variables(session, tags, signatures)
    builder.save()


def npy_bytes(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asanyarray(array), version)
    return file.getvalue()


class RunTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        models = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.model, cls.two_graphs = models / "modern", models / "two_graphs"
        save_modern_model(cls.model)
        save_model_with_two_graphs(cls.two_graphs)
        cls.worker = cluster.Eagerd()
        cls.addClassCleanup(cls.worker.close)

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        np.save(self.folder / "x.npy", np.float32([[1, 2], [3, 4.5]]))
        np.save(self.folder / "one.npy", np.float32(1))

    def eagerd_run(self, *arguments, status=0, **variables):
        """What it prints: to stdout if it succeeds, and otherwise to stderr."""
        result = subprocess.run(
            [os.environ["EAGERD_DAEMON_PATH"], "run", *arguments],
            env=os.environ | {"EAGERD_TARGET": self.worker.address} | variables,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=100,
        )
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertEqual(result.stdout if status else result.stderr, "")
        return result.stderr if status else result.stdout

    def echo(self, signature, arrays, version=None):
        for name, array in arrays.items():
            (self.folder / name).write_bytes(npy_bytes(array, version))
        inputs = [f"{name}={name}" for name in arrays]
        self.eagerd_run(self.model, "--signature", signature, "--output-dir", "out/new", *inputs)
        return {name: np.load(self.folder / f"out/new/{name}.npy") for name in arrays}

    def test_it_shows_signatures_without_a_worker(self):
        shown = self.eagerd_run(self.model, EAGERD_TARGET="no address")
        self.assertRegex(
            shown,
            r"signature serving_default\n"
            r"  input bias: float32 \[\] \(serving_default_bias:0\)\n"
            r"  input x: float32 \[-1,2\] \(serving_default_x:0\)\n"
            r"  output total: float32 \[\] \(StatefulPartitionedCall:0\)\n"
            r"  output y: float32 \[-1,2\] \(StatefulPartitionedCall:1\)\n",
        )
        self.assertRegex(shown, r"(?s)^tags: serve\nsignature constants\n.*\nmissing ops: none\n$")
        self.assertNotIn("__saved_model", shown)
        self.assertEqual(self.eagerd_run(self.model, "--signature", "text"), shown)

    def test_it_shows_missing_ops_in_the_graph_and_in_functions(self):
        model = saved_model_pb2.SavedModel.FromString((self.model / "saved_model.pb").read_bytes())
        graph = model.meta_graphs[0].graph_def
        function = graph.library.function[0]
        graph.node.add(name="first", op="Churn")
        graph.node.add(name="call", op=function.signature.name)
        function.node_def.add(name="second", op="Churn")
        function.node_def.add(name="third", op="Whey")
        (self.folder / "saved_model.pb").write_bytes(model.SerializeToString())
        self.assertEqual(
            self.eagerd_run(".").partition("missing ops:\n")[2],
            "  Churn: node 'first', and 1 more\n"
            f"  Whey: node 'third' of function '{function.signature.name}'\n",
        )

    def test_it_prints_outputs(self):
        expected = "total: float32 []\n10.5\ny: float32 [2,2]\n[[3, 5],\n [7, 10]]\n"
        inputs = ["x=x.npy", "bias=one.npy"]
        self.assertEqual(self.eagerd_run(self.model, *inputs), expected)
        self.assertEqual(self.eagerd_run(self.model, *inputs, EAGERD_TARGET=""), expected)
        self.assertEqual(
            self.eagerd_run(self.model, "--signature", "constants"),
            "../up: bool [2]\n[true, false]\n"
            "many: int32 [2000]\n[0, 1, 2, ..., 1997, 1998, 1999]\n"
            "no: float32 [1,0]\n[]\n"
            "z: complex128 [1]\n[1-2j]\n",
        )

    def test_outputs_stay_in_their_folder(self):
        self.eagerd_run(self.model, EAGERD_SIGNATURE="constants", EAGERD_OUTPUT_DIR="out")
        self.assertEqual(np.load(self.folder / "out/..%2Fup.npy").tolist(), [True, False])
        self.assertEqual(np.load(self.folder / "out/no.npy").shape, (1, 0))

    def test_tags_choose_the_graph(self):
        shown = self.eagerd_run(self.two_graphs).splitlines()
        self.assertEqual([s for s in shown if "tags" in s], ["tags: serve", "tags: gpu,serve"])
        self.assertEqual(self.eagerd_run(self.two_graphs, "one.npy"), "y: float32 []\n3\n")
        chosen = [self.two_graphs, "--signature", "scale"]
        self.assertIn("\n5\n", self.eagerd_run(*chosen, "--tags", "serve,gpu", "one.npy"))
        self.assertIn("\n5\n", self.eagerd_run(*chosen, "one.npy", EAGERD_TAGS="gpu,serve"))

    def test_the_flag_chooses_the_worker(self):
        arguments = [self.two_graphs, "one.npy", "--target"]
        self.assertIn("\n3\n", self.eagerd_run(*arguments, self.worker.address, EAGERD_TARGET="?"))
        absent = f"unix:{self.folder}/absent"
        message = self.eagerd_run(*arguments, absent, status=1, EAGERD_CONNECT_TIMEOUT="0.1")
        self.assertIn(absent, message)

    def test_every_type_in_every_layout(self):
        values = np.random.default_rng(1).uniform(0, 100, (2, 2, 3, 4)).round(1) * [0, 1, 1, 1]
        for version, order, byte_order, index in [
            ((1, 0), "C", "<", ...),
            ((2, 0), "F", "<", ...),
            ((3, 0), "F", ">", ...),
            ((1, 0), "C", ">", (0, 1, 2)),
            ((1, 0), "C", ">", (0, 1, 2, 3)),
            ((1, 0), "F", "<", slice(0)),
        ]:
            arrays, written = {}, {}
            for dtype in DTYPES:
                value = (values[0] + 1j * values[1])[None] if dtype.is_complex else values
                array = np.array(value[index]).astype(dtype.as_numpy_dtype, order=order)
                ordered = array.dtype.newbyteorder("<" if dtype == tf.bfloat16 else byte_order)
                arrays[dtype.name], written[dtype.name] = array, array.astype(ordered)
            for name, result in self.echo("numbers", written, version).items():
                with self.subTest(name, version=version, order=order, byte_order=byte_order):
                    result = result.view(arrays[name].dtype) if name == "bfloat16" else result
                    np.testing.assert_array_equal(result, arrays[name], strict=True)

    def test_strings(self):
        texts = np.array([["", "a\0b", "é"], ["€uro", "🧀" * 30, "plain"]])
        encoded = np.char.encode(texts, "utf-8")
        for array in [texts, texts.astype(">U30", order="F"), encoded, np.asfortranarray(encoded)]:
            np.testing.assert_array_equal(self.echo("text", {"text": array})["text"], encoded)
        np.save(self.folder / "a=b.npy", ['é"\n'])
        self.assertEqual(
            self.eagerd_run(self.model, "--signature", "text", "a=b.npy"),
            'text: string [1]\n["é\\"\\n"]\n',
        )

    def test_bad_files_are_named_with_the_cause(self):
        good = npy_bytes(np.float32([1, 2, 3]))
        archive = io.BytesIO()
        np.savez(archive, x=[1])
        for content, reason in [
            (b"", "not an .npy file"),
            (archive.getvalue(), ".npz archive"),
            (good[:7], "ends within its header"),
            (good[:50], "ends within its header"),
            (good[:-1], "ends after 2 of its 3 elements"),
            (good[:6] + b"\4" + good[7:], "its version, 4, is unknown"),
            (good.replace(b"shape", b"shame"), "header is damaged"),
            (good.replace(b"(3,)", b"(x,)"), "shape is damaged"),
            (good.replace(b"(3,)", b"(-3)"), "negative"),
            (good.replace(b"(3,), }" + b" " * 15, b"(1000000000000000,), }"), "ends after 3 of"),
            (npy_bytes(np.array(["a", 1], object)), "pickled"),
            (npy_bytes(np.zeros(2, [("é€", "f4")]), (3, 0)), "structured"),
            (npy_bytes(np.zeros(2, "M8[s]")), 'no tensor has its dtype, "<M8[s]"'),
            (npy_bytes(np.array(["\ud800"])), "0xd800, which is no character"),
        ]:
            with self.subTest(reason):
                (self.folder / "bad.npy").write_bytes(content)
                message = self.eagerd_run(self.two_graphs, "bad.npy", status=1)
                self.assertIn("cannot read bad.npy: ", message)
                self.assertIn(reason, message)

    def test_damaged_headers_never_crash_it(self):
        dice = random.Random(2)
        good = npy_bytes(np.asfortranarray([["ab", "c"], ["d", "é"]], ">U2"))
        for _ in range(40):
            content = bytearray(good)
            for _ in range(dice.randint(1, 3)):
                content[dice.randrange(6, 70)] = dice.choice(b"\0\xff0129,()'<SUVcf")
            (self.folder / "bad.npy").write_bytes(content)
            # The model takes floats, so even a file that is still whole is refused.
            self.assertIn("bad.npy", self.eagerd_run(self.two_graphs, "bad.npy", status=1))

    def test_mistakes_are_explained(self):
        np.save(self.folder / "double.npy", [[1.0, 2.0]])
        (self.folder / "saved_model.pb").write_bytes(
            (self.model / "saved_model.pb").read_bytes()[:-9]
        )
        model, both = self.model, ["x=x.npy", "bias=one.npy"]
        for arguments, reason in [
            (["absent"], "absent/saved_model.pb: No such file"),
            (["."], "saved_model.pb is truncated"),
            ([model, "--tags", "train"], "tags 'train'. Give --tags one of 'serve'"),
            ([model, "--signature", "cheese"], "no signature 'cheese'. For --signature, it has 'c"),
            ([model, "x.npy"], "names no input. Write NAME=FILE; the signature has 'bias', 'x'"),
            ([self.two_graphs, "z=x.npy"], "'z=x.npy' names no input"),
            ([model, "x=x.npy"], "input 'bias' is missing"),
            ([model, *both, "x=x.npy"], "input 'x' is given twice"),
            ([model, "x=none.npy", both[1]], "cannot read none.npy: No such file"),
            ([model, "x=double.npy", both[1]], "[-1,2], but double.npy holds float64 [1,2]"),
            ([model, "x=one.npy", both[1]], "float32 [-1,2], but one.npy holds float32 []"),
            ([model, *both, "--output-dir", "x.npy"], "cannot make x.npy"),
            ([model, "--signature", "nul", "--output-dir", "."], "would drop the NUL"),
            ([self.two_graphs, "--tags=serve,gpu", "--signature=sparse", "x.npy"], "is sparse"),
        ]:
            with self.subTest(reason):
                self.assertIn(reason, self.eagerd_run(*arguments, status=1))
        self.assertIn("MODEL_DIR", self.eagerd_run(status=2))
        self.assertIn("EAGERD_SIGNATURE", self.eagerd_run("--help"))

"""The libtensorflow component, under programs built for the real one, and the examples."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import tensorflow as tf

from tests.interop import cluster, tensorflow_install
from tests.interop.tensorflow_install import EXAMPLES

LIBRARY = Path(os.environ["EAGERD_LIBRARY"])
BUILD = LIBRARY.parents[1]
WEIGHTS = np.array([[1, -2], [0.5, 4], [3, 0.25]], np.float32)
ROW = [1, 2, -4]
PREDICTION = "".join(f"{value:g}\n" for value in ROW @ WEIGHTS)
TENSORS = ["serving_default_x:0", "StatefulPartitionedCall:0"]


def run(*command, **variables):
    """Only the library's own place, or the variables, can lead it to a worker."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("EAGERD_", "LD_"))}
    return subprocess.run(
        list(map(str, command)),
        env=environment | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
        timeout=300,
    )


def output_of(*command, **variables):
    result = run(*command, **variables)
    assert result.returncode == 0, f"{command}: {result.stderr}"
    return result.stdout


def install(prefix, *options):
    # Folder by folder, since installing the whole build would replace its manifest.
    for folder in ["client", "server", "runner"]:
        output_of(os.environ["CMAKE"], "--install", BUILD / folder, "--prefix", prefix, *options)


def exports(library):
    return set(output_of("nm", "-D", "--defined-only", "-j", library).split())


class InstallTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.prefix = cls.folder / "prefix"
        install(cls.prefix)
        cls.installed_by_default = set(cls.prefix.rglob("*"))
        install(cls.prefix, "--component", "libtensorflow")
        cls.installed = cls.prefix / os.environ["EAGERD_LIBDIR"] / "eagerd"

        model = tf.Module()
        model.weights = tf.Variable(WEIGHTS)
        spec = tf.TensorSpec([None, 3], name="x")
        model.predict = tf.function(lambda x: x @ model.weights, input_signature=[spec])
        cls.model = cls.folder / "model"
        tf.saved_model.save(model, cls.model, signatures=model.predict)

        cls.example = cls.folder / "saved_model.o"
        headers = f"-I{tensorflow_install.include_folder()}"
        output_of("c++", "-c", headers, EXAMPLES / "saved_model.cc", "-o", cls.example)

    def pkg_config(self, *options):
        path = self.installed / "pkgconfig"
        return output_of("pkg-config", *options, "tensorflow", PKG_CONFIG_PATH=path).split()

    def link(self, name, *inputs):
        output_of("c++", "-Wl,--no-as-needed", *inputs, "-o", self.folder / name)
        return self.folder / name

    def assert_predicts(self, program, libraries, **variables):
        variables |= {"LD_LIBRARY_PATH": libraries, "LD_BIND_NOW": 1}
        result = run(program, self.model, *TENSORS, *ROW, **variables)
        self.assertEqual((result.returncode, result.stderr, result.stdout), (0, "", PREDICTION))

    def assert_explains_failures(self, program):
        for arguments, reason in [
            ([self.folder / "absent", *TENSORS, *ROW], "absent"),
            ([self.model, "cheese:0", TENSORS[1], *ROW], "no tensor cheese:0"),
            ([self.model, *TENSORS, 1], "[1,1]"),
            ([], "usage"),
        ]:
            result = run(program, *arguments, LD_LIBRARY_PATH=self.installed)
            self.assertEqual(result.returncode, 1)
            self.assertIn(reason, result.stderr)

    def test_it_is_installed_only_on_request_and_shadows_nothing(self):
        self.assertIn(self.installed.parent / "libeagerd.so", self.installed_by_default)
        added = set(self.prefix.rglob("*")) - self.installed_by_default - {self.installed}
        self.assertEqual(
            sorted(os.path.relpath(path, self.installed) for path in added),
            [
                "libtensorflow.so",
                "libtensorflow.so.2",
                "libtensorflow_cc.so.2",
                "libtensorflow_framework.so",
                "libtensorflow_framework.so.2",
                "pkgconfig",
                "pkgconfig/tensorflow.pc",
            ],
        )

    def test_it_exports_the_c_api_and_its_versions_and_no_more(self):
        self.assertEqual(
            exports(self.installed / "libtensorflow.so.2"),
            exports(LIBRARY) - {"GetPjrtApi"} | {"VERS_1.0", "tensorflow"},
        )

    def test_a_program_linked_with_the_wheel_runs_on_either(self):
        libraries = tensorflow_install.libraries()
        program = self.link("for_wheel", self.example, *libraries)
        self.assertIn("TF_SessionRun@tensorflow", output_of("nm", "-D", program))
        theirs = output_of(program, self.model, *TENSORS, *ROW, LD_LIBRARY_PATH=libraries[0].parent)
        self.assertEqual(theirs, PREDICTION)
        self.assert_predicts(program, self.installed)
        self.assert_predicts(program, BUILD / "lib/eagerd")
        loaded = output_of("ldd", program, LD_LIBRARY_PATH=self.installed)
        self.assertIn(f"libtensorflow_cc.so.2 => {self.installed}/", loaded)
        self.assertNotIn(str(libraries[0].parent), loaded)

    def test_a_program_linked_with_the_c_library_runs(self):
        """The wheel lacks libtensorflow.so.2, so the link is with its name and version alone."""
        source, versions = self.folder / "names.c", self.folder / "names.map"
        source.write_text("".join(f"void {name}(void) {{}}\n" for name in exports(LIBRARY)))
        versions.write_text("VERS_1.0 { global: *; };")
        stand_in = self.folder / "names.so"
        options = f"-Wl,-soname,libtensorflow.so.2,--version-script={versions}"
        output_of("cc", "-shared", "-fPIC", options, source, "-o", stand_in)
        program = self.link("for_c", self.example, stand_in, tensorflow_install.libraries()[1])
        self.assertIn("TF_SessionRun@VERS_1.0", output_of("nm", "-D", program))
        self.assert_predicts(program, self.installed)

    def test_the_cpp_example_builds_with_pkg_config_and_uses_the_target(self):
        self.assertEqual(self.pkg_config("--modversion"), ["2.19.1"])
        flags = self.pkg_config("--cflags", "--libs")
        program = self.link("for_eagerd", EXAMPLES / "saved_model.cc", *flags)
        self.assertIn("[libtensorflow.so.2]", output_of("readelf", "-d", program))
        worker = cluster.Eagerd()
        self.addCleanup(worker.close)
        self.assert_predicts(
            program, self.installed, EAGERD_TARGET=worker.address, EAGERD_DAEMON_PATH="false"
        )
        self.assert_explains_failures(program)

    def test_the_rust_example(self):
        self.assertTrue(shutil.which("rustc"), "scripts/test installs rustc")
        program = self.folder / "rust"
        flags = ["--edition", "2021", "-D", "warnings", *self.pkg_config("--libs")]
        output_of("rustc", *flags, EXAMPLES / "saved_model.rs", "-o", program)
        self.assert_predicts(program, self.installed)
        self.assert_explains_failures(program)

    def test_the_installed_daemon_runs_a_model(self):
        np.save(self.folder / "x.npy", np.float32([ROW]))
        self.assertEqual(
            output_of(self.prefix / "bin/eagerd", "run", self.model, self.folder / "x.npy"),
            "output_0: float32 [1,2]\n[[-10, 5]]\n",
        )

"""Exported models give TensorFlow's outputs, through one C program built with either library."""

import os
import tempfile
import unittest
from pathlib import Path

from tests.models import exported


class OutputsTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.models = exported.models()
        scratch = cls.enterClassContext(tempfile.TemporaryDirectory())
        cls.with_tensorflow = exported.build_with_tensorflow(Path(scratch))

    def check(self, name):
        model = self.models[name]
        runs = model.examples + 1  # The last repeats the first.
        theirs = model.run(self.with_tensorflow, runs, os.environ).outputs
        # Outputs that hardly depend on the input would hide a wrong layer.
        self.assertGreater(exported.relative_error(theirs[0], theirs[1]), 100 * exported.TOLERANCE)
        for settings in ({}, {"EAGERD_NO_FUSION": "1", "EAGERD_CPU_THREADS": "3"}):
            with self.subTest(settings):
                program = Path(os.environ["EAGERD_INFER_PATH"])
                ours = model.run(program, runs, os.environ | settings).outputs
                self.assertEqual(ours.shape, theirs.shape)
                self.assertLess(exported.relative_error(ours, theirs), exported.TOLERANCE)

    def test_mobilenet_v3_small(self):
        self.check("mobilenet_v3_small")

    def test_mobilenet_v3_large(self):
        self.check("mobilenet_v3_large")

    def test_resnet50(self):
        self.check("resnet50")

    def test_transformer(self):
        self.check("transformer")

"""A program that has another protobuf in its global scope, as TensorFlow 2.20 puts it there."""

import os
import unittest

from .workers import client_settings, run_python, xla_plugin

FOREIGN = "ctypes.CDLL(os.environ['FOREIGN_PROTOBUF'], os.RTLD_GLOBAL)"
LIBRARY = "c = ctypes.CDLL(os.environ['EAGERD_LIBRARY'], {})"
LIST_DEVICES = """
for name in 'TF_NewStatus', 'TFE_NewContextOptions', 'TFE_NewContext':
    getattr(c, name).restype = ctypes.POINTER(ctypes.c_char)
c.TF_Message.restype = ctypes.c_char_p
status = c.TF_NewStatus()
c.TFE_ContextListDevices(c.TFE_NewContext(c.TFE_NewContextOptions(), status), status)
print(c.TF_GetCode(status), c.TF_Message(status).decode())
"""


class ForeignProtobufTest(unittest.TestCase):
    def output_of(self, *lines, **settings):
        result = run_python("-c", "\n".join(["import ctypes, os", *lines]), **settings)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout.strip()

    def test_the_library_names_the_clash_and_its_remedies(self):
        output = self.output_of(FOREIGN, LIBRARY.format(0), LIST_DEVICES)
        self.assertRegex(output, "^9 .*another version of protobuf.*RTLD_DEEPBIND")
        self.assertIn(os.environ["FOREIGN_PROTOBUF"], output)

    def test_both_remedies_work(self):
        self.assertEqual(self.output_of(LIBRARY.format(0), FOREIGN, LIST_DEVICES), "0")
        deeply_bound = LIBRARY.format("os.RTLD_DEEPBIND")
        self.assertEqual(self.output_of(FOREIGN, deeply_bound, LIST_DEVICES), "0")

    def test_jax_needs_no_remedy_and_its_private_worker_gets_the_environment(self):
        program = "import jax; print(jax.default_backend(), jax.numpy.arange(3).sum())"
        settings = client_settings("") | {"EAGERD_PJRT_PLUGIN": xla_plugin()}
        self.assertEqual(self.output_of(FOREIGN, program, **settings), "eagerd 3")

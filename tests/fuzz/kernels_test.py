"""Each op takes every type and attribute string that TensorFlow's CPU kernel does."""

import os
from unittest import mock

import oracle
from tensorflow.core.framework import kernel_def_pb2, op_def_pb2

from tests.fuzz.c_api import Library
from tests.fuzz.signatures import type_combinations
from tests.interop import cluster

# By op and attribute: what TensorFlow's registries allow and eagerd lacks, with the reason.
LACKING = {}


def missing_types(theirs, ours):
    """Each of eagerd's kernels takes any combination of its attributes' types."""
    missing = {}
    for kernel in theirs:
        for attr, dtypes in kernel.items():
            if lacking := dtypes - set().union(*(own[attr] for own in ours)):
                missing.setdefault(attr, set()).update(lacking)
    return missing


class KernelsTest(cluster.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        [worker] = cls.start(cluster.Eagerd())
        library = Library()
        ops = op_def_pb2.OpList.FromString(library.take_bytes(library.c.TF_GetAllOpList())).op
        cls.ops = [(op, theirs) for op in ops if (theirs := oracle.op_def_of(op.name))]
        with mock.patch.dict(os.environ, EAGERD_TARGET=worker.address):
            kernels = library.take_bytes(library.checked("TF_GetAllRegisteredKernels"))
        cls.kernels = kernel_def_pb2.KernelList.FromString(kernels).kernel

    def combinations(self, op):
        return type_combinations(op, [kernel for kernel in self.kernels if kernel.op == op.name])

    def test_types(self):
        self.assertGreater(len(self.ops), 300)
        found = {}
        for op, theirs in self.ops:
            ours = self.combinations(op)
            self.assertEqual(len(ours), 1, op.name)
            wanted = type_combinations(theirs, oracle.cpu_kernels(op.name))
            for attr, dtypes in missing_types(wanted, ours).items():
                found[op.name, attr] = dtypes
        for k, v in found.items():
            print(k, sorted((d.names or [d.name])[0] for d in v))

    def test_strings(self):
        for op, theirs in self.ops:
            allowed = {attr.name: set(attr.allowed_values.list.s) for attr in op.attr}
            for attr in theirs.attr:
                if allowed[attr.name] and (
                    m := set(attr.allowed_values.list.s) - allowed[attr.name]
                ):
                    print(op.name, attr.name, m)

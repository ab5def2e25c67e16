"""Each op takes every type and attribute string that TensorFlow's CPU kernel does."""

import os
from unittest import mock

import oracle
from tensorflow.core.framework import kernel_def_pb2, op_def_pb2
from values import ALL_TYPES, BF16, F16, I8, I32, I64, RESOURCE, STRING, VARIANT

from tests.fuzz.c_api import Library
from tests.fuzz.signatures import type_combinations
from tests.interop import cluster

# These would keep a resource in a variable or a constant, or serialise one.
KEEPING_OPS = """
    Assign AssignVariableOp Const DeserializeSparse IsVariableInitialized ReadVariableOp RefEnter
    RefIdentity RefSwitch ResourceGather ResourceGatherNd SerializeManySparse
    SerializeSparse VarHandleOp VariableV2"""
LACKING_TYPES = {
    **{op: {RESOURCE} for op in KEEPING_OPS.split()},
    # A shape of any type passes TensorFlow's registry, and then fails in its kernel.
    "NonDeterministicInts": {*ALL_TYPES, RESOURCE, VARIANT} - {I32, I64},
    # TensorFlow's optimiser never gives these names to ops on such types.
    "_MklTranspose": {RESOURCE, VARIANT},
    "_MklConjugateTranspose": {RESOURCE, VARIANT},
    "_MklNativeFusedBatchNorm": {F16, BF16},
    "_MklNativeFusedBatchNormGrad": {BF16},
    "XlaDynamicUpdateSlice": {RESOURCE, STRING, VARIANT},  # XLA has no such types either.
    "_FusedConv2D": {I8},  # A quantised convolution.
}
# The layouts of quantised tensors, and of filters on a GPU.
LACKING_STRINGS = {
    "MaxPool": {"NCHW_VECT_C"},
    "MaxPoolV2": {"NCHW_VECT_C"},
    "_FusedConv2D": {"NCHW_VECT_C", "OIHW", "OIHW_VECT_I"},
    "_MklNativeFusedConv2D": {"OIHW"},
}


class KernelsTest(cluster.TestCase):
    maxDiff = None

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

    def test_types(self):
        self.assertGreater(len(self.ops), 400)
        missing = {}
        for op, theirs in self.ops:
            kernels = [kernel for kernel in self.kernels if kernel.op == op.name]
            # One kernel takes every combination of the types that it has for each attribute.
            [ours] = type_combinations(op, kernels)
            for wanted in type_combinations(theirs, oracle.cpu_kernels(op.name)):
                for attr, dtypes in wanted.items():
                    if lacking := dtypes - ours[attr]:
                        missing.setdefault(op.name, set()).update(lacking)
        self.assertEqual(missing, LACKING_TYPES)

    def test_strings(self):
        missing = {}
        for op, theirs in self.ops:
            ours = {attr.name: set(attr.allowed_values.list.s) for attr in op.attr}
            for attr in theirs.attr:
                wanted = set(attr.allowed_values.list.s)
                if ours[attr.name] and (lacking := wanted - ours[attr.name]):
                    missing.setdefault(op.name, set()).update(map(bytes.decode, lacking))
        self.assertEqual(missing, LACKING_STRINGS)

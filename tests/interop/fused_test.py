"""What a stock client fuses when it has oneDNN switched off."""

import os

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

from tests.interop import rewrites


class FusedTest(rewrites.RewriteTest):
    def test_dense(self):
        self.check(rewrites.dense, "_FusedMatMul", "_FusedMatMul")

    def test_convolutions(self):
        self.check(rewrites.convolutions, "_FusedConv2D", "_FusedConv2D")

    def test_volumes(self):
        self.check(rewrites.volumes, "Conv3D MaxPool3D", "Conv3DBackpropInputV2 MaxPool3DGrad")

    def test_batch_norms(self):
        self.check(rewrites.batch_norms, "_FusedConv2D FusedBatchNorm", "FusedBatchNormGradV3")

    def test_arithmetic(self):
        self.check(rewrites.arithmetic, "_UnaryOpsComposition ConjugateTranspose Square Expm1")

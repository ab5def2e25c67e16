"""What a stock client fuses and renames when it has oneDNN switched on."""

import os

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

from tests.interop import rewrites


class OneDnnTest(rewrites.RewriteTest):
    def test_dense(self):
        self.check(
            rewrites.dense,
            "_MklNativeFusedMatMul GeluApproximate GeluExact _MklSwish _MklFusedMish",
            "_MklNativeFusedMatMul _MklMatMul",
        )

    def test_convolutions(self):
        self.check(
            rewrites.convolutions,
            "_MklNativeFusedConv2D Mish _MklSwish _FusedHardSwish",
            "_MklNativeConv2DBackpropFilterWithBias _MklNativeConv2DBackpropInput",
        )

    def test_depthwise(self):
        self.check(
            rewrites.depthwise,
            "_MklNativeFusedDepthwiseConv2dNative",
            "_MklNativeDepthwiseConv2dNativeBackpropFilter "
            "_MklNativeDepthwiseConv2dNativeBackpropInput",
        )

    def test_padded(self):
        self.check(
            rewrites.padded,
            "_MklNativePadWithConv2D _MklNativePadWithFusedConv2D",
            "_MklNativeConv2D _MklNativeConv2DBackpropFilter",
        )

    def test_pools(self):
        self.check(
            rewrites.pools,
            "_MklNativeAvgPool _MklNativeMaxPool",
            "_MklNativeAvgPoolGrad _MklNativeMaxPoolGrad",
        )

    def test_volumes(self):
        self.check(
            rewrites.volumes,
            "_MklNativeConv3D _MklNativeFusedConv3D _MklNativeAvgPool3D _MklNativeMaxPool3D",
            "_MklNativeConv3DBackpropInputV2 _MklNativeConv3DBackpropFilterV2 "
            "_MklNativeAvgPool3DGrad _MklNativeMaxPool3DGrad",
        )

    def test_batch_norms(self):
        self.check(
            rewrites.batch_norms,
            "_MklNativeFusedBatchNormEx _MklNativeFusedConv2D FusedBatchNorm",
            "_MklNativeFusedBatchNormEx _MklNativeFusedBatchNormGradV3",
        )

    def test_other_norms(self):
        self.check(rewrites.other_norms, "_MklFusedInstanceNorm _MklLayerNorm")

    def test_attention(self):
        self.check(
            rewrites.attention,
            "_MklFusedBatchMatMulV2 _MklSoftmax _MklEinsum _MklTranspose",
            "_MklBatchMatMulV2",
        )

    def test_arithmetic(self):
        self.check(rewrites.arithmetic, "_UnaryOpsComposition _MklConjugateTranspose")

"""What TensorFlow's graph optimiser fuses."""

from typing import Any

import numpy as np
import oracle
from recorder import Cases
from values import BF16, F16, F32, F64, I64, Array, array, sample

from cases.normalization import vectors

ACTIVATIONS = [[], ["Relu"], ["Relu6"], ["Elu"], ["LeakyRelu"]]
SMOOTH = [["Tanh"], ["Sigmoid"], ["GeluApproximate"], ["GeluExact"]]
CHANNELS = 4
BIAS = sample(F32, [CHANNELS])


def record(cases: Cases) -> None:
    products(cases)
    convolutions(cases)
    depthwise(cases)
    volumes(cases)
    merged(cases)
    chains(cases)


def products(cases: Cases) -> None:
    a, b = sample(F32, [3, 5], -1, 1), sample(F32, [5, CHANNELS], -1, 1)
    for after in ACTIVATIONS:
        cases.summed("_FusedMatMul", a, b, [BIAS], fused_ops=["BiasAdd", *after])
    for after in ACTIVATIONS + SMOOTH:
        fused_ops = ["BiasAdd", *after]
        cases.summed(
            "_MklNativeFusedMatMul", a, b, [BIAS], fused_ops=fused_ops, leakyrelu_alpha=0.5
        )
    cases.summed("_MklNativeFusedMatMul", a, b, [BIAS.reshape([1, -1])], fused_ops=["BiasAdd"])
    addend = sample(F32, [3, CHANNELS])
    cases.summed("_MklNativeFusedMatMul", a, b, [BIAS, addend], fused_ops=["BiasAdd", "Add"])
    for op in ["_FusedMatMul", "_MklNativeFusedMatMul"]:
        cases.summed(op, a, b.T, [BIAS], fused_ops=["BiasAdd"], transpose_b=True)
        cases.exact(op, a[:0], b, [BIAS], fused_ops=["BiasAdd"])
        cases.fails(op, a, a, [BIAS], fused_ops=["BiasAdd"])
        cases.fails(op, a, b, [addend], fused_ops=["BiasAdd"])
    cases.summed("_FusedMatMul", a.T, b, [BIAS], fused_ops=["BiasAdd"], transpose_a=True)
    cases.fails("_FusedMatMul", a, b, [BIAS], fused_ops=["BiasAdd", "Nothing"])
    cases.fails("_FusedMatMul", a, b, [BIAS, BIAS], fused_ops=["BiasAdd"])
    cases.fails("_FusedMatMul", a, b, [], fused_ops=[])
    for dtype in [F16, BF16]:
        x, y, bias = a.astype(dtype), b.astype(dtype), BIAS.astype(dtype)
        answer = oracle.run("Relu", *oracle.run("BiasAdd", *oracle.run("MatMul", x, y), bias))
        cases.summed("_FusedMatMul", x, y, [bias], fused_ops=["BiasAdd", "Relu"], answer=answer)

    op = "_MklFusedBatchMatMulV2"
    x, y, scale = sample(F32, [2, 2, 3, 4]), sample(F32, [2, 2, 5, 4]), array(0.25)
    # TensorFlow 2.19 crashes on a lone Mul.
    answer = oracle.run("Mul", *oracle.run("BatchMatMulV2", x, y, adj_y=True), scale)
    cases.summed(op, x, y, [scale], fused_ops=["Mul"], adj_y=True, answer=answer)
    for shape in [[2, 1, 3, 5], [2, 1, 1, 5]]:
        cases.summed(op, x, y, [scale, sample(F32, shape)], fused_ops=["Mul", "Add"], adj_y=True)
    cases.fails(op, x, y, [scale, scale], fused_ops=["Mul", "Add"])


def convolutions(cases: Cases) -> None:
    image, kernel = sample(F32, [2, 4, 5, 3], -1, 1), sample(F32, [2, 3, 3, CHANNELS], -1, 1)

    def convolve(
        op: str, fused_ops: list[str], args: list[Array], x: Array = image, **more: Any
    ) -> None:
        attrs = {"strides": [1, 2, 1, 1], "padding": "SAME", **more}
        attrs.update(num_args=len(args), TArgs=[x.dtype] * len(args))
        cases.summed(op, x, kernel.astype(x.dtype), args, [], fused_ops=fused_ops, **attrs)

    for op in ["_FusedConv2D", "_MklNativeFusedConv2D"]:
        for after in ACTIVATIONS:
            convolve(op, ["BiasAdd", *after], [BIAS], leakyrelu_alpha=0.5)
            convolve(op, ["FusedBatchNorm", *after], vectors(CHANNELS), epsilon=0.25)
        convolve(op, ["BiasAdd"], [BIAS], padding="VALID", strides=[1] * 4, dilations=[1, 2, 1, 1])
        convolve(
            op, ["BiasAdd"], [BIAS], padding="EXPLICIT", explicit_paddings=[0, 0, 1, 0, 2, 1, 0, 0]
        )
    convolve("_FusedConv2D", ["BiasAdd"], [BIAS.astype(F64)], image.astype(F64))

    op = "_MklNativeFusedConv2D"
    for after in ACTIVATIONS:
        convolve(op, ["BiasAdd", "Add", *after], [BIAS, sample(F32, [2, 2, 5, CHANNELS])])
    for activation in ["_MklSwish", "_FusedHardSwish", "Mish"]:
        convolve(op, ["BiasAdd", activation], [BIAS])
    convolve(op, ["FusedBatchNorm", "_MklSwish"], vectors(CHANNELS))
    channels_first = image.transpose([0, 3, 1, 2])
    convolve(op, ["BiasAdd"], [BIAS], channels_first, data_format="NCHW", strides=[1, 1, 2, 1])


def depthwise(cases: Cases) -> None:
    inputs = [sample(F32, [2, 4, 5, 2], -1, 1), sample(F32, [2, 3, 2, 2], -1, 1), [BIAS]]
    for after in [[], ["Relu"], ["Relu6"], ["Elu"], ["_FusedHardSwish"]]:
        attrs = {"strides": [1, 2, 2, 1], "padding": "SAME", "fused_ops": ["BiasAdd", *after]}
        op = "_MklNativeFusedDepthwiseConv2dNative"
        cases.summed(op, *inputs, **attrs)
        # TensorFlow can only run this one after giving it that name.
        cases.summed(
            "_FusedDepthwiseConv2dNative", *inputs, answer=oracle.run(op, *inputs, **attrs), **attrs
        )


def volumes(cases: Cases) -> None:
    volume, kernel = sample(F32, [2, 3, 3, 4, 2], -1, 1), sample(F32, [2, 2, 3, 2, CHANNELS], -1, 1)

    def convolve(fused_ops: list[str], args: list[Array], x: Array = volume, **more: Any) -> None:
        attrs = {"strides": [1, 1, 1, 1, 1], "padding": "VALID", "fused_ops": fused_ops, **more}
        op = "_MklNativeFusedConv3D"
        cases.summed(op, x, kernel, args, **attrs)
        # TensorFlow can only run this one after giving it that name.
        cases.summed(
            "_FusedConv3D",
            x,
            kernel,
            args,
            answer=oracle.run(op, x, kernel, args, **attrs),
            **attrs,
        )

    for after in ACTIVATIONS:
        convolve(["BiasAdd", *after], [BIAS], leakyrelu_alpha=0.5)
    convolve(["BiasAdd", "Add", "Relu"], [BIAS, sample(F32, [2, 2, 2, 2, CHANNELS])])
    convolve(["BiasAdd"], [BIAS], padding="SAME", strides=[1, 2, 1, 2, 1])
    margins = [0, 0, 1, 0, 0, 2, 1, 1, 0, 0]
    convolve([], [], padding_list=margins)
    convolve(["BiasAdd", "Relu"], [BIAS], padding_list=margins)
    convolve(
        ["BiasAdd"],
        [BIAS],
        volume.transpose([0, 4, 1, 2, 3]),
        data_format="NCDHW",
        padding_list=[0, 0, *margins[:-2]],
    )


def merged(cases: Cases) -> None:
    image, kernel = sample(F32, [2, 4, 5, 3], -1, 1), sample(F32, [2, 3, 3, CHANNELS], -1, 1)
    attrs = {"strides": [1, 2, 1, 1], "padding": "VALID"}
    cases.summed("_MklNativeConv2DWithBias", image, kernel, BIAS, **attrs)
    gradient = sample(F32, [2, 2, 3, CHANNELS])
    cases.summed("_MklNativeConv2DBackpropFilterWithBias", image, kernel.shape, gradient, **attrs)

    margins = [[0, 0], [1, 3], [2, 0], [0, 0]]
    for paddings in [array(margins), array(margins, I64)]:
        cases.summed("_MklNativePadWithConv2D", image, kernel, paddings, **attrs)
        fused = {"fused_ops": ["BiasAdd", "Relu"], **attrs}
        cases.summed("_MklNativePadWithFusedConv2D", image, kernel, [BIAS], paddings, **fused)
    cases.summed(
        "_MklNativePadWithConv2D",
        image.transpose([0, 3, 1, 2]),
        kernel,
        np.array(margins, np.int32)[[0, 3, 1, 2]],
        strides=[1, 1, 2, 1],
        padding="VALID",
        data_format="NCHW",
    )


def chains(cases: Cases) -> None:
    op = "_UnaryOpsComposition"
    anywhere = "Abs Ceil Cos Elu Exp Expm1 Floor Neg Relu Relu6 Rint Round Sigmoid Sin Square Tanh"
    for name in anywhere.split():
        cases.summed(op, sample(F32, [9], -7, 7), op_names=[name])
    for name in ["Log", "Log1p", "Reciprocal", "Rsqrt", "Sqrt"]:
        cases.summed(op, sample(F32, [9], 0.5, 7), op_names=[name])
    names = ["Neg", "Relu", "Sqrt", "Exp", "Reciprocal", "Tanh", "Square", "Log1p", "Cos"]
    for dtype in [F16, F32, F64]:
        cases.summed(op, sample(dtype, [2, 5]), op_names=names)
    cases.exact(op, sample(F32, [0]), op_names=names)
    cases.fails(op, sample(F32, [2]), op_names=[])

    for name in ["_MklSwish", "_MklFusedMish"]:
        cases.summed(name, sample(F32, [2, 9], -8, 8))

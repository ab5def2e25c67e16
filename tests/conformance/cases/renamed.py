"""Plain ops under oneDNN's names, on oneDNN's kernels."""

from typing import Any

from recorder import Cases
from values import C64, F32, I32, sample


def record(cases: Cases) -> None:
    a, b = sample(F32, [2, 3, 4]), sample(F32, [2, 4, 5])
    cases.summed("_MklMatMul", a[0], b[0])
    cases.summed("_MklMatMul", b[0], a[0], transpose_a=True, transpose_b=True, grad_a=True)
    cases.fails("_MklMatMul", a[0], a[0])
    cases.summed("_MklBatchMatMul", a, b)
    cases.summed("_MklBatchMatMulV2", a[:1], a, adj_y=True)
    cases.fails("_MklBatchMatMul", a[:1], b)
    cases.summed("_MklEinsum", [a, b], equation="bij,bjk->kbi")
    cases.summed("_MklSoftmax", a)
    cases.exact("_MklTranspose", a, [2, 0, 1])
    cases.exact("_MklConjugateTranspose", sample(C64, [2, 3]), [1, 0])
    for data_format in ["NHWC", "NCHW"]:
        windows(cases, data_format)
    for data_format in ["NDHWC", "NCDHW"]:
        volumes(cases, data_format)


def windows(cases: Cases, data_format: str) -> None:
    def dims(batch: int, height: int, width: int, channels: int) -> list[int]:
        last = data_format == "NHWC"
        return [batch, height, width, channels] if last else [batch, channels, height, width]

    image = sample(F32, dims(2, 5, 4, 3))
    for padding in ["SAME", "VALID"]:
        attrs: dict[str, Any] = {
            "strides": dims(1, 2, 2, 1),
            "padding": padding,
            "data_format": data_format,
        }
        for name in ["Conv2D", "DepthwiseConv2dNative"]:
            op, kernel = f"_MklNative{name}", sample(F32, [2, 3, 3, 2])
            [output] = cases.summed(op, image, kernel, **attrs)
            gradient = sample(F32, output.tensor.shape)
            cases.summed(f"{op}BackpropInput", image.shape, kernel, gradient, **attrs)
            cases.summed(f"{op}BackpropFilter", image, kernel.shape, gradient, **attrs)

        attrs["ksize"] = dims(1, 3, 2, 1)
        [output] = cases.summed("_MklNativeAvgPool", image, **attrs)
        gradient = sample(F32, output.tensor.shape)
        cases.summed("_MklNativeAvgPoolGrad", image.shape, gradient, **attrs)
        attrs["workspace_enabled"] = True
        with cases.program():
            output, workspace = cases.exact("_MklNativeMaxPool", image, opaque=[1], **attrs)
            cases.summed("_MklNativeMaxPoolGrad", image, output, gradient, workspace, **attrs)


def volumes(cases: Cases, data_format: str) -> None:
    def dims(batch: int, sizes: list[int], channels: int) -> list[int]:
        return [batch, *sizes, channels] if data_format == "NDHWC" else [batch, channels, *sizes]

    # The many ties show which maximum takes the gradient.
    volume = sample(I32, dims(2, [3, 4, 3], 2)).astype(F32)
    kernel = sample(F32, [2, 3, 2, 2, 3])
    attrs: dict[str, Any] = {
        "strides": dims(1, [1, 2, 2], 1),
        "padding": "SAME",
        "data_format": data_format,
    }
    dilated = {**attrs, "dilations": dims(1, [2, 1, 1], 1)}
    [output] = cases.summed("_MklNativeConv3D", volume, kernel, **dilated)
    gradient = sample(F32, output.tensor.shape)
    cases.summed("_MklNativeConv3DBackpropInputV2", volume.shape, kernel, gradient, **dilated)
    cases.summed("_MklNativeConv3DBackpropFilterV2", volume, kernel.shape, gradient, **dilated)

    attrs["ksize"] = dims(1, [2, 3, 2], 1)
    [output] = cases.summed("_MklNativeAvgPool3D", volume, **attrs)
    gradient = sample(F32, output.tensor.shape)
    cases.summed("_MklNativeAvgPool3DGrad", volume.shape, gradient, **attrs)
    attrs["workspace_enabled"] = True
    with cases.program():
        output, workspace = cases.exact("_MklNativeMaxPool3D", volume, opaque=[1], **attrs)
        cases.summed("_MklNativeMaxPool3DGrad", volume, output, gradient, workspace, **attrs)

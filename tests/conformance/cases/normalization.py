"""Batch, layer, instance and local response normalisation."""

import math
from typing import Any

import numpy as np
import oracle
from recorder import Cases
from values import BF16, F16, F32, Array, DType, array, sample

NO_MOMENT = array([], F32)


def vectors(channels: int) -> list[Array]:
    """A scale, an offset, a mean and a variance."""
    return [sample(F32, [channels], seed=seed) for seed in range(3)] + [
        sample(F32, [channels], 1, 4)
    ]


def record(cases: Cases) -> None:
    local_response(cases)
    for prefix in ["", "_MklNative"]:
        for version in ["", "V2", "V3"]:
            for data_format in ["NHWC", "NCHW"]:
                batch_norm(cases, prefix, version, F32, [2, 3, 2, 4], data_format=data_format)
    for dtype in [F16, BF16]:
        batch_norm(cases, "", "V3", dtype, [3, 2, 2, 4], data_format="NHWC")
    for data_format in ["NDHWC", "NCDHW"]:
        batch_norm(cases, "", "V3", F32, [2, 3, 2, 1, 4], data_format=data_format)
    batch_norm(cases, "", "V3", F32, [1, 1, 1, 2], data_format="NHWC")
    edges(cases)
    extended(cases)
    layers(cases)


def batch_norm(
    cases: Cases, prefix: str, version: str, dtype: DType, shape: list[int], data_format: str
) -> None:
    x, dy = sample(dtype, shape), sample(dtype, shape, seed=1)
    scale, offset, mean, variance = vectors(shape[1 if data_format[1] == "C" else -1])
    attrs: dict[str, Any] = {"data_format": data_format, "epsilon": 0.25}
    op = f"{prefix}FusedBatchNorm{version}"
    # What the last reserve space holds is the kernel's own affair, and so are all in inference.
    last = [5] if version == "V3" else []
    cases.summed(op, x, scale, offset, NO_MOMENT, NO_MOMENT, opaque=last, **attrs)
    inputs = [x, scale, offset, mean, variance]
    cases.summed(op, *inputs, exponential_avg_factor=0.25, opaque=last, **attrs)
    cases.summed(op, *inputs, is_training=False, opaque=[3, 4, *last], **attrs)

    saved = oracle.run("FusedBatchNormV3", *inputs, **attrs)[3:]
    inputs = [dy, x, scale, *saved[: 3 if version == "V3" else 2]]
    op = f"{prefix}FusedBatchNormGrad{version}"
    opaque = [3, 4] if prefix else []
    cases.summed(op, *inputs, opaque=opaque, **attrs)
    # TensorFlow's own kernel for inference wants the channels last.
    if prefix or data_format[-1] == "C":
        cases.summed(op, *inputs, is_training=False, opaque=opaque, **attrs)


def edges(cases: Cases) -> None:
    x, good, short = sample(F32, [2, 2, 2, 3]), vectors(3), sample(F32, [2])
    for is_training in [True, False]:
        cases.exact("FusedBatchNormV3", x[:0], *good, is_training=is_training, opaque=[3, 4, 5])
        cases.exact("FusedBatchNormGradV3", x[:0], x[:0], *good, is_training=is_training)
    cases.fails("FusedBatchNormV3", x[0], *good)
    for i in range(4):
        for bad in [short, good[i].reshape([1, 3])]:
            cases.fails("FusedBatchNormV3", x, *good[:i], bad, *good[i + 1 :], is_training=False)
    cases.fails("FusedBatchNormV3", x, *good[:2], NO_MOMENT, NO_MOMENT, exponential_avg_factor=0.5)
    cases.fails("FusedBatchNormGradV3", x[:1], x, *good)
    for i in range(3):
        cases.fails("FusedBatchNormGradV3", x, x, *good[:i], short, *good[i + 1 :])


def extended(cases: Cases) -> None:
    x = sample(F32, [2, 3, 2, 4])
    inputs = [x, *vectors(4)]
    for is_training in [True, False]:
        attrs: dict[str, Any] = {"is_training": is_training, "opaque": [3, 4, 5]}
        cases.summed("_MklNativeFusedBatchNormEx", *inputs, [], activation_mode="Relu", **attrs)
        # TensorFlow has this one for GPUs only.
        y, *rest = oracle.run("FusedBatchNormV3", *inputs, is_training=is_training)
        cases.summed("_FusedBatchNormEx", *inputs, [], answer=[y, *rest], **attrs)
        answer = [np.maximum(y + x, 0), *rest]
        cases.summed(
            "_FusedBatchNormEx", *inputs, [x], activation_mode="Relu", answer=answer, **attrs
        )


def layers(cases: Cases) -> None:
    scale, offset, *_ = vectors(4)
    for shape in [[3, 4], [2, 3, 4]]:
        cases.summed("_MklLayerNorm", sample(F32, shape), scale, offset)
    cases.summed("_MklLayerNorm", sample(F32, [3, 4]), scale, offset, epsilon=0.5)

    for shape, axes in [
        ([2, 3, 2, 4], [1, 2]),
        ([2, 4, 2, 3], [2, 3]),
        ([2, 3, 2, 2, 4], [1, 2, 3]),
    ]:
        for fused_ops in [[], ["Relu"], ["LeakyRelu"]]:
            inputs = [sample(F32, shape), scale, offset]
            cases.summed("_MklFusedInstanceNorm", *inputs, reduction_axes=axes, fused_ops=fused_ops)


def local_response(cases: Cases) -> None:
    def both(x: Array, **attrs: Any) -> None:
        [y] = cases.close("LRN", x, **attrs)
        cases.summed(
            "LRNGrad", sample(x.dtype, x.shape, seed=1), x, oracle.to_numpy(y.tensor), **attrs
        )

    for dtype in oracle.kernel_dtypes("LRN"):
        both(sample(dtype, [2, 1, 2, 7]))
    for radius, beta in [(0, 0.5), (1, 1.0), (2, 0.75), (3, 0.5), (4, 2.0), (7, 0.5), (1000, 0.25)]:
        both(sample(F32, [1, 2, 1, 11]), depth_radius=radius, bias=2.0, alpha=0.25, beta=beta)
    for shape in [[1, 1, 1, 1], [0, 1, 1, 2], [1, 1, 1, 0]]:
        both(sample(F32, shape))
    special = array([math.nan, math.inf, -math.inf, -0.0, 0], F32).reshape(-1, 1, 1, 1)
    cases.close("LRN", special)
    cases.close("LRN", special, bias=0.0)
    cases.close("LRNGrad", np.ones_like(special), special, np.ones_like(special))

    x = sample(F32, [1, 2, 2, 3])
    cases.fails("LRN", x[0])
    cases.fails("LRNGrad", x[0], x[0], x[0])
    cases.fails("LRNGrad", x, x, x[:, :1])
    for radius in [-1, 2**31 - 1, 2**31]:
        cases.fails("LRN", x, depth_radius=radius)
    cases.fails("LRNGrad", x, x, x, depth_radius=2**31)

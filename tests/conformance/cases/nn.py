"""Biases, activations and losses of neural nets."""

import math

from oracle import kernel_dtypes
from recorder import Cases
from values import F32, F64, I32, I64, INTEGER_TYPES, array, extremes, ramp, sample

NAN, INF = math.nan, math.inf
HARD_LOGITS = [[1000, 1001, 999], [-1000, 0, 1000], [-INF, 0, 1], [NAN, 0, 1], [INF, 0, 1]]


def record(cases: Cases) -> None:
    record_biases(cases)
    record_activations(cases)
    record_softmax(cases)
    record_cross_entropy(cases)


def record_biases(cases: Cases) -> None:
    for dtype in kernel_dtypes("BiasAdd"):
        cases.exact("BiasAdd", ramp(dtype, [2, 3]), ramp(dtype, [3]))
        cases.exact("BiasAddGrad", ramp(dtype, [2, 2, 3]))
    for shape in [[2, 3], [2, 3, 4], [2, 3, 2, 4], [2, 3, 1, 2, 2], [0, 3], [2, 0]]:
        for data_format, axis in [("NHWC", -1), ("NCHW", 1)]:
            bias = sample(F32, [shape[axis]])
            cases.exact("BiasAdd", ramp(F32, shape), bias, data_format=data_format)
            cases.exact("BiasAddGrad", ramp(F32, shape), data_format=data_format)
    for shape, bias_shape in [([3], [3]), ([2, 3], [2]), ([2, 3], [1]), ([2, 3], [1, 3])]:
        cases.fails("BiasAdd", ramp(F32, shape), ramp(F32, bias_shape))
    cases.fails("BiasAdd", ramp(F32, [2, 3]), ramp(F32, [3]), data_format="CHWN")
    cases.fails("BiasAddGrad", ramp(F32, [3]))


def record_activations(cases: Cases) -> None:
    features = [NAN, -INF, -30, -2, -0.5, -0.0, 0, 0.25, 5, 6, 7, 30, 1000, INF]
    for op in ["Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Softsign"]:
        for dtype in kernel_dtypes(op):
            x = extremes(dtype) if dtype in INTEGER_TYPES else array(features, dtype)
            cases.close(op, x)
            cases.close(op + "Grad", ramp(dtype, x.shape), x)
        for x in [ramp(F32, [2, 0]), array(-0.75, F32)]:
            cases.close(op, x)
            cases.close(op + "Grad", x, x)
        cases.close(op + "Grad", array([NAN, INF, NAN, INF], F32), [-2, -2, 2, 2])
        cases.fails(op + "Grad", ramp(F32, [2]), ramp(F32, [1]))
    for alpha in [0.01, -1.0, 2.0]:
        cases.close("LeakyRelu", sample(F64, [6]), alpha=alpha)
        cases.close("LeakyReluGrad", ramp(F64, [6]), sample(F64, [6]), alpha=alpha)


def record_softmax(cases: Cases) -> None:
    for op in ["Softmax", "LogSoftmax"]:
        for dtype in kernel_dtypes(op):
            cases.summed(op, sample(dtype, [3, 5], -1, 1))
        for shape in [[4], [3, 1], [2, 2, 3], [2, 37], [0, 3], [3, 0]]:
            # The logarithm of a sum near 1 keeps the sum's rounding error.
            (cases.summed if op == "LogSoftmax" else cases.close)(op, sample(F32, shape))
        cases.close(op, array(HARD_LOGITS, F32))
        cases.fails(op, ramp(F32, []))


def record_cross_entropy(cases: Cases) -> None:
    dense, sparse = "SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"
    for dtype in kernel_dtypes(dense):
        cases.summed(dense, sample(dtype, [3, 4]), sample(dtype, [3, 4], 0, 0.5))
        for label_type in [I32, I64]:
            cases.summed(sparse, sample(dtype, [3, 4]), array([3, 0, 2], label_type))
    for logits, labels in [([2, 3], [3]), ([3], [2, 1]), ([2, 1], [1, 3]), ([], [2, 3])]:
        cases.summed(dense, sample(F32, logits), sample(F32, labels, 0, 1))
    for shape in [[0, 3], [3, 0]]:
        cases.exact(dense, ramp(F32, shape), ramp(F32, shape))
    cases.close(dense, array(HARD_LOGITS, F32), [[0, 1, 0]])
    for logits, labels in [([3], [3]), ([2, 3], [2, 2]), ([1, 2, 3], [1, 2, 3])]:
        cases.fails(dense, ramp(F32, logits), ramp(F32, labels))

    cases.summed(sparse, sample(F32, [20, 10]), sample(I32, [20], 0, 9))
    cases.close(sparse, array(HARD_LOGITS, F32), [0, 0, 1, 1, 1])
    cases.close(sparse, ramp(F32, [2, 1]), [0, 0])
    cases.exact(sparse, ramp(F32, [0, 3]), [])
    for bad_labels in [[0, 3], [-1, 0], [0], [[0, 1]]]:
        cases.fails(sparse, ramp(F32, [2, 3]), bad_labels)
    cases.fails(sparse, ramp(F32, [0, 0]), [])
    cases.fails(sparse, ramp(F32, [3]), [0, 0, 0])

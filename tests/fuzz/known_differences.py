"""Where eagerd differs from TensorFlow on purpose. Each entry is as narrow as its reason."""

import math
import re

import ml_dtypes  # type: ignore
import numpy as np
from values import INTEGER_TYPES, Array

from tests.fuzz.compare import distance, parts, tolerance
from tests.fuzz.difference import Difference
from tests.fuzz.known import (
    Known,
    all_of,
    both_refuse,
    has_nan,
    is_finite,
    only_where,
    tensorflow_says,
    we_accept,
    we_refuse,
)
from tests.fuzz.program import Code

WINDOWS = r".*(Conv[23]D|Conv2d|Pool).*"
DATA = r".*(Dataset|Iterator).*"
_DECLARED = "A dataset has the types and shapes that it declares; TensorFlow works some out anew"


def _is_complex(d: Difference) -> bool:
    return any(x is not None and x.dtype.kind == "c" for x in [*d.inputs, d.expected])


def _cannot_be_squared(d: Difference) -> Array:
    """The elements of an elementwise op that have such a complex operand."""
    mask = np.zeros(d.expected.shape, bool)
    for x in d.inputs:
        if x is not None and x.dtype.kind == "c" and x.ndim <= mask.ndim:
            limits, size = ml_dtypes.finfo(x.dtype), abs(parts(x)).max(-1)
            is_tiny = (size > 0) & (size < math.sqrt(limits.tiny / limits.eps))
            mask = mask | is_tiny | ~(size < math.sqrt(limits.max / 4))
    return mask


def _misdeclares_batches(d: Difference) -> bool:
    """Their size is known only if the remainder is dropped."""
    batches = (step for step in d.program if re.fullmatch("(Parallel)?BatchDataset.*", step.op))
    for step in batches:
        size, *_, drops_remainder = (values.ravel()[0] for values in step.arrays())
        rows = {shape and shape[0] for shape in step.attrs["output_shapes"]}
        if rows != {size if drops_remainder else -1}:
            return True
    return False


def _follows_failed_scatter(d: Difference) -> bool:
    steps = zip(d.program, d.earlier, strict=False)
    return any(
        "Scatter" in step.op and re.search("is not in|does not index", o.message)
        for step, o in steps
    )


def _has_non_finite_input(d: Difference) -> bool:
    return not all(is_finite(x).all() for x in d.inputs if x is not None)


def _strays_from_forward_op(d: Difference) -> bool:
    forward = d.program[0]
    same_input = forward.arrays()[0].tobytes() == d.inputs[0].tobytes()
    return not same_input or forward.attrs != d.step.attrs


def _autotunes_cycle(d: Difference) -> bool:
    interleaves = (step for step in d.program if re.match("(Parallel)?Interleave", step.op))
    return any(-1 in step.args[2] for step in interleaves if isinstance(step.args[2], np.ndarray))


def _has_same_elements(d: Difference) -> bool:
    """Along the last axis, in any order."""
    return d.wrong is not None and not distance(np.sort(d.expected), np.sort(d.actual)).any()


def _dilates(d: Difference) -> bool:
    return set(d.attr("dilations")) != {1}


_MORE_THAN_TENSORFLOW = [
    Known(
        ".*",
        tensorflow_says(
            "No registered .* OpKernel|No OpKernel was|Could not find device for node|No WhereOp"
        ),
        "With a type that TensorFlow has no CPU kernel for, an op works or is INVALID_ARGUMENT",
    ),
    Known(
        WINDOWS + "|FusedBatchNormGrad.*",
        tensorflow_says(
            "only supports? (the )?N.?HWC|not (yet )?support dilation|grouped convolutions|on the depth dim"
        ),
        "NCHW, grouped and dilated convolutions and pooling run on the CPU too",
    ),
    Known(
        "_FusedBatchNormEx|_FusedDepthwiseConv2dNative",
        lambda d: d.theirs.code == Code.OK,
        "TensorFlow's CPU kernels of these names are stand-ins that compute nothing",
    ),
    Known(
        "ZerosLike",
        we_accept("zeros_like for unsupported dtype string"),
        "A list of strings has zeros: empty strings",
    ),
    Known(
        "RemoteCall",
        we_accept("device"),
        "RemoteCall runs its function on the calling task, whatever its target",
    ),
]

_STRICTER_THAN_TENSORFLOW = [
    Known(
        "Truncate(Div|Mod)",
        both_refuse(Code.INVALID_ARGUMENT, Code.INTERNAL, "only integer div and mod"),
        "Integer division by zero is always INVALID_ARGUMENT",
    ),
    Known(
        "ReadVariableOp|VariableShape|.*VariableOp|Resource.*",
        all_of(we_refuse("has no value"), lambda d: d.theirs.code == Code.OK),
        "An anonymous variable that has no value cannot be read or updated",
    ),
    Known(
        "(Sqrt|Rsqrt|Reciprocal|Tanh|Sigmoid)Grad|.*AvgPool(3D)?Grad",
        we_refuse("must have the same shape|but the forward op gives"),
        "A gradient of the wrong shape is refused, where TensorFlow goes on",
    ),
    Known(
        DATA,
        we_refuse(r"is given \d+ types, but|expected (an )?elements? of"),
        _DECLARED,
    ),
    Known(
        "MakeIterator",
        we_accept("Incompatible shapes|Number of components|type mismatch"),
        _DECLARED,
    ),
    Known(
        "MultiDeviceIterator.*",
        we_refuse("must have rank 0|shard .* is not in"),
        "A multi-device iterator checks its shard and its scalars",
    ),
    Known("DatasetCardinality", _misdeclares_batches, _DECLARED),
    Known(
        "MaxPoolGrad",
        we_refuse("'explicit_paddings' needs 'padding' to be EXPLICIT"),
        "Explicit paddings with another kind of padding are refused, as in the forward op",
    ),
]

_TENSORFLOWS_OWN_FAULTS = [
    Known(
        "ReadVariableOp",
        all_of(lambda d: d.wrong is not None, _follows_failed_scatter),
        "A scatter with an index out of range changes nothing; TensorFlow's stops half way",
    ),
    Known(
        "Round",
        only_where(lambda d: d.inputs[0].dtype in INTEGER_TYPES and d.actual == d.inputs[0]),
        "Round of an integer is that integer, not 0",
    ),
    Known(
        "DepthwiseConv2dNativeBackprop.*",
        _dilates,
        "The gradients of a depthwise convolution heed its dilations, which TensorFlow's ignore",
    ),
    Known(
        "Elu|Selu|Erfinv",
        only_where(lambda d: distance(d.expected, d.actual) <= tolerance(d.expected.dtype) / 4),
        "Elu, Selu and Erfinv keep their precision near 0, where TensorFlow's formulas cancel",
    ),
    Known(
        ".*",
        all_of(
            lambda d: d.wrong is not None and _is_complex(d) and d.step.match.name == "CLOSE",
            only_where(lambda d: _cannot_be_squared(d) & ~has_nan(d.actual)),
        ),
        "Complex functions work on operands whose squares would overflow or underflow",
    ),
]

_UNSPECIFIED = [
    Known(
        "TopKV2",
        lambda d: not d.attr("sorted") and _has_same_elements(d),
        "TopKV2 sorts even if it need not",
    ),
    Known(
        ".*Conv(2D|3D|2d).*",
        all_of(_has_non_finite_input, only_where(lambda d: has_nan(d.expected) | has_nan(d.actual))),
        "In a convolution, an infinity or a NaN that meets padding may or may not give NaN",
    ),
    Known(
        "IteratorGetNext",
        _autotunes_cycle,
        "An interleave's AUTOTUNE cycle length is the number of processors",
    ),
    Known(
        ".*",
        all_of(
            lambda d: d.wrong is not None and _is_complex(d) and d.step.match.name != "EXACT",
            only_where(lambda d: ~is_finite(d.expected) & ~is_finite(d.actual)),
        ),
        "Of a complex result that is not finite, other parts may be NaN or infinite",
    ),
    Known(
        ".*MaxPool(V2|3D)?",
        only_where(lambda d: has_nan(d.actual) & has_nan(d.inputs[0]).any()),
        "The maximum of a window with a NaN is NaN",
    ),
]

_CHECKED_AS_PLAIN = "The ops that only TensorFlow's optimiser makes are checked as the plain ops are"
_OPTIMISERS_OPS = [
    Known("_Mkl.*|_Fused.*", lambda d: d.output is None and d.theirs.code != Code.OK, _CHECKED_AS_PLAIN),
    Known(
        "_Mkl.*|_Fused.*",
        we_refuse(
            "must have rank 4|one element for each|fused ops take|does not broadcast|, but must be "
            "|into equal groups|does not fit|'filter_format'|but the forward op gives"
        ),
        _CHECKED_AS_PLAIN,
    ),
    Known("_MklNativePadWith.*", lambda d: d.attr("padding") != "VALID", _CHECKED_AS_PLAIN),
    Known("_MklNativeMaxPoolGrad", _strays_from_forward_op, "The gradient of a maximum comes from its own input, not from oneDNN's workspace"),
    Known(
        "_Mkl.*",
        only_where(lambda d: has_nan(d.actual) & is_finite(d.expected) & (_has_non_finite_input(d) or (d.expected == 0))),
        "NaN passes through fused activations and pooling, where oneDNN drops it",
    ),
]

KNOWN = [*_MORE_THAN_TENSORFLOW, *_STRICTER_THAN_TENSORFLOW, *_TENSORFLOWS_OWN_FAULTS, *_UNSPECIFIED, *_OPTIMISERS_OPS]


def reason_for(difference: Difference) -> str | None:
    return next((known.reason for known in KNOWN if known.covers(difference)), None)

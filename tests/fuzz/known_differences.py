"""Where eagerd differs from TensorFlow on purpose.

Each reason has the ops that it applies to, as regular expressions for whole names, and for each a
test that is as narrow as the reason. A wrong answer of eagerd's never belongs here.
"""

import re

from values import INTEGER_TYPES

from tests.fuzz import situations
from tests.fuzz.compare import distance, tolerance
from tests.fuzz.conditions import (
    Test,
    all_of,
    any_of,
    both_refuse,
    either_is_nan,
    has_empty_results,
    has_nan,
    has_non_finite_input,
    has_same_elements,
    is_finite,
    only_where,
    ours_is_nan,
    tensorflow_says,
    tensorflow_succeeds,
    values_differ,
    we_accept,
    we_refuse,
)
from tests.fuzz.difference import Difference
from tests.fuzz.factors import has_other_factors
from tests.fuzz.program import Code

_WINDOWS = ".*(Conv[23]D|Conv2d|Pool).*"
_DECOMPOSITIONS = (
    "Qr|Lu|Svd|Eig|SelfAdjointEigV2|Cholesky|(Log)?Matrix(Inverse|.*Solve|Determinant)"
)
_MADE_BY_OPTIMISER = "_Mkl.*|_Fused.*"

KNOWN: dict[str, dict[str, Test]] = {
    # eagerd accepts more.
    "With a type that TensorFlow has no CPU kernel for, an op works or fails with another code": {
        ".*": tensorflow_says(
            "No registered .* OpKernel|No OpKernel was|Could not find device for node|No WhereOp"
        ),
        "MaxPool3D.*": tensorflow_says("'T(Input)?' of double is not in the list"),
        "ZerosLike": we_accept("zeros_like for unsupported dtype string"),
        "_UnaryOpsComposition": we_accept("Do not have a compute function"),
        "Tile": we_accept("data type is not supported"),
    },
    "There is no limit to the rank of a broadcast": {
        ".*": we_accept("Broadcast between .* is not supported yet"),
    },
    "Channels first, groups, dilations and the gradient of pooling across channels all work": {
        _WINDOWS + "|FusedBatchNormGrad.*": tensorflow_says(
            "only supports? (the )?(N.?HWC|dilated rates of 1)|not (yet )?support dilation"
            "|grouped convolutions|on the depth dim"
        ),
        "Conv3D.*": we_accept("channels in filter .* must match|same number of channels"),
        "Depthwise.*": we_accept("only supports equal length strides"),
        "Conv2DBackpropFilter": we_accept("filter_size does not have enough elements"),
    },
    "RemoteCall runs its function on the calling task, whatever its target": {
        "RemoteCall": we_accept("device|Could not parse"),
    },
    "The shapes in a batch's dropped remainder need not agree": {
        "IteratorGetNext": both_refuse(
            Code.OUT_OF_RANGE, Code.INVALID_ARGUMENT, "Cannot add tensor to the batch"
        ),
    },
    "A sparse tensor's dense shape may have more elements than int64 counts": {
        "SparseToSparseSetOperation": we_accept("overflow when multiplying"),
    },
    "ZerosLike takes any tensor of variants, and a list's empty elements count as set": {
        "ZerosLike": we_accept("non-scalar Tensor with dtype=DT_VARIANT"),
        "TensorListConcat.*": we_accept("only uninitialized tensors"),
    },
    "A tensor of resources may be empty": {".*": we_accept("Empty resource handle")},
    # eagerd checks more.
    "What TensorFlow calls INTERNAL but is the caller's fault is INVALID_ARGUMENT": {
        "Truncate(Div|Mod)|SparseConcat": both_refuse(
            Code.INVALID_ARGUMENT, Code.INTERNAL, "only integer div and mod|overflow from large"
        ),
    },
    "A variable that has no value cannot be read or updated, though anonymous or empty": {
        "VariableShape|.*VariableOp|Resource.*": all_of(
            we_refuse("has no value"), tensorflow_succeeds
        ),
        "StatefulPartitionedCall": all_of(
            we_refuse("has no value"),
            tensorflow_says("Parameters and update must be the same size"),
        ),
    },
    "A gradient of the wrong shape is refused": {
        "(Sqrt|Rsqrt|Reciprocal|Tanh|Sigmoid)Grad": we_refuse("must have the same shape"),
        "AvgPool(3D)?Grad": we_refuse("but the forward op gives"),
    },
    "Sparse indices outside their dense shape, and row splits that miss the values, are refused": {
        ".*Sparse.*": we_refuse(
            "outside the dense shape|sparse indices of shape .* need sizes|has a negative size"
        ),
        "Ragged.*": we_refuse(
            "give ragged rank|must start at 0|end at .* but there are|the rows hold"
            "|row partitions, but|row splits do not bound|row id .* is not in"
        ),
    },
    "An argument that TensorFlow does not look at is checked all the same": {
        "Unpack": all_of(we_refuse("'num' is 0|axis .* is not in"), has_empty_results),
        "Stateless.*": all_of(we_refuse("algorithm .* is not supported"), has_empty_results),
        "MaxPool(Grad)?": we_refuse("'explicit_paddings' needs 'padding' to be EXPLICIT"),
        "MultiDeviceIterator.*": we_refuse("must have rank 0|shard .* is not in"),
        "TensorListElementShape": we_refuse("does not fit in int32"),
        "ResourceGather": all_of(
            we_refuse("axis .* is not in|do not share such axes"), tensorflow_succeeds
        ),
        "StatelessRandomGammaV3": all_of(
            we_refuse("'counter' must have shape"), tensorflow_succeeds
        ),
        "RebatchDataset.*": all_of(we_refuse("must have a positive size"), tensorflow_succeeds),
        "SparseSegment.*Grad": all_of(we_refuse("'indices' is .* not in"), has_empty_results),
        "RaggedBincount|StringNGrams": all_of(
            we_refuse("must have (the same shape|rank 1)"), tensorflow_succeeds
        ),
        "StaticRegexReplace": all_of(we_refuse("the rewrite .* is invalid"), tensorflow_succeeds),
        "ResourceScatter.*": all_of(we_refuse("'updates' must have shape"), tensorflow_succeeds),
    },
    "A stride or window size below 1 is INVALID_ARGUMENT on any axis": {
        _WINDOWS: all_of(
            both_refuse(Code.INVALID_ARGUMENT, Code.UNIMPLEMENTED),
            we_refuse("but must be . numbers in"),
        ),
    },
    "A number's text has at most a million digits": {"AsString": we_refuse("of at most 1000000")},
    "There is no layout for quantised tensors": {
        "MaxPool.*": we_refuse('"NCHW_VECT_C", which is not one of'),
    },
    "A dataset has the types and shapes that it declares, where TensorFlow works some out anew": {
        ".*(Dataset|Iterator).*": we_refuse(r"is given \d+ types, but|expected (an )?elements? of"),
        "MakeIterator": we_accept("Incompatible shapes|Number of components|type mismatch"),
        "DatasetCardinality": situations.misdeclares_batches,
    },
    "A dataset cannot be sharded by file or by hint": {
        "AutoShardDataset": we_refuse("a worker reads no files"),
    },
    "The ops that only TensorFlow's optimiser makes take what the plain ops take": {
        _MADE_BY_OPTIMISER: any_of(
            tensorflow_says("."),
            we_refuse(
                "must have rank [45]|one element for each|fused ops take|does not broadcast"
                "|, but must be |into equal groups|does not fit|'filter_format'"
                "|the forward op gives|channel axis|channel axes"
            ),
        ),
        "_MklNativePadWith.*": lambda d: d.attr("padding") != "VALID",
        "_Mkl.*Conv.*": lambda d: d.kind == "shape" and not d.inputs[0].size,
        "_MklNativeFusedBatchNorm(Grad)?": we_refuse("'T' is b?float16"),
        "_MklNative.*Conv3D": lambda d: (
            d.attr("padding") != "VALID" and d.step.attrs.get("padding_list")
        ),
        # TensorFlow's kernels of these names are stand-ins that compute nothing.
        "_FusedBatchNormEx|_FusedDepthwiseConv2dNative": tensorflow_succeeds,
    },
    # TensorFlow's answer is wrong.
    "A scatter or a table's import that fails changes nothing; TensorFlow's stops half way": {
        "ReadVariableOp": all_of(values_differ, situations.follows_failed_scatter),
        ".*Table.*": situations.follows_failed_import,
    },
    "Round of an integer is that integer, not 0": {
        "Round": only_where(
            lambda d: d.inputs[0].dtype in INTEGER_TYPES and d.actual == d.inputs[0]
        ),
    },
    "The gradients of a depthwise convolution heed its dilations": {
        "(_MklNative)?DepthwiseConv2dNativeBackprop.*": situations.dilates,
    },
    "With SAME padding, the windows of a volume start at its edge, as those of an image do": {
        "Conv3D|(Max|Avg)Pool3D": situations.leaves_a_margin,
    },
    "Batch normalisation of an empty tensor of rank 5 keeps that rank": {
        "FusedBatchNorm.*": lambda d: (
            d.kind == "shape" and d.inputs[0].ndim == 5 and not d.inputs[0].size
        ),
    },
    "SparseAdd reads its threshold in that threshold's own type": {
        "SparseAdd": lambda d: (
            tensorflow_succeeds(d)
            and d.ours.code == Code.OK
            and d.inputs[6].dtype != d.inputs[1].real.dtype
        ),
    },
    "Elu, Selu and Erfinv keep their precision near 0, where TensorFlow's formulas cancel": {
        "Elu|Selu|Erfinv": only_where(
            lambda d: distance(d.expected, d.actual) <= tolerance(d.expected.dtype) / 4
        ),
    },
    "Complex functions work on operands whose squares would overflow or underflow": {
        ".*": all_of(
            situations.rounds_complex_numbers,
            only_where(lambda d: situations.cannot_be_squared(d) & ~has_nan(d.actual)),
        ),
    },
    "A NaN reaches every result that depends on it, where TensorFlow's vector code drops some": {
        ".*(Segment|Scatter|ScatterNd)(Min|Max)|AvgPool3D"
        "|CumulativeLogsumexp|SparseReduceMaxSparse": all_of(ours_is_nan, has_non_finite_input),
        "_Mkl.*": only_where(
            lambda d: has_nan(d.actual) & (has_non_finite_input(d) or (d.expected == 0))
        ),
    },
    "The gradient of an average over a window that covers a whole axis uses the forward divisor": {
        "AvgPool(3D)?Grad": situations.overhangs_both_edges,
    },
    "Counts and counters do not overflow": {
        "DatasetCardinality": all_of(values_differ, situations.spans_most_of_int64),
        "RngReadAndSkip|.*Binomial|ReadVariableOp": situations.skips_nearly_all_counters,
    },
    "A result is not lost to a step of its formula that overflows or underflows": {
        "(Sqrt|Sigmoid)Grad|LRN|RaggedRange": situations.has_extreme_input,
    },
    "Zeros of either sign are one value in the half types too": {
        "Unique.*|ListDiff": situations.has_both_half_zeros,
    },
    "A maximum of nothing but -inf and NaN is -inf, not the lowest finite number": {
        "MaxPool(V2|3D)?": only_where(
            lambda d: ~is_finite(d.actual) & situations.is_lowest(d.expected)
        ),
    },
    "A string keeps its bytes after a NUL": {
        "AsString|ShardedFilename": only_where(situations.holds_nul),
    },
    "Taking a negative number of elements leaves the cardinality as it is": {
        "DatasetCardinality": all_of(values_differ, situations.takes_a_negative_count),
    },
    "Max pooling passes over a NaN in a volume, as it does in an image": {
        "MaxPool3D": lambda d: values_differ(d) and has_nan(d.inputs[0]).any(),
    },
    "An input is read no further than it goes": {
        "Arg(Max|Min)": lambda d: d.inputs[1].itemsize == 2 and d.ours.code == Code.OK,
        "ResourceScatterNd.*": all_of(we_accept("does not index"), lambda d: not d.inputs[1].size),
    },
    # Either answer is right.
    "Of two faults in one call, either may be reported": {
        _WINDOWS + "|RngReadAndSkip": all_of(
            both_refuse(Code.UNIMPLEMENTED, Code.INVALID_ARGUMENT, "dimension|RNG state"),
            we_refuse("for the batch axis|algorithm is not supported"),
        ),
    },
    "What is left unset may hold anything": {
        "Empty": lambda d: values_differ(d) and not d.attr("init"),
    },
    "A number that does not fit the integer type that it is cast to may become any": {
        "Cast": only_where(situations.does_not_fit_integer),
    },
    "A NaN has no rank, and an infinite score or position no meaning": {
        "TopKV2": lambda d: values_differ(d) and has_nan(d.inputs[0]).any(),
        "CTCBeamSearchDecoder": all_of(tensorflow_succeeds, has_non_finite_input),
        "ImageProjectiveTransformV3": lambda d: (
            values_differ(d) and not is_finite(d.inputs[1]).all()
        ),
    },
    "The maximum of zeros of both signs may be either": {
        "MaxPool.*": only_where(lambda d: (d.expected == 0) & (d.actual == 0)),
    },
    "The terms that fold into one element may be added in any order": {
        "MirrorPadGrad": only_where(situations.is_within_rounding_of_inputs),
        "_MklNativeFusedBatchNorm.*": only_where(situations.is_within_rounding_of_a_long_sum),
    },
    "StringFormat may cut a list of complex numbers elsewhere, neither showing their values": {
        "StringFormat": lambda d: (
            values_differ(d) and any(x is not None and x.dtype.kind == "c" for x in d.inputs)
        ),
    },
    "Where complex arithmetic meets an infinity or a NaN, other parts may be NaN or infinite": {
        ".*": all_of(
            situations.rounds_complex_numbers,
            only_where(
                lambda d: (
                    ~is_finite(d.expected)
                    & (~is_finite(d.actual) | situations.has_complex_infinity(d))
                )
            ),
        ),
    },
    "How far an infinity or a NaN spreads in a window, transform or factorisation may differ": {
        ".*Conv(2D|3D|2d).*|LRN.*|.*FFT.*": all_of(either_is_nan, has_non_finite_input),
        _DECOMPOSITIONS: has_non_finite_input,
        "_MklFusedInstanceNorm|RGBToHSV": all_of(either_is_nan, has_non_finite_input),
        ".*FusedBatchNorm.*": all_of(
            either_is_nan, lambda d: not is_finite(d.expected).all() and d.attr("epsilon") == 0
        ),
    },
    "Where a matrix's factors are not unique, their signs and order may differ": {
        "Qr|Lu|Svd|Eig|SelfAdjointEigV2": has_other_factors,
        "MatrixInverse": situations.inverts_eigenvectors,
    },
    "An order that TensorFlow leaves open may differ": {
        "TopKV2": lambda d: not d.attr("sorted") and has_same_elements(d),
        "LookupTableExportV2": has_same_elements,
        "Sparse(Reorder|Concat)": all_of(situations.repeats_an_index, has_same_elements),
    },
    "A sparse matrix whose indices are out of order is sorted, where TensorFlow misreads it": {
        "CSRSparseMatrixTo.*": situations.has_unordered_indices,
    },
    "An interleave's AUTOTUNE cycle length is the number of processors": {
        "IteratorGetNext": situations.autotunes_cycle,
    },
    "A pass that is abandoned does not move a shuffle's seeds on by reading ahead": {
        "IteratorGetNext": all_of(values_differ, situations.abandons_a_shuffle),
    },
}


def reason_for(difference: Difference) -> str | None:
    for reason, tests in KNOWN.items():
        for ops, applies in tests.items():
            if re.fullmatch(ops, difference.step.op) and applies(difference):
                return reason
    return None

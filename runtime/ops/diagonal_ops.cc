// Ops that read and write the diagonals of matrices.
#include "runtime/ops/diagonals.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/shape_inputs.h"

namespace eagerd {
namespace {

// Empty if it is unknown.
StatusOr<std::optional<Band>> ReadBand(InferenceContext& context, int input) {
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtMost(input, 1));
  if (const int64_t size = context.shape(input).num_elements(); size < 1 || size > 2) {
    return InvalidArgument(context.Describe(input), " must have 1 or 2 elements, but has ", size);
  }
  const Tensor* k = context.value(input);
  if (k == nullptr) return std::nullopt;
  const Band band = Band::Of(*k);
  if (band.count() > 0) return band;
  return InvalidArgument("the lowest diagonal, ", band.lower, ", lies above the highest, ",
                         band.upper);
}

// The sizes of a band of the first input's matrices, once packed. Empty if the band is unknown.
StatusOr<std::optional<Dims>> PackedDims(InferenceContext& context, int band_input) {
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(0, 2));
  EAGERD_ASSIGN_OR_RETURN(const std::optional<Band> band, ReadBand(context, band_input));
  if (!band) return std::nullopt;
  const Shape& matrices = context.shape(0);
  const int64_t rows = matrices.dim(matrices.rank() - 2);
  const int64_t columns = matrices.dims().back();
  for (int64_t diagonal : {band->lower, band->upper}) {
    if (diagonal != 0 && (diagonal <= -rows || diagonal >= columns)) {
      return InvalidArgument("shape ", matrices.ToString(), " has no diagonal ", diagonal);
    }
  }
  Dims dims(matrices.dims().begin(), matrices.dims().end() - 2);
  if (band->count() > 1) dims.push_back(band->count());
  dims.push_back(band->Longest(rows, columns));
  return dims;
}

Status MatrixDiagPartShape(InferenceContext& context) {
  if (context.shape(2).num_elements() != 1) return context.RequireRank(2, 0);
  EAGERD_ASSIGN_OR_RETURN(const std::optional<Dims> packed, PackedDims(context, 1));
  return packed ? context.SetOutputDims(0, *packed) : OkStatus();
}

Status MatrixSetDiagShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const std::optional<Dims> packed, PackedDims(context, 2));
  if (packed) EAGERD_RETURN_IF_ERROR(RequireDims(context, 1, *packed));
  return UnchangedShape(context);
}

// The sizes of a matrix in which the band's longest diagonal has `length` elements. A size of -1 is
// the least that will do; if both are, the matrix is square.
StatusOr<Dims> MatrixAround(Band band, int64_t length, int64_t rows, int64_t columns) {
  EAGERD_ASSIGN_OR_RETURN(const int64_t least_rows,
                          AddSizes(length, std::max<int64_t>(-band.upper, 0)));
  EAGERD_ASSIGN_OR_RETURN(const int64_t least_columns,
                          AddSizes(length, std::max<int64_t>(band.lower, 0)));
  if (rows == -1 && columns == -1) return Dims(2, std::max(least_rows, least_columns));
  Dims dims = {rows == -1 ? least_rows : rows, columns == -1 ? least_columns : columns};
  if (dims[0] >= least_rows && dims[1] >= least_columns &&
      band.Longest(dims[0], dims[1]) == length) {
    return dims;
  }
  return InvalidArgument("in a matrix of shape ", DimsToString(dims), ", the longest of diagonals ",
                         band.lower, " to ", band.upper, " does not have ", length, " elements");
}

Status MatrixDiagShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(0, 1));
  for (int i = 2; i < 5; ++i) EAGERD_RETURN_IF_ERROR(context.RequireRank(i, 0));
  EAGERD_ASSIGN_OR_RETURN(const std::optional<Band> band, ReadBand(context, 1));
  const Tensor* rows = context.value(2);
  const Tensor* columns = context.value(3);
  if (!band || rows == nullptr || columns == nullptr) return OkStatus();
  const Shape& packed = context.shape(0);
  const int batch_axes = packed.rank() - (band->count() > 1 ? 2 : 1);
  if (band->count() > 1 && (batch_axes < 0 || packed.dim(batch_axes) != band->count())) {
    return InvalidArgument(context.Describe(0), " of shape ", packed.ToString(),
                           " does not have a row for each of ", band->count(), " diagonals");
  }
  EAGERD_ASSIGN_OR_RETURN(const Dims matrix, MatrixAround(*band, packed.dims().back(),
                                                          rows->IntAt(0), columns->IntAt(0)));
  return context.SetOutputDims(0, JoinDims({DimsOf(packed, 0, batch_axes), matrix}));
}

Status MatrixBandPartShape(InferenceContext& context) {
  const Shape& matrices = context.shape(0);
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(0, 2));
  for (int input : {1, 2}) {
    EAGERD_RETURN_IF_ERROR(context.RequireRank(input, 0));
    const Tensor* width = context.value(input);
    if (width != nullptr && width->IntAt(0) > matrices.dim(matrices.rank() - 3 + input)) {
      return InvalidArgument(context.Describe(input), " is ", width->IntAt(0),
                             ", which is too many diagonals for shape ", matrices.ToString());
    }
  }
  return UnchangedShape(context);
}

Status DiagShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(0, 1));
  return context.SetOutputDims(0, JoinDims({context.shape(0).dims(), context.shape(0).dims()}));
}

Status DiagPartShape(InferenceContext& context) {
  const Shape& shape = context.shape(0);
  const DimSpan half = DimsOf(shape, 0, shape.rank() / 2);
  if (half == DimsOf(shape, shape.rank() / 2)) return context.SetOutputDims(0, half);
  return InvalidArgument("the two halves of shape ", shape.ToString(), " must be the same");
}

// `align` says to which side the shorter diagonals are packed: those above, then those below.
SchemaBuilder AddBandOp(OpRegistry& ops, const char* name) {
  return ops.Add(name)
      .TypeAttr("T", kPlainTypes)
      .StringAttr("align", "RIGHT_LEFT")
      .OneOf({"LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT"});
}

}  // namespace

void RegisterDiagonalOps(OpRegistry& ops) {
  AddBandOp(ops, "MatrixDiagPartV3")
      .Input("input", "T")
      .HostInput("k", DType::kInt32)
      .Input("padding_value", "T")
      .Output("diagonal", "T")
      .Infer(MatrixDiagPartShape);
  AddBandOp(ops, "MatrixDiagV3")
      .Input("diagonal", "T")
      .HostInput("k", DType::kInt32)
      .HostInput("num_rows", DType::kInt32)
      .HostInput("num_cols", DType::kInt32)
      .Input("padding_value", "T")
      .Output("output", "T")
      .Infer(MatrixDiagShape);
  AddBandOp(ops, "MatrixSetDiagV3")
      .Input("input", "T")
      .Input("diagonal", "T")
      .HostInput("k", DType::kInt32)
      .Output("output", "T")
      .Infer(MatrixSetDiagShape);
  ops.Add("MatrixBandPart")
      .Input("input", "T")
      .HostInput("num_lower", "Tindex")
      .HostInput("num_upper", "Tindex")
      .Output("band", "T")
      .TypeAttr("T", kPlainTypes)
      .TypeAttr("Tindex", kIndexTypes, DType::kInt64)
      .Infer(MatrixBandPartShape);
  const DTypeSet types = kFloatTypes | kComplexTypes | kIndexTypes;
  ops.Add("Diag")
      .Input("diagonal", "T")
      .Output("output", "T")
      .TypeAttr("T", types)
      .Infer(DiagShape);
  ops.Add("DiagPart")
      .Input("input", "T")
      .Output("diagonal", "T")
      .TypeAttr("T", types)
      .Infer(DiagPartShape);
}

}  // namespace eagerd

// Ops that move the entries of sparse tensors.
#include "runtime/ops/registry.h"
#include "runtime/ops/shape_inputs.h"
#include "runtime/ops/sparse_inputs.h"

namespace eagerd {
namespace {

Status ReshapeShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const auto dims, RequireSparse(context, {0, SparseInputs::kNone, 1}));
  EAGERD_RETURN_IF_ERROR(RequireAxisVector(context, 2));
  const Tensor* wanted = context.value(2);
  if (dims && wanted != nullptr) {
    EAGERD_RETURN_IF_ERROR(ReshapedSparseDims(*dims, wanted->ToInts()).status());
  }
  context.SetOutput(1, context.shape(2));
  return context.SetOutputDims(0, {context.shape(0).dim(0), context.shape(2).dim(0)});
}

Status ReorderShape(InferenceContext& context) {
  context.SetOutput(0, context.shape(0));
  context.SetOutput(1, context.shape(1));
  return CheckSparseForm(context.shape(0), &context.shape(1), context.shape(2));
}

// Adds a piece's size on `axis` to that of the pieces before it.
Status JoinPiece(Dims& joined, Dims piece, int axis) {
  const int64_t size = std::exchange(piece[axis], joined[axis]);
  if (piece != joined) {
    piece[axis] = size;
    return InvalidArgument("dense shapes ", DimsToString(joined), " and ", DimsToString(piece),
                           " may differ only on axis ", axis);
  }
  EAGERD_ASSIGN_OR_RETURN(joined[axis], AddSizes(joined[axis], size));
  return OkStatus();
}

Status ConcatShape(InferenceContext& context) {
  const int pieces = context.num_inputs() / 3, first_shape = 2 * pieces;
  EAGERD_RETURN_IF_ERROR(RequireAxisVector(context, first_shape));
  const int rank = static_cast<int>(context.shape(first_shape).dim(0));
  EAGERD_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(context.attr<int64_t>("concat_dim"), rank));
  int64_t count = 0;
  std::optional<Dims> joined;
  for (int i = 0; i < pieces; ++i) {
    EAGERD_RETURN_IF_ERROR(RequireDims(context, first_shape + i, {rank}));
    EAGERD_ASSIGN_OR_RETURN(const auto dims,
                            RequireSparse(context, {i, pieces + i, first_shape + i}));
    if (dims && joined) EAGERD_RETURN_IF_ERROR(JoinPiece(*joined, *dims, axis));
    if (!joined) joined = dims;
    EAGERD_ASSIGN_OR_RETURN(count, AddSizes(count, context.shape(i).dim(0)));
  }
  context.SetOutput(2, context.shape(first_shape));
  EAGERD_RETURN_IF_ERROR(context.SetOutputDims(0, {count, rank}));
  return context.SetOutputDims(1, {count});
}

Status FillEmptyRowsShape(InferenceContext& context) {
  context.DeferToKernel();
  EAGERD_RETURN_IF_ERROR(context.RequireRank(3, 0));
  EAGERD_RETURN_IF_ERROR(CheckSparseForm(context.shape(0), &context.shape(1), context.shape(2)));
  EAGERD_RETURN_IF_ERROR(RequireSparseRankAtLeast(context, 0, 1));
  context.SetOutput(3, context.shape(1));
  const Tensor *indices = context.value(0), *dims = context.value(2);
  if (indices == nullptr || dims == nullptr) return OkStatus();
  const IndexRows entries(*indices);
  const int64_t rows = dims->IntAt(0);
  for (int64_t i = 0; i < entries.count(); ++i) {
    if (entries[i][0] >= 0 && entries[i][0] < rows) continue;
    return InvalidArgument("index ", i, " is in row ", entries[i][0],
                           ", which is outside the dense shape ", DimsToString(dims->ToInts()));
  }
  return context.SetOutputDims(2, {rows});
}

}  // namespace

void RegisterSparseOps(OpRegistry& ops) {
  constexpr DType kInt64 = DType::kInt64;
  ops.Add("SparseReshape")
      .Input("input_indices", kInt64)
      .Input("input_shape", kInt64)
      .Input("new_shape", kInt64)
      .Output("output_indices", kInt64)
      .Output("output_shape", kInt64)
      .Infer(ReshapeShape);
  AddSparseInput(ops.Add("SparseReorder"), "input_")
      .Output("output_indices", kInt64)
      .Output("output_values", "T")
      .TypeAttr("T", kAllTypes)
      .Infer(ReorderShape);
  AddSparseOutput(ops.Add("SparseConcat"), "output_")
      .Input("indices", kInt64, "N")
      .Input("values", "T", "N")
      .Input("shapes", kInt64, "N")
      .IntAttr("concat_dim")
      .IntAttr("N")
      .AtLeast(2)
      .TypeAttr("T", kAllTypes)
      .Infer(ConcatShape);
  ops.Add("SparseFillEmptyRows")
      .Input("indices", kInt64)
      .Input("values", "T")
      .Input("dense_shape", kInt64)
      .Input("default_value", "T")
      .Output("output_indices", kInt64)
      .Output("output_values", "T")
      .Output("empty_row_indicator", DType::kBool)
      .Output("reverse_index_map", kInt64)
      .TypeAttr("T", kAllTypes)
      .Infer(FillEmptyRowsShape);
}

}  // namespace eagerd

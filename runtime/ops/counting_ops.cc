// Ops that find a tensor's distinct values, or count how often each occurs.
#include "runtime/core/tensor_group.h"
#include "runtime/ops/coordinates.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/shape_inputs.h"

namespace eagerd {
namespace {

constexpr DTypeSet kComparedTypes = kValueTypes - kComplexTypes;

// Without an axis, or with an empty one, the input is a vector.
Status UniqueShape(InferenceContext& context) {
  context.DeferToKernel();
  int axis = 0;
  if (context.num_inputs() == 1 || context.shape(1).dims() == Dims{0}) {
    EAGERD_RETURN_IF_ERROR(context.RequireRank(0, 1));
  } else {
    EAGERD_RETURN_IF_ERROR(RequireDims(context, 1, {1}));
    const Tensor* given = context.value(1);
    if (given == nullptr) return OkStatus();
    EAGERD_ASSIGN_OR_RETURN(axis, NormalizeAxis(given->IntAt(0), context.shape(0).rank()));
  }
  EAGERD_RETURN_IF_ERROR(RequireCountable(context, 1, context.shape(0).dim(axis)));
  return context.SetOutputDims(1, {context.shape(0).dim(axis)});
}

Status ListDiffShape(InferenceContext& context) {
  context.DeferToKernel();
  for (int input : {0, 1}) EAGERD_RETURN_IF_ERROR(context.RequireRank(input, 1));
  return RequireCountable(context, 1, context.shape(0).dim(0));
}

// Values beyond the last bin are not counted.
Status SetBins(InferenceContext& context, DimSpan batch, int values = 0) {
  EAGERD_RETURN_IF_ERROR(context.RequireRank(values + 1, 0));
  EAGERD_RETURN_IF_ERROR(RequireAtLeast(context, values, 0));
  const Tensor* size = context.value(values + 1);
  return size == nullptr ? OkStatus()
                         : context.SetOutputDims(0, JoinDims({batch, {size->IntAt(0)}}));
}

Status BincountShape(InferenceContext& context) {
  const int64_t weights = context.shape(2).num_elements();
  if (weights != 0 && weights != context.shape(0).num_elements()) {
    return context.RequireSameShape(0, 2);
  }
  return SetBins(context, {});
}

// Each row of a matrix is counted by itself.
Status DenseBincountShape(InferenceContext& context) {
  const Shape& values = context.shape(0);
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtMost(0, 2));
  if (context.shape(2).num_elements() != 0) EAGERD_RETURN_IF_ERROR(context.RequireSameShape(0, 2));
  return SetBins(context, DimsOf(values, 0, values.rank() == 2 ? 1 : 0));
}

Status RaggedBincountShape(InferenceContext& context) {
  for (int input : {0, 1}) EAGERD_RETURN_IF_ERROR(context.RequireRank(input, 1));
  if (context.shape(3).num_elements() != 0) EAGERD_RETURN_IF_ERROR(context.RequireSameShape(1, 3));
  const Tensor* splits = context.value(0);
  if (splits == nullptr) return OkStatus();
  EAGERD_ASSIGN_OR_RETURN(const int64_t items, CheckRowSplits(*splits));
  if (items != context.shape(1).dim(0)) {
    return InvalidArgument("the row splits end at ", items, ", but there are ",
                           context.shape(1).dim(0), " values");
  }
  return SetBins(context, {splits->num_elements() - 1}, /*values=*/1);
}

void AddUnique(OpRegistry& ops, const char* name, bool has_axis, bool has_counts) {
  SchemaBuilder op = ops.Add(name);
  op.Input("x", "T").Output("y", "T").Output("idx", "out_idx").TypeAttr("T", kComparedTypes);
  if (has_axis) op.HostInput("axis", "Taxis").TypeAttr("Taxis", kIndexTypes, DType::kInt64);
  if (has_counts) op.Output("count", "out_idx");
  op.TypeAttr("out_idx", kIndexTypes, DType::kInt32).Infer(UniqueShape);
}

}  // namespace

void RegisterCountingOps(OpRegistry& ops) {
  AddUnique(ops, "Unique", /*has_axis=*/false, /*has_counts=*/false);
  AddUnique(ops, "UniqueV2", /*has_axis=*/true, /*has_counts=*/false);
  AddUnique(ops, "UniqueWithCounts", /*has_axis=*/false, /*has_counts=*/true);
  AddUnique(ops, "UniqueWithCountsV2", /*has_axis=*/true, /*has_counts=*/true);
  ops.Add("ListDiff")
      .Input("x", "T")
      .Input("y", "T")
      .Output("out", "T")
      .Output("idx", "out_idx")
      .TypeAttr("T", kComparedTypes)
      .TypeAttr("out_idx", kIndexTypes, DType::kInt32)
      .Infer(ListDiffShape);
  const DTypeSet weight_types = (kFloatTypes - kHalfTypes) | kIndexTypes;
  ops.Add("Bincount")
      .Input("arr", DType::kInt32)
      .HostInput("size", DType::kInt32)
      .Input("weights", "T")
      .Output("bins", "T")
      .TypeAttr("T", weight_types)
      .Infer(BincountShape);
  ops.Add("DenseBincount")
      .Input("input", "Tidx")
      .HostInput("size", "Tidx")
      .Input("weights", "T")
      .Output("output", "T")
      .TypeAttr("Tidx", kIndexTypes)
      .TypeAttr("T", weight_types)
      .BoolAttr("binary_output", false)
      .Infer(DenseBincountShape);
  ops.Add("RaggedBincount")
      .HostInput("splits", DType::kInt64)
      .Input("values", "Tidx")
      .HostInput("size", "Tidx")
      .Input("weights", "T")
      .Output("output", "T")
      .TypeAttr("Tidx", kIndexTypes)
      .TypeAttr("T", weight_types)
      .BoolAttr("binary_output", false)
      .Infer(RaggedBincountShape);
}

}  // namespace eagerd

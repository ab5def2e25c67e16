// Ops that read the elements at some indices, or find such indices.
#include "runtime/ops/coordinates.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/shape_inputs.h"
#include "runtime/ops/variant_inputs.h"

namespace eagerd {
namespace {

constexpr DTypeSet kGatherIndexTypes = kIndexTypes | DTypeSet{DType::kInt16};

// The second input indexes `axis` of `params`, and the two share their first `batch_dims` axes.
Status SetGathered(InferenceContext& context, const Shape& params, int64_t axis_number,
                   int64_t batch_dims) {
  const Shape& indices = context.shape(1);
  EAGERD_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(axis_number, params.rank()));
  const int64_t batch = batch_dims < 0 ? batch_dims + indices.rank() : batch_dims;
  if (batch < 0 || batch > indices.rank() || batch > axis ||
      DimsOf(params, 0, batch) != DimsOf(indices, 0, batch)) {
    return InvalidArgument("attribute 'batch_dims' is ", batch_dims, ", but shapes ",
                           params.ToString(), " and ", indices.ToString(),
                           " do not share such axes before axis ", axis);
  }
  EAGERD_RETURN_IF_ERROR(context.SetOutputDims(
      0, JoinDims({DimsOf(params, 0, axis), DimsOf(indices, batch), DimsOf(params, axis + 1)})));
  if (context.outputs()[0].shape->num_elements() == 0) return OkStatus();
  return context.RequireIndicesBelow(1, params.dim(axis));
}

Status GatherShape(InferenceContext& context) {
  return SetGathered(context, context.shape(0), 0, 0);
}

Status GatherV2Shape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRank(2, 0));
  const Tensor* axis = context.value(2);
  if (axis == nullptr) return OkStatus();
  return SetGathered(context, context.shape(0), axis->IntAt(0),
                     context.attr<int64_t>("batch_dims"));
}

Status ResourceGatherShape(InferenceContext& context) {
  const int64_t batch_dims = context.attr<int64_t>("batch_dims");
  if (batch_dims < 0) return InvalidArgument("attribute 'batch_dims' must not be negative");
  EAGERD_ASSIGN_OR_RETURN(const Shape* params, context.LookUpVariable(0, context.output_dtype(0)));
  if (params == nullptr) return OkStatus();
  EAGERD_RETURN_IF_ERROR(SetGathered(context, *params, batch_dims, batch_dims));
  // Unlike the other gathers, it checks the indices of empty rows too.
  const bool has_empty_rows = batch_dims == 0 && params->num_elements() == 0;
  return has_empty_rows ? context.RequireIndicesBelow(1, params->dim(0)) : OkStatus();
}

Status SetPicked(InferenceContext& context, const Shape& params) {
  const Shape& indices = context.shape(1);
  EAGERD_ASSIGN_OR_RETURN(const Dims dims, PickedDims(context, 1, params));
  if (params.num_elements() == 0 && indices.Product(0, indices.rank() - 1) > 0) {
    return InvalidArgument("there is nothing to gather in shape ", params.ToString());
  }
  EAGERD_RETURN_IF_ERROR(context.SetOutputDims(0, dims));
  return ApplyBadIndicesPolicy(context, 1, DimsOf(params, 0, indices.dims().back()));
}

Status GatherNdShape(InferenceContext& context) { return SetPicked(context, context.shape(0)); }

Status ResourceGatherNdShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const Shape* params, context.LookUpVariable(0, context.output_dtype(0)));
  return params == nullptr ? OkStatus() : SetPicked(context, *params);
}

Status DynamicPartitionShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const DimSpan row, RowDims(context, 0, 1));
  EAGERD_RETURN_IF_ERROR(context.RequireIndicesBelow(1, context.num_outputs()));
  const Tensor* partitions = context.value(1);
  if (partitions == nullptr) return OkStatus();
  Dims sizes(context.num_outputs(), 0);
  for (int32_t partition : partitions->elements<int32_t>()) ++sizes[partition];
  for (int i = 0; i < context.num_outputs(); ++i) {
    EAGERD_RETURN_IF_ERROR(context.SetOutputDims(i, JoinDims({{sizes[i]}, row})));
  }
  return OkStatus();
}

Status WhereShape(InferenceContext& context) {
  context.DeferToKernel();
  return OkStatus();
}

}  // namespace

void RegisterGatherOps(OpRegistry& ops) {
  const auto add_gather = [&](const char* name) {
    return ops.Add(name)
        .Input("params", "Tparams")
        .Input("indices", "Tindices")
        .Output("output", "Tparams");
  };
  add_gather("Gather")
      .BoolAttr("validate_indices", true)
      .TypeAttr("Tparams", kAllTypes)
      .TypeAttr("Tindices", kIndexTypes)
      .Infer(GatherShape);
  add_gather("GatherV2")
      .HostInput("axis", "Taxis")
      .IntAttr("batch_dims", 0)
      .TypeAttr("Tparams", kAllTypes)
      .TypeAttr("Tindices", kGatherIndexTypes)
      .TypeAttr("Taxis", kIndexTypes)
      .Infer(GatherV2Shape);
  add_gather("GatherNd")
      .TypeAttr("Tparams", kAllTypes)
      .TypeAttr("Tindices", kGatherIndexTypes)
      .StringAttr("bad_indices_policy", "")
      .Infer(GatherNdShape);
  ops.Add("ResourceGather")
      .Input("resource", DType::kResource)
      .Input("indices", "Tindices")
      .Output("output", "dtype")
      .IntAttr("batch_dims", 0)
      .BoolAttr("validate_indices", true)
      .TypeAttr("dtype", kStorableTypes)
      .TypeAttr("Tindices", kIndexTypes)
      .Stateful()
      .Infer(ResourceGatherShape);
  ops.Add("ResourceGatherNd")
      .Input("resource", DType::kResource)
      .Input("indices", "Tindices")
      .Output("output", "dtype")
      .TypeAttr("dtype", kStorableTypes)
      .TypeAttr("Tindices", kIndexTypes)
      .Stateful()
      .Infer(ResourceGatherNdShape);
  ops.Add("DynamicPartition")
      .Input("data", "T")
      .HostInput("partitions", DType::kInt32)
      .Output("outputs", "T", "num_partitions")
      .IntAttr("num_partitions")
      .AtLeast(1)
      .TypeAttr("T", kAllTypes)
      .Infer(DynamicPartitionShape);
  ops.Add("Where")
      .Input("input", "T")
      .Output("index", DType::kInt64)
      .TypeAttr("T", kPlainTypes, DType::kBool)
      .Infer(WhereShape);
}

}  // namespace eagerd

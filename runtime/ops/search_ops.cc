// Ops that rank elements, or find their places among sorted ones.
#include <algorithm>

#include "runtime/ops/coordinates.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/shape_inputs.h"

namespace eagerd {
namespace {

Status TopKShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(0, 1));
  EAGERD_RETURN_IF_ERROR(context.RequireRank(1, 0));
  Dims dims = context.shape(0).dims();
  EAGERD_RETURN_IF_ERROR(RequireCountable(context, 1, dims.back()));
  const Tensor* k = context.value(1);
  if (k == nullptr) return OkStatus();
  if (k->IntAt(0) < 0 || k->IntAt(0) > dims.back()) {
    return InvalidArgument(context.Describe(1), " is ", k->IntAt(0), ", which is not in [0, ",
                           dims.back(), "]");
  }
  dims.back() = k->IntAt(0);
  EAGERD_RETURN_IF_ERROR(context.SetOutputDims(0, dims));
  return context.SetOutputDims(1, dims);
}

Status InTopKShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRank(0, 2));
  EAGERD_RETURN_IF_ERROR(RequireDims(context, 1, {context.shape(0).dim(0)}));
  EAGERD_RETURN_IF_ERROR(context.RequireRank(2, 0));
  context.SetOutput(0, context.shape(1));
  return OkStatus();
}

Status BoundShape(InferenceContext& context) {
  for (int input : {0, 1}) EAGERD_RETURN_IF_ERROR(context.RequireRank(input, 2));
  const Shape& sorted = context.shape(0);
  EAGERD_RETURN_IF_ERROR(RequireDims(context, 1, {sorted.dim(0), context.shape(1).dim(1)}));
  EAGERD_RETURN_IF_ERROR(RequireCountable(context, 0, sorted.dim(1)));
  return context.SetOutputDims(0, context.shape(1).dims());
}

Status BucketizeShape(InferenceContext& context) {
  if (!std::ranges::is_sorted(context.attr<std::vector<float>>("boundaries"))) {
    return InvalidArgument("attribute 'boundaries' is not in ascending order");
  }
  return UnchangedShape(context);
}

}  // namespace

void RegisterSearchOps(OpRegistry& ops) {
  const DTypeSet with_int16 = kIndexTypes | DTypeSet{DType::kInt16};
  ops.Add("TopKV2")
      .Input("input", "T")
      .HostInput("k", "Tk")
      .Output("values", "T")
      .Output("indices", "index_type")
      .BoolAttr("sorted", true)
      .TypeAttr("T", kRealTypes)
      .TypeAttr("Tk", with_int16, DType::kInt32)
      .TypeAttr("index_type", with_int16, DType::kInt32)
      .Infer(TopKShape);
  ops.Add("InTopKV2")
      .Input("predictions", DType::kFloat32)
      .Input("targets", "T")
      .HostInput("k", "T")
      .Output("precision", DType::kBool)
      .TypeAttr("T", kIndexTypes, DType::kInt32)
      .Infer(InTopKShape);
  for (const char* name : {"LowerBound", "UpperBound"}) {
    ops.Add(name)
        .Input("sorted_inputs", "T")
        .Input("values", "T")
        .Output("output", "out_type")
        .TypeAttr("T", kRealTypes)
        .TypeAttr("out_type", kIndexTypes, DType::kInt32)
        .Infer(BoundShape);
  }
  ops.Add("Bucketize")
      .Input("input", "T")
      .Output("output", DType::kInt32)
      .TypeAttr("T", (kFloatTypes - kHalfTypes) | kIndexTypes)
      .Attr("boundaries", {AttrKind::kFloat, true})
      .Infer(BucketizeShape);
}

}  // namespace eagerd

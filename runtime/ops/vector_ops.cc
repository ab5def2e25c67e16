// Arithmetic on the vectors that lie along one axis of a tensor.
#include "runtime/ops/inference.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

Status CrossShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(CommonShape(context));
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(0, 1));
  if (context.shape(0).dims().back() == 3) return OkStatus();
  return FailedPrecondition("a cross product needs a last axis of size 3, but the shape is ",
                            context.shape(0).ToString());
}

}  // namespace

void RegisterVectorOps(OpRegistry& ops) {
  ops.Add("Cross")
      .Input("a", "T")
      .Input("b", "T")
      .Output("product", "T")
      .TypeAttr("T", kRealTypes)
      .Infer(CrossShape);
  ops.Add("CumulativeLogsumexp")
      .Input("x", "T")
      .HostInput("axis", "Tidx")
      .Output("out", "T")
      .BoolAttr("exclusive", false)
      .BoolAttr("reverse", false)
      .TypeAttr("T", kFloatTypes)
      .TypeAttr("Tidx", kIndexTypes, DType::kInt32)
      .Infer([](InferenceContext& context) { return InferAs("Cumsum", context); });
}

}  // namespace eagerd

// Changes of an image's colour space, and of its perspective.
#include "runtime/ops/coordinates.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/shape_inputs.h"

namespace eagerd {
namespace {

Status ColourShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(0, 1));
  const int64_t channels = context.shape(0).dims().back();
  if (channels == 3) return UnchangedShape(context);
  return FailedPrecondition(context.Describe(0), " must have 3 channels, but has ", channels);
}

Status ProjectionShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRank(0, 4));
  EAGERD_RETURN_IF_ERROR(context.RequireRank(1, 2));
  const Shape& images = context.shape(0);
  const bool share_one = context.shape(1).dim(0) == 1;
  EAGERD_RETURN_IF_ERROR(RequireDims(context, 1, {share_one ? 1 : images.dim(0), 8}));
  EAGERD_RETURN_IF_ERROR(RequireDims(context, 2, {2}));
  EAGERD_RETURN_IF_ERROR(context.RequireRank(3, 0));
  EAGERD_RETURN_IF_ERROR(RequireAtLeast(context, 2, 1));
  const Tensor* size = context.value(2);
  if (size == nullptr) return OkStatus();
  return context.SetOutputDims(0, {images.dim(0), size->IntAt(0), size->IntAt(1), images.dim(3)});
}

}  // namespace

void RegisterImageOps(OpRegistry& ops) {
  for (const char* name : {"RGBToHSV", "HSVToRGB"}) {
    ops.Add(name)
        .Input("images", "T")
        .Output("output", "T")
        .TypeAttr("T", kFloatTypes, DType::kFloat32)
        .Infer(ColourShape);
  }
  ops.Add("ImageProjectiveTransformV3")
      .Input("images", "dtype")
      .Input("transforms", DType::kFloat32)
      .HostInput("output_shape", DType::kInt32)
      .Input("fill_value", DType::kFloat32)
      .Output("transformed_images", "dtype")
      .TypeAttr("dtype", kFloatTypes | kIndexTypes | DTypeSet{DType::kUint8})
      .StringAttr("interpolation")
      .OneOf({"NEAREST", "BILINEAR"})
      .StringAttr("fill_mode", "CONSTANT")
      .OneOf({"CONSTANT", "NEAREST", "REFLECT", "WRAP"})
      .Infer(ProjectionShape);
}

}  // namespace eagerd

// Resampling of images, which are [batch, height, width, channels].
#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/ops/inference.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/sampling_filter.h"
#include "runtime/ops/shape_inputs.h"

namespace eagerd {
namespace {

constexpr int64_t kSideLimit = std::numeric_limits<int32_t>::max();

// Images with a height and a width in [1, side_limit).
Status RequireImages(const InferenceContext& context, int input, int64_t side_limit = kSideLimit) {
  EAGERD_RETURN_IF_ERROR(context.RequireRank(input, 4));
  const Shape& shape = context.shape(input);
  const auto [shorter, longer] = std::minmax({shape.dim(1), shape.dim(2)});
  if (shorter > 0 && longer < side_limit) return OkStatus();
  return InvalidArgument(context.Describe(input), " must have a height and a width in [1, ",
                         side_limit, "), but has shape ", shape.ToString());
}

// The output is `count` images with the channels of the first input, and the size in `input`.
Status SetOutputFromSize(InferenceContext& context, int input, int64_t count) {
  EAGERD_RETURN_IF_ERROR(RequireDims(context, input, {2}));
  const Tensor* size = context.value(input);
  if (size == nullptr) return OkStatus();
  if (size->IntAt(0) <= 0 || size->IntAt(1) <= 0) {
    return InvalidArgument(context.Describe(input), " must be positive, but is ",
                           DimsToString(size->ToInts()));
  }
  return context.SetOutputDims(0, {count, size->IntAt(0), size->IntAt(1), context.shape(0).dim(3)});
}

// Only the height and the width of the original images count.
Status SetOutputFromOriginal(InferenceContext& context) {
  const Shape& grads = context.shape(0);
  const Shape& original = context.shape(1);
  return context.SetOutputDims(0, {grads.dim(0), original.dim(1), original.dim(2), grads.dim(3)});
}

Status ResizedShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireImages(context, 0));
  if (context.shape(0).dim(3) == 0) return InvalidArgument("the images have no channels");
  return SetOutputFromSize(context, 1, context.shape(0).dim(0));
}

Status RequireOneAlignment(const InferenceContext& context) {
  return context.attr<bool>("align_corners") && context.attr<bool>("half_pixel_centers")
             ? InvalidArgument("align_corners and half_pixel_centers exclude each other")
             : OkStatus();
}

Status ResizeShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireOneAlignment(context));
  return ResizedShape(context);
}

Status ResizeGradShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireOneAlignment(context));
  EAGERD_RETURN_IF_ERROR(RequireImages(context, 0));
  EAGERD_RETURN_IF_ERROR(RequireImages(context, 1));
  return SetOutputFromOriginal(context);
}

Status NearestShape(InferenceContext& context) {
  // Beyond this, a float32 position cannot name every pixel.
  EAGERD_RETURN_IF_ERROR(RequireImages(context, 0, 1 << 24));
  return ResizeShape(context);
}

Status NearestGradShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRank(0, 4));
  return SetOutputFromSize(context, 1, context.shape(0).dim(0));
}

Status RequireTransform(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(SamplingFilterNamed(context.attr<std::string>("kernel_type")).status());
  EAGERD_RETURN_IF_ERROR(RequireDims(context, 2, {2}));
  EAGERD_RETURN_IF_ERROR(RequireDims(context, 3, {2}));
  const Tensor* scales = context.value(2);
  if (scales == nullptr) return OkStatus();
  for (const float scale : scales->elements<const float>()) {
    if (!(scale > 0)) return InvalidArgument("a scale must be above 0, but is ", scale);
  }
  return OkStatus();
}

Status TransformShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireTransform(context));
  return ResizedShape(context);
}

Status TransformGradShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireTransform(context));
  EAGERD_RETURN_IF_ERROR(context.RequireRank(0, 4));
  EAGERD_RETURN_IF_ERROR(context.RequireRank(1, 4));
  return SetOutputFromOriginal(context);
}

Status CropShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireImages(context, 0));
  EAGERD_RETURN_IF_ERROR(context.RequireRank(1, 2));
  EAGERD_RETURN_IF_ERROR(context.RequireRank(2, 1));
  if (context.shape(1).num_elements() == 0 && context.shape(2).num_elements() == 0) {
    return SetOutputFromSize(context, 3, 0);
  }
  const int64_t count = context.shape(2).dim(0);
  EAGERD_RETURN_IF_ERROR(RequireDims(context, 1, {count, 4}));
  EAGERD_RETURN_IF_ERROR(SetOutputFromSize(context, 3, count));
  const Status indices = context.RequireIndicesBelow(2, context.shape(0).dim(0));
  if (!indices.ok()) return OutOfRange(indices.message());
  const Tensor* boxes = context.value(1);
  const auto is_finite = [](float edge) { return std::isfinite(edge); };
  if (boxes != nullptr && !std::ranges::all_of(boxes->elements<const float>(), is_finite)) {
    return InvalidArgument("a box has an edge that is not finite");
  }
  return OkStatus();
}

constexpr DTypeSet kPixelTypes = kRealTypes - DTypeSet{DType::kUint32, DType::kUint64};

SchemaBuilder AddResize(OpRegistry& ops, const char* name, const ArgType& result,
                        ShapeFunction shape) {
  return ops.Add(name)
      .Input("images", "T")
      .HostInput("size", DType::kInt32)
      .Output("resized_images", result)
      .TypeAttr("T", kPixelTypes)
      .Infer(shape);
}

SchemaBuilder AddGrad(OpRegistry& ops, const char* name, const ArgType& grads, DTypeSet types,
                      ShapeFunction shape) {
  return ops.Add(name)
      .Input("grads", grads)
      .Input("original_image", "T")
      .Output("output", "T")
      .TypeAttr("T", types)
      .Infer(shape);
}

}  // namespace

void RegisterResizeOps(OpRegistry& ops) {
  constexpr DType kFloat32 = DType::kFloat32;
  for (SchemaBuilder schema : {
           AddResize(ops, "ResizeBilinear", kFloat32, ResizeShape),
           AddResize(ops, "ResizeBicubic", kFloat32, ResizeShape),
           AddResize(ops, "ResizeNearestNeighbor", "T", NearestShape),
           AddGrad(ops, "ResizeBilinearGrad", kFloat32, kFloatTypes, ResizeGradShape),
           AddGrad(ops, "ResizeBicubicGrad", kFloat32, kFloatTypes - kHalfTypes, ResizeGradShape),
           ops.Add("ResizeNearestNeighborGrad")
               .Input("grads", "T")
               .HostInput("size", DType::kInt32)
               .Output("output", "T")
               .TypeAttr("T", kFloatTypes | DTypeSet{DType::kInt8, DType::kUint8, DType::kInt32})
               .Infer(NearestGradShape),
       }) {
    schema.BoolAttr("align_corners", false).BoolAttr("half_pixel_centers", false);
  }
  for (SchemaBuilder schema : {
           AddResize(ops, "ScaleAndTranslate", kFloat32, TransformShape),
           AddGrad(ops, "ScaleAndTranslateGrad", "T", {kFloat32}, TransformGradShape),
       }) {
    schema.HostInput("scale", kFloat32)
        .HostInput("translation", kFloat32)
        .StringAttr("kernel_type", "lanczos3")
        .BoolAttr("antialias", true);
  }
  ops.Add("CropAndResize")
      .Input("image", "T")
      .HostInput("boxes", kFloat32)
      .HostInput("box_ind", DType::kInt32)
      .HostInput("crop_size", DType::kInt32)
      .Output("crops", kFloat32)
      .TypeAttr("T", kPixelTypes - DTypeSet{DType::kBfloat16})
      .StringAttr("method", "bilinear")
      .OneOf({"bilinear", "nearest"})
      .FloatAttr("extrapolation_value", 0)
      .Infer(CropShape);
}

}  // namespace eagerd

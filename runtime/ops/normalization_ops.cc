// Batch and local response normalisation with their gradients, and the layer and instance forms
// that oneDNN adds.
#include <algorithm>
#include <limits>
#include <numeric>

#include "runtime/ops/fused_steps.h"
#include "runtime/ops/nn_format.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/rewrite_attrs.h"
#include "runtime/ops/shape_inputs.h"

namespace eagerd {
namespace {

constexpr DTypeSet kImageTypes = kHalfTypes | DTypeSet{DType::kFloat32};

// Of the first input, whose shape the first output takes.
StatusOr<int64_t> ChannelsOfImages(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(0, 4));
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtMost(0, 5));
  EAGERD_RETURN_IF_ERROR(UnchangedShape(context));
  return context.shape(0).dim(ChannelAxis(context.op(), context.shape(0).rank()));
}

Status BatchNormShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const int64_t channels, ChannelsOfImages(context));
  const bool reads_moments =
      !context.attr<bool>("is_training") || context.attr<float>("exponential_avg_factor") != 1;
  for (int i = 1; i < 5; ++i) {
    EAGERD_RETURN_IF_ERROR(i < 3 || reads_moments ? RequireDims(context, i, {channels})
                                                  : context.RequireRank(i, 1));
    context.SetOutput(i, context.shape(1));
  }
  if (context.num_inputs() > 6) return InvalidArgument("there may be only one side input");
  if (context.num_inputs() > 5) EAGERD_RETURN_IF_ERROR(context.RequireSameShape(0, 5));
  return context.num_outputs() > 5 ? context.SetOutputDims(5, {}) : OkStatus();
}

Status BatchNormGradientShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const int64_t channels, ChannelsOfImages(context));
  EAGERD_RETURN_IF_ERROR(context.RequireSameShape(0, 1));
  for (int i = 2; i < 5; ++i) EAGERD_RETURN_IF_ERROR(RequireDims(context, i, {channels}));
  for (int i = 1; i < 5; ++i)
    EAGERD_RETURN_IF_ERROR(context.SetOutputDims(i, {i < 3 ? channels : 0}));
  return OkStatus();
}

Status RequireScaleAndOffset(InferenceContext& context, int axis) {
  for (int i : {1, 2})
    EAGERD_RETURN_IF_ERROR(RequirePerChannel(context, i, context.shape(0).dim(axis)));
  return UnchangedShape(context);
}

Status LayerNormShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(0, 2));
  return RequireScaleAndOffset(context, context.shape(0).rank() - 1);
}

Status InstanceNormShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(ChannelsOfImages(context).status());
  EAGERD_RETURN_IF_ERROR(RequireFusedSteps(context));
  const int rank = context.shape(0).rank();
  const auto& axes = context.attr<std::vector<int64_t>>("reduction_axes");
  std::vector<int64_t> spatial(rank - 2);
  for (int first : {1, 2}) {
    std::iota(spatial.begin(), spatial.end(), first);
    if (std::ranges::is_permutation(axes, spatial)) {
      return RequireScaleAndOffset(context, first == 1 ? rank - 1 : 1);
    }
  }
  return InvalidArgument("attribute 'reduction_axes' must list all but the batch and channel axes");
}

Status LocalResponseShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRank(0, 4));
  const int64_t radius = context.attr<int64_t>("depth_radius");
  const int64_t largest = std::numeric_limits<int32_t>::max() - context.shape(0).dim(3);
  if (radius < 0 || radius > largest) {
    return InvalidArgument("attribute 'depth_radius' is ", radius, ", but must be in [0, ", largest,
                           "]");
  }
  return CommonShape(context);
}

// The first version has no type `U` for what is per channel, and the third an extra reserve space.
SchemaBuilder AddBatchNorm(SchemaBuilder op, int version) {
  const char* const vector = version == 1 ? "T" : "U";
  op.Input("x", "T").Output("y", "T").Infer(BatchNormShape);
  for (const char* input : {"scale", "offset", "mean", "variance"}) op.Input(input, vector);
  for (const char* output :
       {"batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2"}) {
    op.Output(output, vector);
  }
  return version == 3 ? op.Output("reserve_space_3", vector) : op;
}

SchemaBuilder AddBatchNormGradient(SchemaBuilder op, int version) {
  const char* const vector = version == 1 ? "T" : "U";
  op.Input("y_backprop", "T").Input("x", "T");
  op.Input("scale", version == 1 ? ArgType("T") : ArgType(DType::kFloat32));
  op.Input("reserve_space_1", vector).Input("reserve_space_2", vector);
  if (version == 3) op.Input("reserve_space_3", vector);
  return op.Output("x_backprop", "T")
      .Output("scale_backprop", vector)
      .Output("offset_backprop", vector)
      .Output(version == 3 ? "reserve_space_4" : "reserve_space_3", vector)
      .Output(version == 3 ? "reserve_space_5" : "reserve_space_4", vector)
      .Infer(BatchNormGradientShape);
}

void AddVersion(OpRegistry& ops, int version) {
  const std::string suffix = version == 1 ? "" : Cat("V", version);
  const auto add = [&](const char* name, const char* attrs) {
    SchemaBuilder op = ops.Add(Cat(name, suffix).c_str());
    op.TypeAttr("T", version == 1 ? DTypeSet{DType::kFloat32} : kImageTypes);
    return AddRewriteAttrs(op, Cat(version == 1 ? "" : "U ", attrs));
  };
  for (SchemaBuilder op :
       {AddBatchNorm(add("FusedBatchNorm", "epsilon exponential_avg_factor data_format"), version),
        AddBatchNormGradient(add("FusedBatchNormGrad", "epsilon data_format"), version)}) {
    if (version == 3) op.OneOf({"NHWC", "NCHW", "NDHWC", "NCDHW"});
    AddRewriteAttrs(op, "is_training");
  }
  AddBatchNorm(
      add("_MklNativeFusedBatchNorm", "epsilon data_format exponential_avg_factor is_training"),
      version);
  AddBatchNormGradient(add("_MklNativeFusedBatchNormGrad", "epsilon data_format is_training"),
                       version);
}

}  // namespace

void RegisterNormalizationOps(OpRegistry& ops) {
  for (int version : {1, 2, 3}) AddVersion(ops, version);
  const auto add_extended = [&](const char* name, const char* attrs) {
    AddRewriteAttrs(AddBatchNorm(ops.Add(name), 3).TypeAttr("T", kImageTypes),
                    Cat("U epsilon exponential_avg_factor ", attrs, " is_training"))
        .Input("side_input", "T", "num_side_inputs");
  };
  add_extended("_FusedBatchNormEx", "num_side_inputs activation_mode data_format");
  add_extended("_MklNativeFusedBatchNormEx", "data_format num_side_inputs activation_mode");

  const auto add = [&](const char* name, const char* scale, const char* offset) {
    return ops.Add(name)
        .Input("x", "T")
        .Input(scale, "T")
        .Input(offset, "T")
        .Output("y", "T")
        .TypeAttr("T", kImageTypes);
  };
  add("_MklLayerNorm", "scale", "offset").FloatAttr("epsilon", 0.001F).Infer(LayerNormShape);
  AddRewriteAttrs(add("_MklFusedInstanceNorm", "gamma", "beta"),
                  "fused_ops epsilon leakyrelu_alpha")
      .IntListAttr("reduction_axes")
      .Infer(InstanceNormShape);

  for (SchemaBuilder op : {ops.Add("LRN").Input("input", "T"), ops.Add("LRNGrad")
                                                                   .Input("input_grads", "T")
                                                                   .Input("input_image", "T")
                                                                   .Input("output_image", "T")}) {
    op.Output("output", "T")
        .IntAttr("depth_radius", 5)
        .FloatAttr("bias", 1)
        .FloatAttr("alpha", 1)
        .FloatAttr("beta", 0.5F)
        .TypeAttr("T", kImageTypes, DType::kFloat32)
        .Infer(LocalResponseShape);
  }
}

}  // namespace eagerd

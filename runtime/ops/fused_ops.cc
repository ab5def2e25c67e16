// Products and convolutions with the steps after them, and chains of unary ops, as a stock client's
// graph optimiser fuses them in the parts of a function that it sends.
#include "runtime/ops/fused_steps.h"
#include "runtime/ops/nn_format.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/rewrite_attrs.h"
#include "runtime/ops/shape_inputs.h"
#include "runtime/ops/window_geometry.h"

namespace eagerd {
namespace {

Status RequireSomeSteps(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireFusedSteps(context));
  return FusedStepsOf(context.op())->empty() ? InvalidArgument("it fuses no ops") : OkStatus();
}

Status FusedShape(InferenceContext& context, const char* plain_op) {
  EAGERD_RETURN_IF_ERROR(InferAs(plain_op, context));
  return RequireSomeSteps(context);
}

Status PaddedShape(InferenceContext& context) {
  const int last = context.num_inputs() - 1;
  EAGERD_RETURN_IF_ERROR(RequireDims(context, last, {4, 2}));
  if (const Tensor* paddings = context.value(last)) {
    EAGERD_ASSIGN_OR_RETURN(const WindowLayout layout,
                            PaddedLayout(context.op(), context.shape(0).dims(),
                                         context.shape(1).dims(), paddings->ToInts()));
    EAGERD_RETURN_IF_ERROR(context.SetOutputDims(0, OutputDims(context.op(), layout)));
  }
  return RequireFusedSteps(context);
}

// It may fuse only its padding.
Status VolumeShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(
      const WindowLayout layout,
      ListPaddedLayout(context.op(), context.shape(0).dims(), context.shape(1).dims()));
  EAGERD_RETURN_IF_ERROR(context.SetOutputDims(0, OutputDims(context.op(), layout)));
  return RequireFusedSteps(context);
}

Status FilterAndBiasGradientShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRank(2, 4));
  EAGERD_RETURN_IF_ERROR(InferAs("Conv2DBackpropFilter", context));
  return context.SetOutputDims(1, {context.shape(2).dim(ChannelAxis(context.op(), 4))});
}

Status ChainShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(UnchangedShape(context));
  return RequireSomeSteps(context);
}

void AddProducts(OpRegistry& ops) {
  const auto add = [&](const char* name, const char* a, const char* b, const char* output,
                       const char* attrs) {
    return AddRewriteAttrs(ops.Add(name), Cat(attrs, " num_args fused_ops epsilon leakyrelu_alpha"))
        .Input(a, "T")
        .Input(b, "T")
        .Input("args", "T", "num_args")
        .Output(output, "T");
  };
  const ShapeFunction matmul = [](InferenceContext& context) {
    return FusedShape(context, "MatMul");
  };
  add("_FusedMatMul", "a", "b", "product", "transpose_a transpose_b T").Infer(matmul);
  add("_MklNativeFusedMatMul", "a", "b", "product", "is_filter_const transpose_a transpose_b T")
      .Infer(matmul);
  add("_MklFusedBatchMatMulV2", "x", "y", "output", "T adj_x adj_y")
      .Infer([](InferenceContext& context) { return FusedShape(context, "BatchMatMulV2"); });
}

SchemaBuilder AddConvolution(OpRegistry& ops, const char* name, ShapeFunction shape,
                             const char* attrs, int rank = 4) {
  return AddRewriteAttrs(ops.Add(name), attrs, rank)
      .Input("input", "T")
      .Input("filter", "T")
      .Output("output", "T")
      .Infer(shape);
}

void AddConvolutions(OpRegistry& ops) {
  const ShapeFunction grouped = [](InferenceContext& context) {
    return FusedShape(context, "Conv2D");
  };
  for (SchemaBuilder op :
       {AddConvolution(ops, "_FusedConv2D", grouped,
                       "T TArgs num_args num_host_args strides padding explicit_paddings "
                       "data_format filter_format dilations use_cudnn_on_gpu fused_ops epsilon "
                       "leakyrelu_alpha"),
        AddConvolution(ops, "_MklNativeFusedConv2D", grouped,
                       "T TArgs num_args num_host_args strides is_filter_const padding "
                       "explicit_paddings data_format filter_format dilations use_cudnn_on_gpu "
                       "fused_ops epsilon leakyrelu_alpha")}) {
    op.Input("args", "TArgs").Input("host_args", DType::kFloat32, "num_host_args");
  }
  AddConvolution(ops, "_MklNativeConv2DWithBias", grouped,
                 "T strides use_cudnn_on_gpu is_filter_const padding data_format "
                 "explicit_paddings dilations")
      .Input("bias", "T");

  const ShapeFunction depthwise = [](InferenceContext& context) {
    return FusedShape(context, "DepthwiseConv2dNative");
  };
  AddConvolution(ops, "_FusedDepthwiseConv2dNative", depthwise,
                 "T num_args strides padding data_format dilations fused_ops epsilon "
                 "leakyrelu_alpha")
      .Input("args", "T", "num_args");
  AddConvolution(ops, "_MklNativeFusedDepthwiseConv2dNative", depthwise,
                 "T num_args strides is_filter_const padding data_format dilations fused_ops "
                 "epsilon leakyrelu_alpha")
      .Input("args", "T", "num_args");

  AddConvolution(ops, "_MklNativePadWithConv2D", PaddedShape,
                 "T strides use_cudnn_on_gpu padding data_format is_filter_const dilations "
                 "Tpaddings")
      .HostInput("paddings", "Tpaddings");
  AddConvolution(ops, "_MklNativePadWithFusedConv2D", PaddedShape,
                 "T num_args strides is_filter_const padding data_format dilations fused_ops "
                 "Tpaddings epsilon leakyrelu_alpha")
      .Input("args", "T", "num_args")
      .HostInput("paddings", "Tpaddings");

  AddConvolution(ops, "_FusedConv3D", VolumeShape,
                 "T num_args strides padding data_format dilations padding_list fused_ops epsilon "
                 "leakyrelu_alpha",
                 5)
      .Input("args", "T", "num_args");
  AddConvolution(ops, "_MklNativeFusedConv3D", VolumeShape,
                 "T num_args strides is_filter_const padding data_format dilations padding_list "
                 "fused_ops epsilon leakyrelu_alpha",
                 5)
      .Input("args", "T", "num_args");

  AddRewriteAttrs(ops.AddLike("_MklNativeConv2DBackpropFilterWithBias", "Conv2DBackpropFilter"),
                  "T strides use_cudnn_on_gpu padding data_format dilations")
      .Output("bias_grad", "T")
      .Infer(FilterAndBiasGradientShape);
}

}  // namespace

void RegisterFusedOps(OpRegistry& ops) {
  AddProducts(ops);
  AddConvolutions(ops);
  ops.Add("_UnaryOpsComposition")
      .Input("x", "T")
      .Output("y", "T")
      .TypeAttr("T", kFloatTypes)
      .Attr("op_names", {AttrKind::kString, true})
      .Infer(ChainShape);
  ops.AddLike("_MklSwish", "Relu").TypeAttr("T", kFloatTypes, DType::kFloat32);
  ops.AddLike("_MklFusedMish", "Relu").TypeAttr("T", kFloatTypes);
}

}  // namespace eagerd

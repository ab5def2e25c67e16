// Biases, activations and losses of neural nets.
#include "runtime/ops/inference.h"
#include "runtime/ops/nn_format.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

StatusOr<int64_t> ChannelCount(const InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(0, 2));
  return context.shape(0).dim(ChannelAxis(context.op(), context.shape(0).rank()));
}

Status BiasAddShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const int64_t channels, ChannelCount(context));
  EAGERD_RETURN_IF_ERROR(context.RequireRank(1, 1));
  if (context.shape(1).dim(0) != channels) {
    return InvalidArgument("input 'bias' has shape ", context.shape(1).ToString(),
                           ", but input 'value' of shape ", context.shape(0).ToString(), " has ",
                           channels, " channels");
  }
  return UnchangedShape(context);
}

Status BiasAddGradShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const int64_t channels, ChannelCount(context));
  return context.SetOutputDims(0, {channels});
}

Status SoftmaxShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(0, 1));
  return UnchangedShape(context);
}

Status SetLossAndGradient(InferenceContext& context, DimSpan logits) {
  EAGERD_RETURN_IF_ERROR(context.SetOutputDims(0, {logits[0]}));
  return context.SetOutputDims(1, logits);
}

Status CrossEntropyShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const Dims dims,
                          BroadcastDims(context.shape(0).dims(), context.shape(1).dims()));
  if (dims.size() != 2) {
    return InvalidArgument("features and labels must broadcast to [batch, classes], not to ",
                           DimsToString(dims));
  }
  return SetLossAndGradient(context, dims);
}

Status SparseCrossEntropyShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRank(0, 2));
  EAGERD_RETURN_IF_ERROR(context.RequireRank(1, 1));
  const Shape& logits = context.shape(0);
  if (logits.dim(0) != context.shape(1).dim(0) || logits.dim(1) == 0) {
    return InvalidArgument("features of shape ", logits.ToString(), " must have a row for each of ",
                           context.shape(1).dim(0), " labels, and at least one class");
  }
  EAGERD_RETURN_IF_ERROR(context.RequireIndicesBelow(1, logits.dim(1)));
  return SetLossAndGradient(context, logits.dims());
}

SchemaBuilder AddActivation(OpRegistry& ops, const char* name) {
  return ops.Add(name).Input("features", "T").Output("activations", "T").Infer(UnchangedShape);
}

SchemaBuilder AddActivationGradient(OpRegistry& ops, const char* name,
                                    const char* forward_tensor = "features") {
  return ops.Add(name)
      .Input("gradients", "T")
      .Input(forward_tensor, "T")
      .Output("backprops", "T")
      .Infer(CommonShape);
}

SchemaBuilder AddCrossEntropy(OpRegistry& ops, const char* name, const char* label_type) {
  return ops.Add(name)
      .Input("features", "T")
      .Input("labels", label_type)
      .Output("loss", "T")
      .Output("backprop", "T")
      .TypeAttr("T", kFloatTypes);
}

}  // namespace

void RegisterNnOps(OpRegistry& ops) {
  AddDataFormat(ops.Add("BiasAdd")
                    .Input("value", "T")
                    .Input("bias", "T")
                    .Output("output", "T")
                    .TypeAttr("T", kNumberTypes)
                    .Infer(BiasAddShape));
  AddDataFormat(ops.Add("BiasAddGrad")
                    .Input("out_backprop", "T")
                    .Output("output", "T")
                    .TypeAttr("T", kNumberTypes)
                    .Infer(BiasAddGradShape));

  for (const char* name : {"Relu", "Relu6"}) AddActivation(ops, name).TypeAttr("T", kRealTypes);
  for (const char* name : {"ReluGrad", "Relu6Grad"}) {
    AddActivationGradient(ops, name).TypeAttr("T", kRealTypes);
  }
  for (SchemaBuilder op :
       {AddActivation(ops, "LeakyRelu"), AddActivationGradient(ops, "LeakyReluGrad")}) {
    op.FloatAttr("alpha", 0.2F).TypeAttr("T", kFloatTypes, DType::kFloat32);
  }
  for (const char* name : {"Elu", "Selu", "Softplus", "Softsign"}) {
    AddActivation(ops, name).TypeAttr("T", kFloatTypes);
  }
  for (const char* name : {"EluGrad", "SeluGrad"}) {
    AddActivationGradient(ops, name, "outputs").TypeAttr("T", kFloatTypes);
  }
  for (const char* name : {"SoftplusGrad", "SoftsignGrad"}) {
    AddActivationGradient(ops, name).TypeAttr("T", kFloatTypes);
  }

  for (auto [name, output] : {std::pair("Softmax", "softmax"), {"LogSoftmax", "logsoftmax"}}) {
    ops.Add(name)
        .Input("logits", "T")
        .Output(output, "T")
        .TypeAttr("T", kFloatTypes)
        .Infer(SoftmaxShape);
  }
  AddCrossEntropy(ops, "SoftmaxCrossEntropyWithLogits", "T").Infer(CrossEntropyShape);
  AddCrossEntropy(ops, "SparseSoftmaxCrossEntropyWithLogits", "Tlabels")
      .TypeAttr("Tlabels", kIndexTypes, DType::kInt64)
      .Infer(SparseCrossEntropyShape);
}

}  // namespace eagerd

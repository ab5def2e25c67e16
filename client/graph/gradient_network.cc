// Gradients of activations, losses and the layers of convolutional networks.
#include "client/graph/gradient_rules.h"

namespace eagerd {
namespace {

Term RowSums(Term value) { return Sum(value, Int(value, -1), /*keep_dims=*/true); }

Term ThroughSoftmax(Term gradient, Term softmax) {
  return (gradient - RowSums(gradient * softmax)) * softmax;
}

// The op's second result is the softmax less the labels.
Term CrossEntropy(const Backward& b) {
  const Term loss_gradient = Op("ExpandDims", {b.dy(), Int(b.x, -1)});
  const Term second = b.output_gradients[1];
  const auto of_logits = [&](const char* op) {  // They may be broadcast, even along the classes.
    return Op(op, {Op("BroadcastTo", {b.x, ShapeOf(b.y.output(1))})});
  };
  Term gradient = loss_gradient * (b.wrt == 0 ? b.y.output(1) : -of_logits("LogSoftmax"));
  if (second) {
    gradient = gradient + (b.wrt == 0 ? ThroughSoftmax(second, of_logits("Softmax")) : -second);
  }
  return SumToShape(gradient, ShapeOf(b.inputs[b.wrt]));
}

Term Convolution(const Backward& b, const char* for_input, const char* for_filter) {
  if (b.wrt == 0) return b.OpLike(for_input, {ShapeOf(b.x), b.inputs[1], b.dy()});
  return b.OpLike(for_filter, {b.x, ShapeOf(b.inputs[1]), b.dy()});
}

Term TransposedConvolution(const Backward& b) {
  const Term filter = b.inputs[1];
  if (b.wrt == 2) return b.OpLike("Conv2D", {b.dy(), filter});
  return b.OpLike("Conv2DBackpropFilter", {b.dy(), ShapeOf(filter), b.inputs[2]});
}

// As in TensorFlow, the moving mean and variance neither take a gradient nor pass one on.
Term BatchNorm(const Backward& b, const char* op) {
  if (b.wrt > 2) return {};
  const bool training = b.BoolAttr("is_training");
  std::vector<Term> operands = {b.dy(), b.x, b.inputs[1], training ? b.y.output(3) : b.inputs[3],
                                training ? b.y.output(4) : b.inputs[4]};
  if (b.output_gradients.size() > 5) operands.push_back(b.y.output(5));
  return b.OpLike(op, operands).output(b.wrt);
}

Term NearestResize(const Backward& b) {
  const Term size = Op("Slice", {ShapeOf(b.x), Ints(b.x, {1}), Ints(b.x, {2})});
  return b.OpLike("ResizeNearestNeighborGrad", {b.dy(), size});
}

constexpr GradientRule kRules[] = {
    {"Tanh", EAGERD_RULE(Op("TanhGrad", {b.y, b.dy()}))},
    {"Sigmoid", EAGERD_RULE(Op("SigmoidGrad", {b.y, b.dy()}))},
    {"Relu", EAGERD_RULE(Op("ReluGrad", {b.dy(), b.y}))},
    {"Relu6", EAGERD_RULE(Op("Relu6Grad", {b.dy(), b.y}))},
    {"LeakyRelu", EAGERD_RULE(b.OpLike("LeakyReluGrad", {b.dy(), b.x}))},
    {"Elu", EAGERD_RULE(Op("EluGrad", {b.dy(), b.y}))},
    {"Selu", EAGERD_RULE(Op("SeluGrad", {b.dy(), b.y}))},
    {"Softplus", EAGERD_RULE(Op("SoftplusGrad", {b.dy(), b.x}))},
    {"Softsign", EAGERD_RULE(Op("SoftsignGrad", {b.dy(), b.x}))},

    {"Softmax", EAGERD_RULE(ThroughSoftmax(b.dy(), b.y))},
    {"LogSoftmax", EAGERD_RULE(b.dy() - RowSums(b.dy()) * Op("Exp", {b.y}))},
    {"SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", CrossEntropy},
    {"L2Loss", EAGERD_RULE(b.dy() * b.x)},

    {"BiasAdd", EAGERD_RULE(b.wrt == 0 ? b.dy() : b.OpLike("BiasAddGrad", {b.dy()}))},
    {"Conv2D", EAGERD_RULE(Convolution(b, "Conv2DBackpropInput", "Conv2DBackpropFilter"))},
    {"Conv3D", EAGERD_RULE(Convolution(b, "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"))},
    {"DepthwiseConv2dNative", EAGERD_RULE(Convolution(b, "DepthwiseConv2dNativeBackpropInput",
                                                      "DepthwiseConv2dNativeBackpropFilter"))},
    {"Conv2DBackpropInput", TransposedConvolution},
    {"MaxPool", EAGERD_RULE(b.OpLike("MaxPoolGrad", {b.x, b.y, b.dy()}))},
    {"MaxPoolV2",
     EAGERD_RULE(b.OpLike("MaxPoolGradV2", {b.x, b.y, b.dy(), b.inputs[1], b.inputs[2]}))},
    {"MaxPool3D", EAGERD_RULE(b.OpLike("MaxPool3DGrad", {b.x, b.y, b.dy()}))},
    {"AvgPool", EAGERD_RULE(b.OpLike("AvgPoolGrad", {ShapeOf(b.x), b.dy()}))},
    {"AvgPool3D", EAGERD_RULE(b.OpLike("AvgPool3DGrad", {ShapeOf(b.x), b.dy()}))},
    {"FusedBatchNorm", EAGERD_RULE(BatchNorm(b, "FusedBatchNormGrad"))},
    {"FusedBatchNormV2", EAGERD_RULE(BatchNorm(b, "FusedBatchNormGradV2"))},
    {"FusedBatchNormV3", EAGERD_RULE(BatchNorm(b, "FusedBatchNormGradV3"))},
    {"LRN", EAGERD_RULE(b.OpLike("LRNGrad", {b.dy(), b.x, b.y}))},
    {"ResizeBilinear", EAGERD_RULE(b.OpLike("ResizeBilinearGrad", {b.dy(), b.x}))},
    {"ResizeNearestNeighbor", NearestResize},
};

}  // namespace

std::span<const GradientRule> NetworkGradients() { return kRules; }

}  // namespace eagerd

#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/activations.h"
#include "runtime/kernels/formula.h"
#include "runtime/kernels/reduce_axes.h"
#include "runtime/ops/nn_format.h"

namespace eagerd {
namespace {

Status BiasAdd(KernelContext& context) {
  const int rank = context.output_shape(0).rank();
  const Dims bias_dims =
      DimsAlong(ChannelAxis(context.op(), rank), rank, context.input(1).num_elements());
  return context.Map(context.output(0), {context.input(0), View(context.input(1), bias_dims)},
                     [](Value x, Value bias) { return x + bias; });
}

Status BiasAddGrad(KernelContext& context) {
  const Dims axes = AxesBesideChannels(context.op(), context.input(0).shape().rank());
  return ReduceAxes(context, Reduction::kSum, context.input(0), axes, context.output(0));
}

// A product and not a choice, so that a gradient that is not finite is never hidden.
Value Masked(Value gradient, Value passes) { return gradient * Cast(passes, gradient.dtype()); }

Value ReluGradient(Value dy, Value x) { return Masked(dy, x > 0); }
Value Relu6Gradient(Value dy, Value x) { return Masked(dy, And(x > 0, x < 6)); }
Value EluGradient(Value dy, Value y) { return Select(y < 0, (y + 1) * dy, dy); }
Value SeluGradient(Value dy, Value y) { return dy * Select(y < 0, y + kSeluDepth, kSeluScale); }

Value SoftsignGradient(Value dy, Value x) {
  const Value divisor = Abs(x) + 1;
  return dy / (divisor * divisor);
}

// Scales the first input where the last is not positive: LeakyRelu, and its gradient too.
Status Leak(KernelContext& context) {
  const double alpha = context.attr<float>("alpha");
  const auto leak = [&](Value value, Value x) { return Leaked(value, x, alpha); };
  if (context.num_inputs() == 2) {
    return context.Map(context.output(0), {context.input(0), context.input(1)}, leak);
  }
  return context.Map(context.output(0), {context.input(0)}, [&](Value x) { return leak(x, x); });
}

// What softmax and its relatives are made of, in the compute type. Logits are shifted by the
// peak of their row, so that no exponential overflows.
struct SoftmaxParts {
  Tensor peak;          // [..., 1]
  Tensor exponentials;  // exp(logits - peak); `scratch` itself if that has the compute type.
  Tensor total;         // [..., 1]: their sum.
};

// Reduces the last axis to size 1.
StatusOr<Tensor> ReduceRows(const KernelContext& context, Reduction reduction, const Tensor& rows) {
  Dims dims = rows.shape().dims();
  dims.back() = 1;
  EAGERD_ASSIGN_OR_RETURN(Tensor result, context.Allocate(ComputeType(rows.dtype()), dims));
  const AxisLayout layout = AxisLayout::Of(rows.shape(), rows.shape().rank() - 1);
  EAGERD_RETURN_IF_ERROR(context.stream().Reduce(reduction, layout, rows, result));
  return result;
}

// `logits` broadcast to the shape of `scratch`, an output that is yet to be written.
StatusOr<SoftmaxParts> PartsOf(const KernelContext& context, const Tensor& logits,
                               const Tensor& scratch) {
  SoftmaxParts parts;
  const Tensor rows = logits.shape().rank() > 0 ? logits : logits.Reshaped(*Shape::Create({1}));
  EAGERD_ASSIGN_OR_RETURN(parts.peak, ReduceRows(context, Reduction::kMax, rows));
  EAGERD_ASSIGN_OR_RETURN(parts.exponentials, ScratchFor(context, scratch, parts.peak.dtype()));
  EAGERD_RETURN_IF_ERROR(context.Map(parts.exponentials, {logits, parts.peak},
                                     [](Value x, Value peak) { return Exp(x - peak); }));
  EAGERD_ASSIGN_OR_RETURN(parts.total, ReduceRows(context, Reduction::kSum, parts.exponentials));
  return parts;
}

StatusOr<Tensor> LogTotal(const KernelContext& context, const SoftmaxParts& parts) {
  const Tensor& total = parts.total;
  EAGERD_ASSIGN_OR_RETURN(Tensor logarithm, context.Allocate(total.dtype(), total.shape().dims()));
  EAGERD_RETURN_IF_ERROR(context.Map(logarithm, {total}, [](Value x) { return Log(x); }));
  return logarithm;
}

Status Softmax(KernelContext& context) {
  const Tensor& output = context.output(0);
  EAGERD_ASSIGN_OR_RETURN(const SoftmaxParts parts, PartsOf(context, context.input(0), output));
  return context.Map(output, {parts.exponentials, parts.total},
                     [](Value exponential, Value total) { return exponential / total; });
}

Status LogSoftmax(KernelContext& context) {
  const Tensor& output = context.output(0);
  EAGERD_ASSIGN_OR_RETURN(const SoftmaxParts parts, PartsOf(context, context.input(0), output));
  EAGERD_ASSIGN_OR_RETURN(const Tensor log_total, LogTotal(context, parts));
  return context.Map(output, {context.input(0), parts.peak, log_total},
                     [](Value x, Value peak, Value log_sum) { return (x - peak) - log_sum; });
}

Status CrossEntropy(KernelContext& context) {
  const Tensor &logits = context.input(0), &labels = context.input(1);
  const Tensor &loss = context.output(0), &gradient = context.output(1);
  if (gradient.num_elements() == 0) return context.FillZero(loss);
  EAGERD_ASSIGN_OR_RETURN(const SoftmaxParts parts, PartsOf(context, logits, gradient));
  EAGERD_ASSIGN_OR_RETURN(const Tensor log_total, LogTotal(context, parts));
  EAGERD_ASSIGN_OR_RETURN(const Tensor terms,
                          context.Allocate(log_total.dtype(), gradient.shape().dims()));
  EAGERD_RETURN_IF_ERROR(context.Map(terms, {logits, labels, parts.peak, log_total},
                                     [](Value x, Value label, Value peak, Value log_sum) {
                                       return label * (log_sum - (x - peak));
                                     }));
  EAGERD_RETURN_IF_ERROR(ReduceAxes(context, Reduction::kSum, terms, {1}, loss));
  return context.Map(
      gradient, {parts.exponentials, parts.total, labels},
      [](Value exponential, Value total, Value label) { return exponential / total - label; });
}

Status SparseCrossEntropy(KernelContext& context) {
  const Tensor &logits = context.input(0), &labels = context.input(1);
  const Tensor &loss = context.output(0), &gradient = context.output(1);
  const int64_t batch = logits.shape().dim(0), classes = logits.shape().dim(1);
  const Dims column = {batch, 1};
  EAGERD_ASSIGN_OR_RETURN(const SoftmaxParts parts, PartsOf(context, logits, gradient));

  EAGERD_ASSIGN_OR_RETURN(const Tensor chosen, context.Allocate(logits.dtype(), column));
  EAGERD_RETURN_IF_ERROR(context.stream().Gather(
      {.batch = batch, .outer = 1, .length = classes, .count = 1, .inner = 1}, logits, labels,
      chosen));
  EAGERD_RETURN_IF_ERROR(
      context.Map(View(loss, column), {chosen, parts.peak, parts.total},
                  [](Value x, Value peak, Value total) { return Log(total) - (x - peak); }));

  // Where each label's logit lies: comparing positions spares a division per element.
  EAGERD_ASSIGN_OR_RETURN(const Tensor targets, context.Allocate(DType::kInt64, column));
  EAGERD_RETURN_IF_ERROR(context.Map(targets, {View(labels, column)}, [&](Value label) {
    return label.expression->Index() * classes + Cast(label, DType::kInt64);
  }));
  return context.Map(gradient, {parts.exponentials, parts.total, targets},
                     [](Value exponential, Value total, Value target) {
                       const Value is_label = Equal(target.expression->Index(), target);
                       return exponential / total - Cast(is_label, total.dtype());
                     });
}

}  // namespace

void RegisterNnKernels(KernelRegistry& kernels) {
  kernels.Add("BiasAdd", BiasAdd);
  kernels.Add("BiasAddGrad", BiasAddGrad);
  kernels.Add("Relu", Formula<Relu>);
  kernels.Add("ReluGrad", Formula<ReluGradient>);
  kernels.Add("Relu6", Formula<Relu6>);
  kernels.Add("Relu6Grad", Formula<Relu6Gradient>);
  kernels.Add("LeakyRelu", Leak);
  kernels.Add("LeakyReluGrad", Leak);
  kernels.Add("Elu", Formula<Elu>);
  kernels.Add("EluGrad", Formula<EluGradient>);
  kernels.Add("Selu", Formula<Selu>);
  kernels.Add("SeluGrad", Formula<SeluGradient>);
  kernels.Add("Softsign", Formula<[](Value x) { return x / (Abs(x) + 1); }>);
  kernels.Add("SoftsignGrad", Formula<SoftsignGradient>);
  kernels.Add("Softplus", Formula<Softplus>);
  kernels.Add("SoftplusGrad", Formula<[](Value dy, Value x) { return dy * Sigmoid(x); }>);
  kernels.Add("Softmax", Softmax);
  kernels.Add("LogSoftmax", LogSoftmax);
  kernels.Add("SoftmaxCrossEntropyWithLogits", CrossEntropy);
  kernels.Add("SparseSoftmaxCrossEntropyWithLogits", SparseCrossEntropy);
}

}  // namespace eagerd

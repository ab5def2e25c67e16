// The elementwise steps that TensorFlow's graph optimiser folds into the op before them.
#pragma once

#include "runtime/ops/inference.h"

namespace eagerd {

// clang-format off
#define EAGERD_FOR_EACH_FUSED_STEP(X) \
  X(BiasAdd) X(FusedBatchNorm) X(Add) X(Mul) \
  X(Relu) X(Relu6) X(Elu) X(LeakyRelu) X(Tanh) X(Sigmoid) X(GeluApproximate) X(GeluExact) \
  X(Swish) X(HardSwish) X(Mish) X(Abs) X(Ceil) X(Cos) X(Exp) X(Expm1) X(Floor) X(Log) X(Log1p) \
  X(Neg) X(Reciprocal) X(Rint) X(Round) X(Rsqrt) X(Sin) X(Sqrt) X(Square) X(Selu) X(Tan) \
  X(Sinh) X(Cosh) X(Asin) X(Acos) X(Atan) X(Asinh) X(Acosh) X(Atanh)
// clang-format on

enum class FusedStep {
#define EAGERD_ENUMERATOR(Name) k##Name,
  EAGERD_FOR_EACH_FUSED_STEP(EAGERD_ENUMERATOR)
#undef EAGERD_ENUMERATOR
};
using FusedSteps = absl::InlinedVector<FusedStep, 4>;

// How many of the op's `args` a step takes. Batch norm has scale, offset, mean and variance.
int ArgumentsOf(FusedStep step);
// Whether those have one element for each channel. Otherwise they broadcast to the result.
inline bool IsPerChannel(FusedStep step) {
  return step == FusedStep::kBiasAdd || step == FusedStep::kFusedBatchNorm;
}

// What the op's `fused_ops` or `op_names` lists. An op with a `bias` input just adds that.
StatusOr<FusedSteps> FusedStepsOf(const BoundOp& op);
// The inputs that the steps take their arguments from, in order.
absl::InlinedVector<int, 4> FusedArguments(const BoundOp& op);

// Checks the steps against those inputs, and against the first output if that is known.
Status RequireFusedSteps(InferenceContext& context);

}  // namespace eagerd

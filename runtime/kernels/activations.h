// The formulas of activations, which are ops of their own and steps of fused ones.
#pragma once

#include <numbers>

#include "runtime/device/expression.h"

namespace eagerd {

inline Value Relu(Value x) { return Max(x, 0); }
inline Value Relu6(Value x) { return Min(Max(x, 0), 6); }
inline Value Elu(Value x) { return Select(x < 0, Expm1(x), x); }
// The constants of Klambauer et al. (2017), with which a layer keeps its mean and variance.
inline constexpr double kSeluScale = 1.0507009873554805;
inline constexpr double kSeluDepth = kSeluScale * 1.6732632423543772;
inline Value Selu(Value x) { return Select(x < 0, kSeluDepth * Expm1(x), kSeluScale * x); }
inline Value Softplus(Value x) { return Max(x, 0) + Log1p(Exp(-Abs(x))); }
// `value`, scaled where `x` is not positive.
inline Value Leaked(Value value, Value x, double alpha) {
  return Select(x > 0, value, value * alpha);
}
inline Value Swish(Value x) { return x * Sigmoid(x); }
inline Value HardSwish(Value x) { return x * Relu6(x + 3) / 6; }
inline Value Mish(Value x) { return x * Tanh(Softplus(x)); }
inline Value GeluExact(Value x) { return 0.5 * x * (1 + Erf(x * (1 / std::numbers::sqrt2))); }
inline Value GeluApproximate(Value x) {
  constexpr double kRootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return 0.5 * x * (1 + Tanh(kRootOfTwoOverPi * (x + 0.044715 * x * x * x)));
}

}  // namespace eagerd

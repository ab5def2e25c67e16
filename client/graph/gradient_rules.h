// The gradient of each op, in three tables.
#pragma once

#include <span>

#include "client/graph/gradient_terms.h"

namespace eagerd {

// A rule is asked only about inputs that hold real floats or variables, and only for those that
// lead to a tensor whose gradient is wanted.
struct GradientRule {
  const char* ops;                // Their names, with spaces between.
  Term (*rule)(const Backward&);  // Null for ops whose results count as constants.
};

std::span<const GradientRule> MathGradients();
std::span<const GradientRule> ArrayGradients();
std::span<const GradientRule> NetworkGradients();

}  // namespace eagerd

// A rule that is one expression in `b`.
#define EAGERD_RULE(...) [](const ::eagerd::Backward& b) -> ::eagerd::Term { return __VA_ARGS__; }

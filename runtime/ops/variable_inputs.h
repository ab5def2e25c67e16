// Checks of what an op stores in a variable.
#pragma once

#include "runtime/core/container.h"
#include "runtime/ops/inference.h"

namespace eagerd {

// A variable holds no handles: one that held its own would never be freed.
inline Status RequireStatelessValue(InferenceContext& context, int input) {
  const Tensor* value = context.dtype(input) == DType::kVariant ? context.value(input) : nullptr;
  if (value == nullptr || !Extent::Of(*value).holds_state) return OkStatus();
  return Unimplemented("a variable can hold lists and optionals, but no resource or dataset");
}

}  // namespace eagerd

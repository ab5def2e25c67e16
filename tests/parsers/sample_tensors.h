// Seeds for the targets that read tensors.
#pragma once

#include "runtime/core/tensor.h"

namespace eagerd::parsers {

// A 2 by 3 matrix of each type that has values, then a tensor list and an optional that holds it.
Tensors SampleTensors();

inline StatusOr<Tensor> AlreadyOnHost(const Tensor& tensor) { return tensor; }

}  // namespace eagerd::parsers

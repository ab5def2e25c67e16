#pragma once

#include <string>

#include "runtime/core/tensor.h"

namespace eagerd {

// The values of a host tensor in nested brackets, a row to a line. Of a large tensor it gives only
// the ends of each axis.
std::string TensorText(const Tensor& tensor);

}  // namespace eagerd

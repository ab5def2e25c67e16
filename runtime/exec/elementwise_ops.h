// The ops whose lowerings are elementwise.
#pragma once

#include <string>

#include "runtime/device/device.h"

namespace eagerd {

// Those that lower onto one Map, for plain types. They can be fused, and can overwrite an input.
bool IsElementwise(const std::string& op);

// Those and others that, for plain types, give their inputs to no primitive but Map and Copy.
bool TakesHostScalars(const std::string& op);

// Whether elementwise work on `device` may write its result over `input`: nothing else holds that,
// and with the result's shape it is not broadcast.
inline bool CanTakeResult(const Tensor& input, DType dtype, const Shape& shape,
                          const Device& device) {
  return input.buffer().use_count() == 1 && input.dtype() == dtype && input.shape() == shape &&
         LiesOn(input, device);
}

}  // namespace eagerd

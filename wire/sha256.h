// The hash by which both ends name bytes that a worker keeps.
#pragma once

#include <string>

#include "runtime/core/tensor.h"

namespace eagerd {

// The 32 bytes of the hash of a plain host tensor's memory.
StatusOr<std::string> Sha256(const Tensor& bytes);

}  // namespace eagerd

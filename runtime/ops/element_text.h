#pragma once

#include "runtime/core/tensor.h"

namespace eagerd {

// An element of a host tensor, as TensorFlow prints it: a string as it is, a float with enough
// digits to tell it from its neighbours, and "?" for a complex number. Of a resource or a variant
// it gives only the kind.
std::string ElementText(const Tensor& tensor, int64_t index);

// A client's text for an error message: in quotes, escaped, and cut short if it is long.
std::string Quoted(std::string_view text);

}  // namespace eagerd

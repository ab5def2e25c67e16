// Binary search on the primitives.
#pragma once

#include "runtime/device/kernel.h"

namespace eagerd {

// Whether a value goes before the elements that equal it, or after them.
enum class Side { kLower, kUpper };

// Sets `places`, which is not empty, to where `values` belong in the matrix `sorted`. Each of its
// rows has an equal share of them, and all their searches advance together.
Status FindPlaces(const KernelContext& context, Side side, const Tensor& sorted,
                  const Tensor& values, const Tensor& places);

}  // namespace eagerd

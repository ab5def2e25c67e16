// Putting a slice of a tensor together from the slices that were saved.
#pragma once

#include <vector>

#include "runtime/core/cancellation.h"
#include "runtime/core/tensor.h"
#include "runtime/core/tensor_slice.h"

namespace eagerd::checkpoint {

// Those of `saved` that have a part of `wanted`. Fails unless they hold each of its elements once.
StatusOr<std::vector<TensorSlice>> PiecesOf(const TensorSlice& wanted,
                                            std::vector<TensorSlice> saved,
                                            const Cancellation& cancellation);

// Copies the elements that two slices share, which must be some, between host tensors of one type.
void CopyOverlap(const Tensor& source, const TensorSlice& source_slice, const Tensor& target,
                 const TensorSlice& target_slice);

}  // namespace eagerd::checkpoint

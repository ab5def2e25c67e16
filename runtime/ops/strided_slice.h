// What the indices and masks of a strided slice select.
#pragma once

#include "runtime/ops/bound_op.h"

namespace eagerd {

struct AxisRange {
  int64_t start;
  int64_t size;
  int64_t step;
};

struct StridedSlice {
  // `op` has the five masks. The tensors are host vectors of one length.
  static StatusOr<StridedSlice> Resolve(const BoundOp& op, const Shape& whole, const Tensor& begin,
                                        const Tensor& end, const Tensor& strides);

  absl::InlinedVector<AxisRange, 5> ranges;  // One for each axis of the whole.
  Dims dims;                                 // Of the result, with axes added and dropped.
};

// The sizes under which a value is broadcast to a slice.
inline DimSpan WithoutLeadingOnes(DimSpan dims) {
  while (!dims.empty() && dims.front() == 1) dims.remove_prefix(1);
  return dims;
}

}  // namespace eagerd

// Where the diagonals of a band lie in a matrix, and in their packed form.
#pragma once

#include <algorithm>

#include "runtime/core/tensor.h"

namespace eagerd {

// The main diagonal is number 0, and those above it are positive. Packed, each is a row as long as
// the longest, with the uppermost first.
struct Band {
  // `k` is a host tensor of one number, or of the lowest and the highest.
  static Band Of(const Tensor& k) { return {k.IntAt(0), k.IntAt(k.num_elements() - 1)}; }

  int64_t count() const { return upper - lower + 1; }
  // Not positive if the band misses the matrix.
  int64_t Longest(int64_t rows, int64_t columns) const {
    return std::min(rows + std::min<int64_t>(upper, 0), columns - std::max<int64_t>(lower, 0));
  }

  int64_t lower;
  int64_t upper;
};

}  // namespace eagerd

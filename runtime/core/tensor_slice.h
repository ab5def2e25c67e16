// A box within a tensor, as checkpoints describe the parts of a partitioned variable.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "runtime/core/shape.h"

namespace eagerd {

// Vetted: the box lies within the whole.
class TensorSlice {
 public:
  struct Extent {
    int64_t start = 0;
    std::optional<int64_t> length;  // None for the whole axis, which checkpoints tell apart.
  };

  // All of a tensor.
  explicit TensorSlice(const Shape& whole) : whole_(whole), shape_(whole), extents_(whole.rank()) {}
  static StatusOr<TensorSlice> Create(const Shape& whole, std::vector<Extent> extents);
  // "4 3 1,2:-" is 2 rows of a 4 by 3 matrix, from row 1. The empty text is no slice.
  static StatusOr<std::optional<TensorSlice>> Parse(std::string_view shape_and_slice);

  const Shape& whole() const { return whole_; }
  const Shape& shape() const { return shape_; }
  const std::vector<Extent>& extents() const { return extents_; }
  int64_t begin(int axis) const { return extents_[axis].start; }
  int64_t end(int axis) const { return begin(axis) + shape_.dim(axis); }

  // What it shares with another slice of the same whole, if that is any element at all.
  std::optional<TensorSlice> Intersect(const TensorSlice& other) const;

 private:
  Shape whole_;
  Shape shape_;
  std::vector<Extent> extents_;
};

}  // namespace eagerd

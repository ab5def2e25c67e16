// What is known of a tensor before its graph runs.
#pragma once

#include <optional>
#include <vector>

#include "runtime/core/tensor.h"

namespace eagerd {

// An integer that is known, or else has a symbol. Two with one symbol are equal in any run.
struct Size {
  static Size Unknown();  // With a symbol of its own.

  int64_t value = 0;
  uint64_t symbol = 0;

  bool known() const { return symbol == 0; }
  bool operator==(const Size&) const = default;
};
using Sizes = absl::InlinedVector<Size, 4>;

Sizes KnownSizes(DimSpan values);
Sizes UnknownSizes(size_t count);
// None unless all are known.
std::optional<Dims> ValuesOf(const Sizes& sizes);

// A tensor behind a resource or a variant.
struct HeldTensor {
  DType dtype;
  PartialShape shape;
};

// It holds in every run that succeeds, and that feeds only placeholders.
struct StaticValue {
  // The most elements that are kept, if all are known and if not.
  static constexpr int64_t kMaxConstantElements = 256;
  static constexpr int64_t kMaxUnknownElements = 16;

  static StaticValue OfShape(const PartialShape& shape);
  static StaticValue OfTensor(const Tensor& tensor);

  std::optional<Sizes> dims;
  std::optional<Sizes> elements;  // Of a small int32 or int64 tensor, such as a shape.
  Tensor constant;                // A small constant of any other type.
  std::vector<HeldTensor> held;

  PartialShape partial_shape() const;
  // None unless it is known in full.
  std::optional<Shape> shape() const;
  // Invalid unless it is known in full.
  Tensor ToTensor(DType dtype) const;
  // Adds what `other` knows of the same tensor's shape. Fails, with no change, if they conflict.
  Status Refine(const StaticValue& other);
};

using StaticValues = std::vector<StaticValue>;

}  // namespace eagerd

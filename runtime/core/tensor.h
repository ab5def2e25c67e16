// A dense, row-major array.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "runtime/core/buffer.h"
#include "runtime/core/dtype.h"
#include "runtime/core/shape.h"
#include "runtime/core/string_element.h"

namespace eagerd {

// Mutable state that a resource tensor refers to, such as a variable.
class Resource {
 public:
  virtual ~Resource() = default;
};
using ResourceElement = std::shared_ptr<Resource>;

// The value of an element of a variant tensor, such as a tensor list or a dataset. Immutable.
class Variant {
 public:
  virtual ~Variant() = default;
  // For error messages: "tensor list".
  virtual std::string_view kind() const = 0;
};
using VariantElement = std::shared_ptr<const Variant>;

// Copies share the buffer. A buffer that is shared is never written, so threads may share tensors.
class Tensor {
 public:
  Tensor() = default;  // Not a tensor: valid() is false.
  Tensor(DType dtype, Shape shape, std::shared_ptr<Buffer> buffer)
      : dtype_(dtype), shape_(std::move(shape)), buffer_(std::move(buffer)) {}

  // Plain elements are left uninitialised; the others, which need a host allocator, are empty.
  static StatusOr<Tensor> Allocate(DType dtype, Shape shape,
                                   Allocator& allocator = HeapAllocator());
  // A host tensor of an integer type or bool. Fails if a value does not fit.
  static StatusOr<Tensor> FromInts(DType dtype, DimSpan dims, absl::Span<const int64_t> values);

  bool valid() const { return buffer_ != nullptr; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t num_elements() const { return shape_.num_elements(); }
  size_t byte_size() const { return num_elements() * SizeOf(dtype_); }
  const std::shared_ptr<Buffer>& buffer() const { return buffer_; }
  bool on_host() const { return buffer_->device() == nullptr; }
  void* data() const { return buffer_->data(); }

  // The same buffer under a shape with as many elements.
  Tensor Reshaped(Shape shape) const { return {dtype_, std::move(shape), buffer_}; }

  // The rest are for host tensors only.
  template <typename T>
  absl::Span<T> elements() const {
    return {static_cast<T*>(data()), static_cast<size_t>(num_elements())};
  }
  // A copy that later writes to this tensor's memory do not reach.
  StatusOr<Tensor> Clone() const;
  // An element of an integer or bool tensor. A uint64 above the int64 range wraps.
  int64_t IntAt(int64_t index) const;
  Dims ToInts() const;

 private:
  DType dtype_ = DType::kInvalid;
  Shape shape_;
  std::shared_ptr<Buffer> buffer_;
};

using Tensors = absl::InlinedVector<Tensor, 4>;

// Scalars that hold one object.
StatusOr<Tensor> ResourceScalar(ResourceElement resource);
StatusOr<Tensor> VariantScalar(VariantElement variant);

// The object in such a tensor; null if it has another type, or not exactly one element.
template <typename T>
T* AsResource(const Tensor& tensor) {
  if (tensor.dtype() != DType::kResource || tensor.num_elements() != 1) return nullptr;
  return dynamic_cast<T*>(tensor.elements<ResourceElement>()[0].get());
}
template <typename T>
const T* AsVariant(const Tensor& tensor) {
  if (tensor.dtype() != DType::kVariant || tensor.num_elements() != 1) return nullptr;
  return dynamic_cast<const T*>(tensor.elements<VariantElement>()[0].get());
}

// The bytes that a tensor takes, or an error if that overflows or `dtype` is not supported.
StatusOr<size_t> ByteSizeOf(DType dtype, const Shape& shape);

}  // namespace eagerd

// Host tensors as bytes, and as TensorFlow's TensorProto.
#pragma once

#include <string_view>

#include "absl/functional/function_ref.h"
#include "eagerd/tf/tensor.pb.h"
#include "runtime/core/tensor.h"

namespace eagerd {

// A plain tensor whose bytes are the encoding: `tensor` itself, unless it holds strings. Those are
// encoded as all their lengths, in varints, and then all their bytes.
StatusOr<Tensor> EncodeContent(const Tensor& tensor, Allocator& allocator);

// The reverse, from a uint8 vector whose buffer the result may take over.
StatusOr<Tensor> DecodeContent(DType dtype, const Shape& shape, const Tensor& content,
                               Allocator& allocator);

// An uninitialised uint8 vector.
StatusOr<Tensor> AllocateBytes(uint64_t size, Allocator& allocator);

// A resource as it travels between tasks: the only kind that a TensorProto can hold.
struct ResourceReference final : Resource {
  explicit ResourceReference(tf::ResourceHandleProto handle) : handle(std::move(handle)) {}
  const tf::ResourceHandleProto handle;
};

StatusOr<Tensor> TensorFromProto(const tf::TensorProto& proto, Allocator& allocator);
// For a host tensor of numbers, bools or strings.
void TensorToProto(const Tensor& tensor, tf::TensorProto& proto);

// For any tensor. `to_host` is given the tensor, and any that its variants hold. Strings and
// variants share their parts, so their encoding can be of any size: it is added to `charge`.
using ToHost = absl::FunctionRef<StatusOr<Tensor>(const Tensor&)>;
Status EncodeTensor(const Tensor& tensor, ToHost to_host, MemoryCharge& charge,
                    tf::TensorProto& proto);

StatusOr<PartialShape> ShapeFromProto(const tf::TensorShapeProto& proto);
void ShapeToProto(const PartialShape& shape, tf::TensorShapeProto& proto);

}  // namespace eagerd

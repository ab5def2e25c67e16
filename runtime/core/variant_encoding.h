// The elements of variant tensors in a TensorProto. Only containers can be encoded.
#pragma once

#include "runtime/core/tensor_encoding.h"

namespace eagerd {

// What EncodeTensor and TensorFromProto do for variants.
Status EncodeVariants(const Tensor& tensor, ToHost to_host, MemoryCharge& charge,
                      tf::TensorProto& proto);
StatusOr<Tensor> DecodeVariants(const tf::TensorProto& proto, Allocator& allocator);

// The parts of tensor_encoding.cc that those need.
StatusOr<Shape> TensorShapeOf(const tf::TensorProto& proto);
StatusOr<Tensor> DecodeStrings(const Shape& shape, std::string_view lengths, Allocator& allocator);

}  // namespace eagerd

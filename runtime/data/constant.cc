#include "runtime/data/constant.h"

#include "runtime/core/tensor_encoding.h"

namespace eagerd::data {

Status EncodeConstant(const KernelContext& context, const Tensor& value, tf::TensorProto& proto) {
  if (value.dtype() == DType::kVariant) {
    const auto to_host = [&](const Tensor& held) { return context.ToHost(held); };
    MemoryCharge charge(context.host().allocator());
    return EncodeTensor(value, to_host, charge, proto);
  }
  EAGERD_ASSIGN_OR_RETURN(const Tensor content, EncodeContent(value, context.host().allocator()));
  proto.set_dtype(static_cast<tf::DataType>(value.dtype()));
  ShapeToProto({value.shape().dims()}, *proto.mutable_tensor_shape());
  proto.set_tensor_content(content.data(), content.byte_size());
  return OkStatus();
}

}  // namespace eagerd::data

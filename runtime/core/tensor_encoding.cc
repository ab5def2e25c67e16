#include "runtime/core/tensor_encoding.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "runtime/core/variant_encoding.h"

namespace eagerd {
namespace {

using ::google::protobuf::io::CodedOutputStream;

bool ConsumeVarint(std::string_view& bytes, uint64_t& value) {
  value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

Status RequireFit(int values, const Tensor& tensor, int parts = 1) {
  if (values <= tensor.num_elements() * parts && values % parts == 0) return OkStatus();
  return InvalidArgument(values, " values do not fit a ", NameOf(tensor.dtype()),
                         " tensor of shape ", tensor.shape().ToString());
}

// Each element of the tensor takes `parts` values.
template <typename Part, typename Values>
Status FillFromList(const Values& values, const Tensor& tensor, int parts = 1) {
  const int64_t total = tensor.num_elements() * parts;
  EAGERD_RETURN_IF_ERROR(RequireFit(values.size(), tensor, parts));
  auto* out = static_cast<Part*>(tensor.data());
  for (int i = 0; i < values.size(); ++i) out[i] = static_cast<Part>(values[i]);
  for (int64_t i = values.size(); i < total; ++i) out[i] = values.empty() ? Part() : out[i - parts];
  return OkStatus();
}

Status FillStrings(const tf::TensorProto& proto, const Tensor& tensor, Allocator& allocator) {
  const int listed = proto.string_val_size();
  EAGERD_RETURN_IF_ERROR(RequireFit(listed, tensor));
  const auto strings = tensor.elements<StringElement>();
  for (int i = 0; i < listed; ++i) {
    EAGERD_ASSIGN_OR_RETURN(strings[i], StringElement::Create(proto.string_val(i), allocator));
  }
  if (listed > 0) std::ranges::fill(strings.subspan(listed), strings[listed - 1]);
  return OkStatus();
}

Status FillFromLists(const tf::TensorProto& proto, const Tensor& tensor, Allocator& allocator) {
  switch (tensor.dtype()) {
    case DType::kFloat16:
    case DType::kBfloat16:
      return FillFromList<uint16_t>(proto.half_val(), tensor);
    case DType::kFloat32:
      return FillFromList<float>(proto.float_val(), tensor);
    case DType::kFloat64:
      return FillFromList<double>(proto.double_val(), tensor);
    case DType::kComplex64:
      return FillFromList<float>(proto.scomplex_val(), tensor, 2);
    case DType::kComplex128:
      return FillFromList<double>(proto.dcomplex_val(), tensor, 2);
    case DType::kInt8:
    case DType::kUint8:
      return FillFromList<uint8_t>(proto.int_val(), tensor);
    case DType::kInt16:
    case DType::kUint16:
      return FillFromList<uint16_t>(proto.int_val(), tensor);
    case DType::kInt32:
      return FillFromList<int32_t>(proto.int_val(), tensor);
    case DType::kInt64:
      return FillFromList<int64_t>(proto.int64_val(), tensor);
    case DType::kUint32:
      return FillFromList<uint32_t>(proto.uint32_val(), tensor);
    case DType::kUint64:
      return FillFromList<uint64_t>(proto.uint64_val(), tensor);
    case DType::kBool:
      return FillFromList<bool>(proto.bool_val(), tensor);
    case DType::kString:
      return FillStrings(proto, tensor, allocator);
    default:
      return InvalidArgument("a ", NameOf(tensor.dtype()), " tensor cannot be a constant");
  }
}

// Resources travel as strings, each a serialised ResourceHandleProto.
StatusOr<Tensor> ResourcesFromProto(const tf::TensorProto& proto, Allocator& allocator) {
  tf::TensorProto strings;
  strings.set_dtype(tf::DT_STRING);
  *strings.mutable_tensor_shape() = proto.tensor_shape();
  *strings.mutable_string_val() = proto.resource_handle_val();
  strings.set_tensor_content(proto.tensor_content());
  EAGERD_ASSIGN_OR_RETURN(const Tensor handles, TensorFromProto(strings, allocator));
  EAGERD_ASSIGN_OR_RETURN(Tensor tensor,
                          Tensor::Allocate(DType::kResource, handles.shape(), allocator));
  if (proto.tensor_content().empty() && strings.string_val_size() != tensor.num_elements()) {
    return InvalidArgument("a resource tensor must list each of its handles");
  }
  for (int64_t i = 0; i < tensor.num_elements(); ++i) {
    tf::ResourceHandleProto handle;
    if (!handle.ParseFromString(std::string(handles.elements<StringElement>()[i].view()))) {
      return InvalidArgument("element ", i, " of a resource tensor is not a resource handle");
    }
    tensor.elements<ResourceElement>()[i] = std::make_shared<ResourceReference>(std::move(handle));
  }
  return tensor;
}

Status ResourcesToProto(const Tensor& tensor, tf::TensorProto& proto) {
  for (const ResourceElement& resource : tensor.elements<ResourceElement>()) {
    const auto* reference = dynamic_cast<const ResourceReference*>(resource.get());
    if (reference == nullptr && resource != nullptr) {
      return InvalidArgument("a resource inside another value cannot leave its worker");
    }
    proto.add_resource_handle_val(reference != nullptr ? reference->handle.SerializeAsString()
                                                       : "");
  }
  return OkStatus();
}

}  // namespace

StatusOr<Tensor> AllocateBytes(uint64_t size, Allocator& allocator) {
  if (size > std::numeric_limits<int64_t>::max()) {
    return InvalidArgument("a size of ", size, " bytes overflows int64");
  }
  return Tensor::Allocate(DType::kUint8, *Shape::Create({static_cast<int64_t>(size)}), allocator);
}

StatusOr<Tensor> EncodeContent(const Tensor& tensor, Allocator& allocator) {
  if (kPlainTypes.contains(tensor.dtype())) return tensor;
  if (tensor.dtype() != DType::kString) {
    return InvalidArgument("a ", NameOf(tensor.dtype()), " tensor cannot leave its worker");
  }
  const auto strings = tensor.elements<const StringElement>();
  uint64_t size = 0;
  for (const StringElement& text : strings) {
    size += CodedOutputStream::VarintSize64(text.view().size()) + text.view().size();
  }
  EAGERD_ASSIGN_OR_RETURN(Tensor content, AllocateBytes(size, allocator));
  auto* out = static_cast<uint8_t*>(content.data());
  for (const StringElement& text : strings) {
    out = CodedOutputStream::WriteVarint64ToArray(text.view().size(), out);
  }
  for (const StringElement& text : strings) {
    out = std::copy(text.view().begin(), text.view().end(), out);
  }
  return content;
}

StatusOr<Tensor> DecodeStrings(const Shape& shape, std::string_view lengths, Allocator& allocator) {
  const auto malformed = [&] {
    return InvalidArgument("the content of a string tensor does not fit shape ", shape.ToString());
  };
  std::string_view texts = lengths;
  uint64_t length = 0;
  for (int64_t i = 0; i < shape.num_elements(); ++i) {
    if (!ConsumeVarint(texts, length)) return malformed();
  }
  EAGERD_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(DType::kString, shape, allocator));
  for (StringElement& element : tensor.elements<StringElement>()) {
    if (!ConsumeVarint(lengths, length) || length > texts.size()) return malformed();
    EAGERD_ASSIGN_OR_RETURN(element, StringElement::Create(texts.substr(0, length), allocator));
    texts.remove_prefix(length);
  }
  if (!texts.empty()) return malformed();
  return tensor;
}

StatusOr<Tensor> DecodeContent(DType dtype, const Shape& shape, const Tensor& content,
                               Allocator& allocator) {
  if (dtype == DType::kString) {
    return DecodeStrings(shape, {static_cast<const char*>(content.data()), content.byte_size()},
                         allocator);
  }
  if (!kPlainTypes.contains(dtype)) {
    return InvalidArgument("a tensor of ", NameOf(dtype), " cannot be made from bytes");
  }
  EAGERD_ASSIGN_OR_RETURN(const size_t expected, ByteSizeOf(dtype, shape));
  if (content.byte_size() != expected) {
    return InvalidArgument("a ", NameOf(dtype), " tensor of shape ", shape.ToString(), " takes ",
                           expected, " bytes, not ", content.byte_size());
  }
  if (dtype == DType::kBool) {
    // Kernels may assume that a bool is 0 or 1.
    for (uint8_t& byte : content.elements<uint8_t>()) byte = byte != 0;
  }
  return Tensor(dtype, shape, content.buffer());
}

StatusOr<Shape> TensorShapeOf(const tf::TensorProto& proto) {
  EAGERD_ASSIGN_OR_RETURN(const PartialShape partial, ShapeFromProto(proto.tensor_shape()));
  if (!partial.dims) return InvalidArgument("a tensor's rank cannot be unknown");
  return Shape::Create(*partial.dims);
}

StatusOr<Tensor> TensorFromProto(const tf::TensorProto& proto, Allocator& allocator) {
  const auto dtype = static_cast<DType>(proto.dtype());
  if (dtype == DType::kResource) return ResourcesFromProto(proto, allocator);
  if (dtype == DType::kVariant) return DecodeVariants(proto, allocator);
  EAGERD_ASSIGN_OR_RETURN(const Shape shape, TensorShapeOf(proto));
  if (const std::string& bytes = proto.tensor_content(); !bytes.empty()) {
    if (dtype == DType::kString) return DecodeStrings(shape, bytes, allocator);
    EAGERD_ASSIGN_OR_RETURN(const Tensor content, AllocateBytes(bytes.size(), allocator));
    std::memcpy(content.data(), bytes.data(), bytes.size());
    return DecodeContent(dtype, shape, content, allocator);
  }
  EAGERD_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(dtype, shape, allocator));
  EAGERD_RETURN_IF_ERROR(FillFromLists(proto, tensor, allocator));
  return tensor;
}

void TensorToProto(const Tensor& tensor, tf::TensorProto& proto) {
  if (!kValueTypes.contains(tensor.dtype())) {
    // With no type, whoever reads it will refuse it.
    const auto as_it_is = [](const Tensor& part) { return part; };
    MemoryCharge unlimited;
    if (!EncodeTensor(tensor, as_it_is, unlimited, proto).ok()) proto.Clear();
    return;
  }
  proto.set_dtype(static_cast<tf::DataType>(tensor.dtype()));
  ShapeToProto({tensor.shape().dims()}, *proto.mutable_tensor_shape());
  if (tensor.dtype() == DType::kString) {
    for (const StringElement& text : tensor.elements<StringElement>()) {
      proto.add_string_val(std::string(text.view()));
    }
  } else {
    proto.set_tensor_content(tensor.data(), tensor.byte_size());
  }
}

Status EncodeTensor(const Tensor& tensor, ToHost to_host, MemoryCharge& charge,
                    tf::TensorProto& proto) {
  if (tensor.dtype() == DType::kString) {
    size_t bytes = 0;
    for (const StringElement& text : tensor.elements<StringElement>()) {
      bytes += text.view().size() + sizeof(std::string);
    }
    EAGERD_RETURN_IF_ERROR(charge.Add(bytes, "the encoding of a string tensor"));
  }
  if (kValueTypes.contains(tensor.dtype())) {
    EAGERD_ASSIGN_OR_RETURN(const Tensor on_host, to_host(tensor));
    TensorToProto(on_host, proto);
    return OkStatus();
  }
  if (tensor.dtype() == DType::kVariant) return EncodeVariants(tensor, to_host, charge, proto);
  proto.set_dtype(tf::DT_RESOURCE);
  ShapeToProto({tensor.shape().dims()}, *proto.mutable_tensor_shape());
  return ResourcesToProto(tensor, proto);
}

StatusOr<PartialShape> ShapeFromProto(const tf::TensorShapeProto& proto) {
  if (proto.unknown_rank()) return PartialShape();
  Dims dims;
  // TensorFlow's graph optimiser numbers the unknown sizes that it finds equal: -2, -3 and so on.
  for (const auto& dim : proto.dim()) dims.push_back(std::max<int64_t>(dim.size(), -1));
  return PartialShape::Create(dims);
}

void ShapeToProto(const PartialShape& shape, tf::TensorShapeProto& proto) {
  proto.set_unknown_rank(!shape.dims);
  for (int64_t size : shape.dims.value_or(Dims())) proto.add_dim()->set_size(size);
}

}  // namespace eagerd

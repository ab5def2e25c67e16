// Each element is a VariantTensorDataProto, with the tensors that it holds and these metadata:
//
//   optional  One byte: whether it has a value.
//   list      As varints: the number of unset elements, their indices, the element type and the
//             maximum size. Then the element shape, as a TensorShapeProto.
//   matrix    Two int32: 1, for "checked", and the type of the values.
//
// A boxed or a ragged tensor has none. An element with no type name is an empty variant.
#include "runtime/core/variant_encoding.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>

#include "runtime/core/optional.h"
#include "runtime/core/tensor_group.h"
#include "runtime/core/tensor_list.h"

namespace eagerd {
namespace {

using ::google::protobuf::io::CodedInputStream;
using ::google::protobuf::io::CodedOutputStream;
using Data = tf::VariantTensorDataProto;

constexpr char kListType[] = "tensorflow::TensorList";
constexpr char kOptionalType[] = "tensorflow::data::Optional";

struct GroupType {
  std::string_view name;
  std::string_view kind;
  StatusOr<VariantElement> (*create)(Tensors);
};
constexpr GroupType kGroupTypes[] = {
    {"tensorflow::Tensor", BoxedTensor::kKind, BoxedTensor::Create},
    {"RaggedTensorVariant", RaggedTensor::kKind, RaggedTensor::Create},
    {"tensorflow::CSRSparseMatrix", CsrMatrix::kKind, CsrMatrix::Create}};

constexpr char kWhatTravels[] = "only tensor lists, optionals, and sparse and ragged tensors can";

void AppendVarint(std::string& bytes, uint64_t number) {
  uint8_t buffer[10];
  bytes.append(buffer, CodedOutputStream::WriteVarint64ToArray(number, buffer));
}

// About what the shape and the elements of a tensor that holds no variants take in a TensorProto.
int64_t ContentSize(const Tensor& tensor) {
  size_t bytes = tensor.byte_size() + tensor.shape().rank() * sizeof(tf::TensorShapeProto::Dim);
  if (tensor.dtype() == DType::kString) {
    for (const StringElement& text : tensor.elements<StringElement>()) {
      bytes += text.view().size() + sizeof(std::string);
    }
  } else if (tensor.dtype() == DType::kResource) {
    for (const ResourceElement& resource : tensor.elements<ResourceElement>()) {
      const auto* reference = dynamic_cast<const ResourceReference*>(resource.get());
      if (reference != nullptr) bytes += reference->handle.ByteSizeLong();
    }
  }
  return static_cast<int64_t>(bytes);
}

// The recursion of these two classes is as deep as containers nest.

class Encoder {
 public:
  Encoder(ToHost to_host, MemoryCharge& charge) : to_host_(to_host), charge_(charge) {}

  Status Encode(const Tensor& tensor, tf::TensorProto& proto) {
    if (tensor.dtype() != DType::kVariant) {
      EAGERD_RETURN_IF_ERROR(Spend(ContentSize(tensor)));
      MemoryCharge already_spent;
      return EncodeTensor(tensor, to_host_, already_spent, proto);
    }
    proto.set_dtype(tf::DT_VARIANT);
    ShapeToProto({tensor.shape().dims()}, *proto.mutable_tensor_shape());
    for (const VariantElement& element : tensor.elements<VariantElement>()) {
      EAGERD_RETURN_IF_ERROR(Encode(element.get(), *proto.add_variant_val()));
    }
    return OkStatus();
  }

  // Containers share their parts, so a small one may stand for more than memory can hold.
  Status Spend(int64_t bytes) {
    room_ -= bytes;
    if (room_ > 0) return charge_.Add(bytes, "the encoding of a variant");
    return ResourceExhausted("the variant is too large to encode: a message holds at most 2 GiB");
  }

 private:
  Status Encode(const Variant* variant, Data& data) {
    if (variant == nullptr) return OkStatus();
    if (const auto* list = dynamic_cast<const TensorList*>(variant)) return Encode(*list, data);
    if (const auto* group = dynamic_cast<const TensorGroup*>(variant)) return Encode(*group, data);
    const auto* optional = dynamic_cast<const Optional*>(variant);
    if (optional == nullptr) {
      return InvalidArgument("this ", variant->kind(), " cannot leave its task: of all variants, ",
                             kWhatTravels);
    }
    data.set_type_name(kOptionalType);
    data.set_metadata(std::string(1, static_cast<char>(optional->value().has_value())));
    for (const Tensor& tensor : optional->value().value_or(Tensors())) {
      EAGERD_RETURN_IF_ERROR(Encode(tensor, *data.add_tensors()));
    }
    return OkStatus();
  }

  Status Encode(const TensorGroup& group, Data& data) {
    const GroupType* type = std::ranges::find(kGroupTypes, group.kind(), &GroupType::kind);
    data.set_type_name(std::string(type->name));
    if (const auto* matrix = dynamic_cast<const CsrMatrix*>(&group)) {
      const int32_t metadata[] = {1, static_cast<int32_t>(matrix->values().dtype())};
      data.set_metadata(metadata, sizeof(metadata));
    }
    for (const Tensor& tensor : group.tensors()) {
      EAGERD_RETURN_IF_ERROR(Encode(tensor, *data.add_tensors()));
    }
    return OkStatus();
  }

  Status Encode(const TensorList& list, Data& data) {
    const TensorSlots& elements = list.elements;
    EAGERD_RETURN_IF_ERROR(
        Spend(elements.size() * CodedOutputStream::VarintSize64(elements.size())));
    EAGERD_RETURN_IF_ERROR(elements.ForEach([&](int64_t /*index*/, const Tensor& element) {
      return Encode(element, *data.add_tensors());
    }));
    data.set_type_name(kListType);
    std::string& metadata = *data.mutable_metadata();
    AppendVarint(metadata, elements.size() - data.tensors_size());
    for (int64_t i = 0; i < elements.size(); ++i) {
      if (elements.Get(i) == nullptr) AppendVarint(metadata, i);
    }
    AppendVarint(metadata, static_cast<uint64_t>(list.element_dtype));
    AppendVarint(metadata, list.max_size);
    tf::TensorShapeProto shape;
    ShapeToProto(list.element_shape, shape);
    shape.AppendToString(&metadata);
    return OkStatus();
  }

  ToHost to_host_;
  MemoryCharge& charge_;
  int64_t room_ = INT32_MAX;
};

class Decoder {
 public:
  explicit Decoder(Allocator& allocator, int depth = 0) : allocator_(allocator), depth_(depth) {}

  StatusOr<Tensor> Decode(const tf::TensorProto& proto) const {
    if (proto.dtype() != tf::DT_VARIANT) return TensorFromProto(proto, allocator_);
    EAGERD_ASSIGN_OR_RETURN(const Shape shape, TensorShapeOf(proto));
    EAGERD_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(DType::kVariant, shape, allocator_));
    const auto elements = tensor.elements<VariantElement>();
    if (proto.tensor_content().empty()) {
      if (proto.variant_val_size() != elements.size())
        return Malformed("it must list each element");
      for (int i = 0; i < proto.variant_val_size(); ++i) {
        EAGERD_ASSIGN_OR_RETURN(elements[i], Decode(proto.variant_val(i)));
      }
      return tensor;
    }
    EAGERD_ASSIGN_OR_RETURN(const Tensor messages,
                            DecodeStrings(shape, proto.tensor_content(), allocator_));
    for (size_t i = 0; i < elements.size(); ++i) {
      const std::string_view bytes = messages.elements<StringElement>()[i].view();
      Data data;
      if (!data.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
        return Malformed("an element does not parse");
      }
      EAGERD_ASSIGN_OR_RETURN(elements[i], Decode(data));
    }
    return tensor;
  }

 private:
  static Status Malformed(const char* reason) {
    return InvalidArgument("a variant tensor is malformed: ", reason);
  }

  StatusOr<VariantElement> Decode(const Data& data) const {
    if (data.type_name().empty()) return VariantElement();
    const bool is_list = data.type_name() == kListType;
    const GroupType* group = std::ranges::find(kGroupTypes, data.type_name(), &GroupType::name);
    const bool is_group = group != std::end(kGroupTypes);
    if (!is_list && !is_group && data.type_name() != kOptionalType) {
      return InvalidArgument("a variant of type '", data.type_name().substr(0, 100),
                             "' cannot come from another task: ", kWhatTravels);
    }
    if (depth_ == kMaxNesting) return Malformed("its lists and optionals nest too deep");
    Tensors tensors;
    for (const tf::TensorProto& proto : data.tensors()) {
      EAGERD_ASSIGN_OR_RETURN(tensors.emplace_back(),
                              Decoder(allocator_, depth_ + 1).Decode(proto));
    }
    if (is_group) return group->create(std::move(tensors));
    if (is_list) return DecodeList(data.metadata(), std::move(tensors));
    if (data.metadata().size() != 1) return Malformed("an optional's metadata is not one byte");
    if (data.metadata()[0] == 0) return Seal(std::make_shared<Optional>(std::nullopt));
    return Seal(std::make_shared<Optional>(std::move(tensors)));
  }

  static StatusOr<VariantElement> DecodeList(const std::string& metadata, Tensors tensors) {
    CodedInputStream in(reinterpret_cast<const uint8_t*>(metadata.data()),
                        static_cast<int>(metadata.size()));
    TensorList list;
    size_t placed = 0;
    // Puts the next tensors in, until the list has `size` elements.
    const auto fill = [&](uint64_t size) {
      while (list.elements.size() < size && placed < tensors.size()) {
        list.elements.Set(list.elements.size(), tensors[placed++]);
      }
      return list.elements.size() == size;
    };
    uint64_t unset = 0;
    if (!in.ReadVarint64(&unset) || unset > TensorSlots::kMaxSize - tensors.size()) {
      return Malformed("a list's size is wrong");
    }
    for (uint64_t i = 0, index = 0; i < unset; ++i) {
      if (!in.ReadVarint64(&index) || !fill(index)) return Malformed("a list's indices are wrong");
      list.elements.Resize(list.elements.size() + 1);
    }
    fill(unset + tensors.size());

    uint32_t dtype = 0, max_size = 0;
    tf::TensorShapeProto shape;
    if (!in.ReadVarint32(&dtype) || !in.ReadVarint32(&max_size) ||
        !shape.ParseFromCodedStream(&in)) {
      return Malformed("a list's metadata does not parse");
    }
    list.element_dtype = static_cast<DType>(dtype);
    list.max_size = std::max<int64_t>(static_cast<int32_t>(max_size), TensorList::kUnbounded);
    EAGERD_ASSIGN_OR_RETURN(list.element_shape, ShapeFromProto(shape));
    const auto is_of_its_type = [&](const Tensor& tensor) {
      return tensor.dtype() == list.element_dtype;
    };
    if (!std::ranges::all_of(tensors, is_of_its_type)) {
      return Malformed("an element does not have its list's type");
    }
    return Seal(std::move(list));
  }

  Allocator& allocator_;
  int depth_;  // Of the containers around what it decodes.
};

}  // namespace

Status EncodeVariants(const Tensor& tensor, ToHost to_host, MemoryCharge& charge,
                      tf::TensorProto& proto) {
  constexpr int64_t kBytesPerMessage = 256;  // What each costs in memory, however little it holds.
  Encoder encoder(to_host, charge);
  EAGERD_RETURN_IF_ERROR(
      encoder.Spend(std::min<int64_t>(Extent::Of(tensor).tensors, INT32_MAX) * kBytesPerMessage));
  return encoder.Encode(tensor, proto);
}

StatusOr<Tensor> DecodeVariants(const tf::TensorProto& proto, Allocator& allocator) {
  return Decoder(allocator).Decode(proto);
}

}  // namespace eagerd

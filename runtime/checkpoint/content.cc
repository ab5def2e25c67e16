#include "runtime/checkpoint/content.h"

#include "runtime/checkpoint/coding.h"

namespace eagerd::checkpoint {
namespace {

// What reading a variant takes in memory for each byte of its message.
constexpr size_t kBytesPerVariantByte = 4;

std::string StringLength(uint64_t length) {
  return length <= UINT32_MAX ? Fixed<uint32_t>(length) : Fixed(length);
}

class ContentWriter {
 public:
  explicit ContentWriter(OutputFile& file) : file_(file) {}

  uint64_t size() const { return size_; }
  uint32_t checksum() const { return checksum_.masked(); }

  Status WriteBytes(std::string_view bytes) { return Write(bytes, bytes); }

  Status WriteStrings(absl::Span<const StringElement> strings) {
    for (const StringElement& string : strings) {
      const size_t length = string.view().size();
      EAGERD_RETURN_IF_ERROR(Write(Varint(length), StringLength(length)));
    }
    EAGERD_RETURN_IF_ERROR(WriteBytes(Fixed(checksum())));
    for (const StringElement& string : strings) EAGERD_RETURN_IF_ERROR(WriteBytes(string.view()));
    return OkStatus();
  }

  Status WriteVariants(const Tensor& tensor, ToHost to_host, Allocator& allocator) {
    tf::TensorProto proto;
    MemoryCharge charge(allocator);
    EAGERD_RETURN_IF_ERROR(EncodeTensor(tensor, to_host, charge, proto));
    // What could not be restored is not saved.
    EAGERD_RETURN_IF_ERROR(charge.Set(
        std::max(charge.bytes(), proto.ByteSizeLong() * kBytesPerVariantByte), "a saved variant"));
    for (const tf::VariantTensorDataProto& variant : proto.variant_val()) {
      if (variant.ByteSizeLong() > INT32_MAX) return InvalidArgument("a variant is over 2 GiB");
      const std::string bytes = variant.SerializeAsString();
      EAGERD_RETURN_IF_ERROR(Write(Varint(bytes.size()), Fixed<uint64_t>(bytes.size())));
      EAGERD_RETURN_IF_ERROR(WriteBytes(bytes));
      EAGERD_RETURN_IF_ERROR(WriteBytes(Fixed(checksum())));
    }
    return OkStatus();
  }

 private:
  Status Write(std::string_view bytes, std::string_view checked_as) {
    checksum_.Add(checked_as);
    size_ += bytes.size();
    return file_.Append(bytes);
  }

  OutputFile& file_;
  Checksum checksum_;
  uint64_t size_ = 0;
};

Status Mismatch() { return DataLoss("its bytes do not match their checksum"); }

// Whether the checksum so far comes next.
bool TakeChecksum(Scanner& scanner, Checksum& checksum) {
  const uint32_t expected = checksum.masked();
  checksum.Add(Fixed(expected));
  return scanner.TakeFixed<uint32_t>() == expected;
}

StatusOr<Tensor> ParseStrings(const Shape& shape, std::string_view bytes, uint32_t expected,
                              ReadBudget& budget) {
  Scanner lengths(bytes);
  Scanner texts(bytes);
  Checksum checksum;
  size_t not_empty = 0;
  for (int64_t i = 0; i < shape.num_elements(); ++i) {
    const std::optional<uint64_t> length = texts.TakeVarint();
    if (!length) return Mismatch();
    checksum.Add(StringLength(*length));
    if (*length > 0) ++not_empty;
  }
  if (!TakeChecksum(texts, checksum)) return Mismatch();

  EAGERD_RETURN_IF_ERROR(budget.Spend(bytes.size() + not_empty * StringElement::kOverhead));
  EAGERD_ASSIGN_OR_RETURN(Tensor tensor,
                          Tensor::Allocate(DType::kString, shape, budget.allocator()));
  for (StringElement& element : tensor.elements<StringElement>()) {
    const std::optional<std::string_view> text = texts.TakeBytes(*lengths.TakeVarint());
    if (!text) return Mismatch();
    checksum.Add(*text);
    EAGERD_ASSIGN_OR_RETURN(element, StringElement::Create(*text, budget.allocator()));
  }
  if (checksum.masked() != expected) return Mismatch();
  return tensor;
}

StatusOr<Tensor> ParseVariants(const Shape& shape, std::string_view bytes, uint32_t expected,
                               ReadBudget& budget) {
  EAGERD_RETURN_IF_ERROR(budget.Spend(bytes.size() * kBytesPerVariantByte));
  tf::TensorProto proto;
  proto.set_dtype(tf::DT_VARIANT);
  ShapeToProto({shape.dims()}, *proto.mutable_tensor_shape());
  Scanner scanner(bytes);
  Checksum checksum;
  for (int64_t i = 0; i < shape.num_elements(); ++i) {
    const std::optional<std::string_view> message =
        scanner.TakeBytes(scanner.TakeVarint().value_or(UINT64_MAX));
    if (!message || message->size() > INT32_MAX) return Mismatch();
    checksum.Add(Fixed<uint64_t>(message->size())).Add(*message);
    if (!TakeChecksum(scanner, checksum)) return Mismatch();
    if (!proto.add_variant_val()->ParseFromArray(message->data(), message->size())) {
      return DataLoss("a variant is malformed");
    }
  }
  if (checksum.masked() != expected) return Mismatch();
  return TensorFromProto(proto, budget.allocator());
}

}  // namespace

Status WriteContent(const Tensor& tensor, ToHost to_host, Allocator& allocator, OutputFile& file,
                    tf::BundleEntryProto& entry) {
  ContentWriter writer(file);
  if (tensor.dtype() == DType::kString) {
    EAGERD_RETURN_IF_ERROR(writer.WriteStrings(tensor.elements<StringElement>()));
  } else if (tensor.dtype() == DType::kVariant) {
    EAGERD_RETURN_IF_ERROR(writer.WriteVariants(tensor, to_host, allocator));
  } else if (kPlainTypes.contains(tensor.dtype())) {
    EAGERD_RETURN_IF_ERROR(writer.WriteBytes(BytesOf(*tensor.buffer(), tensor.byte_size())));
  } else {
    return InvalidArgument("a ", NameOf(tensor.dtype()), " cannot be saved");
  }
  entry.set_size(static_cast<int64_t>(writer.size()));
  entry.set_crc32c(writer.checksum());
  return OkStatus();
}

StatusOr<Tensor> ReadContent(DType dtype, const Shape& shape, const tf::BundleEntryProto& entry,
                             const InputFile& file, ReadBudget& budget) {
  if (!kSavedTypes.contains(dtype)) return Unimplemented(NameOf(dtype), " cannot be restored");
  const auto size = static_cast<uint64_t>(entry.size());
  if (kPlainTypes.contains(dtype) &&
      (size % SizeOf(dtype) != 0 || size / SizeOf(dtype) != shape.num_elements())) {
    return DataLoss("the index gives ", size, " bytes for ", NameOf(dtype), shape.ToString());
  }
  EAGERD_ASSIGN_OR_RETURN(std::shared_ptr<Buffer> buffer,
                          ReadRange(file, entry.offset(), size, budget));
  const std::string_view bytes = BytesOf(*buffer, size);
  if (dtype == DType::kString) return ParseStrings(shape, bytes, entry.crc32c(), budget);
  if (dtype == DType::kVariant) return ParseVariants(shape, bytes, entry.crc32c(), budget);

  if (Checksum().Add(bytes).masked() != entry.crc32c()) return Mismatch();
  Tensor tensor(dtype, shape, std::move(buffer));
  if (dtype == DType::kBool) {
    // Kernels rely on a bool being 0 or 1.
    for (uint8_t& truth : tensor.elements<uint8_t>()) truth = truth != 0 ? 1 : 0;
  }
  return tensor;
}

}  // namespace eagerd::checkpoint

// Each part of a sparse tensor becomes a boxed tensor, or a string that is a TensorProto.
#include <google/protobuf/wire_format_lite.h>

#include <array>
#include <utility>
#include <vector>

#include "runtime/core/tensor_encoding.h"
#include "runtime/core/tensor_group.h"
#include "runtime/data/constant.h"
#include "runtime/data/element.h"
#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/containers.h"
#include "runtime/kernels/sparse_entries.h"
#include "runtime/ops/shape_inputs.h"

namespace eagerd {
namespace {

constexpr int kParts = 3;

// Sets the elements of the output, which are strings or variants.
class PartWriter {
 public:
  explicit PartWriter(const KernelContext& context)
      : context_(context), output_(context.output(0)) {}

  Status Write(int64_t position, const Tensor& part) {
    if (output_.dtype() == DType::kVariant) {
      EAGERD_ASSIGN_OR_RETURN(output_.elements<VariantElement>()[position],
                              BoxedTensor::Create({part}));
      return OkStatus();
    }
    tf::TensorProto proto;
    EAGERD_RETURN_IF_ERROR(data::EncodeConstant(context_, part, proto));
    const size_t size = proto.ByteSizeLong();
    if (size > INT32_MAX)
      return ResourceExhausted("a serialised tensor is over 2 GiB: ", size, " bytes");
    const auto append = [&](std::string& text) { proto.AppendToString(&text); };
    EAGERD_ASSIGN_OR_RETURN(output_.elements<StringElement>()[position],
                            StringElement::Build(size, context_.host().allocator(), append));
    return OkStatus();
  }

  // Shares what was written before.
  void Repeat(int64_t position, int64_t earlier) const {
    data::CopyValues(output_, earlier, output_, position, 1);
  }

 private:
  const KernelContext& context_;
  const Tensor& output_;
};

Status Serialize(KernelContext& context) {
  PartWriter writer(context);
  for (int i = 0; i < kParts; ++i) EAGERD_RETURN_IF_ERROR(writer.Write(i, context.input(i)));
  return OkStatus();
}

// Entries [begin, end) of the input, without their first axis.
Status WriteEntries(const KernelContext& context, PartWriter& writer, int64_t row, int64_t begin,
                    int64_t end) {
  const View all(context.input(0));
  EAGERD_ASSIGN_OR_RETURN(
      const Tensor indices,
      context.Materialize(all.Slice(0, begin, end - begin).Slice(1, 1, all.dims[1] - 1)));
  EAGERD_ASSIGN_OR_RETURN(const Tensor values,
                          CopyPart(context, context.input(1), begin, {end - begin}));
  EAGERD_RETURN_IF_ERROR(writer.Write(row * kParts, indices));
  return writer.Write(row * kParts + 1, values);
}

// All rows share one dense shape, and all empty rows share their other parts too.
Status SerializeMany(KernelContext& context) {
  const IndexRows entries(context.input(0));
  const int64_t rows = context.output_shape(0).dim(0);
  EAGERD_RETURN_IF_ERROR(RequireRoomFor(context, 2 * std::min(rows, entries.count())));
  PartWriter writer(context);
  EAGERD_ASSIGN_OR_RETURN(const Tensor dims,
                          CopyPart(context, context.input(2), 1, {entries.rank() - 1}));
  EAGERD_RETURN_IF_ERROR(writer.Write(2, dims));
  std::optional<int64_t> empty_row;
  for (int64_t row = 0, end = 0; row < rows; ++row) {
    const int64_t begin = end;
    while (end < entries.count() && entries[end][0] == row) ++end;
    if (begin == end && empty_row) {
      for (int i = 0; i < 2; ++i) writer.Repeat(row * kParts + i, *empty_row * kParts + i);
    } else {
      EAGERD_RETURN_IF_ERROR(WriteEntries(context, writer, row, begin, end));
      if (begin == end) empty_row = row;
    }
    if (row > 0) writer.Repeat(row * kParts + 2, 2);
  }
  return OkStatus();
}

// The most memory that a TensorProto takes once parsed. Each two bytes outside its content may
// become a message of their own, and the content of a variant tensor is parsed in turn.
size_t ParsedSize(std::string_view bytes, DType dtype) {
  using google::protobuf::internal::WireFormatLite;
  constexpr size_t kMostGrowth = 128;
  constexpr uint32_t kContentTag = WireFormatLite::MakeTag(
      tf::TensorProto::kTensorContentFieldNumber, WireFormatLite::WIRETYPE_LENGTH_DELIMITED);
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(bytes.data()),
                                            static_cast<int>(bytes.size()));
  size_t content = 0;
  for (uint32_t tag = in.ReadTag(); tag != 0; tag = in.ReadTag()) {
    const int start = in.CurrentPosition();
    if (!WireFormatLite::SkipField(&in, tag)) break;
    if (tag == kContentTag && dtype != DType::kVariant) content += in.CurrentPosition() - start;
  }
  return content + (bytes.size() - content) * kMostGrowth;
}

// `held` is charged for variants, whose many small parts lie in no buffer.
StatusOr<Tensor> ReadPart(const KernelContext& context, int64_t position, DType dtype,
                          MemoryCharge& held) {
  const auto require_type = [&](DType held) {
    if (held == dtype) return OkStatus();
    return InvalidArgument("part ", position % kParts, " is ", NameOf(held), ", not ",
                           NameOf(dtype));
  };
  const Tensor& serialized = context.input(0);
  if (serialized.dtype() == DType::kVariant) {
    const Variant* variant = serialized.elements<VariantElement>()[position].get();
    const auto* box = dynamic_cast<const BoxedTensor*>(variant);
    if (box == nullptr) {
      return InvalidArgument("part ", position % kParts, " is no tensor, but: ", KindOf(variant));
    }
    EAGERD_RETURN_IF_ERROR(require_type(box->tensor().dtype()));
    return box->tensor();
  }
  const std::string_view bytes = serialized.elements<StringElement>()[position].view();
  const auto malformed = [&] {
    return InvalidArgument("part ", position % kParts, " is not a serialised tensor");
  };
  if (!std::in_range<int>(bytes.size())) return malformed();
  MemoryCharge passing(context.host().allocator());
  EAGERD_RETURN_IF_ERROR(
      (dtype == DType::kVariant ? held : passing).Add(ParsedSize(bytes, dtype), "a parsed tensor"));
  tf::TensorProto proto;
  if (!proto.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return malformed();
  EAGERD_RETURN_IF_ERROR(require_type(static_cast<DType>(proto.dtype())));
  return TensorFromProto(proto, context.host().allocator());
}

// Its indices, values and dense shape.
using SparseParts = std::array<Tensor, kParts>;

StatusOr<SparseParts> ReadSparse(const KernelContext& context, int64_t number, MemoryCharge& held) {
  SparseParts parts;
  for (int i = 0; i < kParts; ++i) {
    EAGERD_ASSIGN_OR_RETURN(parts[i],
                            ReadPart(context, number * kParts + i, context.output_dtype(i), held));
  }
  const auto& [indices, values, dims] = parts;
  EAGERD_RETURN_IF_ERROR(CheckSparseForm(indices.shape(), &values.shape(), dims.shape()));
  EAGERD_RETURN_IF_ERROR(CheckSparseIndices(indices, dims.elements<int64_t>()));
  return parts;
}

// Each tensor's indices get its position in `outer` in front. The other sizes hold them all.
Status Stack(KernelContext& context, DimSpan outer, absl::Span<const SparseParts> tensors) {
  Dims inner = tensors.front()[2].ToInts();
  std::vector<Tensor> values;
  for (const auto& [indices, own_values, dims] : tensors) {
    if (dims.num_elements() != inner.size()) {
      return InvalidArgument("sparse tensors of ranks ", inner.size(), " and ", dims.num_elements(),
                             " cannot be stacked");
    }
    std::ranges::transform(inner, dims.elements<int64_t>(), inner.begin(), std::ranges::max);
    values.push_back(own_values);
  }
  const Dims dims = JoinDims({outer, inner});
  EAGERD_ASSIGN_OR_RETURN(const Tensor joined, JoinElements(context, values));
  EAGERD_ASSIGN_OR_RETURN(
      const Tensor indices,
      context.Allocate(DType::kInt64, {joined.num_elements(), static_cast<int64_t>(dims.size())}));
  int64_t* out = indices.elements<int64_t>().data();
  Dims position(outer.size());
  for (const SparseParts& parts : tensors) {
    const IndexRows entries(parts[0]);
    for (int64_t i = 0; i < entries.count(); ++i) {
      out = std::ranges::copy(entries[i], std::ranges::copy(position, out).out).out;
    }
    for (size_t axis = outer.size(); axis-- > 0;) {
      if (++position[axis] < outer[axis]) break;
      position[axis] = 0;
    }
  }
  context.SetOutput(0, indices);
  context.SetOutput(1, joined);
  return OutputDims(context, 2, dims);
}

Status Deserialize(KernelContext& context) {
  const Shape& shape = context.input(0).shape();
  EAGERD_RETURN_IF_ERROR(RequireRoomFor(context, shape.num_elements()));
  MemoryCharge held(context.host().allocator());
  std::vector<SparseParts> tensors;
  for (int64_t i = 0; i < shape.num_elements() / kParts; ++i) {
    EAGERD_RETURN_IF_ERROR(context.caller().cancellation.Check());
    StatusOr<SparseParts> parts = ReadSparse(context, i, held);
    if (!parts.ok()) return Annotate(parts.status(), Cat("sparse tensor ", i));
    tensors.push_back(*std::move(parts));
  }
  if (shape.rank() > 1) return Stack(context, DimsOf(shape, 0, shape.rank() - 1), tensors);
  for (int i = 0; i < kParts; ++i) context.SetOutput(i, tensors.front()[i]);
  return OkStatus();
}

}  // namespace

void RegisterSparseSerializationKernels(KernelRegistry& kernels) {
  kernels.Add("SerializeSparse", Serialize).HostOnly();
  kernels.Add("SerializeManySparse", SerializeMany).HostOnly();
  kernels.Add("DeserializeSparse", Deserialize).HostOnly().SetsOwnOutputs();
}

}  // namespace eagerd

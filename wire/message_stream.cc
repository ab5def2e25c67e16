#include "wire/message_stream.h"

#include <google/protobuf/io/coded_stream.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "runtime/core/tensor_encoding.h"

namespace eagerd {
namespace {

using ::google::protobuf::io::CodedInputStream;
using ::google::protobuf::io::CodedOutputStream;

constexpr size_t kMaxInlineBytes = size_t{32} << 10;
// Large enough to hide the cost of a message, and small enough to stay in cache on its way.
constexpr size_t kChunkBytes = size_t{1} << 20;
static_assert(kChunkBytes <= SharedRing::kSlotBytes);

static_assert(int{v1::Request::kChunkFieldNumber} == int{v1::Response::kChunkFieldNumber});
constexpr uint8_t kChunkTag = LengthDelimitedTag(v1::Request::kChunkFieldNumber);
static_assert(int{v1::Request::kSharedChunkFieldNumber} ==
              int{v1::Response::kSharedChunkFieldNumber});
constexpr uint8_t kSharedChunkTag = v1::Request::kSharedChunkFieldNumber << 3;

Status StreamEnded() { return Unavailable("the stream has ended"); }

// A message whose only field is `chunk`, pointing into the tensor's own memory.
grpc::ByteBuffer ChunkMessage(const Tensor& content, size_t offset, size_t size) {
  std::array<uint8_t, 8> prefix = {kChunkTag};
  const uint8_t* end = CodedOutputStream::WriteVarint32ToArray(size, &prefix[1]);
  using Owner = std::shared_ptr<Buffer>;
  const std::array<grpc::Slice, 2> slices = {
      grpc::Slice(prefix.data(), end - prefix.data()),
      grpc::Slice(
          static_cast<char*>(content.data()) + offset, size,
          [](void* owner) { delete static_cast<Owner*>(owner); }, new Owner(content.buffer()))};
  return {slices.data(), slices.size()};
}

grpc::ByteBuffer SharedChunkMessage(size_t size) {
  v1::Request message;
  message.set_shared_chunk(size);
  return ToByteBuffer(message);
}

// gRPC receives into small blocks from malloc. By default glibc returns those to the system after
// each chunk, and faults them in again for the next. Once it has seen a large block freed, it keeps
// twice that much at hand; unlike mallopt, this leaves a program's own settings in force.
void KeepReceiveBuffersMapped() {
  static std::once_flag once;
  std::call_once(once, [] {
    void* volatile block = std::malloc(16 * kChunkBytes);
    std::free(block);
  });
}

Status WrongSize(uint64_t size, const v1::Tensor& header) {
  return InvalidArgument("a tensor has ", size, " bytes, but its byte_size is ",
                         header.byte_size());
}

// Room for the whole content, holding the part that is in the header.
StatusOr<Tensor> StartContent(const v1::Tensor& header, Allocator& allocator) {
  if (header.content().size() > header.byte_size())
    return WrongSize(header.content().size(), header);
  EAGERD_ASSIGN_OR_RETURN(Tensor content, AllocateBytes(header.byte_size(), allocator));
  std::memcpy(content.data(), header.content().data(), header.content().size());
  return content;
}

}  // namespace

grpc::ByteBuffer ToByteBuffer(const google::protobuf::MessageLite& message) {
  const grpc::Slice slice(message.ByteSizeLong());
  message.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(slice.begin()));
  return {&slice, 1};
}

bool ParseByteBuffer(const grpc::ByteBuffer& bytes, google::protobuf::MessageLite& message) {
  grpc::ProtoBufferReader reader(const_cast<grpc::ByteBuffer*>(&bytes));
  return reader.status().ok() && message.ParseFromZeroCopyStream(&reader);
}

Status MessageStream::Send(const google::protobuf::MessageLite& message) {
  return sink_->Write(ToByteBuffer(message), false) ? OkStatus() : StreamEnded();
}

Status MessageStream::SendSerialized(std::string_view message) {
  const grpc::Slice slice(message.data(), message.size());
  return sink_->Write({&slice, 1}, false) ? OkStatus() : StreamEnded();
}

Status MessageStream::SendChunks(const Tensor& remainder) {
  const size_t total = remainder.valid() ? remainder.byte_size() : 0;
  for (size_t offset = 0; offset < total; offset += kChunkBytes) {
    const size_t size = std::min(kChunkBytes, total - offset);
    const bool is_shared =
        segment_ != nullptr &&
        segment_->outgoing().TryPut(static_cast<char*>(remainder.data()) + offset, size);
    if (!sink_->Write(is_shared ? SharedChunkMessage(size) : ChunkMessage(remainder, offset, size),
                      offset + size == total)) {
      return StreamEnded();
    }
  }
  return OkStatus();
}

Status MessageStream::Receive(google::protobuf::MessageLite& message) {
  grpc::ByteBuffer bytes;
  if (!source_->Read(bytes)) return StreamEnded();
  if (!ParseByteBuffer(bytes, message))
    return absl::DataLossError(Cat("a message is no valid ", message.GetTypeName()));
  return OkStatus();
}

Status MessageStream::ReceiveTensor(const v1::Tensor& header, Allocator& allocator,
                                    StatusOr<Tensor>& tensor) {
  TensorAssembler assembler(header, allocator);
  EAGERD_RETURN_IF_ERROR(ReceiveChunks(assembler));
  tensor = assembler.Finish();
  return OkStatus();
}

Status MessageStream::ReceiveChunks(TensorAssembler& assembler) {
  while (!assembler.is_complete()) {
    grpc::ByteBuffer bytes;
    if (!source_->Read(bytes)) return StreamEnded();
    EAGERD_RETURN_IF_ERROR(assembler.Add(bytes, segment_ ? &segment_->incoming() : nullptr));
  }
  return OkStatus();
}

TensorAssembler::TensorAssembler(const v1::Tensor& header, Allocator& allocator)
    : header_(header),
      allocator_(allocator),
      received_(header.content().size()),
      content_(StartContent(header, allocator)) {
  if (!is_complete()) KeepReceiveBuffersMapped();
}

Status TensorAssembler::Add(const grpc::ByteBuffer& message, SharedRing* ring) {
  const uint64_t capacity = is_complete() ? 0 : header_.byte_size() - received_;
  grpc::ProtoBufferReader reader(const_cast<grpc::ByteBuffer*>(&message));
  CodedInputStream input(&reader);
  const auto not_a_chunk = [&] {
    return absl::DataLossError(Cat("expected a chunk of at most ", capacity, " bytes of a tensor"));
  };
  const uint32_t tag = input.ReadTag();
  int size = 0;
  if (!input.ReadVarintSizeAsInt(&size) || size > capacity) return not_a_chunk();
  const size_t rest = message.Length() - input.CurrentPosition();
  char* const to = content_.ok() ? static_cast<char*>(content_->data()) + received_ : nullptr;
  if (tag == kSharedChunkTag && ring != nullptr && rest == 0 && size <= SharedRing::kSlotBytes) {
    ring->Take(to, size);
  } else if (tag != kChunkTag || rest != size || (to != nullptr && !input.ReadRaw(to, size))) {
    return not_a_chunk();
  }
  received_ += size;
  return OkStatus();
}

StatusOr<Tensor> TensorAssembler::Finish() const {
  if (received_ != header_.byte_size()) return WrongSize(received_, header_);
  EAGERD_RETURN_IF_ERROR(content_.status());
  EAGERD_ASSIGN_OR_RETURN(const Shape shape, Shape::Create(header_.shape()));
  return DecodeContent(static_cast<DType>(header_.dtype()), shape, *content_, allocator_);
}

StatusOr<Tensor> PackTensor(const Tensor& tensor, Allocator& allocator, v1::Tensor& header) {
  EAGERD_ASSIGN_OR_RETURN(Tensor content, EncodeContent(tensor, allocator));
  header.set_dtype(static_cast<tf::DataType>(tensor.dtype()));
  header.mutable_shape()->Add(tensor.shape().dims().begin(), tensor.shape().dims().end());
  header.set_byte_size(content.byte_size());
  if (content.byte_size() > kMaxInlineBytes) return content;
  header.set_content(content.data(), content.byte_size());
  return Tensor();
}

StatusOr<Tensor> UnpackTensor(const v1::Tensor& header, Allocator& allocator) {
  return TensorAssembler(header, allocator).Finish();
}

}  // namespace eagerd

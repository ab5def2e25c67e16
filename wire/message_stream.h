// One end of a session's stream: messages, and tensors in chunks.
#pragma once

#include <google/protobuf/message_lite.h>
#include <grpcpp/support/byte_buffer.h>

#include "runtime/core/tensor.h"
#include "wire/protocol.h"
#include "wire/shared_segment.h"

namespace eagerd {

// The byte that starts a message or bytes field whose number is below 16.
constexpr uint8_t LengthDelimitedTag(int field_number) {
  constexpr int kLengthDelimited = 2;
  return field_number << 3 | kLengthDelimited;
}

class TensorAssembler;

// Moves gRPC's bytes itself, so that a tensor is sent with no copy and received with one. One
// thread may send while another receives. Once the stream has ended, all fail with UNAVAILABLE.
class MessageStream {
 public:
  virtual ~MessageStream() = default;

  // From now on chunks may pass through `segment`. No other call may be under way.
  void Share(std::unique_ptr<SharedSegment> segment) { segment_ = std::move(segment); }

  // From now on the sends, or the receives, below go through `lane`. None may be under way.
  void DivertSends(MessageStream& lane) { sink_ = &lane; }
  void DivertReceives(MessageStream& lane) { source_ = &lane; }

  Status Send(const google::protobuf::MessageLite& message);
  Status SendSerialized(std::string_view message);
  // Sends what PackTensor left over. Its memory may be changed on return.
  Status SendChunks(const Tensor& remainder);

  // Fails with DATA_LOSS if the message is malformed.
  Status Receive(google::protobuf::MessageLite& message);
  // Takes in the chunks that follow `header`. The result is the stream's health: a tensor that is
  // faulty or too large is skipped, and its error left in `tensor`.
  Status ReceiveTensor(const v1::Tensor& header, Allocator& allocator, StatusOr<Tensor>& tensor);
  // Its middle part. If the wait for a chunk is given up, a later call goes on from there.
  Status ReceiveChunks(TensorAssembler& assembler);

  // These two are never diverted, and return false once the stream has ended.
  // With `write_through`, returns only once the transport is done with the bytes.
  virtual bool Write(const grpc::ByteBuffer& bytes, bool write_through) = 0;
  virtual bool Read(grpc::ByteBuffer& bytes) = 0;

 private:
  std::unique_ptr<SharedSegment> segment_;  // May be null.
  MessageStream* sink_ = this;
  MessageStream* source_ = this;
};

// Puts a tensor together from its header, which must outlive this, and the chunks that follow.
class TensorAssembler {
 public:
  TensorAssembler(const v1::Tensor& header, Allocator& allocator);

  bool is_complete() const { return received_ >= header_.byte_size(); }
  // Fails only if `message` is not the next chunk. A tensor that is too large is skipped.
  Status Add(const grpc::ByteBuffer& message, SharedRing* ring = nullptr);
  StatusOr<Tensor> Finish() const;

 private:
  const v1::Tensor& header_;
  Allocator& allocator_;
  uint64_t received_;
  StatusOr<Tensor> content_;
};

// Describes a host tensor in `header`, with its content if that is small. Otherwise the result is
// valid(), and must be given to SendChunks right after the header is sent.
StatusOr<Tensor> PackTensor(const Tensor& tensor, Allocator& allocator, v1::Tensor& header);

// The reverse, for a header that holds all its content.
StatusOr<Tensor> UnpackTensor(const v1::Tensor& header, Allocator& allocator);

grpc::ByteBuffer ToByteBuffer(const google::protobuf::MessageLite& message);
bool ParseByteBuffer(const grpc::ByteBuffer& bytes, google::protobuf::MessageLite& message);

}  // namespace eagerd

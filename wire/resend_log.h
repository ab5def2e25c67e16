// The messages of a stream that its other end may yet ask for again.
#pragma once

#include <grpcpp/support/byte_buffer.h>

#include <algorithm>
#include <cstdint>
#include <deque>

namespace eagerd {

// Messages are numbered from 0. It shares their bytes. Not thread-safe.
class ResendLog {
 public:
  // It holds the messages from begin() up to end().
  uint64_t begin() const { return begin_; }
  uint64_t end() const { return begin_ + messages_.size(); }
  // Whether it has all that an end lacks which has received `count` messages.
  bool CanResumeAfter(uint64_t count) const { return begin() <= count && count <= end(); }
  // The memory that it keeps alive.
  size_t bytes() const { return bytes_; }
  const grpc::ByteBuffer& At(uint64_t number) const { return messages_[number - begin_]; }

  void Add(const grpc::ByteBuffer& message) {
    messages_.push_back(message);
    bytes_ += SizeOf(message);
  }

  void DropBefore(uint64_t number) {
    for (; begin_ < number && !messages_.empty(); ++begin_) {
      bytes_ -= SizeOf(messages_.front());
      messages_.pop_front();
    }
  }

  // Copies the messages from `number` on, so that the memory they point into may be changed.
  void CopyFrom(uint64_t number) {
    for (number = std::max(number, begin_); number < end(); ++number)
      messages_[number - begin_] = CopyOf(At(number));
  }

  static grpc::ByteBuffer CopyOf(const grpc::ByteBuffer& message) {
    grpc::Slice whole;
    return message.DumpToSingleSlice(&whole).ok() ? grpc::ByteBuffer(&whole, 1) : message;
  }

 private:
  static constexpr size_t kBookkeepingBytes = 512;
  static size_t SizeOf(const grpc::ByteBuffer& message) {
    return message.Length() + kBookkeepingBytes;
  }

  std::deque<grpc::ByteBuffer> messages_;
  uint64_t begin_ = 0;
  size_t bytes_ = 0;
};

}  // namespace eagerd

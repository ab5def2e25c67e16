// Memory that a client can make the worker hold, and that lies in no buffer.
#pragma once

#include <utility>

#include "runtime/core/buffer.h"

namespace eagerd {

// Counts bytes against an allocator's limit for as long as it lives, so that too many of them are
// an error and not the end of the worker. Charge first, and take the memory afterwards.
class MemoryCharge {
 public:
  // With no allocator given, there is no limit.
  explicit MemoryCharge(Allocator& allocator = HeapAllocator()) : allocator_(&allocator) {}
  MemoryCharge(MemoryCharge&& other) noexcept
      : allocator_(other.allocator_), bytes_(std::exchange(other.bytes_, 0)) {}
  MemoryCharge& operator=(MemoryCharge&& other) noexcept;
  ~MemoryCharge() {
    if (bytes_ > 0) allocator_->Refund(bytes_);
  }

  size_t bytes() const { return bytes_; }

  // These fail with RESOURCE_EXHAUSTED, under the name `what`, and then change nothing.
  Status Add(size_t bytes, const char* what);
  Status Set(size_t bytes, const char* what);
  // Rounds down to 64 KiB, so that small amounts and small changes leave the allocator alone.
  Status SetRoughly(size_t bytes, const char* what);

 private:
  Allocator* allocator_;
  size_t bytes_ = 0;
};

}  // namespace eagerd

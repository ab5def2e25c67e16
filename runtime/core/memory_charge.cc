#include "runtime/core/memory_charge.h"

namespace eagerd {

MemoryCharge& MemoryCharge::operator=(MemoryCharge&& other) noexcept {
  MemoryCharge taken(std::move(other));
  std::swap(allocator_, taken.allocator_);
  std::swap(bytes_, taken.bytes_);
  return *this;
}

Status MemoryCharge::Add(size_t bytes, const char* what) {
  if (const Status status = allocator_->Charge(bytes); !status.ok()) return Annotate(status, what);
  bytes_ += bytes;
  return OkStatus();
}

Status MemoryCharge::Set(size_t bytes, const char* what) {
  if (bytes > bytes_) return Add(bytes - bytes_, what);
  if (bytes < bytes_) allocator_->Refund(bytes_ - bytes);
  bytes_ = bytes;
  return OkStatus();
}

Status MemoryCharge::SetRoughly(size_t bytes, const char* what) {
  constexpr size_t kStep = size_t{64} << 10;
  return Set(bytes / kStep * kStep, what);
}

}  // namespace eagerd

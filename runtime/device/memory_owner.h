// Whose data a device's memory holds.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>

#include "runtime/core/status.h"

namespace eagerd {

// Limits what several owners may hold together on each GPU. Thread-safe.
class GpuBudget {
 public:
  // The bytes count until the share goes, which may outlive the budget.
  using Share = std::shared_ptr<const void>;

  virtual ~GpuBudget() = default;
  // Fails with RESOURCE_EXHAUSTED.
  virtual StatusOr<Share> Take(int gpu, size_t bytes) = 0;
};

// One for each session. A GPU hands freed memory back to its last owner as it is, and clears it for
// anyone else, and for a thread that has no owner. Thread-safe.
class MemoryOwner {
 public:
  // A budget must outlive it.
  explicit MemoryOwner(GpuBudget* budget = nullptr);

  // The calling thread's, or null. A device module has its own copy of this library's variables,
  // so it asks through ModuleOptions.
  static MemoryOwner* Current();

  // Never 0, and never used again.
  uint64_t id() const { return id_; }
  // Null if only each GPU's own limit holds.
  GpuBudget* budget() const { return budget_; }

  // Which GPUs it has asked for memory, by index: the others hold no work of its.
  void NoteUse(int gpu) {
    if (!Uses(gpu)) used_gpus_ |= Bit(gpu);
  }
  void ForgetUse(int gpu) { used_gpus_ &= ~Bit(gpu); }
  bool Uses(int gpu) const { return (used_gpus_ & Bit(gpu)) != 0; }

 private:
  static uint64_t Bit(int gpu) { return uint64_t{1} << std::min(gpu, 63); }

  const uint64_t id_;
  GpuBudget* const budget_;
  std::atomic<uint64_t> used_gpus_ = 0;
};

// Sets the calling thread's owner.
class ScopedMemoryOwner {
 public:
  explicit ScopedMemoryOwner(MemoryOwner& owner);
  ScopedMemoryOwner(const ScopedMemoryOwner&) = delete;
  ScopedMemoryOwner& operator=(const ScopedMemoryOwner&) = delete;
  ~ScopedMemoryOwner();

 private:
  MemoryOwner* const outer_;
};

}  // namespace eagerd

// The CPU device's memory.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "runtime/device/device.h"

namespace eagerd::cpu {

// Holds buffers only in case they are wanted again. Thread-safe, and never allocates under a lock.
class Hoard {
 public:
  virtual ~Hoard() = default;
  // Those that nothing else holds. It may be too low, but never too high.
  virtual size_t idle_bytes() const = 0;
  // Frees at least `bytes`, if it can. Returns whether it let go of anything.
  virtual bool GiveUp(size_t bytes) = 0;
};

// Small buffers come from malloc. Large ones are mapped from the system and, once freed, kept for
// reuse, since faulting in fresh pages takes longer than most ops.
class HostAllocator final : public DeviceAllocator {
 public:
  explicit HostAllocator(size_t byte_limit);
  ~HostAllocator() override { Trim(); }

  StatusOr<std::shared_ptr<Buffer>> Allocate(size_t bytes) override;
  Status Charge(size_t bytes) override;
  void Refund(size_t bytes) override { bytes_in_use_ -= bytes; }
  // The sum of the sizes that were asked for, less the hoard's idle ones.
  size_t bytes_in_use() const override;
  size_t byte_limit() const override { return byte_limit_; }
  void Trim() override;

  // It is asked for memory before a request fails. May be null. Not thread-safe.
  void SetHoard(Hoard* hoard) { hoard_ = hoard; }

  // Kept for reuse: at most a quarter of the limit, and never what buffers in use need.
  size_t bytes_cached() const { return bytes_cached_; }

 private:
  class TinyBuffer;
  class BlockBuffer;

  struct Block {
    void* start;
    size_t size;
  };

  // Counts `bytes` as in use, unless that would pass the limit.
  bool Reserve(size_t bytes);
  bool ReserveIfFree(size_t bytes);
  Status OverLimit(size_t bytes) const;
  void KeepCacheWithinLimit();
  // The start is null if the system has no memory.
  Block Obtain(size_t bytes);
  void Release(Block block);
  Block TakeCached(size_t size);
  // Unmaps the blocks that were freed longest ago.
  void ShrinkCache(size_t bytes);

  const size_t byte_limit_;
  const size_t cache_limit_;
  Hoard* hoard_ = nullptr;
  std::atomic<size_t> bytes_in_use_ = 0;
  std::atomic<size_t> bytes_cached_ = 0;  // Changed under mutex_.
  std::mutex mutex_;
  std::vector<Block> cache_;  // In the order of their release. Guarded by mutex_.
};

}  // namespace eagerd::cpu

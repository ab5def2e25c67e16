// GPU memory.
#pragma once

#include <atomic>
#include <functional>
#include <map>

#include "runtime/cuda/block_cache.h"
#include "runtime/cuda/timeline.h"
#include "runtime/device/device_module.h"

namespace eagerd::cuda {

class PoolAllocator;

class PoolBuffer final : public Buffer {
 public:
  PoolBuffer(PoolAllocator& allocator, const Block& block, size_t size, GpuBudget::Share share);
  ~PoolBuffer() override;

  // Where on the live stream it was last sealed.
  std::atomic<Timeline::Position> sealed_at = Timeline::kEnd;

 private:
  PoolAllocator& allocator_;
  const Block block_;
  const GpuBudget::Share share_;
};

// Allocates and frees in the order of the GPU's live stream, so neither waits for the device. A
// freed block is kept for its MemoryOwner. Any other comes from the driver's pool, and is cleared.
class PoolAllocator final : public DeviceAllocator {
 public:
  // Every byte of cleared memory. It is NaN in the float types, which shows up a read of it.
  static constexpr unsigned char kClearedByte = 0xff;

  // `device` is what the buffers name as theirs. `timeline` is the live stream's.
  static StatusOr<std::unique_ptr<PoolAllocator>> Create(const Gpu& gpu, Device& device,
                                                         Timeline& timeline,
                                                         const ModuleOptions& options);
  ~PoolAllocator() override;

  // While the thread records, the memory is the recording's.
  StatusOr<std::shared_ptr<Buffer>> Allocate(size_t bytes) override;
  size_t bytes_in_use() const override { return bytes_in_use_; }
  size_t byte_limit() const override { return byte_limit_; }
  // Waits for the device.
  void Trim() override;

  // As Allocate outside a recording, but nothing is reclaimed for it.
  StatusOr<std::shared_ptr<Buffer>> AllocateIfFree(size_t bytes);
  // Memory for another stream, which must overwrite all of it, since it is not cleared. The live
  // stream must wait for that stream before the buffer is used or dropped.
  StatusOr<std::shared_ptr<Buffer>> AllocateOn(CUstream stream, size_t bytes);

  // Before any other use. `reclaim` frees what it can when memory has run out.
  void SetReclaimer(std::function<void()> reclaim) { reclaim_ = std::move(reclaim); }
  // Lets `peer` reach this memory. False if the machine has no path between the two.
  bool OpenTo(const Gpu& peer);

 private:
  friend class PoolBuffer;

  PoolAllocator(const Gpu& gpu, Device& device, Timeline& timeline, MemoryOwner* (*find_owner)())
      : gpu_(gpu), device_(device), timeline_(timeline), find_owner_(find_owner) {}

  // What the thread's owner is given for one buffer. Both are empty if the thread has none.
  struct Grant {
    uint64_t owner = 0;
    GpuBudget::Share share;
  };

  StatusOr<Grant> GrantToOwner(size_t bytes) const;
  template <typename Attempt>
  StatusOr<std::shared_ptr<Buffer>> WithReclaiming(size_t bytes, Attempt attempt);
  std::optional<Block> TakeCached(uint64_t owner, size_t bytes);
  StatusOr<Block> TakeFromPool(CUstream stream, uint64_t owner, size_t bytes);
  // Counts `bytes` as in use, unless that would pass the limit, and makes room for them.
  bool Reserve(size_t bytes);
  void Free(const Block& block);
  void GiveToPool(const Block& block) const;
  Status OutOfMemory(size_t bytes, std::string_view detail = "") const;

  const Gpu& gpu_;
  Device& device_;
  Timeline& timeline_;
  MemoryOwner* (*const find_owner_)();
  CUmemoryPool pool_ = nullptr;
  size_t byte_limit_ = 0;
  std::function<void()> reclaim_;

  absl::Mutex mutex_;
  std::atomic<size_t> bytes_in_use_ = 0;           // Grows only under the mutex.
  size_t peak_bytes_ ABSL_GUARDED_BY(mutex_) = 0;  // In use, since the last Trim.
  BlockCache cache_ ABSL_GUARDED_BY(mutex_);

  absl::Mutex peers_mutex_;
  std::map<int, bool> is_open_to_ ABSL_GUARDED_BY(peers_mutex_);  // By ordinal.
};

}  // namespace eagerd::cuda

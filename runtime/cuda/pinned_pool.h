// Page-locked host memory for tensors.
#pragma once

#include <list>

#include "absl/synchronization/mutex.h"
#include "runtime/cuda/owned.h"

namespace eagerd::cuda {

// Locking pages takes far longer than copying to them, and unlocking waits for the GPU. So freed
// blocks are kept for reuse. Thread-safe; it outlives its buffers.
class PinnedPool {
 public:
  static constexpr size_t kMostIdleBytes = size_t{256} << 20;
  static constexpr size_t kMostIdleBlocks = 256;

  explicit PinnedPool(const Gpu& gpu) : gpu_(gpu) {}

  // For more than 0 bytes, which the caller must overwrite: they may have been another session's.
  StatusOr<std::shared_ptr<Buffer>> Allocate(size_t bytes);

 private:
  struct Block {
    Owned<char*> memory;
    size_t size;
  };
  // Blocks move between lists, so that freeing one allocates nothing.
  using Blocks = std::list<Block>;
  class Lease;

  Blocks TakeIdle(size_t bytes);
  void Keep(Blocks& freed);

  const Gpu& gpu_;
  absl::Mutex mutex_;
  Blocks idle_ ABSL_GUARDED_BY(mutex_);  // The newest first.
  size_t idle_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace eagerd::cuda

#include "runtime/cuda/pinned_pool.h"

#include <algorithm>

namespace eagerd::cuda {

class PinnedPool::Lease final : public Buffer {
 public:
  Lease(PinnedPool& pool, Blocks block, size_t bytes)
      : Buffer(block.front().memory.get(), bytes), pool_(pool), block_(std::move(block)) {}
  ~Lease() override { pool_.Keep(block_); }

 private:
  PinnedPool& pool_;
  Blocks block_;
};

StatusOr<std::shared_ptr<Buffer>> PinnedPool::Allocate(size_t bytes) {
  Blocks block = TakeIdle(bytes);
  if (block.empty()) {
    StatusOr<Owned<char*>> memory = NewPinnedMemory(gpu_, bytes);
    if (!memory.ok())
      return Annotate(gpu_.Explain(memory.status()), Cat("pinning ", bytes, " bytes"));
    block.push_back({*std::move(memory), bytes});
  }
  return std::make_shared<Lease>(*this, std::move(block), bytes);
}

PinnedPool::Blocks PinnedPool::TakeIdle(size_t bytes) {
  Blocks taken;
  const absl::MutexLock lock(&mutex_);
  const auto fitting = std::ranges::find_if(idle_, [&](const Block& block) {
    return block.size >= bytes && block.size - bytes <= bytes / 8;
  });
  if (fitting == idle_.end()) return taken;
  idle_bytes_ -= fitting->size;
  taken.splice(taken.end(), idle_, fitting);
  return taken;
}

// Leaves in `freed` the blocks that are not kept, for the caller to drop outside the lock.
void PinnedPool::Keep(Blocks& freed) {
  if (freed.front().size > kMostIdleBytes) return;
  const absl::MutexLock lock(&mutex_);
  idle_bytes_ += freed.front().size;
  idle_.splice(idle_.begin(), freed);
  while (idle_bytes_ > kMostIdleBytes || idle_.size() > kMostIdleBlocks) {
    idle_bytes_ -= idle_.back().size;
    freed.splice(freed.end(), idle_, std::prev(idle_.end()));
  }
}

}  // namespace eagerd::cuda

#include "runtime/core/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>

#include "runtime/core/fences.h"

namespace eagerd {
namespace {

constexpr size_t kHugePageSize = size_t{2} << 20;

// Holds a few bytes in the same allocation as its reference count.
class SmallBuffer final : public Buffer {
 public:
  static constexpr size_t kCapacity = 64;
  explicit SmallBuffer(size_t size) : Buffer(Align(storage_), size) {
    FenceAround(data(), size, storage_, sizeof(storage_));
  }

 private:
  static void* Align(std::byte* bytes) {
    return bytes + -reinterpret_cast<uintptr_t>(bytes) % kHostAlignment;
  }
  std::byte storage_[kCapacity + kHostAlignment - 1];
};

class MallocBuffer final : public Buffer {
 public:
  MallocBuffer(void* data, size_t size) : Buffer(data, size) {}
  ~MallocBuffer() override { std::free(data()); }
};

// Fresh pages cost more to fault in than to fill, so the last few large blocks are kept: a
// program's step mostly has an input and a result.
class SpareBlocks {
 public:
  struct Block {
    void* data = nullptr;
    size_t size = 0;
  };

  // Null unless one has that size.
  void* Take(size_t size) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(blocks_, size, &Block::size);
    if (found == blocks_.end()) return nullptr;
    std::rotate(found, found + 1, blocks_.end());
    return std::exchange(blocks_.back(), {}).data;
  }

  void Put(Block block) {
    std::array<Block, kMostBlocks + 1> dropped = {block};
    if (block.size <= kMostBytes) {
      const std::lock_guard lock(mutex_);
      std::ranges::copy(std::exchange(blocks_, {}), dropped.begin() + 1);
      for (size_t i = 0, bytes = 0; i < kMostBlocks && bytes + dropped[i].size <= kMostBytes; ++i) {
        bytes += dropped[i].size;
        std::swap(blocks_[i], dropped[i]);
      }
    }
    for (const Block& each : dropped) std::free(each.data);
  }

 private:
  static constexpr size_t kMostBlocks = 4;
  static constexpr size_t kMostBytes = size_t{256} << 20;

  std::mutex mutex_;
  std::array<Block, kMostBlocks> blocks_;  // The latest first.
};

class LargeBuffer final : public Buffer {
 public:
  LargeBuffer(SpareBlocks& spare, SpareBlocks::Block block, size_t size)
      : Buffer(block.data, size), spare_(spare), block_(block) {
    FenceAround(data(), size, block.data, block.size);
  }
  ~LargeBuffer() override {
    FenceOff(block_.data, block_.size);
    spare_.Put(block_);
  }

 private:
  SpareBlocks& spare_;
  SpareBlocks::Block block_;
};

class Heap final : public Allocator {
 public:
  StatusOr<std::shared_ptr<Buffer>> Allocate(size_t bytes) override {
    if (bytes <= SmallBuffer::kCapacity) return std::make_shared<SmallBuffer>(bytes);
    void* data = nullptr;
    if (bytes < 2 * kHugePageSize) {
      if (posix_memalign(&data, kHostAlignment, bytes) == 0)
        return std::make_shared<MallocBuffer>(data, bytes);
    } else if (const size_t size = bytes + -bytes % kHugePageSize; size >= bytes) {
      data = spare_.Take(size);
      if (data == nullptr && posix_memalign(&data, kHugePageSize, size) == 0)
        madvise(data, size, MADV_HUGEPAGE);
      if (data != nullptr)
        return std::make_shared<LargeBuffer>(spare_, SpareBlocks::Block{data, size}, bytes);
    }
    return ResourceExhausted("out of host memory when allocating ", bytes, " bytes");
  }

 private:
  SpareBlocks spare_;
};

}  // namespace

Allocator& HeapAllocator() {
  static auto* const heap = new Heap;
  return *heap;
}

}  // namespace eagerd

#include "runtime/cpu/host_allocator.h"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "runtime/core/fences.h"

namespace eagerd::cpu {
namespace {

// From about here on, malloc would map and unmap pages for each request.
constexpr size_t kSmallestMapping = size_t{128} << 10;
constexpr size_t kHugePageSize = size_t{2} << 20;
constexpr size_t kMostCachedBytes = size_t{2} << 30;
constexpr size_t kMostCachedBlocks = 512;
// More than any machine has, and little enough that sums of sizes cannot overflow.
constexpr size_t kHighestLimit = size_t{1} << 60;

std::byte* AlignUp(void* address, size_t alignment) {
  return static_cast<std::byte*>(address) + -reinterpret_cast<uintptr_t>(address) % alignment;
}

// Sizes are rounded up to eight for each doubling, so that similar tensors share blocks. Above 16
// MiB they step by a huge page, which bounds the memory that the limit does not see.
size_t MappingSize(size_t bytes) {
  const size_t step = std::min(std::bit_floor(bytes) / 8, kHugePageSize);
  return (bytes + step - 1) / step * step;
}

void* MapPages(size_t size) {
  const size_t slack = size >= kHugePageSize ? kHugePageSize : 0;
  void* const mapping =
      mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  if (slack == 0) return mapping;
  std::byte* const start = AlignUp(mapping, kHugePageSize);
  const size_t before = start - static_cast<std::byte*>(mapping);
  if (before > 0) munmap(mapping, before);
  munmap(start + size, slack - before);
  madvise(start, size, MADV_HUGEPAGE);
  return start;
}

void UnmapPages(void* start, size_t size) {
  Unfence(start, size);
  munmap(start, size);
}

}  // namespace

// Holds a few bytes in the same allocation as its reference count.
class HostAllocator::TinyBuffer final : public Buffer {
 public:
  static constexpr size_t kCapacity = 64;

  TinyBuffer(HostAllocator& owner, size_t size)
      : Buffer(AlignUp(storage_, kHostAlignment), size), owner_(owner) {
    FenceAround(data(), size, storage_, sizeof(storage_));
  }
  ~TinyBuffer() override { owner_.bytes_in_use_ -= size(); }

 private:
  HostAllocator& owner_;
  std::byte storage_[kCapacity + kHostAlignment - 1];
};

class HostAllocator::BlockBuffer final : public Buffer {
 public:
  BlockBuffer(HostAllocator& owner, Block block, size_t size)
      : Buffer(AlignUp(block.start, kHostAlignment), size), owner_(owner), block_(block) {
    FenceAround(data(), size, block.start, block.size);
  }
  ~BlockBuffer() override {
    owner_.bytes_in_use_ -= size();
    owner_.Release(block_);
  }

 private:
  HostAllocator& owner_;
  Block block_;
};

HostAllocator::HostAllocator(size_t byte_limit)
    : byte_limit_(std::min(byte_limit, kHighestLimit)),
      cache_limit_(std::min(byte_limit / 4, kMostCachedBytes)) {
  cache_.reserve(kMostCachedBlocks);
}

StatusOr<std::shared_ptr<Buffer>> HostAllocator::Allocate(size_t bytes) {
  if (!Reserve(bytes)) return OverLimit(bytes);
  if (bytes <= TinyBuffer::kCapacity) return std::make_shared<TinyBuffer>(*this, bytes);
  const Block block = Obtain(bytes);
  if (block.start == nullptr) {
    bytes_in_use_ -= bytes;
    return ResourceExhausted("out of CPU memory: the system refused ", bytes, " bytes, with ",
                             bytes_in_use(), " in use");
  }
  return std::make_shared<BlockBuffer>(*this, block, bytes);
}

Status HostAllocator::Charge(size_t bytes) {
  if (!Reserve(bytes)) return OverLimit(bytes);
  KeepCacheWithinLimit();
  return OkStatus();
}

void HostAllocator::Trim() {
  ShrinkCache(0);
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

size_t HostAllocator::bytes_in_use() const {
  const size_t held = bytes_in_use_;
  return hoard_ == nullptr ? held : held - std::min(held, hoard_->idle_bytes());
}

bool HostAllocator::Reserve(size_t bytes) {
  while (!ReserveIfFree(bytes)) {
    if (hoard_ == nullptr || bytes > byte_limit_) return false;
    // Other threads may take what the hoard frees, so it is asked until it has no more to give.
    if (!hoard_->GiveUp(bytes - std::min(bytes, byte_limit_ - bytes_in_use_)))
      return ReserveIfFree(bytes);
  }
  return true;
}

bool HostAllocator::ReserveIfFree(size_t bytes) {
  size_t in_use = bytes_in_use_.load(std::memory_order_relaxed);
  do {
    if (bytes > byte_limit_ - in_use) return false;
  } while (!bytes_in_use_.compare_exchange_weak(in_use, in_use + bytes));
  return true;
}

Status HostAllocator::OverLimit(size_t bytes) const {
  return ResourceExhausted("out of CPU memory: ", bytes, " bytes were asked for, with ",
                           bytes_in_use(), " in use and a limit of ", byte_limit_,
                           " (--cpu-memory-limit)");
}

void HostAllocator::KeepCacheWithinLimit() {
  if (const size_t room = byte_limit_ - bytes_in_use_; bytes_cached_ > room) ShrinkCache(room);
}

HostAllocator::Block HostAllocator::Obtain(size_t bytes) {
  // Aligning by hand keeps to malloc's per-thread cache, which its aligned forms bypass.
  const size_t padded = bytes + kHostAlignment - 1;
  const bool is_mapped = padded >= kSmallestMapping;
  Block block = is_mapped ? TakeCached(MappingSize(std::max(bytes, kSmallestMapping)))
                          : Block{nullptr, padded};
  KeepCacheWithinLimit();
  if (block.start != nullptr) return block;
  const auto fresh = [&] { return is_mapped ? MapPages(block.size) : std::malloc(block.size); };
  block.start = fresh();
  if (block.start == nullptr) {
    ShrinkCache(0);
    block.start = fresh();
  }
  return block;
}

HostAllocator::Block HostAllocator::TakeCached(size_t size) {
  const std::lock_guard lock(mutex_);
  // The latest is the likeliest to be in the processor's cache.
  const auto found = std::find_if(cache_.rbegin(), cache_.rend(),
                                  [&](const Block& block) { return block.size == size; });
  if (found == cache_.rend()) return {nullptr, size};
  const Block block = *found;
  cache_.erase(std::next(found).base());
  bytes_cached_ -= size;
  return block;
}

void HostAllocator::Release(Block block) {
  if (block.size < kSmallestMapping) return std::free(block.start);
  if (block.size <= cache_limit_) {
    FenceOff(block.start, block.size);
    const std::lock_guard lock(mutex_);
    cache_.push_back(block);
    bytes_cached_ += block.size;
    if (bytes_cached_ <= cache_limit_ && cache_.size() < kMostCachedBlocks) return;
  } else {
    UnmapPages(block.start, block.size);
  }
  ShrinkCache(cache_limit_);
}

void HostAllocator::ShrinkCache(size_t bytes) {
  while (true) {
    std::unique_lock lock(mutex_);
    if (bytes_cached_ <= bytes && cache_.size() < kMostCachedBlocks) return;
    const Block oldest = cache_.front();
    cache_.erase(cache_.begin());
    bytes_cached_ -= oldest.size;
    lock.unlock();
    UnmapPages(oldest.start, oldest.size);
  }
}

}  // namespace eagerd::cpu

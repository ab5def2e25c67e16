#include "runtime/cuda/pool_allocator.h"

#include <algorithm>
#include <limits>

namespace eagerd::cuda {
namespace {

// Work that writes this much takes longer than an event costs, so a read should not wait for it.
constexpr size_t kLongWorkBytes = size_t{1} << 20;

// The cache is cut back to this, or to twice the peak in use: its blocks serve one size each.
constexpr size_t kLeastCachedBytes = size_t{256} << 20;
constexpr size_t kMostCachedBlocks = size_t{1} << 16;

}  // namespace

PoolBuffer::PoolBuffer(PoolAllocator& allocator, const Block& block, size_t size,
                       GpuBudget::Share share)
    : Buffer(reinterpret_cast<void*>(block.address), size, &allocator.device_),
      allocator_(allocator),
      block_(block),
      share_(std::move(share)) {}

PoolBuffer::~PoolBuffer() {
  if (block_.size > 0) allocator_.Free(block_);
}

StatusOr<std::unique_ptr<PoolAllocator>> PoolAllocator::Create(const Gpu& gpu, Device& device,
                                                               Timeline& timeline,
                                                               const ModuleOptions& options) {
  const Driver& driver = gpu.driver();
  std::unique_ptr<PoolAllocator> allocator(
      new PoolAllocator(gpu, device, timeline, options.find_memory_owner));
  EAGERD_RETURN_IF_ERROR(gpu.MakeCurrent());
  size_t free = 0;
  size_t total = 0;
  EAGERD_RETURN_IF_ERROR(EAGERD_CUDA_CALL(driver, cuMemGetInfo, &free, &total));
  // Loaded kernels and the libraries' own memory need room too.
  allocator->byte_limit_ =
      options.memory_limit > 0 ? std::min(options.memory_limit, total) : free - free / 16;

  CUmemPoolProps properties = {};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = gpu.ordinal();
  EAGERD_RETURN_IF_ERROR(EAGERD_CUDA_CALL(driver, cuMemPoolCreate, &allocator->pool_, &properties));
  // By default a pool gives its free memory back at every wait.
  cuuint64_t kept_bytes = std::numeric_limits<cuuint64_t>::max();
  EAGERD_RETURN_IF_ERROR(EAGERD_CUDA_CALL(driver, cuMemPoolSetAttribute, allocator->pool_,
                                          CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept_bytes));
  return allocator;
}

PoolAllocator::~PoolAllocator() {
  if (pool_ == nullptr) return;
  Trim();
  gpu_.driver().cuMemPoolDestroy(pool_);
}

template <typename Attempt>
StatusOr<std::shared_ptr<Buffer>> PoolAllocator::WithReclaiming(size_t bytes, Attempt attempt) {
  StatusOr<std::shared_ptr<Buffer>> buffer = attempt();
  if (!absl::IsResourceExhausted(buffer.status()) || bytes > byte_limit_ || !reclaim_)
    return buffer;
  reclaim_();
  return attempt();
}

StatusOr<std::shared_ptr<Buffer>> PoolAllocator::Allocate(size_t bytes) {
  if (Capture* const capture = gpu_.capture(); capture != nullptr && bytes > 0) {
    return capture->Allocate(bytes);
  }
  return WithReclaiming(bytes, [&] { return AllocateIfFree(bytes); });
}

StatusOr<std::shared_ptr<Buffer>> PoolAllocator::AllocateIfFree(size_t bytes) {
  if (bytes == 0) return std::make_shared<PoolBuffer>(*this, Block(), 0, nullptr);
  EAGERD_ASSIGN_OR_RETURN(Grant grant, GrantToOwner(bytes));
  if (bytes >= kLongWorkBytes) EAGERD_RETURN_IF_ERROR(gpu_.Explain(timeline_.MarkTakenPositions()));
  if (const std::optional<Block> block = TakeCached(grant.owner, bytes)) {
    return std::make_shared<PoolBuffer>(*this, *block, bytes, std::move(grant.share));
  }
  EAGERD_ASSIGN_OR_RETURN(const Block block, TakeFromPool(gpu_.live_stream(), grant.owner, bytes));
  const Status cleared = EAGERD_CUDA_CALL(gpu_.driver(), cuMemsetD8Async, block.address,
                                          kClearedByte, bytes, gpu_.live_stream());
  if (cleared.ok())
    return std::make_shared<PoolBuffer>(*this, block, bytes, std::move(grant.share));
  Free({block.address, block.size});
  return gpu_.Explain(cleared);
}

StatusOr<std::shared_ptr<Buffer>> PoolAllocator::AllocateOn(CUstream stream, size_t bytes) {
  return WithReclaiming(bytes, [&]() -> StatusOr<std::shared_ptr<Buffer>> {
    EAGERD_ASSIGN_OR_RETURN(Grant grant, GrantToOwner(bytes));
    // Only the driver knows which freed memory the live stream has finished with.
    EAGERD_ASSIGN_OR_RETURN(const Block block, TakeFromPool(stream, /*owner=*/0, bytes));
    return std::make_shared<PoolBuffer>(*this, block, bytes, std::move(grant.share));
  });
}

void PoolAllocator::Trim() {
  {
    const absl::MutexLock lock(&mutex_);
    while (cache_.count() > 0) GiveToPool(cache_.TakeOldest());
    peak_bytes_ = bytes_in_use_;
  }
  // A free counts only once the host has seen it finish.
  if (gpu_.Synchronize().ok()) gpu_.driver().cuMemPoolTrimTo(pool_, 0);
}

// A pool's memory ignores the peer access of contexts: access is given for the pool.
bool PoolAllocator::OpenTo(const Gpu& peer) {
  const absl::MutexLock lock(&peers_mutex_);
  const auto [entry, is_new] = is_open_to_.try_emplace(peer.ordinal(), false);
  if (!is_new) return entry->second;
  CUmemAccessDesc access = {};
  access.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  access.location.id = peer.ordinal();
  access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  const Driver& driver = gpu_.driver();
  int has_path = 0;
  entry->second =
      gpu_.MakeCurrent().ok() &&
      driver.cuDeviceCanAccessPeer(&has_path, peer.device(), gpu_.device()) == CUDA_SUCCESS &&
      has_path != 0 && driver.cuMemPoolSetAccess(pool_, &access, 1) == CUDA_SUCCESS;
  return entry->second;
}

StatusOr<PoolAllocator::Grant> PoolAllocator::GrantToOwner(size_t bytes) const {
  MemoryOwner* const owner = find_owner_();
  if (owner == nullptr) return Grant();
  const int gpu = device_.info().index;
  owner->NoteUse(gpu);
  Grant grant = {owner->id()};
  if (GpuBudget* const budget = owner->budget()) {
    EAGERD_ASSIGN_OR_RETURN(grant.share, budget->Take(gpu, bytes));
  }
  return grant;
}

std::optional<Block> PoolAllocator::TakeCached(uint64_t owner, size_t bytes) {
  const absl::MutexLock lock(&mutex_);
  const std::optional<Block> block = cache_.Take(owner, bytes);
  if (block) peak_bytes_ = std::max(peak_bytes_, bytes_in_use_ += block->size);
  return block;
}

StatusOr<Block> PoolAllocator::TakeFromPool(CUstream stream, uint64_t owner, size_t bytes) {
  if (!Reserve(bytes)) return OutOfMemory(bytes);
  Block block = {.size = bytes, .owner = owner};
  const auto allocate = [&] {
    EAGERD_RETURN_IF_ERROR(gpu_.MakeCurrent());
    return EAGERD_CUDA_CALL(gpu_.driver(), cuMemAllocFromPoolAsync, &block.address, bytes, pool_,
                            stream);
  };
  Status status = allocate();
  if (absl::IsResourceExhausted(status)) {
    Trim();  // The cache and the pool may hold enough, but in pieces.
    status = allocate();
  }
  if (status.ok()) return block;
  bytes_in_use_ -= bytes;
  if (!absl::IsResourceExhausted(status)) return gpu_.Explain(status);
  return OutOfMemory(bytes, "; other processes or the libraries hold the rest");
}

bool PoolAllocator::Reserve(size_t bytes) {
  const absl::MutexLock lock(&mutex_);
  if (bytes > byte_limit_ - bytes_in_use_) return false;
  peak_bytes_ = std::max(peak_bytes_, bytes_in_use_ += bytes);
  const size_t room =
      std::min(byte_limit_ - bytes_in_use_, std::max(kLeastCachedBytes, 2 * peak_bytes_));
  while (cache_.bytes() > room || cache_.count() > kMostCachedBlocks) {
    GiveToPool(cache_.TakeOldest());
  }
  return true;
}

void PoolAllocator::Free(const Block& block) {
  if (block.owner == 0) GiveToPool(block);
  const absl::MutexLock lock(&mutex_);
  if (block.owner != 0) cache_.Put(block);
  bytes_in_use_ -= block.size;
}

// This fails only after a fatal error, which every later call reports.
void PoolAllocator::GiveToPool(const Block& block) const {
  if (gpu_.MakeCurrent().ok()) gpu_.driver().cuMemFreeAsync(block.address, gpu_.live_stream());
}

Status PoolAllocator::OutOfMemory(size_t bytes, std::string_view detail) const {
  return ResourceExhausted("out of memory on GPU:", device_.info().index, " when allocating ",
                           bytes, " bytes, with ", bytes_in_use(), " of ", byte_limit_,
                           " bytes in use", detail, " (--gpu-memory-limit)");
}

}  // namespace eagerd::cuda

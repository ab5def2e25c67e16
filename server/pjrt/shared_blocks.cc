#include "server/pjrt/shared_blocks.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>

#include "runtime/core/memory_charge.h"

namespace eagerd::pjrt {
namespace {

constexpr size_t kMaxKeptBlocks = 4;
constexpr size_t kMaxKeptBytes = size_t{256} << 20;

}  // namespace

struct SharedBlocks::Block {
  ~Block() {
    if (start != MAP_FAILED) munmap(start, size);
    CloseFile();
  }

  bool Map(size_t bytes) {
    size = bytes;
    file = memfd_create("eagerd-pjrt", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    // A file that the host could shrink would let it crash the daemon.
    if (file >= 0 && ftruncate(file, static_cast<off_t>(size)) == 0 &&
        fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) == 0) {
      start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
    }
    return start != MAP_FAILED;
  }

  void CloseFile() {
    if (file >= 0) close(std::exchange(file, -1));
  }

  int file = -1;
  void* start = MAP_FAILED;
  size_t size = 0;
  bool is_kept = false;
  std::atomic<bool> is_leased = false;
};

class SharedBlocks::Lease final : public Buffer {
 public:
  Lease(std::shared_ptr<Block> block, size_t bytes, MemoryCharge charge)
      : Buffer(block->start, bytes), block_(std::move(block)), charge_(std::move(charge)) {
    block_->is_leased = true;
  }
  ~Lease() override { block_->is_leased = false; }

  Block& block() const { return *block_; }

 private:
  const std::shared_ptr<Block> block_;
  const MemoryCharge charge_;
};

StatusOr<std::shared_ptr<Buffer>> SharedBlocks::Allocate(size_t bytes) {
  if (bytes <= kMaxUnsharedBytes) return host_.Allocate(bytes);
  MemoryCharge charge(host_);
  EAGERD_RETURN_IF_ERROR(charge.Add(bytes, "an array on its way to or from XLA"));
  EAGERD_ASSIGN_OR_RETURN(std::shared_ptr<Block> block, Obtain(bytes));
  return std::make_shared<Lease>(std::move(block), bytes, std::move(charge));
}

StatusOr<std::shared_ptr<SharedBlocks::Block>> SharedBlocks::Obtain(size_t bytes) {
  for (const std::shared_ptr<Block>& block : kept_) {
    if (!block->is_leased && block->size >= bytes) return block;
  }
  auto block = std::make_shared<Block>();
  if (!block->Map(bytes))
    return ResourceExhausted("cannot share ", bytes, " bytes with XLA: ", std::strerror(errno));
  if (bytes > kMaxKeptBytes) return block;
  // The idle ones are smaller, so the new one can take their work.
  std::erase_if(kept_, [](const std::shared_ptr<Block>& kept) { return !kept->is_leased; });
  size_t total = bytes;
  for (const std::shared_ptr<Block>& kept : kept_) total += kept->size;
  block->is_kept = kept_.size() < kMaxKeptBlocks && total <= kMaxKeptBytes;
  if (block->is_kept) kept_.push_back(block);
  return block;
}

int SharedBlocks::FileOf(const Buffer& buffer) {
  const auto* lease = dynamic_cast<const Lease*>(&buffer);
  return lease != nullptr ? lease->block().file : -1;
}

void SharedBlocks::NoteSent(const Buffer& buffer) {
  const auto* lease = dynamic_cast<const Lease*>(&buffer);
  if (lease != nullptr && !lease->block().is_kept) lease->block().CloseFile();
}

}  // namespace eagerd::pjrt

// Copies to and from a GPU, and the streams that they run on.
#pragma once

#include <optional>

#include "runtime/cuda/pool_allocator.h"
#include "runtime/cuda/staging.h"

namespace eagerd::cuda {

// The GPU reaches pageable memory only by way of a staging slot.
enum class HostMemory { kPageable, kPinned };

// See Stream and CopyEngine for what each copy promises. Thread-safe.
class Transfers {
 public:
  // How far UploadNew gets ahead of the live stream, give or take one upload. Memory that the live
  // stream has yet to free cannot serve it, so a longer lead would grow the pool.
  static constexpr size_t kLeadBytes = size_t{64} << 20;

  // All three outlive it. `timeline` is the live stream's.
  static StatusOr<std::unique_ptr<Transfers>> Create(const Gpu& gpu, Timeline& timeline,
                                                     PoolAllocator& allocator);
  ~Transfers();

  Status Upload(const void* host, void* device, size_t bytes);
  StatusOr<std::shared_ptr<Buffer>> UploadNew(const void* host, size_t bytes, HostMemory memory);
  // The bytes are final at `ready`.
  Status Download(const void* device, void* host, size_t bytes,
                  Timeline::Position ready = Timeline::kEnd,
                  HostMemory memory = HostMemory::kPageable);
  StatusOr<bool> CopyFromPeer(Transfers& peer, const void* from, void* to, size_t bytes);

 private:
  // Serves one download at a time, so that one that waits for the device holds up no other.
  struct DownloadLane {
    std::vector<StagingSlot> slots;
    Owned<CUstream> stream;
  };

  Transfers(const Gpu& gpu, Timeline& timeline, PoolAllocator& allocator)
      : gpu_(gpu), timeline_(timeline), allocator_(allocator) {}
  Status Initialize();
  Status UploadWhileRecording(const void* host, void* device, size_t bytes);
  Status UploadUnstaged(const void* pinned, void* device, size_t bytes);
  Status LimitLead(size_t bytes);
  DownloadLane TakeLane();
  Status Pull(Transfers& peer, const void* from, void* to, size_t bytes);

  const Gpu& gpu_;
  Timeline& timeline_;
  PoolAllocator& allocator_;

  std::optional<UploadRing> live_ring_;
  std::optional<UploadRing> side_ring_;
  std::unique_ptr<Timeline> side_timeline_;
  Owned<CUstream> side_stream_;  // For UploadNew. It goes, and so drains, before its ring.

  absl::Mutex lead_mutex_;
  size_t lead_bytes_ ABSL_GUARDED_BY(lead_mutex_) = 0;  // Uploaded since lead_start_.
  std::optional<Timeline::Position> lead_start_ ABSL_GUARDED_BY(lead_mutex_);

  absl::Mutex lanes_mutex_;
  std::vector<DownloadLane> idle_lanes_ ABSL_GUARDED_BY(lanes_mutex_);
};

}  // namespace eagerd::cuda

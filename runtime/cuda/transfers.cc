#include "runtime/cuda/transfers.h"

#include "absl/cleanup/cleanup.h"
#include "runtime/device/copy_engine.h"

namespace eagerd::cuda {
namespace {

constexpr size_t kDownloadLanes = 4;
constexpr size_t kSlotsPerLane = 2;

Status DownloadUnstaged(const Gpu& gpu, CUstream stream, const void* device, void* pinned,
                        size_t bytes) {
  EAGERD_RETURN_IF_ERROR(gpu.MakeCurrent());
  EAGERD_RETURN_IF_ERROR(EAGERD_CUDA_CALL(gpu.driver(), cuMemcpyDtoHAsync, pinned,
                                          DevicePointer(device), bytes, stream));
  return EAGERD_CUDA_CALL(gpu.driver(), cuStreamSynchronize, stream);
}

}  // namespace

StatusOr<std::unique_ptr<Transfers>> Transfers::Create(const Gpu& gpu, Timeline& timeline,
                                                       PoolAllocator& allocator) {
  std::unique_ptr<Transfers> transfers(new Transfers(gpu, timeline, allocator));
  EAGERD_RETURN_IF_ERROR(transfers->Initialize());
  return transfers;
}

Transfers::~Transfers() { gpu_.Synchronize().IgnoreError(); }

Status Transfers::Initialize() {
  EAGERD_ASSIGN_OR_RETURN(side_stream_, NewStream(gpu_));
  EAGERD_ASSIGN_OR_RETURN(side_timeline_, Timeline::Create(gpu_, side_stream_.get()));
  EAGERD_ASSIGN_OR_RETURN(auto live_slots, StagingSlot::Create(gpu_, UploadRing::kSlots));
  EAGERD_ASSIGN_OR_RETURN(auto side_slots, StagingSlot::Create(gpu_, UploadRing::kSlots));
  live_ring_.emplace(gpu_, gpu_.live_stream(), std::move(live_slots));
  side_ring_.emplace(gpu_, side_stream_.get(), std::move(side_slots));

  const absl::MutexLock lock(&lanes_mutex_);
  idle_lanes_.resize(kDownloadLanes);
  for (DownloadLane& lane : idle_lanes_) {
    EAGERD_ASSIGN_OR_RETURN(lane.slots, StagingSlot::Create(gpu_, kSlotsPerLane));
    EAGERD_ASSIGN_OR_RETURN(lane.stream, NewStream(gpu_));
  }
  return OkStatus();
}

Status Transfers::Upload(const void* host, void* device, size_t bytes) {
  if (bytes == 0) return OkStatus();
  if (gpu_.is_recording()) return UploadWhileRecording(host, device, bytes);
  return gpu_.Explain(live_ring_->Upload(host, device, bytes));
}

// The bytes go to the GPU now, and each launch copies them from there.
Status Transfers::UploadWhileRecording(const void* host, void* device, size_t bytes) {
  EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<Buffer> constant, allocator_.AllocateIfFree(bytes));
  EAGERD_RETURN_IF_ERROR(gpu_.capture()->KeepBuffer(constant));
  EAGERD_RETURN_IF_ERROR(live_ring_->Upload(host, constant->data(), bytes));
  return EAGERD_CUDA_CALL(gpu_.driver(), cuMemcpyDtoDAsync, DevicePointer(device),
                          DevicePointer(constant->data()), bytes, gpu_.stream());
}

StatusOr<std::shared_ptr<Buffer>> Transfers::UploadNew(const void* host, size_t bytes,
                                                       HostMemory memory) {
  EAGERD_RETURN_IF_ERROR(gpu_.Explain(LimitLead(bytes)));
  EAGERD_ASSIGN_OR_RETURN(std::shared_ptr<Buffer> buffer,
                          allocator_.AllocateOn(side_stream_.get(), bytes));
  Status status = memory == HostMemory::kPinned ? UploadUnstaged(host, buffer->data(), bytes)
                                                : side_ring_->Upload(host, buffer->data(), bytes);
  status.Update(side_timeline_->MakeWait(gpu_, gpu_.live_stream()));
  EAGERD_RETURN_IF_ERROR(gpu_.Explain(status));
  return buffer;
}

// The wait lets the caller reuse the memory, and is shorter than a copy to a slot would be.
Status Transfers::UploadUnstaged(const void* pinned, void* device, size_t bytes) {
  EAGERD_RETURN_IF_ERROR(gpu_.MakeCurrent());
  EAGERD_RETURN_IF_ERROR(EAGERD_CUDA_CALL(gpu_.driver(), cuMemcpyHtoDAsync, DevicePointer(device),
                                          pinned, bytes, side_stream_.get()));
  return EAGERD_CUDA_CALL(gpu_.driver(), cuStreamSynchronize, side_stream_.get());
}

Status Transfers::LimitLead(size_t bytes) {
  const absl::MutexLock lock(&lead_mutex_);
  lead_bytes_ += bytes;
  if (lead_bytes_ < kLeadBytes / 2) return OkStatus();
  lead_bytes_ = 0;
  if (lead_start_) {
    EAGERD_RETURN_IF_ERROR(timeline_.MakeWait(gpu_, side_stream_.get(), *lead_start_));
  }
  lead_start_ = timeline_.Now();
  return timeline_.MarkTakenPositions();
}

Status Transfers::Download(const void* device, void* host, size_t bytes, Timeline::Position ready,
                           HostMemory memory) {
  if (bytes == 0) return OkStatus();
  EAGERD_RETURN_IF_ERROR(gpu_.RefuseRecording("a copy to the host"));
  DownloadLane lane = TakeLane();
  const absl::Cleanup give_back = [&] {
    const absl::MutexLock lock(&lanes_mutex_);
    idle_lanes_.push_back(std::move(lane));
  };
  // A small copy that follows all queued work anyway is quickest in line with it.
  CUstream stream = gpu_.live_stream();
  if (timeline_.IsMarked(ready) || bytes >= CopyEngine::kLeastOverlappedBytes) {
    stream = lane.stream.get();
    EAGERD_RETURN_IF_ERROR(gpu_.Explain(timeline_.MakeWait(gpu_, stream, ready)));
  }
  return gpu_.Explain(memory == HostMemory::kPinned
                          ? DownloadUnstaged(gpu_, stream, device, host, bytes)
                          : DownloadThrough(gpu_, stream, lane.slots, device, host, bytes));
}

Transfers::DownloadLane Transfers::TakeLane() {
  const absl::MutexLock lock(&lanes_mutex_);
  lanes_mutex_.Await(absl::Condition(
      +[](std::vector<DownloadLane>* lanes) { return !lanes->empty(); }, &idle_lanes_));
  DownloadLane lane = std::move(idle_lanes_.back());
  idle_lanes_.pop_back();
  return lane;
}

StatusOr<bool> Transfers::CopyFromPeer(Transfers& peer, const void* from, void* to, size_t bytes) {
  if (bytes == 0) return true;
  EAGERD_RETURN_IF_ERROR(gpu_.RefuseRecording("a copy between GPUs"));
  if (!peer.allocator_.OpenTo(gpu_)) return false;
  EAGERD_RETURN_IF_ERROR(gpu_.Explain(peer.gpu_.Explain(Pull(peer, from, to, bytes))));
  return true;
}

// The peer's later work waits too, since it may overwrite or free the source.
Status Transfers::Pull(Transfers& peer, const void* from, void* to, size_t bytes) {
  EAGERD_RETURN_IF_ERROR(peer.timeline_.MakeWait(gpu_, gpu_.live_stream()));
  EAGERD_RETURN_IF_ERROR(EAGERD_CUDA_CALL(gpu_.driver(), cuMemcpyPeerAsync, DevicePointer(to),
                                          gpu_.context(), DevicePointer(from), peer.gpu_.context(),
                                          bytes, gpu_.live_stream()));
  return timeline_.MakeWait(peer.gpu_, peer.gpu_.live_stream());
}

}  // namespace eagerd::cuda

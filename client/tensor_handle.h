// A tensor that lies in the program's memory, or on a worker, where it may not be computed yet.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "client/cluster.h"
#include "runtime/ops/inference.h"

namespace eagerd {

class TensorHandle;

struct HandleUnref {
  void operator()(TensorHandle* handle) const noexcept;
};
// Owns one reference. The count is intrusive because the C API hands out the same pointer again.
using HandlePtr = std::unique_ptr<TensorHandle, HandleUnref>;

// A resource that an op which spans tasks has returned may lie on any of them.
struct ResourceOrigins {
  Workers tasks;
  std::vector<HandlePtr> referents;  // The other tasks' handles that it may stand for.
};

// Thread-safe. It needs no context: it keeps its worker's session open by itself.
class TensorHandle {
 public:
  static HandlePtr OnHost(Tensor value, DevicePtr device = LogicalDevice::HostMemory());
  // Takes over the worker's handle `id`.
  static HandlePtr OnWorker(DType dtype, DevicePtr device, uint64_t id,
                            std::shared_ptr<const ResourceOrigins> origins = nullptr);

  HandlePtr Share();

  DType dtype() const { return dtype_; }
  const DevicePtr& device() const { return device_; }
  bool is_remote() const { return id_ != 0; }
  // Null for all but such a resource.
  const ResourceOrigins* origins() const { return origins_.get(); }

  // What the client knows without asking; null if it does not.
  const Shape* known_shape() const {
    return known_.load(std::memory_order_acquire) ? &shape_ : nullptr;
  }
  const Tensor* known_value() const {
    return known_shape() != nullptr && value_.valid() ? &value_ : nullptr;
  }
  // The first call counts. `value` may be invalid, and is kept only if it is small.
  void Learn(const Shape& shape, const Tensor& value);
  Status Learn(const v1::TensorInfo& info);
  // For a new handle, which no other thread can have yet.
  void LearnUnshared(const Shape& shape, const Tensor& value);

  // These wait for the worker if they must.
  StatusOr<const Shape*> shape();
  StatusOr<Tensor> Resolve();
  // The name of the device whose memory holds the value. It lives as long as the handle.
  StatusOr<const char*> BackingDeviceName();
  StatusOr<HandlePtr> CopyTo(const DevicePtr& target);

  // The tensor's id on `worker`. If it lies elsewhere it is sent to `device` there, once.
  StatusOr<uint64_t> IdOn(const std::shared_ptr<RemoteWorker>& worker, int device);
  // The id on `peer`, a peer of the tensor's worker, of a handle that leaves the tensor in its
  // place.
  StatusOr<uint64_t> StandInOn(const std::shared_ptr<RemoteWorker>& peer) {
    return IdOn(peer, kStandIn);
  }

  // The variable behind a resource handle; null if unknown. Needs its worker's variable mutex.
  const VariableState* variable(bool may_ask_worker);

 private:
  friend HandleUnref;

  static constexpr int kStandIn = -1;  // In place of a device.

  struct Mirror {
    std::weak_ptr<RemoteWorker> worker;  // Weak, so that a host tensor keeps no session open.
    int device;
    uint64_t upload_epoch;
    uint64_t id;
    bool failed = false;  // Kept all the same, since another thread may be about to use its id.
  };

  TensorHandle(DType dtype, DevicePtr device, uint64_t id)
      : dtype_(dtype), device_(std::move(device)), id_(id) {}
  ~TensorHandle();

  // A new handle on another worker. The tensor passes through the program only if it must.
  StatusOr<uint64_t> SendTo(const std::shared_ptr<RemoteWorker>& worker, int device);
  // 0 if there is none. Once the upload epoch has changed, asks whether the tensor got through.
  uint64_t FindMirror(const std::shared_ptr<RemoteWorker>& worker, int device,
                      uint64_t upload_epoch);

  std::atomic<int> references_ = 1;
  const DType dtype_;
  const DevicePtr device_;
  const uint64_t id_;  // 0 on the host.
  std::shared_ptr<const ResourceOrigins> origins_;

  std::atomic<bool> known_ = false;  // Once set, shape_ and value_ never change.
  Shape shape_;
  Tensor value_;

  std::mutex mutex_;  // Guards these, and the setting of the above.
  std::vector<Mirror> mirrors_;
  std::string backing_device_name_;

  std::unique_ptr<VariableState> variable_;
  uint64_t variable_epoch_ = 0;
};

}  // namespace eagerd

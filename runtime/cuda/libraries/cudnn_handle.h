// cuDNN on one GPU.
#pragma once

#include "absl/synchronization/mutex.h"
#include "runtime/cuda/libraries/cudnn_api.h"
#include "runtime/cuda/libraries/library_object.h"
#include "runtime/cuda/libraries/plugin_host.h"

namespace eagerd::cuda {

// Thread-safe.
class CudnnHandle {
 public:
  CudnnHandle(const PluginHost& host, const CudnnApi& api,
              LibraryObject<cudnnHandle_t, cudnnStatus_t> handle)
      : host_(host), api_(api), handle_(std::move(handle)) {}
  ~CudnnHandle() { host_.gpu.Synchronize().IgnoreError(); }

  const PluginHost& host() const { return host_; }
  const CudnnApi& api() const { return api_; }

  // Calls action(handle) with the handle on this thread's stream. Threads take turns.
  template <typename Action>
  Status Use(const Action& action) {
    EAGERD_RETURN_IF_ERROR(host_.gpu.MakeCurrent());
    const absl::MutexLock lock(&mutex_);
    EAGERD_RETURN_IF_ERROR(api_.Check(api_.cudnnSetStream(handle_.get(), host_.gpu.stream())));
    return action(handle_.get());
  }

 private:
  const PluginHost host_;
  const CudnnApi api_;
  absl::Mutex mutex_;
  const LibraryObject<cudnnHandle_t, cudnnStatus_t> handle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace eagerd::cuda

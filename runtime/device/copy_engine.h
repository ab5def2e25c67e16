// Copies that run beside a device's other work.
#pragma once

#include "runtime/device/device.h"

namespace eagerd {

// A Stream orders each copy after all earlier work, since it cannot know what that touches. These
// copies know more, and wait for less. A device that has them derives from this too. Thread-safe.
class CopyEngine {
 public:
  // Below this, ordering two streams costs more than the copy takes.
  static constexpr size_t kLeastOverlappedBytes = size_t{256} << 10;

  // Null if the device has none.
  static CopyEngine* Of(Device* device) { return dynamic_cast<CopyEngine*>(device); }

  // A new buffer with these bytes, for work that is queued later. `host` may be reused on return.
  virtual StatusOr<std::shared_ptr<Buffer>> UploadNew(const void* host, size_t bytes) = 0;

  // Says that all writes to the buffer are queued. That holds while the caller shares the buffer.
  virtual void Seal(Buffer& buffer) = 0;
  // As Stream::Download, while a Seal holds. It does not wait for large work queued since then.
  virtual Status DownloadSealed(const Buffer& buffer, void* host, size_t bytes) = 0;

  // Page-locked host memory. Copies that pass through it need no staging.
  virtual StatusOr<std::shared_ptr<Buffer>> AllocatePinned(size_t bytes) = 0;
  // As UploadNew and Stream::Download, for the pinned memory of any device of this platform.
  virtual StatusOr<std::shared_ptr<Buffer>> UploadPinned(const void* pinned, size_t bytes) = 0;
  virtual Status DownloadPinned(const void* device, void* pinned, size_t bytes) = 0;

 protected:
  ~CopyEngine() = default;
};

// Seals a tensor, if its device has a use for that.
void Seal(const Tensor& tensor);
// As MoveTo the host, for a tensor that has been held since it was sealed.
StatusOr<Tensor> ReadSealed(const Tensor& tensor, Device& host);

// Returns a plain tensor in memory that `engine` has pinned, which counts against the limit of
// `host`. It copies only if the tensor is not pinned already.
StatusOr<Tensor> MoveToPinned(CopyEngine& engine, const Tensor& tensor, Device& host);
bool IsPinned(const Tensor& tensor);

}  // namespace eagerd

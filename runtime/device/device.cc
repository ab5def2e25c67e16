#include "runtime/device/device.h"

#include "runtime/device/copy_engine.h"
#include "runtime/device/work_recorder.h"

namespace eagerd {
namespace {

StatusOr<Tensor> AllocateLike(const Tensor& tensor, Device& device) {
  return Tensor::Allocate(tensor.dtype(), tensor.shape(), device.allocator());
}

StatusOr<Tensor> Upload(Device& target, const Tensor& tensor) {
  const size_t bytes = tensor.byte_size();
  if (bytes >= CopyEngine::kLeastOverlappedBytes && CopyEngine::Of(&target) != nullptr) {
    CopyEngine& engine = *CopyEngine::Of(&target);
    auto buffer = IsPinned(tensor) ? engine.UploadPinned(tensor.data(), bytes)
                                   : engine.UploadNew(tensor.data(), bytes);
    if (buffer.ok()) return Tensor(tensor.dtype(), tensor.shape(), *std::move(buffer));
    return Annotate(buffer.status(),
                    Cat(NameOf(tensor.dtype()), " tensor of shape ", tensor.shape().ToString()));
  }
  EAGERD_ASSIGN_OR_RETURN(Tensor copy, AllocateLike(tensor, target));
  EAGERD_RETURN_IF_ERROR(target.stream().Upload(tensor.data(), copy.data(), bytes));
  return copy;
}

StatusOr<Tensor> Download(Device& source, const Tensor& tensor, Device& host) {
  EAGERD_ASSIGN_OR_RETURN(Tensor copy, AllocateLike(tensor, host));
  EAGERD_RETURN_IF_ERROR(source.stream().Download(tensor.data(), copy.data(), copy.byte_size()));
  return copy;
}

StatusOr<Tensor> CopyBetween(Device& source, Device& target, const Tensor& tensor, Device& host) {
  if (source.info().type == target.info().type) {
    EAGERD_ASSIGN_OR_RETURN(Tensor copy, AllocateLike(tensor, target));
    EAGERD_ASSIGN_OR_RETURN(const bool is_direct,
                            target.stream().CopyFromPeer(source.stream(), tensor.data(),
                                                         copy.data(), copy.byte_size()));
    if (is_direct) return copy;
  }
  EAGERD_ASSIGN_OR_RETURN(const Tensor staged, Download(source, tensor, host));
  return Upload(target, staged);
}

StatusOr<Tensor> MoveWhileRecording(Recording& recording, Device& target, const Tensor& tensor) {
  if (!tensor.on_host() || &target != &recording.device()) {
    return recording.Refuse("a copy from the device, or to another");
  }
  const PausedRecording pause;
  EAGERD_ASSIGN_OR_RETURN(Tensor constant, Upload(target, tensor));
  EAGERD_RETURN_IF_ERROR(recording.KeepBuffer(constant.buffer()));
  return constant;
}

}  // namespace

StatusOr<Tensor> MoveTo(Device& target, const Tensor& tensor, Device& host) {
  if (LiesOn(tensor, target) || !kPlainTypes.contains(tensor.dtype())) return tensor;
  if (Recording* const recording = Recording::Current()) {
    return MoveWhileRecording(*recording, target, tensor);
  }
  Device* const source = tensor.buffer()->device();
  if (source == nullptr) return Upload(target, tensor);
  return target.is_host() ? Download(*source, tensor, target)
                          : CopyBetween(*source, target, tensor, host);
}

}  // namespace eagerd

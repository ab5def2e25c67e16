#include "runtime/device/copy_engine.h"

#include "runtime/core/memory_charge.h"

namespace eagerd {
namespace {

class PinnedBuffer final : public Buffer {
 public:
  PinnedBuffer(MemoryCharge charge, std::shared_ptr<Buffer> memory)
      : Buffer(memory->data(), memory->size()),
        charge_(std::move(charge)),
        memory_(std::move(memory)) {}

 private:
  const MemoryCharge charge_;
  const std::shared_ptr<Buffer> memory_;
};

CopyEngine* EngineOf(const Tensor& tensor) {
  return tensor.valid() ? CopyEngine::Of(tensor.buffer()->device()) : nullptr;
}

}  // namespace

void Seal(const Tensor& tensor) {
  if (CopyEngine* const engine = EngineOf(tensor)) engine->Seal(*tensor.buffer());
}

StatusOr<Tensor> ReadSealed(const Tensor& tensor, Device& host) {
  CopyEngine* const engine = EngineOf(tensor);
  if (engine == nullptr) return MoveTo(host, tensor, host);
  EAGERD_ASSIGN_OR_RETURN(Tensor copy,
                          Tensor::Allocate(tensor.dtype(), tensor.shape(), host.allocator()));
  EAGERD_RETURN_IF_ERROR(engine->DownloadSealed(*tensor.buffer(), copy.data(), copy.byte_size()));
  return copy;
}

StatusOr<Tensor> MoveToPinned(CopyEngine& engine, const Tensor& tensor, Device& host) {
  const size_t bytes = tensor.byte_size();
  if (IsPinned(tensor) || bytes == 0) return MoveTo(host, tensor, host);
  MemoryCharge charge(host.allocator());
  EAGERD_RETURN_IF_ERROR(charge.Set(bytes, "pinned memory"));
  EAGERD_ASSIGN_OR_RETURN(std::shared_ptr<Buffer> memory, engine.AllocatePinned(bytes));
  Tensor copy(tensor.dtype(), tensor.shape(),
              std::make_shared<PinnedBuffer>(std::move(charge), std::move(memory)));
  CopyEngine* const source = EngineOf(tensor);
  EAGERD_RETURN_IF_ERROR(source != nullptr
                             ? source->DownloadPinned(tensor.data(), copy.data(), bytes)
                             : host.stream().Copy(tensor, copy));
  return copy;
}

bool IsPinned(const Tensor& tensor) {
  return dynamic_cast<const PinnedBuffer*>(tensor.buffer().get()) != nullptr;
}

}  // namespace eagerd

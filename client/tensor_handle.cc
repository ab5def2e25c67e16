#include "client/tensor_handle.h"

#include "client/peer_commands.h"
#include "wire/message_stream.h"

namespace eagerd {
namespace {

// A copy, since the program may write to its own tensors once an op has taken them.
Tensor SnapshotIfSmall(const Tensor& value) {
  if (!value.valid() || !kPlainTypes.contains(value.dtype()) ||
      value.num_elements() > kMaxKnownElements)
    return {};
  return value.Clone().value_or(Tensor());
}

}  // namespace

void HandleUnref::operator()(TensorHandle* handle) const noexcept {
  if (handle->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete handle;
}

HandlePtr TensorHandle::OnHost(Tensor value, DevicePtr device) {
  HandlePtr handle(new TensorHandle(value.dtype(), std::move(device), 0));
  handle->shape_ = value.shape();
  handle->value_ = std::move(value);
  handle->known_ = true;
  return handle;
}

HandlePtr TensorHandle::OnWorker(DType dtype, DevicePtr device, uint64_t id,
                                 std::shared_ptr<const ResourceOrigins> origins) {
  HandlePtr handle(new TensorHandle(dtype, std::move(device), id));
  handle->origins_ = std::move(origins);
  return handle;
}

TensorHandle::~TensorHandle() {
  if (is_remote()) device_->worker->Release(id_);
  for (const Mirror& mirror : mirrors_) {
    if (const std::shared_ptr<RemoteWorker> worker = mirror.worker.lock())
      worker->Release(mirror.id);
  }
}

HandlePtr TensorHandle::Share() {
  references_.fetch_add(1, std::memory_order_relaxed);
  return HandlePtr(this);
}

void TensorHandle::Learn(const Shape& shape, const Tensor& value) {
  const std::lock_guard lock(mutex_);
  if (!known_) LearnUnshared(shape, value);
}

void TensorHandle::LearnUnshared(const Shape& shape, const Tensor& value) {
  shape_ = shape;
  value_ = SnapshotIfSmall(value);
  known_.store(true, std::memory_order_release);
}

Status TensorHandle::Learn(const v1::TensorInfo& info) {
  EAGERD_ASSIGN_OR_RETURN(const Shape shape, Shape::Create(info.shape()));
  Tensor value;
  if (info.has_value()) {
    EAGERD_ASSIGN_OR_RETURN(value, UnpackTensor(info.value(), HeapAllocator()));
    if (value.dtype() != dtype_ || value.shape() != shape)
      return Internal("the worker contradicts itself about a tensor");
  }
  Learn(shape, value);
  return OkStatus();
}

StatusOr<const Shape*> TensorHandle::shape() {
  if (known_shape() == nullptr) {
    EAGERD_ASSIGN_OR_RETURN(const v1::TensorInfo info, device_->worker->Inspect(id_));
    EAGERD_RETURN_IF_ERROR(Learn(info));
  }
  return &shape_;
}

StatusOr<Tensor> TensorHandle::Resolve() {
  if (!is_remote()) return value_;
  EAGERD_ASSIGN_OR_RETURN(Tensor value, device_->worker->Read(id_));
  if (value.dtype() != dtype_)
    return Internal("the worker sent ", NameOf(value.dtype()), " for ", NameOf(dtype_));
  Learn(value.shape(), value);
  return value;
}

StatusOr<const char*> TensorHandle::BackingDeviceName() {
  const char* const own = device_->full_name.c_str();
  if (!is_remote() || device_->worker->info().devices_size() == 1) return own;
  RemoteWorker& worker = *device_->worker;
  EAGERD_ASSIGN_OR_RETURN(const v1::TensorInfo info, worker.Inspect(id_));
  if (info.device() >= worker.info().devices_size()) {
    return Internal("the worker names a device that it lacks");
  }
  const auto backing = static_cast<int>(info.device());
  if (info.on_host() ? device_->is_cpu() : backing == 0 || backing == device_->index) return own;
  const std::lock_guard lock(mutex_);
  if (backing_device_name_.empty()) backing_device_name_ = worker.DeviceNameAt(backing);
  return backing_device_name_.c_str();
}

StatusOr<HandlePtr> TensorHandle::CopyTo(const DevicePtr& target) {
  // A copy of a resource handle still refers to the one variable, whose ops run on its device.
  if (dtype_ == DType::kResource) return Share();
  if (target->is_client_cpu && dtype_ != DType::kVariant &&
      (!is_remote() || target->only_stands_in)) {
    EAGERD_ASSIGN_OR_RETURN(Tensor value, Resolve());
    return OnHost(std::move(value), target->InHostMemory());
  }
  const bool stays = is_remote() && device_->worker == target->worker;
  EAGERD_ASSIGN_OR_RETURN(const uint64_t id, stays ? target->worker->Copy(id_, target->index)
                                                   : SendTo(target->worker, target->index));
  HandlePtr copy = OnWorker(dtype_, target, id);
  if (known_shape() != nullptr) copy->Learn(shape_, value_);
  return copy;
}

StatusOr<uint64_t> TensorHandle::IdOn(const std::shared_ptr<RemoteWorker>& worker, int device) {
  if (is_remote() && device_->worker == worker) return id_;
  const uint64_t upload_epoch = worker->upload_epoch();
  if (const uint64_t id = FindMirror(worker, device, upload_epoch)) return id;
  // Two threads may both get here; each then keeps a mirror of its own.
  EAGERD_ASSIGN_OR_RETURN(const uint64_t id, SendTo(worker, device));
  const std::lock_guard lock(mutex_);
  std::erase_if(mirrors_, [](const Mirror& mirror) { return mirror.worker.expired(); });
  mirrors_.push_back({worker, device, upload_epoch, id});
  return id;
}

StatusOr<uint64_t> TensorHandle::SendTo(const std::shared_ptr<RemoteWorker>& worker, int device) {
  if (is_remote()) {
    const HandleLocation source = {*device_->worker, device_->index, id_, dtype_};
    if (device == kStandIn) return Refer(source, *worker);
    if (CanFetch(source.worker, *worker)) return Transfer(source, worker, device);
  }
  EAGERD_ASSIGN_OR_RETURN(const Tensor value, Resolve());
  return worker->Upload(value, device);
}

uint64_t TensorHandle::FindMirror(const std::shared_ptr<RemoteWorker>& worker, int device,
                                  uint64_t upload_epoch) {
  const std::lock_guard lock(mutex_);
  for (Mirror& mirror : mirrors_) {
    if (mirror.failed || mirror.device != device || mirror.worker.lock() != worker) continue;
    if (std::exchange(mirror.upload_epoch, upload_epoch) != upload_epoch && device != kStandIn)
      mirror.failed = !worker->Inspect(mirror.id).ok();
    if (!mirror.failed) return mirror.id;
  }
  return 0;
}

const VariableState* TensorHandle::variable(bool may_ask_worker) {
  RemoteWorker& worker = *device_->worker;
  if (variable_epoch_ == worker.variables().epoch) return variable_.get();
  if (!may_ask_worker) return nullptr;
  const StatusOr<v1::TensorInfo> info = worker.Inspect(id_);
  if (!info.ok() || !info->has_variable()) return nullptr;  // The op itself will report why.
  VariableState state = {static_cast<DType>(info->variable().dtype())};
  if (info->variable().has_value()) {
    const StatusOr<Shape> shape = Shape::Create(info->variable().shape());
    if (!shape.ok()) return nullptr;
    state.shape = *shape;
  }
  variable_ = std::make_unique<VariableState>(std::move(state));
  variable_epoch_ = worker.variables().epoch;
  return variable_.get();
}

}  // namespace eagerd

#include "runtime/exec/remote_value.h"

#include "absl/functional/function_ref.h"
#include "absl/random/random.h"
#include "runtime/device/device.h"
#include "runtime/device/variable.h"

namespace eagerd {
namespace {

constexpr char kContainer[] = "eagerd";

struct StandIn final : Resource {
  explicit StandIn(tf::RemoteTensorHandle handle) : handle(std::move(handle)) {}
  const tf::RemoteTensorHandle handle;
};

StatusOr<Tensor> MapResources(
    const Tensor& tensor,
    absl::FunctionRef<StatusOr<ResourceElement>(const ResourceElement&)> map) {
  if (!tensor.valid() || tensor.dtype() != DType::kResource) return tensor;
  EAGERD_ASSIGN_OR_RETURN(Tensor mapped, Tensor::Allocate(DType::kResource, tensor.shape()));
  for (int64_t i = 0; i < tensor.num_elements(); ++i) {
    EAGERD_ASSIGN_OR_RETURN(mapped.elements<ResourceElement>()[i],
                            map(tensor.elements<ResourceElement>()[i]));
  }
  return mapped;
}

}  // namespace

StatusOr<Tensor> StandInFor(const tf::RemoteTensorHandle& handle) {
  if (handle.device().empty()) return InvalidArgument("a remote handle must name its device");
  return ResourceScalar(std::make_shared<StandIn>(handle));
}

DType InputTypeOf(const Tensor& tensor) {
  const auto* stand_in = AsResource<StandIn>(tensor);
  return stand_in != nullptr ? static_cast<DType>(stand_in->handle.dtype()) : tensor.dtype();
}

const std::string* RemoteDeviceOf(const Tensor& tensor) {
  if (tensor.dtype() != DType::kResource) return nullptr;
  if (const auto* stand_in = AsResource<StandIn>(tensor)) return &stand_in->handle.device();
  const auto* reference = AsResource<ResourceReference>(tensor);
  return reference != nullptr ? &reference->handle.device() : nullptr;
}

Status DescribeToOwner(const Tensor& remote, tf::Operation::Input& input) {
  if (const auto* stand_in = AsResource<StandIn>(remote)) {
    *input.mutable_remote_handle() = stand_in->handle;
    return OkStatus();
  }
  MemoryCharge unlimited;  // It is one handle.
  return EncodeTensor(
      remote, [](const Tensor& on_host) { return on_host; }, unlimited, *input.mutable_tensor());
}

StatusOr<Tensor> ResourceNames::Export(const Tensor& tensor) {
  return MapResources(tensor, [this](const ResourceElement& each) { return Export(each); });
}

StatusOr<Tensor> ResourceNames::Import(const Tensor& tensor) {
  return MapResources(tensor, [this](const ResourceElement& each) { return Import(each); });
}

StatusOr<ResourceElement> ResourceNames::Export(const ResourceElement& resource) {
  if (resource == nullptr || dynamic_cast<ResourceReference*>(resource.get()) != nullptr) {
    return resource;
  }
  if (const auto* stand_in = dynamic_cast<StandIn*>(resource.get())) {
    return InvalidArgument("a handle on ", stand_in->handle.device(),
                           " can only be sent by its own task");
  }
  tf::ResourceHandleProto handle;
  DeviceName device = task_;
  device.type = "CPU";
  device.index = 0;
  if (auto* variable = dynamic_cast<Variable*>(resource.get())) {
    device.type = variable->device->info().type;
    device.index = variable->device->info().index;
  }
  handle.set_device(device.ToString());
  handle.set_container(kContainer);

  const std::lock_guard lock(mutex_);
  if (names_.size() >= next_sweep_) {
    std::erase_if(names_, [](const auto& entry) { return entry.first.expired(); });
    std::erase_if(resources_, [](const auto& entry) { return entry.second.expired(); });
    next_sweep_ = 2 * names_.size() + 1;
  }
  std::string& name = names_[resource];
  if (name.empty()) {
    // Random, so that a name from before a restart finds nothing.
    name = Cat(absl::Hex(absl::Uniform<uint64_t>(absl::BitGen())));
    resources_[name] = resource;
  }
  handle.set_name(name);
  return std::make_shared<ResourceReference>(std::move(handle));
}

StatusOr<ResourceElement> ResourceNames::Import(const ResourceElement& resource) {
  const auto* reference = dynamic_cast<ResourceReference*>(resource.get());
  if (reference == nullptr || reference->handle.device().empty()) return resource;
  const tf::ResourceHandleProto& handle = reference->handle;
  EAGERD_ASSIGN_OR_RETURN(const DeviceName device, DeviceName::Parse(handle.device()));
  if (!task_.MatchesTask(device)) return resource;
  const std::lock_guard lock(mutex_);
  if (const auto found = resources_.find(handle.name()); found != resources_.end()) {
    if (ResourceElement own = found->second.lock()) return own;
  }
  return NotFound("resource '", handle.name(), "' on ", handle.device(),
                  " does not exist: it was freed, or the worker has restarted");
}

}  // namespace eagerd

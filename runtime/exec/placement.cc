#include "runtime/exec/placement.h"

#include "runtime/ops/frontend_attributes.h"

namespace eagerd {
namespace {

// The task of `task`, with the device of `device`.
Placement OnTask(DeviceName task, const DeviceName& device) {
  task.type = device.type;
  task.index = device.index;
  return {.name = std::move(task)};
}

}  // namespace

StatusOr<Placement> Placer::Place(std::string_view requested, const Placement& caller) const {
  const SessionOptions& options = environment_.options();
  EAGERD_ASSIGN_OR_RETURN(const DeviceName name, DeviceName::Parse(requested));
  if (!caller.is_local() && name.MatchesTask(caller.name)) {
    return OnTask(caller.name, name.type ? name : caller.name);
  }
  // A client's task runs here only if no worker serves as that.
  const bool stands_in =
      name.MatchesTask(options.client_task) && FindCpu(options.client_task) == nullptr;
  if (name.MatchesTask(options.task) || stands_in) {
    return PlaceLocally(name, Here(caller));
  }
  if (const ClusterDevice* cpu = FindCpu(name)) return OnTask(cpu->name, name);
  return InvalidArgument("it is placed on ", requested, ", but the cluster has no such task");
}

StatusOr<Placement> Placer::PlaceLocally(const DeviceName& name, const Placement& caller) const {
  const SessionOptions& options = environment_.options();
  const bool may_fall_back = !name.type || options.allow_soft_placement;
  const auto at = [&](Device* device, const DeviceName& device_name) {
    return Placement{device, device_name, may_fall_back};
  };
  if (name.Matches(caller.name)) return at(caller.device, caller.name);

  DeviceName client_cpu = options.client_task;
  client_cpu.type = "CPU";
  client_cpu.index = name.index.value_or(0);
  const bool is_client_cpu = name.Matches(client_cpu) && *client_cpu.index < options.client_cpus;
  if (is_client_cpu &&
      (options.client_task.MatchesTask(caller.name) || !name.MatchesTask(options.task))) {
    return at(&environment_.host(), client_cpu);
  }
  const DeviceName local = {.type = name.type, .index = name.index};
  for (Device* device : options.devices) {
    if (local.Matches(environment_.NameOf(*device))) {
      return at(device, environment_.NameOf(*device));
    }
  }
  if (is_client_cpu) return at(&environment_.host(), client_cpu);
  if (may_fall_back) return at(caller.device, caller.name);
  return InvalidArgument("it is placed on ", name.ToString(), ", but there is no such device");
}

StatusOr<Placement> Placer::PlaceRemote(std::string_view device) const {
  EAGERD_ASSIGN_OR_RETURN(const DeviceName name, DeviceName::Parse(device));
  const ClusterDevice* cpu = FindCpu(name);
  if (cpu == nullptr || name.MatchesTask(environment_.options().task)) {
    return InvalidArgument("it lies on '", device, "', which is on no other task of the cluster");
  }
  return OnTask(cpu->name, name);
}

Placement Placer::Here(const Placement& placement) const {
  if (placement.is_local()) return placement;
  return {&environment_.host(), environment_.NameOf(environment_.host()), true};
}

Placement Placer::ForCompute(const BoundOp& op, Placement placement) const {
  const bool is_inherited = placement.computes_on_host;
  if (const std::optional<ComputeUnit> type = FrontendAttributes::Of(op).compute_type) {
    placement.computes_on_host = type == ComputeUnit::kHost;
  }
  if (placement.is_local() && (is_inherited || placement.computes_on_host)) {
    const bool on_host = placement.computes_on_host && MayComputeOnHost(op);
    placement.device = on_host ? &environment_.host() : &NamedDevice(placement);
  }
  return placement;
}

Device& Placer::NamedDevice(const Placement& placement) const {
  for (Device* device : environment_.options().devices) {
    const DeviceInfo& info = device->info();
    if (placement.name.type == info.type && placement.name.index == info.index) return *device;
  }
  return *placement.device;
}

StatusOr<const ClusterDevice*> Placer::GatewayOf(const Placement& placement) const {
  const DeviceName& task = placement.is_local() ? environment_.options().task : placement.name;
  if (const ClusterDevice* cpu = FindCpu(task)) return cpu;
  return InvalidArgument("the cluster has no CPU on the task of ", task.ToString());
}

const ClusterDevice* Placer::FindCpu(const DeviceName& task) const {
  if (peers_ == nullptr) return nullptr;
  for (const ClusterDevice& device : peers_->devices()) {
    if (task.MatchesTask(device.name) && device.name.type == "CPU" && device.name.index == 0) {
      return &device;
    }
  }
  return nullptr;
}

}  // namespace eagerd

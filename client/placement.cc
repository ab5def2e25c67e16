#include "client/placement.h"

#include <algorithm>
#include <cstdio>

#include "client/peer_commands.h"
#include "runtime/ops/frontend_attributes.h"

namespace eagerd {
namespace {

bool HasKernel(const LogicalDevice& device, const BoundOp& op) {
  const bool on_host = FrontendAttributes::Of(op).compute_type == ComputeUnit::kHost &&
                       MayComputeOnHost(op) && !device.worker->is_stock();
  return device.worker->HasKernel(on_host ? 0 : device.index, op);
}

DevicePtr FindBest(const Cluster& cluster, const BoundOp& op, const DeviceName& name) {
  for (const DevicePtr& device : cluster.preferred_devices()) {
    if (name.Matches(device->name) && HasKernel(*device, op)) return device;
  }
  return nullptr;
}

DeviceName TaskOf(const DeviceName& device) { return {device.job, device.replica, device.task}; }

// Other ops only move its handle, which any device of its task may do.
bool UsesResource(const BoundOp& op) {
  return std::ranges::any_of(
      op.inputs(), [](const Operand& input) { return input.arg->type.fixed == DType::kResource; });
}

// A function's nodes each follow their own variables, so it runs where the program asks, if the
// program does ask.
bool LeadsCall(const LogicalDevice& best, const DeviceName& requested,
               const LogicalDevice& resource) {
  if (best.worker == resource.worker) return requested.type.has_value();
  return !requested.MatchesTask(resource.name) && !best.is_client_cpu && !best.only_stands_in &&
         ArePeers(*best.worker, *resource.worker);
}

StatusOr<DevicePtr> ChooseDevice(const Cluster& cluster, const BoundOp& op,
                                 const DeviceName& requested, const DevicePtr& resource_device) {
  DevicePtr best = FindBest(cluster, op, requested);
  if (resource_device != nullptr) {
    if (op.is_call() && !cluster.Has(*resource_device->worker)) {
      EAGERD_RETURN_IF_ERROR(resource_device->worker->Flush());  // It may have been replaced.
      return InvalidArgument(
          op.name(),
          ": a function cannot take a variable of another context, or of an earlier ServerDef");
    }
    const bool may_lead_elsewhere = (op.is_call() || op.schema().spans_devices) &&
                                    best != nullptr &&
                                    FrontendAttributes::Of(op).compute_type != ComputeUnit::kSparse;
    if (may_lead_elsewhere && LeadsCall(*best, requested, *resource_device)) return best;
    if (HasKernel(*resource_device, op)) return resource_device;
    if (may_lead_elsewhere) return best;
    if (op.schema().is_extension) {
      return NotFound(op.name(), " needs an eagerd worker that has it, but the worker of ",
                      resource_device->full_name, " is a stock TensorFlow one or an older eagerd");
    }
    if (DevicePtr host =
            UsesResource(op) ? nullptr : FindBest(cluster, op, TaskOf(resource_device->name)))
      return host;
    return NotFound("no kernel of ", op.DescribeTypes(), " on ", resource_device->full_name,
                    ", where its resource is");
  }
  if (best == nullptr && cluster.allow_soft_placement()) {
    best = FindBest(cluster, op, TaskOf(requested));
  }
  if (best != nullptr) return best;
  if (FindBest(cluster, op, {}) == nullptr)
    return NotFound("no device has a kernel of ", op.DescribeTypes());
  EAGERD_RETURN_IF_ERROR(Annotate(cluster.FindDevice(requested).status(), op.name()));
  return InvalidArgument("no kernel of ", op.DescribeTypes(), " on ", requested.ToString(),
                         ", and soft placement is off");
}

bool NeedsCopy(const LogicalDevice& source, const Operand& operand, const Placement& placement) {
  const LogicalDevice& target = *placement.device;
  if (operand.dtype == DType::kResource || source.full_name == target.full_name) return false;
  if (source.is_client_cpu && placement.acts_as_client_cpu) return false;
  // Shapes and axes are wanted in host memory, whatever the device.
  return !(operand.arg->on_host && source.is_cpu() &&
           (source.is_client_cpu || source.worker == target.worker));
}

}  // namespace

StatusOr<Placement> PlaceOp(const Cluster& cluster, const BoundOp& op, const DeviceName& requested,
                            const DevicePtr& resource_device) {
  EAGERD_ASSIGN_OR_RETURN(DevicePtr device, ChooseDevice(cluster, op, requested, resource_device));
  const bool is_default_cpu =
      device->is_cpu() && device->name.index == 0 && device->worker == cluster.workers().front();
  return Placement{device, device->is_client_cpu || (is_default_cpu && !requested.job)};
}

Status CheckInputCopies(CopyPolicy policy, const BoundOp& op, const Placement& placement,
                        absl::Span<const HandlePtr> inputs) {
  if (policy == CopyPolicy::kSilent || op.is_call()) return OkStatus();
  for (size_t i = 0; i < inputs.size(); ++i) {
    const LogicalDevice& source = *inputs[i]->device();
    if (!NeedsCopy(source, op.inputs()[i], placement)) continue;
    if (policy == CopyPolicy::kSilentForInt32 && inputs[i]->dtype() == DType::kInt32) continue;
    const std::string fact = Cat("input ", i, " of ", op.name(), " is on ", source.full_name,
                                 ", but the op runs on ", placement.device->full_name);
    if (policy != CopyPolicy::kWarn) {
      return InvalidArgument("Tensors on conflicting devices: ", fact,
                             ". Copy it there, or choose the silent placement policy");
    }
    std::fprintf(stderr, "eagerd: warning: %s, so it is copied\n", fact.c_str());
  }
  return OkStatus();
}

}  // namespace eagerd

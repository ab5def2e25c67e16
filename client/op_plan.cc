#include "client/op_plan.h"

#include <algorithm>

#include "client/host/transfer_users.h"
#include "runtime/ops/frontend_attributes.h"
#include "runtime/ops/host_transfer.h"

namespace eagerd {
namespace {

constexpr size_t kMaxPlans = 8192;
constexpr size_t kMaxKeyBytes = size_t{64} << 20;  // Constants make long keys.

// Whether the op may have state of its own, such as a seeded generator's position, which starts
// over when its plan goes.
bool MayHoldState(const BoundOp& op) {
  const auto is_resource = [](const Operand& input) { return input.dtype == DType::kResource; };
  return op.is_call() || (op.schema().is_stateful &&
                          std::none_of(op.inputs().begin(), op.inputs().end(), is_resource));
}

// What the program holds must not pass through a GPU on its way to the CPU, nor seem to lie there.
bool LeavesInputsOnHost(const BoundOp& op) {
  const FrontendAttributes frontend = FrontendAttributes::Of(op);
  return frontend.compute_type.value_or(ComputeUnit::kDense) != ComputeUnit::kDense ||
         frontend.buffer_placement == BufferPlacement::kArg;
}

}  // namespace

StatusOr<std::shared_ptr<const OpPlan>> OpPlan::Create(const Cluster& cluster,
                                                       const FunctionLibrary& functions,
                                                       const Operation& operation) {
  EAGERD_ASSIGN_OR_RETURN(BoundOp op, operation.Bind());
  EAGERD_ASSIGN_OR_RETURN(const DeviceName requested, DeviceName::Parse(operation.device_name()));
  StatusOr<Placement> placed = PlaceOp(cluster, op, requested, operation.resource_device());
  if (absl::IsNotFound(placed.status()) && IsHostTransfer(op.name())) {
    return Unimplemented("host transfers need eagerd with protocol version 4, and not an older or ",
                         "a stock worker: ", placed.status().message());
  }
  EAGERD_ASSIGN_OR_RETURN(Placement placement, std::move(placed));
  const LogicalDevice& device = *placement.device;
  EAGERD_ASSIGN_OR_RETURN(const uint64_t id,
                          device.worker->DefineOp(op, device.index, device.full_name));
  Workers named_tasks = TasksNamedBy(op, functions, cluster, *device.worker);
  const bool has_transfers = MayRunTransfers(NamesIn(op.name(), op.attrs()), functions);
  return std::make_shared<OpPlan>(operation, std::move(op), std::move(placement),
                                  std::move(named_tasks), id, has_transfers);
}

OpPlan::OpPlan(const Operation& operation, BoundOp op, Placement placement, Workers named_tasks,
               uint64_t id, bool has_transfers)
    : schema_(operation.schema()),
      resource_device_(operation.resource_device()),
      op_(std::move(op)),
      placement_(std::move(placement)),
      named_tasks_(std::move(named_tasks)),
      input_device_(LeavesInputsOnHost(op_) ? 0 : placement_.device->index),
      id_(id),
      has_transfers_(has_transfers) {}

std::shared_ptr<const OpPlan> OpPlanCache::Find(const std::string& key) const {
  const auto found = plans_.find(key);
  return found == plans_.end() ? nullptr : found->second;
}

template <typename Predicate>
void OpPlanCache::DropIf(Predicate should_drop) {
  absl::erase_if(plans_, [&](const auto& entry) {
    if (!should_drop(entry.second->op())) return false;
    key_bytes_ -= entry.first.size();
    return true;
  });
}

void OpPlanCache::Insert(const std::string& key, std::shared_ptr<const OpPlan> plan) {
  if (plans_.size() >= kMaxPlans || key_bytes_ >= kMaxKeyBytes) {
    DropIf([](const BoundOp& op) { return !MayHoldState(op); });
    if (plans_.size() >= kMaxPlans / 2 || key_bytes_ >= kMaxKeyBytes / 2) Clear();
  }
  key_bytes_ += key.size();
  plans_[key] = std::move(plan);
}

void OpPlanCache::Clear() {
  DropIf([](const BoundOp&) { return true; });
}

void OpPlanCache::DropCallsOf(const std::set<std::string>& functions) {
  DropIf([&](const BoundOp& op) {
    const std::vector<std::string> named = NamesIn(op.name(), op.attrs());
    return std::any_of(named.begin(), named.end(),
                       [&](const std::string& name) { return functions.contains(name); });
  });
}

}  // namespace eagerd

#include "runtime/exec/reachable_functions.h"

#include <algorithm>

#include "runtime/ops/host_transfer.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/type_text.h"

namespace eagerd {
namespace {

// Such as "Zeta with T=float32 on /job:worker/replica:0/task:0/device:CPU:0".
std::string DescribeUse(const tf::NodeDef& node, const DeviceName& device) {
  AttrMap types;
  for (const auto& [name, value] : node.attr()) {
    if (value.has_type()) types.Set(name, static_cast<DType>(value.type()));
  }
  return Cat(DescribeTypes(node.op(), types), " on ",
             node.device().empty() ? device.ToString() : node.device());
}

}  // namespace

StatusOr<ReachableFunctions> ReachableFunctions::Of(const FunctionLibrary& library,
                                                    std::string_view op, const AttrMap& attrs,
                                                    const DeviceName& device) {
  ReachableFunctions reached;
  std::vector<const Function*> unread;
  const std::shared_ptr<const Function> root = library.Find(op);
  const auto reach = [&](const std::string& name) -> Status {
    if (OpRegistry::Global().Find(name) != nullptr || reached.functions_.contains(name)) {
      return OkStatus();
    }
    std::shared_ptr<const Function> function = library.Find(name);
    if (root != nullptr && name != op && root->library.contains(name)) {
      function = root->library.at(name);
    }
    if (function == nullptr) return UnknownOpError(name);
    unread.push_back(function.get());
    reached.functions_.emplace(name, std::move(function));
    return OkStatus();
  };

  for (const std::string& name : NamesIn(op, attrs)) EAGERD_RETURN_IF_ERROR(reach(name));
  while (!unread.empty()) {
    const Function& function = *unread.back();
    unread.pop_back();
    for (const tf::NodeDef& node : function.def.node_def()) {
      for (const std::string& name : NamesIn(node)) {
        if (const Status status = reach(name); !status.ok()) {
          return Annotate(status, Cat("function '", function.schema.name, "', node '", node.name(),
                                      "', ", DescribeUse(node, device)));
        }
      }
    }
    // What is left are the defaults of its attributes, which a call need not use.
    for (const std::string& name : function.mentioned) reach(name).IgnoreError();
  }
  reached.stateful_ = reached.ThatMayRun([](const tf::NodeDef& node) {
    const OpSchema* schema = OpRegistry::Global().Find(node.op());
    return schema != nullptr && schema->is_stateful;
  });
  if (!reached.stateful_.empty()) {
    reached.with_host_transfers_ =
        reached.ThatMayRun([](const tf::NodeDef& node) { return IsHostTransfer(node.op()); });
  }
  return reached;
}

ReachableFunctions::NameSet ReachableFunctions::ThatMayRun(
    absl::FunctionRef<bool(const tf::NodeDef&)> matches) const {
  std::multimap<std::string_view, const std::string*> callers;
  std::vector<const std::string*> found;
  for (const auto& [name, function] : functions_) {
    for (const std::string& callee : function->mentioned) callers.emplace(callee, &name);
    if (std::ranges::any_of(function->def.node_def(), matches)) found.push_back(&name);
  }
  NameSet names;
  while (!found.empty()) {
    const std::string& name = *found.back();
    found.pop_back();
    if (!names.insert(name).second) continue;
    for (auto [caller, end] = callers.equal_range(name); caller != end; ++caller) {
      found.push_back(caller->second);
    }
  }
  return names;
}

const Function* ReachableFunctions::Find(std::string_view name) const {
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : found->second.get();
}

StatusOr<const OpSchema*> ReachableFunctions::FindSchema(std::string_view name) const {
  if (const OpSchema* schema = OpRegistry::Global().Find(name)) return schema;
  if (const Function* function = Find(name)) return &function->schema;
  return UnknownOpError(name);
}

std::vector<const Function*> ReachableFunctions::CalledBy(
    const std::vector<std::string>& names) const {
  std::vector<const Function*> called;
  std::set<const Function*> seen;
  const auto reach = [&](const std::string& name) {
    const Function* function = Find(name);
    if (function != nullptr && seen.insert(function).second) called.push_back(function);
  };
  std::ranges::for_each(names, reach);
  for (size_t read = 0; read < called.size();) {
    std::ranges::for_each(called[read++]->mentioned, reach);
  }
  return called;
}

bool ReachableFunctions::IsStateful(const BoundOp& op) const {
  return op.schema().is_stateful || Names(op, stateful_);
}

bool ReachableFunctions::MayWaitForHost(const BoundOp& op) const {
  return IsHostTransfer(op.name()) || Names(op, with_host_transfers_);
}

bool ReachableFunctions::Names(const BoundOp& op, const NameSet& functions) {
  return !functions.empty() &&
         std::ranges::any_of(NamesIn(op.name(), op.attrs()),
                             [&](const std::string& name) { return functions.contains(name); });
}

}  // namespace eagerd

#include "client/stock/functions.h"

#include <algorithm>

#include "client/stock/client_devices.h"
#include "client/stock/result_check.h"
#include "runtime/ops/node_attrs.h"
#include "runtime/ops/registry.h"

namespace eagerd::stock {
namespace {

constexpr int kMaxNesting = 100;

// How deep the calls from `name` nest. `depths` holds 0 for the functions that are being walked.
StatusOr<int> NestingOf(const std::string& name, const FunctionLibrary& library, int callers,
                        std::map<std::string, int>& depths) {
  const std::shared_ptr<const Function> function = library.Find(name);
  if (function == nullptr) return 0;
  const auto [entry, is_new] = depths.emplace(name, 0);
  if (!is_new && entry->second == 0)
    return ResourceExhausted("function '", name, "' is recursive, which can crash a stock worker");
  if (is_new) {
    int deepest = 0;
    for (const std::string& callee : function->mentioned) {
      if (callers >= kMaxNesting) break;
      EAGERD_ASSIGN_OR_RETURN(const int depth, NestingOf(callee, library, callers + 1, depths));
      deepest = std::max(deepest, depth);
    }
    entry->second = deepest + 1;
  }
  if (callers + entry->second > kMaxNesting)
    return ResourceExhausted("calls nest more than ", kMaxNesting, " deep at function '", name,
                             "'");
  return entry->second;
}

Status CheckNode(const FunctionLibrary& library, const tf::NodeDef& node) {
  if (const OpSchema* op = OpRegistry::Global().Find(node.op()); op && op->is_extension) {
    return NotFound(op->name, " needs an eagerd worker, but the call is on a stock TensorFlow one");
  }
  return CheckResultTypes(library, node.op(), node.attr());
}

}  // namespace

Status Functions::Add(const tf::FunctionDef& def, Steps& steps) {
  EAGERD_RETURN_IF_ERROR(library_.Add(def, HeapAllocator()));
  WithdrawWithCallers(def.signature().name(), steps);
  return OkStatus();
}

Status Functions::Remove(const std::string& name, Steps& steps) {
  EAGERD_RETURN_IF_ERROR(library_.Remove(name));
  WithdrawWithCallers(name, steps);
  return OkStatus();
}

void Functions::WithdrawWithCallers(const std::string& name, Steps& steps) {
  ++version_;
  if (registrations_.empty()) return;
  for (const std::string& stale : library_.WithCallers(name)) {
    if (const auto node = registrations_.extract(stale))
      steps.push_back(Step::RemoveFunction(stale, node.mapped()));
  }
}

StatusOr<std::vector<ValuePtr>> Functions::Provide(const tf::Operation& operation, Steps& steps) {
  std::set<std::string> names = {operation.name()};
  for (const auto& [name, attr] : operation.attrs()) CollectFunctionNames(attr, names);
  std::map<std::string, int> reached;
  for (const std::string& name : names) {
    EAGERD_RETURN_IF_ERROR(library_.FindSchema(name).status());
    EAGERD_RETURN_IF_ERROR(NestingOf(name, library_, 0, reached).status());
  }
  EAGERD_RETURN_IF_ERROR(CheckResultTypes(library_, operation.name(), operation.attrs()));
  std::vector<ValuePtr> registrations;
  registrations.reserve(reached.size());
  for (const auto& [name, depth] : reached)
    registrations.push_back(Register(*library_.Find(name), steps));
  return registrations;
}

ValuePtr Functions::Register(const Function& function, Steps& steps) {
  const std::string& name = function.schema.name;
  if (const auto found = registrations_.find(name); found != registrations_.end())
    return found->second;
  tf::FunctionDef def = function.def;
  CompleteNodeAttrs([&](std::string_view callee) { return library_.Find(callee).get(); },
                    function.schema, def);
  Status fault;
  for (tf::NodeDef& node : *def.mutable_node_def()) {
    if (const Status status = CheckNode(library_, node); !status.ok())
      fault.Update(Annotate(status, Cat("function '", name, "', node '", node.name(), "'")));
    if (AdaptToStandIn(context_.options(), node.device(), node.op(), *node.mutable_attr()))
      node.set_device(context_.cpu());
  }
  const auto registration = std::make_shared<Value>();
  steps.emplace_back(Step::AddFunction(std::move(def), registration)).fault = fault;
  return registrations_[name] = registration;
}

}  // namespace eagerd::stock

// The functions that one op may call.
#pragma once

#include "absl/functional/function_ref.h"
#include "runtime/core/device_name.h"
#include "runtime/ops/bound_op.h"
#include "runtime/ops/function_library.h"

namespace eagerd {

// A snapshot, so later changes to the library do not reach it. Immutable.
class ReachableFunctions {
 public:
  using NameSet = std::set<std::string, std::less<>>;

  // Fails if any of them names an op or function that does not exist. The error gives that
  // node's types and device, which is `device` if it names none.
  static StatusOr<ReachableFunctions> Of(const FunctionLibrary& library, std::string_view op,
                                         const AttrMap& attrs, const DeviceName& device);

  bool empty() const { return functions_.empty(); }
  // Null if it is not among them.
  const Function* Find(std::string_view name) const;
  // The schema of a built-in op, or of one of them.
  StatusOr<const OpSchema*> FindSchema(std::string_view name) const;

  // Those that any of the named ops and functions may call, directly or not, and those named.
  std::vector<const Function*> CalledBy(const std::vector<std::string>& names) const;
  // Those that hold a node which `matches`, or may call one that does.
  NameSet ThatMayRun(absl::FunctionRef<bool(const tf::NodeDef&)> matches) const;
  // Whether `op` is one of `functions`, or names one.
  static bool Names(const BoundOp& op, const NameSet& functions);

  // Whether it is stateful, or may call something that is.
  bool IsStateful(std::string_view function) const { return stateful_.contains(function); }
  bool IsStateful(const BoundOp& op) const;
  // Whether it is a host transfer, or a call that may run one.
  bool MayWaitForHost(const BoundOp& op) const;

 private:
  std::map<std::string, std::shared_ptr<const Function>, std::less<>> functions_;
  NameSet stateful_;
  NameSet with_host_transfers_;
};

}  // namespace eagerd

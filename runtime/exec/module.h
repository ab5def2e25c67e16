// All that one op needs in order to run: the functions that it can reach, each prepared once.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "runtime/exec/prepared_function.h"

namespace eagerd {

// What it prepares refers to it, and must not outlive it. Thread-safe.
class Module : public std::enable_shared_from_this<Module> {
 public:
  // The result keeps its module alive.
  static StatusOr<std::shared_ptr<PreparedOp>> PrepareRoot(
      std::shared_ptr<Environment> environment, std::shared_ptr<const ReachableFunctions> functions,
      BoundOp op, const Placement& requested);

  Module(std::shared_ptr<Environment> environment,
         std::shared_ptr<const ReachableFunctions> functions)
      : environment_(std::move(environment)), functions_(std::move(functions)) {}

  Environment& environment() const { return *environment_; }
  const ReachableFunctions& functions() const { return *functions_; }

  // Fails if the device has no kernel for the op.
  StatusOr<std::unique_ptr<PreparedOp>> Prepare(const BoundOp& op, const Placement& placement);
  // The same, but with no regard to what FrontendAttributes::SteersEachRun asks for.
  StatusOr<std::unique_ptr<PreparedOp>> PrepareAt(const BoundOp& op, const Placement& placement);
  // Prepares the nodes of a graph that is placed, and is all of this task.
  StatusOr<std::unique_ptr<const Program>> Compile(const Graph& graph);
  // The same one for the same arguments. The module owns it.
  StatusOr<PreparedFunction*> Instantiate(const FunctionRef& reference, const Placement& placement);
  // As FunctionSource::Import. The result has a module of its own.
  StatusOr<std::shared_ptr<Callable>> Import(const tf::FunctionDef& definition,
                                             const tf::FunctionDefLibrary& library,
                                             const Placement& placement) const;
  // A function that is `op` alone. Unlike the op, it can run on other tasks and take their values.
  std::unique_ptr<PreparedFunction> Wrap(const BoundOp& op, const Placement& placement);

 private:
  const std::shared_ptr<Environment> environment_;
  const std::shared_ptr<const ReachableFunctions> functions_;

  std::mutex mutex_;
  absl::flat_hash_map<std::string, std::unique_ptr<PreparedFunction>> instances_;
};

}  // namespace eagerd

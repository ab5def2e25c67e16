// A built-in op: its shape function, then its kernel.
#pragma once

#include <any>

#include "runtime/device/kernel_registry.h"
#include "runtime/exec/module.h"

namespace eagerd {

class KernelOp final : public PreparedOp, FunctionSource {
 public:
  // An op on a variable runs on the variable's device rather than at `placement`, and an op on
  // another task's resource runs on that task.
  KernelOp(BoundOp op, const Kernel& kernel, Module& module, Placement placement);

  Status Run(const CallContext& caller, std::string_view node, absl::Span<Tensor> inputs,
             absl::Span<Tensor> outputs) override;

 private:
  StatusOr<std::shared_ptr<Callable>> Instantiate(const FunctionRef& reference) override;
  StatusOr<std::shared_ptr<Callable>> Import(const tf::FunctionDef& definition,
                                             const tf::FunctionDefLibrary& library) override;

  bool BelongsElsewhere(absl::Span<const Tensor> inputs) const;
  Status RunLocked(const CallContext& caller, std::string_view node,
                   absl::Span<const Tensor> inputs, absl::Span<Tensor> outputs);
  StatusOr<Device*> ChooseDevice(absl::Span<Variable* const> variables) const;
  Status RunTraced(const CallContext& caller, Device& device, std::string_view node,
                   absl::Span<const Tensor> inputs, absl::Span<Tensor> outputs);
  Status RunOn(const CallContext& caller, Device& placed_on, std::string_view node,
               absl::Span<const Tensor> inputs, absl::Span<Tensor> outputs);
  Status Lower(const CallContext& caller, Device& device, std::string_view node,
               absl::Span<const Tensor* const> inputs, const InferredOutputs& inferred,
               absl::Span<Tensor> outputs);

  const Kernel& kernel_;
  Module& module_;
  const Placement placement_;
  SharedVariables& shared_variables_;
  SharedResources& shared_resources_;
  const int resource_input_;
  const bool needs_variables_on_device_;
  const bool arranges_handles_;
  const bool takes_host_scalars_;
  const bool works_in_place_;
  // It may keep state. One that may run functions keeps none, since they might run it again.
  const bool takes_turns_;

  std::mutex mutex_;  // Guards these two.
  std::any state_;
  std::unique_ptr<PreparedFunction> elsewhere_;
};

// The error for an op that `device` cannot run.
Status NoKernelError(const BoundOp& op, const Device& device);

}  // namespace eagerd

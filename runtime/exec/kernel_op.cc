#include "runtime/exec/kernel_op.h"

#include <algorithm>
#include <forward_list>

#include "runtime/device/subnormals.h"
#include "runtime/exec/call_ops.h"
#include "runtime/exec/constants.h"
#include "runtime/exec/elementwise_ops.h"
#include "runtime/exec/graph_placement.h"
#include "runtime/exec/host_scalars.h"
#include "runtime/exec/host_values.h"

namespace eagerd {
namespace {

using Inputs = absl::InlinedVector<const Tensor*, 8>;
using Variables = absl::InlinedVector<Variable*, 4>;

// The worker's answers to a shape function: it knows everything, if need be by a download.
class ExactInference final : public InferenceContext {
 public:
  ExactInference(const BoundOp& op, absl::Span<const Tensor> inputs, const Device& device,
                 Device& host)
      : InferenceContext(op), inputs_(inputs), device_(device), host_(host) {}

  const Shape& shape(int input) const override { return inputs_[input].shape(); }

  const Tensor* value(int input) override {
    if (const Tensor* at_hand = value_if_at_hand(input)) return at_hand;
    StatusOr<Tensor> copy = MoveTo(host_, inputs_[input], host_);
    if (!copy.ok()) {
      failure_.Update(copy.status());
      return nullptr;
    }
    return &downloads_.emplace_front(input, *std::move(copy)).second;
  }

  const Tensor* value_if_at_hand(int input) const override {
    if (inputs_[input].on_host()) return &inputs_[input];
    for (const auto& [downloaded, copy] : downloads_) {
      if (downloaded == input) return &copy;
    }
    return nullptr;
  }

  const Tensor* value_to_check(int input) override {
    const bool is_fetched_anyway =
        device_.info().type != "GPU" || op().inputs()[input].arg->on_host;
    return is_fetched_anyway ? value(input) : value_if_at_hand(input);
  }

  const VariableState* variable(int input) override {
    const Variable* variable = AsVariable(inputs_[input]);
    if (variable == nullptr) {
      failure_.Update(InvalidArgument(Describe(input), " is not a handle to one variable"));
      return nullptr;
    }
    return &variables_.emplace_front(StateOf(*variable));
  }

  Status Run() {
    const Status verdict = op().schema().shape_function(*this);
    return failure_.ok() ? verdict : failure_;
  }

 private:
  absl::Span<const Tensor> inputs_;
  const Device& device_;
  Device& host_;
  Status failure_;
  // Lists, because the shape function keeps pointers into them.
  std::forward_list<std::pair<int, Tensor>> downloads_;
  std::forward_list<VariableState> variables_;
};

// Each once, and in the one order in which they may be locked.
Variables VariablesOf(const BoundOp& op, absl::Span<const Tensor> inputs) {
  Variables variables;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (op.inputs()[i].arg->type.fixed != DType::kResource) continue;
    if (Variable* variable = AsVariable(inputs[i])) variables.push_back(variable);
  }
  std::ranges::sort(variables);
  variables.erase(std::unique(variables.begin(), variables.end()), variables.end());
  return variables;
}

// A variant may be a dataset.
bool MayRunFunctions(const BoundOp& op) {
  const auto is_function = [](const AttrSchema& attr) {
    return attr.type.kind == AttrKind::kFunction;
  };
  const auto is_variant = [](const ArgSchema& arg) { return arg.type.fixed == DType::kVariant; };
  return std::ranges::any_of(op.schema().attrs, is_function) ||
         std::ranges::any_of(op.schema().inputs, is_variant);
}

// Whether an op on a GPU makes nothing but small integers, out of values that stay on the host.
bool IsHostArithmetic(const BoundOp& op, absl::Span<const Tensor> inputs,
                      const InferredOutputs& inferred) {
  const auto stays = [](const Tensor& input) {
    const Variable* const variable = AsVariable(input);
    return variable == nullptr ? StaysOnHost(input)
                               : variable->value.valid() && StaysOnHost(variable->value);
  };
  for (size_t i = 0; i < inferred.size(); ++i) {
    // An op that alone can tell its shape, as Where does, gives about as much as it is given.
    const int64_t size = inferred[i].shape ? inferred[i].shape->num_elements() : 0;
    if (!IsSmallInteger(op.outputs()[i].dtype, size)) return false;
  }
  if (inferred.empty() && op.name() == "AssignVariableOp") {
    return StaysOnHost(inputs[1]) && IsGeneratorState(inputs[1]);
  }
  return std::ranges::all_of(inputs, stays);
}

// A generator's state moves to its GPU if an op there needs it.
Status PlaceVariables(const BoundOp& op, absl::Span<const Tensor> inputs, Device& gpu,
                      Device& host) {
  for (Variable* variable : VariablesOf(op, inputs)) {
    Tensor& value = variable->value;
    if (!value.valid() || !value.on_host()) continue;
    EAGERD_ASSIGN_OR_RETURN(value, MoveTo(gpu, value, host));
  }
  return OkStatus();
}

const Tensor* FindSpareInput(absl::Span<const Tensor* const> inputs, DType dtype,
                             const InferredOutput& result, const Device& device) {
  for (const Tensor* input : inputs) {
    if (result.shape && CanTakeResult(*input, dtype, *result.shape, device)) return input;
  }
  return nullptr;
}

Status AllocateOutputs(const KernelContext& context, const InferredOutputs& inferred,
                       absl::Span<Tensor> outputs) {
  for (int i = 0; i < outputs.size(); ++i) {
    if (!inferred[i].shape) return Internal("the shape function left output ", i, " unset");
    EAGERD_ASSIGN_OR_RETURN(outputs[i],
                            context.Allocate(context.output_dtype(i), inferred[i].shape->dims()));
  }
  return OkStatus();
}

}  // namespace

Status NoKernelError(const BoundOp& op, const Device& device) {
  return NotFound("no ", device.info().type, " kernel of ", op.DescribeTypes());
}

KernelOp::KernelOp(BoundOp op, const Kernel& kernel, Module& module, Placement placement)
    : PreparedOp(std::move(op)),
      kernel_(kernel),
      module_(module),
      placement_(std::move(placement)),
      shared_variables_(module.environment().shared_variables(placement_.name)),
      shared_resources_(module.environment().shared_resources(placement_.name)),
      resource_input_(ResourceInputOf(this->op())),
      // That op only draws from its generator, which the host does.
      needs_variables_on_device_(resource_input_ >= 0 &&
                                 this->op().name() != "StatefulRandomBinomial"),
      arranges_handles_(ArrangesHandles(this->op())),
      takes_host_scalars_(TakesHostScalars(this->op().name())),
      works_in_place_(IsElementwise(this->op().name()) && !kernel.sets_own_outputs &&
                      kPlainTypes.contains(this->op().outputs().front().dtype)),
      takes_turns_(this->op().schema().is_stateful && !MayRunFunctions(this->op())) {}

bool KernelOp::BelongsElsewhere(absl::Span<const Tensor> inputs) const {
  if (resource_input_ >= 0) return RemoteDeviceOf(inputs[resource_input_]) != nullptr;
  // A reference is an element like any other, which any task can move.
  return arranges_handles_ && std::ranges::any_of(inputs, [](const Tensor& input) {
           return RemoteDeviceOf(input) != nullptr &&
                  AsResource<ResourceReference>(input) == nullptr;
         });
}

Status KernelOp::Run(const CallContext& caller, std::string_view node, absl::Span<Tensor> inputs,
                     absl::Span<Tensor> outputs) {
  if (!BelongsElsewhere(inputs)) {
    return Annotate(RunLocked(caller, node, inputs, outputs), op().name());
  }
  {
    const std::lock_guard lock(mutex_);
    if (elsewhere_ == nullptr) elsewhere_ = module_.Wrap(op(), placement_);
  }
  return CallInto(*elsewhere_, op(), caller, inputs, outputs);
}

StatusOr<std::shared_ptr<Callable>> KernelOp::Instantiate(const FunctionRef& reference) {
  EAGERD_ASSIGN_OR_RETURN(Callable* const function, module_.Instantiate(reference, placement_));
  return std::shared_ptr<Callable>(module_.shared_from_this(), function);
}

StatusOr<std::shared_ptr<Callable>> KernelOp::Import(const tf::FunctionDef& definition,
                                                     const tf::FunctionDefLibrary& library) {
  return module_.Import(definition, library, placement_);
}

Status KernelOp::RunLocked(const CallContext& caller, std::string_view node,
                           absl::Span<const Tensor> inputs, absl::Span<Tensor> outputs) {
  Device* device = placement_.device;
  absl::InlinedVector<std::unique_lock<std::mutex>, 4> locks;
  if (resource_input_ >= 0) {
    const Variables variables = VariablesOf(op(), inputs);
    EAGERD_ASSIGN_OR_RETURN(device, ChooseDevice(variables));
    for (Variable* variable : variables) locks.emplace_back(variable->mutex);
  } else if (takes_turns_) {
    locks.emplace_back(mutex_);
  }
  return module_.environment().tracer().enabled()
             ? RunTraced(caller, *device, node, inputs, outputs)
             : RunOn(caller, *device, node, inputs, outputs);
}

StatusOr<Device*> KernelOp::ChooseDevice(absl::Span<Variable* const> variables) const {
  if (variables.empty()) return placement_.device;
  Device* const device = variables.front()->device;
  for (const Variable* other : variables) {
    if (other->device != device) return InvalidArgument("its variables are on different devices");
  }
  if (device != placement_.device && !kernel_.Supports(*device, op())) {
    return NoKernelError(op(), *device);
  }
  return device;
}

Status KernelOp::RunTraced(const CallContext& caller, Device& device, std::string_view node,
                           absl::Span<const Tensor> inputs, absl::Span<Tensor> outputs) {
  // Waiting on both sides charges an op for its own work, on a device that runs late too.
  EAGERD_RETURN_IF_ERROR(device.stream().Synchronize());
  const auto wall_start = std::chrono::system_clock::now();
  const auto start = std::chrono::steady_clock::now();
  EAGERD_RETURN_IF_ERROR(RunOn(caller, device, node, inputs, outputs));
  EAGERD_RETURN_IF_ERROR(device.stream().Synchronize());
  const auto duration = std::chrono::steady_clock::now() - start;
  module_.environment().tracer().Record(
      {&device, std::string(node), op().name(), wall_start, duration});
  return OkStatus();
}

Status KernelOp::RunOn(const CallContext& caller, Device& placed_on, std::string_view node,
                       absl::Span<const Tensor> inputs, absl::Span<Tensor> outputs) {
  Device& host = module_.environment().host();
  ExactInference inference(op(), inputs, placed_on, host);
  EAGERD_RETURN_IF_ERROR(inference.Run());
  InferredOutputs& inferred = inference.outputs();

  const bool has_values =
      std::all_of(inferred.begin(), inferred.end(),
                  [](const InferredOutput& output) { return output.value.valid(); });
  if (has_values && (!outputs.empty() || kernel_.lowering == nullptr)) {
    for (int i = 0; i < outputs.size(); ++i) outputs[i] = std::move(inferred[i].value);
    return OkStatus();
  }
  if (kernel_.lowering == nullptr) return Internal("the shape function gave no value");

  const bool on_host =
      placed_on.is_host() || (!kernel_.plugin && IsHostArithmetic(op(), inputs, inferred));
  Device& device = on_host ? host : placed_on;
  if (!on_host && needs_variables_on_device_) {
    EAGERD_RETURN_IF_ERROR(PlaceVariables(op(), inputs, device, host));
  }
  Inputs placed, scalars;
  std::forward_list<Tensor> copies;
  for (int i = 0; i < inputs.size(); ++i) {
    const Tensor*& input = placed.emplace_back(&inputs[i]);
    const bool steers = op().inputs()[i].arg->on_host;
    Device& target = steers ? host : device;
    if (LiesOn(*input, target) || (kernel_.forwards_inputs && !steers)) continue;
    if (takes_host_scalars_ && IsHostScalar(*input)) {
      scalars.push_back(input);
      continue;
    }
    if (const Tensor* at_hand = inference.value_if_at_hand(i)) input = at_hand;
    EAGERD_ASSIGN_OR_RETURN(copies.emplace_front(), PlaceInput(target, *input, host));
    input = &copies.front();
  }
  if (works_in_place_) {
    const Tensor* const spare =
        FindSpareInput(placed, op().outputs()[0].dtype, inferred[0], device);
    outputs[0] = spare != nullptr ? *spare : Tensor();
  }
  if (scalars.empty()) return Lower(caller, device, node, placed, inferred, outputs);
  GpuWithHostScalars gpu(device, scalars);
  return Lower(caller, gpu, node, placed, inferred, outputs);
}

Status KernelOp::Lower(const CallContext& caller, Device& device, std::string_view node,
                       absl::Span<const Tensor* const> inputs, const InferredOutputs& inferred,
                       absl::Span<Tensor> outputs) {
  Environment& environment = module_.environment();
  KernelContext context({op(), node, device, environment.host(), inputs, inferred, outputs, state_,
                         shared_variables_, shared_resources_,
                         environment.options().data_directory.get(), caller, *this,
                         environment.pipelines()});
  if (!kernel_.sets_own_outputs) {
    if (!works_in_place_ || !outputs[0].valid()) {
      EAGERD_RETURN_IF_ERROR(AllocateOutputs(context, inferred, outputs));
    }
    const auto is_empty = [](const Tensor& output) { return output.num_elements() == 0; };
    if (!op().schema().is_stateful && !outputs.empty() &&
        std::all_of(outputs.begin(), outputs.end(), is_empty)) {
      return OkStatus();
    }
  }
  const ScopedFlushSubnormals mode(/*flush=*/device.is_host());
  EAGERD_RETURN_IF_ERROR(kernel_.lowering(context));

  for (int i = 0; i < outputs.size(); ++i) {
    // The client has already told its program this type and shape.
    if (!outputs[i].valid() || outputs[i].dtype() != op().outputs()[i].dtype ||
        (inferred[i].shape && *inferred[i].shape != outputs[i].shape())) {
      return Internal("the kernel and the schema disagree on output ", i);
    }
  }
  return OkStatus();
}

}  // namespace eagerd

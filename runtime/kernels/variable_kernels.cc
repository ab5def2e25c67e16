#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/variable_update.h"

namespace eagerd {
namespace {

// The one shared name that is never shared. The empty name is a name like any other.
constexpr std::string_view kAnonymousName = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
constexpr std::string_view kDefaultContainer = "localhost";

std::shared_ptr<Variable> FindOrMakeVariable(const KernelContext& context) {
  const auto& name = context.attr<std::string>("shared_name");
  if (name == kAnonymousName) {
    auto variable = std::make_shared<Variable>(context.device());
    variable->is_anonymous = true;
    variable->value = Tensor(context.attr<DType>("dtype"), context.output_shape(0), nullptr);
    return variable;
  }
  std::string container = context.attr<std::string>("container");
  if (container.empty()) container = kDefaultContainer;
  return context.shared_variables().FindOrMake(context.device(), std::move(container), name);
}

Status MakeHandle(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(Tensor handle, context.Allocate(DType::kResource, {}));
  handle.elements<ResourceElement>()[0] = FindOrMakeVariable(context);
  context.SetOutput(0, std::move(handle));
  return OkStatus();
}

Status Read(KernelContext& context) {
  context.SetOutput(0, context.variable(0).value);
  return OkStatus();
}

Status Assign(KernelContext& context) {
  context.variable(0).value = context.input(1);
  return OkStatus();
}

// A named variable keeps its entry, so that old and new handles still meet in it.
Status Destroy(KernelContext& context) {
  const Tensor none;
  if (Variable& variable = context.variable(0); !variable.is_anonymous) variable.value = none;
  return OkStatus();
}

template <Opcode kFunction>
Status Accumulate(KernelContext& context) {
  return UpdateVariables(context,
                         [](UpdateElements& in) { in[0] = Apply(kFunction, in[0], in[1]); });
}

}  // namespace

void RegisterVariableKernels(KernelRegistry& kernels) {
  kernels.Add("VarHandleOp", MakeHandle).SetsOwnOutputs();
  kernels.Add("ReadVariableOp", Read).SetsOwnOutputs();
  kernels.Add("AssignVariableOp", Assign);
  kernels.Add("AssignAddVariableOp", Accumulate<Opcode::kAdd>);
  kernels.Add("AssignSubVariableOp", Accumulate<Opcode::kSub>);
  kernels.Add("DestroyResourceOp", Destroy);
  // Reads never copy, so DisableCopyOnRead has nothing to switch off.
  for (const char* op : {"VarIsInitializedOp", "VariableShape", "DisableCopyOnRead"}) {
    kernels.Add(op);
  }
}

}  // namespace eagerd

#include "runtime/device/kernel_registry.h"
#include "runtime/device/shared_resources.h"
#include "runtime/kernels/variable_update.h"
#include "runtime/ops/shared_names.h"

namespace eagerd {
namespace {

// The one shared name that is never shared. The empty name is a name like any other.
constexpr std::string_view kAnonymousName = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

std::shared_ptr<Variable> FindOrMakeVariable(const KernelContext& context) {
  const auto& name = context.attr<std::string>("shared_name");
  if (name == kAnonymousName) {
    auto variable = std::make_shared<Variable>(context.device());
    variable->is_anonymous = true;
    variable->value = Tensor(context.attr<DType>("dtype"), context.output_shape(0), nullptr);
    return variable;
  }
  return context.shared_variables().FindOrMake(context.device(), ContainerOf(context.op()), name);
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

// An anonymous resource lives as long as its handles, whatever this does.
Status Destroy(KernelContext& context) {
  bool existed = true;
  if (const auto* handle = AsResource<SharedHandle>(context.input(0))) {
    existed = handle->Erase();
  } else if (Variable* variable = AsVariable(context.input(0));
             variable != nullptr && !variable->is_anonymous) {
    // It keeps its entry, so that old and new handles still meet in it.
    const Tensor none;
    existed = variable->value.valid();
    variable->value = none;
  }
  if (existed || context.attr<bool>("ignore_lookup_error")) return OkStatus();
  return NotFound("the resource does not exist: it was never assigned, or was destroyed");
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

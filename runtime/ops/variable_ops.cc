// Variables: making, reading and updating them.
#include "runtime/ops/inference.h"
#include "runtime/ops/reference_variables.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/variable_inputs.h"
#include "runtime/ops/variable_update.h"
#include "runtime/ops/variant_inputs.h"

namespace eagerd {
namespace {

// Where a variable must exist, TensorFlow's code for one that does not is NOT_FOUND.
Status MissingVariable(const InferenceContext& context) {
  return NotFound("the variable in ", context.Describe(0),
                  " has no value: it was never assigned, or was destroyed");
}

Status HandleShape(InferenceContext& context) { return context.SetOutputDims(0, {}); }

Status ReadShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const Shape* shape, context.RequireVariable(0, context.output_dtype(0)));
  if (shape != nullptr) context.SetOutput(0, *shape);
  return OkStatus();
}

Status RequireDeclaredShape(const InferenceContext& context) {
  const auto* declared = std::get_if<PartialShape>(context.op().attrs().Find(kDeclaredShapeAttr));
  if (declared == nullptr || declared->Matches(context.shape(1))) return OkStatus();
  return InvalidArgument("the variable is declared with shape ", declared->ToString(),
                         ", but the value has shape ", context.shape(1).ToString());
}

Status AssignShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireStatelessValue(context, 1));
  const VariableState* state = context.variable(0);
  if (state != nullptr && state->dtype != DType::kInvalid && state->dtype != context.dtype(1)) {
    return InvalidArgument("the variable holds ", NameOf(state->dtype), ", and cannot be assigned ",
                           NameOf(context.dtype(1)));
  }
  if (state != nullptr && state->shape) {
    if (*state->shape == context.shape(1)) return OkStatus();
    if (context.attr<bool>("validate_shape")) {
      return InvalidArgument("the variable has shape ", state->shape->ToString(),
                             ", but the value has shape ", context.shape(1).ToString());
    }
  } else if (state != nullptr) {
    EAGERD_RETURN_IF_ERROR(RequireDeclaredShape(context));
  }
  context.InvalidateVariables();
  return OkStatus();
}

Status AccumulateShape(InferenceContext& context) {
  const VariableState* state = context.variable(0);
  return state != nullptr && !state->shape ? MissingVariable(context) : UpdateShape<1>(context);
}

Status SetInts(InferenceContext& context, DimSpan dims, absl::Span<const int64_t> values) {
  EAGERD_ASSIGN_OR_RETURN(Tensor result, Tensor::FromInts(context.output_dtype(0), dims, values));
  context.SetOutputValue(0, std::move(result));
  return OkStatus();
}

Status IsInitializedShape(InferenceContext& context) {
  const VariableState* state = context.variable(0);
  if (state == nullptr) return context.SetOutputDims(0, {});
  return SetInts(context, {}, {int64_t{state->shape.has_value()}});
}

Status ShapeOfVariableShape(InferenceContext& context) {
  const VariableState* state = context.variable(0);
  if (state == nullptr) return OkStatus();
  if (!state->shape) return MissingVariable(context);
  return SetInts(context, {state->shape->rank()}, state->shape->dims());
}

// It takes any kind of resource.
Status DestroyShape(InferenceContext& context) {
  if (context.shape(0).num_elements() != 1) {
    return InvalidArgument(context.Describe(0), " is not a handle to one resource");
  }
  context.InvalidateVariables();
  if (!context.attr<bool>("ignore_lookup_error")) context.DeferToKernel();
  return OkStatus();
}

Status DisableCopyOnReadShape(InferenceContext& context) {
  const VariableState* state = context.variable(0);
  // Only a named variable with no value has no type.
  if (state == nullptr || state->dtype != DType::kInvalid) return OkStatus();
  return context.RequireVariable(0, state->dtype).status();
}

SchemaBuilder AddVariableOp(OpRegistry& ops, const char* name, const char* input = "resource") {
  return ops.Add(name).Stateful().Input(input, DType::kResource);
}

}  // namespace

void RegisterVariableOps(OpRegistry& ops) {
  ops.Add("VarHandleOp")
      .Stateful()
      .Output("resource", DType::kResource)
      .StringAttr("container", "")
      .StringAttr("shared_name", "")
      .StringAttr("debug_name", "")
      .TypeAttr("dtype", kStorableTypes)
      .Attr("shape", {AttrKind::kShape})
      .Attr("allowed_devices", {AttrKind::kString, true})
      .Default(EmptyList(AttrKind::kString))
      .Infer(HandleShape);
  AddVariableOp(ops, "ReadVariableOp")
      .Output("value", "dtype")
      .TypeAttr("dtype", kStorableTypes)
      .Infer(ReadShape);
  AddVariableOp(ops, "AssignVariableOp")
      .Input("value", "dtype")
      .TypeAttr("dtype", kStorableTypes)
      .BoolAttr("validate_shape", false)
      .Infer(AssignShape);
  for (const char* name : {"AssignAddVariableOp", "AssignSubVariableOp"}) {
    AddVariableOp(ops, name)
        .Input("value", "dtype")
        .TypeAttr("dtype", kNumberTypes)
        .Infer(AccumulateShape);
  }
  AddVariableOp(ops, "VarIsInitializedOp")
      .Output("is_initialized", DType::kBool)
      .Infer(IsInitializedShape);
  AddVariableOp(ops, "VariableShape", "input")
      .Output("output", "out_type")
      .TypeAttr("out_type", kIndexTypes, DType::kInt32)
      .Infer(ShapeOfVariableShape);
  AddVariableOp(ops, "DestroyResourceOp").BoolAttr("ignore_lookup_error", true).Infer(DestroyShape);
  AddVariableOp(ops, "DisableCopyOnRead").Infer(DisableCopyOnReadShape);
}

}  // namespace eagerd

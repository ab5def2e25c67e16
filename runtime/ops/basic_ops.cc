// Constants, ops that pass their inputs on, and function calls.
#include "runtime/ops/inference.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/variant_inputs.h"

namespace eagerd {
namespace {

Status PassThroughShape(InferenceContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) {
    if (const Tensor* value = context.value_if_at_hand(i)) {
      context.SetOutputValue(i, *value);
    } else {
      context.SetOutput(i, context.shape(i));
    }
  }
  return OkStatus();
}

Status ConstShape(InferenceContext& context) {
  const auto& value = context.attr<Tensor>("value");
  if (value.dtype() != context.output_dtype(0)) {
    return InvalidArgument("attribute 'value' is ", NameOf(value.dtype()), ", but 'dtype' is ",
                           NameOf(context.output_dtype(0)));
  }
  context.SetOutputValue(0, value);
  return OkStatus();
}

Status PlaceholderShape(InferenceContext& context) {
  return InvalidArgument("a placeholder of type ", NameOf(context.output_dtype(0)),
                         " has no value unless it is fed");
}

Status EnsureShapeShape(InferenceContext& context) {
  const auto& expected = context.attr<PartialShape>("shape");
  if (!expected.Matches(context.shape(0))) {
    return InvalidArgument("shape ", context.shape(0).ToString(), " does not match the expected ",
                           expected.ToString());
  }
  return PassThroughShape(context);
}

SchemaBuilder AddPassThrough(OpRegistry& ops, const char* name) {
  return ops.Add(name).Input("input", "T").Output("output", "T").Infer(PassThroughShape);
}

SchemaBuilder AddCall(OpRegistry& ops, const char* name) {
  return ops.Add(name)
      .Input("args", "Tin")
      .Output("output", "Tout")
      .TypeListAttr("Tin", 0)
      .TypeListAttr("Tout", 0)
      .Attr("f", {AttrKind::kFunction})
      .StringAttr("config", "")
      .StringAttr("config_proto", "")
      .StringAttr("executor_type", "");
}

}  // namespace

void RegisterBasicOps(OpRegistry& ops) {
  ops.Add("NoOp").Infer(PassThroughShape);
  ops.Add("Const")
      .Output("output", "dtype")
      .Attr("value", {AttrKind::kTensor})
      .TypeAttr("dtype", kStorableTypes)
      .Infer(ConstShape);
  ops.Add("Placeholder")
      .Output("output", "dtype")
      .TypeAttr("dtype", kAllTypes)
      .Attr("shape", {AttrKind::kShape})
      .Default(PartialShape())
      .Infer(PlaceholderShape);

  for (const char* name : {"Identity", "Snapshot", "StopGradient", "_EagerConst"}) {
    AddPassThrough(ops, name).TypeAttr("T", kAllTypes);
  }
  ops.Add("PlaceholderWithDefault")
      .Input("input", "dtype")
      .Output("output", "dtype")
      .TypeAttr("dtype", kAllTypes)
      .Attr("shape", {AttrKind::kShape})
      .Infer(PassThroughShape);
  AddPassThrough(ops, "IdentityN").TypeListAttr("T", 1);
  AddPassThrough(ops, "PreventGradient").TypeAttr("T", kAllTypes).StringAttr("message", "");
  AddPassThrough(ops, "EnsureShape")
      .Attr("shape", {AttrKind::kShape})
      .TypeAttr("T", kAllTypes)
      .Infer(EnsureShapeShape);

  AddCall(ops, "PartitionedCall");
  AddCall(ops, "StatefulPartitionedCall").Stateful();
}

}  // namespace eagerd

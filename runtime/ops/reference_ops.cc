// The reference variables of TensorFlow 1. In a function, exec/references.h replaces these ops with
// those of resource variables. No eager tensor is a reference, so they never run as themselves.
#include "runtime/ops/inference.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/variant_inputs.h"

namespace eagerd {
namespace {

Status OnlyInFunctions(InferenceContext& /*context*/) {
  return InvalidArgument("a reference variable can be used only by the nodes of a function");
}

SchemaBuilder AddOp(OpRegistry& ops, const char* name) {
  return ops.Add(name).Infer(OnlyInFunctions);
}

SchemaBuilder AddAssignment(OpRegistry& ops, const char* name, DTypeSet types) {
  return AddOp(ops, name)
      .RefInput("ref", "T")
      .Input("value", "T")
      .RefOutput("output_ref", "T")
      .TypeAttr("T", types);
}

// What tf.cond and tf.while_loop put around a variable that they update.
void AddControlFlow(OpRegistry& ops) {
  AddOp(ops, "RefSwitch")
      .RefInput("data", "T")
      .HostInput("pred", DType::kBool)
      .RefOutput("output_false", "T")
      .RefOutput("output_true", "T")
      .TypeAttr("T", kStorableTypes);
  AddOp(ops, "RefEnter")
      .RefInput("data", "T")
      .RefOutput("output", "T")
      .TypeAttr("T", kStorableTypes)
      .StringAttr("frame_name")
      .BoolAttr("is_constant", false)
      .IntAttr("parallel_iterations", 10);
  AddOp(ops, "RefIdentity")
      .RefInput("input", "T")
      .RefOutput("output", "T")
      .TypeAttr("T", kStorableTypes);
}

}  // namespace

void RegisterReferenceOps(OpRegistry& ops) {
  AddOp(ops, "VariableV2")
      .Stateful()
      .RefOutput("ref", "dtype")
      .Attr("shape", {AttrKind::kShape})
      .TypeAttr("dtype", kStorableTypes)
      .StringAttr("container", "")
      .StringAttr("shared_name", "");
  AddAssignment(ops, "Assign", kStorableTypes)
      .BoolAttr("validate_shape", true)
      .BoolAttr("use_locking", true);
  for (const char* name : {"AssignAdd", "AssignSub"}) {
    AddAssignment(ops, name, kNumberTypes).BoolAttr("use_locking", false);
  }
  AddOp(ops, "ApplyGradientDescent")
      .RefInput("var", "T")
      .Input("alpha", "T")
      .Input("delta", "T")
      .RefOutput("out", "T")
      .TypeAttr("T", kFloatTypes | kComplexTypes)
      .BoolAttr("use_locking", false);
  AddOp(ops, "IsVariableInitialized")
      .RefInput("ref", "dtype")
      .Output("is_initialized", DType::kBool)
      .TypeAttr("dtype", kStorableTypes);
  AddControlFlow(ops);
}

}  // namespace eagerd

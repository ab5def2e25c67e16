#include "runtime/exec/node_effects.h"

#include <algorithm>

#include "runtime/exec/graph.h"
#include "runtime/ops/embedding_steps.h"

namespace eagerd {
namespace {

bool IsOneOf(const BoundOp& op, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, op.name()) != names.end();
}

bool HasType(const std::vector<Operand>& operands, DType dtype) {
  return std::ranges::find(operands, dtype, &Operand::dtype) != operands.end();
}

bool NamesAFunction(const BoundOp& op) {
  return std::ranges::any_of(op.schema().attrs, [](const AttrSchema& attr) {
    return attr.type.kind == AttrKind::kFunction;
  });
}

}  // namespace

Effect EffectOf(const BoundOp& op) {
  if (IsOneOf(op, {"Assert", "VarHandleOp"})) return Effect::kNone;
  // Their state would be that of dropout between layers, and they take only one layer.
  if (IsOneOf(op, {"CudnnRNNV3", "CudnnRNNBackpropV3"})) return Effect::kNone;
  if (IsOneOf(op,
              {"RandomUniform", "RandomUniformInt", "RandomStandardNormal", "TruncatedNormal"})) {
    return Effect::kDraws;
  }
  // The work after these varies with the ids.
  if (IsOneOf(op, {kPlanEmbeddingLookup, kPlanEmbeddingUpdate})) return Effect::kUnknown;
  // A string may name a file, and some ops that read files count as stateless.
  if (NamesAFunction(op) || HasType(op.inputs(), DType::kString)) return Effect::kUnknown;
  if (ResourceInputOf(op) >= 0) {
    const bool only_reads =
        IsOneOf(op, {"ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape",
                     "VarIsInitializedOp", "DisableCopyOnRead"});
    return only_reads ? Effect::kNone : Effect::kWritesVariables;
  }
  const bool makes_resource =
      HasType(op.outputs(), DType::kResource) && !HasType(op.inputs(), DType::kResource);
  return op.schema().is_stateful || makes_resource ? Effect::kUnknown : Effect::kNone;
}

}  // namespace eagerd

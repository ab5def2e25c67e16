// Lookups in, and updates of, a table whose rows are spread over several variables. Each runs as a
// function, whose steps check the variables and the ids: see exec/embedding_graph.h.
#include "runtime/ops/embedding_table.h"
#include "runtime/ops/inference.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

Status CheckBatch(InferenceContext& context) {
  context.DeferToKernel();
  EAGERD_RETURN_IF_ERROR(context.RequireRank(0, 2));
  return context.RequireSameShape(0, 1);
}

Status LookupShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(BlameTable(CheckBatch(context), context.op()));
  const VariableState* const first = context.variable(2);
  if (first == nullptr || !first->shape || first->shape->rank() != 2) return OkStatus();
  return context.SetOutputDims(0, {context.shape(0).dim(0), first->shape->dim(1)});
}

Status CheckUpdate(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(CheckBatch(context));
  EAGERD_RETURN_IF_ERROR(context.RequireRank(2, 2));
  if (context.shape(2).dim(0) != context.shape(0).dim(0)) {
    return InvalidArgument(context.Describe(2), " has shape ", context.shape(2).ToString(),
                           ", but the batch has ", context.shape(0).dim(0), " samples");
  }
  for (int input = 3; context.dtype(input) != DType::kResource; ++input) {
    EAGERD_RETURN_IF_ERROR(context.RequireRank(input, 0));
  }
  return OkStatus();
}

Status UpdateShape(InferenceContext& context) {
  return BlameTable(CheckUpdate(context), context.op());
}

SchemaBuilder AddEmbeddingOp(OpRegistry& ops, const char* name,
                             std::initializer_list<const char*> floats) {
  SchemaBuilder op = ops.Add(name).Stateful().Extension().SpansDevices();
  op.HostInput("ids", "Tindices").HostInput("weights", DType::kFloat32);
  for (const char* input : floats) op.Input(input, DType::kFloat32);
  return op.Input("shards", DType::kResource, "N")
      .IntAttr("N")
      .AtLeast(1)
      .TypeAttr("Tindices", kIndexTypes);
}

}  // namespace

void RegisterEmbeddingOps(OpRegistry& ops) {
  AddEmbeddingOp(ops, "ShardedEmbeddingLookup", {})
      .Output("output", DType::kFloat32)
      .Infer(LookupShape);
  AddEmbeddingOp(ops, "ShardedEmbeddingApplySgd", {"gradient", "learning_rate"}).Infer(UpdateShape);
  AddEmbeddingOp(ops, "ShardedEmbeddingApplyAdagrad", {"gradient", "learning_rate", "epsilon"})
      .Input("accumulators", DType::kResource, "N")
      .Infer(UpdateShape);
}

}  // namespace eagerd

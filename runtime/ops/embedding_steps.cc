#include "runtime/ops/embedding_steps.h"

#include "runtime/ops/inference.h"

namespace eagerd {
namespace {

int NumShards(const InferenceContext& context) { return context.attr<int64_t>("N"); }

int64_t WidthOf(InferenceContext& context) { return context.value(kStepWidth)->IntAt(0); }

// Its checks are the work of its kernel.
Status PlanShape(InferenceContext& context) {
  context.DeferToKernel();
  return OkStatus();
}

Status CombineShape(InferenceContext& context) {
  const int shards = NumShards(context);
  for (int shard = 0; shard < shards; ++shard) {
    const auto segments = context.value(kStepLists + shard)->elements<const int64_t>();
    const Dims planned = {segments.empty() ? 0 : segments.back() + 1, WidthOf(context)};
    if (context.shape(kStepLists + shards + shard).dims() != planned) {
      return Aborted("shard ", shard, " was given another shape during the lookup");
    }
  }
  return context.SetOutputDims(0, {context.shape(kStepSlots).dim(0), WidthOf(context)});
}

Status SpreadShape(InferenceContext& context) {
  const int gradient = kStepLists + NumShards(context);
  const int64_t width = WidthOf(context);
  if (context.shape(gradient).dim(1) != width) {
    return InvalidArgument(context.Describe(gradient), " has shape ",
                           context.shape(gradient).ToString(), ", but the table's rows have ",
                           width, " elements");
  }
  for (int shard = 0; shard < NumShards(context); ++shard) {
    const int64_t rows = context.shape(kStepLists + shard).dim(0);
    EAGERD_RETURN_IF_ERROR(context.SetOutputDims(shard, {rows, width}));
  }
  return OkStatus();
}

SchemaBuilder AddPlan(OpRegistry& steps, const char* name) {
  return steps.Add(name)
      .HostInput("ids", "Tindices")
      .HostInput("shard_shapes", DType::kInt64, "N")
      .HostInput("accumulator_shapes", DType::kInt64, "M")
      .Output("slots", DType::kInt64)
      .Output("width", DType::kInt64)
      .Output("totals", DType::kInt64)
      .Output("rows", DType::kInt64, "N")
      .IntAttr("N")
      .IntAttr("M")
      .TypeAttr("Tindices", kIndexTypes)
      .Infer(PlanShape);
}

SchemaBuilder AddStepAfterPlan(OpRegistry& steps, const char* name, const char* lists) {
  return steps.Add(name)
      .Input("slots", DType::kInt64)
      .Input("weights", DType::kFloat32)
      .HostInput("width", DType::kInt64)
      .HostInput(lists, DType::kInt64, "N")
      .IntAttr("N");
}

}  // namespace

const OpRegistry& EmbeddingSteps() {
  static const OpRegistry* const registry = [] {
    auto* steps = new OpRegistry;
    AddPlan(*steps, kPlanEmbeddingUpdate);
    AddPlan(*steps, kPlanEmbeddingLookup)
        .HostInput("weights", DType::kFloat32)
        .Output("gains", DType::kFloat32, "N")
        .Output("segments", DType::kInt64, "N")
        .Output("slot_weights", DType::kFloat32);
    AddStepAfterPlan(*steps, kCombineEmbedding, "segments")
        .Input("matrices", DType::kFloat32, "N")
        .Output("sums", DType::kFloat32)
        .Infer(CombineShape);
    AddStepAfterPlan(*steps, kSpreadEmbeddingGradient, "rows")
        .Input("gradient", DType::kFloat32)
        .Output("matrices", DType::kFloat32, "N")
        .Infer(SpreadShape);
    return steps;
  }();
  return *registry;
}

}  // namespace eagerd

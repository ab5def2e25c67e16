// Saving and restoring tensors. Only the worker can tell what the files hold, or whether they can
// be written.
#include "runtime/core/tensor_slice.h"
#include "runtime/ops/inference.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

constexpr int kPrefix = 0;
constexpr int kNames = 1;
constexpr int kSlices = 2;
constexpr int kFirstTensor = 3;

// One for each tensor, or none at all if they are unknown.
StatusOr<std::vector<std::optional<TensorSlice>>> CheckNamesAndSlices(InferenceContext& context) {
  context.DeferToKernel();
  if (context.shape(kPrefix).num_elements() != 1) {
    return InvalidArgument(context.Describe(kPrefix), " must be one string, but has shape ",
                           context.shape(kPrefix).ToString());
  }
  const auto& dtypes = context.attr<std::vector<DType>>("dtypes");
  for (int input : {kNames, kSlices}) {
    EAGERD_RETURN_IF_ERROR(context.RequireRank(input, 1));
    if (context.shape(input).dim(0) != dtypes.size()) {
      return InvalidArgument(context.Describe(input), " has ", context.shape(input).dim(0),
                             " elements, but there are ", dtypes.size(), " tensors");
    }
  }
  for (DType dtype : dtypes) {
    if (dtype == DType::kResource) return InvalidArgument("a checkpoint cannot hold a resource");
  }
  std::vector<std::optional<TensorSlice>> slices;
  if (const Tensor* texts = context.value(kSlices)) {
    for (const StringElement& text : texts->elements<StringElement>()) {
      EAGERD_ASSIGN_OR_RETURN(slices.emplace_back(), TensorSlice::Parse(text.view()));
    }
  }
  return slices;
}

Status SaveShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const auto slices, CheckNamesAndSlices(context));
  for (int i = 0; i < slices.size(); ++i) {
    const Shape& shape = context.shape(kFirstTensor + i);
    if (slices[i] && slices[i]->shape() != shape) {
      return InvalidArgument("tensor ", i, " has shape ", shape.ToString(),
                             ", but its slice has shape ", slices[i]->shape().ToString());
    }
  }
  return OkStatus();
}

Status RestoreShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const auto slices, CheckNamesAndSlices(context));
  for (int i = 0; i < slices.size(); ++i) {
    if (slices[i]) context.SetOutput(i, slices[i]->shape());
  }
  return OkStatus();
}

Status MergeShape(InferenceContext& context) {
  context.DeferToKernel();
  EAGERD_RETURN_IF_ERROR(context.RequireRank(0, 1));
  return context.RequireRank(1, 0);
}

SchemaBuilder AddTensorsOp(OpRegistry& ops, const char* name) {
  return ops.Add(name)
      .Stateful()
      .HostInput("prefix", DType::kString)
      .HostInput("tensor_names", DType::kString)
      .HostInput("shape_and_slices", DType::kString)
      .TypeListAttr("dtypes", 1);
}

}  // namespace

void RegisterCheckpointOps(OpRegistry& ops) {
  AddTensorsOp(ops, "SaveV2").Input("tensors", "dtypes").Infer(SaveShape);
  AddTensorsOp(ops, "RestoreV2").Output("tensors", "dtypes").Infer(RestoreShape);
  ops.Add("MergeV2Checkpoints")
      .Stateful()
      .HostInput("checkpoint_prefixes", DType::kString)
      .HostInput("destination_prefix", DType::kString)
      .BoolAttr("delete_old_dirs", true)
      .BoolAttr("allow_missing_files", false)
      .Infer(MergeShape);
}

}  // namespace eagerd

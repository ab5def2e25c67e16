// Decoders of connectionist temporal classification, from logits of shape [time, batch, classes].
#include "runtime/ops/inference.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

// The outputs are the indices of each path, their labels, their dense shapes, and the scores.
Status DecoderShape(InferenceContext& context) {
  context.DeferToKernel();
  EAGERD_RETURN_IF_ERROR(context.RequireRank(0, 3));
  EAGERD_RETURN_IF_ERROR(context.RequireRank(1, 1));
  const Shape& logits = context.shape(0);
  if (logits.num_elements() == 0) {
    return InvalidArgument(context.Describe(0), " of shape ", logits.ToString(), " is empty");
  }
  const int64_t batch = logits.dim(1);
  if (context.shape(1).dim(0) != batch) {
    return FailedPrecondition("there are ", batch, " sequences, but ", context.shape(1).dim(0),
                              " lengths");
  }
  const Tensor* lengths = context.value(1);
  for (int64_t i = 0; lengths != nullptr && i < batch; ++i) {
    if (lengths->IntAt(i) > logits.dim(0)) {
      return FailedPrecondition("sequence ", i, " has length ", lengths->IntAt(i),
                                ", but there are logits for ", logits.dim(0), " steps");
    }
  }
  const int paths = context.num_outputs() / 3;
  for (int i = 0; i < paths; ++i) EAGERD_RETURN_IF_ERROR(context.SetOutputDims(2 * paths + i, {2}));
  return context.SetOutputDims(3 * paths, {batch, paths});
}

Status GreedyShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(DecoderShape(context));
  const int64_t classes = context.shape(0).dim(2);
  const auto blank = context.attr<int64_t>("blank_index");
  if (blank >= -classes && blank < classes) return OkStatus();
  return InvalidArgument("attribute 'blank_index' is ", blank, ", which is not in [", -classes,
                         ", ", classes, ")");
}

Status BeamSearchShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(DecoderShape(context));
  const auto width = context.attr<int64_t>("beam_width");
  const auto paths = context.attr<int64_t>("top_paths");
  if (paths <= width) return OkStatus();
  return InvalidArgument("a beam of width ", width, " cannot give ", paths, " paths");
}

SchemaBuilder AddDecoder(OpRegistry& ops, const char* name, const char* paths_attr) {
  return ops.Add(name)
      .Input("inputs", "T")
      .Input("sequence_length", DType::kInt32)
      .Output("decoded_indices", DType::kInt64, paths_attr)
      .Output("decoded_values", DType::kInt64, paths_attr)
      .Output("decoded_shape", DType::kInt64, paths_attr)
      .Output("log_probability", "T");
}

}  // namespace

void RegisterCtcOps(OpRegistry& ops) {
  constexpr DTypeSet kLogitTypes = kFloatTypes - kHalfTypes;
  AddDecoder(ops, "CTCGreedyDecoder", "")
      .BoolAttr("merge_repeated", false)
      .IntAttr("blank_index", -1)
      .TypeAttr("T", kLogitTypes, DType::kFloat32)
      .Infer(GreedyShape);
  AddDecoder(ops, "CTCBeamSearchDecoder", "top_paths")
      .IntAttr("beam_width")
      .AtLeast(1)
      .IntAttr("top_paths")
      .AtLeast(1)
      .BoolAttr("merge_repeated", true)
      .TypeAttr("T", kLogitTypes, DType::kFloat32)
      .Infer(BeamSearchShape);
}

}  // namespace eagerd

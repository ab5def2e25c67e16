// Ops that permute the elements of one tensor in ways that no single strided view describes.
#include "runtime/ops/nn_format.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/shape_inputs.h"

namespace eagerd {
namespace {

Status RollShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(0, 1));
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtMost(1, 1));
  EAGERD_RETURN_IF_ERROR(context.RequireSameShape(1, 2));
  const Tensor* axes = context.value(2);
  for (int64_t i = 0; axes != nullptr && i < axes->num_elements(); ++i) {
    EAGERD_RETURN_IF_ERROR(NormalizeAxis(axes->IntAt(i), context.shape(0).rank()).status());
  }
  return UnchangedShape(context);
}

Status ReverseSequenceShape(InferenceContext& context) {
  const Shape& shape = context.shape(0);
  const int64_t sequence = context.attr<int64_t>("seq_dim");
  const int64_t batch = context.attr<int64_t>("batch_dim");
  if (std::min(sequence, batch) < 0 || std::max(sequence, batch) >= shape.rank() ||
      sequence == batch) {
    return InvalidArgument("attributes 'seq_dim' and 'batch_dim' are ", sequence, " and ", batch,
                           ", but must be different axes in [0, ", shape.rank(), ")");
  }
  EAGERD_RETURN_IF_ERROR(RequireDims(context, 1, {shape.dim(batch)}));
  EAGERD_ASSIGN_OR_RETURN(const int64_t too_long, AddSizes(shape.dim(sequence), 1));
  EAGERD_RETURN_IF_ERROR(context.RequireIndicesBelow(1, too_long));
  return UnchangedShape(context);
}

// Pixels are joined into blocks, whose channels are those of them all; or blocks are split.
template <bool kToDepth>
Status PixelBlockShape(InferenceContext& context) {
  if (context.attr<std::string>("data_format") == "NCHW_VECT_C") {
    return NotFound("there is no kernel for NCHW_VECT_C, the format of quantized types");
  }
  EAGERD_RETURN_IF_ERROR(context.RequireRank(0, 4));
  const int64_t side = context.attr<int64_t>("block_size");
  EAGERD_ASSIGN_OR_RETURN(const int64_t area, MultiplySizes(side, side));
  Dims dims = context.shape(0).dims();
  for (int axis = 1; axis < 4; ++axis) {
    const bool is_depth = axis == ChannelAxis(context.op(), 4);
    const int64_t factor = is_depth ? area : side;
    if (is_depth == kToDepth) {
      EAGERD_ASSIGN_OR_RETURN(dims[axis], MultiplySizes(dims[axis], factor));
    } else if (dims[axis] % factor == 0) {
      dims[axis] /= factor;
    } else {
      return InvalidArgument("blocks of size ", side, " need axis ", axis, " of shape ",
                             context.shape(0).ToString(), " to be a multiple of ", factor);
    }
  }
  return context.SetOutputDims(0, dims);
}

}  // namespace

void RegisterRearrangeOps(OpRegistry& ops) {
  const auto add = [&](const char* name) {
    return ops.Add(name).Input("input", "T").Output("output", "T");
  };
  add("Roll")
      .HostInput("shift", "Tshift")
      .HostInput("axis", "Taxis")
      .TypeAttr("T", kAllTypes)
      .TypeAttr("Tshift", kIndexTypes)
      .TypeAttr("Taxis", kIndexTypes)
      .Infer(RollShape);
  add("ReverseSequence")
      .Input("seq_lengths", "Tlen")
      .IntAttr("seq_dim")
      .IntAttr("batch_dim", 0)
      .TypeAttr("T", kValueTypes)
      .TypeAttr("Tlen", kIndexTypes, DType::kInt64)
      .Infer(ReverseSequenceShape);
  for (const auto& [name, shape_function] : {std::pair("SpaceToDepth", &PixelBlockShape<true>),
                                             {"DepthToSpace", PixelBlockShape<false>}}) {
    add(name)
        .TypeAttr("T", kAllTypes)
        .IntAttr("block_size")
        .AtLeast(2)
        .StringAttr("data_format", "NHWC")
        .OneOf({"NHWC", "NCHW", "NCHW_VECT_C"})
        .Infer(shape_function);
  }
}

}  // namespace eagerd

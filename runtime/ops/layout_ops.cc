// Ops that reorder, repeat or pad the elements of one tensor.
#include <algorithm>
#include <bitset>

#include "runtime/ops/coordinates.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/shape_inputs.h"

namespace eagerd {
namespace {

// The second input names axes of the first, none of them twice. Empty if it is unknown.
StatusOr<std::optional<Dims>> DistinctAxes(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireAxisVector(context, 1));
  const Tensor* listed = context.value(1);
  if (listed == nullptr) return std::nullopt;
  Dims axes = listed->ToInts();
  std::bitset<kMaxRank> seen;
  for (int64_t& axis : axes) {
    EAGERD_ASSIGN_OR_RETURN(axis, NormalizeAxis(axis, context.shape(0).rank()));
    if (seen[axis]) return InvalidArgument(context.Describe(1), " names axis ", axis, " twice");
    seen.set(axis);
  }
  return axes;
}

Status TransposeShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireDims(context, 1, {context.shape(0).rank()}));
  EAGERD_ASSIGN_OR_RETURN(const std::optional<Dims> order, DistinctAxes(context));
  if (!order) return OkStatus();
  Dims dims;
  for (int64_t axis : *order) dims.push_back(context.shape(0).dim(axis));
  return context.SetOutputDims(0, dims);
}

Status ReverseShape(InferenceContext& context) {
  // As in TensorFlow, the axes of a scalar or an empty tensor are not looked at.
  if (context.shape(0).rank() > 0 && context.shape(0).num_elements() > 0) {
    EAGERD_RETURN_IF_ERROR(DistinctAxes(context).status());
  }
  return UnchangedShape(context);
}

Status BroadcastToShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(SetOutputFromShapeInput(context, 1));
  const std::optional<Shape>& output = context.outputs()[0].shape;
  if (!output) return OkStatus();
  const StatusOr<Dims> common = BroadcastDims(context.shape(0).dims(), output->dims());
  if (common.ok() && *common == output->dims()) return OkStatus();
  return InvalidArgument("shape ", context.shape(0).ToString(), " cannot be broadcast to ",
                         output->ToString());
}

Status TileShape(InferenceContext& context) {
  Dims dims = context.shape(0).dims();
  EAGERD_RETURN_IF_ERROR(RequireDims(context, 1, {context.shape(0).rank()}));
  EAGERD_RETURN_IF_ERROR(RequireAtLeast(context, 1, 0));
  const Tensor* multiples = context.value(1);
  if (multiples == nullptr) return OkStatus();
  for (int axis = 0; axis < dims.size(); ++axis) {
    EAGERD_ASSIGN_OR_RETURN(dims[axis], MultiplySizes(dims[axis], multiples->IntAt(axis)));
  }
  return context.SetOutputDims(0, dims);
}

// The input holds a margin before and after each of some axes. Gives the sum for each axis, or
// nothing if they are unknown.
StatusOr<std::optional<Dims>> TotalMargins(InferenceContext& context, int input, int64_t axes) {
  EAGERD_RETURN_IF_ERROR(RequireDims(context, input, {axes, 2}));
  EAGERD_RETURN_IF_ERROR(RequireAtLeast(context, input, 0));
  const Tensor* margins = context.value(input);
  if (margins == nullptr) return std::nullopt;
  Dims totals(axes);
  for (int i = 0; i < axes; ++i) {
    EAGERD_ASSIGN_OR_RETURN(totals[i], AddSizes(margins->IntAt(2 * i), margins->IntAt(2 * i + 1)));
  }
  return totals;
}

Status PadShape(InferenceContext& context) {
  if (context.num_inputs() > 2) EAGERD_RETURN_IF_ERROR(context.RequireRank(2, 0));
  Dims dims = context.shape(0).dims();
  EAGERD_ASSIGN_OR_RETURN(const auto margins, TotalMargins(context, 1, dims.size()));
  if (!margins) return OkStatus();
  for (int axis = 0; axis < dims.size(); ++axis) {
    EAGERD_ASSIGN_OR_RETURN(dims[axis], AddSizes(dims[axis], (*margins)[axis]));
  }
  return context.SetOutputDims(0, dims);
}

// The margins mirror an interior of `dims`, with its edges if the mode is SYMMETRIC. They are
// known.
Status RequireMirrorable(InferenceContext& context, DimSpan dims) {
  const auto& mode = context.attr<std::string>("mode");
  const Tensor& margins = *context.value(1);
  for (int i = 0; i < margins.num_elements(); ++i) {
    if (margins.IntAt(i) > dims[i / 2] - (mode == "REFLECT" ? 1 : 0)) {
      return InvalidArgument("a margin of ", margins.IntAt(i), " is too wide for axis ", i / 2,
                             " of shape ", DimsToString(dims), " in mode ", mode);
    }
  }
  return OkStatus();
}

Status MirrorPadShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(PadShape(context));
  return context.outputs()[0].shape ? RequireMirrorable(context, context.shape(0).dims())
                                    : OkStatus();
}

Status MirrorPadGradShape(InferenceContext& context) {
  Dims dims = context.shape(0).dims();
  EAGERD_ASSIGN_OR_RETURN(const auto margins, TotalMargins(context, 1, dims.size()));
  if (!margins) return OkStatus();
  for (int axis = 0; axis < dims.size(); ++axis) {
    dims[axis] -= (*margins)[axis];
    if (dims[axis] <= 0) {
      return InvalidArgument("the margins leave nothing of axis ", axis, " of shape ",
                             context.shape(0).ToString());
    }
  }
  EAGERD_RETURN_IF_ERROR(RequireMirrorable(context, dims));
  return context.SetOutputDims(0, dims);
}

// How the axes after the batch are cut into blocks.
struct Blocking {
  Shape block;
  Dims margins;
};

StatusOr<std::optional<Blocking>> ReadBlocking(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireAxisVector(context, 1));
  const int axes = context.shape(1).dim(0);
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(0, 1 + axes));
  EAGERD_RETURN_IF_ERROR(RequireAtLeast(context, 1, 1));
  EAGERD_ASSIGN_OR_RETURN(const auto margins, TotalMargins(context, 2, axes));
  if (!margins || context.value(1) == nullptr) return std::nullopt;
  EAGERD_ASSIGN_OR_RETURN(Shape block, Shape::Create(context.value(1)->ToInts()));
  return Blocking{std::move(block), *margins};
}

Status SpaceToBatchShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const auto blocking, ReadBlocking(context));
  if (!blocking) return OkStatus();
  Dims dims = context.shape(0).dims();
  EAGERD_ASSIGN_OR_RETURN(dims[0], MultiplySizes(dims[0], blocking->block.num_elements()));
  for (int i = 0; i < blocking->block.rank(); ++i) {
    EAGERD_ASSIGN_OR_RETURN(const int64_t padded, AddSizes(dims[i + 1], blocking->margins[i]));
    if (padded % blocking->block.dim(i) != 0) {
      return InvalidArgument("the padded size ", padded, " of axis ", i + 1,
                             " is no multiple of its block size ", blocking->block.dim(i));
    }
    dims[i + 1] = padded / blocking->block.dim(i);
  }
  return context.SetOutputDims(0, dims);
}

Status BatchToSpaceShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const auto blocking, ReadBlocking(context));
  if (!blocking) return OkStatus();
  Dims dims = context.shape(0).dims();
  if (dims[0] % blocking->block.num_elements() != 0) {
    return InvalidArgument("the batch size ", dims[0], " is no multiple of the size of a block ",
                           blocking->block.ToString());
  }
  dims[0] /= blocking->block.num_elements();
  for (int i = 0; i < blocking->block.rank(); ++i) {
    EAGERD_ASSIGN_OR_RETURN(const int64_t size, MultiplySizes(dims[i + 1], blocking->block.dim(i)));
    if (blocking->margins[i] > size) {
      return InvalidArgument("cannot crop ", blocking->margins[i], " from the size ", size,
                             " of axis ", i + 1);
    }
    dims[i + 1] = size - blocking->margins[i];
  }
  return context.SetOutputDims(0, dims);
}

// An op on "input" that one tensor of integers steers.
SchemaBuilder AddSteered(OpRegistry& ops, const char* name, const char* arg, const char* type,
                         DTypeSet types = kAllTypes) {
  return ops.Add(name)
      .Input("input", "T")
      .HostInput(arg, type)
      .Output("output", "T")
      .TypeAttr("T", types)
      .TypeAttr(type, kIndexTypes, DType::kInt32);
}

SchemaBuilder AddMirrorOp(OpRegistry& ops, const char* name, DTypeSet types) {
  return AddSteered(ops, name, "paddings", "Tpaddings", types)
      .StringAttr("mode")
      .OneOf({"REFLECT", "SYMMETRIC"});
}

SchemaBuilder AddBlockOp(OpRegistry& ops, const char* name, const char* arg, const char* type) {
  return AddSteered(ops, name, "block_shape", "Tblock_shape")
      .HostInput(arg, type)
      .TypeAttr(type, kIndexTypes, DType::kInt32);
}

}  // namespace

void RegisterLayoutOps(OpRegistry& ops) {
  for (const char* name : {"Transpose", "ConjugateTranspose"}) {
    ops.Add(name)
        .Input("x", "T")
        .HostInput("perm", "Tperm")
        .Output("y", "T")
        .TypeAttr("T", kAllTypes)
        .TypeAttr("Tperm", kIndexTypes, DType::kInt32)
        .Infer(TransposeShape);
  }
  ops.Add("ReverseV2")
      .Input("tensor", "T")
      .HostInput("axis", "Tidx")
      .Output("output", "T")
      .TypeAttr("Tidx", kIndexTypes, DType::kInt32)
      .TypeAttr("T", kAllTypes)
      .Infer(ReverseShape);
  AddSteered(ops, "BroadcastTo", "shape", "Tidx").Infer(BroadcastToShape);
  AddSteered(ops, "Tile", "multiples", "Tmultiples").Infer(TileShape);
  AddSteered(ops, "Pad", "paddings", "Tpaddings").Infer(PadShape);
  AddSteered(ops, "PadV2", "paddings", "Tpaddings").Input("constant_values", "T").Infer(PadShape);
  AddMirrorOp(ops, "MirrorPad", kValueTypes).Infer(MirrorPadShape);
  AddMirrorOp(ops, "MirrorPadGrad", kNumberTypes).Infer(MirrorPadGradShape);
  AddBlockOp(ops, "SpaceToBatchND", "paddings", "Tpaddings").Infer(SpaceToBatchShape);
  AddBlockOp(ops, "BatchToSpaceND", "crops", "Tcrops").Infer(BatchToSpaceShape);
}

}  // namespace eagerd

// Ops that cut tensors apart and join them.
#include <algorithm>

#include "runtime/ops/registry.h"
#include "runtime/ops/shape_inputs.h"
#include "runtime/ops/strided_slice.h"
#include "runtime/ops/variable_inputs.h"

namespace eagerd {
namespace {

// Programs slice and join shapes. Working out such results here spares a client the wait for them.
bool LooksLikeShape(DType dtype, DimSpan dims) {
  constexpr int64_t kLongest = 16;
  return kIndexTypes.contains(dtype) && (dims.empty() || (dims.size() == 1 && dims[0] <= kLongest));
}

Status SetFolded(InferenceContext& context, DimSpan dims, DimSpan values) {
  EAGERD_ASSIGN_OR_RETURN(Tensor tensor, Tensor::FromInts(context.output_dtype(0), dims, values));
  context.SetOutputValue(0, std::move(tensor));
  return OkStatus();
}

// The pieces are the inputs in [begin, end).
Status SetJoined(InferenceContext& context, int begin, int end, DimSpan dims) {
  if (!LooksLikeShape(context.output_dtype(0), dims)) return context.SetOutputDims(0, dims);
  Dims values;
  for (int i = begin; i < end; ++i) {
    const Tensor* piece = context.value_if_at_hand(i);
    if (piece == nullptr) return context.SetOutputDims(0, dims);
    for (int64_t value : piece->ToInts()) values.push_back(value);
  }
  return SetFolded(context, dims, values);
}

Status SetSliced(InferenceContext& context, const StridedSlice& slice) {
  const Tensor* whole = context.value_if_at_hand(0);
  if (whole == nullptr || slice.ranges.size() != 1 ||
      !LooksLikeShape(whole->dtype(), whole->shape().dims())) {
    return context.SetOutputDims(0, slice.dims);
  }
  const AxisRange& range = slice.ranges[0];
  Dims values;
  for (int i = 0; i < range.size; ++i) values.push_back(whole->IntAt(range.start + i * range.step));
  return SetFolded(context, slice.dims, values);
}

Status SetAllOutputs(InferenceContext& context, DimSpan dims) {
  EAGERD_ASSIGN_OR_RETURN(const Shape shape, Shape::Create(dims));
  for (int i = 0; i < context.num_outputs(); ++i) context.SetOutput(i, shape);
  return OkStatus();
}

Status PackShape(InferenceContext& context) {
  for (int i = 1; i < context.num_inputs(); ++i) {
    EAGERD_RETURN_IF_ERROR(context.RequireSameShape(0, i));
  }
  Dims dims = context.shape(0).dims();
  EAGERD_ASSIGN_OR_RETURN(const int axis,
                          NormalizeAxis(context.attr<int64_t>("axis"), dims.size() + 1));
  dims.insert(dims.begin() + axis, context.num_inputs());
  return SetJoined(context, 0, context.num_inputs(), dims);
}

Status UnpackShape(InferenceContext& context) {
  Dims dims = context.shape(0).dims();
  EAGERD_ASSIGN_OR_RETURN(const int axis,
                          NormalizeAxis(context.attr<int64_t>("axis"), dims.size()));
  if (dims[axis] != context.num_outputs()) {
    return InvalidArgument("attribute 'num' is ", context.num_outputs(), ", but axis ", axis,
                           " of shape ", DimsToString(dims), " has another size");
  }
  dims.erase(dims.begin() + axis);
  return SetAllOutputs(context, dims);
}

// The axis is in the first input or in the last.
template <bool kAxisFirst>
Status ConcatShape(InferenceContext& context) {
  const int begin = kAxisFirst ? 1 : 0;
  const int end = begin + context.num_inputs() - 1;
  const int axis_input = kAxisFirst ? 0 : end;
  EAGERD_RETURN_IF_ERROR(RequireOneElement(context, axis_input));
  const Tensor* position = context.value(axis_input);
  if (position == nullptr) return OkStatus();
  Dims dims = context.shape(begin).dims();
  EAGERD_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(position->IntAt(0), dims.size()));
  int64_t total = 0;
  for (int i = begin; i < end; ++i) {
    const Shape& piece = context.shape(i);
    if (piece.rank() == dims.size()) dims[axis] = piece.dim(axis);
    if (piece.dims() != dims) {
      return InvalidArgument("shapes ", context.shape(begin).ToString(), " and ", piece.ToString(),
                             " differ outside axis ", axis);
    }
    EAGERD_ASSIGN_OR_RETURN(total, AddSizes(total, dims[axis]));
  }
  dims[axis] = total;
  return SetJoined(context, begin, end, dims);
}

Status SplitShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRank(0, 0));
  const Tensor* position = context.value(0);
  if (position == nullptr) return OkStatus();
  Dims dims = context.shape(1).dims();
  EAGERD_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(position->IntAt(0), dims.size()));
  if (dims[axis] % context.num_outputs() != 0) {
    return InvalidArgument("axis ", axis, " of shape ", DimsToString(dims), " does not split into ",
                           context.num_outputs(), " equal parts");
  }
  dims[axis] /= context.num_outputs();
  return SetAllOutputs(context, dims);
}

Status SplitVShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireDims(context, 1, {context.num_outputs()}));
  if (context.shape(2).num_elements() != 1) return context.RequireRank(2, 0);
  const Tensor* sizes = context.value(1);
  const Tensor* position = context.value(2);
  if (sizes == nullptr || position == nullptr) return OkStatus();
  Dims dims = context.shape(0).dims();
  EAGERD_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(position->IntAt(0), dims.size()));
  int64_t rest = dims[axis];
  bool has_open_size = false;
  for (int64_t size : sizes->ToInts()) {
    if (size == -1 && !std::exchange(has_open_size, true)) continue;
    if (size < 0) {
      return InvalidArgument(context.Describe(1), " holds ", size, "; only one size may be -1");
    }
    if (rest >= 0) rest -= size;
  }
  if (has_open_size ? rest < 0 : rest != 0) {
    return InvalidArgument(context.Describe(1), " does not add up to the size ", dims[axis],
                           " of axis ", axis);
  }
  for (int i = 0; i < context.num_outputs(); ++i) {
    dims[axis] = sizes->IntAt(i) == -1 ? rest : sizes->IntAt(i);
    EAGERD_RETURN_IF_ERROR(context.SetOutputDims(i, dims));
  }
  return OkStatus();
}

Status SliceShape(InferenceContext& context) {
  const Shape& whole = context.shape(0);
  EAGERD_RETURN_IF_ERROR(RequireDims(context, 1, {whole.rank()}));
  EAGERD_RETURN_IF_ERROR(RequireDims(context, 2, {whole.rank()}));
  const Tensor* begin = context.value(1);
  const Tensor* sizes = context.value(2);
  if (begin == nullptr || sizes == nullptr) return OkStatus();
  StridedSlice slice;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const int64_t start = begin->IntAt(axis);
    const int64_t size = sizes->IntAt(axis);
    if (start < 0 || start > whole.dim(axis) || size < -1 || size > whole.dim(axis) - start) {
      return InvalidArgument("a slice of size ", size, " from ", start, " does not fit in axis ",
                             axis, " of shape ", whole.ToString());
    }
    slice.dims.push_back(size == -1 ? whole.dim(axis) - start : size);
    slice.ranges.push_back({start, slice.dims.back(), 1});
  }
  return SetSliced(context, slice);
}

// The slice of `whole` that inputs 1 to 3 select; empty if they are unknown.
StatusOr<std::optional<StridedSlice>> ReadSlice(InferenceContext& context, const Shape& whole) {
  EAGERD_RETURN_IF_ERROR(RequireAxisVector(context, 1));
  EAGERD_RETURN_IF_ERROR(context.RequireSameShape(1, 2));
  EAGERD_RETURN_IF_ERROR(context.RequireSameShape(1, 3));
  const Tensor* begin = context.value(1);
  const Tensor* end = context.value(2);
  const Tensor* strides = context.value(3);
  if (begin == nullptr || end == nullptr || strides == nullptr) return std::nullopt;
  EAGERD_ASSIGN_OR_RETURN(StridedSlice slice,
                          StridedSlice::Resolve(context.op(), whole, *begin, *end, *strides));
  return slice;
}

Status StridedSliceShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const auto slice, ReadSlice(context, context.shape(0)));
  return slice ? SetSliced(context, *slice) : OkStatus();
}

Status StridedSliceGradShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(SetOutputFromShapeInput(context, 0));
  const std::optional<Shape>& whole = context.outputs()[0].shape;
  if (!whole) return OkStatus();
  EAGERD_ASSIGN_OR_RETURN(const auto slice, ReadSlice(context, *whole));
  return slice ? RequireDims(context, 4, slice->dims) : OkStatus();
}

// The last input is broadcast to the slice, and may have more leading axes of size 1.
Status CheckSliceAssignment(InferenceContext& context, const Shape& whole) {
  EAGERD_ASSIGN_OR_RETURN(const auto slice, ReadSlice(context, whole));
  if (!slice || std::ranges::count(slice->dims, 0) > 0) return OkStatus();
  const DimSpan value = WithoutLeadingOnes(context.shape(4).dims());
  const StatusOr<Dims> common = BroadcastDims(value, slice->dims);
  if (common.ok() && *common == slice->dims) return OkStatus();
  return InvalidArgument(context.Describe(4), " of shape ", context.shape(4).ToString(),
                         " cannot be broadcast to a slice of shape ", DimsToString(slice->dims));
}

Status SliceUpdateShape(InferenceContext& context) {
  context.SetOutput(0, context.shape(0));
  return CheckSliceAssignment(context, context.shape(0));
}

Status SliceAssignShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireStatelessValue(context, 4));
  EAGERD_ASSIGN_OR_RETURN(const Shape* whole, context.LookUpVariable(0, context.dtype(4)));
  return whole == nullptr ? OkStatus() : CheckSliceAssignment(context, *whole);
}

// What the ops on a strided slice have after their first input.
SchemaBuilder AddSliceSpec(SchemaBuilder op, DTypeSet index_types) {
  for (const char* arg : {"begin", "end", "strides"}) op.HostInput(arg, "Index");
  op.TypeAttr("T", kAllTypes).TypeAttr("Index", index_types);
  for (const char* mask :
       {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"}) {
    op.IntAttr(mask, 0);
  }
  return op;
}

// Any start will do: the kernel moves the block to the nearest place where it fits.
Status BlockUpdateShape(InferenceContext& context) {
  const Shape& whole = context.shape(0);
  const Shape& block = context.shape(1);
  EAGERD_RETURN_IF_ERROR(RequireDims(context, 2, {whole.rank()}));
  if (!std::ranges::equal(block.dims(), whole.dims(), std::less_equal())) {
    return InvalidArgument("an update of shape ", block.ToString(), " does not fit in shape ",
                           whole.ToString());
  }
  return UnchangedShape(context);
}

}  // namespace

void RegisterSliceOps(OpRegistry& ops) {
  ops.Add("Pack")
      .Input("values", "T", "N")
      .Output("output", "T")
      .IntAttr("N")
      .AtLeast(1)
      .TypeAttr("T", kAllTypes)
      .IntAttr("axis", 0)
      .Infer(PackShape);
  ops.Add("Unpack")
      .Input("value", "T")
      .Output("output", "T", "num")
      .IntAttr("num")
      .AtLeast(0)
      .TypeAttr("T", kAllTypes)
      .IntAttr("axis", 0)
      .Infer(UnpackShape);
  ops.Add("ConcatV2")
      .Input("values", "T", "N")
      .HostInput("axis", "Tidx")
      .Output("output", "T")
      .IntAttr("N")
      .AtLeast(2)
      .TypeAttr("T", kAllTypes)
      .TypeAttr("Tidx", kIndexTypes, DType::kInt32)
      .Infer(ConcatShape<false>);
  ops.Add("Concat")
      .HostInput("concat_dim", DType::kInt32)
      .Input("values", "T", "N")
      .Output("output", "T")
      .IntAttr("N")
      .AtLeast(2)
      .TypeAttr("T", kAllTypes)
      .Infer(ConcatShape<true>);

  const auto add_split = [&](const char* name) {
    return ops.Add(name)
        .Output("output", "T", "num_split")
        .IntAttr("num_split")
        .AtLeast(1)
        .TypeAttr("T", kAllTypes);
  };
  add_split("Split").HostInput("split_dim", DType::kInt32).Input("value", "T").Infer(SplitShape);
  add_split("SplitV")
      .Input("value", "T")
      .HostInput("size_splits", "Tlen")
      .HostInput("split_dim", DType::kInt32)
      .TypeAttr("Tlen", kIndexTypes | DTypeSet{DType::kInt8}, DType::kInt64)
      .Infer(SplitVShape);

  ops.Add("Slice")
      .Input("input", "T")
      .HostInput("begin", "Index")
      .HostInput("size", "Index")
      .Output("output", "T")
      .TypeAttr("T", kAllTypes)
      .TypeAttr("Index", kIndexTypes)
      .Infer(SliceShape);
  AddSliceSpec(ops.Add("StridedSlice").Input("input", "T"), kIndexTypes | DTypeSet{DType::kInt16})
      .Output("output", "T")
      .Infer(StridedSliceShape);
  AddSliceSpec(ops.Add("StridedSliceGrad").HostInput("shape", "Index"), kIndexTypes)
      .Input("dy", "T")
      .Output("output", "T")
      .Infer(StridedSliceGradShape);
  AddSliceSpec(ops.Add("TensorStridedSliceUpdate").Input("input", "T"), kIndexTypes)
      .Input("value", "T")
      .Output("output", "T")
      .Infer(SliceUpdateShape);
  AddSliceSpec(ops.Add("ResourceStridedSliceAssign").Input("ref", DType::kResource), kIndexTypes)
      .Input("value", "T")
      .Stateful()
      .Infer(SliceAssignShape);
  ops.Add("XlaDynamicUpdateSlice")
      .Input("input", "T")
      .Input("update", "T")
      .HostInput("indices", "Tindices")
      .Output("output", "T")
      .TypeAttr("T", kPlainTypes)
      .TypeAttr("Tindices", kIndexTypes)
      .Infer(BlockUpdateShape);
}

}  // namespace eagerd

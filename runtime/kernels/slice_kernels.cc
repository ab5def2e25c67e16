#include <algorithm>

#include "runtime/device/kernel_registry.h"
#include "runtime/ops/strided_slice.h"

namespace eagerd {
namespace {

// Hands out the places of the pieces that make up a non-empty tensor along one axis. Both are seen
// as matrices with a row for each position before that axis, whether or not the pieces have it.
class PieceCursor {
 public:
  PieceCursor(const Tensor& whole, int64_t axis)
      : rows_(whole.shape().Product(0, axis < 0 ? axis + whole.shape().rank() : axis)),
        whole_(AsMatrix(whole)) {}

  View AsMatrix(const Tensor& tensor) const {
    return {tensor, {rows_, tensor.num_elements() / rows_}};
  }
  View NextPlace(const Tensor& piece) {
    const int64_t width = piece.num_elements() / rows_;
    return whole_.Slice(1, std::exchange(column_, column_ + width), width);
  }

 private:
  int64_t rows_;
  View whole_;
  int64_t column_ = 0;
};

Status Join(KernelContext& context, int begin, int end, int64_t axis) {
  PieceCursor cursor(context.output(0), axis);
  for (int i = begin; i < end; ++i) {
    const Tensor& piece = context.input(i);
    EAGERD_RETURN_IF_ERROR(context.stream().Copy(cursor.AsMatrix(piece), cursor.NextPlace(piece)));
  }
  return OkStatus();
}

Status Cut(KernelContext& context, const Tensor& whole, int64_t axis) {
  if (whole.num_elements() == 0) return OkStatus();
  PieceCursor cursor(whole, axis);
  for (int i = 0; i < context.num_outputs(); ++i) {
    const Tensor& piece = context.output(i);
    EAGERD_RETURN_IF_ERROR(context.stream().Copy(cursor.NextPlace(piece), cursor.AsMatrix(piece)));
  }
  return OkStatus();
}

Status Pack(KernelContext& context) {
  return Join(context, 0, context.num_inputs(), context.attr<int64_t>("axis"));
}

Status Concat(KernelContext& context) {
  return Join(context, 1, context.num_inputs(), context.input(0).IntAt(0));
}

Status ConcatV2(KernelContext& context) {
  const int pieces = context.num_inputs() - 1;
  return Join(context, 0, pieces, context.input(pieces).IntAt(0));
}

Status Unpack(KernelContext& context) {
  return Cut(context, context.input(0), context.attr<int64_t>("axis"));
}

Status Split(KernelContext& context) {
  return Cut(context, context.input(1), context.input(0).IntAt(0));
}

Status SplitV(KernelContext& context) {
  return Cut(context, context.input(0), context.input(2).IntAt(0));
}

Status Slice(KernelContext& context) {
  View view = context.input(0);
  for (int axis = 0; axis < view.rank(); ++axis) {
    view = view.Slice(axis, context.input(1).IntAt(axis), context.output_shape(0).dim(axis));
  }
  return context.stream().Copy(view, context.output(0));
}

// What inputs 1 to 3 select of `whole`, with axes added and dropped as they say.
StatusOr<View> SelectedPart(const KernelContext& context, const Tensor& whole) {
  EAGERD_ASSIGN_OR_RETURN(const StridedSlice slice,
                          StridedSlice::Resolve(context.op(), whole.shape(), context.input(1),
                                                context.input(2), context.input(3)));
  View view = whole;
  for (int axis = 0; axis < view.rank(); ++axis) {
    const AxisRange& range = slice.ranges[axis];
    view = view.Slice(axis, range.start, range.size, range.step);
  }
  // Only axes of size 1 come and go, so the others pair up in order.
  Dims strides(slice.dims.size(), 0);
  for (int axis = 0, source = 0; axis < strides.size(); ++axis) {
    if (slice.dims[axis] == 1) continue;
    while (view.dims[source] == 1) ++source;
    strides[axis] = view.strides[source++];
  }
  view.dims = slice.dims;
  view.strides = strides;
  return view;
}

Status ReadStridedSlice(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const View part, SelectedPart(context, context.input(0)));
  return context.stream().Copy(part, context.output(0));
}

Status StridedSliceGrad(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const View part, SelectedPart(context, context.output(0)));
  EAGERD_RETURN_IF_ERROR(context.FillZero(context.output(0)));
  return context.stream().Copy(context.input(4), part);
}

Status AssignToPart(const KernelContext& context, const Tensor& whole) {
  EAGERD_ASSIGN_OR_RETURN(const View part, SelectedPart(context, whole));
  const Tensor& value = context.input(4);
  return context.stream().Copy(View(value, WithoutLeadingOnes(value.shape().dims())), part);
}

Status UpdateStridedSlice(KernelContext& context) {
  EAGERD_RETURN_IF_ERROR(context.stream().Copy(context.input(0), context.output(0)));
  return AssignToPart(context, context.output(0));
}

Status AssignStridedSlice(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const Tensor* whole, context.WritableVariable(0));
  return AssignToPart(context, *whole);
}

Status UpdateBlock(KernelContext& context) {
  const Tensor& block = context.input(1);
  View part = context.output(0);
  EAGERD_RETURN_IF_ERROR(context.stream().Copy(context.input(0), part));
  for (int axis = 0; axis < part.rank(); ++axis) {
    const int64_t size = block.shape().dim(axis);
    const int64_t last_start = part.dims[axis] - size;
    part = part.Slice(axis, std::clamp<int64_t>(context.input(2).IntAt(axis), 0, last_start), size);
  }
  return context.stream().Copy(block, part);
}

}  // namespace

void RegisterSliceKernels(KernelRegistry& kernels) {
  kernels.Add("Pack", Pack);
  kernels.Add("Concat", Concat);
  kernels.Add("ConcatV2", ConcatV2);
  kernels.Add("Unpack", Unpack);
  kernels.Add("Split", Split);
  kernels.Add("SplitV", SplitV);
  kernels.Add("Slice", Slice);
  kernels.Add("StridedSlice", ReadStridedSlice);
  kernels.Add("StridedSliceGrad", StridedSliceGrad);
  kernels.Add("TensorStridedSliceUpdate", UpdateStridedSlice);
  kernels.Add("ResourceStridedSliceAssign", AssignStridedSlice);
  kernels.Add("XlaDynamicUpdateSlice", UpdateBlock);
}

}  // namespace eagerd

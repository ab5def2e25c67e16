#include <algorithm>

#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/formula.h"

namespace eagerd {
namespace {

// The axes of the first input that the second names, counted from the front.
Dims ListedAxes(const KernelContext& context) {
  Dims axes = context.input(1).ToInts();
  for (int64_t& axis : axes) axis += axis < 0 ? context.input(0).shape().rank() : 0;
  return axes;
}

Status Transpose(KernelContext& context) {
  return context.stream().Copy(View(context.input(0)).Permute(ListedAxes(context)),
                               context.output(0));
}

Status ConjugateTranspose(KernelContext& context) {
  EAGERD_RETURN_IF_ERROR(Transpose(context));
  const Tensor& output = context.output(0);
  if (!kComplexTypes.contains(output.dtype())) return OkStatus();
  return context.Map(output, {output}, [](Value x) { return Conj(x); });
}

Status Reverse(KernelContext& context) {
  View view = context.input(0);
  for (int64_t axis : view.rank() > 0 ? ListedAxes(context) : Dims()) {
    view = view.Slice(axis, view.dims[axis] - 1, view.dims[axis], -1);
  }
  return context.stream().Copy(view, context.output(0));
}

Status BroadcastTo(KernelContext& context) {
  return context.stream().Copy(context.input(0), context.output(0));
}

// Broadcasts along a new axis before each of the input's.
Status Tile(KernelContext& context) {
  const Tensor& input = context.input(0);
  Dims from;
  Dims to;
  for (int axis = 0; axis < input.shape().rank(); ++axis) {
    from.insert(from.end(), {1, input.shape().dim(axis)});
    to.insert(to.end(), {context.input(1).IntAt(axis), input.shape().dim(axis)});
  }
  return context.stream().Copy(View(input, from), View(context.output(0), to));
}

// The part of `outer` that has shape `inner` and lies within `margins`, whose rows are for the
// axes from `first_axis` on.
View Interior(View outer, const Shape& inner, const Tensor& margins, int first_axis) {
  for (int row = 0; row < margins.shape().dim(0); ++row) {
    outer = outer.Slice(first_axis + row, margins.IntAt(2 * row), inner.dim(first_axis + row));
  }
  return outer;
}

Status Pad(KernelContext& context) {
  const Tensor& input = context.input(0);
  View rest = context.output(0);
  for (int axis = 0; axis < rest.rank(); ++axis) {
    const int64_t begin = context.input(1).IntAt(2 * axis);
    const int64_t end = begin + input.shape().dim(axis);
    for (const View& margin :
         {rest.Slice(axis, 0, begin), rest.Slice(axis, end, rest.dims[axis] - end)}) {
      if (margin.num_elements() == 0) continue;
      EAGERD_RETURN_IF_ERROR(context.num_inputs() > 2
                                 ? context.stream().Copy(context.input(2), margin)
                                 : context.FillZero(margin));
    }
    rest = rest.Slice(axis, begin, end - begin);
  }
  return context.stream().Copy(input, rest);
}

struct Reflection {
  View margin;
  View original;  // What the margin mirrors, in the margin's order.
};

// The margins of `padded` that are not empty, axis by axis. Each spans the margins of the axes
// before its own, so it mirrors only the interior and reflections that are earlier in the list.
std::vector<Reflection> Reflections(const KernelContext& context, const Tensor& padded) {
  const int64_t edge = context.attr<std::string>("mode") == "REFLECT" ? 1 : 0;
  std::vector<Reflection> reflections;
  View rest = padded;
  for (int axis = rest.rank() - 1; axis >= 0; --axis) {
    const int64_t begin = context.input(1).IntAt(2 * axis);
    const int64_t after = context.input(1).IntAt(2 * axis + 1);
    const int64_t end = rest.dims[axis] - after;
    if (begin > 0) {
      reflections.push_back(
          {rest.Slice(axis, begin - 1, begin, -1), rest.Slice(axis, begin + edge, begin)});
    }
    if (after > 0) {
      reflections.push_back(
          {rest.Slice(axis, end, after), rest.Slice(axis, end - 1 - edge, after, -1)});
    }
    rest = rest.Slice(axis, begin, end - begin);
  }
  std::ranges::reverse(reflections);
  return reflections;
}

Status MirrorPad(KernelContext& context) {
  const Tensor& input = context.input(0);
  const Tensor& output = context.output(0);
  EAGERD_RETURN_IF_ERROR(
      context.stream().Copy(input, Interior(output, input.shape(), context.input(1), 0)));
  for (const auto& [margin, original] : Reflections(context, output)) {
    EAGERD_RETURN_IF_ERROR(context.stream().Copy(original, margin));
  }
  return OkStatus();
}

// Folds the margins back, in the opposite order.
Status MirrorPadGrad(KernelContext& context) {
  const Tensor& input = context.input(0);
  const Tensor& output = context.output(0);
  EAGERD_ASSIGN_OR_RETURN(const Tensor sums,
                          context.Allocate(ComputeType(input.dtype()), input.shape().dims()));
  EAGERD_RETURN_IF_ERROR(Convert(context, input, sums));
  for (auto pending = Reflections(context, sums); !pending.empty(); pending.pop_back()) {
    const auto& [margin, original] = pending.back();
    EAGERD_RETURN_IF_ERROR(
        context.Map(original, {original, margin}, [](Value x, Value y) { return x + y; }));
  }
  return Convert(context, Interior(sums, output.shape(), context.input(1), 0), output);
}

// Scratch memory for the "space" form of a tensor with its margins, and a view of it whose
// elements are in the order of the "batch" form.
struct BlockedSpace {
  Tensor padded;
  View in_batch_order;
};

StatusOr<BlockedSpace> AllocateSpace(const KernelContext& context, const Tensor& batched) {
  const Dims block = context.input(1).ToInts();
  const int axes = static_cast<int>(block.size());
  Dims padded_dims = batched.shape().dims();
  for (int i = 0; i < axes; ++i) {
    padded_dims[0] /= block[i];
    padded_dims[i + 1] *= block[i];
  }
  EAGERD_ASSIGN_OR_RETURN(const Tensor padded, context.Allocate(batched.dtype(), padded_dims));

  // [batch, blocks 0, block 0, blocks 1, block 1, ..., rest], with the "block" axes moved first.
  Dims split = {padded_dims[0]};
  Dims order;
  for (int i = 0; i < axes; ++i) {
    split.insert(split.end(), {batched.shape().dim(i + 1), block[i]});
    order.push_back(2 * i + 2);
  }
  split.push_back(batched.shape().Product(axes + 1, batched.shape().rank()));
  order.push_back(0);
  for (int i = 0; i <= axes; ++i) order.push_back(2 * i + 1);
  return BlockedSpace{padded, View(padded, split).Permute(order)};
}

Status SpaceToBatch(KernelContext& context) {
  const Tensor& input = context.input(0);
  EAGERD_ASSIGN_OR_RETURN(const BlockedSpace space, AllocateSpace(context, context.output(0)));
  EAGERD_RETURN_IF_ERROR(context.FillZero(space.padded));
  EAGERD_RETURN_IF_ERROR(
      context.stream().Copy(input, Interior(space.padded, input.shape(), context.input(2), 1)));
  return context.stream().Copy(space.in_batch_order,
                               View(context.output(0), space.in_batch_order.dims));
}

Status BatchToSpace(KernelContext& context) {
  const Tensor& output = context.output(0);
  EAGERD_ASSIGN_OR_RETURN(const BlockedSpace space, AllocateSpace(context, context.input(0)));
  EAGERD_RETURN_IF_ERROR(context.stream().Copy(View(context.input(0), space.in_batch_order.dims),
                                               space.in_batch_order));
  return context.stream().Copy(Interior(space.padded, output.shape(), context.input(2), 1), output);
}

}  // namespace

void RegisterLayoutKernels(KernelRegistry& kernels) {
  kernels.Add("Transpose", Transpose);
  kernels.Add("ConjugateTranspose", ConjugateTranspose);
  kernels.Add("ReverseV2", Reverse);
  kernels.Add("BroadcastTo", BroadcastTo);
  kernels.Add("Tile", Tile);
  kernels.Add("Pad", Pad);
  kernels.Add("PadV2", Pad);
  kernels.Add("MirrorPad", MirrorPad);
  kernels.Add("MirrorPadGrad", MirrorPadGrad);
  kernels.Add("SpaceToBatchND", SpaceToBatch);
  kernels.Add("BatchToSpaceND", BatchToSpace);
}

}  // namespace eagerd

#include <algorithm>

#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/find_places.h"
#include "runtime/kernels/formula.h"

namespace eagerd {
namespace {

// The results are sorted whether or not the op asks for that.
Status TopK(KernelContext& context) {
  const Tensor& input = context.input(0);
  const AxisLayout layout = AxisLayout::Of(input.shape(), input.shape().rank() - 1);
  const int64_t k = context.input(1).IntAt(0);
  EAGERD_ASSIGN_OR_RETURN(const Tensor positions,
                          ScratchFor(context, context.output(1), DType::kInt64));
  Stream& stream = context.stream();
  // As in TensorFlow, NaNs are passed over only when one element is wanted.
  EAGERD_RETURN_IF_ERROR(k == 1 ? stream.ArgReduce(Reduction::kMax, layout, input, positions)
                                : stream.Sort(SortOrder::kDescending, layout, k, input, positions));
  EAGERD_RETURN_IF_ERROR(StoreScratch(context, positions, context.output(1)));
  return stream.Gather({layout.outer, 1, layout.length, k, 1}, input, positions, context.output(0));
}

// A target is in if fewer than k classes beat it. One prediction that is not finite counts as k.
Status InTopK(KernelContext& context) {
  const Tensor& predictions = context.input(0);
  const Tensor& targets = context.input(1);
  const AxisLayout layout = AxisLayout::Of(predictions.shape(), 1);
  const int64_t k = std::clamp<int64_t>(context.input(2).IntAt(0), 0, layout.length + 1);
  EAGERD_ASSIGN_OR_RETURN(const Tensor own, context.Allocate(DType::kFloat32, {layout.outer, 1}));
  EAGERD_RETURN_IF_ERROR(
      context.stream().Gather({layout.outer, 1, layout.length, 1, 1}, predictions, targets, own));
  EAGERD_ASSIGN_OR_RETURN(const Tensor defeats, ScratchFor(context, predictions, DType::kInt64));
  EAGERD_RETURN_IF_ERROR(context.Map(defeats, {predictions, own}, [&](Value other, Value target) {
    return Select(IsFinite(other), Cast(other > target, DType::kInt64), k);
  }));
  EAGERD_ASSIGN_OR_RETURN(const Tensor ranks, context.Allocate(DType::kInt64, {layout.outer}));
  EAGERD_RETURN_IF_ERROR(context.stream().Reduce(Reduction::kSum, layout, defeats, ranks));
  return context.Map(context.output(0), {ranks, targets}, [&](Value rank, Value target) {
    return And(rank < k, And(target >= 0, Cast(target, DType::kInt64) < layout.length));
  });
}

template <Side kSide>
Status Bound(KernelContext& context) {
  return FindPlaces(context, kSide, context.input(0), context.input(1), context.output(0));
}

// Integers are compared as float32, which the boundaries are.
Status Bucketize(KernelContext& context) {
  const auto& listed = context.attr<std::vector<float>>("boundaries");
  EAGERD_ASSIGN_OR_RETURN(Tensor boundaries,
                          context.AllocateOnHost(DType::kFloat32, {1, std::ssize(listed)}));
  std::ranges::copy(listed, boundaries.elements<float>().begin());
  EAGERD_ASSIGN_OR_RETURN(boundaries, context.ToDevice(boundaries));
  const Tensor& input = context.input(0);
  const DType dtype = input.dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  EAGERD_ASSIGN_OR_RETURN(boundaries, Converted(context, boundaries, dtype));
  EAGERD_ASSIGN_OR_RETURN(const Tensor values, Converted(context, input, dtype));
  return FindPlaces(context, Side::kUpper, boundaries, values, context.output(0));
}

}  // namespace

void RegisterSearchKernels(KernelRegistry& kernels) {
  kernels.Add("TopKV2", TopK);
  kernels.Add("InTopKV2", InTopK);
  kernels.Add("LowerBound", Bound<Side::kLower>);
  kernels.Add("UpperBound", Bound<Side::kUpper>);
  kernels.Add("Bucketize", Bucketize);
}

}  // namespace eagerd

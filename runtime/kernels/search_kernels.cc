#include <algorithm>

#include "runtime/device/kernel_registry.h"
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

// Whether a value goes before the elements that equal it, or after them.
enum class Side { kLower, kUpper };

// Halves the range [low, high) that each value's place is in, given the element in its middle.
Expression Bisection(Side side, DType dtype) {
  Expression step;
  const Value value = step.Input(dtype);
  const Value element = step.Input(dtype);
  const Value low = step.Input(DType::kInt64);
  const Value high = step.Input(DType::kInt64);
  const Value middle = ShiftRight(low + high, 1);
  const Value goes_after =
      And(low < high, side == Side::kLower ? element < value : Not(value < element));
  const Value next_low = Select(goes_after, middle + 1, low);
  const Value next_high = Select(goes_after, high, middle);
  for (Value result : {next_low, next_high, ShiftRight(next_low + next_high, 1)}) {
    step.Output(result, DType::kInt64);
  }
  return step;
}

// Sets the output to the places of `values` in the matrix `sorted`. Each of its rows has an equal
// share of them, and all their binary searches advance together.
Status FindPlaces(KernelContext& context, Side side, const Tensor& sorted, const Tensor& values) {
  const int64_t rows = sorted.shape().dim(0);
  const int64_t length = sorted.shape().dim(1);
  const Dims& dims = values.shape().dims();
  EAGERD_ASSIGN_OR_RETURN(const Tensor elements, context.Allocate(values.dtype(), dims));
  EAGERD_ASSIGN_OR_RETURN(const Tensor low, context.Allocate(DType::kInt64, dims));
  EAGERD_ASSIGN_OR_RETURN(const Tensor high, context.Allocate(DType::kInt64, dims));
  EAGERD_ASSIGN_OR_RETURN(const Tensor middle,
                          ScratchFor(context, context.output(0), DType::kInt64));
  const View ranges[] = {low, high, middle};
  Expression start;
  for (int64_t position : {int64_t{0}, length, length / 2}) {
    start.Output(start.IntConstant(DType::kInt64, position), DType::kInt64);
  }
  EAGERD_RETURN_IF_ERROR(context.stream().Map(start, {}, ranges));

  const Expression step = Bisection(side, values.dtype());
  const View inputs[] = {values, elements, low, high};
  const GatherLayout layout = {rows, 1, length, values.num_elements() / rows, 1};
  for (int64_t widest = length; widest > 0; widest /= 2) {
    EAGERD_RETURN_IF_ERROR(context.stream().Gather(layout, sorted, middle, elements));
    EAGERD_RETURN_IF_ERROR(context.stream().Map(step, inputs, ranges));
  }
  return StoreScratch(context, middle, context.output(0));
}

template <Side kSide>
Status Bound(KernelContext& context) {
  return FindPlaces(context, kSide, context.input(0), context.input(1));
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
  return FindPlaces(context, Side::kUpper, boundaries, values);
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

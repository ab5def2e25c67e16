#include "runtime/kernels/find_places.h"

#include "runtime/kernels/formula.h"

namespace eagerd {
namespace {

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

}  // namespace

Status FindPlaces(const KernelContext& context, Side side, const Tensor& sorted,
                  const Tensor& values, const Tensor& places) {
  const int64_t rows = sorted.shape().dim(0);
  const int64_t length = sorted.shape().dim(1);
  const Dims& dims = values.shape().dims();
  EAGERD_ASSIGN_OR_RETURN(const Tensor elements, context.Allocate(values.dtype(), dims));
  EAGERD_ASSIGN_OR_RETURN(const Tensor low, context.Allocate(DType::kInt64, dims));
  EAGERD_ASSIGN_OR_RETURN(const Tensor high, context.Allocate(DType::kInt64, dims));
  EAGERD_ASSIGN_OR_RETURN(const Tensor middle, ScratchFor(context, places, DType::kInt64));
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
  return StoreScratch(context, middle, places);
}

}  // namespace eagerd

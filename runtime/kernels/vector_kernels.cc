#include <cmath>

#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/formula.h"

namespace eagerd {
namespace {

Status Cross(KernelContext& context) {
  const Tensor &a = context.input(0), &b = context.input(1);
  const Dims dims = {a.num_elements() / 3, 3};
  const auto component = [&](const Tensor& vectors, int index) {
    return View(vectors, dims).Slice(1, index % 3, 1);
  };
  for (int i = 0; i < 3; ++i) {
    EAGERD_RETURN_IF_ERROR(context.Map(
        component(context.output(0), i),
        {component(a, i + 1), component(b, i + 2), component(a, i + 2), component(b, i + 1)},
        [](Value p, Value q, Value r, Value s) { return p * q - r * s; }));
  }
  return OkStatus();
}

Value LogOfSummedExps(Value x, Value y) {
  const Value larger = Max(x, y);
  return Select(Equal(larger, -INFINITY), larger, larger + Log1p(Exp(Min(x, y) - larger)));
}

// Folds into every other position of axis 1, from `first` on and in steps of `distance`, the one
// that lies a step before it.
Status FoldPairs(const KernelContext& context, const View& sums, int64_t first, int64_t distance) {
  if (first >= sums.dims[1]) return OkStatus();
  const int64_t count = (sums.dims[1] - first - 1) / (2 * distance) + 1;
  const View later = sums.Slice(1, first, count, 2 * distance);
  return context.Map(later, {sums.Slice(1, first - distance, count, 2 * distance), later},
                     LogOfSummedExps);
}

// Shifting by one maximum would lose every prefix far below it, so this is the scan of Brent and
// Kung (1982): it sums blocks of doubling size, and then fills in between their ends.
Status CumulativeLogsumexp(KernelContext& context) {
  const Tensor &input = context.input(0), &output = context.output(0);
  EAGERD_ASSIGN_OR_RETURN(const int axis,
                          NormalizeAxis(context.input(1).IntAt(0), input.shape().rank()));
  const AxisLayout layout = AxisLayout::Of(input.shape(), axis);
  const int64_t length = layout.length;
  const auto in_order = [&](const Tensor& tensor) {
    const View view(tensor, {layout.outer, length, layout.inner});
    return context.attr<bool>("reverse") ? view.Slice(1, length - 1, length, -1) : view;
  };
  EAGERD_ASSIGN_OR_RETURN(const Tensor scratch,
                          ScratchFor(context, output, ComputeType(output.dtype())));
  const View sums = in_order(scratch);
  const int64_t shift = context.attr<bool>("exclusive") ? 1 : 0;
  EAGERD_RETURN_IF_ERROR(Convert(context, in_order(input).Slice(1, 0, length - shift),
                                 sums.Slice(1, shift, length - shift)));
  if (shift > 0) {
    Expression nothing;
    nothing.Output(nothing.Constant(sums.dtype, -INFINITY), sums.dtype);
    EAGERD_RETURN_IF_ERROR(context.stream().Map(nothing, {}, {sums.Slice(1, 0, 1)}));
  }
  int64_t distance = 1;
  for (; 2 * distance <= length; distance *= 2) {
    EAGERD_RETURN_IF_ERROR(FoldPairs(context, sums, 2 * distance - 1, distance));
  }
  for (distance /= 2; distance > 0; distance /= 2) {
    EAGERD_RETURN_IF_ERROR(FoldPairs(context, sums, 3 * distance - 1, distance));
  }
  return StoreScratch(context, scratch, output);
}

}  // namespace

void RegisterVectorKernels(KernelRegistry& kernels) {
  kernels.Add("Cross", Cross);
  kernels.Add("CumulativeLogsumexp", CumulativeLogsumexp);
}

}  // namespace eagerd

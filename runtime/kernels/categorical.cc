#include "runtime/kernels/categorical.h"

#include <cmath>

#include "runtime/kernels/distributions.h"
#include "runtime/kernels/find_places.h"
#include "runtime/kernels/formula.h"

namespace eagerd {
namespace {

// Each row's running sums of the classes' weights, the largest of which is 1.
StatusOr<Tensor> CumulativeWeights(const KernelContext& context, const Tensor& logits) {
  const AxisLayout rows = AxisLayout::Of(logits.shape(), 1);
  const DimSpan dims = logits.shape().dims();
  EAGERD_ASSIGN_OR_RETURN(const Tensor weights, context.Allocate(DType::kFloat64, dims));
  EAGERD_ASSIGN_OR_RETURN(const Tensor peaks, context.Allocate(DType::kFloat64, {rows.outer, 1}));
  EAGERD_ASSIGN_OR_RETURN(Tensor sums, context.Allocate(DType::kFloat64, dims));
  EAGERD_RETURN_IF_ERROR(
      context.Map(weights, {logits}, [](Value x) { return Select(IsFinite(x), x, -INFINITY); }));
  EAGERD_RETURN_IF_ERROR(context.stream().Reduce(Reduction::kMax, rows, weights, peaks));
  EAGERD_RETURN_IF_ERROR(context.Map(weights, {weights, peaks}, [](Value x, Value peak) {
    return Select(IsFinite(x), Exp(x - peak), 0);
  }));
  EAGERD_RETURN_IF_ERROR(context.stream().Scan(Reduction::kSum, rows, /*exclusive=*/false,
                                               /*reverse=*/false, weights, sums));
  return sums;
}

}  // namespace

Status DrawCategories(KernelContext& context, const RandomPosition& start) {
  const Tensor& output = context.output(0);
  const DimSpan dims = output.shape().dims();
  const int64_t classes = context.input(0).shape().dim(1);
  EAGERD_ASSIGN_OR_RETURN(const Tensor sums, CumulativeWeights(context, context.input(0)));
  EAGERD_ASSIGN_OR_RETURN(const Tensor targets, context.Allocate(DType::kFloat64, dims));
  EAGERD_RETURN_IF_ERROR(FillUniform(context, start, targets));
  EAGERD_RETURN_IF_ERROR(context.Map(targets, {targets, View(sums).Slice(1, classes - 1, 1)},
                                     [](Value fraction, Value total) { return fraction * total; }));
  return FindPlaces(context, Side::kUpper, sums, targets, output);
}

}  // namespace eagerd

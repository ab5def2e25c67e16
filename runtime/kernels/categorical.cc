#include "runtime/kernels/categorical.h"

#include <bit>
#include <cmath>

#include "runtime/kernels/distributions.h"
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

// For each target, how many of its row's sums do not exceed it: a binary search, a bit at a time.
Status CountNotAbove(const KernelContext& context, const Tensor& sums, const Tensor& targets,
                     const Tensor& counts) {
  const DimSpan dims = targets.shape().dims();
  const int64_t length = sums.shape().dim(1);
  EAGERD_ASSIGN_OR_RETURN(const Tensor probes, context.Allocate(DType::kInt64, dims));
  EAGERD_ASSIGN_OR_RETURN(const Tensor probed, context.Allocate(sums.dtype(), dims));
  EAGERD_RETURN_IF_ERROR(context.FillZero(counts));
  for (int64_t step = std::bit_floor<uint64_t>(length); step > 0; step /= 2) {
    EAGERD_RETURN_IF_ERROR(context.Map(probes, {counts}, [&](Value n) { return n + (step - 1); }));
    EAGERD_RETURN_IF_ERROR(
        context.stream().Gather({dims[0], 1, length, dims[1], 1}, sums, probes, probed));
    EAGERD_RETURN_IF_ERROR(
        context.Map(counts, {counts, probed, targets}, [&](Value n, Value sum, Value target) {
          return Select(And(n <= length - step, sum <= target), n + step, n);
        }));
  }
  return OkStatus();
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
  return CountNotAbove(context, sums, targets, output);
}

}  // namespace eagerd

#include <cmath>

#include "runtime/core/reals.h"
#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/formula.h"
#include "runtime/kernels/row_indices.h"

namespace eagerd {
namespace {

enum class Combiner { kSum, kMean };

// What an unsorted segment starts from, and keeps if it has no rows. It is finite for floats too.
Value StartOf(Expression& expression, ScatterMode mode, DType dtype) {
  if (mode == ScatterMode::kAdd) return expression.IntConstant(dtype, 0);
  if (mode == ScatterMode::kMul) return expression.IntConstant(dtype, 1);
  if (kFloatTypes.contains(dtype)) {
    const int exponent_bits = static_cast<int>(8 * SizeOf(dtype)) - 1 - FractionBits(dtype);
    const double largest =
        std::ldexp(2 - std::ldexp(1.0, -FractionBits(dtype)), (1 << (exponent_bits - 1)) - 1);
    return expression.Constant(dtype, mode == ScatterMode::kMin ? largest : -largest);
  }
  const bool is_signed = kSignedTypes.contains(dtype);
  const auto largest = static_cast<int64_t>(UINT64_MAX >> (64 - 8 * SizeOf(dtype) + is_signed));
  const int64_t lowest = is_signed ? ~largest : 0;
  return expression.IntConstant(dtype, mode == ScatterMode::kMin ? largest : lowest);
}

// Where segments are combined in the compute type, for StoreScratch to put in `output`.
StatusOr<Tensor> StartTotals(const KernelContext& context, ScatterMode mode, const Tensor& output) {
  const DType dtype = ComputeType(output.dtype());
  EAGERD_ASSIGN_OR_RETURN(Tensor totals, ScratchFor(context, output, dtype));
  Expression start;
  start.Output(StartOf(start, mode, output.dtype()), dtype);
  EAGERD_RETURN_IF_ERROR(context.stream().Map(start, {}, {View(totals)}));
  return totals;
}

Status Combine(const KernelContext& context, ScatterMode mode, const Tensor& data,
               const Tensor& ids, const Tensor& totals) {
  EAGERD_ASSIGN_OR_RETURN(const Tensor rows, Converted(context, data, totals.dtype()));
  return ScatterAlongFirstAxis(context, mode, ids, rows, totals);
}

// Divides each segment's row by how many of `ids` name it, if any do.
Status DivideByCounts(const KernelContext& context, const Tensor& totals, const Tensor& ids,
                      const Tensor& output) {
  const auto [outer, segments, inner] = AxisLayout::Of(totals.shape(), 0);
  EAGERD_ASSIGN_OR_RETURN(const Tensor counts, CountRows(context, ids, segments));
  return context.Map(
      View(output, {segments, inner}),
      {View(totals, {segments, inner}), View(counts, {segments, 1})},
      [](Value total, Value count) { return total / Cast(Max(count, 1), total.dtype()); });
}

// Adds the rows of `table` that `indices` name to the segments `ids` of `output`. It gathers a few
// at a time, since all of them together may be far larger than the inputs and the output.
Status AddUpRows(const KernelContext& context, Combiner combiner, const Tensor& table,
                 const Tensor& indices, const Tensor& ids, const Tensor& output) {
  constexpr int64_t kElementsAtATime = 1 << 20;
  if (output.num_elements() == 0) return OkStatus();
  EAGERD_ASSIGN_OR_RETURN(const Tensor sums, StartTotals(context, ScatterMode::kAdd, output));
  const int64_t count = indices.num_elements();
  const int64_t step =
      std::max<int64_t>(kElementsAtATime / AxisLayout::Of(output.shape(), 0).inner, 1);
  for (int64_t first = 0; first < count; first += step) {
    EAGERD_RETURN_IF_ERROR(context.caller().cancellation.Check());
    const auto part_of = [&](const Tensor& vector) -> StatusOr<Tensor> {
      if (count <= step) return vector;
      return context.Materialize(View(vector).Slice(0, first, std::min(step, count - first)));
    };
    EAGERD_ASSIGN_OR_RETURN(const Tensor sources, part_of(indices));
    EAGERD_ASSIGN_OR_RETURN(const Tensor targets, part_of(ids));
    EAGERD_ASSIGN_OR_RETURN(const Tensor rows, TakeRows(context, table, sources));
    EAGERD_RETURN_IF_ERROR(Combine(context, ScatterMode::kAdd, rows, targets, sums));
  }
  return combiner == Combiner::kMean ? DivideByCounts(context, sums, ids, output)
                                     : StoreScratch(context, sums, output);
}

template <ScatterMode kMode, Combiner kCombiner = Combiner::kSum>
Status Segments(KernelContext& context) {
  const Tensor &ids = context.input(1), &output = context.output(0);
  EAGERD_ASSIGN_OR_RETURN(const Tensor totals, StartTotals(context, kMode, output));
  EAGERD_RETURN_IF_ERROR(Combine(context, kMode, context.input(0), ids, totals));
  return kCombiner == Combiner::kMean ? DivideByCounts(context, totals, ids, output)
                                      : StoreScratch(context, totals, output);
}

// A segment with no rows is zero. The others start from one of their own rows.
template <ScatterMode kMode>
Status SortedExtremes(KernelContext& context) {
  EAGERD_RETURN_IF_ERROR(context.FillZero(context.output(0)));
  for (ScatterMode mode : {ScatterMode::kAssign, kMode}) {
    EAGERD_RETURN_IF_ERROR(ScatterAlongFirstAxis(context, mode, context.input(1), context.input(0),
                                                 context.output(0)));
  }
  return OkStatus();
}

template <Combiner kCombiner>
Status SparseSums(KernelContext& context) {
  return AddUpRows(context, kCombiner, context.input(0), context.input(1), context.input(2),
                   context.output(0));
}

// Adds the gradient of each pair's segment to the row of `output` that `targets` has for the pair.
Status SpreadGradient(const KernelContext& context, Combiner combiner, const Tensor& targets,
                      const Tensor& output) {
  if (output.num_elements() == 0) return OkStatus();
  const Tensor& gradient = context.input(0);
  const Tensor& ids = context.input(2);
  Tensor shares = gradient;
  if (combiner == Combiner::kMean) {
    EAGERD_ASSIGN_OR_RETURN(
        shares, context.Allocate(ComputeType(gradient.dtype()), gradient.shape().dims()));
    EAGERD_RETURN_IF_ERROR(DivideByCounts(context, gradient, ids, shares));
  }
  return AddUpRows(context, Combiner::kSum, shares, ids, targets, output);
}

template <Combiner kCombiner>
Status DenseGradient(KernelContext& context) {
  return SpreadGradient(context, kCombiner, context.input(1), context.output(0));
}

struct Ranking {
  Tensor distinct;  // In ascending order.
  Tensor ranks;     // For each index, its position in `distinct`.
};

// Takes a host vector, and gives int64 host vectors.
StatusOr<Ranking> RankIndices(const KernelContext& context, const Tensor& indices) {
  const int64_t count = indices.num_elements();
  EAGERD_ASSIGN_OR_RETURN(const Tensor order, context.AllocateOnHost(DType::kInt64, {count}));
  EAGERD_RETURN_IF_ERROR(
      context.host().stream().Sort(SortOrder::kAscending, {1, count, 1}, count, indices, order));
  Ranking ranking;
  EAGERD_ASSIGN_OR_RETURN(ranking.ranks, context.AllocateOnHost(DType::kInt64, {count}));
  const absl::Span<int64_t> ranks = ranking.ranks.elements<int64_t>();
  int64_t found = 0;
  int64_t previous = -1;
  for (int64_t i : order.elements<int64_t>()) {
    if (std::exchange(previous, indices.IntAt(i)) != indices.IntAt(i)) ++found;
    ranks[i] = found - 1;
  }
  EAGERD_ASSIGN_OR_RETURN(ranking.distinct, context.AllocateOnHost(DType::kInt64, {found}));
  for (int64_t i = 0; i < count; ++i)
    ranking.distinct.elements<int64_t>()[ranks[i]] = indices.IntAt(i);
  return ranking;
}

// The host has to learn the result's shape, so it ranks the indices too.
template <Combiner kCombiner>
Status SparseGradient(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const Ranking ranking, RankIndices(context, context.input(1)));
  EAGERD_ASSIGN_OR_RETURN(Tensor distinct, context.ToDevice(ranking.distinct));
  EAGERD_ASSIGN_OR_RETURN(distinct, Converted(context, distinct, context.output_dtype(1)));
  context.SetOutput(1, distinct);
  Dims dims = context.input(0).shape().dims();
  dims[0] = distinct.num_elements();
  EAGERD_ASSIGN_OR_RETURN(const Tensor output, context.Allocate(context.output_dtype(0), dims));
  context.SetOutput(0, output);
  EAGERD_ASSIGN_OR_RETURN(const Tensor targets, context.ToDevice(ranking.ranks));
  return SpreadGradient(context, kCombiner, targets, output);
}

}  // namespace

void RegisterSegmentKernels(KernelRegistry& kernels) {
  kernels.Add("SegmentSum", Segments<ScatterMode::kAdd>);
  kernels.Add("SegmentMean", Segments<ScatterMode::kAdd, Combiner::kMean>);
  kernels.Add("SegmentProd", Segments<ScatterMode::kMul>);
  kernels.Add("SegmentMax", SortedExtremes<ScatterMode::kMax>);
  kernels.Add("SegmentMin", SortedExtremes<ScatterMode::kMin>);
  kernels.Add("UnsortedSegmentSum", Segments<ScatterMode::kAdd>);
  kernels.Add("UnsortedSegmentProd", Segments<ScatterMode::kMul>);
  kernels.Add("UnsortedSegmentMax", Segments<ScatterMode::kMax>);
  kernels.Add("UnsortedSegmentMin", Segments<ScatterMode::kMin>);
  kernels.Add("SparseSegmentSum", SparseSums<Combiner::kSum>);
  kernels.Add("SparseSegmentMean", SparseSums<Combiner::kMean>);
  kernels.Add("SparseSegmentSumGrad", DenseGradient<Combiner::kSum>);
  kernels.Add("SparseSegmentMeanGrad", DenseGradient<Combiner::kMean>);
  kernels.Add("SparseSegmentSumGradV2", SparseGradient<Combiner::kSum>).SetsOwnOutputs();
  kernels.Add("SparseSegmentMeanGradV2", SparseGradient<Combiner::kMean>).SetsOwnOutputs();
}

}  // namespace eagerd

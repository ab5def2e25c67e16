#include "runtime/kernels/sparse_entries.h"

#include <numeric>

#include "runtime/kernels/containers.h"
#include "runtime/kernels/formula.h"

namespace eagerd {

StatusOr<RowList> RowList::WithRoomFor(const KernelContext& context, int64_t rows) {
  EAGERD_ASSIGN_OR_RETURN(Tensor storage, context.Allocate(DType::kInt64, {rows}));
  return RowList(std::move(storage));
}

Status OutputRows(KernelContext& context, int output, const Tensor& table, const Tensor& rows) {
  EAGERD_ASSIGN_OR_RETURN(Tensor taken, TakeRows(context, table, rows));
  context.SetOutput(output, std::move(taken));
  return OkStatus();
}

Status OutputDims(KernelContext& context, int output, DimSpan dims) {
  EAGERD_ASSIGN_OR_RETURN(
      Tensor sizes, Tensor::FromInts(DType::kInt64, {static_cast<int64_t>(dims.size())}, dims));
  context.SetOutput(output, std::move(sizes));
  return OkStatus();
}

StatusOr<Tensor> JoinElements(const KernelContext& context, absl::Span<const Tensor> pieces) {
  int64_t total = 0;
  for (const Tensor& piece : pieces) total += piece.num_elements();
  EAGERD_ASSIGN_OR_RETURN(Tensor joined, context.Allocate(pieces.front().dtype(), {total}));
  int64_t next = 0;
  for (const Tensor& piece : pieces) {
    EAGERD_RETURN_IF_ERROR(CopyElements(context, piece, 0, joined, next, piece.num_elements()));
    next += piece.num_elements();
  }
  return joined;
}

StatusOr<Tensor> SortedOrder(const KernelContext& context, int64_t count,
                             absl::FunctionRef<std::strong_ordering(int64_t, int64_t)> compare) {
  EAGERD_ASSIGN_OR_RETURN(Tensor order, context.Allocate(DType::kInt64, {count}));
  const auto rows = order.elements<int64_t>();
  std::iota(rows.begin(), rows.end(), 0);
  const auto precedes = [&](int64_t a, int64_t b) {
    const std::strong_ordering verdict = compare(a, b);
    return std::is_eq(verdict) ? a < b : std::is_lt(verdict);
  };
  if (!std::ranges::is_sorted(rows, precedes)) std::ranges::sort(rows, precedes);
  return order;
}

StatusOr<Tensor> SortedOrder(const KernelContext& context, const Tensor& indices, int depth) {
  const IndexRows rows(indices);
  return SortedOrder(context, rows.count(), [&](int64_t a, int64_t b) {
    return CompareIndices(rows[a].subspan(0, depth), rows[b].subspan(0, depth));
  });
}

StatusOr<RowGroups> RowGroups::Of(const KernelContext& context, const Tensor& keys) {
  const IndexRows rows(keys);
  EAGERD_ASSIGN_OR_RETURN(const Tensor order, SortedOrder(context, keys));
  EAGERD_ASSIGN_OR_RETURN(RowList firsts, RowList::WithRoomFor(context, rows.count()));
  EAGERD_ASSIGN_OR_RETURN(Tensor groups, context.Allocate(DType::kInt64, {rows.count()}));
  int64_t previous = -1;
  for (const int64_t row : order.elements<int64_t>()) {
    if (previous < 0 || rows[previous] != rows[row]) firsts.push_back(row);
    groups.elements<int64_t>()[row] = firsts.size() - 1;
    previous = row;
  }
  return RowGroups{firsts.tensor(), std::move(groups)};
}

StatusOr<Tensor> RowGroups::Sum(const KernelContext& context, const Tensor& values) const {
  const int64_t groups = first_rows.num_elements();
  EAGERD_ASSIGN_OR_RETURN(const Tensor terms,
                          Converted(context, values, ComputeType(values.dtype())));
  EAGERD_ASSIGN_OR_RETURN(const Tensor sums, NewZeros(context, terms.dtype(), {groups}));
  EAGERD_RETURN_IF_ERROR(
      context.stream().Scatter(ScatterMode::kAdd, groups, 1, group_of_row, terms, sums));
  return Converted(context, sums, values.dtype());
}

StatusOr<Tensor> RowGroups::Largest(const KernelContext& context, const Tensor& values) const {
  EAGERD_ASSIGN_OR_RETURN(Tensor largest, TakeRows(context, values, first_rows));
  EAGERD_RETURN_IF_ERROR(context.stream().Scatter(ScatterMode::kMax, largest.num_elements(), 1,
                                                  group_of_row, values, largest));
  return largest;
}

}  // namespace eagerd

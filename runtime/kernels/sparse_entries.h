// How host kernels pick and order the entries of sparse tensors. They work out row numbers, and
// leave the values, of whatever type, to the primitives.
#pragma once

#include <algorithm>
#include <compare>

#include "absl/functional/function_ref.h"
#include "runtime/kernels/row_indices.h"
#include "runtime/ops/sparse_inputs.h"

namespace eagerd {

// A vector of int64 that grows up to a size fixed at the start, within the allocator's limit.
class RowList {
 public:
  static StatusOr<RowList> WithRoomFor(const KernelContext& context, int64_t rows);

  void push_back(int64_t row) { storage_.elements<int64_t>()[size_++] = row; }
  int64_t size() const { return size_; }
  // For use inside a kernel only: it keeps all the room.
  Tensor tensor() const { return storage_.Reshaped(*Shape::Create({size_})); }

 private:
  explicit RowList(Tensor storage) : storage_(std::move(storage)) {}

  Tensor storage_;
  int64_t size_ = 0;
};

// Makes what TakeRows gives an output.
Status OutputRows(KernelContext& context, int output, const Tensor& table, const Tensor& rows);
// Makes a vector of int64 an output.
Status OutputDims(KernelContext& context, int output, DimSpan dims);
// The elements of some tensors of one type, as one vector.
StatusOr<Tensor> JoinElements(const KernelContext& context, absl::Span<const Tensor> pieces);

// Row-major order.
inline std::strong_ordering CompareIndices(DimSpan a, DimSpan b) {
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end());
}

// The numbers below `count`, sorted. Those that compare equal keep their order.
StatusOr<Tensor> SortedOrder(const KernelContext& context, int64_t count,
                             absl::FunctionRef<std::strong_ordering(int64_t, int64_t)> compare);
// The same for the rows of a matrix of int64, by their first `depth` columns.
StatusOr<Tensor> SortedOrder(const KernelContext& context, const Tensor& indices,
                             int depth = kMaxRank);

// The distinct rows of a matrix of int64, numbered in ascending order.
struct RowGroups {
  static StatusOr<RowGroups> Of(const KernelContext& context, const Tensor& keys);

  // For each group, the sum or the largest of its rows' values. Half types add up in float32.
  StatusOr<Tensor> Sum(const KernelContext& context, const Tensor& values) const;
  StatusOr<Tensor> Largest(const KernelContext& context, const Tensor& values) const;

  Tensor first_rows;  // Of each group.
  Tensor group_of_row;
};

}  // namespace eagerd

// The row numbers that Stream::Gather and Stream::Scatter take, and scatters by them.
#pragma once

#include "runtime/device/kernel.h"

namespace eagerd {

// The int64 vector 0, 1, ..., count - 1.
StatusOr<Tensor> Iota(const KernelContext& context, int64_t count);
StatusOr<Tensor> Ones(const KernelContext& context, DType dtype, int64_t count);

// `indices` as int32 or int64.
StatusOr<Tensor> WidenIndices(const KernelContext& context, const Tensor& indices);

// A tensor seen as a matrix, and some of its rows.
struct Rows {
  Tensor numbers;  // Out of range for a position outside the tensor.
  int64_t length;
  int64_t inner;
};

// `coordinates` holds `count` positions in the first `depth` axes of `whole`.
StatusOr<Rows> RowsAt(const KernelContext& context, const Tensor& coordinates, int64_t count,
                      int depth, const Shape& whole);
// The same, with the positions along the last axis of `coordinates`.
StatusOr<Rows> RowsAt(const KernelContext& context, const Tensor& coordinates, const Shape& whole);

// A row of `table` for each of `rows`. One that is out of range gives zeros.
StatusOr<Tensor> TakeRows(const KernelContext& context, const Tensor& table, const Tensor& rows);

// `updates` has a row for each of `rows`, or is one scalar for all their elements.
Status ScatterRows(const KernelContext& context, ScatterMode mode, const Rows& rows, Tensor updates,
                   const Tensor& target);
Status ScatterAlongFirstAxis(const KernelContext& context, ScatterMode mode, const Tensor& indices,
                             const Tensor& updates, const Tensor& target);

// How many of the int32 or int64 `indices` name each of `length` rows, as an int64 vector.
StatusOr<Tensor> CountRows(const KernelContext& context, const Tensor& indices, int64_t length);

}  // namespace eagerd

#include "runtime/kernels/row_indices.h"

#include "runtime/kernels/formula.h"

namespace eagerd {

StatusOr<Tensor> Iota(const KernelContext& context, int64_t count) {
  EAGERD_ASSIGN_OR_RETURN(Tensor numbers, context.Allocate(DType::kInt64, {count}));
  Expression position;
  position.Output(position.Index(), DType::kInt64);
  EAGERD_RETURN_IF_ERROR(context.stream().Map(position, {}, {View(numbers)}));
  return numbers;
}

StatusOr<Tensor> Ones(const KernelContext& context, DType dtype, int64_t count) {
  EAGERD_ASSIGN_OR_RETURN(Tensor ones, context.Allocate(dtype, {count}));
  Expression one;
  one.Output(one.IntConstant(dtype, 1), dtype);
  EAGERD_RETURN_IF_ERROR(context.stream().Map(one, {}, {View(ones)}));
  return ones;
}

StatusOr<Tensor> WidenIndices(const KernelContext& context, const Tensor& indices) {
  if (kIndexTypes.contains(indices.dtype())) return indices;
  return Converted(context, indices, DType::kInt32);
}

StatusOr<Rows> RowsAt(const KernelContext& context, const Tensor& coordinates, int64_t count,
                      int depth, const Shape& whole) {
  Rows rows = {{}, whole.Product(0, depth), whole.Product(depth, whole.rank())};
  if (depth == 1) {
    EAGERD_ASSIGN_OR_RETURN(rows.numbers, WidenIndices(context, coordinates));
    return rows;
  }
  EAGERD_ASSIGN_OR_RETURN(rows.numbers, context.Allocate(DType::kInt64, {count, 1}));
  EAGERD_RETURN_IF_ERROR(context.FillZero(rows.numbers));
  for (int axis = 0; axis < depth; ++axis) {
    const View column = View(coordinates, {count, depth}).Slice(1, axis, 1);
    const int64_t size = whole.dim(axis);
    EAGERD_RETURN_IF_ERROR(
        context.Map(rows.numbers, {rows.numbers, column}, [&](Value row, Value coordinate) {
          const Value index = Cast(coordinate, DType::kInt64);
          return Select(And(row >= 0, And(index >= 0, index < size)), row * size + index, -1);
        }));
  }
  return rows;
}

StatusOr<Rows> RowsAt(const KernelContext& context, const Tensor& coordinates, const Shape& whole) {
  const Shape& shape = coordinates.shape();
  return RowsAt(context, coordinates, shape.Product(0, shape.rank() - 1), shape.dims().back(),
                whole);
}

StatusOr<Tensor> TakeRows(const KernelContext& context, const Tensor& table, const Tensor& rows) {
  const Shape& shape = table.shape();
  Dims dims = shape.dims();
  dims[0] = rows.num_elements();
  EAGERD_ASSIGN_OR_RETURN(Tensor taken, context.Allocate(table.dtype(), dims));
  const GatherLayout layout = {1, 1, shape.dim(0), dims[0], shape.Product(1, shape.rank())};
  EAGERD_RETURN_IF_ERROR(context.stream().Gather(layout, table, rows, taken));
  return taken;
}

Status ScatterRows(const KernelContext& context, ScatterMode mode, const Rows& rows, Tensor updates,
                   const Tensor& target) {
  if (updates.shape().rank() == 0) {
    const Tensor scalar = updates;
    EAGERD_ASSIGN_OR_RETURN(
        updates, context.Allocate(scalar.dtype(), {rows.numbers.num_elements(), rows.inner}));
    EAGERD_RETURN_IF_ERROR(context.stream().Copy(scalar, updates));
  }
  return context.stream().Scatter(mode, rows.length, rows.inner, rows.numbers, updates, target);
}

Status ScatterAlongFirstAxis(const KernelContext& context, ScatterMode mode, const Tensor& indices,
                             const Tensor& updates, const Tensor& target) {
  if (target.num_elements() == 0) return OkStatus();
  EAGERD_ASSIGN_OR_RETURN(const Rows rows,
                          RowsAt(context, indices, indices.num_elements(), 1, target.shape()));
  return ScatterRows(context, mode, rows, updates, target);
}

StatusOr<Tensor> CountRows(const KernelContext& context, const Tensor& indices, int64_t length) {
  EAGERD_ASSIGN_OR_RETURN(Tensor counts, context.Allocate(DType::kInt64, {length}));
  EAGERD_RETURN_IF_ERROR(context.FillZero(counts));
  EAGERD_ASSIGN_OR_RETURN(const Tensor ones, Ones(context, DType::kInt64, indices.num_elements()));
  EAGERD_RETURN_IF_ERROR(
      context.stream().Scatter(ScatterMode::kAdd, length, 1, indices, ones, counts));
  return counts;
}

}  // namespace eagerd

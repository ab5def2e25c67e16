#include <cmath>

#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/formula.h"
#include "runtime/kernels/row_indices.h"

namespace eagerd {
namespace {

// A difference of bools is their "exclusive or", which is the parity of a difference of bytes.
Status SubtractBools(const KernelContext& context, const Rows& rows, const Tensor& updates,
                     const Tensor& target) {
  const Tensor bytes(DType::kUint8, target.shape(), target.buffer());
  EAGERD_RETURN_IF_ERROR(ScatterRows(context, ScatterMode::kSub, rows,
                                     {DType::kUint8, updates.shape(), updates.buffer()}, bytes));
  return context.Map(bytes, {bytes}, [](Value x) { return And(x, 1); });
}

// A sum of strings joins them. The target's are empty. Sorting lets each be built only once.
Status AddStrings(const KernelContext& context, const Rows& rows, const Tensor& updates,
                  const Tensor& target) {
  const absl::Span<const StringElement> pieces = updates.elements<const StringElement>();
  const int64_t count = rows.numbers.num_elements();
  EAGERD_ASSIGN_OR_RETURN(const Tensor order, context.Allocate(DType::kInt64, {count}));
  EAGERD_RETURN_IF_ERROR(
      context.stream().Sort(SortOrder::kAscending, {1, count, 1}, count, rows.numbers, order));
  for (int64_t begin = 0, end = 0; begin < count; begin = end) {
    const int64_t row = rows.numbers.IntAt(order.IntAt(begin));
    while (end < count && rows.numbers.IntAt(order.IntAt(end)) == row) ++end;
    if (row < 0 || row >= rows.length) continue;
    for (int64_t column = 0; column < rows.inner; ++column) {
      const auto piece = [&](int64_t i) {
        return pieces[order.IntAt(i) * rows.inner + column].view();
      };
      size_t size = 0;
      for (int64_t i = begin; i < end; ++i) size += piece(i).size();
      const auto append = [&](std::string& text) {
        for (int64_t i = begin; i < end; ++i) text += piece(i);
      };
      EAGERD_ASSIGN_OR_RETURN(target.elements<StringElement>()[row * rows.inner + column],
                              StringElement::Build(size, context.host().allocator(), append));
    }
  }
  return OkStatus();
}

// As in TensorFlow, an update that is NaN changes no maximum or minimum.
StatusOr<Tensor> WithoutNans(const KernelContext& context, ScatterMode mode,
                             const Tensor& updates) {
  EAGERD_ASSIGN_OR_RETURN(Tensor numbers,
                          context.Allocate(updates.dtype(), updates.shape().dims()));
  const double neutral = mode == ScatterMode::kMax ? -HUGE_VAL : HUGE_VAL;
  EAGERD_RETURN_IF_ERROR(
      context.Map(numbers, {updates}, [&](Value x) { return Select(IsNan(x), neutral, x); }));
  return numbers;
}

// The updates are in the input after `indices`. A vector of indices names rows.
Status ScatterAtCoordinates(const KernelContext& context, ScatterMode mode, int indices,
                            const Tensor& target) {
  if (context.input(indices + 1).num_elements() == 0) return OkStatus();
  const DType dtype = target.dtype();
  EAGERD_ASSIGN_OR_RETURN(Tensor updates, Converted(context, context.input(indices + 1), dtype));
  const Tensor& coordinates = context.input(indices);
  EAGERD_ASSIGN_OR_RETURN(
      const Rows rows,
      coordinates.shape().rank() == 1
          ? RowsAt(context, coordinates, coordinates.num_elements(), 1, target.shape())
          : RowsAt(context, coordinates, target.shape()));
  if (mode == ScatterMode::kAdd && dtype == DType::kString) {
    return AddStrings(context, rows, updates, target);
  }
  if (mode == ScatterMode::kSub && dtype == DType::kBool) {
    return SubtractBools(context, rows, updates, target);
  }
  if ((mode == ScatterMode::kMax || mode == ScatterMode::kMin) && kFloatTypes.contains(dtype)) {
    EAGERD_ASSIGN_OR_RETURN(updates, WithoutNans(context, mode, updates));
  }
  // The sum of bools is their "or".
  if (mode == ScatterMode::kAdd && dtype == DType::kBool) mode = ScatterMode::kMax;
  return ScatterRows(context, mode, rows, updates, target);
}

Status ScatterNd(KernelContext& context) {
  const Tensor& output = context.output(0);
  EAGERD_ASSIGN_OR_RETURN(const Tensor sums,
                          ScratchFor(context, output, ComputeType(output.dtype())));
  EAGERD_RETURN_IF_ERROR(context.FillZero(sums));
  EAGERD_RETURN_IF_ERROR(ScatterAtCoordinates(context, ScatterMode::kAdd, 0, sums));
  return StoreScratch(context, sums, output);
}

template <ScatterMode kMode>
Status TensorScatter(KernelContext& context) {
  const Tensor& output = context.output(0);
  const bool is_sum = kMode == ScatterMode::kAdd || kMode == ScatterMode::kSub;
  if (!is_sum || !kHalfTypes.contains(output.dtype())) {
    EAGERD_RETURN_IF_ERROR(context.stream().Copy(context.input(0), output));
    return ScatterAtCoordinates(context, kMode, 1, output);
  }
  EAGERD_ASSIGN_OR_RETURN(const Tensor sums, Converted(context, context.input(0), DType::kFloat32));
  EAGERD_RETURN_IF_ERROR(ScatterAtCoordinates(context, kMode, 1, sums));
  return Convert(context, sums, output);
}

template <ScatterMode kMode>
Status ResourceScatterNd(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const Tensor* target, context.WritableVariable(0));
  return ScatterAtCoordinates(context, kMode, 1, *target);
}

Status SparseToDense(KernelContext& context) {
  const Tensor& indices = context.input(0);
  const Tensor& dense = context.output(0);
  EAGERD_RETURN_IF_ERROR(context.stream().Copy(context.input(3), dense));
  const int64_t count = indices.shape().rank() > 0 ? indices.shape().dim(0) : 1;
  EAGERD_ASSIGN_OR_RETURN(const Rows rows,
                          RowsAt(context, indices, count, dense.shape().rank(), dense.shape()));
  return ScatterRows(context, ScatterMode::kAssign, rows, context.input(2), dense);
}

// Rows that no index names are zero.
Status DynamicStitch(KernelContext& context) {
  EAGERD_RETURN_IF_ERROR(context.FillZero(context.output(0)));
  const int pieces = context.num_inputs() / 2;
  for (int i = 0; i < pieces; ++i) {
    EAGERD_RETURN_IF_ERROR(ScatterAlongFirstAxis(context, ScatterMode::kAssign, context.input(i),
                                                 context.input(pieces + i), context.output(0)));
  }
  return OkStatus();
}

template <ScatterMode kMode>
Status ResourceScatter(KernelContext& context) {
  if (context.input(1).num_elements() == 0) return OkStatus();  // A shared value is not copied.
  EAGERD_ASSIGN_OR_RETURN(const Tensor* target, context.WritableVariable(0));
  return ScatterAlongFirstAxis(context, kMode, context.input(1), context.input(2), *target);
}

}  // namespace

void RegisterScatterKernels(KernelRegistry& kernels) {
  kernels.Add("ScatterNd", ScatterNd);
  kernels.Add("TensorScatterUpdate", TensorScatter<ScatterMode::kAssign>);
  kernels.Add("TensorScatterAdd", TensorScatter<ScatterMode::kAdd>);
  kernels.Add("TensorScatterSub", TensorScatter<ScatterMode::kSub>);
  kernels.Add("TensorScatterMax", TensorScatter<ScatterMode::kMax>);
  kernels.Add("TensorScatterMin", TensorScatter<ScatterMode::kMin>);
  kernels.Add("ResourceScatterNdUpdate", ResourceScatterNd<ScatterMode::kAssign>);
  kernels.Add("ResourceScatterNdAdd", ResourceScatterNd<ScatterMode::kAdd>);
  kernels.Add("ResourceScatterNdSub", ResourceScatterNd<ScatterMode::kSub>);
  kernels.Add("ResourceScatterNdMax", ResourceScatterNd<ScatterMode::kMax>);
  kernels.Add("ResourceScatterNdMin", ResourceScatterNd<ScatterMode::kMin>);
  kernels.Add("SparseToDense", SparseToDense);
  kernels.Add("DynamicStitch", DynamicStitch);
  kernels.Add("ParallelDynamicStitch", DynamicStitch);
  kernels.Add("ResourceScatterAdd", ResourceScatter<ScatterMode::kAdd>);
  kernels.Add("ResourceScatterSub", ResourceScatter<ScatterMode::kSub>);
  kernels.Add("ResourceScatterUpdate", ResourceScatter<ScatterMode::kAssign>);
}

}  // namespace eagerd

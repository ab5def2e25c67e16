#include <vector>

#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/sparse_entries.h"

namespace eagerd {
namespace {

Status Reshape(KernelContext& context) {
  const Dims old_dims = context.input(1).ToInts();
  EAGERD_ASSIGN_OR_RETURN(const Dims dims, ReshapedSparseDims(old_dims, context.input(2).ToInts()));
  std::ranges::copy(dims, context.output(1).elements<int64_t>().begin());
  const IndexRows from(context.input(0)), to(context.output(0));
  for (int64_t row = 0; row < from.count(); ++row) {
    int64_t position = 0;
    for (size_t axis = 0; axis < old_dims.size(); ++axis) {
      position = position * old_dims[axis] + from[row][axis];
    }
    for (size_t axis = dims.size(); axis-- > 0;) {
      to[row][axis] = position % dims[axis];
      position /= dims[axis];
    }
  }
  return OkStatus();
}

// Sets the first two outputs.
Status OutputSorted(KernelContext& context, const Tensor& indices, const Tensor& values) {
  EAGERD_ASSIGN_OR_RETURN(const Tensor order, SortedOrder(context, indices));
  if (std::ranges::is_sorted(order.elements<int64_t>())) {
    context.SetOutput(0, indices);
    context.SetOutput(1, values);
    return OkStatus();
  }
  EAGERD_RETURN_IF_ERROR(OutputRows(context, 0, indices, order));
  return OutputRows(context, 1, values, order);
}

Status Reorder(KernelContext& context) {
  return OutputSorted(context, context.input(0), context.input(1));
}

Status Concat(KernelContext& context) {
  const int pieces = context.num_inputs() / 3;
  Dims dims = context.input(2 * pieces).ToInts();
  EAGERD_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(context.attr<int64_t>("concat_dim"),
                                                        static_cast<int>(dims.size())));
  EAGERD_ASSIGN_OR_RETURN(const Tensor indices,
                          context.Allocate(DType::kInt64, context.output_shape(0).dims()));
  const IndexRows to(indices);
  std::vector<Tensor> values;
  dims[axis] = 0;
  int64_t next = 0;
  for (int i = 0; i < pieces; ++i) {
    const IndexRows from(context.input(i));
    for (int64_t row = 0; row < from.count(); ++row, ++next) {
      std::ranges::copy(from[row], to[next].begin());
      to[next][axis] += dims[axis];
    }
    dims[axis] += context.input(2 * pieces + i).IntAt(axis);
    values.push_back(context.input(pieces + i));
  }
  EAGERD_ASSIGN_OR_RETURN(const Tensor joined, JoinElements(context, values));
  EAGERD_RETURN_IF_ERROR(OutputSorted(context, indices, joined));
  return OutputDims(context, 2, dims);
}

// Entries are put in the order of their rows, and keep their order inside a row.
Status FillEmptyRows(KernelContext& context) {
  const IndexRows entries(context.input(0));
  const int64_t rows = context.input(2).IntAt(0);
  EAGERD_ASSIGN_OR_RETURN(const Tensor is_empty, context.Allocate(DType::kBool, {rows}));
  EAGERD_ASSIGN_OR_RETURN(const Tensor places, context.Allocate(DType::kInt64, {entries.count()}));
  EAGERD_ASSIGN_OR_RETURN(const Tensor order, SortedOrder(context, context.input(0), 1));
  // The default value comes after the others, and its index, being out of range, reads as zeros.
  const int64_t filler = entries.count();
  EAGERD_ASSIGN_OR_RETURN(RowList sources, RowList::WithRoomFor(context, entries.count() + rows));
  const auto sorted = order.elements<int64_t>();
  const int64_t* next = sorted.begin();
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t* const first = next;
    for (; next != sorted.end() && entries[*next][0] == row; ++next) {
      places.elements<int64_t>()[*next] = sources.size();
      sources.push_back(*next);
    }
    is_empty.elements<bool>()[row] = next == first;
    if (next == first) sources.push_back(filler);
  }

  const Tensor taken = sources.tensor();
  EAGERD_RETURN_IF_ERROR(OutputRows(context, 0, context.input(0), taken));
  const IndexRows filled(context.output(0));
  for (int64_t i = 1; i < filled.count(); ++i) {
    if (taken.IntAt(i) == filler) filled[i][0] = filled[i - 1][0] + 1;
  }
  EAGERD_ASSIGN_OR_RETURN(const Tensor values,
                          JoinElements(context, {context.input(1), context.input(3)}));
  context.SetOutput(2, is_empty);
  context.SetOutput(3, places);
  return OutputRows(context, 1, values, taken);
}

}  // namespace

void RegisterSparseKernels(KernelRegistry& kernels) {
  kernels.Add("SparseReshape", Reshape).HostOnly();
  kernels.Add("SparseReorder", Reorder).HostOnly().SetsOwnOutputs();
  kernels.Add("SparseConcat", Concat).HostOnly().SetsOwnOutputs();
  kernels.Add("SparseFillEmptyRows", FillEmptyRows).HostOnly().SetsOwnOutputs();
}

}  // namespace eagerd

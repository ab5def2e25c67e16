#include <bitset>

#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/formula.h"
#include "runtime/kernels/row_indices.h"
#include "runtime/kernels/sparse_entries.h"

namespace eagerd {
namespace {

// The entries of two sparse inputs side by side. Sorted inputs give each index once, in order.
struct Union {
  static StatusOr<Union> OfInputs(const KernelContext& context);

  Tensor indices;
  Tensor a_rows, b_rows;      // -1 where an operand has no entry.
  Tensor a_values, b_values;  // 0 there.
};

StatusOr<Union> Union::OfInputs(const KernelContext& context) {
  const IndexRows a(context.input(0)), b(context.input(3));
  EAGERD_ASSIGN_OR_RETURN(RowList a_rows, RowList::WithRoomFor(context, a.count() + b.count()));
  EAGERD_ASSIGN_OR_RETURN(RowList b_rows, RowList::WithRoomFor(context, a.count() + b.count()));
  for (int64_t i = 0, j = 0; i < a.count() || j < b.count();) {
    const std::strong_ordering order = i < a.count() && j < b.count()
                                           ? CompareIndices(a[i], b[j])
                                           : (i == a.count()) <=> (j == b.count());
    a_rows.push_back(std::is_lteq(order) ? i++ : -1);
    b_rows.push_back(std::is_gteq(order) ? j++ : -1);
  }
  Union both = {.a_rows = a_rows.tensor(), .b_rows = b_rows.tensor()};
  EAGERD_ASSIGN_OR_RETURN(both.indices, context.Allocate(DType::kInt64, {a_rows.size(), a.rank()}));
  const IndexRows indices(both.indices);
  for (int64_t i = 0; i < indices.count(); ++i) {
    const int64_t row = both.a_rows.IntAt(i);
    std::ranges::copy(row >= 0 ? a[row] : b[both.b_rows.IntAt(i)], indices[i].begin());
  }
  EAGERD_ASSIGN_OR_RETURN(both.a_values, TakeRows(context, context.input(1), both.a_rows));
  EAGERD_ASSIGN_OR_RETURN(both.b_values, TakeRows(context, context.input(4), both.b_rows));
  return both;
}

// The threshold drops only sums: an entry that one operand alone has stays as it is.
Status SparseAdd(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const Union both, Union::OfInputs(context));
  const Tensor& sums = both.a_values;
  EAGERD_RETURN_IF_ERROR(context.Map(sums, {sums, both.b_values, both.a_rows, both.b_rows},
                                     [](Value a, Value b, Value a_row, Value b_row) {
                                       return Select(a_row < 0, b, Select(b_row < 0, a, a + b));
                                     }));
  EAGERD_ASSIGN_OR_RETURN(const Tensor stays, context.Allocate(DType::kBool, sums.shape().dims()));
  EAGERD_RETURN_IF_ERROR(context.Map(
      stays, {sums, context.input(6), both.a_rows, both.b_rows},
      [](Value sum, Value threshold, Value a_row, Value b_row) {
        const Value size = Abs(SizeOf(sum.dtype()) < 4 ? Cast(sum, DType::kInt32) : sum);
        return Or(Min(a_row, b_row) < 0, Cast(threshold, size.dtype()) <= size);
      }));
  EAGERD_ASSIGN_OR_RETURN(RowList kept, RowList::WithRoomFor(context, sums.num_elements()));
  for (int64_t i = 0; i < sums.num_elements(); ++i) {
    if (stays.elements<bool>()[i]) kept.push_back(i);
  }
  context.SetOutput(2, context.input(2));
  EAGERD_RETURN_IF_ERROR(OutputRows(context, 0, both.indices, kept.tensor()));
  return OutputRows(context, 1, sums, kept.tensor());
}

// Sets `result`, which may be one of the operands.
Status Combine(const KernelContext& context, Opcode function, const Tensor& a, const Tensor& b,
               const Tensor& result) {
  return context.Map(result, {a, b}, [&](Value x, Value y) { return Apply(function, x, y); });
}

template <Opcode kFunction>
Status OverUnion(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const Union both, Union::OfInputs(context));
  context.SetOutput(0, both.indices);
  context.SetOutput(1, both.a_values);
  return Combine(context, kFunction, both.a_values, both.b_values, context.output(1));
}

// The element of the dense input that each entry meets.
StatusOr<Tensor> DenseAtEntries(const KernelContext& context) {
  const IndexRows entries(context.input(0));
  const Tensor& dense = context.input(3);
  EAGERD_ASSIGN_OR_RETURN(RowList positions, RowList::WithRoomFor(context, entries.count()));
  for (int64_t i = 0; i < entries.count(); ++i) {
    positions.push_back(BroadcastPosition(dense.shape(), entries[i]));
  }
  return TakeRows(context, dense.Reshaped(*Shape::Create({dense.num_elements()})),
                  positions.tensor());
}

template <Opcode kFunction>
Status Cwise(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const Tensor dense, DenseAtEntries(context));
  return Combine(context, kFunction, context.input(1), dense, context.output(0));
}

// Sets the indices and the shape of a reduction's result, and groups the entries by those indices.
StatusOr<RowGroups> GroupForReduction(KernelContext& context) {
  const IndexRows entries(context.input(0));
  std::bitset<kMaxRank> is_reduced;
  for (const int32_t axis : context.input(3).elements<int32_t>()) {
    is_reduced.set(axis < 0 ? axis + entries.rank() : axis);
  }
  Dims axes, dims;
  for (int axis = 0; axis < entries.rank(); ++axis) {
    if (is_reduced[axis] && !context.attr<bool>("keep_dims")) continue;
    axes.push_back(axis);
    dims.push_back(is_reduced[axis] ? 1 : context.input(2).IntAt(axis));
  }
  EAGERD_ASSIGN_OR_RETURN(
      const Tensor keys,
      context.Allocate(DType::kInt64, {entries.count(), static_cast<int64_t>(axes.size())}));
  int64_t* key = keys.elements<int64_t>().data();
  for (int64_t i = 0; i < entries.count(); ++i) {
    for (const int64_t axis : axes) *key++ = is_reduced[axis] ? 0 : entries[i][axis];
  }
  EAGERD_ASSIGN_OR_RETURN(RowGroups groups, RowGroups::Of(context, keys));
  EAGERD_RETURN_IF_ERROR(OutputRows(context, 0, keys, groups.first_rows));
  EAGERD_RETURN_IF_ERROR(OutputDims(context, 2, dims));
  return groups;
}

template <auto kReduce>
Status Reduce(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const RowGroups groups, GroupForReduction(context));
  EAGERD_ASSIGN_OR_RETURN(Tensor values, (groups.*kReduce)(context, context.input(1)));
  context.SetOutput(1, std::move(values));
  return OkStatus();
}

Status DenseAdd(KernelContext& context) {
  const Tensor& sum = context.output(0);
  EAGERD_RETURN_IF_ERROR(context.stream().Copy(context.input(3), sum));
  EAGERD_ASSIGN_OR_RETURN(const Rows rows, RowsAt(context, context.input(0), sum.shape()));
  return context.stream().Scatter(ScatterMode::kAdd, rows.length, rows.inner, rows.numbers,
                                  context.input(1), sum);
}

// The right operand as it is multiplied, in the type of the sums.
StatusOr<Tensor> RightOperand(const KernelContext& context, DType dtype) {
  const Tensor& b = context.input(3);
  if (!context.attr<bool>("adjoint_b")) return Converted(context, b, dtype);
  const View transposed = View(b).Permute({1, 0});
  EAGERD_ASSIGN_OR_RETURN(Tensor adjoint, context.Allocate(dtype, transposed.dims));
  EAGERD_RETURN_IF_ERROR(context.Map(adjoint, {transposed}, ConjIfComplex));
  return adjoint;
}

// Each of `count` entries scales a row of `b`, which is added to a row of `sums`.
Status AddProducts(const KernelContext& context, const Tensor& b, int64_t first, int64_t count,
                   const Tensor& sums) {
  const bool adjoint = context.attr<bool>("adjoint_a");
  const View indices = View(context.input(0)).Slice(0, first, count);
  EAGERD_ASSIGN_OR_RETURN(const Tensor rows,
                          context.Materialize(indices.Slice(1, adjoint ? 1 : 0, 1)));
  EAGERD_ASSIGN_OR_RETURN(const Tensor columns,
                          context.Materialize(indices.Slice(1, adjoint ? 0 : 1, 1)));
  EAGERD_ASSIGN_OR_RETURN(const Tensor products, TakeRows(context, b, columns));
  const Tensor& values = context.input(1);
  const View factors = View(values, {values.num_elements(), 1}).Slice(0, first, count);
  EAGERD_RETURN_IF_ERROR(context.Map(products, {factors, products}, [&](Value factor, Value x) {
    return (adjoint ? ConjIfComplex(factor) : factor) * x;
  }));
  return context.stream().Scatter(ScatterMode::kAdd, sums.shape().dim(0), sums.shape().dim(1), rows,
                                  products, sums);
}

Status DenseMatMul(KernelContext& context) {
  const Tensor& product = context.output(0);
  EAGERD_ASSIGN_OR_RETURN(const Tensor sums,
                          ScratchFor(context, product, ComputeType(product.dtype())));
  EAGERD_RETURN_IF_ERROR(context.FillZero(sums));
  EAGERD_ASSIGN_OR_RETURN(const Tensor b, RightOperand(context, sums.dtype()));
  // The products of one pass stay in the CPU's cache, or are enough to fill a GPU.
  const int64_t products_per_pass = context.device().is_host() ? 1 << 16 : 1 << 24;
  const int64_t step = std::max<int64_t>(1, products_per_pass / product.shape().dim(1));
  const int64_t entries = context.input(1).num_elements();
  for (int64_t first = 0; first < entries; first += step) {
    EAGERD_RETURN_IF_ERROR(context.caller().cancellation.Check());
    EAGERD_RETURN_IF_ERROR(AddProducts(context, b, first, std::min(step, entries - first), sums));
  }
  return StoreScratch(context, sums, product);
}

}  // namespace

void RegisterSparseMathKernels(KernelRegistry& kernels) {
  const auto add_sparse_result = [&](const char* op, Lowering lowering) {
    kernels.Add(op, lowering).HostOnly().SetsOwnOutputs();
  };
  add_sparse_result("SparseAdd", SparseAdd);
  add_sparse_result("SparseSparseMaximum", OverUnion<Opcode::kMax>);
  add_sparse_result("SparseSparseMinimum", OverUnion<Opcode::kMin>);
  add_sparse_result("SparseReduceSumSparse", Reduce<&RowGroups::Sum>);
  add_sparse_result("SparseReduceMaxSparse", Reduce<&RowGroups::Largest>);
  kernels.Add("SparseDenseCwiseAdd", Cwise<Opcode::kAdd>).HostOnly();
  kernels.Add("SparseDenseCwiseMul", Cwise<Opcode::kMul>).HostOnly();
  kernels.Add("SparseDenseCwiseDiv", Cwise<Opcode::kDiv>).HostOnly();
  kernels.Add("SparseTensorDenseAdd", DenseAdd);
  kernels.Add("SparseTensorDenseMatMul", DenseMatMul);
}

}  // namespace eagerd

#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/row_indices.h"
#include "runtime/kernels/sparse_entries.h"
#include "runtime/ops/set_operation.h"

namespace eagerd {
namespace {

std::strong_ordering CompareElements(const Tensor& values, int64_t a, int64_t b) {
  if (values.dtype() != DType::kString) return values.IntAt(a) <=> values.IntAt(b);
  return values.elements<StringElement>()[a].view() <=> values.elements<StringElement>()[b].view();
}

// Numbers the members of each set along the last axis. Gives the size of the largest set.
int64_t NumberMembers(const IndexRows& members) {
  const int64_t last = members.rank() - 1;
  int64_t largest = 0;
  for (int64_t i = 0; i < members.count(); ++i) {
    const bool continues = i > 0 && members[i - 1].first(last) == members[i].first(last);
    members[i][last] = continues ? members[i - 1][last] + 1 : 0;
    largest = std::max(largest, members[i][last] + 1);
  }
  return largest;
}

// Sorts the entries of both operands together, by set and by value.
Status CombineSets(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const SetOperation operation, SetOperation::Of(context.op()));
  EAGERD_ASSIGN_OR_RETURN(const Tensor values,
                          JoinElements(context, {context.input(1), context.input(4)}));
  EAGERD_ASSIGN_OR_RETURN(Tensor indices,
                          JoinElements(context, {context.input(0), context.input(3)}));
  const int64_t count = values.num_elements(), rank = context.input(2).num_elements();
  indices = indices.Reshaped(*Shape::Create({count, rank}));
  const IndexRows entries(indices);
  const auto compare = [&](int64_t a, int64_t b) {
    const auto by_set = CompareIndices(entries[a].first(rank - 1), entries[b].first(rank - 1));
    return std::is_eq(by_set) ? CompareElements(values, a, b) : by_set;
  };
  EAGERD_ASSIGN_OR_RETURN(const Tensor order, SortedOrder(context, count, compare));

  const auto sorted = order.elements<int64_t>();
  const int64_t first_count = context.input(1).num_elements();
  EAGERD_ASSIGN_OR_RETURN(RowList kept, RowList::WithRoomFor(context, count));
  for (int64_t begin = 0, end = 0; begin < count; begin = end) {
    while (end < count && std::is_eq(compare(sorted[begin], sorted[end]))) ++end;
    // Among equal entries, those of the first operand come first.
    if (operation.Keeps(sorted[begin] < first_count, sorted[end - 1] >= first_count)) {
      kept.push_back(sorted[begin]);
    }
  }
  EAGERD_RETURN_IF_ERROR(OutputRows(context, 0, indices, kept.tensor()));
  EAGERD_RETURN_IF_ERROR(OutputRows(context, 1, values, kept.tensor()));
  Dims dims = context.input(2).ToInts();
  dims.back() = NumberMembers(IndexRows(context.output(0)));
  return OutputDims(context, 2, dims);
}

// The total of each group of the values that are `counted`. The weights are the last input.
StatusOr<Tensor> Totals(const KernelContext& context, const RowGroups& groups,
                        const Tensor& counted) {
  if (context.attr<bool>("binary_output"))
    return Ones(context, context.output_dtype(1), groups.first_rows.num_elements());
  const Tensor& weights = context.input(context.num_inputs() - 1);
  const Tensor flat = weights.Reshaped(*Shape::Create({weights.num_elements()}));
  EAGERD_ASSIGN_OR_RETURN(const Tensor terms,
                          flat.num_elements() > 0
                              ? TakeRows(context, flat, counted)
                              : Ones(context, context.output_dtype(1), counted.num_elements()));
  return groups.Sum(context, terms);
}

// Counts in each of `rows`, or in the whole if there are none.
Status Count(KernelContext& context, const Tensor& values, std::optional<int64_t> rows,
             absl::FunctionRef<int64_t(int64_t)> row_of_value) {
  const auto limit = context.attr<int64_t>("maxlength");
  int64_t length = std::max<int64_t>(context.attr<int64_t>("minlength"), 1);
  EAGERD_ASSIGN_OR_RETURN(RowList list, RowList::WithRoomFor(context, values.num_elements()));
  for (int64_t i = 0; i < values.num_elements(); ++i) {
    if (limit < 0 || values.IntAt(i) < limit) list.push_back(i);
    length = std::max(length, values.IntAt(i) + 1);
  }
  const Tensor counted = list.tensor();
  EAGERD_ASSIGN_OR_RETURN(const Tensor keys,
                          context.Allocate(DType::kInt64, {list.size(), rows ? 2 : 1}));
  int64_t* key = keys.elements<int64_t>().data();
  for (const int64_t i : counted.elements<int64_t>()) {
    if (rows) *key++ = row_of_value(i);
    *key++ = values.IntAt(i);
  }
  EAGERD_ASSIGN_OR_RETURN(const RowGroups groups, RowGroups::Of(context, keys));
  EAGERD_RETURN_IF_ERROR(OutputRows(context, 0, keys, groups.first_rows));
  EAGERD_ASSIGN_OR_RETURN(Tensor totals, Totals(context, groups, counted));
  context.SetOutput(1, std::move(totals));
  Dims dims = {limit < 0 ? length : limit};
  if (rows) dims.insert(dims.begin(), *rows);
  return OutputDims(context, 2, dims);
}

Status DenseCount(KernelContext& context) {
  const Shape& shape = context.input(0).shape();
  return Count(context, context.input(0),
               shape.rank() > 1 ? std::optional(shape.dim(0)) : std::nullopt,
               [&](int64_t i) { return i / shape.dim(1); });
}

Status SparseCount(KernelContext& context) {
  const IndexRows entries(context.input(0));
  return Count(context, context.input(1),
               entries.rank() > 1 ? std::optional(context.input(2).IntAt(0)) : std::nullopt,
               [&](int64_t i) { return entries[i][0]; });
}

}  // namespace

void RegisterSparseSetKernels(KernelRegistry& kernels) {
  kernels.Add("SparseToSparseSetOperation", CombineSets).HostOnly().SetsOwnOutputs();
  kernels.Add("DenseCountSparseOutput", DenseCount).HostOnly().SetsOwnOutputs();
  kernels.Add("SparseCountSparseOutput", SparseCount).HostOnly().SetsOwnOutputs();
}

}  // namespace eagerd

// Ragged tensors: values, with row splits for each axis whose rows differ in length.
#include <algorithm>

#include "runtime/core/tensor_group.h"
#include "runtime/ops/ragged_layout.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/shape_inputs.h"
#include "runtime/ops/variant_inputs.h"

namespace eagerd {
namespace {

Status RequireSplitFits(const InferenceContext& context, int64_t split) {
  if (context.attr<DType>("Tsplits") == DType::kInt64 || split <= INT32_MAX) return OkStatus();
  return InvalidArgument(split, " items are too many for row splits of int32");
}

Status RangeShape(InferenceContext& context) {
  std::optional<int64_t> vector_length;
  for (int i = 0; i < context.num_inputs(); ++i) {
    EAGERD_RETURN_IF_ERROR(context.RequireRankAtMost(i, 1));
    if (context.shape(i).rank() == 0) continue;
    if (vector_length) EAGERD_RETURN_IF_ERROR(RequireDims(context, i, {*vector_length}));
    vector_length = context.shape(i).dim(0);
  }
  const int64_t rows = vector_length.value_or(1);
  EAGERD_RETURN_IF_ERROR(context.SetOutputDims(0, {rows + 1}));
  const Tensor *starts = context.value(0), *limits = context.value(1), *deltas = context.value(2);
  if (starts == nullptr || limits == nullptr || deltas == nullptr) return OkStatus();
  const RangeRows ranges(*starts, *limits, *deltas);
  int64_t total = 0;
  for (int64_t row = 0; row < rows; ++row) {
    EAGERD_ASSIGN_OR_RETURN(const int64_t length, ranges.Length(row));
    EAGERD_ASSIGN_OR_RETURN(total, AddSizes(total, length));
  }
  EAGERD_RETURN_IF_ERROR(RequireSplitFits(context, total));
  return context.SetOutputDims(1, {total});
}

struct AxisExtent {
  int64_t items;
  int64_t longest_row = 0;
};

StatusOr<AxisExtent> MeasureSplits(const Tensor& splits, int64_t rows) {
  EAGERD_ASSIGN_OR_RETURN(const int64_t items, CheckRowSplits(splits));
  if (splits.num_elements() - 1 != rows) {
    return InvalidArgument(splits.num_elements(), " row splits do not bound ", rows, " rows");
  }
  AxisExtent extent = {items};
  for (int64_t row = 0; row < rows; ++row) {
    extent.longest_row = std::max(extent.longest_row, splits.IntAt(row + 1) - splits.IntAt(row));
  }
  return extent;
}

StatusOr<AxisExtent> MeasureRowIds(const Tensor& ids, int64_t rows) {
  AxisExtent extent = {ids.num_elements()};
  for (int64_t i = 0, row = 0, length = 0; i < extent.items; ++i) {
    const int64_t id = ids.IntAt(i);
    if (id < row || id >= rows) {
      return InvalidArgument("row id ", i, " is ", id, ", which is not in [", row, ", ", rows, ")");
    }
    length = id == row ? length + 1 : 1;
    row = id;
    extent.longest_row = std::max(extent.longest_row, length);
  }
  return extent;
}

// The sizes of the smallest dense tensor that holds all rows, or nothing if they are unknown.
StatusOr<std::optional<Dims>> BoundingDims(InferenceContext& context,
                                           absl::Span<const RowPartition> partitions) {
  for (int i = kFirstPartitionInput; i < context.num_inputs(); ++i) {
    if (context.value(i) == nullptr) return std::nullopt;
  }
  const Tensor& first = *context.value(kFirstPartitionInput);
  int64_t rows = first.num_elements() - 1;
  if (partitions.empty() || partitions.front().input != kFirstPartitionInput) {
    EAGERD_RETURN_IF_ERROR(RequireOneElement(context, kFirstPartitionInput));
    rows = first.IntAt(0);
    if (rows < 0) return InvalidArgument("there cannot be ", rows, " rows");
  }
  Dims dims = {rows};
  for (const auto [input, is_row_ids] : partitions) {
    EAGERD_RETURN_IF_ERROR(context.RequireRank(input, 1));
    EAGERD_ASSIGN_OR_RETURN(const AxisExtent extent, (is_row_ids ? MeasureRowIds : MeasureSplits)(
                                                         *context.value(input), rows));
    dims.push_back(extent.longest_row);
    rows = extent.items;
  }
  if (rows != context.shape(1).dim(0)) {
    return InvalidArgument("the rows hold ", rows, " items, but ", context.Describe(1),
                           " has shape ", context.shape(1).ToString());
  }
  return JoinDims({dims, DimsOf(context.shape(1), 1)});
}

Status ToTensorShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const auto partitions, RowPartitionsOf(context.op()));
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(1, 1));
  const DimSpan item = DimsOf(context.shape(1), 1);
  if (const auto both = BroadcastDims(item, context.shape(2).dims());
      !both.ok() || DimSpan(*both) != item) {
    return InvalidArgument(context.Describe(2), " of shape ", context.shape(2).ToString(),
                           " cannot be broadcast to an item of shape ", DimsToString(item));
  }
  const auto rank = static_cast<int64_t>(1 + partitions.size() + item.size());
  const bool states_sizes = context.shape(0).rank() > 0;
  if (states_sizes) EAGERD_RETURN_IF_ERROR(RequireDims(context, 0, {rank}));

  EAGERD_ASSIGN_OR_RETURN(std::optional<Dims> dims, BoundingDims(context, partitions));
  const Tensor* wanted = context.value(0);
  if (!dims || wanted == nullptr) return OkStatus();
  for (int64_t axis = 0; axis < wanted->num_elements(); ++axis) {
    const int64_t size = wanted->IntAt(axis);
    if (size == -1) continue;
    if (!states_sizes) return InvalidArgument("a scalar ", context.Describe(0), " must be -1");
    if (axis > partitions.size() && size != (*dims)[axis]) {
      return InvalidArgument("axis ", axis, " is not ragged, so its size cannot change from ",
                             (*dims)[axis], " to ", size);
    }
    (*dims)[axis] = size;
  }
  return context.SetOutputDims(0, *dims);
}

// The row splits of the ragged tensor in the first inputs, or nothing if they are unknown.
StatusOr<std::optional<Tensors>> RequireRagged(InferenceContext& context, int ragged_rank) {
  Tensors splits;
  for (int i = 0; i < ragged_rank; ++i) {
    const Tensor* level = context.value(i);
    if (level == nullptr) return std::nullopt;
    splits.push_back(*level);
  }
  EAGERD_RETURN_IF_ERROR(RaggedTensor::CheckSplits(splits, context.shape(ragged_rank)));
  return splits;
}

// For a result with a ragged tensor at each position of `outer`. `rows` counts the rows of all of
// those together, for each of their splits and then for their values, whose rows have sizes `item`.
Status SetRaggedOutputs(InferenceContext& context, const Shape& outer, std::vector<int64_t> rows,
                        DimSpan item) {
  for (int axis = outer.rank(); axis > 0; --axis) rows.insert(rows.begin(), outer.Product(0, axis));
  const int values_output = context.num_outputs() - 1;
  for (int i = 0; i < values_output; ++i) {
    EAGERD_RETURN_IF_ERROR(RequireSplitFits(context, rows[i + 1]));
    EAGERD_ASSIGN_OR_RETURN(const int64_t splits, AddSizes(rows[i], 1));
    EAGERD_RETURN_IF_ERROR(context.SetOutputDims(i, {splits}));
  }
  return context.SetOutputDims(values_output, JoinDims({{rows.back()}, item}));
}

Status ToVariantShape(InferenceContext& context) {
  const int ragged_rank = context.num_inputs() - 1;
  const bool is_batch = context.attr<bool>("batched_input");
  if (is_batch) EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(ragged_rank, 1));
  EAGERD_ASSIGN_OR_RETURN(const auto splits, RequireRagged(context, ragged_rank));
  if (!splits) return OkStatus();
  if (!is_batch) return context.SetOutputDims(0, {});
  return context.SetOutputDims(0, {context.shape(0).dim(0) - (ragged_rank > 0 ? 1 : 0)});
}

// The ragged rank of each variant.
StatusOr<int> InputRaggedRank(const InferenceContext& context) {
  const int output_rank = context.num_outputs() - 1;
  const auto stated = context.attr<int64_t>("input_ragged_rank");
  // Dense tensors are stacked, which makes no axis ragged.
  const int rank = output_rank == 0 ? 0 : output_rank - context.shape(0).rank();
  if (rank >= 0 && (stated == -1 || stated == rank)) return rank;
  return InvalidArgument("variants of shape ", context.shape(0).ToString(), " and ragged rank ",
                         stated, " cannot make a tensor of ragged rank ", output_rank);
}

StatusOr<const RaggedTensor*> RequireRaggedAt(const InferenceContext& context,
                                              const Tensor& variants, int64_t index,
                                              int ragged_rank) {
  EAGERD_ASSIGN_OR_RETURN(const RaggedTensor* ragged,
                          RequireVariantAt<RaggedTensor>(context, 0, variants, index));
  if (ragged->ragged_rank() != ragged_rank) {
    return InvalidArgument("variant ", index, " has ragged rank ", ragged->ragged_rank(), ", not ",
                           ragged_rank);
  }
  for (int level = 0; level <= ragged_rank; ++level) {
    const bool is_values = level == ragged_rank;
    const DType held = ragged->tensors()[level].dtype();
    const auto wanted = context.attr<DType>(is_values ? "Tvalues" : "Tsplits");
    if (held != wanted) {
      return InvalidArgument("the ", is_values ? "values" : "row splits", " of variant ", index,
                             " are ", NameOf(held), ", not ", NameOf(wanted));
    }
  }
  if (context.num_outputs() > 1 && ragged->values().shape().rank() == 0) {
    return InvalidArgument("variant ", index, " holds a scalar, which cannot be a row");
  }
  return ragged;
}

Status FromVariantShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const int ragged_rank, InputRaggedRank(context));
  const Tensor* variants = context.value(0);
  if (variants == nullptr) return OkStatus();
  const bool stacks = context.num_outputs() == 1;

  // The rows of each of the variants' tensors, all together, and the sizes of a row of the values.
  std::vector<int64_t> rows(ragged_rank + 1);
  DimSpan item;
  for (int64_t i = 0; i < variants->num_elements(); ++i) {
    EAGERD_ASSIGN_OR_RETURN(const RaggedTensor* ragged,
                            RequireRaggedAt(context, *variants, i, ragged_rank));
    const DimSpan own_item = DimsOf(ragged->values().shape(), stacks ? 0 : 1);
    if (i > 0 && own_item != item) {
      return InvalidArgument("variant ", i, " has items of shape ", DimsToString(own_item),
                             ", but those before it have ", DimsToString(item));
    }
    item = own_item;
    for (int level = 0; level <= ragged_rank; ++level) {
      EAGERD_ASSIGN_OR_RETURN(rows[level], AddSizes(rows[level], stacks ? 1 : ragged->rows(level)));
    }
  }
  const Shape& outer = variants->shape();
  if (stacks && outer.rank() == 0) return context.SetOutputDims(0, item);

  return SetRaggedOutputs(context, stacks ? Shape() : outer, std::move(rows), item);
}

Status GatherShape(InferenceContext& context) {
  const int ragged_rank = context.num_inputs() - 2, indices_input = ragged_rank + 1;
  const Shape& outer = context.shape(indices_input);
  if (context.num_outputs() != outer.rank() + ragged_rank) {
    return InvalidArgument("indices of shape ", outer.ToString(), " give ragged rank ",
                           outer.rank() + ragged_rank - 1, ", not ", context.num_outputs() - 1);
  }
  EAGERD_ASSIGN_OR_RETURN(const auto splits, RequireRagged(context, ragged_rank));
  const Tensor* indices = context.value(indices_input);
  if (!splits || indices == nullptr) return OkStatus();
  EAGERD_RETURN_IF_ERROR(
      context.RequireIndicesBelow(indices_input, splits->front().num_elements() - 1));
  std::vector<int64_t> rows(ragged_rank);
  for (int64_t i = 0; i < indices->num_elements(); ++i) {
    int64_t begin = indices->IntAt(i), end = begin + 1;
    for (int level = 0; level < ragged_rank; ++level) {
      begin = (*splits)[level].IntAt(begin);
      end = (*splits)[level].IntAt(end);
      EAGERD_ASSIGN_OR_RETURN(rows[level], AddSizes(rows[level], end - begin));
    }
  }
  return SetRaggedOutputs(context, outer, std::move(rows), DimsOf(context.shape(ragged_rank), 1));
}

}  // namespace

void RegisterRaggedOps(OpRegistry& ops) {
  ops.Add("RaggedRange")
      .Input("starts", "T")
      .Input("limits", "T")
      .Input("deltas", "T")
      .Output("rt_nested_splits", "Tsplits")
      .Output("rt_dense_values", "T")
      .TypeAttr("T", kIndexTypes | DTypeSet{DType::kFloat32, DType::kFloat64}, DType::kInt32)
      .TypeAttr("Tsplits", kIndexTypes, DType::kInt64)
      .Infer(RangeShape);
  ops.Add("RaggedGather")
      .Input("params_nested_splits", "Tsplits", "PARAMS_RAGGED_RANK")
      .Input("params_dense_values", "Tvalues")
      .Input("indices", "Tindices")
      .Output("output_nested_splits", "Tsplits", "OUTPUT_RAGGED_RANK")
      .Output("output_dense_values", "Tvalues")
      .TypeAttr("Tvalues", kValueTypes)
      .TypeAttr("Tindices", kIndexTypes)
      .TypeAttr("Tsplits", kIndexTypes, DType::kInt64)
      .IntAttr("PARAMS_RAGGED_RANK")
      .AtLeast(1)
      .IntAttr("OUTPUT_RAGGED_RANK")
      .AtLeast(0)
      .Infer(GatherShape);
  ops.Add("RaggedTensorToTensor")
      .Input("shape", "Tshape")
      .Input("values", "T")
      .Input("default_value", "T")
      .Input("row_partition_tensors", "Tindex", "num_row_partition_tensors")
      .Output("result", "T")
      .TypeAttr("T", kValueTypes)
      .TypeAttr("Tindex", kIndexTypes)
      .TypeAttr("Tshape", kIndexTypes)
      .IntAttr("num_row_partition_tensors")
      .AtLeast(1)
      .Attr("row_partition_types", {AttrKind::kString, true})
      .Infer(ToTensorShape);
  ops.Add("RaggedTensorToVariant")
      .Input("rt_nested_splits", "Tsplits", "RAGGED_RANK")
      .Input("rt_dense_values", "Tvalues")
      .Output("encoded_ragged", DType::kVariant)
      .IntAttr("RAGGED_RANK")
      .AtLeast(0)
      .TypeAttr("Tvalues", kValueTypes)
      .TypeAttr("Tsplits", kIndexTypes, DType::kInt64)
      .BoolAttr("batched_input")
      .Infer(ToVariantShape);
  ops.Add("RaggedTensorFromVariant")
      .Input("encoded_ragged", DType::kVariant)
      .Output("output_nested_splits", "Tsplits", "output_ragged_rank")
      .Output("output_dense_values", "Tvalues")
      .IntAttr("input_ragged_rank")
      .AtLeast(-1)
      .IntAttr("output_ragged_rank")
      .AtLeast(0)
      .TypeAttr("Tvalues", kValueTypes)
      .TypeAttr("Tsplits", kIndexTypes, DType::kInt64)
      .Infer(FromVariantShape);
}

}  // namespace eagerd

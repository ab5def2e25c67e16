#include "runtime/core/tensor_group.h"
#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/containers.h"
#include "runtime/ops/ragged_layout.h"

namespace eagerd {
namespace {

// Fills row splits of either type, one row after another.
class SplitsWriter {
 public:
  explicit SplitsWriter(const Tensor& splits) : splits_(splits) { AddRow(0); }

  void AddRow(int64_t length) {
    end_ += length;
    if (splits_.dtype() == DType::kInt64) {
      splits_.elements<int64_t>()[next_++] = end_;
    } else {
      splits_.elements<int32_t>()[next_++] = static_cast<int32_t>(end_);
    }
  }
  // Rows [begin, end) of other splits.
  void AddRows(const Tensor& splits, int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) AddRow(splits.IntAt(row + 1) - splits.IntAt(row));
  }

 private:
  const Tensor& splits_;
  int64_t next_ = 0;
  int64_t end_ = 0;
};

// Each number is the sum of the one before it and the delta, which rounds as TensorFlow does.
// Integers are unsigned, since the sum after the last may wrap.
template <typename T>
void FillRanges(const KernelContext& context) {
  const Tensor &starts = context.input(0), &deltas = context.input(2), &splits = context.output(0);
  T* out = context.output(1).elements<T>().data();
  for (int64_t row = 0; row + 1 < splits.num_elements(); ++row) {
    T number = starts.elements<T>()[RangeRows::Position(starts, row)];
    const T delta = deltas.elements<T>()[RangeRows::Position(deltas, row)];
    for (int64_t left = splits.IntAt(row + 1) - splits.IntAt(row); left > 0; --left) {
      *out++ = number;
      number += delta;
    }
  }
}

Status Range(KernelContext& context) {
  const RangeRows ranges(context.input(0), context.input(1), context.input(2));
  SplitsWriter splits(context.output(0));
  for (int64_t row = 0; row + 1 < context.output(0).num_elements(); ++row) {
    EAGERD_ASSIGN_OR_RETURN(const int64_t length, ranges.Length(row));
    splits.AddRow(length);
  }
  const DType dtype = context.output_dtype(1);
  if (dtype == DType::kFloat32) FillRanges<float>(context);
  if (dtype == DType::kFloat64) FillRanges<double>(context);
  if (dtype == DType::kInt32) FillRanges<uint32_t>(context);
  if (dtype == DType::kInt64) FillRanges<uint64_t>(context);
  return OkStatus();
}

// Where each item of a ragged axis goes among the positions of the dense axes up to that one, or -1
// if it is cut off. `row_places` says the same of the rows; the outermost have their own numbers.
StatusOr<Tensor> PlaceItems(const KernelContext& context, RowPartition partition,
                            const Tensor& row_places, int64_t width) {
  const Tensor& bounds = context.input(partition.input);
  const int64_t items =
      partition.is_row_ids ? bounds.num_elements() : bounds.IntAt(bounds.num_elements() - 1);
  EAGERD_ASSIGN_OR_RETURN(Tensor places, context.Allocate(DType::kInt64, {items}));
  const int64_t outermost_rows = context.output_shape(0).dim(0);
  for (int64_t item = 0, row = 0, column = 0; item < items; ++item, ++column) {
    const int64_t row_before = row;
    if (partition.is_row_ids) row = bounds.IntAt(item);
    while (!partition.is_row_ids && bounds.IntAt(row + 1) <= item) ++row;
    if (row != row_before) column = 0;
    const int64_t outermost_place = row < outermost_rows ? row : -1;
    const int64_t place = row_places.valid() ? row_places.IntAt(row) : outermost_place;
    places.elements<int64_t>()[item] = place >= 0 && column < width ? place * width + column : -1;
  }
  return places;
}

Status ToTensor(KernelContext& context) {
  const Tensor &values = context.input(1), &dense = context.output(0);
  EAGERD_RETURN_IF_ERROR(context.stream().Copy(context.input(2), dense));
  EAGERD_ASSIGN_OR_RETURN(const auto partitions, RowPartitionsOf(context.op()));
  if (partitions.empty()) {
    return CopyElements(context, values, 0, dense, 0,
                        std::min(values.num_elements(), dense.num_elements()));
  }
  Tensor places;
  int axes = 1;
  for (const RowPartition partition : partitions) {
    EAGERD_ASSIGN_OR_RETURN(places,
                            PlaceItems(context, partition, places, dense.shape().dim(axes++)));
  }
  const int64_t length = dense.shape().Product(0, axes);
  return context.stream().Scatter(ScatterMode::kAssign, length, dense.num_elements() / length,
                                  places, values, dense);
}

// The tensors of one row of the ragged tensor in the inputs.
StatusOr<Tensors> RowOfInput(const KernelContext& context, int64_t row) {
  const int ragged_rank = context.num_inputs() - 1;
  Tensors parts;
  int64_t begin = row, end = row + 1;
  for (int level = 0; level < ragged_rank; ++level) {
    const Tensor& splits = context.input(level);
    if (level > 0) {
      EAGERD_ASSIGN_OR_RETURN(parts.emplace_back(),
                              context.Allocate(splits.dtype(), {end - begin + 1}));
      SplitsWriter(parts.back()).AddRows(splits, begin, end);
    }
    begin = splits.IntAt(begin);
    end = splits.IntAt(end);
  }
  const Tensor& values = context.input(ragged_rank);
  Dims dims(values.shape().dims().begin() + 1, values.shape().dims().end());
  if (ragged_rank > 0) dims.insert(dims.begin(), end - begin);
  const int64_t item_size = values.shape().Product(1, values.shape().rank());
  EAGERD_ASSIGN_OR_RETURN(parts.emplace_back(), CopyPart(context, values, begin * item_size, dims));
  return parts;
}

Status ToVariant(KernelContext& context) {
  const auto variants = context.output(0).elements<VariantElement>();
  if (!context.attr<bool>("batched_input")) {
    Tensors parts;
    for (int i = 0; i < context.num_inputs(); ++i) parts.push_back(context.input(i));
    EAGERD_ASSIGN_OR_RETURN(variants[0], RaggedTensor::Create(std::move(parts)));
    return OkStatus();
  }
  EAGERD_RETURN_IF_ERROR(
      RequireRoomFor(context, context.output(0).num_elements() * context.num_inputs()));
  for (int64_t row = 0; row < variants.size(); ++row) {
    EAGERD_ASSIGN_OR_RETURN(Tensors parts, RowOfInput(context, row));
    EAGERD_ASSIGN_OR_RETURN(variants[row], RaggedTensor::Create(std::move(parts)));
  }
  return OkStatus();
}

const RaggedTensor& AsRagged(const VariantElement& variant) {
  return static_cast<const RaggedTensor&>(*variant);
}

// The first outputs: the splits between the axes of `outer`, whose rows all have one length.
void WriteOuterSplits(const KernelContext& context, const Shape& outer) {
  for (int axis = 0; axis + 1 < outer.rank() && axis + 1 < context.num_outputs(); ++axis) {
    SplitsWriter splits(context.output(axis));
    const int64_t rows = outer.Product(0, axis + 1);
    for (int64_t row = 0; row < rows; ++row) splits.AddRow(outer.dim(axis + 1));
  }
}

// The splits at one level of all the variants. Level -1 has a row for each variant.
void JoinSplits(const Tensor& variants, int level, const Tensor& joined) {
  SplitsWriter splits(joined);
  for (const VariantElement& variant : variants.elements<VariantElement>()) {
    const RaggedTensor& ragged = AsRagged(variant);
    if (level == -1) {
      splits.AddRow(ragged.rows(0));
    } else {
      splits.AddRows(ragged.tensors()[level], 0, ragged.rows(level));
    }
  }
}

Status FromVariant(KernelContext& context) {
  const Tensor& variants = context.input(0);
  if (variants.shape().rank() == 0) {
    const Tensors& parts = AsVariant<RaggedTensor>(variants)->tensors();
    for (int i = 0; i < context.num_outputs(); ++i) context.SetOutput(i, parts[i]);
    return OkStatus();
  }
  for (int i = 0; i < context.num_outputs(); ++i) {
    EAGERD_ASSIGN_OR_RETURN(
        Tensor output, context.Allocate(context.output_dtype(i), context.output_shape(i).dims()));
    context.SetOutput(i, std::move(output));
  }
  const int ragged_rank = context.num_outputs() - 1;
  const int outer_rank = variants.shape().rank();
  WriteOuterSplits(context, variants.shape());
  for (int axis = outer_rank - 1; axis < ragged_rank; ++axis) {
    JoinSplits(variants, axis - outer_rank, context.output(axis));
  }
  int64_t next = 0;
  for (const VariantElement& variant : variants.elements<VariantElement>()) {
    const Tensor& values = AsRagged(variant).values();
    EAGERD_RETURN_IF_ERROR(
        CopyElements(context, values, 0, context.output(ragged_rank), next, values.num_elements()));
    next += values.num_elements();
  }
  return OkStatus();
}

Status Gather(KernelContext& context) {
  const int ragged_rank = context.num_inputs() - 2;
  const Tensor &values = context.input(ragged_rank), &indices = context.input(ragged_rank + 1);
  const Tensor& gathered = context.output(context.num_outputs() - 1);
  WriteOuterSplits(context, indices.shape());
  // A scalar index drops the outermost splits.
  const int first_output = indices.shape().rank() - 1, first_level = first_output < 0 ? 1 : 0;
  std::vector<SplitsWriter> writers;
  for (int level = first_level; level < ragged_rank; ++level) {
    writers.emplace_back(context.output(first_output + level));
  }
  const int64_t item_size = values.shape().Product(1, values.shape().rank());
  for (int64_t i = 0, next = 0; i < indices.num_elements(); ++i) {
    int64_t begin = indices.IntAt(i), end = begin + 1;
    for (int level = 0; level < ragged_rank; ++level) {
      const Tensor& splits = context.input(level);
      if (level >= first_level) writers[level - first_level].AddRows(splits, begin, end);
      begin = splits.IntAt(begin);
      end = splits.IntAt(end);
    }
    const int64_t count = (end - begin) * item_size;
    EAGERD_RETURN_IF_ERROR(CopyElements(context, values, begin * item_size, gathered, next, count));
    next += count;
  }
  return OkStatus();
}

}  // namespace

void RegisterRaggedKernels(KernelRegistry& kernels) {
  kernels.Add("RaggedRange", Range).HostOnly();
  kernels.Add("RaggedGather", Gather).HostOnly();
  kernels.Add("RaggedTensorToTensor", ToTensor).HostOnly();
  kernels.Add("RaggedTensorToVariant", ToVariant).HostOnly();
  kernels.Add("RaggedTensorFromVariant", FromVariant).HostOnly().SetsOwnOutputs();
}

}  // namespace eagerd

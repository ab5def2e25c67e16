#include "runtime/ops/sparse_inputs.h"

#include <algorithm>

namespace eagerd {
namespace {

Status CheckAscending(const Tensor& indices) {
  const IndexRows rows(indices);
  for (int64_t i = 1; i < rows.count(); ++i) {
    if (rows[i - 1] < rows[i]) continue;
    return InvalidArgument("index ", i, ", ", DimsToString(rows[i]),
                           rows[i - 1] == rows[i] ? ", repeats the one before it"
                                                  : ", is out of order: sort with SparseReorder");
  }
  return OkStatus();
}

}  // namespace

Status CheckSparseForm(const Shape& indices, const Shape* values, const Shape& dense_shape) {
  if (indices.rank() != 2) {
    return InvalidArgument("sparse indices must be a matrix, but have shape ", indices.ToString());
  }
  const auto mismatch = [&](const char* part, const Shape& shape, int64_t length) {
    return InvalidArgument("sparse indices of shape ", indices.ToString(), " need ", part,
                           " of shape [", length, "], not ", shape.ToString());
  };
  if (values != nullptr && values->dims() != Dims{indices.dim(0)}) {
    return mismatch("values", *values, indices.dim(0));
  }
  if (dense_shape.dims() != Dims{indices.dim(1)}) {
    return mismatch("sizes", dense_shape, indices.dim(1));
  }
  if (indices.dim(1) <= kMaxRank) return OkStatus();
  return InvalidArgument("a sparse tensor has rank ", indices.dim(1), "; the most is ", kMaxRank);
}

Status CheckSparseIndices(const Tensor& indices, DimSpan dims, IndexOrder order) {
  if (std::ranges::any_of(dims, [](int64_t size) { return size < 0; })) {
    return InvalidArgument("the dense shape ", DimsToString(dims), " has a negative size");
  }
  for (int64_t i = 0, entry = 0; i < indices.num_elements(); ++entry) {
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (const int64_t index = indices.IntAt(i++); index < 0 || index >= dims[axis]) {
        return InvalidArgument("index ", entry, " is ", index, " on axis ", axis,
                               ", which is outside the dense shape ", DimsToString(dims));
      }
    }
  }
  return order == IndexOrder::kAny ? OkStatus() : CheckAscending(indices);
}

StatusOr<std::optional<Dims>> RequireSparse(InferenceContext& context, SparseInputs inputs,
                                            IndexOrder order) {
  const auto blame = [&](const Status& status) {
    return status.ok() ? status : Annotate(status, context.Describe(inputs.indices));
  };
  const bool has_values = inputs.values != SparseInputs::kNone;
  EAGERD_RETURN_IF_ERROR(blame(CheckSparseForm(context.shape(inputs.indices),
                                               has_values ? &context.shape(inputs.values) : nullptr,
                                               context.shape(inputs.dense_shape))));
  const Tensor* indices = context.value(inputs.indices);
  const Tensor* sizes = context.value(inputs.dense_shape);
  if (indices == nullptr || sizes == nullptr) return std::nullopt;
  Dims dims = sizes->ToInts();
  EAGERD_RETURN_IF_ERROR(blame(CheckSparseIndices(*indices, dims, order)));
  return dims;
}

Status RequireSparseRankAtLeast(const InferenceContext& context, int indices, int rank) {
  const int64_t actual = context.shape(indices).dim(1);
  if (actual >= rank) return OkStatus();
  return InvalidArgument("the sparse tensor of ", context.Describe(indices),
                         " must have rank at least ", rank, ", not ", actual);
}

SchemaBuilder AddSparseInput(SchemaBuilder op, std::string_view prefix) {
  return op.Input(Cat(prefix, "indices").c_str(), DType::kInt64)
      .Input(Cat(prefix, "values").c_str(), "T")
      .Input(Cat(prefix, "shape").c_str(), DType::kInt64);
}

SchemaBuilder AddSparseOutput(SchemaBuilder op, std::string_view prefix) {
  return op.Output(Cat(prefix, "indices").c_str(), DType::kInt64)
      .Output(Cat(prefix, "values").c_str(), "T")
      .Output(Cat(prefix, "shape").c_str(), DType::kInt64);
}

int64_t BroadcastPosition(const Shape& dense, DimSpan index) {
  index = index.last(dense.rank());
  int64_t position = 0;
  for (int axis = 0; axis < dense.rank(); ++axis) {
    if (dense.dim(axis) != 1) position = position * dense.dim(axis) + index[axis];
  }
  return position;
}

StatusOr<Dims> ReshapedSparseDims(DimSpan from, DimSpan wanted) {
  EAGERD_ASSIGN_OR_RETURN(const Shape whole, Shape::Create(from));
  Dims dims(wanted.begin(), wanted.end());
  if (int64_t* open = std::ranges::find(dims, -1); open != dims.end()) {
    *open = 1;
    EAGERD_ASSIGN_OR_RETURN(const Shape rest, Shape::Create(dims));
    if (rest.num_elements() == 0) {
      return InvalidArgument("the -1 in shape ", DimsToString(wanted), " could be any size");
    }
    *open = whole.num_elements() / rest.num_elements();
  }
  EAGERD_ASSIGN_OR_RETURN(const Shape result, Shape::Create(dims));
  if (result.num_elements() == whole.num_elements()) return dims;
  return InvalidArgument("the ", whole.num_elements(), " elements of shape ", whole.ToString(),
                         " cannot take shape ", DimsToString(wanted));
}

}  // namespace eagerd

// The checks of every sparse tensor: a matrix of indices, a vector of values and a dense shape.
#pragma once

#include "runtime/ops/inference.h"

namespace eagerd {

enum class IndexOrder { kAny, kStrictlyAscending };

// The three shapes agree. `values` is null for an op that takes none.
Status CheckSparseForm(const Shape& indices, const Shape* values, const Shape& dense_shape);

// For host tensors of such a form: no size is negative, and each index lies inside them. The
// product of the sizes may overflow: an op that needs it makes a Shape of them.
Status CheckSparseIndices(const Tensor& indices, DimSpan dims, IndexOrder order = IndexOrder::kAny);

// The inputs that hold a sparse tensor.
struct SparseInputs {
  static constexpr int kNone = -1;
  static SparseInputs From(int first) { return {first, first + 1, first + 2}; }

  int indices;
  int values;
  int dense_shape;
};

// Both checks. Gives the dense sizes, or nothing if they or the indices are unknown.
StatusOr<std::optional<Dims>> RequireSparse(InferenceContext& context, SparseInputs inputs,
                                            IndexOrder order = IndexOrder::kAny);

// For an input that holds indices of a vetted form.
Status RequireSparseRankAtLeast(const InferenceContext& context, int indices, int rank);

// Declare three arguments: PREFIXindices, PREFIXvalues and PREFIXshape.
SchemaBuilder AddSparseInput(SchemaBuilder op, std::string_view prefix);
SchemaBuilder AddSparseOutput(SchemaBuilder op, std::string_view prefix);

// The element of a dense tensor that a vetted index meets when that tensor is broadcast.
int64_t BroadcastPosition(const Shape& dense, DimSpan index);

// `wanted`, with the size that a -1 in it stands for. Fails unless it holds as much as `from`.
StatusOr<Dims> ReshapedSparseDims(DimSpan from, DimSpan wanted);

// The rows of a host matrix of int64, which must outlive this.
class IndexRows {
 public:
  explicit IndexRows(const Tensor& indices)
      : data_(indices.elements<int64_t>().data()),
        count_(indices.shape().dim(0)),
        rank_(indices.shape().dim(1)) {}

  int64_t count() const { return count_; }
  int64_t rank() const { return rank_; }
  absl::Span<int64_t> operator[](int64_t row) const {
    return {data_ + row * rank_, static_cast<size_t>(rank_)};
  }

 private:
  int64_t* data_;
  int64_t count_;
  int64_t rank_;
};

}  // namespace eagerd

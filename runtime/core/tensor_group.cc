#include "runtime/core/tensor_group.h"

#include <algorithm>
#include <utility>

namespace eagerd {
namespace {

bool IsVectorOf(const Tensor& tensor, DTypeSet types) {
  return tensor.shape().rank() == 1 && types.contains(tensor.dtype());
}

bool RiseFromZeroTo(absl::Span<const int32_t> splits, int64_t end) {
  return splits.front() == 0 && splits.back() == end && std::ranges::is_sorted(splits);
}

}  // namespace

TensorGroup::TensorGroup(Tensors tensors) : tensors_(std::move(tensors)) {
  for (const Tensor& tensor : tensors_) contents_.Include(Extent::Of(tensor));
}

StatusOr<VariantElement> BoxedTensor::Create(Tensors tensors) {
  if (tensors.size() != 1) return InvalidArgument("a box holds one tensor, not ", tensors.size());
  return Seal(std::shared_ptr<const Container>(new BoxedTensor(std::move(tensors))));
}

StatusOr<int64_t> CheckRowSplits(const Tensor& splits) {
  if (!IsVectorOf(splits, kIndexTypes) || splits.num_elements() == 0) {
    return InvalidArgument("row splits must be a vector of one or more integers, not ",
                           NameOf(splits.dtype()), splits.shape().ToString());
  }
  int64_t last = splits.IntAt(0);
  if (last != 0) return InvalidArgument("row splits must start at 0, not at ", last);
  for (int64_t i = 1; i < splits.num_elements(); ++i) {
    const int64_t before = std::exchange(last, splits.IntAt(i));
    if (last < before) {
      return InvalidArgument("row split ", i, " is ", last, ", below the ", before, " before it");
    }
  }
  return last;
}

Status RaggedTensor::CheckSplits(absl::Span<const Tensor> splits, const Shape& values) {
  if (splits.empty()) return OkStatus();
  if (splits.size() > kMaxRank) return InvalidArgument("at most ", kMaxRank, " axes may be ragged");
  if (values.rank() == 0) return InvalidArgument("a scalar has no rows to split");
  int64_t rows = values.dim(0);
  for (size_t level = splits.size(); level-- > 0;) {
    EAGERD_ASSIGN_OR_RETURN(const int64_t end, CheckRowSplits(splits[level]));
    if (end != rows) {
      return InvalidArgument("the row splits of axis ", level, " end at ", end, ", but there are ",
                             rows, " items to split");
    }
    rows = splits[level].num_elements() - 1;
  }
  return OkStatus();
}

StatusOr<VariantElement> RaggedTensor::Create(Tensors tensors) {
  if (tensors.empty() || !kValueTypes.contains(tensors.back().dtype())) {
    return InvalidArgument("a ragged tensor needs values that are numbers, bools or strings");
  }
  EAGERD_RETURN_IF_ERROR(
      CheckSplits(absl::MakeSpan(tensors).first(tensors.size() - 1), tensors.back().shape()));
  return Seal(std::shared_ptr<const Container>(new RaggedTensor(std::move(tensors))));
}

Status CsrMatrix::CheckDims(DimSpan dims) {
  if (dims.size() != 2 && dims.size() != 3) {
    return InvalidArgument("a sparse matrix has rank 2 or 3, not ", dims.size());
  }
  if (std::ranges::all_of(dims, [](int64_t size) { return size >= 0 && size <= INT32_MAX; })) {
    return OkStatus();
  }
  return InvalidArgument("each size of a sparse matrix must be in [0, ", INT32_MAX, "], unlike ",
                         DimsToString(dims));
}

Status CsrMatrix::CheckEntries() const {
  const int64_t count = values().num_elements();
  if (matrix_splits().size() != matrices() + 1 || entry_columns().size() != count ||
      tensors()[2].num_elements() != matrices() * (rows() + 1)) {
    return InvalidArgument("the parts of a sparse matrix do not fit shape ", DimsToString(dims()));
  }
  bool is_split = RiseFromZeroTo(matrix_splits(), count);
  for (int64_t i = 0; is_split && i < matrices(); ++i) {
    is_split = RiseFromZeroTo(row_splits(i), matrix_splits()[i + 1] - matrix_splits()[i]);
  }
  if (!is_split) return InvalidArgument("the rows of a sparse matrix do not split its entries");
  const int64_t limit = columns();
  for (const int32_t column : entry_columns()) {
    if (column < 0 || column >= limit) {
      return InvalidArgument("column ", column, " is outside shape ", DimsToString(dims()));
    }
  }
  return OkStatus();
}

StatusOr<VariantElement> CsrMatrix::Create(Tensors tensors) {
  constexpr DTypeSet kInt32 = {DType::kInt32};
  constexpr DTypeSet kPartTypes[] = {{DType::kInt64}, kInt32, kInt32, kInt32, kTypes};
  if (!std::ranges::equal(tensors, kPartTypes, IsVectorOf)) {
    return InvalidArgument("a sparse matrix is five vectors: int64, three of int32, and values");
  }
  const std::shared_ptr<const CsrMatrix> matrix(new CsrMatrix(std::move(tensors)));
  EAGERD_RETURN_IF_ERROR(CheckDims(matrix->dims()));
  EAGERD_RETURN_IF_ERROR(matrix->CheckEntries());
  return Seal(matrix);
}

}  // namespace eagerd

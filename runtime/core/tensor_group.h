// Variants that are a fixed group of host tensors. Each is checked as it is made, so whoever reads
// one may trust its form.
#pragma once

#include "runtime/core/container.h"

namespace eagerd {

class TensorGroup : public Container {
 public:
  const Tensors& tensors() const { return tensors_; }
  Extent contents() const final { return contents_; }

 protected:
  explicit TensorGroup(Tensors tensors);

 private:
  Tensors tensors_;
  Extent contents_;
};

// One tensor of any kind. A serialised sparse tensor is three of these.
class BoxedTensor final : public TensorGroup {
 public:
  static constexpr std::string_view kKind = "boxed tensor";
  static StatusOr<VariantElement> Create(Tensors tensors);

  std::string_view kind() const override { return kKind; }
  const Tensor& tensor() const { return tensors().front(); }

 private:
  explicit BoxedTensor(Tensors tensors) : TensorGroup(std::move(tensors)) {}
};

// The row splits of each ragged axis, outermost first, and then the values.
class RaggedTensor final : public TensorGroup {
 public:
  static constexpr std::string_view kKind = "ragged tensor";
  static StatusOr<VariantElement> Create(Tensors tensors);
  static Status CheckSplits(absl::Span<const Tensor> splits, const Shape& values);

  std::string_view kind() const override { return kKind; }
  int ragged_rank() const { return static_cast<int>(tensors().size()) - 1; }
  const Tensor& values() const { return tensors().back(); }
  // How many rows the tensor at `level` has: splits have one element more.
  int64_t rows(int level) const {
    return tensors()[level].shape().dim(0) - (level < ragged_rank() ? 1 : 0);
  }

 private:
  explicit RaggedTensor(Tensors tensors) : TensorGroup(std::move(tensors)) {}
};

// A sparse matrix, or a batch of them, in compressed rows. The tensors are in the order of the
// methods below. The columns of a row may be in any order, and may repeat.
class CsrMatrix final : public TensorGroup {
 public:
  static constexpr std::string_view kKind = "sparse matrix";
  static constexpr DTypeSet kTypes = kComplexTypes | DTypeSet{DType::kFloat32, DType::kFloat64};
  static StatusOr<VariantElement> Create(Tensors tensors);
  // Two or three sizes, each in the range of int32.
  static Status CheckDims(DimSpan dims);

  std::string_view kind() const override { return kKind; }
  DimSpan dims() const { return tensors()[0].elements<int64_t>(); }
  // Where each matrix's entries start, and the last one's end.
  absl::Span<const int32_t> matrix_splits() const { return tensors()[1].elements<int32_t>(); }
  // The same for the rows of one matrix, counted from its first entry.
  absl::Span<const int32_t> row_splits(int64_t matrix) const {
    return tensors()[2].elements<int32_t>().subspan(matrix * (rows() + 1), rows() + 1);
  }
  absl::Span<const int32_t> entry_columns() const { return tensors()[3].elements<int32_t>(); }
  const Tensor& values() const { return tensors()[4]; }

  int64_t matrices() const { return dims().size() == 3 ? dims()[0] : 1; }
  int64_t rows() const { return dims()[dims().size() - 2]; }
  int64_t columns() const { return dims().back(); }

 private:
  explicit CsrMatrix(Tensors tensors) : TensorGroup(std::move(tensors)) {}
  Status CheckEntries() const;
};

// Row splits are a vector of integers that rise from 0. Gives the last: how many items they split.
StatusOr<int64_t> CheckRowSplits(const Tensor& splits);

}  // namespace eagerd

#include <complex>
#include <numeric>

#include "runtime/core/tensor_group.h"
#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/containers.h"
#include "runtime/kernels/formula.h"
#include "runtime/kernels/sparse_entries.h"

namespace eagerd {
namespace {

// Makes a CsrMatrix: first from how many entries each row has, and then from the entries.
class MatrixBuilder {
 public:
  static StatusOr<MatrixBuilder> Start(const KernelContext& context, DimSpan dims) {
    MatrixBuilder builder;
    const auto rank = static_cast<int64_t>(dims.size());
    const int64_t matrices = rank == 3 ? dims[0] : 1;
    builder.stride_ = dims[rank - 2] + 1;
    EAGERD_ASSIGN_OR_RETURN(builder.dims_, Tensor::FromInts(DType::kInt64, {rank}, dims));
    EAGERD_ASSIGN_OR_RETURN(builder.matrix_splits_,
                            NewZeros(context, DType::kInt32, {matrices + 1}));
    EAGERD_ASSIGN_OR_RETURN(builder.row_splits_,
                            NewZeros(context, DType::kInt32, {matrices * builder.stride_}));
    return builder;
  }

  // All entries together must fit int32.
  void Count(int64_t matrix, int64_t row, int64_t entries) const {
    matrix_splits_.elements<int32_t>()[matrix + 1] += entries;
    row_splits_.elements<int32_t>()[matrix * stride_ + row + 1] += entries;
  }

  StatusOr<VariantElement> Finish(Tensor columns, Tensor values) const {
    const auto accumulate = [](absl::Span<int32_t> counts) {
      std::partial_sum(counts.begin(), counts.end(), counts.begin());
    };
    accumulate(matrix_splits_.elements<int32_t>());
    for (int64_t first = 0; first < row_splits_.num_elements(); first += stride_) {
      accumulate(row_splits_.elements<int32_t>().subspan(first, stride_));
    }
    return CsrMatrix::Create(
        {dims_, matrix_splits_, row_splits_, std::move(columns), std::move(values)});
  }

 private:
  Tensor dims_, matrix_splits_, row_splits_;
  int64_t stride_ = 0;
};

const CsrMatrix& AsMatrix(const VariantElement& variant) {
  return static_cast<const CsrMatrix&>(*variant);
}

StatusOr<VariantElement> Compress(const KernelContext& context, const Tensor& indices,
                                  const Tensor& values, DimSpan dims) {
  const IndexRows entries(indices);
  const int last = static_cast<int>(dims.size()) - 1;
  EAGERD_ASSIGN_OR_RETURN(const MatrixBuilder builder, MatrixBuilder::Start(context, dims));
  EAGERD_ASSIGN_OR_RETURN(const Tensor order, SortedOrder(context, indices, last));
  EAGERD_ASSIGN_OR_RETURN(Tensor columns, context.Allocate(DType::kInt32, {entries.count()}));
  for (int64_t i = 0; i < entries.count(); ++i) {
    const DimSpan index = entries[order.IntAt(i)];
    builder.Count(last == 2 ? index[0] : 0, index[last - 1], 1);
    columns.elements<int32_t>()[i] = static_cast<int32_t>(index[last]);
  }
  EAGERD_ASSIGN_OR_RETURN(Tensor sorted_values, TakeRows(context, values, order));
  return builder.Finish(std::move(columns), std::move(sorted_values));
}

StatusOr<Tensor> IndicesOf(const KernelContext& context, const CsrMatrix& matrix) {
  const auto rank = static_cast<int64_t>(matrix.dims().size());
  EAGERD_ASSIGN_OR_RETURN(Tensor indices,
                          context.Allocate(DType::kInt64, {matrix.values().num_elements(), rank}));
  int64_t* out = indices.elements<int64_t>().data();
  const int32_t* column = matrix.entry_columns().data();
  for (int64_t i = 0; i < matrix.matrices(); ++i) {
    const auto splits = matrix.row_splits(i);
    for (int64_t row = 0; row + 1 < splits.size(); ++row) {
      for (int32_t entry = splits[row]; entry < splits[row + 1]; ++entry) {
        if (rank == 3) *out++ = i;
        *out++ = row;
        *out++ = *column++;
      }
    }
  }
  return indices;
}

Status FromSparseTensor(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(
      context.output(0).elements<VariantElement>()[0],
      Compress(context, context.input(0), context.input(1), context.input(2).ToInts()));
  return OkStatus();
}

Status ToSparseTensor(KernelContext& context) {
  const CsrMatrix& matrix = *AsVariant<CsrMatrix>(context.input(0));
  EAGERD_ASSIGN_OR_RETURN(Tensor indices, IndicesOf(context, matrix));
  context.SetOutput(0, std::move(indices));
  context.SetOutput(1, matrix.values());
  return OutputDims(context, 2, matrix.dims());
}

// An input as it is multiplied, with values of float64 or complex128.
StatusOr<VariantElement> WideOperand(const KernelContext& context, int input, const char* name) {
  const CsrMatrix& matrix = *AsVariant<CsrMatrix>(context.input(input));
  const bool adjoint = context.attr<bool>(Cat("adjoint_", name));
  const bool is_complex = kComplexTypes.contains(matrix.values().dtype());
  Tensors parts = matrix.tensors();
  EAGERD_ASSIGN_OR_RETURN(parts.back(),
                          context.Allocate(is_complex ? DType::kComplex128 : DType::kFloat64,
                                           matrix.values().shape().dims()));
  EAGERD_RETURN_IF_ERROR(context.Map(parts.back(), {matrix.values()},
                                     [&](Value x) { return adjoint ? ConjIfComplex(x) : x; }));
  if (!adjoint && !context.attr<bool>(Cat("transpose_", name))) {
    return CsrMatrix::Create(std::move(parts));
  }
  const auto transpose = [](absl::Span<int64_t> axes) {
    std::swap(axes.back(), axes[axes.size() - 2]);
  };
  EAGERD_ASSIGN_OR_RETURN(const Tensor indices, IndicesOf(context, matrix));
  const IndexRows entries(indices);
  for (int64_t i = 0; i < entries.count(); ++i) transpose(entries[i]);
  Dims dims = parts.front().ToInts();
  transpose(absl::MakeSpan(dims));
  return Compress(context, indices, parts.back(), dims);
}

// Gustavson's product: each row of the result sums rows of b, in an array as long as a dense row.
// One pass counts the entries and a second works them out. Sums that cancel stay as entries.
template <typename T>
class MatrixProduct {
 public:
  MatrixProduct(const KernelContext& context, const CsrMatrix& a, const CsrMatrix& b)
      : context_(context), a_(a), b_(b) {}

  StatusOr<VariantElement> Compute() {
    const DType wide = a_.values().dtype();
    const int64_t matrices = a_.matrices() == 1 ? b_.matrices() : a_.matrices();
    Dims dims = {a_.rows(), b_.columns()};
    if (a_.dims().size() == 3) dims.insert(dims.begin(), matrices);
    EAGERD_ASSIGN_OR_RETURN(const MatrixBuilder builder, MatrixBuilder::Start(context_, dims));
    EAGERD_ASSIGN_OR_RETURN(sums_, context_.Allocate(wide, {b_.columns()}));
    EAGERD_ASSIGN_OR_RETURN(row_columns_, context_.Allocate(DType::kInt32, {b_.columns()}));
    EAGERD_ASSIGN_OR_RETURN(is_met_, NewZeros(context_, DType::kBool, {b_.columns()}));

    const int64_t rows = a_.rows();
    int64_t count = 0;
    for (int64_t i = 0; i < matrices * rows; ++i) {
      EAGERD_ASSIGN_OR_RETURN(const auto met, SumRow(i / rows, i % rows));
      count += static_cast<int64_t>(met.size());
      if (count > INT32_MAX) return ResourceExhausted("the product has over 2^31 - 1 entries");
      builder.Count(i / rows, i % rows, static_cast<int64_t>(met.size()));
    }

    EAGERD_ASSIGN_OR_RETURN(Tensor columns, context_.Allocate(DType::kInt32, {count}));
    EAGERD_ASSIGN_OR_RETURN(Tensor values, context_.Allocate(wide, {count}));
    for (int64_t i = 0, next = 0; next < count; ++i) {
      EAGERD_ASSIGN_OR_RETURN(const auto met, SumRow(i / rows, i % rows));
      std::ranges::sort(met);
      for (const int32_t column : met) {
        columns.elements<int32_t>()[next] = column;
        values.elements<T>()[next++] = sums_.elements<T>()[column];
      }
    }
    EAGERD_ASSIGN_OR_RETURN(values, Converted(context_, values, context_.attr<DType>("type")));
    return builder.Finish(std::move(columns), std::move(values));
  }

 private:
  // The entries of one matrix. An operand of one matrix is broadcast.
  struct Entries {
    Entries(const CsrMatrix& operand, int64_t matrix) {
      if (operand.matrices() == 1) matrix = 0;
      splits = operand.row_splits(matrix).data();
      columns = operand.entry_columns().data() + operand.matrix_splits()[matrix];
      values = operand.values().elements<T>().data() + operand.matrix_splits()[matrix];
    }

    const int32_t* splits;
    const int32_t* columns;
    const T* values;
  };

  // Leaves the row in sums_, and gives its columns in no order.
  StatusOr<absl::Span<int32_t>> SumRow(int64_t matrix, int64_t row) {
    constexpr int64_t kProductsPerCheck = 1 << 20;
    const Entries a(a_, matrix), b(b_, matrix);
    const auto sums = sums_.elements<T>();
    const auto is_met = is_met_.elements<bool>();
    const auto met = row_columns_.elements<int32_t>();
    size_t count = 0;
    for (int32_t i = a.splits[row]; i < a.splits[row + 1]; ++i) {
      const int32_t begin = b.splits[a.columns[i]], end = b.splits[a.columns[i] + 1];
      for (int32_t j = begin; j < end; ++j) {
        const int32_t column = b.columns[j];
        const T product = a.values[i] * b.values[j];
        if (std::exchange(is_met[column], true)) {
          sums[column] += product;
        } else {
          sums[column] = product;
          met[count++] = column;
        }
      }
      unchecked_products_ += int64_t{1} + end - begin;
      if (unchecked_products_ < kProductsPerCheck) continue;
      unchecked_products_ = 0;
      EAGERD_RETURN_IF_ERROR(context_.caller().cancellation.Check());
    }
    for (const int32_t column : met.first(count)) is_met[column] = false;
    return met.first(count);
  }

  const KernelContext& context_;
  const CsrMatrix& a_;
  const CsrMatrix& b_;
  Tensor sums_, row_columns_, is_met_;
  int64_t unchecked_products_ = 0;
};

Status MatMul(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const VariantElement a, WideOperand(context, 0, "a"));
  EAGERD_ASSIGN_OR_RETURN(const VariantElement b, WideOperand(context, 1, "b"));
  EAGERD_ASSIGN_OR_RETURN(
      context.output(0).elements<VariantElement>()[0],
      kComplexTypes.contains(context.attr<DType>("type"))
          ? MatrixProduct<std::complex<double>>(context, AsMatrix(a), AsMatrix(b)).Compute()
          : MatrixProduct<double>(context, AsMatrix(a), AsMatrix(b)).Compute());
  return OkStatus();
}

}  // namespace

void RegisterSparseMatrixKernels(KernelRegistry& kernels) {
  kernels.Add("SparseTensorToCSRSparseMatrix", FromSparseTensor).HostOnly();
  kernels.Add("CSRSparseMatrixToSparseTensor", ToSparseTensor).HostOnly().SetsOwnOutputs();
  kernels.Add("SparseMatrixSparseMatMul", MatMul).HostOnly();
}

}  // namespace eagerd

#include <algorithm>

#include "runtime/device/subnormals.h"
#include "runtime/kernels/formula.h"
#include "runtime/kernels/linear_systems.h"
#include "runtime/kernels/matrix_batch.h"
#include "runtime/linalg/decompositions.h"

namespace eagerd {
namespace {

// Calls visit(i, matrix) for each matrix of the input, if they are not empty. Its work may need
// `copies` of a matrix on the heap, and one of each result.
template <typename T>
Status Decompose(const KernelContext& context, const Tensors& results, int64_t copies,
                 absl::FunctionRef<Status(int64_t, const T*)> visit) {
  const Tensor& input = context.input(0);
  if (input.num_elements() == 0) return OkStatus();
  EAGERD_ASSIGN_OR_RETURN(const Tensor matrices,
                          Converted(context, input, DoubleType(input.dtype())));
  int64_t elements = copies * Rows(input) * Columns(input);
  for (const Tensor& result : results) elements += result.num_elements() / BatchSize(input);
  // The tests by which Eigen's iterations end count on gradual underflow.
  const ScopedFlushSubnormals gradual(false);
  return ForEachMatrix(context, matrices, elements,
                       [&](int64_t i) { return visit(i, MatrixAt<T>(matrices, i)); });
}

// Null for the scalar that stands for vectors that are not asked for.
template <typename T>
T* VectorsAt(const Tensor& vectors, int64_t index) {
  return vectors.shape().rank() > 0 ? MatrixAt<T>(vectors, index) : nullptr;
}

// Sets what no decomposition will: such a scalar, or a basis for an empty matrix.
Status PrepareVectors(const KernelContext& context, const Tensor& vectors) {
  if (vectors.shape().rank() == 0) return context.FillZero(vectors);
  return context.input(0).num_elements() == 0 ? SetIdentity(context, vectors) : OkStatus();
}

Status RequireConverged(bool converged, int64_t index) {
  if (converged) return OkStatus();
  return InvalidArgument("the eigenvalues of matrix ", index,
                         " of the input do not converge: are all its elements finite?");
}

template <typename T>
struct Cholesky {
  static Status Run(const KernelContext& context, const Tensors& results) {
    const Tensor& factors = results[0];
    const int64_t size = Rows(factors);
    EAGERD_RETURN_IF_ERROR(Convert(context, context.input(0), factors));
    return ForEachMatrix(context, factors, size * size, [&](int64_t i) {
      linalg::Cholesky(size, MatrixAt<T>(factors, i));
      return OkStatus();
    });
  }
};

template <typename T>
struct Qr {
  static Status Run(const KernelContext& context, const Tensors& results) {
    const Tensor &q = results[0], &r = results[1];
    EAGERD_RETURN_IF_ERROR(PrepareVectors(context, q));
    return Decompose<T>(context, results, 1, [&](int64_t i, const T* matrix) {
      linalg::Qr(Rows(q), Columns(r), Rows(r), matrix, MatrixAt<T>(q, i), MatrixAt<T>(r, i));
      return OkStatus();
    });
  }
};

template <typename T>
struct Svd {
  static Status Run(const KernelContext& context, const Tensors& results) {
    using enum linalg::SingularVectors;
    const int64_t rows = Rows(context.input(0)), columns = Columns(context.input(0));
    const auto wanted = context.attr<bool>("full_matrices") ? kFull : kThin;
    const auto vectors = context.attr<bool>("compute_uv") ? wanted : kNone;
    for (int i : {1, 2}) EAGERD_RETURN_IF_ERROR(PrepareVectors(context, results[i]));
    return Decompose<T>(context, results, 12, [&](int64_t i, const T* matrix) {
      linalg::Svd(rows, columns, vectors, matrix,
                  &results[0].elements<T>()[i * std::min(rows, columns)],
                  VectorsAt<T>(results[1], i), VectorsAt<T>(results[2], i));
      return OkStatus();
    });
  }
};

template <typename T, typename Result>
Status FindEigenvalues(const KernelContext& context, const Tensors& results, int64_t copies,
                       bool (*solve)(int64_t, const T*, Result*, Result*)) {
  const int64_t size = Rows(context.input(0));
  EAGERD_RETURN_IF_ERROR(PrepareVectors(context, results[1]));
  return Decompose<T>(context, results, copies, [&](int64_t i, const T* matrix) {
    Result* const values = &results[0].elements<Result>()[i * size];
    return RequireConverged(solve(size, matrix, values, VectorsAt<Result>(results[1], i)), i);
  });
}

template <typename T>
struct SelfAdjointEig {
  static Status Run(const KernelContext& context, const Tensors& results) {
    const bool is_single = context.input(0).dtype() != results[0].dtype();
    return FindEigenvalues<T, T>(
        context, results, 1,
        is_single ? linalg::SelfAdjointEig<T, true> : linalg::SelfAdjointEig<T>);
  }
};

template <typename T>
struct Eig {
  static Status Run(const KernelContext& context, const Tensors& results) {
    return FindEigenvalues<T, std::complex<double>>(context, results, 7, linalg::Eig);
  }
};

}  // namespace

void RegisterDecompositionKernels(KernelRegistry& kernels) {
  AddMatrixKernel<Cholesky>(kernels, "Cholesky");
  AddMatrixKernel<Qr>(kernels, "Qr");
  AddMatrixKernel<Svd>(kernels, "Svd");
  AddMatrixKernel<SelfAdjointEig>(kernels, "SelfAdjointEigV2");
  AddMatrixKernel<Eig>(kernels, "Eig");
  RegisterLinearSystemKernels(kernels);
}

}  // namespace eagerd

#include "runtime/kernels/linear_systems.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/kernels/formula.h"
#include "runtime/kernels/matrix_batch.h"
#include "runtime/linalg/decompositions.h"
#include "runtime/ops/shape_inputs.h"

namespace eagerd {
namespace {

using linalg::Triangle;

bool UsesAdjoint(const KernelContext& context) {
  return context.op().schema().FindAttr("adjoint") != nullptr && context.attr<bool>("adjoint");
}

DimSpan BatchDims(const Tensor& matrices) {
  return DimsOf(matrices.shape(), 0, matrices.shape().rank() - 2);
}

// A copy of the first input's matrices, or of their adjoints if the op asks for those.
StatusOr<Tensor> Coefficients(const KernelContext& context, DType dtype) {
  const Tensor& input = context.input(0);
  const Dims dims = {BatchSize(input), Rows(input), Rows(input)};
  EAGERD_ASSIGN_OR_RETURN(Tensor copy, context.Allocate(dtype, dims));
  const View from(input, dims);
  EAGERD_RETURN_IF_ERROR(UsesAdjoint(context)
                             ? context.Map(copy, {from.Permute({0, 2, 1})}, ConjIfComplex)
                             : Convert(context, from, copy));
  return copy;
}

// The LU factors of the Coefficients.
struct Factors {
  Tensor lu;     // Of the DoubleType.
  Tensor rows;   // int64: the order of each matrix's rows.
  Tensor signs;  // int8: of each such permutation.
};

int FactorMatrix(const Tensor& lu, int64_t index, int64_t* rows) {
  const auto factor = [&]<typename T>(T) {
    return linalg::Lu(Rows(lu), MatrixAt<T>(lu, index), rows);
  };
  if (lu.dtype() == DType::kFloat32) return factor(float{});
  if (lu.dtype() == DType::kFloat64) return factor(double{});
  return lu.dtype() == DType::kComplex64 ? factor(std::complex<float>())
                                         : factor(std::complex<double>());
}

StatusOr<Factors> Factor(const KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const Tensor lu,
                          Coefficients(context, ComputeType(context.input(0).dtype())));
  const int64_t size = Rows(lu);
  Factors factors;
  EAGERD_ASSIGN_OR_RETURN(factors.rows, context.Allocate(DType::kInt64, {BatchSize(lu), size}));
  EAGERD_ASSIGN_OR_RETURN(factors.signs, context.Allocate(DType::kInt8, {BatchSize(lu)}));
  EAGERD_RETURN_IF_ERROR(ForEachMatrix(context, lu, size * size, [&](int64_t i) {
    int64_t* const rows = factors.rows.elements<int64_t>().data() + i * size;
    factors.signs.elements<int8_t>()[i] = size > 0 ? FactorMatrix(lu, i, rows) : 1;
    return OkStatus();
  }));
  EAGERD_ASSIGN_OR_RETURN(factors.lu, Converted(context, lu, DoubleType(lu.dtype())));
  return factors;
}

template <typename T>
StatusOr<Factors> FactorInvertible(const KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(Factors factors, Factor(context));
  const int64_t size = Rows(factors.lu);
  for (int64_t i = 0; i < BatchSize(factors.lu); ++i) {
    const T* const lu = MatrixAt<T>(factors.lu, i);
    // As in TensorFlow, a NaN is refused only as the first pivot.
    bool is_singular = std::isnan(std::abs(lu[0]));
    for (int64_t k = 0; k < size; ++k) is_singular |= lu[k * size + k] == T{0};
    if (is_singular) return InvalidArgument("matrix ", i, " of the input is not invertible");
  }
  return factors;
}

template <typename T>
struct Lu {
  static Status Run(const KernelContext& context, const Tensors& results) {
    EAGERD_ASSIGN_OR_RETURN(const Factors factors, FactorInvertible<T>(context));
    EAGERD_RETURN_IF_ERROR(Convert(context, factors.lu.Reshaped(results[0].shape()), results[0]));
    return Convert(context, factors.rows.Reshaped(results[1].shape()), results[1]);
  }
};

// Zero and NaN are their own.
double SignOf(double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x); }
std::complex<double> SignOf(std::complex<double> x) { return x == 0.0 ? x : x / std::abs(x); }

// With two results, they are the sign and the logarithm. A product of pivots might overflow on the
// way to a determinant that does not.
template <typename T>
struct Determinant {
  static Status Run(const KernelContext& context, const Tensors& results) {
    EAGERD_ASSIGN_OR_RETURN(const Factors factors, Factor(context));
    const int64_t size = Rows(factors.lu);
    for (int64_t i = 0; i < results[0].num_elements(); ++i) {
      const T* const lu = MatrixAt<T>(factors.lu, i);
      T sign = factors.signs.elements<int8_t>()[i];
      double logarithm = 0;
      for (int64_t k = 0; k < size; ++k) {
        sign *= SignOf(lu[k * size + k]);
        logarithm += std::log(std::abs(lu[k * size + k]));
      }
      results[0].elements<T>()[i] = results.size() == 1 ? sign * std::exp(logarithm) : sign;
      if (results.size() == 2) results[1].elements<T>()[i] = logarithm;
    }
    return OkStatus();
  }
};

// With no right-hand sides, it solves for the identity.
template <typename T>
struct Solve {
  static Status Run(const KernelContext& context, const Tensors& results) {
    const Tensor& solutions = results[0];
    const int64_t size = Rows(solutions), count = Columns(solutions);
    EAGERD_ASSIGN_OR_RETURN(const Factors factors, FactorInvertible<T>(context));
    EAGERD_ASSIGN_OR_RETURN(const Tensor sides,
                            context.Allocate(solutions.dtype(), solutions.shape().dims()));
    EAGERD_RETURN_IF_ERROR(context.num_inputs() == 1 ? SetIdentity(context, sides)
                                                     : Convert(context, context.input(1), sides));
    EAGERD_RETURN_IF_ERROR(context.stream().Gather({BatchSize(solutions), 1, size, size, count},
                                                   sides, factors.rows, solutions));
    return ForEachMatrix(context, solutions, size * count, [&](int64_t i) {
      for (Triangle triangle : {Triangle::kUnitLower, Triangle::kUpper}) {
        linalg::SolveTriangular<T>(triangle, size, count, MatrixAt<T>(factors.lu, i),
                                   MatrixAt<T>(solutions, i));
      }
      return OkStatus();
    });
  }
};

template <typename T>
struct TriangularSolve {
  static Status Run(const KernelContext& context, const Tensors& results) {
    const Tensor& solutions = results[0];
    const int64_t size = Rows(solutions), count = Columns(solutions);
    EAGERD_ASSIGN_OR_RETURN(const Tensor matrices, Coefficients(context, solutions.dtype()));
    EAGERD_RETURN_IF_ERROR(Convert(context, context.input(1), solutions));
    // Which matrix each solution has: broadcast their numbers instead of the matrices.
    EAGERD_ASSIGN_OR_RETURN(const Tensor numbers,
                            context.Allocate(DType::kInt64, BatchDims(context.input(0))));
    std::iota(numbers.elements<int64_t>().begin(), numbers.elements<int64_t>().end(), int64_t{0});
    EAGERD_ASSIGN_OR_RETURN(const Tensor choices,
                            context.Allocate(DType::kInt64, BatchDims(solutions)));
    EAGERD_RETURN_IF_ERROR(context.stream().Copy(numbers, choices));

    const bool is_lower = context.attr<bool>("lower") != UsesAdjoint(context);
    return ForEachMatrix(context, solutions, size * count, [&](int64_t i) {
      linalg::SolveTriangular<T>(is_lower ? Triangle::kLower : Triangle::kUpper, size, count,
                                 MatrixAt<T>(matrices, choices.IntAt(i)),
                                 MatrixAt<T>(solutions, i));
      return OkStatus();
    });
  }
};

}  // namespace

void RegisterLinearSystemKernels(KernelRegistry& kernels) {
  AddMatrixKernel<Lu>(kernels, "Lu");
  AddMatrixKernel<Determinant>(kernels, "MatrixDeterminant");
  AddMatrixKernel<Determinant>(kernels, "LogMatrixDeterminant");
  AddMatrixKernel<Solve>(kernels, "MatrixInverse");
  AddMatrixKernel<Solve>(kernels, "MatrixSolve");
  AddMatrixKernel<TriangularSolve>(kernels, "MatrixTriangularSolve");
}

}  // namespace eagerd

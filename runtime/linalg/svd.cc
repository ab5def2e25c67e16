#include "runtime/linalg/eigen.h"
// Only after that:
#include <Eigen/SVD>
#include <algorithm>
#include <cfloat>

namespace eagerd::linalg {
namespace {

// In [-1, 1], with no pattern.
double Noise(int64_t i) { return std::sin(static_cast<double>(i) * static_cast<double>(i) + 1); }

// Whether the factors agree with a matrix whose largest element is about 1. It takes one product
// with a vector, so it costs little beside the decomposition.
template <typename T>
bool IsSound(const Matrix<T>& matrix, const Eigen::BDCSVD<Matrix<T>>& factors) {
  using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;
  if (factors.info() != Eigen::Success) return false;
  const Eigen::VectorXd& values = factors.singularValues();
  const double norm = matrix.norm();
  const double tolerance = 64 * DBL_EPSILON * std::sqrt(static_cast<double>(matrix.size()));

  Vector probe(values.size());
  for (int64_t i = 0; i < probe.size(); ++i) probe[i] = Noise(i);
  probe /= probe.norm();
  const auto combine = [&](const Matrix<T>& vectors, bool scaled) {
    Vector sum = Vector::Zero(vectors.rows());
    for (int64_t i = 0; i < probe.size(); ++i)
      sum += vectors.col(i) * (probe[i] * (scaled ? values[i] : 1));
    return sum;
  };
  const Vector right = combine(factors.matrixV(), false);
  Vector error = combine(factors.matrixU(), true);
  for (int64_t i = 0; i < right.size(); ++i) error -= matrix.col(i) * right[i];
  // Written so that a NaN fails.
  return error.norm() <= tolerance * norm && std::abs(right.norm() - 1) <= tolerance &&
         std::abs(combine(factors.matrixU(), false).norm() - 1) <= tolerance;
}

// In Eigen 3.4.0, divide and conquer goes wrong on some matrices with repeated singular values.
// Noise the size of a rounding error mostly puts it right. Jacobi's method, which it leaves small
// matrices to anyway, is far slower but sure.
template <typename T>
void Decompose(const Matrix<T>& matrix, unsigned options, Eigen::BDCSVD<Matrix<T>>& factors) {
  constexpr int kAttempts = 5;
  Matrix<T> nearby = matrix;
  for (int attempt = 1; attempt <= kAttempts; ++attempt) {
    try {
      if (IsSound(matrix, factors.compute(nearby, options))) return;
    } catch (const std::logic_error&) {  // NOLINT(bugprone-empty-catch): the same remedy.
    }
    for (int64_t i = 0; i < matrix.size(); ++i) {
      nearby.data()[i] = matrix.data()[i] + 4 * DBL_EPSILON * Noise(i + attempt);
    }
  }
  factors.setSwitchSize(std::numeric_limits<int>::max());
  factors.compute(matrix, options);
}

}  // namespace

template <typename T>
void Svd(int64_t rows, int64_t columns, SingularVectors vectors, const T* matrix, T* values, T* u,
         T* v) {
  const int64_t count = std::min(rows, columns);
  const auto vectors_at = [&](T* data, int64_t length) {
    if (vectors == SingularVectors::kNone) length = 0;
    return MatrixAt(data, length, vectors == SingularVectors::kFull ? length : count);
  };
  Matrix<T> scaled = MatrixAt(matrix, rows, columns);
  if (!scaled.allFinite()) {
    std::fill_n(values, count, kNan<double>);
    vectors_at(u, rows).fill(kNan<double>);
    vectors_at(v, columns).fill(kNan<double>);
    return;
  }
  const double scale = Normalize(scaled.data(), scaled.size());

  // Only the vectors can show that the values are right.
  const unsigned options = vectors == SingularVectors::kFull
                               ? Eigen::ComputeFullU | Eigen::ComputeFullV
                               : Eigen::ComputeThinU | Eigen::ComputeThinV;
  Eigen::BDCSVD<Matrix<T>> factors;
  Decompose(scaled, options, factors);
  for (int64_t i = 0; i < count; ++i) values[i] = factors.singularValues()[i] * scale;
  if (vectors == SingularVectors::kNone) return;
  vectors_at(u, rows) = factors.matrixU();
  vectors_at(v, columns) = factors.matrixV();
}

template void Svd(int64_t, int64_t, SingularVectors, const double*, double*, double*, double*);
template void Svd(int64_t, int64_t, SingularVectors, const Complex*, Complex*, Complex*, Complex*);

}  // namespace eagerd::linalg

#include "runtime/linalg/eigen.h"
// Only after that:
#include <Eigen/Eigenvalues>

namespace eagerd::linalg {
namespace {

template <typename Solver, typename T>
bool Solve(int64_t size, const T* matrix, Complex* values, Complex* vectors) {
  typename Solver::MatrixType scaled = MatrixAt(matrix, size, size);
  // Eigen 3.4.0 reads outside a complex matrix on which it makes no progress.
  if (!scaled.allFinite()) return false;
  const double scale = Normalize(scaled.data(), scaled.size());
  Solver solver;
  // The iteration can stall on many eigenvalues of zero. A shift moves them, and keeps the vectors.
  for (const double shift : {0.0, 1.0}) {
    for (int64_t i = 0; i < size; ++i) scaled(i, i) += shift;
    solver.compute(scaled, /*computeEigenvectors=*/vectors != nullptr);
    if (solver.info() != Eigen::Success) continue;
    for (int64_t i = 0; i < size; ++i) values[i] = (solver.eigenvalues()[i] - shift) * scale;
    if (vectors != nullptr) MatrixAt(vectors, size, size) = solver.eigenvectors();
    return true;
  }
  return false;
}

}  // namespace

bool Eig(int64_t size, const double* matrix, Complex* values, Complex* vectors) {
  return Solve<Eigen::EigenSolver<Matrix<double>>>(size, matrix, values, vectors);
}

bool Eig(int64_t size, const Complex* matrix, Complex* values, Complex* vectors) {
  return Solve<Eigen::ComplexEigenSolver<RowMajorMatrix<Complex>>>(size, matrix, values, vectors);
}

}  // namespace eagerd::linalg

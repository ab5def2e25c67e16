#include "runtime/linalg/eigen.h"
// Only after that:
#include <Eigen/Eigenvalues>

namespace eagerd::linalg {

template <typename T, bool kSingle>
bool SelfAdjointEig(int64_t size, const T* matrix, T* values, T* vectors) {
  using Single = std::conditional_t<std::is_same_v<T, double>, float, std::complex<float>>;
  using Element = std::conditional_t<kSingle, Single, T>;
  // Eigen would give up too, but only after the most iterations that it allows.
  for (int64_t row = 0; size > 1 && row < size; ++row) {
    if (!MatrixAt(matrix + row * size, 1, row + 1).allFinite()) return false;
  }
  const Eigen::SelfAdjointEigenSolver<Matrix<Element>> solver(
      MatrixAt(matrix, size, size).template cast<Element>(),
      vectors != nullptr ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  if (solver.info() != Eigen::Success) return false;
  std::copy_n(solver.eigenvalues().data(), size, values);
  if (vectors != nullptr) MatrixAt(vectors, size, size) = solver.eigenvectors().template cast<T>();
  return true;
}

template bool SelfAdjointEig(int64_t, const double*, double*, double*);
template bool SelfAdjointEig(int64_t, const Complex*, Complex*, Complex*);
template bool SelfAdjointEig<double, true>(int64_t, const double*, double*, double*);
template bool SelfAdjointEig<Complex, true>(int64_t, const Complex*, Complex*, Complex*);

}  // namespace eagerd::linalg

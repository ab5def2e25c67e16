#include "runtime/linalg/eigen.h"

namespace eagerd::linalg {

template <typename T>
void SolveTriangular(Triangle triangle, int64_t size, int64_t count, const T* matrix, T* sides) {
  const auto whole = MatrixAt(matrix, size, size);
  auto result = MatrixAt(sides, size, count);
  switch (triangle) {
    case Triangle::kLower:
      return whole.template triangularView<Eigen::Lower>().solveInPlace(result);
    case Triangle::kUnitLower:
      return whole.template triangularView<Eigen::UnitLower>().solveInPlace(result);
    case Triangle::kUpper:
      return whole.template triangularView<Eigen::Upper>().solveInPlace(result);
  }
}

template void SolveTriangular(Triangle, int64_t, int64_t, const double*, double*);
template void SolveTriangular(Triangle, int64_t, int64_t, const Complex*, Complex*);

}  // namespace eagerd::linalg

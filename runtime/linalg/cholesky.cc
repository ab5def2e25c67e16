#include "runtime/linalg/eigen.h"
// Only after that:
#include <Eigen/Cholesky>

namespace eagerd::linalg {

template <typename T>
void Cholesky(int64_t size, T* matrix) {
  auto result = MatrixAt(matrix, size, size);
  const Eigen::LLT<Matrix<T>> factors(result);
  if (factors.info() == Eigen::Success) {
    result = factors.matrixLLT();
  } else {
    result.fill(kNan<double>);
  }
  result.template triangularView<Eigen::StrictlyUpper>().setZero();
}

template void Cholesky(int64_t, double*);
template void Cholesky(int64_t, Complex*);

}  // namespace eagerd::linalg

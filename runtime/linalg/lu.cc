#include "runtime/linalg/eigen.h"
// Only after that:
#include <Eigen/LU>

namespace eagerd::linalg {

template <typename T>
int Lu(int64_t size, T* matrix, int64_t* rows) {
  auto result = MatrixAt(matrix, size, size);
  const Eigen::PartialPivLU<Matrix<T>> factors(result);
  result = factors.matrixLU();
  for (int64_t row = 0; row < size; ++row) rows[factors.permutationP().indices()[row]] = row;
  return static_cast<int>(factors.permutationP().determinant());
}

template int Lu(int64_t, float*, int64_t*);
template int Lu(int64_t, double*, int64_t*);
template int Lu(int64_t, std::complex<float>*, int64_t*);
template int Lu(int64_t, Complex*, int64_t*);

}  // namespace eagerd::linalg

#include "runtime/linalg/eigen.h"
// Only after that:
#include <Eigen/QR>

namespace eagerd::linalg {

template <typename T>
void Qr(int64_t rows, int64_t columns, int64_t inner, const T* matrix, T* q, T* r) {
  const Eigen::HouseholderQR<Matrix<T>> factors(MatrixAt(matrix, rows, columns));
  Matrix<T> basis = Matrix<T>::Identity(rows, inner);
  factors.householderQ().applyThisOnTheLeft(basis);
  MatrixAt(q, rows, inner) = basis;
  MatrixAt(r, inner, columns) =
      factors.matrixQR().topRows(inner).template triangularView<Eigen::Upper>();
}

template void Qr(int64_t, int64_t, int64_t, const double*, double*, double*);
template void Qr(int64_t, int64_t, int64_t, const Complex*, Complex*, Complex*);

}  // namespace eagerd::linalg

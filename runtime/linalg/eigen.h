// How this folder uses Eigen. Include it before any of Eigen's headers.
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "runtime/linalg/decompositions.h"

namespace eagerd::linalg {

[[noreturn, gnu::cold, gnu::noinline]] inline void FailEigenCheck() {
  throw std::logic_error("a check inside Eigen failed");
}

}  // namespace eagerd::linalg

// Eigen 3.4.0 indexes out of bounds on some valid matrices. That must cost one op at most.
#define eigen_assert(condition) ((condition) ? void() : ::eagerd::linalg::FailEigenCheck())

#ifndef __clang__
// GCC 12 finds fault with Eigen's temporaries.
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include <Eigen/Core>

namespace eagerd::linalg {

using Complex = std::complex<double>;

// Eigen's algorithms are written for columns.
template <typename T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
template <typename T>
using RowMajorMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <typename T>
Eigen::Map<RowMajorMatrix<T>> MatrixAt(T* data, int64_t rows, int64_t columns) {
  return {data, rows, columns};
}
template <typename T>
Eigen::Map<const RowMajorMatrix<T>> MatrixAt(const T* data, int64_t rows, int64_t columns) {
  return {data, rows, columns};
}

template <typename T>
inline constexpr T kNan = std::numeric_limits<T>::quiet_NaN();

// Divides finite elements by the power of two, which it returns, that brings the largest near 1.
// Their squares then do not overflow.
template <typename T>
double Normalize(T* elements, int64_t count) {
  double largest = 0;
  for (int64_t i = 0; i < count; ++i) {
    largest =
        std::max({largest, std::abs(std::real(elements[i])), std::abs(std::imag(elements[i]))});
  }
  if (largest == 0) return 1;
  const double scale = std::ldexp(1.0, std::ilogb(largest));
  for (int64_t i = 0; i < count; ++i) elements[i] /= scale;
  return scale;
}

}  // namespace eagerd::linalg

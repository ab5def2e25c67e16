// The special functions that C's maths library lacks, or has in a form that threads cannot share.
// Also compiled by NVRTC.
#pragma once

#include "runtime/kernels/scalar.h"

namespace eagerd::functors {

// C's lgamma writes a global variable. CUDA's does not.
template <FloatType T>
EAGERD_FN T LogGamma(T x) {
#ifdef __CUDACC__
  return x == -Highest<T>() ? -x : ::lgamma(x);  // Some of CUDA's releases give -inf there.
#else
  int sign;
  return static_cast<T>(::lgamma_r(x, &sign));
#endif
}

// The estimate of Winitzki (2008) is within 0.4%, and each step of Halley's method cubes the error.
template <FloatType T>
EAGERD_FN T InverseErf(T x) {
  const T target = ::fabs(x);
  if (target == 0) return x;
  if (!(target < 1)) return target == 1 ? x * Highest<T>() : NotANumber<T>();
  const auto shape = static_cast<T>(0.147);
  const T depth = -::log((1 - target) * (1 + target));
  const T middle = 2 / (kPi<T> * shape) - depth / 2;
  T y = ::sqrt(::fabs(::sqrt(middle * middle + depth / shape) - middle));
  for (int step = 0; step < (sizeof(T) == 4 ? 2 : 3); ++step) {
    const T excess = target < T{0.5} ? ::erf(y) - target : (1 - target) - ::erfc(y);
    const T newton = excess * ::exp(y * y) * (::sqrt(kPi<T>) / 2);
    y -= newton / (1 + y * newton);
  }
  return ::copysign(y, x);
}

// The derivative of LogGamma, which is NaN at its poles. Reflection and recurrence bring `x` to
// where the asymptotic series is exact.
template <FloatType T>
EAGERD_FN T LogGammaSlope(T argument) {
  double x = argument;
  double sum = 0;
  if (x <= 0) {
    if (x == ::floor(x)) return NotANumber<T>();
    const double fraction = x - ::rint(x);
    if (::fabs(fraction) != 0.5) sum = -kPi<double> / ::tan(kPi<double> * fraction);
    x = 1 - x;
  }
  while (x < 10) {
    sum -= 1 / x;
    x += 1;
  }
  // The Bernoulli numbers B(2k) over 2k, from k = 7 down.
  const double coefficients[] = {1.0 / 12,  -691.0 / 32760, 1.0 / 132, -1.0 / 240,
                                 1.0 / 252, -1.0 / 120,     1.0 / 12};
  const double inverse_square = 1 / (x * x);
  double series = 0;
  for (const double coefficient : coefficients) series = (series + coefficient) * inverse_square;
  return static_cast<T>(sum + (::log(x) - 0.5 / x - series));
}

// exp(-|x|) times the modified Bessel function of the first kind, of order 0 or 1: its power
// series, or far out its asymptotic one, whose terms there shrink to nothing before they grow.
template <int kOrder, FloatType T>
EAGERD_FN T ScaledBesselI(T argument) {
  const double x = ::fabs(argument);
  const double negligible = sizeof(T) == 4 ? 1e-9 : 1e-17;
  const bool is_far = x > 21;
  double term = 1;
  double sum = 1;
  for (int k = 1; ::fabs(term) > negligible * sum; ++k) {
    term *= is_far ? ((2 * k - 1) * (2 * k - 1) - 4 * kOrder) / (8 * k * x)
                   : x * x / (4 * k * (k + kOrder));
    sum += term;
  }
  const double scale =
      is_far ? 1 / (::sqrt(2 * kPi<double>) * ::sqrt(x)) : ::exp(-x) * (kOrder == 0 ? 1 : x / 2);
  const auto magnitude = static_cast<T>(sum * scale);
  return kOrder == 0 ? magnitude : ::copysign(magnitude, argument);
}

}  // namespace eagerd::functors

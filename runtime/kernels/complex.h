// Complex arithmetic and elementary functions, with the branch cuts of C's <complex.h>. They
// overload the real functions of the same names. Also compiled by NVRTC.
#pragma once

#include "runtime/kernels/scalar.h"

namespace eagerd::functors {

using ::acos;
using ::acosh;
using ::asin;
using ::asinh;
using ::atan;
using ::atanh;
using ::cos;
using ::cosh;
using ::exp;
using ::expm1;
using ::fabs;
using ::log;
using ::log1p;
using ::pow;
using ::sin;
using ::sinh;
using ::sqrt;
using ::tan;
using ::tanh;

template <typename T>
EAGERD_FN bool operator==(Complex<T> x, Complex<T> y) {
  return x.re == y.re && x.im == y.im;
}

template <typename T>
EAGERD_FN Complex<T> operator-(Complex<T> z) {
  return {-z.re, -z.im};
}

template <typename T>
EAGERD_FN Complex<T> operator+(Complex<T> x, Complex<T> y) {
  return {x.re + y.re, x.im + y.im};
}

template <typename T>
EAGERD_FN Complex<T> operator-(Complex<T> x, Complex<T> y) {
  return {x.re - y.re, x.im - y.im};
}

template <typename T>
EAGERD_FN Complex<T> operator*(Complex<T> x, Complex<T> y) {
  return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

// Smith's method, which never squares the divisor.
template <typename T>
EAGERD_FN Complex<T> operator/(Complex<T> x, Complex<T> y) {
  if (y.re == 0 && y.im == 0) return {x.re / y.re, x.im / y.re};
  if (fabs(y.re) < fabs(y.im)) {
    x = {x.im, -x.re};
    y = {y.im, -y.re};
  }
  const T ratio = fabs(y.re) == fabs(y.im) ? copysign(T{1}, y.re * y.im) : y.im / y.re;
  const T scale = y.re + y.im * ratio;
  return {(x.re + x.im * ratio) / scale, (x.im - x.re * ratio) / scale};
}

template <typename T>
EAGERD_FN T fabs(Complex<T> z) {
  return hypot(z.re, z.im);
}

template <typename T>
EAGERD_FN Complex<T> sqrt(Complex<T> z) {
  if (fabs(z.im) == Highest<T>()) return {Highest<T>(), z.im};
  if (z.re == 0 && z.im == 0) return {0, z.im};
  // Scaling keeps the sum finite for the largest numbers, and precise for the smallest.
  const T root_of_scale = fabs(z.re) > 1 || fabs(z.im) > 1 ? T{0.5} : T{4096};
  const T scale = root_of_scale * root_of_scale;
  const T sum = fabs(z.re * scale) + hypot(z.re * scale, z.im * scale);
  const T larger = sqrt(sum / 2) / root_of_scale;
  const T smaller = fabs(z.im) / (2 * larger);
  if (z.re >= 0) return {larger, copysign(smaller, z.im)};
  return {smaller, copysign(larger, z.im)};
}

template <typename T>
EAGERD_FN Complex<T> exp(Complex<T> z) {
  const T magnitude = exp(z.re);
  if (z.im == 0) return {magnitude, z.im};
  const bool has_angle = fabs(z.im) < Highest<T>();
  if (!has_angle && fabs(z.re) == Highest<T>()) return {magnitude, magnitude * 0};
  return {magnitude * cos(z.im), magnitude * sin(z.im)};
}

template <typename T>
EAGERD_FN Complex<T> expm1(Complex<T> z) {
  if (!(fabs(z.re) < 1)) return exp(z) - Complex<T>{1, 0};
  const T half_sine = sin(z.im / 2);
  return {expm1(z.re) * cos(z.im) - 2 * half_sine * half_sine, exp(z.re) * sin(z.im)};
}

template <typename T>
EAGERD_FN Complex<T> log(Complex<T> z) {
  const T magnitude = fabs(z);
  const T angle = atan2(z.im, z.re);
  if (!(magnitude > T{0.75} && magnitude < T{1.5})) return {log(magnitude), angle};
  const T larger = fmax(fabs(z.re), fabs(z.im));
  const T smaller = fmin(fabs(z.re), fabs(z.im));
  return {log1p((larger - 1) * (larger + 1) + smaller * smaller) / 2, angle};
}

template <typename T>
EAGERD_FN Complex<T> log1p(Complex<T> z) {
  if (!(fabs(z) < T{0.5})) return log(Complex<T>{1 + z.re, z.im});
  return {log1p(z.re * (2 + z.re) + z.im * z.im) / 2, atan2(z.im, 1 + z.re)};
}

// Whether the sine and cosine are infinite, but in no known direction.
template <typename T>
EAGERD_FN bool HasEndlessSine(Complex<T> z) {
  return fabs(z.im) == Highest<T>() && !(fabs(z.re) < Highest<T>());
}

template <typename T>
EAGERD_FN Complex<T> sin(Complex<T> z) {
  if (HasEndlessSine(z)) return {NotANumber<T>(), Highest<T>()};
  return {z.re == 0 ? z.re : sin(z.re) * cosh(z.im), z.im == 0 ? z.im : cos(z.re) * sinh(z.im)};
}

template <typename T>
EAGERD_FN Complex<T> cos(Complex<T> z) {
  if (HasEndlessSine(z)) return {Highest<T>(), NotANumber<T>()};
  return {cos(z.re) * cosh(z.im), z.re == 0 || z.im == 0 ? T{0} : -sin(z.re) * sinh(z.im)};
}

template <typename T>
EAGERD_FN Complex<T> tanh(Complex<T> z) {
  if (z.im == 0) return {tanh(z.re), z.im};
  if (z.re == 0) return {z.re, tan(z.im)};
  if (fabs(z.re) == Highest<T>()) return {copysign(T{1}, z.re), 0};
  const T sine = sin(z.im);
  const T cosine = cos(z.im);
  // Out here the real part has saturated, and the squares below would soon overflow.
  if (fabs(z.re) > 20 && fabs(z.im) < Highest<T>()) {
    return {copysign(T{1}, z.re), 4 * sine * cosine * exp(-2 * fabs(z.re))};
  }
  const T hyperbolic_sine = sinh(z.re);
  const T scale = hyperbolic_sine * hyperbolic_sine + cosine * cosine;
  return {hyperbolic_sine * cosh(z.re) / scale, sine * cosine / scale};
}

// These two turn each circular function into its hyperbolic one, and back.
template <typename T>
EAGERD_FN Complex<T> TimesI(Complex<T> z) {
  return {-z.im, z.re};
}

template <typename T>
EAGERD_FN Complex<T> OverI(Complex<T> z) {
  return {z.im, -z.re};
}

template <typename T>
EAGERD_FN Complex<T> sinh(Complex<T> z) {
  return OverI(sin(TimesI(z)));
}

template <typename T>
EAGERD_FN Complex<T> cosh(Complex<T> z) {
  return cos(TimesI(z));
}

template <typename T>
EAGERD_FN Complex<T> tan(Complex<T> z) {
  return OverI(tanh(TimesI(z)));
}

// Whether 1 is lost beside the square of `z`, which may overflow.
template <typename T>
EAGERD_FN bool IsFarOut(Complex<T> z) {
  return fabs(z.re) > T{0x1p30} || fabs(z.im) > T{0x1p30};
}

// The logarithm of twice the magnitude, with the sign of the imaginary part.
template <typename T>
EAGERD_FN T FarHeight(Complex<T> z) {
  return copysign(log(hypot(z.re / 2, z.im / 2)) + log(T{4}), z.im);
}

// This and acos follow Kahan (1987), whose products of roots never cancel.
template <typename T>
EAGERD_FN Complex<T> asin(Complex<T> z) {
  if (z.re == 0) return {z.re, asinh(z.im)};
  if (IsFarOut(z)) return {atan2(z.re, fabs(z.im)), FarHeight(z)};
  const Complex<T> below = sqrt(Complex<T>{1 - z.re, -z.im});
  const Complex<T> above = sqrt(Complex<T>{1 + z.re, z.im});
  return {atan2(z.re, below.re * above.re - below.im * above.im),
          asinh(below.re * above.im - below.im * above.re)};
}

template <typename T>
EAGERD_FN Complex<T> acos(Complex<T> z) {
  if (z.re == 0) return {kPi<T> / 2, -asinh(z.im)};
  if (IsFarOut(z)) return {atan2(fabs(z.im), z.re), -FarHeight(z)};
  const Complex<T> below = sqrt(Complex<T>{1 - z.re, -z.im});
  const Complex<T> above = sqrt(Complex<T>{1 + z.re, z.im});
  return {2 * atan2(below.re, above.re), asinh(above.re * below.im - above.im * below.re)};
}

template <typename T>
EAGERD_FN Complex<T> asinh(Complex<T> z) {
  return OverI(asin(TimesI(z)));
}

template <typename T>
EAGERD_FN Complex<T> acosh(Complex<T> z) {
  const Complex<T> angle = acos(z);
  return {fabs(angle.im), copysign(angle.re, z.im)};
}

template <typename T>
EAGERD_FN Complex<T> atanh(Complex<T> z) {
  if (z.re == 0) return {z.re, atan(z.im)};
  if (IsFarOut(z)) {
    const T magnitude = fabs(z);
    const T quarter_turn = z.im == z.im ? copysign(kPi<T> / 2, z.im) : z.im;
    if (magnitude == Highest<T>()) return {copysign(T{0}, z.re), quarter_turn};
    return {z.re / magnitude / magnitude, quarter_turn - z.im / magnitude / magnitude};
  }
  const T x = fabs(z.re);
  const T gap = hypot(1 - x, z.im);
  // Beside the pole, the square of the gap would underflow.
  const T height = gap < T{0.5} ? (log(hypot(1 + x, z.im)) - log(gap)) / 2
                                : log1p(4 * x / ((1 - x) * (1 - x) + z.im * z.im)) / 4;
  return {copysign(height, z.re), atan2(2 * z.im, (1 - x) * (1 + x) - z.im * z.im) / 2};
}

template <typename T>
EAGERD_FN Complex<T> atan(Complex<T> z) {
  return OverI(atanh(TimesI(z)));
}

template <typename T>
EAGERD_FN Complex<T> pow(Complex<T> x, Complex<T> y) {
  if (y == Complex<T>{}) return {1, 0};
  if (x == Complex<T>{} && y.re > 0) return {0, 0};
  return exp(y * log(x));
}

}  // namespace eagerd::functors

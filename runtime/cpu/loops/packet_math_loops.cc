// Transcendental functions from Eigen's packet maths. That is accurate only on part of each
// function's domain, so each function says where, and the functor takes the other elements.
#include "runtime/cpu/loops/install.h"
// After install.h, which silences warnings in it.
#include <Eigen/Core>
#include <algorithm>
#include <limits>

namespace eagerd::cpu {
namespace {

namespace ei = Eigen::internal;

template <typename T>
using Packet = typename ei::packet_traits<T>::type;

template <typename T>
Packet<T> Splat(double value) {
  return ei::pset1<Packet<T>>(static_cast<T>(value));
}

// Within +-kNormal, exp gives a normal number; below -kZero, it gives zero.
template <typename T>
struct ExpRange {
  static constexpr T kNormal = sizeof(T) == 4 ? 87 : 708;
  static constexpr T kZero = sizeof(T) == 4 ? 104 : 746;
};

template <typename T>
struct Exp {
  using Functor = functors::Exp;
  // Masked logits are far below zero, and too common to leave to the functor.
  static bool Covers(T x) { return (fabs(x) <= ExpRange<T>::kNormal) | (x < -ExpRange<T>::kZero); }
  static Packet<T> Of(Packet<T> x) {
    const Packet<T> vanishes = ei::pcmp_lt(x, Splat<T>(-ExpRange<T>::kZero));
    return ei::pandnot(ei::pexp(ei::pandnot(x, vanishes)), vanishes);
  }
};

template <typename T>
struct Sigmoid {
  using Functor = functors::Sigmoid;
  static bool Covers(T x) { return Exp<T>::Covers(-fabs(x)); }
  static Packet<T> Of(Packet<T> x) {
    const Packet<T> one = Splat<T>(1);
    const Packet<T> small = Exp<T>::Of(ei::pnegate(ei::pabs(x)));
    return ei::pdiv(ei::pselect(ei::pcmp_lt(x, Splat<T>(0)), small, one), ei::padd(one, small));
  }
};

template <typename T>
struct Log {
  using Functor = functors::Log;
  static bool Covers(T x) {
    constexpr T kLeast = std::numeric_limits<T>::min();
    constexpr T kMost = std::numeric_limits<T>::max();
    return (x >= kLeast) & (x <= kMost);
  }
  static Packet<T> Of(Packet<T> x) { return ei::plog(x); }
};

template <typename T>
struct Log1p {
  using Functor = functors::Log1p;
  static bool Covers(T x) { return Log<T>::Covers(1 + x); }
  static Packet<T> Of(Packet<T> x) { return ei::generic_plog1p(x); }
};

template <typename T>
struct Expm1 {
  using Functor = functors::Expm1;
  static bool Covers(T x) { return fabs(x) <= ExpRange<T>::kNormal; }
  static Packet<T> Of(Packet<T> x) { return ei::generic_expm1(x); }
};

// `magnitude`, which is not negative, with the sign of `x`.
template <typename T>
Packet<T> WithSignOf(Packet<T> x, Packet<T> magnitude) {
  return ei::por(magnitude, ei::pxor(x, ei::pabs(x)));
}

template <typename T>
struct Tanh {
  using Functor = functors::Tanh;
  static bool Covers(T x) { return !functors::IsNan{}(x); }
  static Packet<T> Of(Packet<T> x) {
    const Packet<T> magnitude = ei::pabs(x);
    if constexpr (sizeof(T) == 4) {
      // Eigen's approximation may stop short of 1.
      const Packet<T> saturated = ei::pcmp_lt(Splat<T>(9), magnitude);
      return WithSignOf<T>(x, ei::pselect(saturated, Splat<T>(1), ei::ptanh(magnitude)));
    } else {
      const Packet<T> two = Splat<T>(2);
      const Packet<T> grown = Expm1<T>::Of(ei::pmul(two, ei::pmin(magnitude, Splat<T>(20))));
      return WithSignOf<T>(x, ei::pdiv(grown, ei::padd(grown, two)));
    }
  }
};

// Beyond this, Eigen's argument reduction loses precision near the zeros.
constexpr float kLargestAngle = 100;

struct Sin {
  using Functor = functors::Sin;
  static bool Covers(float x) { return fabs(x) <= kLargestAngle; }
  static Packet<float> Of(Packet<float> x) { return ei::psin(x); }
};

struct Cos {
  using Functor = functors::Cos;
  static bool Covers(float x) { return fabs(x) <= kLargestAngle; }
  static Packet<float> Of(Packet<float> x) { return ei::pcos(x); }
};

// The coefficients are from the highest power down.
template <size_t kCount>
Packet<float> Polynomial(Packet<float> x, const double (&coefficients)[kCount]) {
  Packet<float> sum = Splat<float>(coefficients[0]);
  for (size_t i = 1; i < kCount; ++i) sum = ei::pmadd(sum, x, Splat<float>(coefficients[i]));
  return sum;
}

// Eigen has no erfc for packets. With t = 2 / (2 + x), erfc(x) is exp(-x * x) * t times a smooth
// function of t, which a polynomial interpolates at Chebyshev's points for x in [0, kLargest].
struct Erfc {
  using Functor = functors::Erfc;
  static constexpr float kLargest = 9;  // The result is still a normal number.
  static bool Covers(float x) { return x <= kLargest; }
  static Packet<float> Of(Packet<float> x) {
    const Packet<float> tail = OfMagnitude(ei::pabs(x));
    return ei::pselect(ei::pcmp_lt(x, Splat<float>(0)), ei::psub(Splat<float>(2), tail), tail);
  }

  static Packet<float> OfMagnitude(Packet<float> magnitude) {
    const Packet<float> two = Splat<float>(2);
    const Packet<float> x = ei::pmin(magnitude, Splat<float>(kLargest));
    const Packet<float> t = ei::pdiv(two, ei::padd(two, x));
    const Packet<float> smooth = Polynomial(
        ei::psub(t, Splat<float>(0.5)),
        {0.029826547, -0.00689593328, -0.0755489348, 0.0520755213, 0.0981067588, -0.103520669,
         -0.172055423, 0.145764233, 0.558943752, 0.687160723, 0.510791354});
    // exp would magnify the rounding of the square. `high` has so few bits that its own is exact.
    const Packet<float> high = ei::pand(x, ei::pset1frombits<Packet<float>>(0xfffff000U));
    const Packet<float> square = ei::pmul(x, x);
    const Packet<float> excess = ei::psub(ei::psub(square, ei::pmul(high, high)),
                                          ei::pmul(ei::psub(x, high), ei::padd(x, high)));
    const Packet<float> scale = ei::pmul(t, smooth);
    return ei::pmul(ei::pexp(ei::pnegate(square)), ei::pmadd(scale, excess, scale));
  }
};

// Below 1, where 1 - erfc(x) would cancel, a polynomial in x * x interpolates erf(x) / x.
struct Erf {
  using Functor = functors::Erf;
  static bool Covers(float x) { return !functors::IsNan{}(x); }
  static Packet<float> Of(Packet<float> x) {
    const Packet<float> one = Splat<float>(1);
    const Packet<float> magnitude = ei::pabs(x);
    const Packet<float> slope =
        Polynomial(ei::pmul(x, x), {7.87587508e-05, -0.000801686429, 0.00518908742, -0.026854212,
                                    0.112835947, -0.376126267, 1.12837917});
    return WithSignOf<float>(x, ei::pselect(ei::pcmp_lt(magnitude, one), ei::pmul(magnitude, slope),
                                            ei::psub(one, Erfc::OfMagnitude(magnitude))));
  }
};

// Works through a buffer, because `out` may be `in`, and so that the last elements are computed
// just as the others are.
template <typename Function, typename T>
[[gnu::flatten]] void PacketLoop(void* out, const void* in, const void* /*y*/, const void* /*z*/,
                                 int64_t count) {
  constexpr int64_t kLanes = ei::packet_traits<T>::size;
  constexpr int64_t kBufferSize = 256;
  alignas(64) T x[kBufferSize + kLanes];
  for (int64_t first = 0; first < count; first += kBufferSize) {
    const int64_t size = std::min(kBufferSize, count - first);
    const T* const source = static_cast<const T*>(in) + first;
    T* const y = static_cast<T*>(out) + first;
    int uncovered = 0;
    for (int64_t i = 0; i < size; ++i) {
      x[i] = source[i];
      uncovered |= Function::Covers(x[i]) ? 0 : 1;
    }
    int64_t done = 0;
    for (; done + kLanes <= size; done += kLanes) {
      ei::pstoreu(y + done, Function::Of(ei::pload<Packet<T>>(x + done)));
    }
    if (done < size) {
      alignas(64) T last[kLanes];
      std::fill_n(x + size, kLanes, T{1});
      ei::pstore(last, Function::Of(ei::pload<Packet<T>>(x + done)));
      std::copy(last, last + (size - done), y + done);
    }
    for (int64_t i = 0; uncovered != 0 && i < size; ++i) {
      if (!Function::Covers(x[i])) y[i] = typename Function::Functor{}(x[i]);
    }
  }
}

template <typename T>
void InstallLoopsOf(Loops& loops, DType dtype) {
  loops.function[Opcode::kExp][dtype] = PacketLoop<Exp<T>, T>;
  loops.function[Opcode::kExpm1][dtype] = PacketLoop<Expm1<T>, T>;
  loops.function[Opcode::kLog][dtype] = PacketLoop<Log<T>, T>;
  loops.function[Opcode::kLog1p][dtype] = PacketLoop<Log1p<T>, T>;
  loops.function[Opcode::kSigmoid][dtype] = PacketLoop<Sigmoid<T>, T>;
  loops.function[Opcode::kTanh][dtype] = PacketLoop<Tanh<T>, T>;
}

}  // namespace

void InstallPacketMathLoops(Loops& loops) {
  InstallLoopsOf<float>(loops, DType::kFloat32);
  InstallLoopsOf<double>(loops, DType::kFloat64);
  loops.function[Opcode::kSin][DType::kFloat32] = PacketLoop<Sin, float>;
  loops.function[Opcode::kCos][DType::kFloat32] = PacketLoop<Cos, float>;
  loops.function[Opcode::kErf][DType::kFloat32] = PacketLoop<Erf, float>;
  loops.function[Opcode::kErfc][DType::kFloat32] = PacketLoop<Erfc, float>;
}

}  // namespace eagerd::cpu

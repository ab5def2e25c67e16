// The element types as device code sees them.
//
// This header and those built on it (complex.h, special.h, functors.h, philox.h) are also compiled
// by NVRTC, where no standard header exists.
#pragma once

#ifdef __CUDACC__
#define EAGERD_FN __device__ __forceinline__
#else
#define EAGERD_FN inline
#endif

#ifndef __CUDACC_RTC__
#include <math.h>  // With the float overloads in the global namespace, as CUDA has them.
#include <string.h>
#endif

namespace eagerd::functors {

// Storage formats, with no arithmetic: see Widen and Narrow.
struct Half {
  unsigned short bits;
};
struct BFloat16 {
  unsigned short bits;
};

template <typename T>
struct Complex {
  using Part = T;
  T re;
  T im;
};

template <typename A, typename B>
inline constexpr bool kSame = false;
template <typename A>
inline constexpr bool kSame<A, A> = true;
template <typename T, typename... Choices>
concept OneOf = (kSame<T, Choices> || ...);

template <typename T>
concept SignedType = OneOf<T, signed char, short, int, long, long long>;
template <typename T>
concept UnsignedType =
    OneOf<T, unsigned char, unsigned short, unsigned, unsigned long, unsigned long long>;
template <typename T>
concept IntegerType = SignedType<T> || UnsignedType<T>;
template <typename T>
concept FloatType = OneOf<T, float, double>;
template <typename T>
concept ComplexType = OneOf<T, Complex<float>, Complex<double>>;
template <typename T>
concept RealType = IntegerType<T> || FloatType<T>;
template <typename T>
concept InexactType = FloatType<T> || ComplexType<T>;
template <typename T>
concept NumberType = RealType<T> || ComplexType<T>;
template <typename T>
concept BitsType = IntegerType<T> || kSame<T, bool>;
template <typename T>
concept OrderedType = RealType<T> || kSame<T, bool>;
// What arithmetic is done in: all but Half and BFloat16.
template <typename T>
concept ComputedType = NumberType<T> || kSame<T, bool>;

template <typename To, typename From>
requires(sizeof(To) == sizeof(From)) EAGERD_FN To BitCast(From from) {
  To to;
  memcpy(&to, &from, sizeof(to));
  return to;
}

// `x` in an unsigned type that is not promoted to int, so that arithmetic on it wraps.
template <IntegerType T>
EAGERD_FN auto Wrapping(T x) {
  if constexpr (sizeof(T) <= 4) {
    return static_cast<unsigned>(x);
  } else {
    return static_cast<unsigned long long>(x);
  }
}

// Infinite for floats.
template <OrderedType T>
EAGERD_FN T Highest() {
  if constexpr (FloatType<T>) {
    return BitCast<float>(0x7f800000U);
  } else if constexpr (SignedType<T>) {
    return static_cast<T>(~0ULL >> (65 - 8 * sizeof(T)));
  } else {
    return static_cast<T>(~0ULL);
  }
}

template <OrderedType T>
EAGERD_FN T Lowest() {
  if constexpr (FloatType<T>) {
    return -Highest<T>();
  } else if constexpr (SignedType<T>) {
    return static_cast<T>(-Highest<T>() - 1);
  } else {
    return T{};
  }
}

template <FloatType T>
EAGERD_FN T NotANumber() {
  return BitCast<float>(0x7fc00000U);
}

template <FloatType T>
inline constexpr T kPi = static_cast<T>(3.14159265358979323846);

// A stored element in its compute type. Exact.
template <ComputedType T>
EAGERD_FN T Widen(T x) {
  return x;
}

EAGERD_FN float Widen(BFloat16 x) { return BitCast<float>(static_cast<unsigned>(x.bits) << 16); }

EAGERD_FN float Widen(Half x) {
  const unsigned magnitude = x.bits & 0x7fffU;
  const unsigned normal = (magnitude << 13) + ((magnitude >= 0x7c00U ? 224U : 112U) << 23);
  const auto subnormal =
      BitCast<unsigned>(static_cast<float>(static_cast<int>(magnitude)) / 16777216.0F);
  return BitCast<float>((magnitude < 0x400U ? subnormal : normal) | (x.bits & 0x8000U) << 16);
}

// A computed value as it is stored: rounded to nearest, ties to even.
template <ComputedType Stored>
EAGERD_FN Stored Narrow(Stored x) {
  return x;
}

template <OneOf<BFloat16> Stored>
EAGERD_FN Stored Narrow(float x) {
  const auto bits = BitCast<unsigned>(x);
  const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
  const unsigned rounded = is_nan ? bits | 0x400000U : bits + 0x7fffU + (bits >> 16 & 1);
  return {static_cast<unsigned short>(rounded >> 16)};
}

template <OneOf<Half> Stored>
EAGERD_FN Stored Narrow(float x) {
  const auto bits = BitCast<unsigned>(x);
  const unsigned magnitude = bits & 0x7fffffffU;
  const unsigned normal = (magnitude - (112U << 23) + 0xfffU + (magnitude >> 13 & 1)) >> 13;
  // The floats next to 0.5 are as far apart as float16's subnormals, so adding it rounds.
  const unsigned subnormal = BitCast<unsigned>(BitCast<float>(magnitude) + 0.5F) - (126U << 23);
  const unsigned finite = magnitude < (113U << 23) ? subnormal : normal;
  const unsigned not_finite = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
  const unsigned result = magnitude < (143U << 23) ? finite : not_finite;
  return {static_cast<unsigned short>(result | (bits >> 16 & 0x8000U))};
}

template <typename Stored>
using ComputeOf = decltype(Widen(Stored{}));

}  // namespace eagerd::functors

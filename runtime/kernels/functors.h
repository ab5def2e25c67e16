// The one definition of each scalar function in device/expression.h, for all devices. Also
// compiled by NVRTC. kUnaryDefined and kBinaryDefined tell which types a functor takes.
#pragma once

#include "runtime/kernels/complex.h"
#include "runtime/kernels/scalar.h"
#include "runtime/kernels/special.h"

namespace eagerd::functors {

template <typename Functor, typename T>
inline constexpr bool kUnaryDefined = requires(Functor functor, T x) {
  functor(x);
};
template <typename Functor, typename T>
inline constexpr bool kBinaryDefined = requires(Functor functor, T x) {
  functor(x, x);
};

// Converts between compute types. A float that an integer type cannot hold gives what TensorFlow
// gives on x86: the lowest int32, or the lowest int64 for types that reach beyond int32, wrapped.
template <ComputedType To>
struct Cast {
  template <ComputedType From>
  EAGERD_FN To operator()(From x) const {
    if constexpr (kSame<To, bool>) {
      return !(x == From{});
    } else if constexpr (ComplexType<To> && ComplexType<From>) {
      return {static_cast<typename To::Part>(x.re), static_cast<typename To::Part>(x.im)};
    } else if constexpr (ComplexType<To>) {
      return {static_cast<typename To::Part>(x), 0};
    } else if constexpr (ComplexType<From>) {
      return (*this)(x.re);
    } else if constexpr (!FloatType<From> || FloatType<To>) {
      return static_cast<To>(x);  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
    } else if constexpr (sizeof(To) < 4 || kSame<To, int>) {
      return static_cast<To>(Truncate<int>(x));
    } else {
      const auto half_range = -static_cast<From>(Lowest<long long>());
      if (UnsignedType<To> && sizeof(To) == 8 && x >= half_range && x < 2 * half_range) {
        return static_cast<To>(x);
      }
      return static_cast<To>(Truncate<long long>(x));
    }
  }

 private:
  template <typename Integer, typename From>
  static EAGERD_FN Integer Truncate(From x) {
    const auto lowest = static_cast<From>(Lowest<Integer>());
    return static_cast<Integer>(fabs(x) < -lowest ? x : lowest);
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and statements.
#define EAGERD_UNARY(Types, Result) \
  template <Types T>                \
  EAGERD_FN Result operator()(T x) const
#define EAGERD_BINARY(Types, Result) \
  template <Types T>                 \
  EAGERD_FN Result operator()(T x, T y) const
#define EAGERD_MATH_FUNCTOR(Name, Types, function) \
  struct Name {                                    \
    EAGERD_UNARY(Types, T) { return function(x); } \
  }
#define EAGERD_ROUNDING_FUNCTOR(Name, function)        \
  struct Name {                                        \
    EAGERD_UNARY(IntegerType, T) { return x; }         \
    EAGERD_UNARY(FloatType, T) { return function(x); } \
  }
#define EAGERD_ARITHMETIC_FUNCTOR(Name, op)                                              \
  struct Name {                                                                          \
    EAGERD_BINARY(IntegerType, T) { return static_cast<T>(Wrapping(x) op Wrapping(y)); } \
    EAGERD_BINARY(InexactType, T) { return x op y; }                                     \
  }
#define EAGERD_OPERATOR_FUNCTOR(Name, Types, Result, op)                 \
  struct Name {                                                          \
    EAGERD_BINARY(Types, Result) { return static_cast<Result>(x op y); } \
  }
// NOLINTEND(bugprone-macro-parentheses)

EAGERD_MATH_FUNCTOR(Sqrt, InexactType, sqrt);
EAGERD_MATH_FUNCTOR(Exp, InexactType, exp);
EAGERD_MATH_FUNCTOR(Expm1, InexactType, expm1);
EAGERD_MATH_FUNCTOR(Log1p, InexactType, log1p);
EAGERD_MATH_FUNCTOR(Sin, InexactType, sin);
EAGERD_MATH_FUNCTOR(Cos, InexactType, cos);
EAGERD_MATH_FUNCTOR(Tan, InexactType, tan);
EAGERD_MATH_FUNCTOR(Sinh, InexactType, sinh);
EAGERD_MATH_FUNCTOR(Cosh, InexactType, cosh);
EAGERD_MATH_FUNCTOR(Tanh, InexactType, tanh);
EAGERD_MATH_FUNCTOR(Asin, InexactType, asin);
EAGERD_MATH_FUNCTOR(Acos, InexactType, acos);
EAGERD_MATH_FUNCTOR(Atan, InexactType, atan);
EAGERD_MATH_FUNCTOR(Asinh, InexactType, asinh);
EAGERD_MATH_FUNCTOR(Acosh, InexactType, acosh);
EAGERD_MATH_FUNCTOR(Atanh, InexactType, atanh);
EAGERD_MATH_FUNCTOR(Erf, FloatType, erf);
EAGERD_MATH_FUNCTOR(Erfc, FloatType, erfc);
EAGERD_MATH_FUNCTOR(Erfinv, FloatType, InverseErf);
EAGERD_MATH_FUNCTOR(Lgamma, FloatType, LogGamma);
EAGERD_MATH_FUNCTOR(Digamma, FloatType, LogGammaSlope);
EAGERD_MATH_FUNCTOR(BesselI0e, FloatType, ScaledBesselI<0>);
EAGERD_MATH_FUNCTOR(BesselI1e, FloatType, ScaledBesselI<1>);
EAGERD_ROUNDING_FUNCTOR(Floor, floor);
EAGERD_ROUNDING_FUNCTOR(Ceil, ceil);
EAGERD_ROUNDING_FUNCTOR(Rint, rint);
EAGERD_ARITHMETIC_FUNCTOR(Add, +);
EAGERD_ARITHMETIC_FUNCTOR(Sub, -);
EAGERD_ARITHMETIC_FUNCTOR(Mul, *);
EAGERD_OPERATOR_FUNCTOR(And, BitsType, T, &);
EAGERD_OPERATOR_FUNCTOR(Or, BitsType, T, |);
EAGERD_OPERATOR_FUNCTOR(Xor, BitsType, T, ^);
EAGERD_OPERATOR_FUNCTOR(Equal, ComputedType, bool, ==);
EAGERD_OPERATOR_FUNCTOR(Less, OrderedType, bool, <);
EAGERD_OPERATOR_FUNCTOR(LessEqual, OrderedType, bool, <=);

struct Log {
  // When subnormals are flushed they equal zero, but glibc would go by their bits.
  EAGERD_UNARY(FloatType, T) { return log(x == 0 ? T{0} : x); }
  EAGERD_UNARY(ComplexType, T) { return log(x); }
};

// The angle of the point whose ordinate is the first operand.
struct Atan2 {
  EAGERD_BINARY(FloatType, T) { return atan2(x, y); }
};

struct NotEqual {
  EAGERD_BINARY(ComputedType, bool) { return !(x == y); }
};

struct Neg {
  EAGERD_UNARY(IntegerType, T) { return Sub{}(T{0}, x); }
  EAGERD_UNARY(InexactType, T) { return -x; }
};

struct Abs {
  EAGERD_UNARY(UnsignedType, T) { return x; }
  EAGERD_UNARY(SignedType, T) { return x < 0 ? Neg{}(x) : x; }
  EAGERD_UNARY(InexactType, auto) { return fabs(x); }
};

struct Sign {
  EAGERD_UNARY(UnsignedType, T) { return x != 0; }
  EAGERD_UNARY(SignedType, T) { return static_cast<T>((x > 0) - (x < 0)); }
  EAGERD_UNARY(FloatType, T) { return fabs(x) > 0 ? copysign(T{1}, x) : fabs(x); }
  EAGERD_UNARY(ComplexType, T) {
    const auto magnitude = fabs(x);
    return magnitude == 0 ? T{} : T{x.re / magnitude, x.im / magnitude};
  }
};

struct Rsqrt {
  EAGERD_UNARY(InexactType, T) { return T{1} / sqrt(x); }
};

struct Sigmoid {
  EAGERD_UNARY(FloatType, T) {
    const T small = exp(-fabs(x));
    return (x < 0 ? small : T{1}) / (1 + small);
  }
  EAGERD_UNARY(ComplexType, T) {
    return x.re < 0 ? exp(x) / (T{1} + exp(x)) : T{1} / (T{1} + exp(-x));
  }
};

struct IsNan {
  EAGERD_UNARY(ComputedType, bool) { return NotEqual{}(x, x); }
};

struct IsInf {
  EAGERD_UNARY(RealType, bool) { return FloatType<T> && Abs{}(x) == Highest<T>(); }
  EAGERD_UNARY(ComplexType, bool) { return (*this)(x.re) || (*this)(x.im); }
};

struct IsFinite {
  EAGERD_UNARY(RealType, bool) { return !FloatType<T> || Abs{}(x) < Highest<T>(); }
  EAGERD_UNARY(ComplexType, bool) { return (*this)(x.re) && (*this)(x.im); }
};

struct Not {
  EAGERD_UNARY(OneOf<bool>, T) { return !x; }
  EAGERD_UNARY(IntegerType, T) { return static_cast<T>(~x); }
};

struct Conj {
  EAGERD_UNARY(RealType, T) { return x; }
  EAGERD_UNARY(ComplexType, T) { return {x.re, -x.im}; }
};

struct Real {
  EAGERD_UNARY(RealType, T) { return x; }
  EAGERD_UNARY(ComplexType, auto) { return x.re; }
};

struct Imag {
  template <RealType T>
  EAGERD_FN T operator()(T /*x*/) const {
    return 0;
  }
  EAGERD_UNARY(ComplexType, auto) { return x.im; }
};

struct MakeComplex {
  EAGERD_BINARY(FloatType, Complex<T>) { return {x, y}; }
};

// Dividing the lowest integer by -1 would trap.
struct Div {
  EAGERD_BINARY(IntegerType, T) {
    if (y == 0) return 0;
    return SignedType<T> && y == static_cast<T>(-1) ? Neg{}(x) : static_cast<T>(x / y);
  }
  EAGERD_BINARY(InexactType, T) { return x / y; }
};

struct Mod {
  EAGERD_BINARY(IntegerType, T) {
    return y == 0 || (SignedType<T> && y == static_cast<T>(-1)) ? T{0} : static_cast<T>(x % y);
  }
  EAGERD_BINARY(FloatType, T) { return fmod(x, y); }
};

// Whether truncating division, which left `remainder`, rounded up.
template <RealType T>
EAGERD_FN bool RoundedUp(T remainder, T divisor) {
  return remainder != 0 && Less{}(remainder, T{0}) != Less{}(divisor, T{0});
}

struct FloorDiv {
  EAGERD_BINARY(IntegerType, T) { return static_cast<T>(Div{}(x, y) - RoundedUp(Mod{}(x, y), y)); }
  EAGERD_BINARY(FloatType, T) { return floor(x / y); }
};

struct FloorMod {
  EAGERD_BINARY(RealType, T) {
    const T remainder = Mod{}(x, y);
    return RoundedUp(remainder, y) ? Add{}(remainder, y) : remainder;
  }
};

// A negative power of an integer is truncated, like a quotient.
struct Pow {
  EAGERD_BINARY(IntegerType, T) {
    if (Less{}(y, T{0}) && Abs{}(x) != 1) return 0;
    auto result = Wrapping(T{1});
    auto base = Wrapping(x);
    for (auto exponent = Wrapping(y); exponent != 0; exponent >>= 1, base *= base) {
      if (exponent & 1) result *= base;
    }
    return static_cast<T>(result);
  }
  EAGERD_BINARY(InexactType, T) { return pow(x, y); }
};

struct Max {
  EAGERD_BINARY(OrderedType, T) { return x < y || IsNan{}(y) ? y : x; }
};

struct Min {
  EAGERD_BINARY(OrderedType, T) { return y < x || IsNan{}(y) ? y : x; }
};

template <IntegerType T>
EAGERD_FN T ClampShift(T count) {
  return Min{}(Max{}(count, T{0}), static_cast<T>(8 * sizeof(T) - 1));
}

struct ShiftLeft {
  EAGERD_BINARY(IntegerType, T) { return static_cast<T>(Wrapping(x) << ClampShift(y)); }
};

struct ShiftRight {
  EAGERD_BINARY(IntegerType, T) { return static_cast<T>(x >> ClampShift(y)); }
};

// A reduction combines with Add, Mul, Max or Min, and starts from this.
template <OneOf<Add, Mul, Max, Min> Combiner, ComputedType T>
EAGERD_FN T Identity() {
  if constexpr (kSame<Combiner, Max>) {
    return Lowest<T>();
  } else if constexpr (kSame<Combiner, Min>) {
    return Highest<T>();
  } else {
    return Cast<T>{}(kSame<Combiner, Mul>);
  }
}

#undef EAGERD_UNARY
#undef EAGERD_BINARY
#undef EAGERD_MATH_FUNCTOR
#undef EAGERD_ROUNDING_FUNCTOR
#undef EAGERD_ARITHMETIC_FUNCTOR
#undef EAGERD_OPERATOR_FUNCTOR

}  // namespace eagerd::functors

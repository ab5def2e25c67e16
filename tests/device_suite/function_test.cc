// The value of each scalar function and cast, through Map.
#include <cmath>
#include <limits>

#include "tests/device_suite/device_suite.h"
#include "tests/device_suite/scalar_reference.h"

namespace eagerd::suite {
namespace {

using enum Opcode;

struct Function {
  const char* name;
  Opcode opcode;
  bool is_binary;
};

#define EAGERD_UNARY(Name) Function{#Name, k##Name, false},
#define EAGERD_BINARY(Name) Function{#Name, k##Name, true},
constexpr std::array kFunctions = {EAGERD_FOR_EACH_UNARY_FUNCTION(EAGERD_UNARY)
                                       EAGERD_FOR_EACH_BINARY_FUNCTION(EAGERD_BINARY)};
#undef EAGERD_UNARY
#undef EAGERD_BINARY

constexpr long double kInfinity = std::numeric_limits<long double>::infinity();

double AllowedUlps(Opcode function, DType dtype) {
  // A complex power is an exponential, which magnifies the error of its argument.
  if (kComplexTypes.contains(dtype)) return function == kPow ? 32 : 6;
  for (Opcode rough :
       {kRsqrt, kExp,  kExpm1, kLog,  kLog1p, kSin,  kCos,   kTanh,  kSigmoid, kErf,   kPow,
        kTan,   kSinh, kCosh,  kAsin, kAcos,  kAtan, kAsinh, kAcosh, kAtanh,   kAtan2, kErfinv}) {
    if (function == rough) return 4;
  }
  // CUDA documents errors of up to 6 for the first two; the others are sums of many terms.
  for (Opcode special : {kErfc, kLgamma, kDigamma, kBesselI0e, kBesselI1e}) {
    if (function == special) return 8;
  }
  // The reference rounds these twice.
  for (Opcode rounded : {kAdd, kSub, kMul, kDiv, kSqrt, kFloorMod}) {
    if (function == rounded && dtype == DType::kFloat64) return 1;
  }
  return 0;
}

std::vector<Number> EdgeValues(DType dtype) {
  if (kComplexTypes.contains(dtype))
    return {{2, 0}, {-2, 0}, {-2, -0.0}, {0, 1}, {0, -3}, {1, 0}, {0.1, -0.2}};
  std::vector<long double> magnitudes = {0, 1, 2, 3, 7, 8, 31, 32, 64, 100};
  if (kFloatTypes.contains(dtype)) {
    magnitudes.insert(
        magnitudes.end(),
        {0.5, 1.5, 2.5,   1e-3,  1e-10, 1e-30, 1e-41, 1e-310L, 9.1,  20,     87.5,      88.5, 89,
         103, 105, 708.5, 709.5, 710,   740,   750,   1e9,     3e38, 1e308L, kInfinity, NAN});
  } else {
    const long double half_range = std::ldexp(1.0L, 8 * static_cast<int>(SizeOf(dtype)) - 1);
    magnitudes.insert(magnitudes.end(), {half_range, half_range - 1});
  }
  std::vector<Number> values;
  for (long double magnitude : magnitudes) values.insert(values.end(), {magnitude, -magnitude});
  return values;
}

Number RandomValue(DType dtype, std::mt19937_64& random) {
  std::uniform_real_distribution<double> unit(-1, 1);
  if (kComplexTypes.contains(dtype)) return {3 * unit(random), 3 * unit(random)};
  if (kFloatTypes.contains(dtype))
    return std::ldexp(unit(random), static_cast<int>(random() % 16) - 8);
  const int shift = static_cast<int>(random() % 64);
  return static_cast<int64_t>(random()) >> shift;
}

// All pairs of edge values, then random pairs.
std::pair<Array, Array> Operands(DType dtype, std::mt19937_64& random) {
  std::vector<Number> x;
  std::vector<Number> y;
  const std::vector<Number> edges = EdgeValues(dtype);
  for (Number left : edges) {
    x.insert(x.end(), edges.size(), left);
    y.insert(y.end(), edges.begin(), edges.end());
  }
  for (int i = 0; i < 3001; ++i) {
    x.push_back(RandomValue(dtype, random));
    y.push_back(RandomValue(dtype, random));
  }
  return {Array::Of(dtype, x), Array::Of(dtype, y)};
}

testing::AssertionResult ZerosAgreeInSign(const Array& actual, const Array& expected) {
  for (int64_t i = 0; i < actual.size(); ++i) {
    if (expected[i] == Number() &&
        std::signbit(actual[i].real()) != std::signbit(expected[i].real())) {
      return testing::AssertionFailure() << "element " << i << " is " << actual[i].real();
    }
  }
  return testing::AssertionSuccess();
}

TEST_P(DeviceSuite, MapComputesEachFunction) {
  for (DType dtype : Supported(kPlainTypes - kHalfTypes)) {
    const auto [x, y] = Operands(dtype, random_);
    Expression expression;
    const Value left = expression.Input(dtype);
    const Value right = expression.Input(dtype);
    std::vector<Function> functions;
    std::vector<Tensor> results;
    for (const Function& function : kFunctions) {
      if (!Reference(function.opcode, dtype, 1, 1)) continue;
      const Value value =
          function.is_binary ? Apply(function.opcode, left, right) : Apply(function.opcode, left);
      expression.Output(value, value.dtype());
      functions.push_back(function);
      results.push_back(Blank(value.dtype(), x.dims));
    }
    Must(stream().Map(expression, {Put(x), Put(y)},
                      std::vector<View>(results.begin(), results.end())));

    for (size_t k = 0; k < functions.size(); ++k) {
      const Opcode opcode = functions[k].opcode;
      SCOPED_TRACE(Cat(functions[k].name, " of ", NameOf(dtype)));
      Array expected(results[k].dtype(), x.dims);
      for (int64_t i = 0; i < x.size(); ++i) expected[i] = *Reference(opcode, dtype, x[i], y[i]);
      const Array actual = Get(results[k]);
      // These add 1 to a complex number, or take it away, and may cancel.
      const bool cancels = kComplexTypes.contains(dtype) &&
                           (opcode == kExpm1 || opcode == kLog1p || opcode == kSigmoid);
      const double ulps = AllowedUlps(opcode, dtype) * (cancels && opcode == kSigmoid ? 4 : 1);
      // Near their zeros, these are differences of numbers above 1.
      const bool crosses_zero = opcode == kLgamma || opcode == kDigamma;
      EXPECT_TRUE(IsNear(actual, expected, ulps, cancels ? 0.5 : crosses_zero ? 1 : 0));
      if (kFloatTypes.contains(dtype) && opcode != kMax && opcode != kMin) {
        EXPECT_TRUE(ZerosAgreeInSign(actual, expected));
      }
    }
  }
}

// A float that is too large for the integer becomes the lowest int32 or int64, which then wraps.
Number CastReference(Number value, DType from, DType to) {
  if (!(kFloatTypes | kComplexTypes).contains(from) || !kIntegerTypes.contains(to)) return value;
  const long double whole = std::trunc(value.real());
  const long double lowest = SizeOf(to) < 4 || to == DType::kInt32 ? -0x1p31L : -0x1p63L;
  return whole >= lowest && whole < (to == DType::kUint64 ? 0x1p64L : -lowest) ? whole : lowest;
}

TEST_P(DeviceSuite, MapCastsBetweenAllTypes) {
  const std::vector<DType> dtypes = Supported(kPlainTypes);
  for (DType from : dtypes) {
    std::vector<Number> values = EdgeValues(from);
    values.insert(values.end(),
                  {0, 255.5, 65520, 0x1p31L, -0x1p31L, 0x1p32L, 0x1p63L, 0x1.8p63L, 0x1p64L});
    for (int i = 0; i < 200; ++i) values.push_back(RandomValue(from, random_));
    const Array x = Array::Of(from, values);
    Expression expression;
    const Value input = expression.Input(from);
    std::vector<Tensor> results;
    for (DType to : dtypes) {
      expression.Output(input, to);
      results.push_back(Blank(to, x.dims));
    }
    Must(stream().Map(expression, {Put(x)}, std::vector<View>(results.begin(), results.end())));
    for (const Tensor& result : results) {
      Array expected(result.dtype(), x.dims);
      for (int64_t i = 0; i < x.size(); ++i)
        expected[i] = CastReference(x[i], from, result.dtype());
      EXPECT_TRUE(Equals(Get(result), expected)) << "from " << NameOf(from);
    }
  }
}

TEST_P(DeviceSuite, MapWidensEveryHalfAndRoundsTiesToEven) {
  for (DType dtype : Supported(kHalfTypes)) {
    Array bits(DType::kUint16, {1 << 16});
    for (int64_t i = 0; i < bits.size(); ++i) bits[i] = i;
    const Array halves = Array::FromBytes(dtype, bits.dims, bits.ToBytes());
    Array midpoints(DType::kFloat32, bits.dims);
    for (int64_t i = 1; i < bits.size(); ++i)
      midpoints[i] = (halves[i - 1].real() + halves[i].real()) / 2;

    Expression expression;
    expression.Output(expression.Input(dtype), DType::kFloat32);
    expression.Output(expression.Input(DType::kFloat32), dtype);
    const Tensor widened = Blank(DType::kFloat32, bits.dims);
    const Tensor narrowed = Blank(dtype, bits.dims);
    Must(stream().Map(expression, {Put(halves), Put(midpoints)}, {widened, narrowed}));
    EXPECT_TRUE(Equals(Get(widened), Array::Of(DType::kFloat32, halves.values)));
    EXPECT_TRUE(Equals(Get(narrowed), Array::Of(dtype, midpoints.values)));
  }
}

TEST_P(DeviceSuite, MapBitcastsAndKeepsWideConstants) {
  Expression expression;
  const Value bits = Bitcast(expression.Input(DType::kFloat32), DType::kInt32);
  expression.Output(Bitcast(bits + (1 << 23), DType::kFloat32), DType::kFloat32);
  expression.Output(Cast(bits, DType::kInt64) + ((int64_t{1} << 62) + 1), DType::kInt64);
  const Tensor doubled = Blank(DType::kFloat32, {2});
  const Tensor sums = Blank(DType::kInt64, {2});
  Must(stream().Map(expression, {Put(Array::Of(DType::kFloat32, {1, 1.5}))}, {doubled, sums}));
  EXPECT_TRUE(Equals(Get(doubled), Array::Of(DType::kFloat32, {2, 3})));
  EXPECT_TRUE(
      Equals(Get(sums), Array::Of(DType::kInt64, {0x400000003f800001, 0x400000003fc00001})));
}

TEST_P(DeviceSuite, MapRefusesAFunctionThatTheTypeLacks) {
  Expression expression;
  expression.Output(Sin(expression.Input(DType::kInt32)), DType::kInt32);
  const Tensor x = Blank(DType::kInt32, {4});
  EXPECT_EQ(stream().Map(expression, {x}, {x}).code(), absl::StatusCode::kUnimplemented);
}

}  // namespace
}  // namespace eagerd::suite

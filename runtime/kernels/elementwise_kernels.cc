#include <algorithm>
#include <limits>

#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/containers.h"
#include "runtime/kernels/formula.h"

namespace eagerd {
namespace {

// Strings, resources and variants, which Map cannot handle, reach a kernel only on the CPU.

// The elements of such an input, broadcast to the shape of the output.
StatusOr<Tensor> BroadcastObjects(const KernelContext& context, int input) {
  const Shape& shape = context.output_shape(0);
  if (context.input(input).shape() == shape) return context.input(input);
  EAGERD_ASSIGN_OR_RETURN(Tensor broadcast,
                          context.Allocate(context.input(input).dtype(), shape.dims()));
  EAGERD_RETURN_IF_ERROR(context.stream().Copy(context.input(input), broadcast));
  return broadcast;
}

std::string_view StringAt(const Tensor& strings, int64_t index) {
  return strings.elements<StringElement>()[index].view();
}

Status AddOrJoin(KernelContext& context) {
  if (context.output_dtype(0) != DType::kString) return BinaryFunction<Opcode::kAdd>(context);
  EAGERD_ASSIGN_OR_RETURN(const Tensor x, BroadcastObjects(context, 0));
  EAGERD_ASSIGN_OR_RETURN(const Tensor y, BroadcastObjects(context, 1));
  const auto joined = context.output(0).elements<StringElement>();
  for (size_t i = 0; i < joined.size(); ++i) {
    const std::string_view first = StringAt(x, i), second = StringAt(y, i);
    const auto append = [&](std::string& text) { text.append(first).append(second); };
    EAGERD_ASSIGN_OR_RETURN(joined[i], StringElement::Build(first.size() + second.size(),
                                                            context.host().allocator(), append));
  }
  return OkStatus();
}

template <Opcode kComparison>
Status Equality(KernelContext& context) {
  if (context.input(0).dtype() != DType::kString) return BinaryFunction<kComparison>(context);
  EAGERD_ASSIGN_OR_RETURN(const Tensor x, BroadcastObjects(context, 0));
  EAGERD_ASSIGN_OR_RETURN(const Tensor y, BroadcastObjects(context, 1));
  const auto answers = context.output(0).elements<bool>();
  for (size_t i = 0; i < answers.size(); ++i) {
    answers[i] = (StringAt(x, i) == StringAt(y, i)) == (kComparison == Opcode::kEqual);
  }
  return OkStatus();
}

Status SelectBy(KernelContext& context, const View& condition) {
  const Tensor& output = context.output(0);
  if (kPlainTypes.contains(output.dtype())) {
    return context.Map(output, {condition, context.input(1), context.input(2)},
                       [](Value pick, Value yes, Value no) { return Select(pick, yes, no); });
  }
  EAGERD_ASSIGN_OR_RETURN(const Tensor picks, ScratchFor(context, output, DType::kBool));
  EAGERD_RETURN_IF_ERROR(Convert(context, condition, picks));
  EAGERD_ASSIGN_OR_RETURN(const Tensor yes, BroadcastObjects(context, 1));
  EAGERD_ASSIGN_OR_RETURN(const Tensor no, BroadcastObjects(context, 2));
  const auto pick = [&]<typename Element>(absl::Span<Element> chosen) {
    for (size_t i = 0; i < chosen.size(); ++i) {
      chosen[i] = (picks.IntAt(i) ? yes : no).template elements<Element>()[i];
    }
  };
  if (output.dtype() == DType::kString) {
    pick(output.elements<StringElement>());
  } else if (output.dtype() == DType::kResource) {
    pick(output.elements<ResourceElement>());
  } else {
    pick(output.elements<VariantElement>());
  }
  return OkStatus();
}

Status SelectV2(KernelContext& context) { return SelectBy(context, context.input(0)); }

// The condition lines up with the leading axes, not the trailing ones.
Status SelectV1(KernelContext& context) {
  Dims dims = context.input(0).shape().dims();
  dims.resize(context.output_shape(0).rank(), 1);
  return SelectBy(context, View(context.input(0), dims));
}

Status Conjugate(KernelContext& context) {
  if (context.output_dtype(0) == DType::kVariant) return ConjugateSparseMatrix(context);
  return UnaryFunction<Opcode::kConj>(context);
}

Status AddN(KernelContext& context) {
  if (context.output_dtype(0) == DType::kVariant) return AddVariants(context);
  constexpr int kTermsPerPass = 8;  // Bounds the size of a kernel, and how many are compiled.
  const int count = context.num_inputs();
  const Tensor& output = context.output(0);
  const DType sum_type = count > kTermsPerPass ? ComputeType(output.dtype()) : output.dtype();
  EAGERD_ASSIGN_OR_RETURN(const Tensor sum, ScratchFor(context, output, sum_type));
  for (int next = 0; next < count;) {
    absl::InlinedVector<View, 3> terms;
    if (next > 0) terms.push_back(sum);
    while (next < count && terms.size() < kTermsPerPass) terms.push_back(context.input(next++));
    Expression expression;
    Value total = expression.Input(terms[0].dtype);
    for (size_t i = 1; i < terms.size(); ++i) total = total + expression.Input(terms[i].dtype);
    const View target = next < count ? sum : output;
    expression.Output(total, target.dtype);
    EAGERD_RETURN_IF_ERROR(context.stream().Map(expression, terms, {&target, 1}));
  }
  return OkStatus();
}

// Of a float type, or of each part of a complex one; 0 for other types.
int MantissaBits(DType dtype) {
  switch (dtype) {
    case DType::kBfloat16:
      return 7;
    case DType::kFloat16:
      return 10;
    case DType::kFloat32:
    case DType::kComplex64:
      return 23;
    case DType::kFloat64:
    case DType::kComplex128:
      return 52;
    default:
      return 0;
  }
}

// How many low mantissa bits a truncating cast clears. As in TensorFlow, only float32 is
// truncated on its way to bfloat16.
int TruncatedBits(DType from, DType to) {
  if (MantissaBits(to) == 0 || (to == DType::kBfloat16 && from != DType::kFloat32)) return 0;
  return std::max(MantissaBits(from) - MantissaBits(to), 0);
}

// The bits of a float, as a signed integer.
Value BitsOf(Value x) {
  return Bitcast(x, x.dtype() == DType::kFloat32 ? DType::kInt32 : DType::kInt64);
}

Value ClearLowBits(Value x, int count) {
  if (IsComplex(x)) return MakeComplex(ClearLowBits(Real(x), count), ClearLowBits(Imag(x), count));
  // A NaN whose payload was cleared would be an infinity.
  return Select(IsNan(x), x, Bitcast(And(BitsOf(x), -(int64_t{1} << count)), x.dtype()));
}

Status CastKernel(KernelContext& context) {
  const Tensor& input = context.input(0);
  const DType dtype = context.output_dtype(0);
  EAGERD_ASSIGN_OR_RETURN(const Tensor output, ScratchFor(context, input, dtype));
  context.SetOutput(0, output);
  if (dtype == input.dtype()) return OkStatus();
  const int cleared = context.attr<bool>("Truncate") ? TruncatedBits(input.dtype(), dtype) : 0;
  return context.Map(output, {input}, [&](Value x) {
    if (dtype == DType::kBool && IsComplex(x)) return Real(x);
    return cleared > 0 ? ClearLowBits(x, cleared) : x;
  });
}

Value TruncatedQuotient(Value x, Value y) {
  const Value quotient = x / y;
  return IsInteger(x) ? quotient : Select(quotient < 0, Ceil(quotient), Floor(quotient));
}

Value SquaredDistance(Value x, Value y) {
  const Value difference = x - y;
  return ConjIfComplex(difference) * difference;
}

// The lower bound wins if the two cross, and a bound that is NaN is no bound.
Value Clip(Value x, Value low, Value high) {
  if (IsComplex(x)) {
    return MakeComplex(Clip(Real(x), Real(low), Real(high)), Clip(Imag(x), Imag(low), Imag(high)));
  }
  const Value capped = Select(high < x, high, x);
  return Select(capped < low, low, capped);
}

// Zero where `factor` is, even if `product` is not finite there.
Value UnlessZero(Value factor, Value product) { return Select(Equal(factor, 0), 0, product); }

// `x` itself where that is zero, even if `product` is not finite there.
Value KeepingZero(Value x, Value product) { return Select(Equal(x, 0), x, product); }

// On the bits, because a device may take subnormal floats for zeros.
Value NextToward(Value x, Value y) {
  const int64_t sign_bit = x.dtype() == DType::kFloat32 ? std::numeric_limits<int32_t>::min()
                                                        : std::numeric_limits<int64_t>::min();
  const auto steps_from_zero = [&](Value bits) { return Select(bits < 0, sign_bit - bits, bits); };
  const Value from = steps_from_zero(BitsOf(x));
  const Value to = steps_from_zero(BitsOf(y));
  const Value next = Select(from < to, from + 1, from - 1);
  const Value is_negative = Or(from < 0, next < 0);
  const Value moved = Bitcast(Select(is_negative, sign_bit - next, next), x.dtype());
  return Select(Or(IsNan(x), IsNan(y)), x + y, Select(Equal(from, to), y, moved));
}

// As in TensorFlow, these three conjugate `y`, and the other two leave that to their caller.
Value SqrtGradient(Value y, Value dy) { return UnlessZero(dy, 0.5 * dy / ConjIfComplex(y)); }
Value ReciprocalGradient(Value y, Value dy) { return UnlessZero(dy, -dy * ConjIfComplex(y * y)); }
Value RsqrtGradient(Value y, Value dy) {
  y = ConjIfComplex(y);
  return UnlessZero(dy, -0.5 * (dy * y) * (y * y));
}

Value TanhGradient(Value y, Value dy) { return dy * (1 - y * y); }
Value SigmoidGradient(Value y, Value dy) { return dy * y * (1 - y); }

}  // namespace

void RegisterElementwiseKernels(KernelRegistry& kernels) {
  using enum Opcode;
  kernels.Add("Add", AddOrJoin);
  kernels.Add("AddV2", BinaryFunction<kAdd>);
  kernels.Add("AddN", AddN).AlsoTakes({DType::kVariant});
  kernels.Add("Sub", BinaryFunction<kSub>);
  kernels.Add("Mul", BinaryFunction<kMul>);
  kernels.Add("MulNoNan", Formula<[](Value x, Value y) { return UnlessZero(y, x * y); }>);
  kernels.Add("Div", BinaryFunction<kDiv>);
  kernels.Add("RealDiv", BinaryFunction<kDiv>);
  kernels.Add("DivNoNan", Formula<[](Value x, Value y) { return UnlessZero(y, x / y); }>);
  kernels.Add("FloorDiv", BinaryFunction<kFloorDiv>);
  kernels.Add("FloorMod", BinaryFunction<kFloorMod>);
  kernels.Add("TruncateDiv", Formula<TruncatedQuotient>);
  kernels.Add("TruncateMod", BinaryFunction<kMod>);
  kernels.Add("Mod", BinaryFunction<kMod>);
  kernels.Add("Pow", BinaryFunction<kPow>);
  kernels.Add("Maximum", BinaryFunction<kMax>);
  kernels.Add("Minimum", BinaryFunction<kMin>);
  kernels.Add("SquaredDifference", Formula<SquaredDistance>);

  kernels.Add("Neg", UnaryFunction<kNeg>);
  kernels.Add("Abs", UnaryFunction<kAbs>);
  kernels.Add("Sign", UnaryFunction<kSign>);
  kernels.Add("Square", Formula<[](Value x) { return x * x; }>);
  kernels.Add("Sqrt", UnaryFunction<kSqrt>);
  kernels.Add("Rsqrt", UnaryFunction<kRsqrt>);
  kernels.Add("Reciprocal", Formula<[](Value x) { return 1 / x; }>);
  kernels.Add("Exp", UnaryFunction<kExp>);
  kernels.Add("Expm1", UnaryFunction<kExpm1>);
  kernels.Add("Log", UnaryFunction<kLog>);
  kernels.Add("Log1p", UnaryFunction<kLog1p>);
  kernels.Add("Sin", UnaryFunction<kSin>);
  kernels.Add("Cos", UnaryFunction<kCos>);
  kernels.Add("Tanh", UnaryFunction<kTanh>);
  kernels.Add("Sigmoid", UnaryFunction<kSigmoid>);
  kernels.Add("Erf", UnaryFunction<kErf>);
  kernels.Add("Floor", UnaryFunction<kFloor>);
  kernels.Add("Ceil", UnaryFunction<kCeil>);
  kernels.Add("Rint", UnaryFunction<kRint>);
  kernels.Add("Round", UnaryFunction<kRint>);
  kernels.Add("SqrtGrad", Formula<SqrtGradient>);
  kernels.Add("RsqrtGrad", Formula<RsqrtGradient>);
  kernels.Add("ReciprocalGrad", Formula<ReciprocalGradient>);
  kernels.Add("TanhGrad", Formula<TanhGradient>);
  kernels.Add("SigmoidGrad", Formula<SigmoidGradient>);

  kernels.Add("Tan", UnaryFunction<kTan>);
  kernels.Add("Sinh", UnaryFunction<kSinh>);
  kernels.Add("Cosh", UnaryFunction<kCosh>);
  kernels.Add("Asin", UnaryFunction<kAsin>);
  kernels.Add("Acos", UnaryFunction<kAcos>);
  kernels.Add("Atan", UnaryFunction<kAtan>);
  kernels.Add("Asinh", UnaryFunction<kAsinh>);
  kernels.Add("Acosh", UnaryFunction<kAcosh>);
  kernels.Add("Atanh", UnaryFunction<kAtanh>);
  kernels.Add("Erfc", UnaryFunction<kErfc>);
  kernels.Add("Erfinv", UnaryFunction<kErfinv>);
  kernels.Add("Lgamma", UnaryFunction<kLgamma>);
  kernels.Add("Digamma", UnaryFunction<kDigamma>);
  kernels.Add("BesselI0e", UnaryFunction<kBesselI0e>);
  kernels.Add("BesselI1e", UnaryFunction<kBesselI1e>);
  kernels.Add("BesselI0", Formula<[](Value x) { return Exp(Abs(x)) * BesselI0e(x); }>);
  kernels.Add("BesselI1", Formula<[](Value x) { return Exp(Abs(x)) * BesselI1e(x); }>);
  kernels.Add("Xlogy", Formula<[](Value x, Value y) { return KeepingZero(x, x * Log(y)); }>);
  kernels.Add("Xlog1py", Formula<[](Value x, Value y) { return KeepingZero(x, x * Log1p(y)); }>);
  kernels.Add("Xdivy", Formula<[](Value x, Value y) { return KeepingZero(x, x / y); }>);
  kernels.Add("Atan2", BinaryFunction<kAtan2>);
  kernels.Add("NextAfter", Formula<NextToward>);

  kernels.Add("IsNan", UnaryFunction<kIsNan>);
  kernels.Add("IsInf", UnaryFunction<kIsInf>);
  kernels.Add("IsFinite", UnaryFunction<kIsFinite>);
  kernels.Add("Less", BinaryFunction<kLess>);
  kernels.Add("LessEqual", BinaryFunction<kLessEqual>);
  kernels.Add("Greater", Formula<[](Value x, Value y) { return Less(y, x); }>);
  kernels.Add("GreaterEqual", Formula<[](Value x, Value y) { return LessEqual(y, x); }>);
  kernels.Add("Equal", Equality<kEqual>);
  kernels.Add("NotEqual", Equality<kNotEqual>);
  kernels.Add("LogicalAnd", BinaryFunction<kAnd>);
  kernels.Add("LogicalOr", BinaryFunction<kOr>);
  kernels.Add("LogicalNot", UnaryFunction<kNot>);
  kernels.Add("BitwiseAnd", BinaryFunction<kAnd>);
  kernels.Add("BitwiseOr", BinaryFunction<kOr>);
  kernels.Add("BitwiseXor", BinaryFunction<kXor>);
  kernels.Add("Invert", UnaryFunction<kNot>);
  kernels.Add("LeftShift", BinaryFunction<kShiftLeft>);
  kernels.Add("RightShift", BinaryFunction<kShiftRight>);
  kernels.Add("Select", SelectV1);
  kernels.Add("SelectV2", SelectV2);
  kernels.Add("ClipByValue", Formula<Clip>);

  kernels.Add("Cast", CastKernel).SetsOwnOutputs();
  kernels.Add("Complex", BinaryFunction<kMakeComplex>);
  kernels.Add("Real", UnaryFunction<kReal>);
  kernels.Add("Imag", UnaryFunction<kImag>);
  kernels.Add("Angle", Formula<[](Value z) { return Atan2(Imag(z), Real(z)); }>);
  kernels.Add("Conj", Conjugate);
  kernels.Add("ComplexAbs", UnaryFunction<kAbs>);
}

}  // namespace eagerd

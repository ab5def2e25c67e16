// Gradients of elementwise maths, reductions and matrix products.
#include <numbers>

#include "client/graph/gradient_rules.h"

namespace eagerd {
namespace {

Term Square(Term x) { return Op("Square", {x}); }
Term ErfSlope(Term x) { return Op("Exp", {-Square(x)}) * (2 * std::numbers::inv_sqrtpi); }

// Of a binary op: the input that is not asked about.
Term Other(const Backward& b) { return b.inputs[1 - b.wrt]; }

Term Quotient(const Backward& b, const char* divide) {
  const Term by_divisor = Op(divide, {b.dy(), b.inputs[1]});
  return b.Unbroadcast(b.wrt == 0 ? by_divisor : -(by_divisor * b.y));
}

Term Power(const Backward& b) {
  const Term exponent = b.inputs[1];
  if (b.wrt == 0) return b.Unbroadcast(b.dy() * exponent * Op("Pow", {b.x, exponent + -1}));
  const Term positive = Op("Greater", {b.x, Scalar(b.x, 0)});
  return b.Unbroadcast(b.dy() * b.y * Where(positive, Op("Log", {b.x})));
}

// The first input wins a tie.
Term Choice(const Backward& b, const char* comparison) {
  const Term first = Op(comparison, b.inputs);
  return b.Unbroadcast(Where(b.wrt == 0 ? first : Op("LogicalNot", {first}), b.dy()));
}

Term Clip(const Backward& b) {
  const Term below = Op("Less", {b.x, b.inputs[1]}), above = Op("Greater", {b.x, b.inputs[2]});
  if (b.wrt == 0) return Where(Op("LogicalNot", {Op("LogicalOr", {below, above})}), b.dy());
  return b.Unbroadcast(Where(b.wrt == 1 ? below : above, b.dy()));
}

Term Selection(const Backward& b, const char* select) {
  const Term zeros = Op("ZerosLike", {b.dy()});
  return b.wrt == 1 ? Op(select, {b.x, b.dy(), zeros}) : Op(select, {b.x, zeros, b.dy()});
}

// Gives a reduction's result, or its gradient, a size of 1 on each reduced axis.
Term KeepDims(const Backward& b, Term reduced) {
  if (b.BoolAttr("keep_dims")) return reduced;
  const Term rank = Op("Rank", {b.x});
  const Term axes = Op("FloorMod", {Cast(b.inputs[1], DType::kInt32), rank});
  const Term all_axes = Op("Range", {Int(rank, 0), rank, Int(rank, 1)});
  return Reshape(reduced,
                 Op("DynamicStitch", {all_axes, axes, ShapeOf(b.x), Op("OnesLike", {axes})}));
}

Term Spread(const Backward& b, Term reduced) {
  return Op("BroadcastTo", {KeepDims(b, reduced), ShapeOf(b.x)});
}

Term Mean(const Backward& b) {
  const Term means = Op("Maximum", {Op("Size", {b.y}), Int(b.y, 1)});
  const Term count = Op("FloorDiv", {Op("Size", {b.x}), means});
  return Spread(b, b.dy() / Cast(count, b.x.dtype()));
}

// Elements that tie share the gradient.
Term Extreme(const Backward& b) {
  const Term chosen = Cast(Op("Equal", {b.x, KeepDims(b, b.y)}), b.x.dtype());
  return chosen / Sum(chosen, b.inputs[1], /*keep_dims=*/true) * KeepDims(b, b.dy());
}

// The product of the other elements, without dividing by zero.
Term Product(const Backward& b) {
  const Term is_zero = Cast(Op("Equal", {b.x, Scalar(b.x, 0)}), b.x.dtype());
  const Term nonzero = b.x + is_zero;
  const Term product = Op("Prod", {nonzero, b.inputs[1]}, {{"keep_dims", true}});
  const Term no_other_zero = Op("Equal", {Sum(is_zero, b.inputs[1], /*keep_dims=*/true), is_zero});
  return Where(no_other_zero, product / nonzero) * KeepDims(b, b.dy());
}

Term MatrixProduct(const Backward& b, const char* op, const char* flip_left,
                   const char* flip_right) {
  const auto product = [&](Term left, bool left_flips, Term right, bool right_flips) {
    return Op(op, {left, right}, {{flip_left, left_flips}, {flip_right, right_flips}});
  };
  const bool left = b.BoolAttr(flip_left), right = b.BoolAttr(flip_right);
  const Term other = Cast(Other(b), b.y.dtype());
  if (b.wrt == 0) {
    return left ? product(other, right, b.dy(), true) : product(b.dy(), false, other, !right);
  }
  return right ? product(b.dy(), true, other, left) : product(other, !left, b.dy(), false);
}

Term BatchProduct(const Backward& b) {
  const Term gradient = MatrixProduct(b, "BatchMatMulV2", "adj_x", "adj_y");
  return Cast(SumToShape(gradient, ShapeOf(b.inputs[b.wrt])), b.inputs[b.wrt].dtype());
}

constexpr GradientRule kRules[] = {
    {"Floor Ceil Round Rint FloorDiv", nullptr},
    {"Cast", EAGERD_RULE(Cast(b.dy(), b.x.dtype()))},
    {"Neg", EAGERD_RULE(-b.dy())},
    {"Abs", EAGERD_RULE(b.dy() * Op("Sign", {b.x}))},
    {"Sign", EAGERD_RULE(Op("ZerosLike", {b.x}))},
    {"Square", EAGERD_RULE(b.dy() * (b.x * 2))},
    {"Reciprocal", EAGERD_RULE(Op("ReciprocalGrad", {b.y, b.dy()}))},
    {"Sqrt", EAGERD_RULE(Op("SqrtGrad", {b.y, b.dy()}))},
    {"Rsqrt", EAGERD_RULE(Op("RsqrtGrad", {b.y, b.dy()}))},
    {"Exp", EAGERD_RULE(b.dy() * b.y)},
    {"Expm1", EAGERD_RULE(b.dy() * Op("Exp", {b.x}))},
    {"Log", EAGERD_RULE(b.dy() / b.x)},
    {"Log1p", EAGERD_RULE(b.dy() / (b.x + 1))},
    {"Sin", EAGERD_RULE(b.dy() * Op("Cos", {b.x}))},
    {"Cos", EAGERD_RULE(-b.dy() * Op("Sin", {b.x}))},
    {"Tan", EAGERD_RULE(b.dy() * (Square(b.y) + 1))},
    {"Asin", EAGERD_RULE(b.dy() * Op("Rsqrt", {1 - Square(b.x)}))},
    {"Acos", EAGERD_RULE(-b.dy() * Op("Rsqrt", {1 - Square(b.x)}))},
    {"Atan", EAGERD_RULE(b.dy() / (Square(b.x) + 1))},
    {"Sinh", EAGERD_RULE(b.dy() * Op("Cosh", {b.x}))},
    {"Cosh", EAGERD_RULE(b.dy() * Op("Sinh", {b.x}))},
    {"Asinh", EAGERD_RULE(b.dy() / Op("Cosh", {b.y}))},
    {"Acosh", EAGERD_RULE(b.dy() / Op("Sinh", {b.y}))},
    {"Atanh", EAGERD_RULE(b.dy() / (1 - Square(b.x)))},
    {"Erf", EAGERD_RULE(b.dy() * ErfSlope(b.x))},
    {"Erfc", EAGERD_RULE(-b.dy() * ErfSlope(b.x))},
    {"Lgamma", EAGERD_RULE(b.dy() * Op("Digamma", {b.x}))},

    {"AddN", EAGERD_RULE(b.dy())},
    {"Add AddV2", EAGERD_RULE(b.Unbroadcast(b.dy()))},
    {"Sub", EAGERD_RULE(b.Unbroadcast(b.wrt == 0 ? b.dy() : -b.dy()))},
    {"Mul", EAGERD_RULE(b.Unbroadcast(b.dy() * Other(b)))},
    {"Div RealDiv", EAGERD_RULE(Quotient(b, "RealDiv"))},
    {"DivNoNan", EAGERD_RULE(Quotient(b, "DivNoNan"))},
    {"SquaredDifference", EAGERD_RULE(b.Unbroadcast(b.dy() * (b.inputs[b.wrt] - Other(b)) * 2))},
    {"Pow", Power},
    {"Maximum", EAGERD_RULE(Choice(b, "GreaterEqual"))},
    {"Minimum", EAGERD_RULE(Choice(b, "LessEqual"))},
    {"ClipByValue", Clip},
    {"Select", EAGERD_RULE(Selection(b, "Select"))},
    {"SelectV2", EAGERD_RULE(b.Unbroadcast(Selection(b, "SelectV2")))},

    {"Sum", EAGERD_RULE(Spread(b, b.dy()))},
    {"Mean", Mean},
    {"Max Min", Extreme},
    {"Prod", Product},
    {"Cumsum",
     EAGERD_RULE(b.OpLike("Cumsum", {b.dy(), b.inputs[1]}, {{"reverse", !b.BoolAttr("reverse")}}))},

    {"MatMul", EAGERD_RULE(MatrixProduct(b, "MatMul", "transpose_a", "transpose_b"))},
    {"BatchMatMul BatchMatMulV2 BatchMatMulV3", BatchProduct},
};

}  // namespace

std::span<const GradientRule> MathGradients() { return kRules; }

}  // namespace eagerd

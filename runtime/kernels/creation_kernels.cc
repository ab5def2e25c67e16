#include "runtime/core/reals.h"
#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/containers.h"
#include "runtime/kernels/row_indices.h"

namespace eagerd {
namespace {

// Sets each element of `output` to what `formula` builds from no inputs.
template <typename Formula>
Status Generate(KernelContext& context, const View& output, Formula formula) {
  Expression expression;
  expression.Output(formula(expression), output.dtype);
  return context.stream().Map(expression, {}, {&output, 1});
}

Status Fill(KernelContext& context) {
  return context.stream().Copy(View(context.input(1), {}), context.output(0));
}

Status ZerosLike(KernelContext& context) {
  if (context.output_dtype(0) == DType::kVariant) return ZerosLikeVariants(context);
  return context.FillZero(context.output(0));
}

// Zeros, even if the op asks for none: fresh memory may hold what another session left there.
Status Empty(KernelContext& context) { return context.FillZero(context.output(0)); }

Status OnesLike(KernelContext& context) {
  return Generate(context, context.output(0), [&](Expression& expression) {
    return expression.IntConstant(context.output_dtype(0), 1);
  });
}

Value ConstantOf(Expression& expression, const Tensor& scalar) {
  return kFloatTypes.contains(scalar.dtype())
             ? expression.Constant(scalar.dtype(), RealAt(scalar, 0))
             : expression.IntConstant(scalar.dtype(), scalar.IntAt(0));
}

Status Range(KernelContext& context) {
  return Generate(context, context.output(0), [&](Expression& expression) {
    const Value start = ConstantOf(expression, context.input(0));
    const Value delta = ConstantOf(expression, context.input(2));
    return start + Cast(expression.Index(), start.dtype()) * delta;
  });
}

Status OneHot(KernelContext& context) {
  const Tensor& output = context.output(0);
  const int64_t axis = context.attr<int64_t>("axis");
  const auto [outer, depth, inner] =
      AxisLayout::Of(output.shape(), axis == -1 ? output.shape().rank() - 1 : axis);
  EAGERD_ASSIGN_OR_RETURN(const Tensor numbers, Iota(context, depth));
  const View classes(numbers, {depth, 1});
  const View indices(context.input(0), {outer, 1, inner});
  const auto is_hot = [](Value index, Value position) {
    return Equal(Cast(index, DType::kInt64), position);
  };
  const Tensor& on = context.input(2);
  const Tensor& off = context.input(3);
  if (kPlainTypes.contains(output.dtype())) {
    return context.Map(View(output, {outer, depth, inner}), {indices, classes, on, off},
                       [&](Value index, Value position, Value on_value, Value off_value) {
                         return Select(is_hot(index, position), on_value, off_value);
                       });
  }

  // An expression holds only plain types, so it picks from a table of the two.
  EAGERD_ASSIGN_OR_RETURN(const Tensor table, context.Allocate(output.dtype(), {2}));
  EAGERD_RETURN_IF_ERROR(context.stream().Copy(off, View(table).Slice(0, 0, 1)));
  EAGERD_RETURN_IF_ERROR(context.stream().Copy(on, View(table).Slice(0, 1, 1)));
  EAGERD_ASSIGN_OR_RETURN(const Tensor picks,
                          context.Allocate(DType::kInt32, {outer, depth, inner}));
  EAGERD_RETURN_IF_ERROR(context.Map(picks, {indices, classes}, is_hot));
  return context.stream().Gather({1, 1, 2, picks.num_elements(), 1}, table, picks, output);
}

}  // namespace

void RegisterCreationKernels(KernelRegistry& kernels) {
  kernels.Add("Fill", Fill);
  kernels.Add("ZerosLike", ZerosLike).AlsoTakes({DType::kVariant});
  kernels.Add("OnesLike", OnesLike);
  kernels.Add("Empty", Empty);
  kernels.Add("Range", Range);
  kernels.Add("OneHot", OneHot);
}

}  // namespace eagerd

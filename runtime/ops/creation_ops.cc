// Ops that make a tensor out of a few numbers.
#include <cmath>

#include "runtime/core/reals.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/shape_inputs.h"
#include "runtime/ops/variant_inputs.h"

namespace eagerd {
namespace {

Status FillShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireOneElement(context, 1));
  if (context.shape(0).rank() != 0) return SetOutputFromShapeInput(context, 0);
  const Tensor* length = context.value(0);
  return length == nullptr ? OkStatus() : context.SetOutputDims(0, length->ToInts());
}

Status EmptyShape(InferenceContext& context) { return SetOutputFromShapeInput(context, 0); }

Status LikeShape(InferenceContext& context) {
  DeferIfVariant(context, 0);
  return UnchangedShape(context);
}

uint64_t CountSteps(int64_t start, int64_t limit, int64_t delta, DType /*dtype*/) {
  // The distance between two int64s may need all 64 bits.
  const auto distance = [](uint64_t low, uint64_t high) { return high - low; };
  const uint64_t span = delta > 0 ? distance(start, limit) : distance(limit, start);
  const uint64_t step = delta > 0 ? distance(0, delta) : distance(delta, 0);
  return span / step + (span % step != 0 ? 1 : 0);
}

// Rounds as arithmetic in `dtype` does, since that decides whether a step onto the limit counts.
uint64_t CountSteps(double start, double limit, double delta, DType dtype) {
  const auto round = [digits = FractionBits(dtype) + 1](double x) {
    int exponent = 0;
    const double fraction = std::frexp(x, &exponent);
    return std::ldexp(std::nearbyint(std::ldexp(fraction, digits)), exponent - digits);
  };
  const double steps = std::ceil(std::abs(round(round(limit - start) / delta)));
  return steps < 0x1p63 ? static_cast<uint64_t>(steps) : UINT64_MAX;
}

template <typename T>
Status SetRange(InferenceContext& context, T start, T limit, T delta) {
  if (delta == 0) return InvalidArgument("input 'delta' must not be zero");
  if (!(delta > 0 ? start <= limit : start >= limit)) {
    return InvalidArgument("steps of ", delta, " do not lead from ", start, " to ", limit);
  }
  const uint64_t steps = CountSteps(start, limit, delta, context.dtype(0));
  if (steps <= INT64_MAX) return context.SetOutputDims(0, {static_cast<int64_t>(steps)});
  return InvalidArgument("the number of steps of ", delta, " from ", start, " to ", limit,
                         " overflows int64");
}

Status RangeShape(InferenceContext& context) {
  for (int i = 0; i < 3; ++i) EAGERD_RETURN_IF_ERROR(RequireOneElement(context, i));
  const Tensor* start = context.value(0);
  const Tensor* limit = context.value(1);
  const Tensor* delta = context.value(2);
  if (start == nullptr || limit == nullptr || delta == nullptr) return OkStatus();
  return kFloatTypes.contains(start->dtype())
             ? SetRange(context, RealAt(*start, 0), RealAt(*limit, 0), RealAt(*delta, 0))
             : SetRange(context, start->IntAt(0), limit->IntAt(0), delta->IntAt(0));
}

Status OneHotShape(InferenceContext& context) {
  for (int i = 1; i < 4; ++i) EAGERD_RETURN_IF_ERROR(context.RequireRank(i, 0));
  Dims dims = context.shape(0).dims();
  const int64_t axis = context.attr<int64_t>("axis");
  if (axis < -1 || axis > context.shape(0).rank()) {
    return InvalidArgument("attribute 'axis' is ", axis, ", which is not in [-1, ", dims.size(),
                           "]");
  }
  const Tensor* depth = context.value(1);
  if (depth == nullptr) return OkStatus();
  dims.insert(axis == -1 ? dims.end() : dims.begin() + axis, depth->IntAt(0));
  return context.SetOutputDims(0, dims);
}

}  // namespace

void RegisterCreationOps(OpRegistry& ops) {
  ops.Add("Fill")
      .HostInput("dims", "index_type")
      .Input("value", "T")
      .Output("output", "T")
      .TypeAttr("T", kAllTypes)
      .TypeAttr("index_type", kIndexTypes, DType::kInt32)
      .Infer(FillShape);
  for (const auto& [name, types] :
       {std::pair("ZerosLike", kStorableTypes), {"OnesLike", kPlainTypes}}) {
    ops.Add(name).Input("x", "T").Output("y", "T").TypeAttr("T", types).Infer(LikeShape);
  }
  ops.Add("Empty")
      .HostInput("shape", DType::kInt32)
      .Output("output", "dtype")
      .TypeAttr("dtype", kValueTypes)
      .BoolAttr("init", false)
      .Stateful()
      .Infer(EmptyShape);
  ops.Add("Range")
      .HostInput("start", "Tidx")
      .HostInput("limit", "Tidx")
      .HostInput("delta", "Tidx")
      .Output("output", "Tidx")
      .TypeAttr("Tidx", kIndexTypes | kFloatTypes, DType::kInt32)
      .Infer(RangeShape);
  ops.Add("OneHot")
      .Input("indices", "TI")
      .HostInput("depth", DType::kInt32)
      .Input("on_value", "T")
      .Input("off_value", "T")
      .Output("output", "T")
      .IntAttr("axis", -1)
      .TypeAttr("T", kAllTypes)
      .TypeAttr("TI", kIndexTypes | DTypeSet{DType::kInt8, DType::kUint8}, DType::kInt64)
      .Infer(OneHotShape);
}

}  // namespace eagerd

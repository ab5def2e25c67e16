// Points and blends are worked out in float32 whatever the images' type, since TensorFlow's choice
// of pixels, and its integer results, depend on that rounding.
#include "runtime/kernels/projective_transform.h"

#include <array>

#include "runtime/kernels/formula.h"

namespace eagerd {
namespace {

// The period is not `length`: TensorFlow counts laps of one pixel less than it then moves by.
Value Wrap(Value point, int64_t length) {
  const Value laps = Floor(Abs(point) / (length - 1));
  return Select(point < 0, point + (laps + 1) * length,
                Select(point > length - 1, point - laps * length, point));
}

// The mirrors stand half a pixel outside the first and the last one.
Value Reflect(Value point, int64_t length) {
  const double period = 2 * static_cast<double>(length);
  const Value rest = Mod(point, period);
  return Select(point < 0, Select(rest < -length, rest + period, -rest - 1),
                Select(rest < length, rest, period - rest - 1));
}

// Where a fill mode takes a point along an axis of `length` pixels.
Value Fold(std::string_view mode, Value point, int64_t length) {
  if (mode == "CONSTANT") return point;
  if (length > 1 && mode == "WRAP") point = Wrap(point, length);
  if (length > 1 && mode == "REFLECT") point = Reflect(point, length);
  return Min(Max(point, 0), length - 1);
}

// Where each pixel of a result comes from, as [transforms, height, width, 1].
struct Sources {
  Tensor x;
  Tensor y;
  Tensor exists;  // False on the horizon, whose pixels take the fill value in every mode.
};

StatusOr<Sources> FindSources(const KernelContext& context) {
  const Shape& images = context.input(0).shape();
  const Tensor& transforms = context.input(1);
  const Dims dims = {transforms.shape().dim(0), context.output_shape(0).dim(1),
                     context.output_shape(0).dim(2), 1};
  Sources sources;
  EAGERD_ASSIGN_OR_RETURN(sources.x, context.Allocate(DType::kFloat32, dims));
  EAGERD_ASSIGN_OR_RETURN(sources.y, context.Allocate(DType::kFloat32, dims));
  EAGERD_ASSIGN_OR_RETURN(sources.exists, context.Allocate(DType::kBool, dims));

  Expression expression;
  std::array<Value, 8> matrix;  // In rows of three. Its last entry is 1.
  std::vector<View> entries;
  for (int i = 0; i < matrix.size(); ++i) {
    matrix[i] = expression.Input(DType::kFloat32);
    entries.push_back(View(transforms, {dims[0], 1, 1, 8}).Slice(3, i, 1));
  }
  const Value column = Cast(Mod(expression.Index(), dims[2]), DType::kFloat32);
  const Value row = Cast(Mod(expression.Index() / dims[2], dims[1]), DType::kFloat32);
  const auto linear = [&](int first) { return matrix[first] * column + matrix[first + 1] * row; };
  const Value depth = linear(6) + 1;
  const auto& mode = context.attr<std::string>("fill_mode");
  expression.Output(Fold(mode, (linear(0) + matrix[2]) / depth, images.dim(2)), DType::kFloat32);
  expression.Output(Fold(mode, (linear(3) + matrix[5]) / depth, images.dim(1)), DType::kFloat32);
  expression.Output(NotEqual(depth, 0), DType::kBool);
  EAGERD_RETURN_IF_ERROR(
      context.stream().Map(expression, entries, {sources.x, sources.y, sources.exists}));
  return sources;
}

// A row for each pixel of the images, and then one of the fill value.
StatusOr<Tensor> PixelTable(const KernelContext& context) {
  const Tensor& images = context.input(0);
  const int64_t channels = images.shape().dim(3);
  const int64_t pixels = images.num_elements() / channels;
  EAGERD_ASSIGN_OR_RETURN(Tensor table, context.Allocate(images.dtype(), {pixels + 1, channels}));
  EAGERD_RETURN_IF_ERROR(context.stream().Copy(images, View(table, images.shape().dims())));
  EAGERD_RETURN_IF_ERROR(Convert(context, context.input(3), View(table).Slice(0, pixels, 1)));
  return table;
}

// Each takes a point to a pixel along one axis.
using Rounding = Value (*)(Value);
Value Before(Value point) { return Floor(point); }
Value After(Value point) { return Floor(point) + 1; }
// Halves go away from zero.
Value Nearest(Value point) {
  const Value whole = Floor(Abs(point));
  return Select(Abs(point) - whole < 0.5, whole, whole + 1) * Sign(point);
}

Status GatherPixels(const KernelContext& context, const Tensor& table, const Sources& sources,
                    Rounding across, Rounding down, const Tensor& pixels) {
  const Shape& images = context.input(0).shape();
  const Shape& shape = pixels.shape();
  const int64_t fill_row = table.shape().dim(0) - 1;
  const auto is_within = [](Value position, int64_t length) {
    return And(position >= 0, Cast(position, DType::kFloat64) < length);
  };
  const auto number = [&](Value x, Value y, Value exists) {
    const Value column = across(x), row = down(y);
    const Value is_inside =
        And(exists, And(is_within(column, images.dim(2)), is_within(row, images.dim(1))));
    const auto integer = [&](Value v) { return Cast(Select(is_inside, v, 0), DType::kInt64); };
    const Value image = x.expression->Index() / shape.Product(1, 3);
    return Select(is_inside,
                  (image * images.dim(1) + integer(row)) * images.dim(2) + integer(column),
                  fill_row);
  };
  EAGERD_ASSIGN_OR_RETURN(
      const Tensor rows,
      context.Allocate(DType::kInt64, {shape.dim(0), shape.dim(1), shape.dim(2), 1}));
  EAGERD_RETURN_IF_ERROR(context.Map(rows, {sources.x, sources.y, sources.exists}, number));
  return context.stream().Gather({1, 1, fill_row + 1, rows.num_elements(), shape.dim(3)}, table,
                                 rows, pixels);
}

Value Blend(Value before, Value after, Value point) {
  return (After(point) - point) * Cast(before, DType::kFloat32) +
         (point - Before(point)) * Cast(after, DType::kFloat32);
}

}  // namespace

Status ProjectiveTransform(KernelContext& context) {
  const Tensor& output = context.output(0);
  EAGERD_ASSIGN_OR_RETURN(const Sources sources, FindSources(context));
  EAGERD_ASSIGN_OR_RETURN(const Tensor table, PixelTable(context));
  if (context.attr<std::string>("interpolation") == "NEAREST") {
    return GatherPixels(context, table, sources, Nearest, Nearest, output);
  }
  std::array<Tensor, 4> corners;
  for (int i = 0; i < corners.size(); ++i) {
    EAGERD_ASSIGN_OR_RETURN(corners[i], context.Allocate(output.dtype(), output.shape().dims()));
    EAGERD_RETURN_IF_ERROR(GatherPixels(context, table, sources, i % 2 == 0 ? Before : After,
                                        i / 2 == 0 ? Before : After, corners[i]));
  }
  return context.Map(
      output,
      {corners[0], corners[1], corners[2], corners[3], sources.x, sources.y, sources.exists},
      [](Value top_left, Value top_right, Value left, Value right, Value x, Value y, Value exists) {
        return Select(exists, Blend(Blend(top_left, top_right, x), Blend(left, right, x), y),
                      Cast(top_left, DType::kFloat32));
      });
}

}  // namespace eagerd

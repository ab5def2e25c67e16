// Each box has rows and columns of its own, so a crop gathers whole pixels rather than lines.
#include "runtime/kernels/crop_and_resize.h"

#include <cmath>

#include "runtime/kernels/resize_taps.h"

namespace eagerd {
namespace {

constexpr int kHeight = 1;
constexpr int kWidth = 2;

// Linear taps for each box in turn, on the device, with no pixel where a box leaves its image.
// Rows are numbered through the whole batch.
StatusOr<Taps> BoxTaps(const KernelContext& context, int axis, bool nearest) {
  const int64_t boxes = context.output_shape(0).dim(0);
  const int64_t count = context.output_shape(0).dim(axis);
  const int64_t length = context.input(0).shape().dim(axis);
  const auto last = static_cast<float>(length - 1);
  EAGERD_ASSIGN_OR_RETURN(Taps taps, Taps::Allocate(context, 2, boxes * count));
  for (int64_t box = 0; box < boxes; ++box) {
    const float* const edges = &context.input(1).elements<const float>()[4 * box + axis - kHeight];
    const float start = (count > 1 ? edges[0] : (edges[0] + edges[2]) / 2) * last;
    const float step = count > 1 ? (edges[2] - edges[0]) * last / static_cast<float>(count - 1) : 0;
    const int64_t offset = axis == kHeight ? context.input(2).IntAt(box) * length : 0;
    for (int64_t i = 0; i < count; ++i) {
      const float point = start + static_cast<float>(i) * step;
      if (!(point >= 0 && point <= last)) continue;
      const int64_t position = box * count + i;
      taps.Straddle(position, nearest ? std::round(point) : point, length);
      for (const int k : {0, 1}) taps.index(k, position) += offset;
    }
  }
  EAGERD_ASSIGN_OR_RETURN(taps.indices, context.ToDevice(taps.indices));
  EAGERD_ASSIGN_OR_RETURN(taps.weights, context.ToDevice(taps.weights));
  return taps;
}

}  // namespace

Status CropAndResize(KernelContext& context) {
  const Tensor& images = context.input(0);
  const Tensor& crops = context.output(0);
  const Shape& shape = crops.shape();
  const bool nearest = context.attr<std::string>("method") == "nearest";
  EAGERD_ASSIGN_OR_RETURN(const Taps down, BoxTaps(context, kHeight, nearest));
  EAGERD_ASSIGN_OR_RETURN(const Taps across, BoxTaps(context, kWidth, nearest));
  // Row k of a table, to be broadcast over the crops.
  const auto line = [&](const Tensor& table, int axis, int k) {
    Dims dims = {2 * shape.dim(0), 1, 1, 1};
    dims[axis] = shape.dim(axis);
    return View(table, dims).Slice(0, k * shape.dim(0), shape.dim(0));
  };

  EAGERD_ASSIGN_OR_RETURN(
      const Tensor indices,
      context.Allocate(DType::kInt64, {shape.dim(0), shape.dim(kHeight), shape.dim(kWidth), 1}));
  const auto number = [width = images.shape().dim(kWidth)](Value row, Value column) {
    return Select(Or(row < 0, column < 0), -1, row * width + column);
  };
  const GatherLayout layout = {1, 1, images.shape().Product(0, 3), indices.num_elements(),
                               shape.dim(3)};
  Tensors corners(nearest ? 1 : 4);
  for (int i = 0; i < corners.size(); ++i) {
    EAGERD_RETURN_IF_ERROR(context.Map(
        indices, {line(down.indices, kHeight, i / 2), line(across.indices, kWidth, i % 2)},
        number));
    EAGERD_ASSIGN_OR_RETURN(corners[i], context.Allocate(images.dtype(), shape.dims()));
    EAGERD_RETURN_IF_ERROR(context.stream().Gather(layout, images, indices, corners[i]));
  }

  const double outside = context.attr<float>("extrapolation_value");
  const auto if_inside = [&](Value index, Value pixel) {
    return Select(index < 0, outside, Cast(pixel, DType::kFloat32));
  };
  if (nearest) return context.Map(crops, {indices, corners[0]}, if_inside);
  return context.Map(
      crops,
      {indices, corners[0], corners[1], corners[2], corners[3], line(across.weights, kWidth, 1),
       line(down.weights, kHeight, 1)},
      [&](Value index, Value top_left, Value top_right, Value left, Value right, Value x, Value y) {
        return if_inside(index, Lerp(Lerp(top_left, top_right, x), Lerp(left, right, x), y));
      });
}

}  // namespace eagerd

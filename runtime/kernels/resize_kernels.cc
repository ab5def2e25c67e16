// Images are resized along one axis and then along the other, by small tables that the host makes.
#include <algorithm>
#include <array>
#include <numeric>

#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/crop_and_resize.h"
#include "runtime/kernels/formula.h"
#include "runtime/kernels/resize_taps.h"

namespace eagerd {
namespace {

constexpr int kHeight = 1;
constexpr int kWidth = 2;
constexpr int kChannels = 3;

ResizeAxis AxisOf(const KernelContext& context, int axis, bool is_gradient = false) {
  const int64_t input = context.input(0).shape().dim(axis);
  const int64_t output = context.output_shape(0).dim(axis);
  ResizeAxis sizes = {is_gradient ? output : input, is_gradient ? input : output};
  if (context.op().schema().FindAttr("align_corners") != nullptr) {
    sizes.align_corners = context.attr<bool>("align_corners");
    sizes.half_pixel_centers = context.attr<bool>("half_pixel_centers");
  }
  return sizes;
}

// The order that keeps what lies between the two passes no larger than the input or the output.
std::array<int, 2> PassOrder(const KernelContext& context) {
  const Shape& from = context.input(0).shape();
  const Shape& to = context.output_shape(0);
  if (to.dim(kHeight) > from.dim(kHeight) && to.dim(kWidth) < from.dim(kWidth)) {
    return {kWidth, kHeight};
  }
  return {kHeight, kWidth};
}

// Rows of a table in host memory, on the device.
StatusOr<Tensor> Upload(const KernelContext& context, const Tensor& table, int64_t first,
                        int64_t rows = 1) {
  const View part = View(table).Slice(0, first, rows);
  EAGERD_ASSIGN_OR_RETURN(Tensor copy, context.Allocate(table.dtype(), part.dims));
  EAGERD_RETURN_IF_ERROR(context.stream().Upload(part.data, copy.data(), copy.byte_size()));
  return copy;
}

// Where a pass along `axis` puts its result: in the op's output, if that has the same form.
StatusOr<Tensor> ResultOfPass(const KernelContext& context, const Tensor& images, int axis,
                              DType dtype, bool is_last) {
  if (is_last) return ScratchFor(context, context.output(0), dtype);
  Dims dims = images.shape().dims();
  dims[axis] = context.output_shape(0).dim(axis);
  return context.Allocate(dtype, dims);
}

Status GatherAlong(const KernelContext& context, const Tensor& images, int axis,
                   const Tensor& indices, const Tensor& result) {
  const AxisLayout layout = AxisLayout::Of(images.shape(), axis);
  return context.stream().Gather(
      {1, layout.outer, layout.length, indices.num_elements(), layout.inner}, images, indices,
      result);
}

// The pixels that `rows` rows of taps name, one row after another along the axis.
StatusOr<Tensor> Tapped(const KernelContext& context, const Tensor& images, int axis,
                        const Taps& taps, int64_t first, int64_t rows = 1) {
  EAGERD_ASSIGN_OR_RETURN(const Tensor indices, Upload(context, taps.indices, first, rows));
  Dims dims = images.shape().dims();
  dims[axis] = indices.num_elements();
  EAGERD_ASSIGN_OR_RETURN(Tensor pixels, context.Allocate(images.dtype(), dims));
  EAGERD_RETURN_IF_ERROR(GatherAlong(context, images, axis, indices, pixels));
  return pixels;
}

// The weights of those pixels, as [rows, count, 1 or channels]. Where a weight holds for just a few
// elements it is repeated, so that a device's loops stay long.
StatusOr<Tensor> WeightsOf(const KernelContext& context, int axis, const Taps& taps, int64_t first,
                           int64_t rows = 1) {
  constexpr int64_t kLongEnough = 16;
  const int64_t channels = context.output_shape(0).dim(kChannels);
  const int64_t repeats = axis == kWidth && channels < kLongEnough ? channels : 1;
  EAGERD_ASSIGN_OR_RETURN(const Tensor weights, Upload(context, taps.weights, first, rows));
  EAGERD_ASSIGN_OR_RETURN(Tensor repeated,
                          context.Allocate(DType::kFloat32, {rows, taps.count(), repeats}));
  EAGERD_RETURN_IF_ERROR(context.stream().Copy(View(weights, {rows, taps.count(), 1}), repeated));
  return repeated;
}

// Sums in the type of `result`. Small images take several rows of taps in each step.
Status WeightedSum(const KernelContext& context, const Tensor& images, int axis, const Taps& taps,
                   const Tensor& result) {
  constexpr int64_t kElementsWorthAStep = 1 << 15;
  const auto [outer, count, inner] = AxisLayout::Of(result.shape(), axis);
  const int64_t lanes =
      std::clamp<int64_t>(kElementsWorthAStep / result.num_elements(), 1, taps.depth());
  Tensor sums = result;
  if (lanes > 1) {
    EAGERD_ASSIGN_OR_RETURN(sums, context.Allocate(result.dtype(), {lanes, result.num_elements()}));
  }
  const auto product = [dtype = result.dtype()](Value pixel, Value weight) {
    return Cast(pixel, dtype) * Cast(weight, dtype);
  };
  const auto add = [&](Value sum, Value pixel, Value weight) {
    return sum + product(pixel, weight);
  };
  for (int64_t first = 0; first < taps.depth(); first += lanes) {
    EAGERD_RETURN_IF_ERROR(context.caller().cancellation.Check());
    const int64_t rows = std::min(lanes, taps.depth() - first);
    EAGERD_ASSIGN_OR_RETURN(const Tensor tapped, Tapped(context, images, axis, taps, first, rows));
    EAGERD_ASSIGN_OR_RETURN(const Tensor weights, WeightsOf(context, axis, taps, first, rows));
    const View pixels(tapped, {outer, rows, count, inner});
    const View target = View(sums, {outer, lanes, count, inner}).Slice(1, 0, rows);
    EAGERD_RETURN_IF_ERROR(first == 0 ? context.Map(target, {pixels, weights}, product)
                                      : context.Map(target, {target, pixels, weights}, add));
  }
  if (lanes == 1) return OkStatus();
  return context.stream().Reduce(Reduction::kSum, {outer, lanes, count * inner}, sums, result);
}

// The same, for taps that may cover only a part of the result.
Status ApplyTaps(const KernelContext& context, const Tensor& images, int axis, const Taps& taps,
                 const Tensor& result) {
  if (taps.count() == result.shape().dim(axis))
    return WeightedSum(context, images, axis, taps, result);
  const View covered = View(result).Slice(axis, taps.start, taps.count());
  EAGERD_ASSIGN_OR_RETURN(const Tensor sums, context.Allocate(result.dtype(), covered.dims));
  EAGERD_RETURN_IF_ERROR(WeightedSum(context, images, axis, taps, sums));
  EAGERD_RETURN_IF_ERROR(context.FillZero(result));
  return context.stream().Copy(sums, covered);
}

// `make_taps` takes an axis.
template <typename MakeTaps>
Status Resample(const KernelContext& context, MakeTaps make_taps) {
  const Tensor& output = context.output(0);
  Tensor images = context.input(0);
  if (images.num_elements() == 0) return context.FillZero(output);
  const auto axes = PassOrder(context);
  for (const int axis : axes) {
    EAGERD_ASSIGN_OR_RETURN(const Taps taps, make_taps(axis));
    EAGERD_ASSIGN_OR_RETURN(
        Tensor result,
        ResultOfPass(context, images, axis, ComputeType(output.dtype()), axis == axes.back()));
    EAGERD_RETURN_IF_ERROR(ApplyTaps(context, images, axis, taps, result));
    images = std::move(result);
  }
  return StoreScratch(context, images, output);
}

Status Bicubic(KernelContext& context) {
  return Resample(context, [&](int axis) { return CubicTaps(context, AxisOf(context, axis)); });
}

StatusOr<Taps> TransformTaps(const KernelContext& context, int axis, bool is_gradient) {
  EAGERD_ASSIGN_OR_RETURN(const SamplingFilter filter,
                          SamplingFilterNamed(context.attr<std::string>("kernel_type")));
  return FilterTaps(context, AxisOf(context, axis, is_gradient),
                    {.filter = filter,
                     .antialias = context.attr<bool>("antialias"),
                     .scale = context.input(2).elements<const float>()[axis - kHeight],
                     .translation = context.input(3).elements<const float>()[axis - kHeight]});
}

Status ScaleAndTranslate(KernelContext& context) {
  return Resample(context, [&](int axis) { return TransformTaps(context, axis, false); });
}

Status ScaleAndTranslateGrad(KernelContext& context) {
  return Resample(context, [&](int axis) -> StatusOr<Taps> {
    EAGERD_ASSIGN_OR_RETURN(const Taps taps, TransformTaps(context, axis, true));
    return Transposed(context, taps, context.output_shape(0).dim(axis), /*keep_weightless=*/false);
  });
}

template <TapsMaker kForwardTaps>
Status ResizeGrad(KernelContext& context) {
  return Resample(context, [&](int axis) -> StatusOr<Taps> {
    const ResizeAxis sizes = AxisOf(context, axis, /*is_gradient=*/true);
    EAGERD_ASSIGN_OR_RETURN(const Taps taps, kForwardTaps(context, sizes));
    return Transposed(context, taps, sizes.original, /*keep_weightless=*/true);
  });
}

Status Nearest(KernelContext& context) {
  Tensor images = context.input(0);
  const auto axes = PassOrder(context);
  for (const int axis : axes) {
    EAGERD_ASSIGN_OR_RETURN(const Taps taps, NearestTaps(context, AxisOf(context, axis)));
    EAGERD_ASSIGN_OR_RETURN(const Tensor indices, context.ToDevice(taps.indices));
    EAGERD_ASSIGN_OR_RETURN(
        Tensor result, ResultOfPass(context, images, axis, images.dtype(), axis == axes.back()));
    EAGERD_RETURN_IF_ERROR(GatherAlong(context, images, axis, indices, result));
    images = std::move(result);
  }
  return OkStatus();
}

Status Interpolate(const KernelContext& context, const Tensor& images, int axis, const Taps& taps,
                   const Tensor& result) {
  EAGERD_ASSIGN_OR_RETURN(const Tensor before, Tapped(context, images, axis, taps, 0));
  EAGERD_ASSIGN_OR_RETURN(const Tensor after, Tapped(context, images, axis, taps, 1));
  EAGERD_ASSIGN_OR_RETURN(const Tensor fractions, WeightsOf(context, axis, taps, 1));
  const auto [outer, count, inner] = AxisLayout::Of(result.shape(), axis);
  const Dims dims = {outer, count, inner};
  return context.Map(View(result, dims), {View(before, dims), View(after, dims), fractions}, Lerp);
}

// Always across first and then down, which gives TensorFlow's bits: programs often truncate the
// result to integers.
Status Bilinear(KernelContext& context) {
  Tensor images = context.input(0);
  if (images.shape() == context.output_shape(0)) return Convert(context, images, context.output(0));
  EAGERD_ASSIGN_OR_RETURN(const Taps down, LinearTaps(context, AxisOf(context, kHeight)));
  EAGERD_ASSIGN_OR_RETURN(const Taps across, LinearTaps(context, AxisOf(context, kWidth)));
  if (images.shape().dim(kHeight) > down.indices.num_elements()) {
    // Only the rows that count are kept.
    EAGERD_ASSIGN_OR_RETURN(images, Tapped(context, images, kHeight, down, 0, down.depth()));
    const auto rows = down.indices.elements<int64_t>();
    std::iota(rows.begin(), rows.end(), int64_t{0});
  }
  EAGERD_ASSIGN_OR_RETURN(const Tensor widened,
                          ResultOfPass(context, images, kWidth, DType::kFloat32, false));
  EAGERD_RETURN_IF_ERROR(Interpolate(context, images, kWidth, across, widened));
  return Interpolate(context, widened, kHeight, down, context.output(0));
}

}  // namespace

void RegisterResizeKernels(KernelRegistry& kernels) {
  kernels.Add("ResizeBilinear", Bilinear);
  kernels.Add("ResizeBilinearGrad", ResizeGrad<LinearTaps>);
  kernels.Add("ResizeBicubic", Bicubic);
  kernels.Add("ResizeBicubicGrad", ResizeGrad<CubicTaps>);
  kernels.Add("ResizeNearestNeighbor", Nearest);
  kernels.Add("ResizeNearestNeighborGrad", ResizeGrad<NearestTaps>);
  kernels.Add("ScaleAndTranslate", ScaleAndTranslate);
  kernels.Add("ScaleAndTranslateGrad", ScaleAndTranslateGrad);
  kernels.Add("CropAndResize", CropAndResize);
}

}  // namespace eagerd

#include "runtime/kernels/resize_taps.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace eagerd {
namespace {

// Where a resized position lies in the original, in which pixel i spans [i, i + 1) if centres are
// at half pixels, and is otherwise the point i.
float PointOf(const ResizeAxis& axis, int64_t position) {
  const int shared = axis.align_corners && axis.original > 1 && axis.resized > 1 ? 1 : 0;
  const float step =
      static_cast<float>(axis.original - shared) / static_cast<float>(axis.resized - shared);
  return (static_cast<float>(position) + (axis.half_pixel_centers ? 0.5F : 0)) * step;
}

// The same, where pixel i is always the point i.
float CentredPointOf(const ResizeAxis& axis, int64_t position) {
  return PointOf(axis, position) - (axis.half_pixel_centers ? 0.5F : 0);
}

// The pixel nearest to a whole number, which may be infinite.
int64_t ClampedPixel(float whole, int64_t length) {
  return std::min(static_cast<int64_t>(std::clamp(whole, 0.0F, 0x1p62F)), length - 1);
}

// Makes the weights of a position add up to 1, or clears them if they cancel.
void Normalize(const Taps& taps, int64_t position) {
  float total = 0;
  for (int64_t k = 0; k < taps.depth(); ++k) total += taps.weight(k, position);
  const float factor = std::abs(total) >= 1000 * std::numeric_limits<float>::min() ? 1 / total : 0;
  for (int64_t k = 0; k < taps.depth(); ++k) taps.weight(k, position) *= factor;
}

// Keys' cubic convolution kernel, whose slope at a distance of 1 is `slope`.
template <typename Real>
Real KeysCubic(Real distance, Real slope) {
  if (distance >= 2) return 0;
  if (distance < 1) return ((slope + 2) * distance - (slope + 3)) * distance * distance + 1;
  return slope * (((distance - 5) * distance + 8) * distance - 4);
}

// Mitchell and Netravali's, with B = C = 1/3.
float MitchellCubic(float distance) {
  if (distance >= 2) return 0;
  if (distance < 1) return (7.0F / 6 * distance - 2) * distance * distance + 8.0F / 9;
  return ((2 - 7.0F / 18 * distance) * distance - 10.0F / 3) * distance + 16.0F / 9;
}

float Lanczos(float distance, float lobes) {
  if (distance > lobes) return 0;
  if (distance <= 1e-3) return 1;
  const float angle = std::numbers::pi_v<float> * distance;
  return lobes * std::sin(angle) * std::sin(angle / lobes) / (angle * angle);
}

float RadiusOf(SamplingFilter filter) {
  switch (filter) {
    case SamplingFilter::kLanczos5:
      return 5;
    case SamplingFilter::kLanczos3:
      return 3;
    case SamplingFilter::kKeysCubic:
    case SamplingFilter::kMitchellCubic:
      return 2;
    case SamplingFilter::kGaussian:
      return 1.5F;
    default:
      return 1;
  }
}

float WeightAt(SamplingFilter filter, float distance) {
  switch (filter) {
    case SamplingFilter::kGaussian:  // With a standard deviation of 1/2.
      return distance < RadiusOf(filter) ? std::exp(-2 * distance * distance) : 0;
    case SamplingFilter::kBox:
      return distance == 0.5F ? 0.5F : static_cast<float>(distance < 0.5F);
    case SamplingFilter::kTriangle:
      return std::max(1 - distance, 0.0F);
    case SamplingFilter::kKeysCubic:
      return KeysCubic(distance, -0.5F);
    case SamplingFilter::kMitchellCubic:
      return MitchellCubic(distance);
    default:
      return Lanczos(distance, RadiusOf(filter));
  }
}

}  // namespace

StatusOr<Taps> Taps::Allocate(const KernelContext& context, int64_t depth, int64_t count) {
  Taps taps;
  EAGERD_ASSIGN_OR_RETURN(taps.indices, context.AllocateOnHost(DType::kInt64, {depth, count}));
  EAGERD_ASSIGN_OR_RETURN(taps.weights, context.AllocateOnHost(DType::kFloat32, {depth, count}));
  std::ranges::fill(taps.indices.elements<int64_t>(), -1);
  std::ranges::fill(taps.weights.elements<float>(), 0.0F);
  return taps;
}

void Taps::Straddle(int64_t i, float point, int64_t length) const {
  index(0, i) = ClampedPixel(std::floor(point), length);
  index(1, i) = ClampedPixel(std::ceil(point), length);
  weight(1, i) = point - std::floor(point);
  weight(0, i) = 1 - weight(1, i);
}

StatusOr<Taps> NearestTaps(const KernelContext& context, const ResizeAxis& axis) {
  EAGERD_ASSIGN_OR_RETURN(Taps taps, Taps::Allocate(context, 1, axis.resized));
  for (int64_t i = 0; i < axis.resized; ++i) {
    const float point = PointOf(axis, i);
    taps.index(0, i) =
        ClampedPixel(axis.align_corners ? std::round(point) : std::floor(point), axis.original);
    taps.weight(0, i) = 1;
  }
  return taps;
}

StatusOr<Taps> LinearTaps(const KernelContext& context, const ResizeAxis& axis) {
  EAGERD_ASSIGN_OR_RETURN(Taps taps, Taps::Allocate(context, 2, axis.resized));
  for (int64_t i = 0; i < axis.resized; ++i)
    taps.Straddle(i, CentredPointOf(axis, i), axis.original);
  return taps;
}

// With centres at half pixels, what lies beyond an edge is left out. Otherwise the edge repeats.
StatusOr<Taps> CubicTaps(const KernelContext& context, const ResizeAxis& axis) {
  constexpr float kStepsPerPixel = 1024;  // TensorFlow looks its weights up in a table this fine.
  const double slope = axis.half_pixel_centers ? -0.5 : -0.75;
  EAGERD_ASSIGN_OR_RETURN(Taps taps, Taps::Allocate(context, 4, axis.resized));
  for (int64_t i = 0; i < axis.resized; ++i) {
    const float point = CentredPointOf(axis, i);
    const auto before = static_cast<int64_t>(std::floor(point));
    const double fraction =
        std::rint((point - std::floor(point)) * kStepsPerPixel) / kStepsPerPixel;
    for (int k = 0; k < 4; ++k) {
      const int64_t pixel = before + k - 1;
      taps.index(k, i) = std::clamp<int64_t>(pixel, 0, axis.original - 1);
      if (axis.half_pixel_centers && taps.index(k, i) != pixel) continue;
      taps.weight(k, i) = static_cast<float>(KeysCubic(std::abs(k - 1 - fraction), slope));
    }
    if (axis.half_pixel_centers) Normalize(taps, i);
  }
  return taps;
}

StatusOr<Taps> FilterTaps(const KernelContext& context, const ResizeAxis& axis,
                          const AxisTransform& transform) {
  const float step = 1 / transform.scale;
  const float origin = -step * transform.translation;
  // A filter that is as wide as the step removes the detail that the result cannot hold.
  const float stretch = transform.antialias ? std::max(step, 1.0F) : 1;
  const float shrink = 1 / stretch;
  const float reach = RadiusOf(transform.filter) * stretch;
  const int64_t depth = ClampedPixel(2 * std::ceil(reach), axis.original) + 1;
  EAGERD_ASSIGN_OR_RETURN(Taps taps, Taps::Allocate(context, depth, axis.resized));
  for (int64_t i = 0; i < axis.resized; ++i) {
    const float point = (static_cast<float>(i) + 0.5F) * step + origin;
    int64_t first = 0;
    int64_t last = -1;
    if (point >= 0 && point <= static_cast<float>(axis.original)) {
      first = ClampedPixel(std::ceil(point - reach - 0.5F), axis.original);
      last = ClampedPixel(std::floor(point + reach - 0.5F), axis.original);
    }
    // Pixels with no weight are still read, so NaNs spread as far as in TensorFlow.
    for (int64_t k = 0; k < std::min(depth, axis.original - first); ++k) {
      taps.index(k, i) = first + k;
      if (first + k > last) continue;
      const float offset = static_cast<float>(first + k) + 0.5F - point;
      taps.weight(k, i) = WeightAt(transform.filter, std::abs(offset * shrink));
    }
    Normalize(taps, i);
  }
  return taps;
}

StatusOr<Taps> Transposed(const KernelContext& context, const Taps& taps, int64_t length,
                          bool keep_weightless) {
  const auto for_each_tap = [&](auto visit) {
    for (int64_t i = 0; i < taps.count(); ++i) {
      for (int64_t k = 0; k < taps.depth(); ++k) {
        if (taps.index(k, i) < 0 || (taps.weight(k, i) == 0 && !keep_weightless)) continue;
        visit(taps.index(k, i), i, taps.weight(k, i));
      }
    }
  };
  EAGERD_ASSIGN_OR_RETURN(const Tensor counters, context.AllocateOnHost(DType::kInt64, {length}));
  const auto uses = counters.elements<int64_t>();
  std::ranges::fill(uses, 0);
  // A great enlargement uses a few pixels very often, so the table leaves out those at its ends.
  int64_t depth = 1, first = length - 1, last = 0;
  for_each_tap([&](int64_t pixel, int64_t, float) {
    depth = std::max(depth, ++uses[pixel]);
    first = std::min(first, pixel);
    last = std::max(last, pixel);
  });

  EAGERD_ASSIGN_OR_RETURN(Taps transposed,
                          Taps::Allocate(context, depth, std::max(first, last) - first + 1));
  transposed.start = first;
  std::ranges::fill(uses, 0);
  for_each_tap([&](int64_t pixel, int64_t position, float weight) {
    transposed.index(uses[pixel], pixel - first) = position;
    transposed.weight(uses[pixel]++, pixel - first) = weight;
  });
  return transposed;
}

}  // namespace eagerd

// How each position along one axis of a resized image draws on the positions of the original.
// Positions and weights are worked out in float32, since TensorFlow's choice of pixels depends on
// that rounding.
#pragma once

#include "runtime/device/kernel.h"
#include "runtime/ops/sampling_filter.h"

namespace eagerd {

struct ResizeAxis {
  int64_t original;  // Both sizes are above 0.
  int64_t resized;
  bool align_corners = false;
  bool half_pixel_centers = false;
};

// Position i of a result is the sum over k of source[indices[k, i]] * weights[k, i]. An index of -1
// stands for no pixel. Both tables are in host memory.
struct Taps {
  // With no pixel anywhere.
  static StatusOr<Taps> Allocate(const KernelContext& context, int64_t depth, int64_t count);

  int64_t depth() const { return indices.shape().dim(0); }
  int64_t count() const { return indices.shape().dim(1); }
  int64_t& index(int64_t k, int64_t i) const {
    return indices.elements<int64_t>()[k * count() + i];
  }
  float& weight(int64_t k, int64_t i) const { return weights.elements<float>()[k * count() + i]; }

  // Sets position i of linear taps, with a depth of 2, to a point of a source with `length` pixels.
  void Straddle(int64_t i, float point, int64_t length) const;

  Tensor indices;     // int64
  Tensor weights;     // float32
  int64_t start = 0;  // The position that i counts from. Those outside the table are zero.
};

// Linear interpolation of pixels, in the form that is exact between equal ones.
inline Value Lerp(Value before, Value after, Value fraction) {
  const Value start = Cast(before, DType::kFloat32);
  return start + (Cast(after, DType::kFloat32) - start) * fraction;
}

using TapsMaker = StatusOr<Taps> (*)(const KernelContext&, const ResizeAxis&);

StatusOr<Taps> NearestTaps(const KernelContext& context, const ResizeAxis& axis);
StatusOr<Taps> LinearTaps(const KernelContext& context, const ResizeAxis& axis);
StatusOr<Taps> CubicTaps(const KernelContext& context, const ResizeAxis& axis);

// A point x of the original lands on x * scale + translation.
struct AxisTransform {
  SamplingFilter filter;
  bool antialias;
  float scale;  // Above 0.
  float translation;
};
StatusOr<Taps> FilterTaps(const KernelContext& context, const ResizeAxis& axis,
                          const AxisTransform& transform);

// The taps of the gradient, for a source of `length` pixels. Those with no weight matter only to
// infinities and NaNs, and can be left out.
StatusOr<Taps> Transposed(const KernelContext& context, const Taps& taps, int64_t length,
                          bool keep_weightless);

}  // namespace eagerd

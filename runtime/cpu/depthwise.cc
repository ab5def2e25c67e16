// Along one axis, output o and tap t meet at input o * stride + t * dilation - pad_before. Fix any
// one of the three, and the other two step evenly. So each result is a sum over a grid of pixels.
#include "runtime/cpu/depthwise.h"

#include <algorithm>
#include <numeric>

#include "runtime/cpu/element_types.h"
#include "runtime/cpu/patches.h"
#include "runtime/cpu/plugins.h"

namespace eagerd::cpu {
namespace {

// What one position of a result sums along one axis: `count` pairs of positions in two operands.
struct Terms {
  int64_t count;
  int64_t x, x_step;
  int64_t y, y_step;
};

// Pairs each i in [0, count), as y, with the input at start + i * step, as x, unless that is
// padding.
Terms OverInput(const WindowAxis& axis, int64_t start, int64_t step, int64_t count) {
  const Range range = Within(start, step, count, axis.input);
  if (range.begin == range.end) return {};
  // A step that leaves the image is never taken, and might overflow.
  return {range.end - range.begin, start + range.begin * step, std::min(step, axis.input),
          range.begin, 1};
}

// Inputs and taps.
Terms TermsOfOutput(const WindowAxis& axis, int64_t output) {
  return OverInput(axis, output * axis.stride - axis.pad_before, axis.dilation, axis.window);
}

// Inputs and outputs.
Terms TermsOfTap(const WindowAxis& axis, int64_t tap) {
  return OverInput(axis, tap * axis.dilation - axis.pad_before, axis.stride, axis.output);
}

// Outputs and taps.
Terms TermsOfInput(const WindowAxis& axis, int64_t input) {
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  const int64_t tap_step = axis.stride / common, output_step = axis.dilation / common;
  const int64_t position = input + axis.pad_before;
  // Earlier taps would need an output past the last.
  const int64_t beyond = std::max<int64_t>(position - (axis.output - 1) * axis.stride, 0);
  const int64_t first = CeilDiv(beyond, axis.dilation);
  for (int64_t tap = first; tap < axis.window && tap - first < tap_step; ++tap) {
    const int64_t offset = position - tap * axis.dilation;
    if (offset < 0) break;
    if (offset % axis.stride != 0) continue;
    const int64_t output = offset / axis.stride;
    const int64_t more = std::min((axis.window - 1 - tap) / tap_step, output / output_step);
    if (more == 0) return {.count = 1, .x = output, .y = tap};
    return {1 + more, output, -output_step, tap, tap_step};
  }
  return {};
}

// The terms of every row and column of a result, which are worked out once for the whole batch.
class Grid {
 public:
  Status Prepare(const CpuStream& stream, const WindowLayout& layout,
                 Terms (*terms_of)(const WindowAxis&, int64_t), int64_t height, int64_t width) {
    EAGERD_ASSIGN_OR_RETURN(memory_,
                            stream.Scratch(DType::kUint8, {height + width, sizeof(Terms)}));
    Terms* const terms = static_cast<Terms*>(memory_.data());
    for (int64_t i = 0; i < height; ++i) terms[i] = terms_of(layout.height, i);
    for (int64_t i = 0; i < width; ++i) terms[height + i] = terms_of(layout.width, i);
    rows = absl::MakeSpan(terms, height);
    columns = absl::MakeSpan(terms + height, width);
    return OkStatus();
  }

  absl::Span<const Terms> rows, columns;

 private:
  Tensor memory_;
};

// One image or filter.
struct Plane {
  const void* data;
  int64_t width;
};

// Sets one row of a result, or adds to it.
void SumRow(const Loops& loops, DType dtype, int64_t channels, const Terms& row,
            absl::Span<const Terms> columns, Plane x, Plane y, void* out, bool accumulate) {
  const ChannelProductLoop loop = loops.channel_products[dtype];
  const int64_t pixel_bytes = channels * static_cast<int64_t>(SizeOf(dtype));
  const char* const x_row = static_cast<const char*>(x.data) + row.x * x.width * pixel_bytes;
  const char* const y_row = static_cast<const char*>(y.data) + row.y * y.width * pixel_bytes;
  char* target = static_cast<char*>(out);
  for (const Terms& column : columns) {
    loop({row.count,
          column.count,
          channels,
          x_row + column.x * pixel_bytes,
          {row.x_step * x.width * channels, column.x_step * channels},
          y_row + column.y * pixel_bytes,
          {row.y_step * y.width * channels, column.y_step * channels},
          target,
          accumulate});
    target += pixel_bytes;
  }
}

// Sets each image of `result` from the same one of `images`, which are `width` wide.
void Filter(const CpuStream& stream, const WindowLayout& layout, double nanoseconds,
            const Grid& grid, const Tensor& images, int64_t width, const Tensor& filter,
            const Tensor& result) {
  const auto height = static_cast<int64_t>(grid.rows.size());
  const int64_t image_size = images.num_elements() / layout.batch;
  const int64_t row_size = result.num_elements() / layout.batch / height;
  stream.pool().For(layout.batch * height, nanoseconds, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      SumRow(stream.loops(), result.dtype(), layout.out_channels, grid.rows[row % height],
             grid.columns, {ElementAt(images, row / height * image_size), width},
             {filter.data(), layout.width.window}, ElementAt(result, row * row_size),
             /*accumulate=*/false);
    }
  });
}

}  // namespace

bool Depthwise::Suits(const WindowLayout& layout, DType dtype) {
  // With more output channels in a group, its patches are worth making.
  constexpr int64_t kLargestMultiplier = 8;
  return kFloatTypes.contains(dtype) && layout.depth == kFlatAxis && layout.groups > 1 &&
         layout.groups == layout.in_channels &&
         layout.out_channels / layout.groups <= kLargestMultiplier;
}

Depthwise::Depthwise(CpuStream& stream, const WindowLayout& layout, DType dtype)
    : stream_(stream),
      layout_(layout),
      dtype_(dtype),
      multiplier_(layout.out_channels / layout.in_channels),
      nanoseconds_(
          NanosecondsToStream(layout.batch * layout.output_pixels() * layout.out_channels, dtype) *
          static_cast<double>(layout.taps())) {}

StatusOr<Tensor> Depthwise::Repeated(const Tensor& input) const {
  if (multiplier_ == 1) return input;
  EAGERD_ASSIGN_OR_RETURN(Tensor copies,
                          stream_.Scratch(dtype_, {input.num_elements(), multiplier_}));
  EAGERD_RETURN_IF_ERROR(stream_.Copy(View(input, {input.num_elements(), 1}), copies));
  return copies;
}

Status Depthwise::Forward(const Tensor& input, const Tensor& filter, const Tensor& output) const {
  EAGERD_ASSIGN_OR_RETURN(const Tensor images, Repeated(input));
  Grid grid;
  EAGERD_RETURN_IF_ERROR(
      grid.Prepare(stream_, layout_, TermsOfOutput, layout_.height.output, layout_.width.output));
  Filter(stream_, layout_, nanoseconds_, grid, images, layout_.width.input, filter, output);
  return OkStatus();
}

Status Depthwise::InputGradient(const Tensor& filter, const Tensor& output_gradient,
                                const Tensor& input_gradient) const {
  const int64_t size = input_gradient.num_elements();
  Tensor shares = input_gradient;
  if (multiplier_ > 1) {
    EAGERD_ASSIGN_OR_RETURN(shares, stream_.Scratch(dtype_, {size, multiplier_}));
  }
  Grid grid;
  EAGERD_RETURN_IF_ERROR(
      grid.Prepare(stream_, layout_, TermsOfInput, layout_.height.input, layout_.width.input));
  Filter(stream_, layout_, nanoseconds_, grid, output_gradient, layout_.width.output, filter,
         shares);
  if (multiplier_ == 1) return OkStatus();
  return stream_.Reduce(Reduction::kSum, {size, multiplier_, 1}, shares, input_gradient);
}

Status Depthwise::FilterGradient(const Tensor& input, const Tensor& output_gradient,
                                 const Tensor& filter_gradient) const {
  EAGERD_ASSIGN_OR_RETURN(const Tensor images, Repeated(input));
  const WindowAxis &height = layout_.height, &width = layout_.width;
  const int64_t channels = layout_.out_channels;
  Grid grid;
  EAGERD_RETURN_IF_ERROR(grid.Prepare(stream_, layout_, TermsOfTap, 0, width.window));
  const int64_t rows = layout_.batch * height.output;
  const int64_t step = CeilDiv(rows, stream_.pool().PartsFor(nanoseconds_));
  // Every tap takes its share of one output row while that is in the cache.
  const auto compute_part = [&](int64_t part, void* sum) {
    std::fill_n(static_cast<char*>(sum), filter_gradient.byte_size(), 0);
    for (int64_t row = part * step; row < std::min(rows, (part + 1) * step); ++row) {
      const Plane image = {
          ElementAt(images, row / height.output * layout_.input_pixels() * channels), width.input};
      const Plane gradient = {ElementAt(output_gradient, row * width.output * channels),
                              width.output};
      const Terms taps = TermsOfOutput(height, row % height.output);
      for (int64_t i = 0; i < taps.count; ++i) {
        SumRow(stream_.loops(), dtype_, channels, {.count = 1, .x = taps.x + i * taps.x_step},
               grid.columns, image, gradient,
               Advance(sum, (taps.y + i) * width.window * channels, dtype_), /*accumulate=*/true);
      }
    }
    return OkStatus();
  };
  return SumOverParts(stream_, CeilDiv(rows, step), nanoseconds_, filter_gradient, compute_part);
}

}  // namespace eagerd::cpu

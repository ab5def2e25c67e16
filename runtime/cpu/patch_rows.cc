#include "runtime/cpu/patch_rows.h"

#include <algorithm>

#include "runtime/cpu/element_types.h"

namespace eagerd::cpu {
namespace {

// The input, and as much padding as the windows reach.
int64_t PaddedSize(const WindowAxis& axis) {
  return std::max(axis.pad_before + axis.input,
                  (axis.output - 1) * axis.stride + (axis.window - 1) * axis.dilation + 1);
}

}  // namespace

bool PatchRows::Suits(const WindowLayout& layout) {
  return std::ranges::all_of(
      std::array{layout.depth, layout.height, layout.width}, [](const WindowAxis& axis) {
        const int64_t most = axis.input + 4;
        return axis.pad_before <= most && axis.pad_after <= most - axis.pad_before;
      });
}

PatchRows::PatchRows(const WindowLayout& layout, int64_t channels, bool joins_taps)
    : layout_(layout),
      depth_(PaddedSize(layout.depth)),
      height_(PaddedSize(layout.height)),
      width_(PaddedSize(layout.width)),
      line_size_(width_ * layout.in_channels) {
  const bool joins = joins_taps && layout.width.dilation == 1 && channels == layout.in_channels;
  const int64_t taps_per_run = joins ? layout.width.window : 1;
  run_length_ = taps_per_run * channels;
  for (int64_t z = 0; z < layout.depth.window; ++z) {
    for (int64_t y = 0; y < layout.height.window; ++y) {
      const int64_t line = z * layout.depth.dilation * height_ + y * layout.height.dilation;
      for (int64_t x = 0; x < layout.width.window; x += taps_per_run) {
        run_starts_.push_back(line * line_size_ + x * layout.width.dilation * layout.in_channels);
      }
    }
  }
}

Status PatchRows::Visit(const CpuStream& stream, const float* images, int64_t first, int64_t count,
                        absl::FunctionRef<void(ScatteredRows)> use) const {
  int64_t room[kMostPixels];
  const absl::Span<int64_t> starts(room, count);
  FindStarts(first, starts);
  Tensor padded;
  if (depth_ * height_ * width_ > layout_.input_pixels()) {
    const int64_t first_line = starts.front() / line_size_;
    const int64_t lines = (starts.back() + run_starts_.back()) / line_size_ + 1 - first_line;
    EAGERD_ASSIGN_OR_RETURN(padded, stream.Scratch(DType::kFloat32, {lines, line_size_}));
    float* const copy = padded.elements<float>().data();
    for (int64_t i = 0; i < lines; ++i) PadLine(images, first_line + i, copy + i * line_size_);
    for (int64_t& start : starts) start -= first_line * line_size_;
    images = copy;
  }
  use({images, starts, run_starts_, run_length_});
  return OkStatus();
}

void PatchRows::FindStarts(int64_t first, absl::Span<int64_t> starts) const {
  const auto& [batch, channels, filters, groups, height, width, depth] = layout_;
  int64_t row = first / width.output;
  int64_t x = first % width.output;
  for (size_t done = 0; done < starts.size(); ++row, x = 0) {
    const int64_t plane = row / height.output;
    const int64_t z = plane / depth.output * depth_ + plane % depth.output * depth.stride;
    const int64_t line = z * height_ + row % height.output * height.stride;
    for (; x < width.output && done < starts.size(); ++x) {
      starts[done++] = line * line_size_ + x * width.stride * channels;
    }
  }
}

void PatchRows::PadLine(const float* images, int64_t line, float* to) const {
  const auto& [batch, channels, filters, groups, height, width, depth] = layout_;
  const int64_t y = line % height_ - height.pad_before;
  const int64_t z = line / height_ % depth_ - depth.pad_before;
  float* const end = to + line_size_;
  if (y >= 0 && y < height.input && z >= 0 && z < depth.input) {
    const int64_t source = (line / height_ / depth_ * depth.input + z) * height.input + y;
    const int64_t size = width.input * channels;
    to = std::copy_n(images + source * size, size, std::fill_n(to, width.pad_before * channels, 0));
  }
  std::fill(to, end, 0);
}

}  // namespace eagerd::cpu

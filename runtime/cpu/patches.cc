#include "runtime/cpu/patches.h"

#include <algorithm>
#include <cstring>

#include "runtime/cpu/element_types.h"

namespace eagerd::cpu {
namespace {

bool IsPadded(const WindowAxis& axis) { return axis.pad_before > 0 || axis.pad_after > 0; }

}  // namespace

Range Within(int64_t start, int64_t step, int64_t count, int64_t limit) {
  const int64_t begin = start >= 0 ? 0 : std::min(count, CeilDiv(-start, step));
  if (start >= limit) return {begin, begin};
  return {begin, std::clamp(CeilDiv(limit - start, step), begin, count)};
}

// The same stretch of `size` elements in the patches of `pixels` neighbours.
struct Patches::Run {
  int64_t patch_offset;
  int64_t image_offset;
  int64_t image_step;  // From one pixel's stretch to the next one's.
  int64_t pixels;
  int64_t size;
};

Patches::Patches(const Loops& loops, const WindowLayout& layout, DType dtype)
    : loops_(loops),
      layout_(layout),
      dtype_(dtype),
      channels_(layout.in_channels / layout.groups),
      size_(layout.taps() * channels_) {}

bool Patches::are_pixels() const {
  const auto is_trivial = [](const WindowAxis& axis) {
    return axis.window == 1 && axis.stride == 1 && !IsPadded(axis);
  };
  return is_trivial(layout_.depth) && is_trivial(layout_.height) && is_trivial(layout_.width);
}

// Covers all elements of the patches that are not padding.
template <typename Visitor>
void Patches::ForEachRun(int64_t group, int64_t first, int64_t count, const Visitor& visit) const {
  const WindowAxis& depth = layout_.depth;
  const WindowAxis& height = layout_.height;
  const WindowAxis& width = layout_.width;
  // A stride that leaves the image is never taken, and might overflow.
  const int64_t image_step = std::min(width.stride, width.input) * layout_.in_channels;
  const bool taps_are_adjacent = width.dilation == 1 && layout_.groups == 1;
  for (int64_t done = 0; done < count;) {
    const int64_t output_row = (first + done) / width.output;
    const int64_t x = (first + done) % width.output;
    const int64_t pixels = std::min(count - done, width.output - x);
    const int64_t output_plane = output_row / height.output;
    const int64_t front = output_plane % depth.output * depth.stride - depth.pad_before;
    const int64_t top = output_row % height.output * height.stride - height.pad_before;
    const int64_t left = x * width.stride - width.pad_before;
    const Range planes = Within(front, depth.dilation, depth.window, depth.input);
    const Range rows = Within(top, height.dilation, height.window, height.input);

    // Visits `taps` columns of the window, from `tap` on, for some of this row's pixels.
    const auto visit_taps = [&](int64_t tap, int64_t taps, Range some) {
      if (some.begin >= some.end) return;
      const int64_t column = left + some.begin * width.stride + tap * width.dilation;
      for (int64_t plane = planes.begin; plane < planes.end; ++plane) {
        const int64_t image_plane =
            output_plane / depth.output * depth.input + (front + plane * depth.dilation);
        for (int64_t row = rows.begin; row < rows.end; ++row) {
          const int64_t image_row = image_plane * height.input + (top + row * height.dilation);
          const int64_t position = (plane * height.window + row) * width.window + tap;
          visit(Run{(done + some.begin) * size_ + position * channels_,
                    (image_row * width.input + column) * layout_.in_channels + group * channels_,
                    image_step, some.end - some.begin, taps * channels_});
        }
      }
    };
    // Where a window is clear of the left and right edges, each of its rows is one stretch.
    Range clear = {pixels, pixels};
    if (taps_are_adjacent)
      clear = Within(left, width.stride, pixels, width.input - width.window + 1);
    visit_taps(0, width.window, clear);
    for (int64_t tap = 0; clear.end - clear.begin < pixels && tap < width.window; ++tap) {
      const Range inside = Within(left + tap * width.dilation, width.stride, pixels, width.input);
      visit_taps(tap, 1, {inside.begin, std::min(inside.end, clear.begin)});
      visit_taps(tap, 1, {std::max(inside.begin, clear.end), inside.end});
    }
    done += pixels;
  }
}

void Patches::Extract(const void* images, int64_t group, int64_t first, int64_t count,
                      void* patches) const {
  if (IsPadded(layout_.depth) || IsPadded(layout_.height) || IsPadded(layout_.width)) {
    std::memset(patches, 0, count * size_ * SizeOf(dtype_));
  }
  ForEachRun(group, first, count, [&](const Run& run) {
    loops_.copy[dtype_](Advance(patches, run.patch_offset, dtype_), {size_, 1},
                        Advance(images, run.image_offset, dtype_), {run.image_step, 1}, run.pixels,
                        run.size);
  });
}

void Patches::AddTo(void* images, int64_t group, int64_t first, int64_t count,
                    const void* patches) const {
  const ElementLoop add = loops_.function[Opcode::kAdd][dtype_];
  ForEachRun(group, first, count, [&](const Run& run) {
    for (int64_t i = 0; i < run.pixels; ++i) {
      void* const target = Advance(images, run.image_offset + i * run.image_step, dtype_);
      add(target, target, Advance(patches, run.patch_offset + i * size_, dtype_), nullptr,
          run.size);
    }
  });
}

}  // namespace eagerd::cpu

// A float32 depthwise convolution, vectorised over channels, of several pixels at once.
#include <algorithm>

#include "runtime/cpu/loops/vector.h"

namespace eagerd::cpu {
namespace {

constexpr int kPixelsAtOnce = 6;

// Sums kVectors of channels from `channel` on, for kPixels pixels that share each weight. A
// single vector may be a partial one, as `last` says.
template <int kPixels, int kVectors>
void SumTaps(const ScatteredRows& patches, int64_t pixel, int64_t channel, FirstLanes last,
             const float* filter, float* output) {
  const int64_t channels = patches.run_length;
  const auto load = [&](const float* from, int j) {
    return kVectors == 1 ? last.Load(from) : LoadFloats(from + j * kFloatLanes);
  };
  Floats sums[kPixels][kVectors] = {};
  const float* rows[kPixels];
#pragma GCC unroll 8
  for (int i = 0; i < kPixels; ++i)
    rows[i] = patches.data + patches.row_starts[pixel + i] + channel;
  filter += channel;
  for (const int64_t tap : patches.run_starts) {
#pragma GCC unroll 2
    for (int j = 0; j < kVectors; ++j) {
      const Floats weight = load(filter, j);
#pragma GCC unroll 8
      for (int i = 0; i < kPixels; ++i) {
        sums[i][j] = MultiplyAdd(load(rows[i] + tap, j), weight, sums[i][j]);
      }
    }
    filter += channels;
  }
  output += pixel * channels + channel;
#pragma GCC unroll 8
  for (int i = 0; i < kPixels; ++i, output += channels) {
    if constexpr (kVectors == 1) {
      last.Store(output, sums[i][0]);
    } else {
#pragma GCC unroll 2
      for (int j = 0; j < kVectors; ++j) StoreFloats(output + j * kFloatLanes, sums[i][j]);
    }
  }
}

template <int kPixels>
void SumTapsOfAllChannels(const ScatteredRows& patches, int64_t pixel, const float* filter,
                          float* output) {
  int64_t channel = 0;
  for (; channel + 2 * kFloatLanes <= patches.run_length; channel += 2 * kFloatLanes) {
    SumTaps<kPixels, 2>(patches, pixel, channel, FirstLanes(kFloatLanes), filter, output);
  }
  for (; channel < patches.run_length; channel += kFloatLanes) {
    const FirstLanes lanes(std::min(kFloatLanes, patches.run_length - channel));
    SumTaps<kPixels, 1>(patches, pixel, channel, lanes, filter, output);
  }
}

[[gnu::flatten]] void FilterChannels(const ScatteredRows& patches, const float* filter,
                                     float* output) {
  const auto pixels = static_cast<int64_t>(patches.row_starts.size());
  int64_t pixel = 0;
  for (; pixel + kPixelsAtOnce <= pixels; pixel += kPixelsAtOnce) {
    SumTapsOfAllChannels<kPixelsAtOnce>(patches, pixel, filter, output);
  }
  for (; pixel < pixels; ++pixel) SumTapsOfAllChannels<1>(patches, pixel, filter, output);
}

}  // namespace

void InstallDirectDepthwiseLoops(Loops& loops) { loops.direct_depthwise = FilterChannels; }

}  // namespace eagerd::cpu

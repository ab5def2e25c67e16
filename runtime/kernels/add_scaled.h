// Weighted sums of rows, on the host.
#pragma once

#include <cstdint>

namespace eagerd {

inline void AddScaled(float weight, const float* __restrict term, float* __restrict sum,
                      int64_t width) {
  constexpr int kBlock = 8;  // At -O2, only a loop of known length is vectorised.
  for (; width >= kBlock; width -= kBlock, term += kBlock, sum += kBlock) {
    for (int i = 0; i < kBlock; ++i) sum[i] += weight * term[i];
  }
  for (int i = 0; i < width; ++i) sum[i] += weight * term[i];
}

// For Stream::LoopOnHost.
inline double NanosecondsToAddRows(int64_t rows, int64_t width) {
  return 0.2 * static_cast<double>(rows) * static_cast<double>(width);
}

}  // namespace eagerd

// The inner loop of depthwise convolution and its gradients, vectorised over channels.
#include <cstring>

#include "runtime/cpu/loops/vector.h"

namespace eagerd::cpu {
namespace {

// Does the channels from `first` on in blocks of kCount vectors, whose sums stay in registers.
// Returns the first channel that is left over.
template <typename T, int kBytes, int kCount>
int64_t SumBlocks(const ChannelProducts& products, int64_t first) {
  using Vector [[gnu::vector_size(kBytes)]] = T;
  constexpr int64_t kLanes = sizeof(Vector) / sizeof(T);
  const auto load = [](const T* from) {
    Vector vector;
    std::memcpy(&vector, from, kBytes);
    return vector;
  };
  for (; first + kLanes * kCount <= products.channels; first += kLanes * kCount) {
    T* const out = static_cast<T*>(products.out) + first;
    Vector sums[kCount] = {};
    for (int64_t row = 0; row < products.rows; ++row) {
      const T* const x = static_cast<const T*>(products.x) + row * products.x_strides.row + first;
      const T* const y = static_cast<const T*>(products.y) + row * products.y_strides.row + first;
      for (int64_t column = 0; column < products.columns; ++column) {
#pragma GCC unroll 4
        for (int i = 0; i < kCount; ++i) {
          sums[i] += load(x + column * products.x_strides.column + i * kLanes) *
                     load(y + column * products.y_strides.column + i * kLanes);
        }
      }
    }
#pragma GCC unroll 4
    for (int i = 0; i < kCount; ++i) {
      const Vector sum = products.accumulate ? sums[i] + load(out + i * kLanes) : sums[i];
      std::memcpy(out + i * kLanes, &sum, kBytes);
    }
  }
  return first;
}

template <typename T>
[[gnu::flatten]] void SumChannelProducts(const ChannelProducts& products) {
  int64_t done = SumBlocks<T, kVectorBytes, 4>(products, 0);
  done = SumBlocks<T, kVectorBytes, 2>(products, done);
  done = SumBlocks<T, kVectorBytes, 1>(products, done);
  done = SumBlocks<T, 16, 1>(products, done);
  SumBlocks<T, sizeof(T), 1>(products, done);
}

}  // namespace

void InstallChannelProductLoops(Loops& loops) {
  loops.channel_products[DType::kFloat32] = SumChannelProducts<float>;
  loops.channel_products[DType::kFloat64] = SumChannelProducts<double>;
}

}  // namespace eagerd::cpu

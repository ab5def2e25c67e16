// The four kinds of support library that a device can be given.
//
// A plugin queues its work on its device's stream, and is thread-safe. Its arguments are vetted,
// dense, in that device's memory, of one dtype out of its dtypes(), and never empty.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/core/tensor.h"
#include "runtime/ops/window_layout.h"

namespace eagerd {

enum class PluginKind { kBlas, kDnn, kFft, kRng };
inline constexpr std::array kPluginKinds = {PluginKind::kBlas, PluginKind::kDnn, PluginKind::kFft,
                                            PluginKind::kRng};

class Plugin {
 public:
  virtual ~Plugin() = default;
  virtual DTypeSet dtypes() const = 0;
};

// For each of `batch` row-major matrices: c[m, n] = a[m, k] * b[k, n], where a transposed operand
// is stored as [k, m] or [n, k]. Half types accumulate in float32.
struct GemmLayout {
  int64_t batch, m, n, k;
  bool transpose_a, transpose_b;
  bool broadcast_a, broadcast_b;  // The operand is one matrix, used for the whole batch.
};

class BlasPlugin : public Plugin {
 public:
  static constexpr PluginKind kKind = PluginKind::kBlas;
  virtual Status Gemm(const GemmLayout& layout, const Tensor& a, const Tensor& b,
                      const Tensor& c) = 0;
};

// Padding takes no part in either: an average divides by the number of real elements.
enum class Pooling { kMax, kAverage };

class DnnPlugin : public Plugin {
 public:
  static constexpr PluginKind kKind = PluginKind::kDnn;
  virtual Status Convolve(const WindowLayout& layout, const Tensor& input, const Tensor& filter,
                          const Tensor& output) = 0;
  virtual Status ConvolveInputGradient(const WindowLayout& layout, const Tensor& filter,
                                       const Tensor& output_gradient,
                                       const Tensor& input_gradient) = 0;
  virtual Status ConvolveFilterGradient(const WindowLayout& layout, const Tensor& input,
                                        const Tensor& output_gradient,
                                        const Tensor& filter_gradient) = 0;
  virtual Status Pool(Pooling pooling, const WindowLayout& layout, const Tensor& input,
                      const Tensor& output) = 0;
  // The first maximum of a window takes its gradient. For kAverage, `input` is not valid().
  virtual Status PoolGradient(Pooling pooling, const WindowLayout& layout, const Tensor& input,
                              const Tensor& output_gradient, const Tensor& input_gradient) = 0;
};

class FftPlugin : public Plugin {
 public:
  static constexpr PluginKind kKind = PluginKind::kFft;
  // The complex transform over the last `rank` axes. The inverse divides by their element count.
  // The output may be the input.
  virtual Status Transform(int rank, bool inverse, const Tensor& input, const Tensor& output) = 0;
};

// A position in a counter-based random sequence. Each count yields four 32-bit words.
struct RandomPosition {
  uint64_t key;
  uint64_t counter_low;
  uint64_t counter_high;
};

class RngPlugin : public Plugin {
 public:
  static constexpr PluginKind kKind = PluginKind::kRng;
  DTypeSet dtypes() const final { return {DType::kUint32}; }
  // Fills a uint32 tensor with the words from `start` on. Philox4x32-10 gives TensorFlow's.
  virtual Status FillBits(const RandomPosition& start, const Tensor& output) = 0;
};

}  // namespace eagerd

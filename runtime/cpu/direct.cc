#include "runtime/cpu/direct.h"

#include <algorithm>

#include "runtime/cpu/element_types.h"
#include "runtime/cpu/forwarding_dnn.h"
#include "runtime/cpu/patch_rows.h"

namespace eagerd::cpu {
namespace {

// Fewer would leave most of a vector idle.
constexpr int64_t kFewestColumns = 8;

void MultiplyBlock(const Loops& loops, const GemmBlock& block) {
  int64_t starts[Blocking::kLongestSide];
  for (int64_t i = 0; i < block.m; ++i) starts[i] = i * block.a.stride;
  constexpr int64_t kOneRun[] = {0};
  loops.direct_product({{static_cast<const float*>(block.a.data),
                         {starts, static_cast<size_t>(block.m)},
                         kOneRun,
                         block.k},
                        static_cast<const float*>(block.b.data),
                        block.b.stride,
                        block.n,
                        static_cast<float*>(block.c),
                        block.c_stride,
                        block.accumulate});
}

class DirectDnn final : public ForwardingDnn {
 public:
  DirectDnn(CpuStream& stream, std::unique_ptr<DnnPlugin> fallback)
      : ForwardingDnn(std::move(fallback)), stream_(stream) {}

  Status Convolve(const WindowLayout& layout, const Tensor& input, const Tensor& filter,
                  const Tensor& output) override {
    const bool is_depthwise = layout.groups > 1 && layout.groups == layout.in_channels &&
                              layout.groups == layout.out_channels;
    if (ComputeType(output.dtype()) != DType::kFloat32 || !PatchRows::Suits(layout) ||
        !(is_depthwise || layout.out_channels / layout.groups >= kFewestColumns)) {
      return ForwardingDnn::Convolve(layout, input, filter, output);
    }
    return stream_.ComputeAs(
        DType::kFloat32, input, filter, output,
        [&](const Tensor& x, const Tensor& w, const Tensor& y) {
          const auto method = is_depthwise ? &DirectDnn::FilterChannels : &DirectDnn::Multiply;
          return (this->*method)(layout, x.elements<float>().data(), w.elements<float>().data(),
                                 y.elements<float>().data());
        });
  }

 private:
  static int64_t PixelsOf(const WindowLayout& layout) {
    return layout.batch * layout.output_pixels();
  }

  Status Multiply(const WindowLayout& layout, const float* input, const float* filter,
                  float* output) const {
    const int64_t channels = layout.in_channels / layout.groups;
    const int64_t filters = layout.out_channels / layout.groups;
    const PatchRows patches(layout, channels, /*joins_taps=*/true);
    const double nanoseconds = NanosecondsToConvolve(layout, DType::kFloat32);
    const Blocking blocks(PixelsOf(layout), filters, stream_.pool().PartsFor(nanoseconds));
    return stream_.pool().TryEach(blocks.count(), nanoseconds, [&](int64_t index) {
      const Blocking::Block block = blocks[index];
      return patches.Visit(stream_, input, block.row, block.height, [&](ScatteredRows rows) {
        for (int64_t group = 0; group < layout.groups; ++group, rows.data += channels) {
          const int64_t column = group * filters + block.column;
          stream_.loops().direct_product({rows, filter + column, layout.out_channels, block.width,
                                          output + block.row * layout.out_channels + column,
                                          layout.out_channels});
        }
      });
    });
  }

  Status FilterChannels(const WindowLayout& layout, const float* input, const float* filter,
                        float* output) const {
    const int64_t channels = layout.in_channels;
    const int64_t pixels = PixelsOf(layout);
    const PatchRows patches(layout, channels, /*joins_taps=*/false);
    const double nanoseconds = NanosecondsToStream(pixels * channels, DType::kFloat32) *
                               static_cast<double>(layout.taps());
    // Each part pads its own lines, so parts are few. No side of 1 is cut.
    const Blocking blocks(pixels, 1, stream_.pool().PartsFor(nanoseconds));
    return stream_.pool().TryEach(blocks.count(), nanoseconds, [&](int64_t index) {
      const Blocking::Block block = blocks[index];
      return patches.Visit(stream_, input, block.row, block.height, [&](ScatteredRows rows) {
        stream_.loops().direct_depthwise(rows, filter, output + block.row * channels);
      });
    });
  }

  CpuStream& stream_;
};

}  // namespace

GemmLoops DirectGemmLoops(const Loops& loops, const GemmLoops& fallback) {
  GemmLoops gemm = fallback;
  gemm[DType::kFloat32] = [&loops, other = fallback[DType::kFloat32]](const GemmBlock& block) {
    const bool suits = !block.a.transposed && !block.b.transposed &&
                       block.m <= Blocking::kLongestSide && block.n >= kFewestColumns;
    suits ? MultiplyBlock(loops, block) : other(block);
  };
  return gemm;
}

std::unique_ptr<DnnPlugin> MakeDirectDnnPlugin(CpuStream& stream,
                                               std::unique_ptr<DnnPlugin> fallback) {
  return std::make_unique<DirectDnn>(stream, std::move(fallback));
}

}  // namespace eagerd::cpu

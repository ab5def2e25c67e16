// Pooling of one image, vectorised over its channels.
#include <algorithm>

#include "runtime/cpu/loops/install.h"

namespace eagerd::cpu {
namespace {

// The positions of a window along one axis that are not padding.
struct Extent {
  Extent(const WindowAxis& axis, int64_t output) {
    const int64_t start = output * axis.stride - axis.pad_before;
    begin = std::max<int64_t>(start, 0);
    end = std::max(begin, start + std::min(axis.window, axis.input - start));
  }

  int64_t size() const { return end - begin; }

  int64_t begin;
  int64_t end;
};

struct Window {
  int64_t size() const { return planes.size() * rows.size() * columns.size(); }

  // Calls visit(offset) with the offset in the image of each pixel.
  template <typename Visitor>
  void ForEachPixel(const Visitor& visit) const {
    for (int64_t plane = planes.begin; plane < planes.end; ++plane) {
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        for (int64_t column = columns.begin; column < columns.end; ++column) {
          visit(((plane * height + row) * width + column) * channels);
        }
      }
    }
  }

  Extent planes;
  Extent rows;
  Extent columns;
  int64_t height;
  int64_t width;
  int64_t channels;
};

// Calls visit(window, offset) with the offset of each pixel of the output image.
template <typename Visitor>
void ForEachWindow(const WindowLayout& layout, const Visitor& visit) {
  int64_t offset = 0;
  for (int64_t plane = 0; plane < layout.depth.output; ++plane) {
    for (int64_t row = 0; row < layout.height.output; ++row) {
      for (int64_t column = 0; column < layout.width.output; ++column) {
        visit(Window{Extent(layout.depth, plane), Extent(layout.height, row),
                     Extent(layout.width, column), layout.height.input, layout.width.input,
                     layout.in_channels},
              offset);
        offset += layout.in_channels;
      }
    }
  }
}

template <typename T, typename Combiner>
void Pool(const WindowLayout& layout, int64_t begin, int64_t end, const void* input, void* output) {
  constexpr bool kAverage = std::is_same_v<Combiner, functors::Add>;
  const T* const image = static_cast<const T*>(input);
  ForEachWindow(layout, [&](const Window& window, int64_t offset) {
    T* const out = static_cast<T*>(output) + offset;
    for (int64_t i = begin; i < end; ++i) out[i] = functors::Identity<Combiner, T>();
    window.ForEachPixel([&](int64_t pixel) {
      EAGERD_INDEPENDENT_ITERATIONS
      for (int64_t i = begin; i < end; ++i) {
        // A maximum passes over NaNs, as TensorFlow's does.
        const T value = image[pixel + i];
        out[i] = kAverage ? out[i] + value : (value > out[i] ? value : out[i]);
      }
    });
    if constexpr (kAverage) {
      const auto size = static_cast<T>(std::max<int64_t>(window.size(), 1));
      for (int64_t i = begin; i < end; ++i) out[i] /= size;
    }
  });
}

template <typename T>
void Clear(const WindowLayout& layout, int64_t begin, int64_t end, void* image) {
  const int64_t size = layout.input_pixels() * layout.in_channels;
  T* const elements = static_cast<T*>(image);
  if (end - begin == layout.in_channels) return std::fill(elements, elements + size, T{0});
  for (int64_t pixel = 0; pixel < size; pixel += layout.in_channels) {
    std::fill(elements + pixel + begin, elements + pixel + end, T{0});
  }
}

template <typename T>
void AveragePoolGradient(const WindowLayout& layout, int64_t begin, int64_t end,
                         const void* /*input*/, const void* output_gradient, void* input_gradient) {
  Clear<T>(layout, begin, end, input_gradient);
  T* const out = static_cast<T*>(input_gradient);
  ForEachWindow(layout, [&](const Window& window, int64_t offset) {
    const T* const gradient = static_cast<const T*>(output_gradient) + offset;
    const T share = T{1} / static_cast<T>(window.size());
    window.ForEachPixel([&](int64_t pixel) {
      EAGERD_INDEPENDENT_ITERATIONS
      for (int64_t i = begin; i < end; ++i) out[pixel + i] += gradient[i] * share;
    });
  });
}

// Finds the first maximum of a window in each of some channels. A NaN counts as the maximum only
// if it comes first, as in TensorFlow.
template <typename T>
class Winners {
 public:
  static constexpr int64_t kMostChannels = 256;

  void Find(const Window& window, int64_t channels, const T* image) {
    Position position = 0;
    window.ForEachPixel([&](int64_t pixel) {
      const Position here = position++;
      EAGERD_INDEPENDENT_ITERATIONS
      for (int64_t i = 0; i < channels; ++i) {
        const T value = image[pixel + i];
        const bool wins = (here == 0) | (value > maxima_[i]);
        positions_[i] = wins ? here : positions_[i];
        maxima_[i] = wins ? value : maxima_[i];
      }
    });
  }

  void AddTo(const Window& window, int64_t channels, const T* gradient, T* image) const {
    Position position = 0;
    window.ForEachPixel([&](int64_t pixel) {
      const Position here = position++;
      EAGERD_INDEPENDENT_ITERATIONS
      for (int64_t i = 0; i < channels; ++i) {
        const T share = gradient[i];
        image[pixel + i] += positions_[i] == here ? share : T{0};
      }
    });
  }

 private:
  // Vectors of positions and of elements should have as many lanes.
  using Position = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

  alignas(64) T maxima_[kMostChannels] = {};
  alignas(64) Position positions_[kMostChannels] = {};
};

template <typename T>
[[gnu::flatten]] void MaxPoolGradient(const WindowLayout& layout, int64_t begin, int64_t end,
                                      const void* input, const void* output_gradient,
                                      void* input_gradient) {
  Clear<T>(layout, begin, end, input_gradient);
  Winners<T> winners;
  ForEachWindow(layout, [&](const Window& window, int64_t offset) {
    for (int64_t first = begin; first < end; first += Winners<T>::kMostChannels) {
      const int64_t channels = std::min(Winners<T>::kMostChannels, end - first);
      winners.Find(window, channels, static_cast<const T*>(input) + first);
      winners.AddTo(window, channels, static_cast<const T*>(output_gradient) + offset + first,
                    static_cast<T*>(input_gradient) + first);
    }
  });
}

template <typename T>
void InstallLoopsOf(Loops& loops, DType dtype) {
  loops.pool[Pooling::kMax][dtype] = {Pool<T, functors::Max>, MaxPoolGradient<T>};
  if constexpr (functors::FloatType<T>) {
    loops.pool[Pooling::kAverage][dtype] = {Pool<T, functors::Add>, AveragePoolGradient<T>};
  }
}

}  // namespace

void InstallPoolLoops(Loops& loops) {
  InstallLoopsOf<float>(loops, DType::kFloat32);
  InstallLoopsOf<double>(loops, DType::kFloat64);
  InstallLoopsOf<int32_t>(loops, DType::kInt32);
  InstallLoopsOf<int64_t>(loops, DType::kInt64);
  InstallLoopsOf<uint64_t>(loops, DType::kUint64);
}

}  // namespace eagerd::cpu

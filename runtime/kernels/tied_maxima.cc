#include "runtime/kernels/tied_maxima.h"

#include <algorithm>
#include <array>

#include "runtime/kernels/formula.h"
#include "runtime/ops/nn_format.h"

namespace eagerd {
namespace {

constexpr double kCloseness = 1e-5;

// Distinct positions along one axis of the image, each paired with a window that covers it. Either
// all have one window, or each has the next.
struct Pairing {
  int64_t first, count, step;
  int64_t first_window, windows;
};

// The pairs of an axis fall into a Pairing for each window, or for each tap: whichever are fewer.
int64_t PairingCount(const WindowAxis& axis) { return std::min(axis.output, axis.window); }

Pairing PairingAt(const WindowAxis& axis, int64_t index) {
  if (axis.output <= axis.window) {
    const int64_t start = index * axis.stride - axis.pad_before;
    const int64_t first = std::max<int64_t>(start, 0);
    return {first, std::min(start + axis.window, axis.input) - first, 1, index, 1};
  }
  const int64_t start = index - axis.pad_before;
  // How many windows have this tap before `position`.
  const auto windows_before = [&](int64_t position) {
    return std::clamp<int64_t>((position - start + axis.stride - 1) / axis.stride, 0, axis.output);
  };
  const int64_t begin = windows_before(0), count = windows_before(axis.input) - begin;
  return {start + begin * axis.stride, count, axis.stride, begin, count};
}

// Matching parts of the image, its gradient, the maxima and theirs.
struct Parts {
  View image, sums, maxima, gradient;
};

// `axes` lie from axis `first` on.
Status Accumulate(const KernelContext& context, absl::Span<const WindowAxis> axes, int first,
                  const Parts& parts) {
  if (axes.empty()) {
    return context.Map(parts.sums, {parts.sums, parts.image, parts.maxima, parts.gradient},
                       [](Value sum, Value x, Value maximum, Value gradient) {
                         return sum + Select(Abs(x - maximum) < kCloseness, gradient, 0);
                       });
  }
  for (int64_t i = 0; i < PairingCount(axes[0]); ++i) {
    const Pairing pairing = PairingAt(axes[0], i);
    if (pairing.count <= 0) continue;
    const auto pixels = [&](const View& view) {
      return view.Slice(first, pairing.first, pairing.count, pairing.step);
    };
    const auto windows = [&](const View& view) {
      return view.Slice(first, pairing.first_window, pairing.windows);
    };
    EAGERD_RETURN_IF_ERROR(Accumulate(
        context, axes.subspan(1), first + 1,
        {pixels(parts.image), pixels(parts.sums), windows(parts.maxima), windows(parts.gradient)}));
  }
  return OkStatus();
}

}  // namespace

Status GradientToTiedMaxima(const KernelContext& context, const WindowLayout& layout) {
  const Tensor& result = context.output(0);
  EAGERD_ASSIGN_OR_RETURN(const Tensor sums,
                          ScratchFor(context, result, ComputeType(result.dtype())));
  EAGERD_RETURN_IF_ERROR(context.FillZero(sums));
  const std::array axes = {layout.depth, layout.height, layout.width};
  EAGERD_RETURN_IF_ERROR(Accumulate(context, axes, HasChannelsFirst(context.op()) ? 2 : 1,
                                    {context.input(0), sums, context.input(1), context.input(2)}));
  return StoreScratch(context, sums, result);
}

}  // namespace eagerd

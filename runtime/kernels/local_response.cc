#include "runtime/kernels/local_response.h"

#include <algorithm>
#include <utility>

#include "absl/functional/function_ref.h"

namespace eagerd {
namespace {

constexpr int kChannelAxis = 3;

// For each channel, the sum of the terms that `write` gives for the channels within the radius.
//
// Each pass doubles the length of the runs that have been summed, and a window is a run for each
// bit of its length. A running sum would take fewer passes, but cancels.
StatusOr<Tensor> SumNeighbors(const KernelContext& context,
                              absl::FunctionRef<Status(const View&)> write) {
  Dims dims = context.output_shape(0).dims();
  const int64_t channels = dims[kChannelAxis];
  const int64_t radius = std::min(context.attr<int64_t>("depth_radius"), channels - 1);
  const int64_t window = 2 * radius + 1;
  EAGERD_ASSIGN_OR_RETURN(Tensor sums, context.Allocate(DType::kFloat32, dims));
  dims[kChannelAxis] += 2 * radius;
  EAGERD_ASSIGN_OR_RETURN(Tensor runs, context.Allocate(DType::kFloat32, dims));
  EAGERD_ASSIGN_OR_RETURN(Tensor longer_runs, context.Allocate(DType::kFloat32, dims));
  const auto part = [](const Tensor& tensor, int64_t start, int64_t size) {
    return View(tensor).Slice(kChannelAxis, start, size);
  };
  const auto add = [](Value x, Value y) { return x + y; };

  EAGERD_RETURN_IF_ERROR(context.FillZero(runs));
  EAGERD_RETURN_IF_ERROR(write(part(runs, radius, channels)));
  EAGERD_RETURN_IF_ERROR(context.stream().Copy(part(runs, 0, channels), sums));
  for (int64_t length = 2; length <= window; length *= 2) {
    const int64_t count = dims[kChannelAxis] - length + 1;
    EAGERD_RETURN_IF_ERROR(context.Map(part(longer_runs, 0, count),
                                       {part(runs, 0, count), part(runs, length / 2, count)}, add));
    std::swap(runs, longer_runs);
    if ((window & length) == 0) continue;
    EAGERD_RETURN_IF_ERROR(context.Map(sums, {sums, part(runs, window % length, channels)}, add));
  }
  return sums;
}

StatusOr<Tensor> SumSquares(const KernelContext& context, const Tensor& images) {
  return SumNeighbors(context, [&](const View& terms) {
    return context.Map(terms, {images}, [](Value x) { return x * x; });
  });
}

struct Coefficients {
  explicit Coefficients(const KernelContext& context)
      : bias(context.attr<float>("bias")),
        alpha(context.attr<float>("alpha")),
        beta(context.attr<float>("beta")) {}

  Value Norm(Value squares) const { return squares * alpha + bias; }
  Value Factor(Value squares) const {
    return beta == 0.5 ? Rsqrt(Norm(squares)) : Pow(Norm(squares), -beta);
  }

  double bias, alpha, beta;
};

}  // namespace

Status NormalizeLocalResponse(KernelContext& context) {
  const Coefficients lrn(context);
  EAGERD_ASSIGN_OR_RETURN(const Tensor squares, SumSquares(context, context.input(0)));
  return context.Map(context.output(0), {context.input(0), squares},
                     [&](Value x, Value sum) { return x * lrn.Factor(sum); });
}

Status LocalResponseGradient(KernelContext& context) {
  const Coefficients lrn(context);
  const Tensor &dy = context.input(0), &x = context.input(1), &y = context.input(2);
  EAGERD_ASSIGN_OR_RETURN(const Tensor squares, SumSquares(context, x));
  const auto write_shares = [&](const View& terms) {
    return context.Map(terms, {dy, y, squares}, [&](Value gradient, Value result, Value sum) {
      return gradient * result / lrn.Norm(sum);
    });
  };
  EAGERD_ASSIGN_OR_RETURN(const Tensor shares, SumNeighbors(context, write_shares));
  return context.Map(context.output(0), {dy, x, squares, shares},
                     [&](Value gradient, Value value, Value sum, Value share) {
                       return gradient * lrn.Factor(sum) -
                              value * share * (2 * lrn.alpha * lrn.beta);
                     });
}

}  // namespace eagerd

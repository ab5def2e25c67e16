#include "runtime/kernels/rejection_samplers.h"

#include "absl/functional/function_ref.h"
#include "runtime/core/reals.h"
#include "runtime/kernels/formula.h"
#include "runtime/kernels/special.h"
#include "runtime/kernels/word_reader.h"

namespace eagerd {
namespace {

// How far apart TensorFlow starts the samples of a rejection method, and those of WaitingBinomial.
constexpr uint64_t kCountsPerRejection = 256;
constexpr uint64_t kCountsPerWait = 42;

// The numbers behind one sample. Each count gives two of one kind, of which the later goes first.
class Variates {
 public:
  Variates(const RandomPosition& start, uint64_t skipped_counts) : words_(start, skipped_counts) {}

  double Uniform() {
    if (spare_uniform_) return *std::exchange(spare_uniform_, std::nullopt);
    spare_uniform_ = words_.NextUniform<double>();
    return words_.NextUniform<double>();
  }

  double Normal() {
    if (spare_normal_) return *std::exchange(spare_normal_, std::nullopt);
    const auto [earlier, later] = words_.NextNormals<double>();
    spare_normal_ = earlier;
    return later;
  }

 private:
  WordReader words_;
  std::optional<double> spare_uniform_;
  std::optional<double> spare_normal_;
};

// The method of Marsaglia and Tsang (2000). Its quick test does not involve the concentration, and
// so ends the loop whatever that is.
double Gamma(double concentration, Variates variates) {
  if (concentration == 1) return -std::log1p(-variates.Uniform());
  const bool is_boosted = concentration < 1;
  const double mode = concentration + (is_boosted ? 2.0 / 3 : -1.0 / 3);
  const double spread = 1.0 / 3 / std::sqrt(mode);
  for (;;) {
    const double normal = variates.Normal();
    const double root = 1 + spread * normal;
    if (root <= 0) continue;
    const double cube = root * root * root;
    const double square = normal * normal;
    const double height = variates.Uniform();
    if (height < 1 - 0.0331 * square * square ||
        std::log(height) < square / 2 + mode * (1 - cube + std::log(cube))) {
      return mode * cube * (is_boosted ? std::pow(variates.Uniform(), 1 / concentration) : 1);
    }
  }
}

// For a small mean: counts the geometric waits between successes that fit in the trials.
double WaitingBinomial(double trials, double chance, Variates variates) {
  const double log_failure = std::log1p(-chance);
  double used = 0;
  for (int successes = 0;; ++successes) {
    used += std::ceil(std::log(variates.Uniform()) / log_failure);
    if (used > trials) return successes;
  }
}

// What Stirling's formula lacks of log(k!).
double StirlingError(double k) {
  if (k <= 9) {
    const double next = std::floor(k) + 1;
    return functors::LogGamma(next) - (next - 0.5) * std::log(next) + next -
           std::log(kFullTurn) / 2;
  }
  const double square = (k + 1) * (k + 1);
  return (1.0 / 12 - (1.0 / 360 - 1.0 / 1260 / square) / square) / (k + 1);
}

// The logarithm of how much likelier `k` successes are than the likeliest number of them.
double LogRatioToMode(double trials, double chance, double k) {
  const double odds = chance / (1 - chance);
  const double mode = std::floor((trials + 1) * chance);
  const double beyond_mode = trials - mode + 1;
  const double beyond_k = trials - k + 1;
  return (mode + 0.5) * std::log((mode + 1) / (odds * beyond_mode)) +
         (trials + 1) * std::log(beyond_mode / beyond_k) +
         (k + 0.5) * std::log(odds * beyond_k / (k + 1)) + StirlingError(mode) +
         StirlingError(trials - mode) - StirlingError(k) - StirlingError(trials - k);
}

// For a mean of 10 or more: transformed rejection with a squeeze, after Hörmann (1993). The
// squeeze takes over a quarter of the points, and so ends the loop even for infinite trials.
double RejectionBinomial(double trials, double chance, Variates variates) {
  const double deviation = std::sqrt(trials * chance * (1 - chance));
  const double slope = 1.15 + 2.53 * deviation;
  const double tail = -0.0873 + 0.0248 * slope + 0.01 * chance;
  const double hat_area = (2.83 + 5.1 / slope) * deviation;
  for (;;) {
    const double offset = variates.Uniform() - 0.5;
    const double height = variates.Uniform();
    const double margin = 0.5 - std::abs(offset);
    const double k = std::floor((2 * tail / margin + slope) * offset + (trials * chance + 0.5));
    if (margin >= 0.07 && height <= 0.92 - 4.2 / slope) return k;
    if (k >= 0 && k <= trials &&
        std::log(height * hat_area / (tail / (margin * margin) + slope)) <=
            LogRatioToMode(trials, chance, k)) {
      return k;
    }
  }
}

// `sample` gets the position of a distribution's parameters, and a number for the sample. All the
// samples of one distribution are numbered before those of the next.
Status FillSamples(KernelContext& context, int64_t distributions,
                   absl::FunctionRef<double(int64_t, uint64_t)> sample) {
  PeriodicCheck check(context.caller().cancellation);
  const Tensor& output = context.output(0);
  EAGERD_ASSIGN_OR_RETURN(Tensor drawn,
                          context.AllocateOnHost(DType::kFloat64, output.shape().dims()));
  const auto samples = drawn.elements<double>();
  const int64_t rows = output.num_elements() / distributions;
  for (int64_t i = 0; i < output.num_elements(); ++i) {
    EAGERD_RETURN_IF_ERROR(check.After(1));
    samples[i] = sample(i % distributions, i % distributions * rows + i / distributions);
  }
  EAGERD_ASSIGN_OR_RETURN(drawn, context.ToDevice(drawn));
  return Convert(context, drawn, output);
}

// A copy of a host tensor, broadcast to `dims`.
StatusOr<Tensor> BroadcastOnHost(const KernelContext& context, const Tensor& tensor, DimSpan dims) {
  EAGERD_ASSIGN_OR_RETURN(Tensor broadcast, context.AllocateOnHost(tensor.dtype(), dims));
  EAGERD_RETURN_IF_ERROR(context.host().stream().Copy(tensor, broadcast));
  return broadcast;
}

}  // namespace

Status DrawGamma(KernelContext& context, const RandomPosition& start) {
  const Tensor& concentrations = context.input(context.num_inputs() - 1);
  return FillSamples(context, concentrations.num_elements(), [&](int64_t which, uint64_t number) {
    return Gamma(RealAt(concentrations, which), Variates(start, number * kCountsPerRejection));
  });
}

Status DrawBinomial(KernelContext& context, const RandomPosition& start) {
  Tensor counts = context.input(context.num_inputs() - 2);
  Tensor chances = context.input(context.num_inputs() - 1);
  EAGERD_ASSIGN_OR_RETURN(const Dims dims,
                          BroadcastDims(counts.shape().dims(), chances.shape().dims()));
  EAGERD_ASSIGN_OR_RETURN(counts, BroadcastOnHost(context, counts, dims));
  EAGERD_ASSIGN_OR_RETURN(chances, BroadcastOnHost(context, chances, dims));
  // The least that rounds to 10 in the parameters' type, in which TensorFlow works the mean out.
  const double large_mean = 10 - std::ldexp(4.0, -FractionBits(counts.dtype()));
  const double undefined = kIntegerTypes.contains(context.output_dtype(0)) ? 0 : NAN;
  return FillSamples(context, counts.num_elements(), [&](int64_t which, uint64_t number) {
    const double trials = RealAt(counts, which);
    const double chance = RealAt(chances, which);
    if (trials <= 0 || chance <= 0) return 0.0;
    if (chance >= 1) return trials;
    if (std::isunordered(trials, chance)) return undefined;
    const double rarer = std::min(chance, 1 - chance);
    const double hits =
        trials * rarer >= large_mean
            ? RejectionBinomial(trials, rarer, Variates(start, number * kCountsPerRejection))
            : WaitingBinomial(trials, rarer, Variates(start, number * kCountsPerWait));
    return chance <= 0.5 ? hits : trials - hits;
  });
}

}  // namespace eagerd

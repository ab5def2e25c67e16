#include <algorithm>
#include <numeric>

#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/containers.h"
#include "runtime/kernels/ctc_beam_search.h"
#include "runtime/kernels/sparse_entries.h"

namespace eagerd {
namespace {

// The labels of each sequence's best paths, and their scores, on their way to the outputs.
class Decoded {
 public:
  static StatusOr<Decoded> For(const KernelContext& context) {
    const Shape& logits = context.input(0).shape();
    const int64_t batch = logits.dim(1), paths = context.num_outputs() / 3;
    Decoded decoded;
    EAGERD_ASSIGN_OR_RETURN(decoded.labels_,
                            context.Allocate(DType::kInt64, {paths, batch, logits.dim(0)}));
    EAGERD_ASSIGN_OR_RETURN(decoded.lengths_, NewZeros(context, DType::kInt64, {paths, batch}));
    EAGERD_ASSIGN_OR_RETURN(decoded.scores_,
                            NewZeros(context, context.input(0).dtype(), {batch, paths}));
    return decoded;
  }

  int paths() const { return static_cast<int>(labels_.shape().dim(0)); }
  int64_t batch() const { return labels_.shape().dim(1); }

  // At most one for each step.
  void Append(int path, int64_t sequence, int64_t label) const {
    LabelsOf(path, sequence)[LengthsOf(path)[sequence]++] = label;
  }
  template <typename T>
  T& score(int path, int64_t sequence) const {
    return scores_.elements<T>()[sequence * paths() + path];
  }

  Status SetOutputs(KernelContext& context) const {
    for (int path = 0; path < paths(); ++path) EAGERD_RETURN_IF_ERROR(SetOutputs(context, path));
    context.SetOutput(3 * paths(), scores_);
    return OkStatus();
  }

 private:
  int64_t* LabelsOf(int path, int64_t sequence) const {
    return &labels_.elements<int64_t>()[(path * batch() + sequence) * labels_.shape().dim(2)];
  }
  absl::Span<int64_t> LengthsOf(int path) const {
    return lengths_.elements<int64_t>().subspan(path * batch(), batch());
  }

  Status SetOutputs(KernelContext& context, int path) const {
    const DimSpan lengths = LengthsOf(path);
    const int64_t count = std::accumulate(lengths.begin(), lengths.end(), int64_t{0});
    EAGERD_ASSIGN_OR_RETURN(Tensor indices, context.Allocate(DType::kInt64, {count, 2}));
    EAGERD_ASSIGN_OR_RETURN(Tensor labels, context.Allocate(DType::kInt64, {count}));
    int64_t* index = indices.elements<int64_t>().data();
    int64_t* label = labels.elements<int64_t>().data();
    for (int64_t sequence = 0; sequence < batch(); ++sequence) {
      label = std::copy_n(LabelsOf(path, sequence), lengths[sequence], label);
      for (int64_t i = 0; i < lengths[sequence]; ++i) {
        *index++ = sequence;
        *index++ = i;
      }
    }
    context.SetOutput(path, std::move(indices));
    context.SetOutput(paths() + path, std::move(labels));
    return OutputDims(context, 2 * paths() + path, {batch(), std::ranges::max(lengths)});
  }

  Tensor labels_, lengths_, scores_;
};

template <typename T>
absl::Span<const T> LogitsAt(const KernelContext& context, int64_t step, int64_t sequence) {
  const Shape& shape = context.input(0).shape();
  return context.input(0).elements<T>().subspan((step * shape.dim(1) + sequence) * shape.dim(2),
                                                shape.dim(2));
}

// The score is minus the sum of the largest logits.
template <typename T>
Status DecodeGreedily(const KernelContext& context, int64_t sequence, const Decoded& decoded) {
  const bool merges = context.attr<bool>("merge_repeated");
  const int64_t classes = context.input(0).shape().dim(2);
  const int64_t blank = (context.attr<int64_t>("blank_index") + classes) % classes;
  int64_t previous = blank;
  for (int64_t step = 0; step < context.input(1).IntAt(sequence); ++step) {
    const auto logits = LogitsAt<T>(context, step, sequence);
    const int64_t label = std::ranges::max_element(logits) - logits.begin();
    decoded.score<T>(0, sequence) -= logits[label];
    if (label != blank && !(merges && label == previous)) decoded.Append(0, sequence, label);
    previous = label;
  }
  return OkStatus();
}

template <typename T>
Status SearchBeam(const KernelContext& context, int64_t sequence, const Decoded& decoded) {
  CtcBeamSearch<T> search(context.attr<int64_t>("beam_width"), context.FreeHostBytes(),
                          context.caller().cancellation);
  for (int64_t step = 0; step < context.input(1).IntAt(sequence); ++step) {
    EAGERD_RETURN_IF_ERROR(search.Advance(LogitsAt<T>(context, step, sequence)));
  }
  if (search.size() < decoded.paths()) {
    return InvalidArgument("sequence ", sequence, " has only ", search.size(), " paths, not ",
                           decoded.paths());
  }
  for (int path = 0; path < decoded.paths(); ++path) {
    std::vector<int64_t> labels = search.Labels(path);
    if (context.attr<bool>("merge_repeated")) {
      labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
    }
    for (const int64_t label : labels) decoded.Append(path, sequence, label);
    decoded.score<T>(path, sequence) = search.LogProbability(path);
  }
  return OkStatus();
}

template <auto kForFloat, auto kForDouble>
Status Decode(KernelContext& context) {
  const auto decode = context.input(0).dtype() == DType::kFloat32 ? kForFloat : kForDouble;
  EAGERD_ASSIGN_OR_RETURN(const Decoded decoded, Decoded::For(context));
  for (int64_t sequence = 0; sequence < decoded.batch(); ++sequence) {
    EAGERD_RETURN_IF_ERROR(decode(context, sequence, decoded));
  }
  return decoded.SetOutputs(context);
}

}  // namespace

void RegisterCtcKernels(KernelRegistry& kernels) {
  kernels.Add("CTCGreedyDecoder", Decode<DecodeGreedily<float>, DecodeGreedily<double>>)
      .HostOnly()
      .SetsOwnOutputs();
  kernels.Add("CTCBeamSearchDecoder", Decode<SearchBeam<float>, SearchBeam<double>>)
      .HostOnly()
      .SetsOwnOutputs();
}

}  // namespace eagerd

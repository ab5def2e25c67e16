#include "runtime/kernels/ctc_beam_search.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace eagerd {
namespace {

// What a path or a prefix takes, with the spare room of the containers that it is in.
constexpr size_t kBytesPerItem = 256;

template <typename T>
constexpr T kImpossible = -std::numeric_limits<T>::infinity();

// log(exp(a) + exp(b)). TensorFlow works out the smaller term's share in float32 for both types.
template <typename T>
T LogAdd(T a, T b) {
  if (a < b) std::swap(a, b);
  return b == kImpossible<T> ? a : a + std::log1p(std::exp(static_cast<float>(b - a)));
}

template <typename T>
T LogSumExp(absl::Span<const T> logits) {
  const T largest = *std::ranges::max_element(logits);
  T sum = 0;
  for (const T logit : logits) sum += std::exp(logit - largest);
  return largest + std::log(sum);
}

}  // namespace

template <typename T>
CtcBeamSearch<T>::CtcBeamSearch(int64_t width, size_t byte_limit, const Cancellation& cancellation)
    : width_(width),
      item_limit_(byte_limit / kBytesPerItem),
      cancellation_(cancellation),
      prefixes_{{kNone, kNone, 0}},
      beam_{{0, kNone, kNone, 0, kImpossible<T>, 0}} {}

// NaN ranks last, so that the order is strict.
template <typename T>
bool CtcBeamSearch<T>::IsBetter(const Path& a, const Path& b) {
  const auto score = [](T total) { return std::isnan(total) ? kImpossible<T> : total; };
  return score(a.total) != score(b.total) ? score(a.total) > score(b.total) : a.arrival < b.arrival;
}

// The same label twice in a row counts once, unless a blank lies between.
template <typename T>
T CtcBeamSearch<T>::Before(const Path& path, int64_t label) {
  return label == path.label ? path.after_blank : path.total;
}

template <typename T>
bool CtcBeamSearch<T>::Admits(T total) const {
  return total > kImpossible<T> && (next_.size() < width_ || total > next_.front().total);
}

template <typename T>
void CtcBeamSearch<T>::Admit(Path path) {
  if (next_.size() == width_) {
    std::ranges::pop_heap(next_, IsBetter);
    if (next_.back().prefix != kNone) fates_[next_.back().arrival].is_pushed_out = true;
    next_.pop_back();
  }
  path.arrival = arrivals_++;
  next_.push_back(path);
  std::ranges::push_heap(next_, IsBetter);
}

// The ways in which the step ends with the same labels as a path of the beam.
template <typename T>
void CtcBeamSearch<T>::Continue(int64_t rank, absl::Span<const T> logits, T normalizer) {
  Path path = beam_[rank];
  if (path.parent != kNone) {
    if (const int64_t parent = prefixes_[path.parent].rank; parent != kNone) {
      path.after_label = LogAdd(path.after_label, Before(beam_[parent], path.label));
      fates_[rank].next_sibling = std::exchange(fates_[parent].first_child, rank);
    }
    path.after_label += logits[path.label] - normalizer;
  }
  path.after_blank = path.total + logits.back() - normalizer;
  path.total = LogAdd(path.after_blank, path.after_label);
  Admit(path);
}

// Offers each path that is one label longer, and is not in the beam already.
template <typename T>
void CtcBeamSearch<T>::Grow(int64_t rank, absl::Span<const T> logits, T normalizer) {
  const Path& path = beam_[rank];
  for (int64_t child = fates_[rank].first_child; child != kNone;
       child = fates_[child].next_sibling) {
    child_by_label_[beam_[child].label] = child;
  }
  for (int64_t label = 0; label + 1 < logits.size(); ++label) {
    if (const int64_t child = std::exchange(child_by_label_[label], kNone); child != kNone) {
      // As in TensorFlow, a path that is out of the beam by its parent's turn loses its own turn.
      fates_[child].may_grow = !fates_[child].is_pushed_out;
      continue;
    }
    const T total = logits[label] - normalizer + Before(path, label);
    if (Admits(total)) Admit({kNone, path.prefix, label, kImpossible<T>, total, total});
  }
}

template <typename T>
void CtcBeamSearch<T>::EndStep() {
  for (const Path& path : beam_) prefixes_[path.prefix].rank = kNone;
  beam_.swap(next_);
  std::ranges::sort_heap(beam_, IsBetter);
  for (int64_t rank = 0; rank < size(); ++rank) {
    Path& path = beam_[rank];
    if (path.prefix == kNone) {
      const auto [known, is_new] =
          prefix_by_parent_and_label_.try_emplace({path.parent, path.label}, prefixes_.size());
      if (is_new) prefixes_.push_back({path.parent, path.label});
      path.prefix = known->second;
    }
    prefixes_[path.prefix].rank = rank;
  }
}

template <typename T>
Status CtcBeamSearch<T>::Advance(absl::Span<const T> logits) {
  EAGERD_RETURN_IF_ERROR(cancellation_.Check());
  next_.clear();
  fates_.assign(beam_.size(), Fate());
  child_by_label_.resize(logits.size(), kNone);
  arrivals_ = 0;
  const T normalizer = LogSumExp(logits);
  for (int64_t rank = 0; rank < size(); ++rank) Continue(rank, logits, normalizer);
  for (int64_t rank = 0; rank < size(); ++rank) {
    // No longer path is likelier than this one was.
    if (!fates_[rank].may_grow || !Admits(beam_[rank].total)) continue;
    EAGERD_RETURN_IF_ERROR(cancellation_.Check());
    const size_t most_paths = std::min<size_t>(width_, next_.size() + logits.size());
    if (prefixes_.size() + most_paths > item_limit_) {
      return ResourceExhausted("a beam of width ", width_, " does not fit in the free host memory");
    }
    Grow(rank, logits, normalizer);
  }
  EndStep();
  return OkStatus();
}

template <typename T>
std::vector<int64_t> CtcBeamSearch<T>::Labels(int64_t rank) const {
  std::vector<int64_t> labels;
  for (int64_t node = beam_[rank].prefix; node != 0; node = prefixes_[node].parent) {
    labels.push_back(prefixes_[node].label);
  }
  std::ranges::reverse(labels);
  return labels;
}

template class CtcBeamSearch<float>;
template class CtcBeamSearch<double>;

}  // namespace eagerd

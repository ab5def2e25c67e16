// Prefix beam search over the logits of one sequence, whose last class is the blank.
#pragma once

#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "runtime/core/cancellation.h"

namespace eagerd {

// T is float or double.
template <typename T>
class CtcBeamSearch {
 public:
  // A search that would take more than `byte_limit` fails.
  CtcBeamSearch(int64_t width, size_t byte_limit, const Cancellation& cancellation);

  Status Advance(absl::Span<const T> logits);

  // The paths in the beam, ranked from the likeliest.
  int64_t size() const { return static_cast<int64_t>(beam_.size()); }
  T LogProbability(int64_t rank) const { return beam_[rank].total; }
  std::vector<int64_t> Labels(int64_t rank) const;

 private:
  static constexpr int64_t kNone = -1;

  // A node of the tree of all label sequences that have been in the beam.
  struct Prefix {
    int64_t parent;
    int64_t label;
    int64_t rank = kNone;  // In the beam.
  };

  struct Path {
    int64_t prefix;  // kNone until the step that found it ends.
    int64_t parent;
    int64_t label;
    // Logarithms of the probabilities that the last step was a blank, a label, or either.
    T after_blank, after_label, total;
    // Among the paths of a step. Those that were in the beam before come first, by their rank.
    int64_t arrival = 0;
  };

  // What one step knows of a path that was in the beam before it.
  struct Fate {
    int64_t first_child = kNone;  // By rank: the paths that are one label longer.
    int64_t next_sibling = kNone;
    bool is_pushed_out = false;
    bool may_grow = true;
  };

  static bool IsBetter(const Path& a, const Path& b);
  // The part of a path's probability from which `label` makes it longer.
  static T Before(const Path& path, int64_t label);
  bool Admits(T total) const;
  void Admit(Path path);
  void Continue(int64_t rank, absl::Span<const T> logits, T normalizer);
  void Grow(int64_t rank, absl::Span<const T> logits, T normalizer);
  void EndStep();

  const int64_t width_;
  const size_t item_limit_;
  const Cancellation& cancellation_;
  std::vector<Prefix> prefixes_;
  absl::flat_hash_map<std::pair<int64_t, int64_t>, int64_t> prefix_by_parent_and_label_;
  std::vector<Path> beam_;

  // Of the step that is under way.
  std::vector<Path> next_;  // A heap with the worst on top.
  std::vector<Fate> fates_;
  std::vector<int64_t> child_by_label_;
  int64_t arrivals_ = 0;
};

}  // namespace eagerd

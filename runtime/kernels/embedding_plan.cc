#include "runtime/kernels/embedding_plan.h"

#include <algorithm>
#include <numeric>

#include "absl/container/flat_hash_map.h"
#include "eagerd/eagerd.h"
#include "runtime/core/memory_charge.h"
#include "runtime/kernels/sharding.h"
#include "runtime/ops/embedding_steps.h"
#include "runtime/ops/frontend_attributes.h"

namespace eagerd {
namespace {

constexpr int64_t kPadding = -1;
constexpr int64_t kBlocks = 16;
// In a hash map that is at its emptiest.
constexpr size_t kMostBytesPerId = 40;

StatusOr<Sharding> CheckVariables(const KernelContext& context, ShardingStrategy strategy) {
  std::vector<Dims> shards(context.attr<int64_t>("N"));
  int input = 1;
  for (Dims& dims : shards) dims = context.input(input++).ToInts();
  EAGERD_ASSIGN_OR_RETURN(const Sharding sharding, Sharding::Of(strategy, shards));
  for (int64_t shard = 0; shard < context.attr<int64_t>("M"); ++shard) {
    if (const Dims dims = context.input(input++).ToInts(); dims != shards[shard]) {
      return InvalidArgument("accumulator ", shard, " has shape ", DimsToString(dims),
                             ", but its shard has shape ", DimsToString(shards[shard]));
    }
  }
  return sharding;
}

// What one shard is asked for.
struct Demand {
  int64_t ids = 0;  // An id that a sample repeats counts once.
  int64_t rows = 0;
};

Status CheckLimits(absl::Span<const Demand> demands, const FrontendAttributes& attributes) {
  const std::optional<int64_t>& most_ids = attributes.max_ids_per_partition;
  const std::optional<int64_t>& most_rows = attributes.max_unique_ids_per_partition;
  for (size_t shard = 0; shard < demands.size(); ++shard) {
    if (most_ids && demands[shard].ids > *most_ids) {
      return InvalidArgument("partition ", shard, " gets ", demands[shard].ids,
                             " ids, but '" EAGERD_XLA_MAX_IDS_PER_PARTITION "' is ", *most_ids);
    }
    if (most_rows && demands[shard].rows > *most_rows) {
      return InvalidArgument("partition ", shard, " gets ", demands[shard].rows,
                             " unique ids, but '" EAGERD_XLA_MAX_UNIQUE_IDS_PER_PARTITION "' is ",
                             *most_rows);
    }
  }
  return OkStatus();
}

class Planner {
 public:
  static StatusOr<Planner> For(KernelContext& context) {
    FrontendAttributes attributes = FrontendAttributes::Of(context.op());
    EAGERD_ASSIGN_OR_RETURN(const Sharding sharding,
                            CheckVariables(context, attributes.sharding_strategy));
    Planner planner(context, std::move(attributes), sharding);
    EAGERD_RETURN_IF_ERROR(planner.CheckIds());
    return planner;
  }

  Status PlanUpdate() {
    EAGERD_RETURN_IF_ERROR(FindDistinctIds());
    return ListRows();
  }

  Status PlanLookup() {
    // A sum of values cannot be quantized afterwards.
    const int64_t most = attributes_.quantization ? used_ : MostRowsWorthSending();
    const bool has_limits =
        attributes_.max_ids_per_partition || attributes_.max_unique_ids_per_partition;
    if (!has_limits && SurelyHasMoreDistinctIdsThan(most)) return AskForSums();
    EAGERD_RETURN_IF_ERROR(FindDistinctIds());
    if (distinct_ > most) return AskForSums();
    EAGERD_RETURN_IF_ERROR(ListRows());
    return AskForRows();
  }

 private:
  Planner(KernelContext& context, FrontendAttributes attributes, const Sharding& sharding)
      : context_(context),
        attributes_(std::move(attributes)),
        sharding_(sharding),
        ids_(context.input(0)),
        samples_(ids_.shape().dim(0)),
        per_sample_(ids_.shape().dim(1)),
        width_(context.input(1).IntAt(1)),
        shards_(context.attr<int64_t>("N")),
        demands_(shards_) {}

  int GainsOutput(int shard) const { return kPlanRows + shards_ + shard; }
  int SegmentsOutput(int shard) const { return kPlanRows + 2 * shards_ + shard; }
  int WeightsOutput() const { return kPlanRows + 3 * shards_; }
  const Tensor& weights() const { return context_.input(context_.num_inputs() - 1); }

  template <typename T>
  StatusOr<absl::Span<T>> NewOutput(int output, DimSpan dims) {
    EAGERD_ASSIGN_OR_RETURN(const Tensor tensor,
                            context_.AllocateOnHost(context_.output_dtype(output), dims));
    context_.SetOutput(output, tensor);
    return tensor.elements<T>();
  }

  Status SetTotals(int64_t rows) {
    EAGERD_ASSIGN_OR_RETURN(Tensor width, Tensor::FromInts(DType::kInt64, {}, {width_}));
    EAGERD_ASSIGN_OR_RETURN(Tensor totals, Tensor::FromInts(DType::kInt64, {2}, {used_, rows}));
    context_.SetOutput(kPlanWidth, std::move(width));
    context_.SetOutput(kPlanTotals, std::move(totals));
    return OkStatus();
  }

  // Calls visit(sample, position, id) for each id that is not padding, while that returns true.
  template <typename Visit>
  void ForEachId(int64_t first_sample, int64_t end_sample, Visit visit) const {
    const void* const ids = ids_.data();
    const bool is_wide = ids_.dtype() == DType::kInt64;
    const int64_t pad_value = attributes_.pad_value;
    const int64_t per_sample = per_sample_;
    for (int64_t sample = first_sample; per_sample > 0 && sample < end_sample; ++sample) {
      for (int64_t i = sample * per_sample; i < (sample + 1) * per_sample; ++i) {
        const int64_t id =
            is_wide ? static_cast<const int64_t*>(ids)[i] : static_cast<const int32_t*>(ids)[i];
        if (id != pad_value && !visit(sample, i, id)) return;
      }
    }
  }
  template <typename Visit>
  void ForEachId(Visit visit) const {
    ForEachId(0, samples_, visit);
  }

  // Calls visit(block, sample, position, place) for those ids. Blocks of samples may run at once.
  template <typename Visit>
  void ForEachPlace(Visit visit) const {
    constexpr double kNanosecondsPerId = 4;
    const auto visit_blocks = [&](int64_t begin, int64_t end) {
      const Sharding sharding = sharding_;  // Which no store can then be taken to change.
      for (int64_t block = begin; block < end; ++block) {
        ForEachId(samples_ * block / kBlocks, samples_ * (block + 1) / kBlocks,
                  [&](int64_t sample, int64_t i, int64_t id) {
                    visit(block, sample, i, sharding.Locate(id));
                    return true;
                  });
      }
    };
    context_.stream().LoopOnHost(kBlocks, kNanosecondsPerId * static_cast<double>(used_),
                                 visit_blocks);
  }

  Status CheckIds() {
    Status status;
    int64_t used = 0;
    ForEachId([&](int64_t sample, int64_t i, int64_t id) {
      ++used;
      if (id >= 0 && id < sharding_.rows()) return true;
      status = InvalidArgument("ids[", sample, ",", i % per_sample_, "] is ", id,
                               ", which is neither in [0, ", sharding_.rows(),
                               ") nor the pad value, ", attributes_.pad_value);
      return false;
    });
    used_ = used;
    return status;
  }

  // With more distinct rows than this, it is less to send each id to its shard, and sums back.
  int64_t MostRowsWorthSending() const {
    constexpr double kBytesPerId = 2 * sizeof(int64_t) + sizeof(float);
    const double row_bytes = static_cast<double>(width_) * sizeof(float);
    const auto ids = static_cast<double>(used_);
    const double bytes = ids * kBytesPerId + static_cast<double>(samples_) * shards_ * row_bytes;
    const double rows =
        std::max(bytes / (kBytesPerId + row_bytes), static_cast<double>(samples_) * shards_);
    return rows < ids ? static_cast<int64_t>(rows) : used_;
  }

  // Ids with different hashes are distinct, and bits are far quicker to count than a set.
  bool SurelyHasMoreDistinctIdsThan(int64_t count) const {
    if (count >= std::min(used_, sharding_.rows())) return false;
    const int hash_bits = std::bit_width(static_cast<uint64_t>(count)) + 3;
    std::vector<bool> is_seen(uint64_t{1} << hash_bits);
    ForEachId([&](int64_t /*sample*/, int64_t /*i*/, int64_t id) {
      constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
      auto bit = is_seen[id * kGoldenRatio >> (64 - hash_bits)];
      count -= bit ? 0 : 1;
      bit = true;
      return count >= 0;
    });
    return count < 0;
  }

  // Counts the demands, and sets each slot to the position at which its id first occurs.
  Status FindDistinctIds() {
    const int64_t capacity = std::min(used_, sharding_.rows());
    MemoryCharge charge(context_.host().allocator());
    EAGERD_RETURN_IF_ERROR(
        charge.SetRoughly(capacity * kMostBytesPerId, "a table of the batch's ids"));
    absl::flat_hash_map<int64_t, int64_t> firsts;
    firsts.reserve(capacity);
    EAGERD_ASSIGN_OR_RETURN(slots_, NewOutput<int64_t>(kPlanSlots, ids_.shape().dims()));
    std::ranges::fill(slots_, kPadding);
    EAGERD_ASSIGN_OR_RETURN(const Tensor scratch,
                            context_.AllocateOnHost(DType::kInt64, ids_.shape().dims()));
    const absl::Span<int64_t> last_samples = scratch.elements<int64_t>();  // By first occurrence.
    ForEachId([&](int64_t sample, int64_t i, int64_t id) {
      Demand& demand = demands_[sharding_.Locate(id).shard];
      if (const auto [first, is_new] = firsts.try_emplace(id, i); !is_new) {
        slots_[i] = first->second;
        if (std::exchange(last_samples[first->second], sample) != sample) ++demand.ids;
        return true;
      }
      slots_[i] = i;
      last_samples[i] = sample;
      ++demand.ids;
      ++demand.rows;
      return true;
    });
    distinct_ = std::ssize(firsts);
    return CheckLimits(demands_, attributes_);
  }

  // Lists the distinct rows, and turns the slots into places in those lists. Rows are in the order
  // in which they first occur, so that later steps pass through them almost in sequence.
  Status ListRows() {
    struct Cursor {
      int64_t* row;
      int64_t slot;
    };
    std::vector<Cursor> cursors(shards_);
    int64_t first_slot = 0;
    for (int shard = 0; shard < shards_; ++shard) {
      EAGERD_ASSIGN_OR_RETURN(const auto rows,
                              NewOutput<int64_t>(kPlanRows + shard, {demands_[shard].rows}));
      cursors[shard] = {rows.data(), first_slot};
      first_slot += demands_[shard].rows;
    }
    ForEachId([&](int64_t /*sample*/, int64_t i, int64_t id) {
      if (slots_[i] != i) {
        slots_[i] = slots_[slots_[i]];
        return true;
      }
      const Sharding::Place place = sharding_.Locate(id);
      *cursors[place.shard].row++ = place.row;
      slots_[i] = cursors[place.shard].slot++;
      return true;
    });
    return SetTotals(distinct_);
  }

  // Each listed row is a segment of its own.
  Status AskForRows() {
    for (int shard = 0; shard < shards_; ++shard) {
      const int64_t rows = demands_[shard].rows;
      EAGERD_ASSIGN_OR_RETURN(const auto gains, NewOutput<float>(GainsOutput(shard), {rows, 1}));
      EAGERD_ASSIGN_OR_RETURN(const auto segments,
                              NewOutput<int64_t>(SegmentsOutput(shard), {rows}));
      std::ranges::fill(gains, 1.0F);
      std::iota(segments.begin(), segments.end(), int64_t{0});
    }
    context_.SetOutput(WeightsOutput(), weights());
    return OkStatus();
  }

  // A shard's segments are the samples, and a sample has a slot for each shard.
  Status AskForSums() {
    // For each block and shard: first how many ids it has, and then where the next one goes.
    const int64_t stride = shards_ + 16;  // Two threads' counts are in different cache lines.
    std::vector<int64_t> cursors(kBlocks * stride);
    ForEachPlace([counts = cursors.data(), stride](int64_t block, int64_t /*sample*/, int64_t /*i*/,
                                                   Sharding::Place place) {
      ++counts[block * stride + place.shard];
    });
    struct Request {
      absl::Span<int64_t> rows, segments;
      absl::Span<float> gains;
    };
    std::vector<Request> requests(shards_);
    for (int shard = 0; shard < shards_; ++shard) {
      int64_t ids = 0;
      for (int64_t block = 0; block < kBlocks; ++block) {
        const int64_t in_block = std::exchange(cursors[block * stride + shard], ids);
        ids += in_block;
      }
      Request& request = requests[shard];
      EAGERD_ASSIGN_OR_RETURN(request.rows, NewOutput<int64_t>(kPlanRows + shard, {ids}));
      EAGERD_ASSIGN_OR_RETURN(request.segments, NewOutput<int64_t>(SegmentsOutput(shard), {ids}));
      EAGERD_ASSIGN_OR_RETURN(request.gains, NewOutput<float>(GainsOutput(shard), {ids, 1}));
    }
    const auto gains = weights().elements<const float>();
    ForEachPlace([&, stride](int64_t block, int64_t sample, int64_t i, Sharding::Place place) {
      const int64_t next = cursors[block * stride + place.shard]++;
      const Request& request = requests[place.shard];
      request.rows[next] = place.row;
      request.segments[next] = sample;
      request.gains[next] = gains[i];
    });

    EAGERD_ASSIGN_OR_RETURN(slots_, NewOutput<int64_t>(kPlanSlots, {samples_, shards_}));
    EAGERD_ASSIGN_OR_RETURN(const auto ones,
                            NewOutput<float>(WeightsOutput(), {samples_, shards_}));
    std::ranges::fill(slots_, kPadding);
    std::ranges::fill(ones, 1.0F);
    int64_t sums = 0;
    for (int shard = 0; shard < shards_; ++shard) {
      const absl::Span<int64_t> segments = requests[shard].segments;
      for (int64_t sample = 0; !segments.empty() && sample <= segments.back(); ++sample) {
        slots_[sample * shards_ + shard] = sums++;
      }
    }
    return SetTotals(sums);
  }

  KernelContext& context_;
  FrontendAttributes attributes_;
  Sharding sharding_;
  const Tensor& ids_;
  int64_t samples_;
  int64_t per_sample_;
  int64_t width_;
  int shards_;
  std::vector<Demand> demands_;
  absl::Span<int64_t> slots_;  // The output.
  int64_t used_ = 0;           // Ids that are not padding.
  int64_t distinct_ = 0;
};

}  // namespace

Status PlanEmbeddingLookup(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(Planner planner, Planner::For(context));
  return planner.PlanLookup();
}

Status PlanEmbeddingUpdate(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(Planner planner, Planner::For(context));
  return planner.PlanUpdate();
}

}  // namespace eagerd

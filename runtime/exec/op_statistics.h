// How many ops a session has run, and how long they took.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <random>

#include "runtime/core/tensor.h"
#include "runtime/ops/bound_op.h"

namespace eagerd {

struct OpTotals {
  using Duration = std::chrono::nanoseconds;

  // The name under which all calls of a client's functions count, so that no name is a client's.
  static constexpr std::string_view kFunction = "(function)";
  // The upper ends of the latency buckets, in microseconds. A last bucket takes the rest.
  static constexpr auto kBucketMicros =
      std::to_array<int64_t>({1, 3, 10, 30, 100, 300, 1'000, 3'000, 10'000, 30'000, 100'000,
                              300'000, 1'000'000, 3'000'000, 10'000'000, 30'000'000});

  struct Op {
    uint64_t count = 0;
    Duration time{};
  };

  void Add(const OpTotals& other);
  Op Sum() const;

  std::map<std::string_view, Op> ops;  // The names last as long as the process.
  std::array<uint64_t, kBucketMicros.size() + 1> latencies = {};
  std::map<absl::StatusCode, uint64_t> failures;
};

class OpStatistics;

// Counts one kind of op for the one thread that runs a session's eager ops. Reading the clock would
// add a tenth to a small op, so only a random few are timed, and each stands for those since the
// last.
class OpMeter {
 public:
  using Clock = std::chrono::steady_clock;

  struct Run {
    Clock::time_point start;
    bool is_timed = false;
    bool is_sample = false;
  };

  // An op with such an input may take any time, and so is always timed.
  static bool IsLarge(const Tensor& input) { return input.num_elements() >= 16384; }

  OpMeter(OpStatistics& statistics, std::string_view name) : statistics_(statistics), name_(name) {}

  // A run that is never ended is not counted.
  Run Begin(bool must_time) {
    if (!must_time && --countdown_ > 0) return {};
    return {Clock::now(), /*is_timed=*/true, /*is_sample=*/!must_time};
  }
  void End(const Run& run) {
    Count();
    if (run.is_timed) Record(run);
  }
  // For an op whose time counts as another's.
  void Count() { count_.store(count() + 1, std::memory_order_relaxed); }
  // Thread-safe.
  uint64_t count() const { return count_.load(std::memory_order_relaxed); }

 private:
  void Record(const Run& run);

  OpStatistics& statistics_;
  const std::string_view name_;
  std::atomic<uint64_t> count_ = 0;
  int interval_ = 1;  // From the last sample to the next.
  int countdown_ = 1;
  OpTotals::Duration last_quick_{};
  std::minstd_rand random_;
};

// Thread-safe.
class OpStatistics {
 public:
  // It lives as long as this does.
  OpMeter& MeterFor(const BoundOp& op);
  // For an op that any thread has run, and timed.
  void Count(const BoundOp& op, OpTotals::Duration time);
  // For work that is no op. `name` must last as long as the process.
  void Count(std::string_view name, OpTotals::Duration time);
  void CountFailure(const Status& failure);

  OpTotals Totals() const;

 private:
  friend class OpMeter;

  // Needs mutex_.
  void AddTime(std::string_view name, OpTotals::Duration time, int runs);

  mutable std::mutex mutex_;
  std::map<std::string_view, OpMeter> meters_;
  OpTotals totals_;  // All but the meters' counts.
};

}  // namespace eagerd

#include "runtime/exec/op_statistics.h"

#include <algorithm>

#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

constexpr int kMeanSampleInterval = 64;
// A sample as slow as this stands for itself alone, or one interruption would count many times.
constexpr std::chrono::microseconds kSlow(50);

std::string_view LastingName(const BoundOp& op) {
  const OpSchema* builtin = OpRegistry::Global().Find(op.name());
  return builtin != nullptr ? std::string_view(builtin->name) : OpTotals::kFunction;
}

}  // namespace

void OpTotals::Add(const OpTotals& other) {
  for (const auto& [name, op] : other.ops) {
    Op& sum = ops[name];
    sum.count += op.count;
    sum.time += op.time;
  }
  for (size_t i = 0; i < latencies.size(); ++i) latencies[i] += other.latencies[i];
  for (const auto& [code, count] : other.failures) failures[code] += count;
}

OpTotals::Op OpTotals::Sum() const {
  Op sum;
  for (const auto& [name, op] : ops) {
    sum.count += op.count;
    sum.time += op.time;
  }
  return sum;
}

void OpMeter::Record(const Run& run) {
  const OpTotals::Duration time = Clock::now() - run.start;
  const std::lock_guard lock(statistics_.mutex_);
  statistics_.AddTime(name_, time, 1);
  if (!run.is_sample) return;
  const bool is_slow = time >= kSlow;
  if (!is_slow) last_quick_ = time;
  statistics_.AddTime(name_, last_quick_, interval_ - 1);
  // A fixed interval could keep meeting the same op of a loop.
  interval_ = is_slow ? 1 : 1 + static_cast<int>(random_() % (2 * kMeanSampleInterval - 1));
  countdown_ = interval_;
}

OpMeter& OpStatistics::MeterFor(const BoundOp& op) {
  const std::string_view name = LastingName(op);
  const std::lock_guard lock(mutex_);
  return meters_.try_emplace(name, *this, name).first->second;
}

void OpStatistics::Count(const BoundOp& op, OpTotals::Duration time) {
  Count(LastingName(op), time);
}

void OpStatistics::Count(std::string_view name, OpTotals::Duration time) {
  const std::lock_guard lock(mutex_);
  ++totals_.ops[name].count;
  AddTime(name, time, 1);
}

void OpStatistics::CountFailure(const Status& failure) {
  const std::lock_guard lock(mutex_);
  ++totals_.failures[failure.code()];
}

OpTotals OpStatistics::Totals() const {
  const std::lock_guard lock(mutex_);
  OpTotals totals = totals_;
  for (const auto& [name, meter] : meters_) totals.ops[name].count += meter.count();
  return totals;
}

void OpStatistics::AddTime(std::string_view name, OpTotals::Duration time, int runs) {
  totals_.ops[name].time += time * runs;
  const auto* bucket = std::ranges::lower_bound(
      OpTotals::kBucketMicros, std::chrono::ceil<std::chrono::microseconds>(time).count());
  totals_.latencies[bucket - OpTotals::kBucketMicros.begin()] += runs;
}

}  // namespace eagerd

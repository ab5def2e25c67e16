#include "server/pjrt/host/outcomes.h"

#include <algorithm>

namespace eagerd::pjrt {

void Outcomes::Add(uint64_t id, const Status& status, std::string content) {
  const std::lock_guard lock(mutex_);
  pb::Outcome& outcome = Append(id, status);
  if (status.ok()) outcome.set_content(std::move(content));
}

void Outcomes::AddProgram(uint64_t id, const Status& status, Clock::time_point launched) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point start = std::max(launched, last_program_end_);
  last_program_end_ = Clock::now();
  Append(id, status).set_busy_nanos(std::chrono::nanoseconds(last_program_end_ - start).count());
}

pb::Outcome& Outcomes::Append(uint64_t id, const Status& status) {
  pb::Outcome& outcome = outcomes_.emplace_back();
  outcome.set_id(id);
  SetStatus(status, outcome);
  if (std::ranges::binary_search(awaited_, id)) {
    awaited_.clear();
    awaited_ended_.notify_one();
  }
  return outcome;
}

void Outcomes::Take(const pb::Poll& poll, pb::Reply& reply) {
  std::unique_lock lock(mutex_);
  awaited_.assign(poll.awaited().begin(), poll.awaited().end());
  std::ranges::sort(awaited_);
  const auto is_awaited = [this](const pb::Outcome& outcome) {
    return std::ranges::binary_search(awaited_, outcome.id());
  };
  if (std::ranges::none_of(outcomes_, is_awaited)) {
    awaited_ended_.wait_for(lock, std::chrono::microseconds(poll.timeout_micros()),
                            [this] { return awaited_.empty(); });
  }
  awaited_.clear();
  for (size_t bytes = 0; !outcomes_.empty() && bytes < kMaxOutcomeBytes; outcomes_.pop_front()) {
    bytes += outcomes_.front().ByteSizeLong();
    *reply.add_outcomes() = std::move(outcomes_.front());
  }
}

}  // namespace eagerd::pjrt

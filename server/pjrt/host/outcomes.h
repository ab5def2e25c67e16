// The events that have ended, and that the daemon has not yet taken.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "wire/pjrt/messages.h"

namespace eagerd::pjrt {

// Thread-safe.
class Outcomes {
 public:
  using Clock = std::chrono::steady_clock;

  void Add(uint64_t id, const Status& status, std::string content = {});
  // A program counts as busy from its launch, or from the end of the one before if that is later.
  void AddProgram(uint64_t id, const Status& status, Clock::time_point launched);
  // For one thread at a time.
  void Take(const pb::Poll& poll, pb::Reply& reply);

 private:
  // Needs mutex_.
  pb::Outcome& Append(uint64_t id, const Status& status);

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable awaited_ended_;
  std::deque<pb::Outcome> outcomes_;
  std::vector<uint64_t> awaited_;  // Sorted. Empty unless Take waits.
  Clock::time_point last_program_end_;
};

}  // namespace eagerd::pjrt

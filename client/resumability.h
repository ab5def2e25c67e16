// What a session that can outlast a cut shares with the threads that cancel its ops.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>

namespace eagerd {

// It ends when the session can no longer be resumed. Thread-safe.
class Resumability {
 public:
  // The worker is told of it with each resumption.
  void RememberCancelled(uint64_t token) {
    const std::lock_guard lock(mutex_);
    if (cancelled_.size() == kMostTokens) cancelled_.pop_front();
    cancelled_.push_back(token);
  }
  std::deque<uint64_t> cancelled() const {
    const std::lock_guard lock(mutex_);
    return cancelled_;
  }

  // Whether the connection has been cut for longer than a call waits.
  bool is_overdue() const { return is_overdue_.load(std::memory_order_relaxed); }
  void set_overdue(bool is_overdue) { is_overdue_ = is_overdue; }

 private:
  static constexpr size_t kMostTokens = 1024;

  mutable std::mutex mutex_;
  std::deque<uint64_t> cancelled_;
  std::atomic<bool> is_overdue_ = false;
};

}  // namespace eagerd

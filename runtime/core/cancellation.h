// Asking work to stop.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>

#include "runtime/core/status.h"

namespace eagerd {

// Thread-safe. It counts as cancelled when its parent, which must outlive any Check, does.
class Cancellation {
 public:
  // Asked by each Check, on any thread, so it must be cheap. For a source that cannot call back.
  using Probe = std::function<Status()>;

  explicit Cancellation(const Cancellation* parent = nullptr, Probe probe = nullptr)
      : parent_(parent), probe_(std::move(probe)) {}

  // The first reason counts.
  void Cancel(const Status& reason);
  // OK, or the reason to stop.
  Status Check() const;

  // Waits on `changed` until `is_done()`, or fails soon after being cancelled.
  template <typename Predicate>
  Status Wait(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
              Predicate is_done) const {
    while (!changed.wait_for(lock, kCheckPeriod, is_done)) {
      lock.unlock();
      const Status status = Check();
      lock.lock();
      EAGERD_RETURN_IF_ERROR(status);
    }
    return OkStatus();
  }

 private:
  static constexpr std::chrono::milliseconds kCheckPeriod{20};

  const Cancellation* const parent_;
  const Probe probe_;
  std::once_flag once_;
  std::atomic<bool> cancelled_ = false;  // Once set, reason_ never changes.
  Status reason_;
};

// For a loop whose steps are too short to check in each. Not thread-safe.
class PeriodicCheck {
 public:
  explicit PeriodicCheck(const Cancellation& cancellation) : cancellation_(cancellation) {}

  // Counts work, in units of about one element or byte, and checks when enough has been done.
  Status After(size_t work) {
    done_ += work;
    if (done_ < kWorkPerCheck) return OkStatus();
    done_ = 0;
    return cancellation_.Check();
  }

 private:
  static constexpr size_t kWorkPerCheck = size_t{1} << 14;

  const Cancellation& cancellation_;
  size_t done_ = 0;
};

}  // namespace eagerd

#include "server/session_monitor.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace eagerd {

SessionMonitor::Lease::Lease(SessionMonitor& monitor, ServerCall& call,
                             std::chrono::seconds duration)
    : monitor_(monitor), duration_(duration), call_(call) {
  const std::lock_guard lock(monitor_.mutex_);
  monitor_.leases_.insert(this);
  monitor_.changed_.notify_one();
}

SessionMonitor::Lease::~Lease() {
  const std::lock_guard lock(monitor_.mutex_);
  monitor_.leases_.erase(this);
}

void SessionMonitor::Lease::SetDuration(Clock::duration duration,
                                        std::shared_ptr<const Pulse> pulse) {
  const std::lock_guard lock(monitor_.mutex_);
  duration_ = duration;
  pulse_ = std::move(pulse);
  monitor_.changed_.notify_one();
}

SessionMonitor::Clock::time_point SessionMonitor::Lease::Start(Clock::time_point now) const {
  if (pulse_ == nullptr) return std::min(now, call_.waiting_since());
  return std::max(pulse_->load(), call_.last_wait());
}

SessionMonitor::SessionMonitor() : thread_([this] { Watch(); }) {}

SessionMonitor::~SessionMonitor() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void SessionMonitor::Watch() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const Clock::time_point now = Clock::now();
    Clock::time_point next = now + std::chrono::hours(24);
    for (Lease* lease : leases_) {
      if (lease->duration_.count() == 0) continue;
      const Clock::time_point due = lease->Start(now) + lease->duration_;
      if (due <= now) {
        lease->duration_ = {};
        spdlog::warn("{} has been silent past its keep-alive; ending its session",
                     lease->call_.peer());
        lease->call_.Cancel();
      } else {
        next = std::min(next, due);
      }
    }
    changed_.wait_until(lock, next);
  }
}

}  // namespace eagerd

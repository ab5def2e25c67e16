// Ends the sessions whose clients have gone quiet.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "server/server_call.h"

namespace eagerd {

// Its thread wakes only when some session could be due.
class SessionMonitor {
 public:
  using Clock = std::chrono::steady_clock;

  // When a session's client last sent a heartbeat.
  using Pulse = std::atomic<Clock::time_point>;

  // One session's keep-alive.
  class Lease {
   public:
    // The call is cancelled when the lease runs out.
    Lease(SessionMonitor& monitor, ServerCall& call, std::chrono::seconds duration);
    Lease(const Lease&) = delete;
    ~Lease();

    // Zero means never. Without a `pulse`, only time spent waiting for the client counts.
    void SetDuration(Clock::duration duration, std::shared_ptr<const Pulse> pulse = nullptr);

   private:
    friend class SessionMonitor;

    // Since when its time has been running.
    Clock::time_point Start(Clock::time_point now) const;

    SessionMonitor& monitor_;
    Clock::duration duration_;  // These two are guarded by the monitor's mutex.
    std::shared_ptr<const Pulse> pulse_;
    ServerCall& call_;
  };

  SessionMonitor();
  ~SessionMonitor();

 private:
  void Watch();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::set<Lease*> leases_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace eagerd

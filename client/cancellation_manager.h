// What a TFE_CancellationManager is: a way to stop ops from another thread.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "client/remote_worker.h"

namespace eagerd {

// Thread-safe.
class CancellationManager {
 public:
  CancellationManager();

  // For an op that is about to go to `worker`: the token that it must carry. Fails once cancelled.
  StatusOr<uint64_t> Enlist(const RemoteWorker& worker);
  // Tells the workers, then calls the callbacks. Only the first call does anything.
  void Cancel();

  bool is_cancelling() const { return phase_ == Phase::kCancelling; }
  bool is_cancelled() const { return phase_ == Phase::kCancelled; }

  int64_t NewCallbackId() { return next_callback_id_++; }
  // These return false, and do nothing, once cancelling has begun.
  bool AddCallback(int64_t id, std::function<void()> callback);
  bool RemoveCallback(int64_t id);
  // Until any callbacks that are being called have returned.
  void WaitWhileCancelling() const { phase_.wait(Phase::kCancelling); }
  bool has_callbacks() const;

 private:
  struct Enlisted {
    Address address;
    std::shared_ptr<const Credentials> credentials;
    std::weak_ptr<Resumability> resumability;
  };
  enum class Phase { kActive, kCancelling, kCancelled };

  const uint64_t token_;
  std::atomic<int64_t> next_callback_id_ = 0;

  mutable std::mutex mutex_;  // Guards these, and leaving kActive.
  std::atomic<Phase> phase_ = Phase::kActive;
  std::vector<Enlisted> workers_;  // Not their sessions: one that is closing still runs its ops.
  std::map<int64_t, std::function<void()>> callbacks_;
};

}  // namespace eagerd

// What an EAGERD_Host is: the program's side of the host transfers of one context or session.
#pragma once

#include <map>
#include <optional>

#include "client/host/callbacks.h"
#include "wire/transfer_window.h"

namespace eagerd {

// It has a queue for each key. A key belongs to the first worker whose ops use it; until then, what
// the program sends waits here. Thread-safe.
class Host {
 public:
  using Deadline = std::optional<Lanes::Clock::time_point>;

  // One worker's session. The host's mutex guards what changes.
  struct Worker {
    const std::shared_ptr<Lanes> lanes;
    const std::string name;
    uint64_t pings = 0;  // Resets count too.
    uint64_t pongs = 0;
    uint64_t last_reset = 0;  // Its number among the pings.
    bool is_attached = true;
    Status reach;  // Why it cannot be reached for now.
  };
  using WorkerPtr = std::shared_ptr<Worker>;

  // These do what eagerd.h says. Nothing else may write to the memory of `value`.
  Status Send(std::string_view key, Tensor value, Deadline deadline);
  StatusOr<Tensor> Receive(std::string_view key, Deadline deadline);
  Status Reset(Deadline deadline);
  Status SetCallback(const std::string& handler, HostCallbacks::Callback callback);

  // For an op that may run transfers.
  void NoteFailure(const Status& failure);
  // Its owner must call this. Transfers fail with `reason` from now on, on the workers too.
  void Close(const Status& reason);

  // These are for each session's TransferLink, and never wait.
  WorkerPtr Attach(std::shared_ptr<Lanes> lanes, std::string name);
  // Acts on what the worker has sent. Fails only if that breaks the protocol.
  Status Take(const WorkerPtr& worker, Parcel parcel);
  void SetReach(const WorkerPtr& worker, const Status& reach);
  // `loss` is OK if the program has ended the session.
  void Detach(const WorkerPtr& worker, const Status& loss);

 private:
  struct Key {
    WorkerPtr worker;                     // Null until one has claimed it.
    bool is_subscribed = false;           // The program receives it.
    std::deque<StatusOr<Tensor>> values;  // Those received, or those that wait for a claim.
    size_t orphans = 0;                   // How many of the first came from an ended session.
    TransferWindow window;                // Of what the program has sent.
  };

  // The rest need mutex_.
  void RecordFailure(const Status& failure);
  // Keys may go while the mutex is released.
  StatusOr<Key*> FindOrAdd(const std::string& name);
  // Why not to wait for `worker`, or with null for whichever claims a key.
  Status ReachOf(const WorkerPtr& worker) const;
  // Returns false, without waiting, if the deadline has passed.
  bool Wait(std::unique_lock<std::mutex>& lock, Deadline deadline);
  StatusOr<Tensor> PopValue(const std::string& name, Key& key);
  void TakeClaim(const WorkerPtr& worker, const std::string& name);
  StatusOr<Key*> FindClaimed(const WorkerPtr& worker, const std::string& name);

  const std::shared_ptr<HostCallbacks> callbacks_ = std::make_shared<HostCallbacks>();

  std::mutex mutex_;  // Guards the rest. Taken before those of the lanes and the callbacks.
  std::condition_variable changed_;
  Status closed_;
  Status failure_;
  std::map<std::string, Key> keys_;
  std::vector<WorkerPtr> workers_;
};

// Makes the transfers of a worker's session fail with `reason` from now on.
void HangUp(Lanes& worker, const Status& reason);

}  // namespace eagerd

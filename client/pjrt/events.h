// How a client learns that the worker has finished something.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <thread>

#include "client/pjrt/link.h"

namespace eagerd::pjrt {

// The end of one command on the worker. EventQueue guards it.
struct Completion {
  // Takes the bytes that a Read brings.
  using Reader = std::function<Status(std::string_view content)>;
  using Callback = std::function<void(const Status&)>;

  uint64_t id = 0;
  Reader reader;  // May be null.
  std::optional<Status> outcome;
  std::vector<Callback> callbacks;
};

// The worker speaks only when it is asked, so this polls. While something is awaited, a poll waits
// on the worker for it; the rest are only asked after now and then, since that wait holds up later
// commands. A thread in Await polls for itself, so callbacks may wait too.
//
// Thread-safe. No lock is held during a callback.
class EventQueue : public std::enable_shared_from_this<EventQueue> {
 public:
  explicit EventQueue(std::shared_ptr<Link> link) : link_(std::move(link)) {}

  // Starts the thread that runs the callbacks.
  void Start();
  // Fails what is pending, and makes the worker drop it. Returns once the callbacks have run,
  // unless it is called by one.
  void Stop();

  // Sends the command whose event is `id`.
  StatusOr<std::shared_ptr<Completion>> Submit(uint64_t id, pb::Command& command,
                                               std::string_view content = {},
                                               Completion::Reader reader = nullptr);
  // Its outcome is wanted as soon as there is one.
  void Hasten(const Completion& completion);
  // As far as is known by now.
  std::optional<Status> OutcomeOf(const Completion& completion);
  Status Await(const Completion& completion);
  // Runs `callback` once: at once if the outcome is known, and otherwise on the queue's thread.
  void OnReady(Completion& completion, Completion::Callback callback);

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  void RunThread();
  // These need the lock, and the first three let go of it for a while.
  Status Await(Lock& lock, const Completion& completion);
  void Poll(Lock& lock);
  Status TakeOutcomes(Lock& lock);
  std::shared_ptr<Completion> Forget(uint64_t id);
  void Finish(Completion& completion, const Status& outcome);
  void FailAll(const Status& failure);

  const std::shared_ptr<Link> link_;
  std::thread thread_;

  std::mutex mutex_;  // Guards the rest, and the completions.
  std::condition_variable changed_;
  std::map<uint64_t, std::shared_ptr<Completion>> pending_;
  std::set<uint64_t> awaited_;  // Some of those.
  std::vector<std::pair<Completion::Callback, Status>> due_;
  bool is_polling_ = false;
  bool held_up_commands_ = false;  // The last poll did.
  Clock::duration lazy_period_ = {};
  Clock::time_point next_lazy_poll_;
  Status failure_;  // Once set, nothing more is submitted.
  bool is_stopping_ = false;
};

}  // namespace eagerd::pjrt

#include "client/pjrt/events.h"

#include "client/fork.h"

namespace eagerd::pjrt {
namespace {

using std::chrono::milliseconds;

// A program that is this far ahead of the worker waits.
constexpr size_t kMaxPending = kMaxUnpolledEvents / 4;
constexpr int kMaxAwaitedInPoll = 1024;
// How long one poll waits on the worker: briefly, while the program has more for that to do.
constexpr uint32_t kLongPollMicros = 20'000;
constexpr uint32_t kShortPollMicros = 1'000;
// Between polls for what nobody awaits. It doubles while they find nothing.
constexpr milliseconds kShortestLazyPeriod(5);
constexpr milliseconds kLongestLazyPeriod(40);

Status Deliver(const pb::Outcome& outcome, const Tensor& tensor, const Completion& completion) {
  EAGERD_RETURN_IF_ERROR(StatusOf(outcome));
  if (completion.reader == nullptr) return OkStatus();
  if (!outcome.in_tensor()) return completion.reader(outcome.content());
  return completion.reader({static_cast<const char*>(tensor.data()), tensor.byte_size()});
}

}  // namespace

void EventQueue::Start() {
  thread_ = std::thread([self = shared_from_this()] { self->RunThread(); });
}

void EventQueue::Stop() {
  if (IsForkedChild()) return;  // The parent's thread keeps this alive, so nothing is destroyed.
  Lock lock(mutex_);
  const bool has_work = !pending_.empty() || !failure_.ok();
  FailAll(Cancelled("the PJRT client has been destroyed"));
  lock.unlock();
  if (has_work) link_->Abandon();
  lock.lock();
  is_stopping_ = true;
  changed_.notify_all();
  lock.unlock();
  if (thread_.get_id() == std::this_thread::get_id()) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

StatusOr<std::shared_ptr<Completion>> EventQueue::Submit(uint64_t id, pb::Command& command,
                                                         std::string_view content,
                                                         Completion::Reader reader) {
  EAGERD_RETURN_IF_ERROR(CheckNotForked());
  auto completion = std::make_shared<Completion>(Completion{id, std::move(reader)});
  Lock lock(mutex_);
  while (pending_.size() >= kMaxPending) {
    const std::shared_ptr<Completion> oldest = pending_.begin()->second;
    Await(lock, *oldest).IgnoreError();
  }
  EAGERD_RETURN_IF_ERROR(failure_);
  if (pending_.empty()) {
    lazy_period_ = kShortestLazyPeriod;
    next_lazy_poll_ = Clock::now() + lazy_period_;
    changed_.notify_all();
  }
  pending_.emplace(id, completion);
  lock.unlock();
  Status sent = CatchExceptions([&] { return link_->Send(command, content); });
  if (sent.ok()) return completion;
  lock.lock();
  Forget(id);
  Finish(*completion, sent);  // Another thread may be waiting for room.
  changed_.notify_all();
  return sent;
}

void EventQueue::Hasten(const Completion& completion) {
  if (IsForkedChild()) return;
  const Lock lock(mutex_);
  if (pending_.contains(completion.id) && awaited_.insert(completion.id).second)
    changed_.notify_all();
}

std::optional<Status> EventQueue::OutcomeOf(const Completion& completion) {
  if (IsForkedChild()) return CheckNotForked();
  const Lock lock(mutex_);
  return completion.outcome;
}

Status EventQueue::Await(const Completion& completion) {
  EAGERD_RETURN_IF_ERROR(CheckNotForked());
  Lock lock(mutex_);
  return Await(lock, completion);
}

Status EventQueue::Await(Lock& lock, const Completion& completion) {
  if (pending_.contains(completion.id)) awaited_.insert(completion.id);
  while (!completion.outcome) {
    if (is_polling_) {
      changed_.wait(lock);
    } else {
      Poll(lock);
    }
  }
  return *completion.outcome;
}

void EventQueue::OnReady(Completion& completion, Completion::Callback callback) {
  if (IsForkedChild()) return callback(CheckNotForked());
  Lock lock(mutex_);
  if (!completion.outcome) return completion.callbacks.push_back(std::move(callback));
  lock.unlock();
  callback(*completion.outcome);  // It never changes again.
}

void EventQueue::RunThread() {
  Lock lock(mutex_);
  while (true) {
    if (!due_.empty()) {
      auto due = std::exchange(due_, {});
      lock.unlock();
      for (const auto& [callback, outcome] : due) callback(outcome);
      due.clear();
      lock.lock();
    } else if (is_stopping_ && !is_polling_) {
      return;
    } else if (pending_.empty() || is_polling_) {
      changed_.wait(lock);
    } else if (awaited_.empty() && Clock::now() < next_lazy_poll_) {
      changed_.wait_until(lock, Clock::time_point(next_lazy_poll_));
    } else {
      Poll(lock);
    }
  }
}

void EventQueue::Poll(Lock& lock) {
  is_polling_ = true;
  const Status polled = CatchExceptions([&] { return TakeOutcomes(lock); });
  if (!lock.owns_lock()) lock.lock();
  is_polling_ = false;
  // The reply may have been lost with its outcomes, so the session cannot go on.
  if (!polled.ok()) FailAll(polled);
  changed_.notify_all();
}

Status EventQueue::TakeOutcomes(Lock& lock) {
  pb::Command command;
  pb::Poll& poll = *command.mutable_poll();
  for (auto id = awaited_.begin(); id != awaited_.end() && poll.awaited_size() < kMaxAwaitedInPoll;)
    poll.add_awaited(*id++);
  if (!awaited_.empty())
    poll.set_timeout_micros(held_up_commands_ ? kShortPollMicros : kLongPollMicros);
  const uint64_t commands_before = link_->urgent_commands();
  lock.unlock();
  Tensor tensor;
  EAGERD_ASSIGN_OR_RETURN(const pb::Reply reply, link_->Call(command, {}, &tensor));
  lock.lock();
  for (const pb::Outcome& outcome : reply.outcomes()) {
    const std::shared_ptr<Completion> completion = Forget(outcome.id());
    if (completion == nullptr) continue;
    const bool copies = completion->reader != nullptr;
    if (copies) lock.unlock();
    const Status status = CatchExceptions([&] { return Deliver(outcome, tensor, *completion); });
    if (copies) lock.lock();
    Finish(*completion, status);
  }
  held_up_commands_ = !awaited_.empty() && link_->urgent_commands() != commands_before;
  lazy_period_ = reply.outcomes().empty()
                     ? std::min<Clock::duration>(2 * lazy_period_, kLongestLazyPeriod)
                     : kShortestLazyPeriod;
  next_lazy_poll_ = Clock::now() + lazy_period_;
  return OkStatus();
}

std::shared_ptr<Completion> EventQueue::Forget(uint64_t id) {
  awaited_.erase(id);
  auto entry = pending_.extract(id);
  return entry.empty() ? nullptr : std::move(entry.mapped());
}

void EventQueue::Finish(Completion& completion, const Status& outcome) {
  if (completion.outcome) return;
  completion.outcome = outcome;
  completion.reader = nullptr;
  for (Completion::Callback& callback : std::exchange(completion.callbacks, {}))
    due_.emplace_back(std::move(callback), outcome);
}

void EventQueue::FailAll(const Status& failure) {
  failure_.Update(failure);
  for (const auto& [id, completion] : pending_) Finish(*completion, failure_);
  pending_.clear();
  awaited_.clear();
  changed_.notify_all();
}

}  // namespace eagerd::pjrt

#include "client/host/host.h"

#include <algorithm>

#include "client/fork.h"
#include "client/reach.h"
#include "runtime/ops/host_transfer.h"

namespace eagerd {
namespace {

void PostValue(const Host::Worker& worker, const std::string& name, Tensor value) {
  Parcel parcel = {.content = Tensors{std::move(value)}};
  parcel.message.set_value(name);
  worker.lanes->Post(std::move(parcel));
}

void PostSubscription(const Host::Worker& worker, const std::string& name) {
  Parcel parcel;
  parcel.message.set_subscribe(name);
  worker.lanes->Post(std::move(parcel));
}

// Returns the ping's number.
uint64_t PostPing(Host::Worker& worker, bool resets) {
  Parcel parcel;
  if (resets) {
    parcel.message.set_reset(true);
  } else {
    parcel.message.set_ping(true);
  }
  worker.lanes->Post(std::move(parcel));
  return ++worker.pings;
}

}  // namespace

void HangUp(Lanes& worker, const Status& reason) {
  Parcel parcel = {.content = reason};
  parcel.message.set_hang_up(true);
  worker.PostInstead(std::move(parcel));
}

Status Host::Send(std::string_view key_name, Tensor value, Deadline deadline) {
  EAGERD_RETURN_IF_ERROR(CheckNotCutOff());
  EAGERD_ASSIGN_OR_RETURN(const std::string name,
                          FullTransferKey(key_name, TransferDirection::kFromHost));
  std::unique_lock lock(mutex_);
  do {
    EAGERD_RETURN_IF_ERROR(closed_);
    EAGERD_RETURN_IF_ERROR(failure_);
    EAGERD_ASSIGN_OR_RETURN(Key* const key, FindOrAdd(name));
    if (key->window.has_room()) {
      key->window.Push({&value, 1});
      if (key->worker != nullptr) {
        PostValue(*key->worker, name, std::move(value));
      } else {
        key->values.emplace_back(std::move(value));
      }
      return OkStatus();
    }
    EAGERD_RETURN_IF_ERROR(ReachOf(key->worker));
  } while (Wait(lock, deadline));
  return absl::DeadlineExceededError(Cat("the queue of key ", QuoteKey(name), " has stayed full"));
}

StatusOr<Tensor> Host::Receive(std::string_view key_name, Deadline deadline) {
  EAGERD_RETURN_IF_ERROR(CheckNotCutOff());
  EAGERD_ASSIGN_OR_RETURN(const std::string name,
                          FullTransferKey(key_name, TransferDirection::kToHost));
  // What a failed op has sent may still be on its way. A pong comes after all of it.
  WorkerPtr pinged;
  uint64_t ping = 0;
  std::unique_lock lock(mutex_);
  do {
    EAGERD_RETURN_IF_ERROR(closed_);
    EAGERD_ASSIGN_OR_RETURN(Key* const key, FindOrAdd(name));
    if (!std::exchange(key->is_subscribed, true) && key->worker != nullptr)
      PostSubscription(*key->worker, name);
    if (!key->values.empty()) return PopValue(name, *key);
    if (failure_.ok()) {
      pinged = nullptr;
    } else if (key->worker == nullptr || (pinged == key->worker && pinged->pongs >= ping)) {
      return failure_;
    } else if (pinged != key->worker) {
      pinged = key->worker;
      ping = PostPing(*pinged, /*resets=*/false);
    }
    EAGERD_RETURN_IF_ERROR(ReachOf(key->worker));
  } while (Wait(lock, deadline));
  return absl::DeadlineExceededError(Cat("no op has sent a tensor of key ", QuoteKey(name)));
}

StatusOr<Tensor> Host::PopValue(const std::string& name, Key& key) {
  if (key.orphans > 0) {
    --key.orphans;
  } else {
    Parcel taken;
    taken.message.set_taken(name);
    key.worker->lanes->Post(std::move(taken));
  }
  StatusOr<Tensor> value = std::move(key.values.front());
  key.values.pop_front();
  return value;
}

Status Host::Reset(Deadline deadline) {
  EAGERD_RETURN_IF_ERROR(CheckNotCutOff());
  std::unique_lock lock(mutex_);
  EAGERD_RETURN_IF_ERROR(closed_);
  failure_ = OkStatus();
  keys_.clear();
  changed_.notify_all();
  const std::vector<WorkerPtr> workers = workers_;
  for (const WorkerPtr& worker : workers) worker->last_reset = PostPing(*worker, /*resets=*/true);
  // The next op goes by the other lane, and must not get there first.
  for (const WorkerPtr& worker : workers) {
    while (worker->is_attached && worker->pongs < worker->last_reset) {
      EAGERD_RETURN_IF_ERROR(closed_);
      EAGERD_RETURN_IF_ERROR(worker->reach);
      if (!Wait(lock, deadline))
        return absl::DeadlineExceededError(Cat(worker->name, " has not yet dropped its tensors"));
    }
  }
  return OkStatus();
}

Status Host::SetCallback(const std::string& handler, HostCallbacks::Callback callback) {
  EAGERD_RETURN_IF_ERROR(CheckNotForked());
  if (callback != nullptr) {
    const std::lock_guard lock(mutex_);
    EAGERD_RETURN_IF_ERROR(closed_);
  }
  callbacks_->Set(handler, std::move(callback));
  return OkStatus();
}

void Host::NoteFailure(const Status& failure) {
  if (IsCutOff()) return;
  const std::lock_guard lock(mutex_);
  RecordFailure(failure);
}

void Host::Close(const Status& reason) {
  if (IsForkedChild()) return;
  {
    const std::lock_guard lock(mutex_);
    if (!closed_.ok()) return;
    closed_ = reason;
    keys_.clear();
    changed_.notify_all();
    for (const WorkerPtr& worker : workers_) HangUp(*worker->lanes, reason);
  }
  callbacks_->Close();
}

Host::WorkerPtr Host::Attach(std::shared_ptr<Lanes> lanes, std::string name) {
  const std::lock_guard lock(mutex_);
  if (!closed_.ok()) HangUp(*lanes, closed_);
  return workers_.emplace_back(std::make_shared<Worker>(Worker{std::move(lanes), std::move(name)}));
}

Status Host::Take(const WorkerPtr& worker, Parcel parcel) {
  const v1::Transfer& message = parcel.message;
  if (message.has_call()) {
    callbacks_->Enqueue(worker->lanes, std::move(parcel));
    return OkStatus();
  }
  const std::lock_guard lock(mutex_);
  changed_.notify_all();
  if (message.has_pong()) ++worker->pongs;
  if (message.has_pong() || worker->pongs < worker->last_reset || !closed_.ok()) return OkStatus();
  switch (message.kind_case()) {
    case v1::Transfer::kClaim:
      TakeClaim(worker, message.claim());
      return OkStatus();
    case v1::Transfer::kValue: {
      EAGERD_ASSIGN_OR_RETURN(Key* const key, FindClaimed(worker, message.value()));
      if (!key->is_subscribed || (parcel.content.ok() && parcel.content->size() != 1)) break;
      key->values.push_back(parcel.content.ok() ? StatusOr<Tensor>(parcel.content->front())
                                                : StatusOr<Tensor>(parcel.content.status()));
      return OkStatus();
    }
    case v1::Transfer::kTaken: {
      EAGERD_ASSIGN_OR_RETURN(Key* const key, FindClaimed(worker, message.taken()));
      if (key->window.size() == 0) break;
      key->window.Pop();
      return OkStatus();
    }
    case v1::Transfer::kFailure:
      RecordFailure(parcel.content.status());
      return OkStatus();
    default:
      break;
  }
  return Internal("it has sent a transfer of kind ", message.kind_case(), " out of turn");
}

void Host::TakeClaim(const WorkerPtr& worker, const std::string& name) {
  Key& key = keys_[name];
  Parcel grant;
  grant.message.set_grant(name);
  if (key.worker != nullptr) {
    grant.content = FailedPrecondition(
        "key ", QuoteKey(name), " belongs to ", key.worker->name, ", so ", worker->name,
        " cannot use it until EAGERD_HostReset: give each worker keys of its own");
    return worker->lanes->Post(std::move(grant));
  }
  key.worker = worker;
  worker->lanes->Post(std::move(grant));
  if (key.is_subscribed) return PostSubscription(*worker, name);
  for (; !key.values.empty(); key.values.pop_front())
    PostValue(*worker, name, *std::move(key.values.front()));
}

StatusOr<Host::Key*> Host::FindClaimed(const WorkerPtr& worker, const std::string& name) {
  const auto found = keys_.find(name);
  if (found != keys_.end() && found->second.worker == worker) return &found->second;
  return Internal("it uses key ", QuoteKey(name), ", which it has not claimed");
}

void Host::SetReach(const WorkerPtr& worker, const Status& reach) {
  const std::lock_guard lock(mutex_);
  worker->reach = reach;
  changed_.notify_all();
}

void Host::Detach(const WorkerPtr& worker, const Status& loss) {
  const std::lock_guard lock(mutex_);
  std::erase(workers_, worker);
  worker->is_attached = false;
  for (auto& [name, key] : keys_) {
    if (key.worker != worker) continue;
    key.worker = nullptr;
    key.orphans = key.values.size();
    key.window = {};
  }
  RecordFailure(loss);
}

void Host::RecordFailure(const Status& failure) {
  failure_.Update(Annotate(failure, "host transfers have failed, until EAGERD_HostReset"));
  changed_.notify_all();
}

StatusOr<Host::Key*> Host::FindOrAdd(const std::string& name) {
  if (keys_.size() < kMaxTransferKeys || keys_.contains(name)) return &keys_[name];
  return ResourceExhausted("the host has used ", kMaxTransferKeys,
                           " keys, which is the most until EAGERD_HostReset");
}

Status Host::ReachOf(const WorkerPtr& worker) const {
  if (worker != nullptr) return worker->reach;
  for (const WorkerPtr& any : workers_) EAGERD_RETURN_IF_ERROR(any->reach);
  return OkStatus();
}

bool Host::Wait(std::unique_lock<std::mutex>& lock, Deadline deadline) {
  if (!deadline) {
    changed_.wait(lock);
    return true;
  }
  if (Lanes::Clock::now() >= *deadline) return false;
  changed_.wait_until(lock, *deadline);
  return true;
}

}  // namespace eagerd

#include "client/host/callbacks.h"

#include <pthread.h>

#include <system_error>

#include "client/reach.h"
#include "runtime/ops/bound_op.h"

namespace eagerd {
namespace {

void PostResult(Lanes& worker, StatusOr<Tensors> outputs) {
  Parcel result = {.content = std::move(outputs)};
  result.message.set_result(true);
  worker.Post(std::move(result));
}

StatusOr<Tensors> Invoke(const HostCallbacks::Callback* callback, const Parcel& parcel) {
  if (callback == nullptr)
    return NotFound("the program has set no such callback: see EAGERD_HostSetCallback");
  EAGERD_RETURN_IF_ERROR(parcel.content.status());
  const v1::Transfer::Call& call = parcel.message.call();
  if (call.num_outputs() > kMaxListLength) return Internal("no op has so many outputs");
  return (*callback)(call.key(), *parcel.content, static_cast<int>(call.num_outputs()));
}

}  // namespace

void HostCallbacks::Set(const std::string& handler, Callback callback) {
  std::shared_ptr<const Callback> other;
  if (callback != nullptr) other = std::make_shared<const Callback>(std::move(callback));
  std::unique_lock lock(mutex_);
  callbacks_[handler].swap(other);
  if (callbacks_[handler] == nullptr) callbacks_.erase(handler);
  if (other != nullptr && !IsCallbackThread())
    changed_.wait(lock, [&] { return running_ != other; });
}

void HostCallbacks::Enqueue(std::shared_ptr<Lanes> worker, Parcel call) {
  const std::lock_guard lock(mutex_);
  if (is_closed_) return;
  try {
    if (!thread_.joinable()) thread_ = std::thread(&HostCallbacks::Serve, shared_from_this());
  } catch (const std::system_error& error) {
    return PostResult(*worker, ResourceExhausted("there is no thread to run it: ", error.what()));
  }
  calls_.push_back({std::move(worker), std::move(call)});
  changed_.notify_all();
}

void HostCallbacks::Close() {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  calls_.clear();
  changed_.notify_all();
  std::thread thread = std::move(thread_);
  lock.unlock();
  if (!thread.joinable()) return;
  if (IsCallbackThread()) {
    thread.detach();
  } else {
    thread.join();
  }
}

void HostCallbacks::Serve() {
  pthread_setname_np(pthread_self(), "host-callbacks");
  MarkCallbackThread();
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return is_closed_ || !calls_.empty(); });
    if (is_closed_) return;
    const auto found = callbacks_.find(calls_.front().parcel.message.call().handler());
    if (found != callbacks_.end()) running_ = found->second;
    const Callback* const callback = running_.get();
    {
      const Call call = std::move(calls_.front());
      calls_.pop_front();
      lock.unlock();
      CatchExceptions([&] {
        PostResult(*call.worker, CatchExceptions([&] { return Invoke(callback, call.parcel); }));
        return OkStatus();
      }).IgnoreError();
    }
    lock.lock();
    running_ = nullptr;
    changed_.notify_all();
  }
}

}  // namespace eagerd

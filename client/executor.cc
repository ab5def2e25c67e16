#include "client/executor.h"

#include "client/context.h"
#include "client/reach.h"

namespace eagerd {

void Executor::Attach(const std::shared_ptr<Context>& context) {
  const std::lock_guard lock(mutex_);
  std::erase_if(contexts_,
                [&](const auto& known) { return known.expired() || known.lock() == context; });
  contexts_.push_back(context);
}

Status Executor::Wait() {
  EAGERD_RETURN_IF_ERROR(CheckNotCutOff());
  std::unique_lock lock(mutex_);
  const std::vector<std::weak_ptr<Context>> contexts = contexts_;
  lock.unlock();
  Status failure;
  for (const std::weak_ptr<Context>& known : contexts) {
    if (const std::shared_ptr<Context> context = known.lock())
      failure.Update(context->Synchronize());
  }
  lock.lock();
  error_.Update(failure);
  return error_;
}

Status Executor::TakeError() {
  EAGERD_RETURN_IF_ERROR(CheckNotCutOff());
  const std::lock_guard lock(mutex_);
  return std::exchange(error_, OkStatus());
}

}  // namespace eagerd

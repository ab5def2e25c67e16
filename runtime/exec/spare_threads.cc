#include "runtime/exec/spare_threads.h"

#include <system_error>
#include <utility>

namespace eagerd {

SpareThreads::~SpareThreads() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

bool SpareThreads::TryRun(Work work) {
  const std::lock_guard lock(mutex_);
  if (busy_ == limit_) return false;
  try {
    if (busy_ == threads_.size()) threads_.emplace_back([this] { Serve(); });
  } catch (const std::system_error&) {
    return false;
  }
  handed_over_.push_back(std::move(work));
  ++busy_;
  changed_.notify_one();
  return true;
}

void SpareThreads::Serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !handed_over_.empty(); });
    if (handed_over_.empty()) return;
    Work work = std::move(handed_over_.back());
    handed_over_.pop_back();
    lock.unlock();
    Announce announce = std::exchange(work, nullptr)();
    lock.lock();
    --busy_;
    lock.unlock();
    std::exchange(announce, nullptr)();
    lock.lock();
  }
}

}  // namespace eagerd

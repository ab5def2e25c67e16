// Threads that run a function's slow nodes beside its caller.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace eagerd {

// No work ever queues here, so none can wait behind work that waits for it. Threads start when they
// are first needed. Thread-safe.
class SpareThreads {
 public:
  // Tells others that the work is done, and must be quick. The thread counts as free by then, so
  // whoever hears of it can use the thread again.
  using Announce = std::function<void()>;
  using Work = std::function<Announce()>;

  explicit SpareThreads(int limit) : limit_(limit) {}
  ~SpareThreads();

  size_t limit() const { return limit_; }
  // Returns false, having done nothing, if no thread is free. `work` must not throw.
  bool TryRun(Work work);

 private:
  void Serve();

  const size_t limit_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Work> handed_over_;
  size_t busy_ = 0;  // Counts what is handed over, too.
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace eagerd

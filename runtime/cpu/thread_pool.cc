#include "runtime/cpu/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <new>
#include <system_error>

#include "runtime/device/subnormals.h"

namespace eagerd::cpu {
namespace {

// Shorter work is over before a sleeping thread could join in.
constexpr double kShortestPartNanoseconds = 20'000;
// Spare parts even out threads that start late or are preempted.
constexpr int64_t kPartsPerThread = 4;
// About what sleeping and waking cost. Spinning longer would starve the threads that do I/O.
constexpr std::chrono::microseconds kLongestSpin(40);
// A model's large ops have stretches of small ones between them, which a helper should stay awake
// through. Meanwhile it gives way to any other thread.
constexpr std::chrono::microseconds kLongestWatch(250);

template <typename Condition>
void SpinBriefly(const Condition& is_met) {
  const auto deadline = std::chrono::steady_clock::now() + kLongestSpin;
  while (!is_met() && std::chrono::steady_clock::now() < deadline) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
}

void Watch(const std::atomic<bool>& flag) {
  SpinBriefly([&] { return flag.load(); });
  const auto deadline = std::chrono::steady_clock::now() + kLongestWatch;
  while (!flag && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

// The lock is held only for moments, so sleeping on it would cost more than waiting.
void Acquire(std::unique_lock<std::mutex>& lock) {
  SpinBriefly([&] { return lock.try_lock(); });
  if (!lock.owns_lock()) lock.lock();
}

int64_t CountParts(double nanoseconds, int64_t most) {
  return static_cast<int64_t>(
      std::clamp(nanoseconds / kShortestPartNanoseconds, 1.0, static_cast<double>(most)));
}

}  // namespace

struct ThreadPool::Job {
  int64_t StartOf(int64_t part) const {
    return part * (count / parts) + std::min(part, count % parts);
  }

  absl::FunctionRef<void(int64_t, int64_t)> body;
  int64_t count;
  int64_t parts;
  int64_t unclaimed_begin = 0;
  int64_t unclaimed_end = parts;
  std::atomic<int64_t> unfinished = parts;
  bool flushes_subnormals = ScopedFlushSubnormals::IsActive();
};

ThreadPool::ThreadPool(int threads) {
  // The helpers inherit this mask, and so leave signals to the program's own threads.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  for (int i = 1; i < threads; ++i) {
    try {
      helpers_.emplace_back([this] { Help(); });
    } catch (const std::system_error&) {
      break;  // The system allows no more.
    }
    pthread_setname_np(helpers_.back().native_handle(), "eagerd-cpu");
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  job_added_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

int64_t ThreadPool::PartsFor(double nanoseconds) const {
  return CountParts(nanoseconds, threads());
}

Status ThreadPool::TryFor(int64_t count, double nanoseconds,
                          absl::FunctionRef<Status(int64_t, int64_t)> body) {
  std::atomic<bool> failed = false;
  Status failure;
  For(count, nanoseconds, [&](int64_t begin, int64_t end) {
    if (failed) return;
    Status status;
    try {
      status = body(begin, end);
    } catch (const std::bad_alloc&) {
      status = ResourceExhausted("out of host memory for a library's working space");
    } catch (const std::exception& error) {
      status = Internal(error.what());
    }
    if (!status.ok() && !failed.exchange(true)) failure = status;
  });
  return failure;
}

Status ThreadPool::TryEach(int64_t count, double nanoseconds,
                           absl::FunctionRef<Status(int64_t)> body) {
  return TryFor(count, nanoseconds, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) EAGERD_RETURN_IF_ERROR(body(i));
    return OkStatus();
  });
}

void ThreadPool::Share(int64_t count, double nanoseconds,
                       absl::FunctionRef<void(int64_t, int64_t)> body) {
  Job job = {body, count, CountParts(nanoseconds, std::min(count, kPartsPerThread * threads()))};
  std::unique_lock lock(mutex_, std::defer_lock);
  Acquire(lock);
  jobs_.push_back(&job);
  has_jobs_ = true;
  lock.unlock();
  for (int64_t i = 1; i < std::min<int64_t>(job.parts, threads()); ++i) job_added_.notify_one();

  Acquire(lock);
  while (job.unclaimed_begin < job.unclaimed_end) RunPart(job, /*from_front=*/true, lock);
  lock.unlock();
  const auto is_finished = [&] { return job.unfinished == 0; };
  SpinBriefly(is_finished);
  if (is_finished()) return;
  lock.lock();
  job_finished_.wait(lock, is_finished);
}

void ThreadPool::Help() {
  std::unique_lock lock(mutex_);
  while (true) {
    job_added_.wait(lock, [&] { return stopping_ || !jobs_.empty(); });
    if (stopping_) return;
    // With the caller at the other end, consecutive ops tend to find their data in the same cache.
    RunPart(*jobs_.front(), /*from_front=*/false, lock);
    if (jobs_.empty()) {
      lock.unlock();
      Watch(has_jobs_);
      Acquire(lock);
    }
  }
}

void ThreadPool::RunPart(Job& job, bool from_front, std::unique_lock<std::mutex>& lock) {
  const int64_t part = from_front ? job.unclaimed_begin++ : --job.unclaimed_end;
  if (job.unclaimed_begin == job.unclaimed_end) {
    std::erase(jobs_, &job);
    has_jobs_ = !jobs_.empty();
  }
  lock.unlock();
  const ScopedFlushSubnormals mode(job.flushes_subnormals);
  job.body(job.StartOf(part), job.StartOf(part + 1));
  Acquire(lock);
  // The job's caller may return, and the job end, as soon as this reaches zero.
  if (--job.unfinished == 0) job_finished_.notify_all();
}

}  // namespace eagerd::cpu

// Which threads may wait for a worker: none in a forked child, and none that runs a host callback.
// A worker's op waits for the callback, and with it all later commands and whoever holds a lock.
#pragma once

#include <atomic>

#include "runtime/core/status.h"

namespace eagerd {

namespace internal {
// So that a program with neither forks nor callbacks reads only this.
inline std::atomic<bool> some_thread_is_cut_off = false;
bool IsThisThreadCutOff();
}  // namespace internal

// For the rest of the calling thread's life.
void MarkCallbackThread();
bool IsCallbackThread();

inline bool IsCutOff() {
  return internal::some_thread_is_cut_off.load(std::memory_order_relaxed) &&
         internal::IsThisThreadCutOff();
}
// For a thread that IsCutOff.
Status CutOffError();
inline Status CheckNotCutOff() { return IsCutOff() ? CutOffError() : OkStatus(); }

}  // namespace eagerd

// Keeps a child of fork() away from its parent's sessions.
//
// Such a child shares the parent's sockets, but has none of the library's threads, and whichever
// locks those held stay held. gRPC cannot start afresh there either. So whatever would take such a
// lock, or reach a worker, asks here first.
#pragma once

#include <atomic>

#include "runtime/core/status.h"

namespace eagerd {

class Connection;

namespace internal {
inline std::atomic<bool> is_forked_child = false;
Status ForkError();
}  // namespace internal

// Comes before the first connection. A child that was forked earlier has inherited nothing.
void WatchForForks();

inline bool IsForkedChild() { return internal::is_forked_child.load(std::memory_order_relaxed); }
inline Status CheckNotForked() { return IsForkedChild() ? internal::ForkError() : OkStatus(); }

// What a thread that IsCutOff has in place of each connection. Every call fails.
Connection& SeveredConnection();

}  // namespace eagerd

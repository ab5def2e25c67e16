// Debian's gRPC and Abseil are not instrumented, so ThreadSanitizer cannot see how they order
// threads. These stand in front of their functions, and state the two orders that we rely on.
#include <dlfcn.h>
#include <grpc/grpc.h>
#include <sanitizer/tsan_interface.h>

#pragma GCC visibility push(default)
#include "absl/status/status.h"

namespace {

template <typename Function>
Function* Next(const char* symbol) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, symbol));
}

grpc_event Taken(grpc_event event) {
  if (event.type == GRPC_OP_COMPLETE) __tsan_acquire(event.tag);
  return event;
}

}  // namespace

// What a thread does before it starts an operation happens before its tag comes out of a queue.
bool grpc_cq_begin_op(grpc_completion_queue* queue, void* tag) {
  static auto* const next =
      Next<decltype(grpc_cq_begin_op)>("_Z16grpc_cq_begin_opP21grpc_completion_queuePv");
  __tsan_release(tag);
  return next(queue, tag);
}

extern "C" grpc_event grpc_completion_queue_next(grpc_completion_queue* queue,
                                                 gpr_timespec deadline, void* reserved) {
  static auto* const next = Next<decltype(grpc_completion_queue_next)>(__func__);
  return Taken(next(queue, deadline, reserved));
}

// Every use of an error happens before its last owner frees it.
void absl::Status::UnrefNonInlined(uintptr_t rep) {
  static auto* const next = Next<void(uintptr_t)>("_ZN4absl7debian36Status15UnrefNonInlinedEm");
  auto& owners = RepToPointer(rep)->ref;
  __tsan_release(&owners);
  if (owners.fetch_sub(1) > 1) return;
  __tsan_acquire(&owners);
  owners = 1;
  next(rep);
}

#pragma GCC visibility pop

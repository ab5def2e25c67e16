#include "client/reach.h"

#include "client/fork.h"

namespace eagerd {
namespace {

thread_local bool is_callback_thread = false;

}  // namespace

bool internal::IsThisThreadCutOff() { return IsForkedChild() || is_callback_thread; }

void MarkCallbackThread() {
  is_callback_thread = true;
  internal::some_thread_is_cut_off = true;
}

bool IsCallbackThread() { return is_callback_thread; }

Status CutOffError() {
  EAGERD_RETURN_IF_ERROR(CheckNotForked());
  return FailedPrecondition(
      "a host callback cannot call what may wait for a worker, since the worker waits for it");
}

}  // namespace eagerd

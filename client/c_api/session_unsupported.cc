#include "client/c_api/session_objects.h"

namespace eagerd {
namespace {

Status NoPartialRuns() {
  return Unimplemented(
      "partial runs are not supported: a run is one function call on the worker, which needs all "
      "its feeds at the start");
}

}  // namespace

extern "C" {

void TF_SessionPRunSetup(TF_Session*, const TF_Output*, int, const TF_Output*, int,
                         const TF_Operation* const*, int, const char** handle, TF_Status* status) {
  if (handle != nullptr) *handle = nullptr;
  Guard(status, NoPartialRuns);
}

void TF_SessionPRun(TF_Session*, const char*, const TF_Output*, TF_Tensor* const*, int,
                    const TF_Output*, TF_Tensor** output_values, int num_outputs,
                    const TF_Operation* const*, int, TF_Status* status) {
  Guard(status, [&] {
    ClearedResults(output_values, num_outputs).IgnoreError();
    return NoPartialRuns();
  });
}

void TF_PRunSetup(TF_DeprecatedSession*, const char**, int, const char**, int, const char**, int,
                  const char** handle, TF_Status* status) {
  TF_SessionPRunSetup(nullptr, nullptr, 0, nullptr, 0, nullptr, 0, handle, status);
}

void TF_PRun(TF_DeprecatedSession*, const char*, const char**, TF_Tensor**, int, const char**,
             TF_Tensor** outputs, int num_outputs, const char**, int, TF_Status* status) {
  TF_SessionPRun(nullptr, nullptr, nullptr, nullptr, 0, nullptr, outputs, num_outputs, nullptr, 0,
                 status);
}

// No handle is ever given out.
void TF_DeletePRunHandle(const char*) {}

void TF_Reset(const TF_SessionOptions*, const char**, int, TF_Status* status) {
  Guard(status, [] {
    return Unimplemented(
        "TF_Reset is not supported: sessions share no resources, so delete the session instead");
  });
}

}  // extern "C"
}  // namespace eagerd

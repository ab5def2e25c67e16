// What is exported only so that bindings link. docs/graphs.md lists it.
#include <algorithm>

#include "client/c_api/boundary.h"

namespace eagerd {
namespace {

constexpr char kNoPartialRuns[] = "a run is one call of a function; use TF_SessionRun";
constexpr char kNoReset[] = "each session has its own state; delete the session instead";
constexpr char kNoPlugins[] = "ops run on a worker, which loads no plugins of TensorFlow's";
constexpr char kNoServers[] = "the library has no kernels; run `eagerd serve` instead";
constexpr char kNoMessageObjects[] =
    "it takes one of TensorFlow's C++ objects; use TF_GraphImportGraphDefWithResults";

// Returns null, for the functions that return a pointer.
std::nullptr_t Refuse(const char* function, const char* reason, TF_Status* status) noexcept {
  Guard(status, [&] { return Unimplemented("eagerd does not support ", function, ": ", reason); });
  return nullptr;
}

template <typename T>
void Clear(T** results, int count) {
  if (results != nullptr) std::fill_n(results, count, nullptr);
}

}  // namespace

extern "C" {

void TF_SessionPRunSetup(TF_Session*, const TF_Output*, int, const TF_Output*, int,
                         const TF_Operation* const*, int, const char** handle, TF_Status* status) {
  Clear(handle, 1);
  Refuse(__func__, kNoPartialRuns, status);
}

void TF_SessionPRun(TF_Session*, const char*, const TF_Output*, TF_Tensor* const*, int,
                    const TF_Output*, TF_Tensor** output_values, int num_outputs,
                    const TF_Operation* const*, int, TF_Status* status) {
  Clear(output_values, num_outputs);
  Refuse(__func__, kNoPartialRuns, status);
}

void TF_DeletePRunHandle(const char*) {}

void TF_PRunSetup(TF_DeprecatedSession*, const char**, int, const char**, int, const char**, int,
                  const char** handle, TF_Status* status) {
  Clear(handle, 1);
  Refuse(__func__, kNoPartialRuns, status);
}

void TF_PRun(TF_DeprecatedSession*, const char*, const char**, TF_Tensor**, int, const char**,
             TF_Tensor** outputs, int num_outputs, const char**, int, TF_Status* status) {
  Clear(outputs, num_outputs);
  Refuse(__func__, kNoPartialRuns, status);
}

void TF_Reset(const TF_SessionOptions*, const char**, int, TF_Status* status) {
  Refuse(__func__, kNoReset, status);
}

TF_Library* TF_LoadLibrary(const char*, TF_Status* status) {
  return Refuse(__func__, kNoPlugins, status);
}

TF_Buffer TF_GetOpList(TF_Library*) { return {}; }

void TF_DeleteLibraryHandle(TF_Library*) {}

void TF_RegisterFilesystemPlugin(const char*, TF_Status* status) {
  Refuse(__func__, kNoPlugins, status);
}

TF_Library* TF_LoadPluggableDeviceLibrary(const char*, TF_Status* status) {
  return Refuse(__func__, kNoPlugins, status);
}

void TF_DeletePluggableDeviceLibraryHandle(TF_Library*) {}

TF_Server* TF_NewServer(const void*, size_t, TF_Status* status) {
  return Refuse(__func__, kNoServers, status);
}

void TF_ServerStart(TF_Server*, TF_Status* status) { Refuse(__func__, kNoServers, status); }

void TF_ServerStop(TF_Server*, TF_Status* status) { Refuse(__func__, kNoServers, status); }

void TF_ServerJoin(TF_Server*, TF_Status* status) { Refuse(__func__, kNoServers, status); }

const char* TF_ServerTarget(TF_Server*) { return ""; }

void TF_DeleteServer(TF_Server*) {}

TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResultsNoSerialization(
    TF_Graph*, const TF_Buffer*, const TF_ImportGraphDefOptions*, TF_Status* status) {
  return Refuse(__func__, kNoMessageObjects, status);
}

void TF_SetFullType(TF_Graph*, TF_Operation*, const TF_Buffer*) {}

void TF_SetRequireShapeInferenceFns(TF_Graph*, bool) {}

void TF_RegisterLogListener(void (*)(const char*)) {}

}  // extern "C"
}  // namespace eagerd

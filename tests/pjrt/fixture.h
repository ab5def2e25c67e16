// libeagerd's PJRT functions, as a C program calls them, and workers that host XLA's CPU plugin.
#pragma once

#include <gmock/gmock.h>

#include "runtime/core/status.h"
#include "tests/support/process.h"
#include "wire/pjrt/c_api.h"

namespace eagerd::testing {

namespace c = pjrt::c;
using Values = std::vector<float>;

inline constexpr int kF32 = 11;
// Programs whose arguments and results are f32[2]. Add's first argument is donated.
extern const char kAdd[];
extern const char kEndless[];

const c::Api& Api();
// Destroys the error, which may be null.
Status TakeError(c::Error* error);
Status Invoke(c::Function function, void* arguments);

template <typename Arguments>
StatusOr<Arguments> Try(Arguments arguments) {
  arguments.struct_size = sizeof(arguments);
  EAGERD_RETURN_IF_ERROR(Invoke(Arguments::kFunction, &arguments));
  return arguments;
}
// Throws if it fails.
template <typename Arguments>
Arguments Call(const Arguments& arguments) {
  return Try(arguments).value();
}

// Destroys the event.
Status Await(c::Event* event);

void ExpectError(const Status& status, absl::StatusCode code, const std::string& words);

std::string XlaPlugin();
// Flags for a worker with two XLA devices.
Strings WithXla(Strings flags = {});
// The processes that run XLA for its clients.
std::vector<pid_t> HostsOf(WorkerProcess& worker);

// It destroys what it has made. Its methods are for one thread at a time.
class PjrtClient {
 public:
  static Status TryCreate(const std::string& address);
  explicit PjrtClient(const std::string& address);
  PjrtClient(const PjrtClient&) = delete;
  ~PjrtClient();

  c::Client* get() const { return client_; }
  c::Device* device(int index) const;
  void Destroy();

  c::Buffer* Put(const Values& values, int on_device = 0);
  StatusOr<c::LoadedExecutable*> Compile(const std::string& mlir, const std::string& options = "");
  // For a program with one result.
  StatusOr<c::Buffer*> Run(c::LoadedExecutable* program, const std::vector<c::Buffer*>& arguments,
                           const c::ExecuteOptions& options = {sizeof(c::ExecuteOptions)});

 private:
  c::Client* client_;
  std::vector<c::Buffer*> buffers_;
  std::vector<c::LoadedExecutable*> programs_;
};

StatusOr<Values> Get(c::Buffer* buffer);

}  // namespace eagerd::testing

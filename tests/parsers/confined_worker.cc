#include "tests/parsers/confined_worker.h"

#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "runtime/kernels/print_sink.h"
#include "server/access.h"
#include "server/worker_server.h"
#include "tests/parsers/bounded_memory.h"
#include "tests/support/temp_folder.h"

namespace eagerd::parsers {
namespace {

WorkerOptions SmallWorker() {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  spdlog::set_level(spdlog::level::off);
  SetPrintSink([](std::string_view /*text*/) {});
  return {.cpu = {.threads = 1, .memory_limit = kMemoryLimit}};
}

struct Confinement {
  Confinement() {
    worker->network().SetAccess(*access);
    server.Start(address, /*shares_memory=*/false).value();
  }

  static Confinement& Get() {
    static Confinement confinement;
    return confinement;
  }

  const testing::TempFolder folder;
  const Address address = {.path = folder.path() + "/worker"};
  // With no list, it could dial any port of this host.
  const std::unique_ptr<Access> access =
      Access::Create({.allowed_peers = {address.ToString()}}, address, std::nullopt).value();
  const std::unique_ptr<Worker> worker = Worker::Create(SmallWorker(), std::nullopt).value();
  WorkerServer server{*worker, *access};
};

}  // namespace

Worker& ConfinedWorker() { return *Confinement::Get().worker; }
const Address& ConfinedWorkerAddress() { return Confinement::Get().address; }

void RequireIdleWorker() {
  Worker& worker = ConfinedWorker();
  const auto is_idle = [&] {
    return worker.sessions().size() == 0 && worker.devices()[0]->allocator().bytes_in_use() == 0;
  };
  const auto deadline = std::chrono::steady_clock::now() + patience + std::chrono::seconds(10);
  while (!is_idle() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  Require(worker.sessions().size() == 0, "a session ends soon after its client goes");
  Require(is_idle(), "a session's memory is freed");
}

}  // namespace eagerd::parsers

// Takes the place of the C library's, for gRPC and its resolver too.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int connect(int socket, const sockaddr* peer,
                                                      socklen_t size) {
  if (peer->sa_family != AF_UNIX || reinterpret_cast<const sockaddr_un*>(peer)->sun_path !=
                                        eagerd::parsers::ConfinedWorkerAddress().path) {
    std::fputs("broken promise: a worker dials only the peers that it is allowed\n", stderr);
    std::abort();
  }
  return static_cast<int>(syscall(SYS_connect, socket, peer, size));
}

#include "client/private_worker.h"

#include <dlfcn.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <random>
#include <vector>

#include "wire/shared_segment.h"
#include "wire/spawn.h"

namespace eagerd {
namespace {

// Generous, since starting several GPUs takes a while.
constexpr int kStartTimeoutMs = 60'000;

struct Child {
  pid_t pid = -1;
  int lifeline = -1;  // The child stops when this closes, as it does when this process ends.
  Address address;
};

std::string FindDaemon() {
  if (const char* chosen = std::getenv("EAGERD_DAEMON_PATH"); chosen != nullptr && *chosen != '\0')
    return chosen;
  if (Dl_info library; dladdr(reinterpret_cast<void*>(&FindDaemon), &library) != 0) {
    std::error_code ignored;
    std::filesystem::path lib =
        std::filesystem::canonical(library.dli_fname, ignored).parent_path();
    // libtensorflow.so lies one folder below libeagerd.so.
    if (lib.filename() == "eagerd" && !std::filesystem::exists(lib / "libeagerd.so.0", ignored))
      lib = lib.parent_path();
    for (const char* bin : {EAGERD_BIN_FROM_LIB, "../bin"}) {
      const std::filesystem::path daemon = lib / bin / "eagerd";
      if (!lib.empty() && access(daemon.c_str(), X_OK) == 0) return daemon;
    }
  }
  return "eagerd";
}

Address NewSocketAddress() {
  std::random_device random;
  const std::string name =
      Cat("/eagerd-", absl::Hex(random()), absl::Hex(random()), absl::Hex(random()), ".sock");
  const char* folder = std::getenv("TMPDIR");
  const bool usable = folder != nullptr && access(folder, W_OK) == 0;
  return Address::Parse(Cat("unix:", usable ? folder : "/tmp", name))
      .value_or(Address{.path = "/tmp" + name});
}

// The program's own cluster, ports and credentials are none of the child's business.
bool IsInherited(std::string_view variable) {
  return std::ranges::none_of(std::array{"TF_CONFIG=", "EAGERD_SERVER_DEF=",
                                         "EAGERD_METRICS_LISTEN=", "EAGERD_TLS_", "EAGERD_TOKEN"},
                              [&](const char* prefix) { return variable.starts_with(prefix); });
}

// A library should log little.
std::vector<std::string> ChildEnvironment() {
  std::vector<std::string> variables = InheritedEnvironment(IsInherited);
  if (std::getenv("EAGERD_LOG_LEVEL") == nullptr)
    variables.emplace_back("EAGERD_LOG_LEVEL=warning");
  return variables;
}

// The events on the lifeline: POLLIN once the child serves, with POLLHUP once it has ended.
int WaitForEvents(const Child& child, int timeout_ms) {
  pollfd event = {child.lifeline, POLLIN};
  while (poll(&event, 1, timeout_ms) < 0 && errno == EINTR) {
  }
  return event.revents;
}

void Reap(Child& child) {
  // A program that reaps all its children may have freed the process id for reuse.
  if (waitpid(child.pid, nullptr, WNOHANG) == 0) {
    kill(child.pid, SIGKILL);
    waitpid(child.pid, nullptr, 0);
  }
  close(child.lifeline);
  unlink(child.address.path.c_str());
  unlink(SharedSegment::InboxPath(child.address).c_str());
  child = {};
}

StatusOr<Child> Start() {
  const std::string daemon = FindDaemon();
  const auto failure = [&](const char* reason) {
    return Unavailable(
        "cannot start a private worker from '", daemon, "': ", reason,
        ". Set EAGERD_TARGET to a running worker, or EAGERD_DAEMON_PATH to the eagerd program");
  };
  std::array<int, 2> ends;
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return failure(std::strerror(errno));
  Child child = {.lifeline = ends[0], .address = NewSocketAddress()};
  const int error = Spawn(
      {daemon, "serve", "--listen", child.address.ToString(), "--parent-fd", Cat(kSpawnedSocketFd)},
      ChildEnvironment(), ends[1], child.pid);
  close(ends[1]);
  if (error != 0) {
    close(child.lifeline);
    return failure(std::strerror(error));
  }
  const int events = WaitForEvents(child, kStartTimeoutMs);
  if (events == POLLIN) return child;
  Reap(child);
  return failure(events == 0 ? "it did not start in time" : "it exited, with its reason on stderr");
}

}  // namespace

StatusOr<Address> PrivateWorkerAddress() {
  static auto* const mutex = new std::mutex;
  static auto* const child = new Child;
  const std::lock_guard lock(*mutex);
  if (child->pid >= 0 && WaitForEvents(*child, 0) != POLLIN) Reap(*child);
  if (child->pid < 0) {
    EAGERD_ASSIGN_OR_RETURN(*child, Start());
  }
  return child->address;
}

}  // namespace eagerd

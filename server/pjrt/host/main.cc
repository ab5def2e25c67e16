// eagerd-pjrt-host PLUGIN [NAME=VALUE]...
//
// Hosts a PJRT plugin for one client, so that a crash in XLA costs no other. The daemon starts it,
// and first gets a Reply with the platform.
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <thread>

#include "server/pjrt/host/host.h"
#include "wire/spawn.h"

namespace eagerd::pjrt {
namespace {

// The main thread may be deep in XLA when the daemon goes.
void ExitWithDaemon() {
  pollfd socket = {kSpawnedSocketFd, POLLRDHUP};
  while (poll(&socket, 1, -1) <= 0) {
  }
  _exit(0);
}

void SetUpProcess() {
  fcntl(kSpawnedSocketFd, F_SETFD, FD_CLOEXEC);  // XLA starts programs of its own.
  // A service manager signals all the daemon's processes, and sessions may still be draining.
  std::signal(SIGTERM, SIG_IGN);
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  // If memory runs out, the kernel should end this before the daemon.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  std::thread(ExitWithDaemon).detach();
}

[[noreturn]] void Run(const std::string& path, const std::vector<std::string>& options) {
  SetUpProcess();
  HostSocket socket(kSpawnedSocketFd, /*check=*/nullptr);
  const StatusOr<std::unique_ptr<Plugin>> plugin = Plugin::Load(path, options);
  pb::Reply reply;
  SetStatus(plugin.status(), reply);
  if (plugin.ok()) *reply.mutable_platform() = (*plugin)->platform();
  if (!socket.Queue(reply).ok() || !socket.Flush().ok() || !plugin.ok()) _exit(1);
  Host host(**plugin, socket);
  host.Serve();
  _exit(0);  // The plugin's threads are still running.
}

}  // namespace
}  // namespace eagerd::pjrt

int main(int argc, char** argv) {
  struct stat socket = {};
  if (argc < 2 || fstat(eagerd::kSpawnedSocketFd, &socket) != 0 || !S_ISSOCK(socket.st_mode)) {
    std::fputs("This program is for `eagerd serve --pjrt-plugin PATH` to start.\n", stderr);
    return 2;
  }
  eagerd::pjrt::Run(argv[1], {argv + 2, argv + argc});
}

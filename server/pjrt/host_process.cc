#include "server/pjrt/host_process.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "wire/spawn.h"

namespace eagerd::pjrt {
namespace {

constexpr size_t kMaxQueuedBytes = size_t{64} << 10;

// What XLA and the libraries of its devices read. The daemon's other variables may hold secrets.
bool IsInherited(std::string_view variable) {
  static constexpr std::array kPrefixes = {
      "PATH=", "HOME=",   "TMPDIR=", "LANG=",  "LD_LIBRARY_PATH=",
      "XLA_",  "PJRT_",   "TF_CPP_", "TF_GPU", "TF_CUD",
      "CUDA_", "CUBLAS",  "CUDNN_",  "NCCL_",  "NVIDIA_",
      "OMP_",  "ONEDNN_", "ROCM_",   "ROCR_",  "HIP_",
      "ASAN_", "LSAN_",   "TSAN_",   "UBSAN_"};
  return std::ranges::any_of(kPrefixes,
                             [&](const char* prefix) { return variable.starts_with(prefix); });
}

std::string DescribeEnd(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return Cat("exited with status ", WEXITSTATUS(wait_status));
  const int signal = WTERMSIG(wait_status);
  if (signal == SIGKILL) return "was killed, as happens when the machine runs out of memory";
  return Cat("crashed (", strsignal(signal), ")");
}

}  // namespace

StatusOr<std::unique_ptr<HostProcess>> HostProcess::Start(const HostConfig& config,
                                                          const Cancellation& cancellation) {
  const auto failure = [&](int error) {
    return ResourceExhausted("cannot start ", config.command_line[0], ": ", std::strerror(error));
  };
  // A parent may have left SIGCHLD ignored, and the child's id would then be freed at its death.
  std::signal(SIGCHLD, SIG_DFL);
  std::array<int, 2> ends;
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return failure(errno);
  pid_t pid = -1;
  const int error = Spawn(config.command_line, InheritedEnvironment(IsInherited), ends[1], pid);
  close(ends[1]);
  if (error == 0) return std::make_unique<HostProcess>(pid, ends[0], cancellation);
  close(ends[0]);
  return failure(error);
}

HostProcess::HostProcess(pid_t pid, int socket, const Cancellation& cancellation)
    : pid_(pid),
      cancellation_(cancellation),
      socket_(socket, [&cancellation] { return cancellation.Check(); }) {}

HostProcess::~HostProcess() { End(); }

Status HostProcess::Send(const pb::Command& command, int file) {
  EAGERD_RETURN_IF_ERROR(Explain(socket_.Queue(command)));
  return file >= 0 || socket_.queued_bytes() > kMaxQueuedBytes ? Flush(file) : OkStatus();
}

Status HostProcess::Flush(int file) {
  EAGERD_RETURN_IF_ERROR(Explain(cancellation_.Check()));
  return Explain(socket_.Flush(file));
}

StatusOr<pb::Reply> HostProcess::Receive() {
  EAGERD_RETURN_IF_ERROR(Flush());
  pb::Reply reply;
  EAGERD_RETURN_IF_ERROR(Explain(socket_.Receive(reply)));
  return reply;
}

Status HostProcess::Explain(const Status& failure) {
  if (failure.ok()) return failure;
  const int wait_status = End();
  if (!absl::IsUnavailable(failure) || !cancellation_.Check().ok()) return failure;
  return Aborted("the process that ran XLA for this client ", DescribeEnd(wait_status),
                 ", and its arrays are lost. The worker's log may say more");
}

int HostProcess::End() {
  int wait_status = 0;
  if (pid_ < 0) return wait_status;
  kill(-pid_, SIGKILL);  // With the programs that XLA has started.
  while (waitpid(pid_, &wait_status, 0) < 0 && errno == EINTR) {
  }
  pid_ = -1;
  return wait_status;
}

}  // namespace eagerd::pjrt

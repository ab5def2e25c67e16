#include "tests/support/process.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <stdexcept>
#include <thread>

#include "absl/base/config.h"
#include "tests/support/relocation.h"

namespace eagerd::testing {
namespace {

// That happens as a process exits, so it must not be killed first.
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
constexpr bool kChecksForLeaks = true;
#else
constexpr bool kChecksForLeaks = false;
#endif

std::vector<char*> Pointers(const Strings& strings) {
  std::vector<char*> pointers;
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

Strings WithOurEnvironment(const Strings& overrides) {
  Strings variables = overrides;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::string_view prefix = variable.substr(0, variable.find('=') + 1);
    if (std::none_of(overrides.begin(), overrides.end(),
                     [&](const std::string& given) { return given.starts_with(prefix); })) {
      variables.emplace_back(variable);
    }
  }
  return variables;
}

Strings ServeCommand(const Strings& flags, const Strings& environment) {
  Strings command = {DaemonPath(), "serve", "--parent-fd", "3"};
  command.insert(command.end(), flags.begin(), flags.end());
  const auto says_where = [](const std::string& text) {
    return text.starts_with("--listen") || text.starts_with("--server-def") ||
           text.starts_with("TF_CONFIG=") || text.starts_with("EAGERD_LISTEN=") ||
           text.starts_with("EAGERD_SERVER_DEF=");
  };
  if (std::none_of(flags.begin(), flags.end(), says_where) &&
      std::none_of(environment.begin(), environment.end(), says_where)) {
    command.emplace_back("--listen=127.0.0.1:0");
  }
  return command;
}

}  // namespace

std::string DaemonPath() { return Relocated("EAGERD_TEST_DAEMON", EAGERD_DAEMON); }

Process::Process(const Strings& command, const Strings& environment, int fd_3)
    : output_fd_(memfd_create("output", MFD_CLOEXEC)) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output_fd_, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, output_fd_, STDERR_FILENO);
  if (fd_3 >= 0) posix_spawn_file_actions_adddup2(&files, fd_3, 3);
  const int error =
      posix_spawnp(&pid_, command[0].c_str(), &files, nullptr, Pointers(command).data(),
                   Pointers(WithOurEnvironment(environment)).data());
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), command[0]);
}

Process::~Process() {
  Signal(SIGKILL);
  Wait();
  close(output_fd_);
}

void Process::Signal(int signal) const {
  if (exit_status_ >= 0) return;
  kill(pid_, signal);
  siginfo_t ignored;
  if (signal == SIGSTOP || signal == SIGKILL)
    waitid(P_PID, pid_, &ignored, WSTOPPED | WEXITED | WNOWAIT);
}

int Process::Wait() {
  if (int status = 0; exit_status_ < 0 && waitpid(pid_, &status, 0) == pid_) {
    exit_status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return exit_status_;
}

bool Process::HasEnded() const {
  siginfo_t ending = {};
  return exit_status_ >= 0 ||
         (waitid(P_PID, pid_, &ending, WEXITED | WNOHANG | WNOWAIT) == 0 && ending.si_pid != 0);
}

std::string Process::Output() const {
  std::string output;
  std::array<char, 4096> block;
  for (ssize_t size = 0;
       (size = pread(output_fd_, block.data(), block.size(), output.size())) > 0;) {
    output.append(block.data(), size);
  }
  return output;
}

ServerProcess::Lifeline::Lifeline() {
  std::array<int, 2> ends;
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "socketpair");
  }
  ours = ends[0];
  theirs = ends[1];
}

ServerProcess::ServerProcess(const Strings& command, const Strings& environment)
    : process_(command, environment, lifeline_.theirs) {
  close(lifeline_.theirs);
  for (char c = 0; read(lifeline_.ours, &c, 1) == 1 && c != '\n';) address_ += c;
  if (address_.empty()) {
    close(lifeline_.ours);
    throw std::runtime_error("the worker did not start: " + process_.Output());
  }
}

ServerProcess::~ServerProcess() {
  close(lifeline_.ours);
  if (!kChecksForLeaks) return;
  process_.Signal(SIGCONT);
  Eventually([&] { return process_.HasEnded(); });
}

WorkerProcess::WorkerProcess(const Strings& flags, const Strings& environment)
    : ServerProcess(ServeCommand(flags, environment), environment) {}

ScopedEnvironment::ScopedEnvironment(const char* name, const char* value) : name_(name) {
  const char* old_value = getenv(name);
  was_set_ = old_value != nullptr;
  if (was_set_) old_value_ = old_value;
  value != nullptr ? setenv(name, value, 1) : unsetenv(name);
}

ScopedEnvironment::~ScopedEnvironment() {
  was_set_ ? setenv(name_.c_str(), old_value_.c_str(), 1) : unsetenv(name_.c_str());
}

bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

}  // namespace eagerd::testing

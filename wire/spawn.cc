#include "wire/spawn.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <csignal>

namespace eagerd {
namespace {

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// A program may have its own copy of `environ`, which a library loaded with RTLD_DEEPBIND misses.
char** Environment() {
  void* const program = dlopen(nullptr, RTLD_LAZY);
  const auto* const variable = static_cast<char***>(dlsym(program, "environ"));
  dlclose(program);
  return variable != nullptr ? *variable : environ;
}

}  // namespace

std::vector<std::string> InheritedEnvironment(bool (*is_inherited)(std::string_view entry)) {
  std::vector<std::string> entries;
  for (char** entry = Environment(); entry != nullptr && *entry != nullptr; ++entry) {
    if (is_inherited(*entry)) entries.emplace_back(*entry);
  }
  return entries;
}

int Spawn(std::vector<std::string> command_line, std::vector<std::string> environment, int socket,
          pid_t& child) {
  const std::vector<char*> arguments = Pointers(command_line);
  const std::vector<char*> variables = Pointers(environment);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, kSpawnedSocketFd);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, kSpawnedSocketFd + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  const int error =
      posix_spawnp(&child, arguments[0], &files, &attributes, arguments.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace eagerd

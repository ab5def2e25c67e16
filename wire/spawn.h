// Starts a helper program that is tied to its parent by a socket.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace eagerd {

// Where the child finds the socket.
inline constexpr int kSpawnedSocketFd = 3;

// The "NAME=VALUE" entries of this process's environment that `is_inherited` accepts.
std::vector<std::string> InheritedEnvironment(bool (*is_inherited)(std::string_view entry));

// The child inherits only `socket` and stderr, and no blocked signal. It leads a session of its
// own, so a Ctrl-C does not reach it, and its group holds whatever it starts. A program with no
// folder is sought in PATH. Returns 0 or an errno.
int Spawn(std::vector<std::string> command_line, std::vector<std::string> environment, int socket,
          pid_t& child);

}  // namespace eagerd

// Which PJRT plugin the worker hosts, and how.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/core/status.h"

namespace eagerd::pjrt {

struct HostConfig {
  // Null if `plugin` is empty. It checks that the files are there, but loads nothing.
  static StatusOr<std::shared_ptr<const HostConfig>> Create(
      const std::string& plugin, const std::vector<std::string>& options);

  std::vector<std::string> command_line;  // Of the host program.
};

}  // namespace eagerd::pjrt

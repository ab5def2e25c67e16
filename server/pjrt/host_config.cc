#include "server/pjrt/host_config.h"

#include <unistd.h>

#include <filesystem>

#include "server/private_files.h"

namespace eagerd::pjrt {

StatusOr<std::shared_ptr<const HostConfig>> HostConfig::Create(
    const std::string& plugin, const std::vector<std::string>& options) {
  if (plugin.empty()) return nullptr;
  std::error_code error;
  const std::string path = std::filesystem::absolute(plugin, error);
  if (!std::filesystem::is_regular_file(path, error) || access(path.c_str(), R_OK) != 0)
    return InvalidArgument("--pjrt-plugin: ", plugin, " is no file that the worker can read");
  const std::string host = FindPrivateFile("eagerd-pjrt-host");
  if (host.empty())
    return FailedPrecondition("--pjrt-plugin: this installation lacks lib/eagerd/eagerd-pjrt-host");
  HostConfig config = {{host, path}};
  for (const std::string& option : options) {
    if (option.empty()) continue;
    if (option.find('=') == std::string::npos || option.starts_with('='))
      return InvalidArgument("--pjrt-option: '", option, "' is not NAME=VALUE");
    config.command_line.push_back(option);
  }
  return std::make_shared<const HostConfig>(std::move(config));
}

}  // namespace eagerd::pjrt

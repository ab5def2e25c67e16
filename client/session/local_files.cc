#include "client/session/local_files.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

namespace eagerd {

bool LiesInside(const std::string& path, const std::string& folder) {
  std::error_code error;
  const std::string whole = std::filesystem::absolute(path, error);
  const std::string start = folder.ends_with('/') ? folder : folder + "/";
  if (folder.empty() || error || !whole.starts_with(start)) return false;
  const std::filesystem::path rest = whole.substr(start.size());
  return std::find(rest.begin(), rest.end(), "..") == rest.end();
}

checkpoint::ReadBudget LocalReadBudget() {
  static const auto* const never = new Cancellation;
  const auto memory = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  return {HeapAllocator(), memory, *never};
}

}  // namespace eagerd

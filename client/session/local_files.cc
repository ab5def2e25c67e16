#include "client/session/local_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "absl/strings/escaping.h"
#include "runtime/files/descriptor.h"

namespace eagerd {

StatusOr<std::shared_ptr<checkpoint::InputFile>> OpenLocalFile(const std::string& path) {
  if (path.find('\0') != std::string::npos)
    return InvalidArgument("the path '", absl::CHexEscape(path), "' holds a NUL");
  // Opening a FIFO would otherwise wait for a writer.
  Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat facts = {};
  if (!file.valid() && errno == ENOTDIR) errno = ENOENT;
  if (!file.valid() || fstat(file.get(), &facts) != 0) return SystemError(path);
  if (!S_ISREG(facts.st_mode)) return FailedPrecondition(path, " is not a regular file");
  return std::make_shared<RegularFile>(std::move(file), path, facts);
}

bool MayExist(const std::string& path) {
  struct stat facts = {};
  return lstat(path.c_str(), &facts) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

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

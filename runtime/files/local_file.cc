#include "runtime/files/local_file.h"

#include <fcntl.h>

#include <cerrno>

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

}  // namespace eagerd

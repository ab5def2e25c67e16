#include "runtime/files/prefix_lock.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <thread>

namespace eagerd {

StatusOr<std::unique_ptr<PrefixLock>> PrefixLock::Take(const Folder& folder,
                                                       const std::string& name,
                                                       const Cancellation& cancellation) {
  constexpr auto kRetryPeriod = std::chrono::milliseconds(5);
  const std::string file_name = name + ".saving-lock";
  const std::string path = folder.PathOf(file_name);
  for (;;) {
    struct stat facts = {};
    if (fstatat(folder.descriptor(), file_name.c_str(), &facts, AT_SYMLINK_NOFOLLOW) == 0 &&
        !S_ISREG(facts.st_mode)) {
      return FailedPrecondition(path, " is not a regular file");
    }
    // NFS locks only a file that is open for writing.
    Descriptor file(openat(folder.descriptor(), file_name.c_str(),
                           O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
                           0666));
    if (!file.valid() || fstat(file.get(), &facts) != 0) return SystemError(path);
    if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) return SystemError(Cat("cannot lock ", path));
      std::this_thread::sleep_for(kRetryPeriod);
    } else if (folder.Holds(file_name, facts)) {  // Otherwise its last holder has just removed it.
      return std::make_unique<PrefixLock>(folder, file_name, std::move(file));
    }
    EAGERD_RETURN_IF_ERROR(cancellation.Check());
  }
}

}  // namespace eagerd

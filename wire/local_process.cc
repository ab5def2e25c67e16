#include "wire/local_process.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "runtime/core/status.h"

namespace eagerd {
namespace {

// Places in /proc/PID/stat, counted from the field after the program's name.
constexpr size_t kStateField = 0;
constexpr size_t kThreadsField = 17;
constexpr size_t kStartTimeField = 19;

// Fails with NOT_FOUND if the file, or its process, is gone.
StatusOr<std::string> ReadProcFile(const std::string& path) {
  std::array<char, 1024> text;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const ssize_t size = file < 0 ? -1 : read(file, text.data(), text.size());
  const bool is_gone = errno == ENOENT || errno == ESRCH;
  if (file >= 0) close(file);
  if (size >= 0) return std::string(text.data(), size);
  return is_gone ? NotFound(path) : Unavailable(path);
}

StatusOr<std::string> BootId() {
  EAGERD_ASSIGN_OR_RETURN(const std::string id, ReadProcFile("/proc/sys/kernel/random/boot_id"));
  return std::string(absl::StripAsciiWhitespace(id));
}

std::string OwnPlace() {
  const StatusOr<std::string> boot = BootId();
  struct stat space = {};
  return boot.ok() && stat("/proc/self/ns/pid", &space) == 0 ? Cat(*boot, " ", space.st_ino) : "";
}

bool IsInOwnPlace(const v1::Process& process) {
  return process.id() > 0 && !process.place().empty() && process.place() == OwnPlace();
}

// Fails with NOT_FOUND if no such process runs.
StatusOr<std::string> BirthOf(int pid) {
  EAGERD_ASSIGN_OR_RETURN(const std::string boot, BootId());
  EAGERD_ASSIGN_OR_RETURN(const std::string stat, ReadProcFile(Cat("/proc/", pid, "/stat")));
  const std::vector<std::string> fields =
      absl::StrSplit(stat.substr(stat.rfind(')') + 1), ' ', absl::SkipEmpty());
  if (fields.size() <= kStartTimeField) return Unavailable("/proc has an unknown format");
  // A process whose first thread alone has ended shows as a zombie too.
  if (fields[kStateField] == "Z" && fields[kThreadsField] == "1") return NotFound("a zombie");
  return Cat(boot, " ", fields[kStartTimeField]);
}

}  // namespace

v1::Process LocalProcess::DescribeSelf() {
  v1::Process self;
  if (const StatusOr<std::string> birth = BirthOf(getpid()); birth.ok()) {
    self.set_id(getpid());
    self.set_birth(*birth);
    self.set_place(OwnPlace());
  }
  return self;
}

bool LocalProcess::IsGone(const v1::Process& process) {
  // Unlike /proc, this cannot be made to hide other users' processes.
  return IsInOwnPlace(process) && kill(process.id(), 0) != 0 && errno == ESRCH;
}

LocalProcess::LocalProcess(const v1::Process& process) {
  const StatusOr<std::string> birth = BirthOf(process.id());
  if (birth.ok() && *birth == process.birth()) {
    process_.set_id(process.id());
    process_.set_birth(process.birth());
  } else if (IsInOwnPlace(process)) {
    process_.set_id(process.id());
    process_.set_place(process.place());
  }
}

bool LocalProcess::HasEnded() const {
  if (process_.birth().empty()) return IsGone(process_);
  const StatusOr<std::string> birth = BirthOf(process_.id());
  return birth.ok() ? *birth != process_.birth() : absl::IsNotFound(birth.status());
}

}  // namespace eagerd

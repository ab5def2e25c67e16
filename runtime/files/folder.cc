#include "runtime/files/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

namespace eagerd {
namespace {

// A step's own descriptor only marks the place.
int OpenForReading(int folder) { return openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC); }

bool SyncFolder(int folder) {
  const Descriptor readable(OpenForReading(folder));
  // Some file systems cannot sync a folder.
  return readable.valid() && (fsync(readable.get()) == 0 || errno == EINVAL);
}

}  // namespace

Folder::~Folder() {
  for (size_t i = steps_.size(); i-- > 1;) {
    if (steps_[i].is_new)
      unlinkat(steps_[i - 1].folder.get(), steps_[i].name.c_str(), AT_REMOVEDIR);
  }
}

bool Folder::IsSameAs(const Folder& other) const {
  struct stat facts = {};
  return fstat(other.descriptor(), &facts) == 0 && Holds(".", facts);
}

bool Folder::Holds(const std::string& name, const struct stat& file) const {
  struct stat facts = {};
  return fstatat(descriptor(), name.c_str(), &facts, AT_SYMLINK_NOFOLLOW) == 0 &&
         IsSameFile(facts, file);
}

StatusOr<std::vector<std::string>> Folder::NamesThatStartWith(std::string_view start) const {
  dirent** entries = nullptr;
  const int count = scandirat(descriptor(), ".", &entries, nullptr, nullptr);
  if (count < 0) return SystemError(PathOf("."));
  std::vector<std::string> names;
  for (int i = 0; i < count; ++i) {
    const std::string_view name = entries[i]->d_name;
    if (name.starts_with(start)) names.emplace_back(name);
    std::free(entries[i]);
  }
  std::free(entries);
  return names;
}

StatusOr<NewFile> Folder::Create(const std::string& name, const Cancellation& cancellation) const {
  Remove(name);
  Descriptor file(
      openat(descriptor(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file.valid()) return SystemError(PathOf(name));
  return NewFile(std::move(file), PathOf(name), cancellation);
}

Status Folder::Rename(const std::string& from, const std::string& to) const {
  if (renameat(descriptor(), from.c_str(), descriptor(), to.c_str()) == 0) return OkStatus();
  return SystemError(PathOf(to));
}

Status Folder::Sync() const {
  for (size_t i = 0; i < steps_.size(); ++i) {
    const bool has_changed = i + 1 == steps_.size() || steps_[i + 1].is_new;
    if (has_changed && !SyncFolder(steps_[i].folder.get())) return SystemError(PathOf("."));
  }
  return OkStatus();
}

void Folder::Remove(const std::string& name) const { unlinkat(descriptor(), name.c_str(), 0); }

void Folder::RemoveSelfIfEmpty() const {
  if (steps_.size() < 2) return;
  unlinkat(steps_[steps_.size() - 2].folder.get(), steps_.back().name.c_str(), AT_REMOVEDIR);
}

}  // namespace eagerd

// The one folder that ops may reach.
#pragma once

#include <memory>
#include <vector>

#include "runtime/files/folder.h"

namespace eagerd {

// Whether the text can be a path at all.
Status CheckPath(std::string_view path);

// A path is relative to this folder, or absolute and under it. It is walked one name at a time from
// an open descriptor, and the system is never asked to follow a link or "..". So nothing that
// happens to the names meanwhile can lead outside. A path that would leave is PERMISSION_DENIED.
// Thread-safe.
class DataDirectory {
 public:
  static StatusOr<std::unique_ptr<DataDirectory>> Open(const std::string& path);

  // The folder at the relative `path` in this one, as a data directory. The first save makes it.
  std::unique_ptr<DataDirectory> Within(std::string path) const;

  // Refuses all but a regular file.
  StatusOr<std::unique_ptr<RegularFile>> OpenFile(std::string_view path) const;
  StatusOr<Folder> OpenFolder(std::string_view path) const;
  // Makes the folders on the way that are missing.
  StatusOr<Folder> MakeFolder(std::string_view path) const;

 private:
  class Walk;
  using Names = std::vector<std::string>;

  explicit DataDirectory(std::shared_ptr<const Descriptor> root) : root_(std::move(root)) {}

  std::shared_ptr<const Descriptor> root_;
  std::string part_;  // From root_ to the folder that paths must stay in. May be empty.
  std::vector<Names> absolute_paths_;  // As the operator spelt it, and with its links resolved.
};

// Fails if it is null, as it is on a worker that was given none.
Status RequireDataDirectory(const DataDirectory* directory);

}  // namespace eagerd

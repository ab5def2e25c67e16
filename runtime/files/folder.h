// An open folder under the data directory.
#pragma once

#include <vector>

#include "runtime/files/descriptor.h"

namespace eagerd {

// The names that it takes hold no slash, and it follows no link.
class Folder {
 public:
  // The way to it from the data directory, which is the first step.
  struct Step {
    Descriptor folder;
    std::string name;  // In the folder before.
    bool is_new = false;
  };

  Folder(std::vector<Step> steps, std::string path)
      : steps_(std::move(steps)), path_(std::move(path)) {}
  Folder(Folder&&) = default;
  // Removes the folders that were made to reach it, if they are still empty.
  ~Folder();

  int descriptor() const { return steps_.back().folder.get(); }
  // For error messages.
  std::string PathOf(std::string_view name) const { return Cat(path_, name); }
  bool IsSameAs(const Folder& other) const;
  // Whether `name` is that very file, rather than a link to it, another file, or nothing.
  bool Holds(const std::string& name, const struct stat& file) const;

  StatusOr<std::vector<std::string>> NamesThatStartWith(std::string_view start) const;
  // An empty file, in place of whatever had the name.
  StatusOr<NewFile> Create(const std::string& name, const Cancellation& cancellation) const;
  Status Rename(const std::string& from, const std::string& to) const;
  // Returns once the changes to its names are on the disk.
  Status Sync() const;

  // These do what they can. The data directory itself is never removed.
  void Remove(const std::string& name) const;
  void RemoveSelfIfEmpty() const;

 private:
  std::vector<Step> steps_;
  std::string path_;  // Empty, or ending in a slash.
};

}  // namespace eagerd

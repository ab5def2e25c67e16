// The right to change the files of one checkpoint.
#pragma once

#include "runtime/files/folder.h"

namespace eagerd {

// Excludes other threads and processes, through a file that its end removes. Hold one at a time.
class PrefixLock {
 public:
  // Waits for the prefix `name` in `folder`, which must outlive the lock.
  static StatusOr<std::unique_ptr<PrefixLock>> Take(const Folder& folder, const std::string& name,
                                                    const Cancellation& cancellation);
  PrefixLock(const Folder& folder, std::string file_name, Descriptor file)
      : folder_(folder), file_name_(std::move(file_name)), file_(std::move(file)) {}
  PrefixLock(const PrefixLock&) = delete;
  ~PrefixLock() { folder_.Remove(file_name_); }

 private:
  const Folder& folder_;
  const std::string file_name_;
  const Descriptor file_;
};

}  // namespace eagerd

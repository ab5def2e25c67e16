// A checkpoint under the data directory, for reading.
#pragma once

#include "runtime/files/data_directory.h"

namespace eagerd {

// A checkpoint's prefix, split after its last slash.
struct CheckpointPrefix {
  explicit CheckpointPrefix(std::string_view text)
      : folder(text.substr(0, text.rfind('/') + 1)), name(text.substr(folder.size())) {}

  std::string PathOf(std::string_view suffix) const { return Cat(folder, name, suffix); }

  std::string folder;
  std::string name;
};

// It takes no lock. A save never touches the data files that the present index names, so a file
// belongs to an index if that still has its name after the file is open. If it has not, opening
// fails with ABORTED, and the caller starts again.
class SavedCheckpoint final : public checkpoint::FileSource {
 public:
  SavedCheckpoint(const DataDirectory& directory, CheckpointPrefix prefix)
      : directory_(directory), prefix_(std::move(prefix)) {}

  const CheckpointPrefix& prefix() const { return prefix_; }

  // The index must be opened first.
  StatusOr<std::shared_ptr<checkpoint::InputFile>> Open(const std::string& suffix) override;
  StatusOr<std::unique_ptr<RegularFile>> OpenData(const std::string& suffix) const;

 private:
  const DataDirectory& directory_;
  CheckpointPrefix prefix_;
  std::shared_ptr<RegularFile> index_;  // While it is open, no other file can get its number.
};

}  // namespace eagerd

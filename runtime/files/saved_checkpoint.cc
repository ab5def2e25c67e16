#include "runtime/files/saved_checkpoint.h"

#include "runtime/checkpoint/index.h"

namespace eagerd {

StatusOr<std::shared_ptr<checkpoint::InputFile>> SavedCheckpoint::Open(const std::string& suffix) {
  if (suffix != checkpoint::kIndexSuffix) return OpenData(suffix);
  EAGERD_ASSIGN_OR_RETURN(index_, directory_.OpenFile(prefix_.PathOf(suffix)));
  return index_;
}

StatusOr<std::unique_ptr<RegularFile>> SavedCheckpoint::OpenData(const std::string& suffix) const {
  StatusOr<std::unique_ptr<RegularFile>> data = directory_.OpenFile(prefix_.PathOf(suffix));
  EAGERD_ASSIGN_OR_RETURN(const std::unique_ptr<RegularFile> index,
                          directory_.OpenFile(prefix_.PathOf(checkpoint::kIndexSuffix)));
  if (!IsSameFile(index->facts(), index_->facts())) {
    return Aborted(index->name(), " was replaced while it was being read");
  }
  return data;
}

}  // namespace eagerd

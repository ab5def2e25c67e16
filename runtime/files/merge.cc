#include "runtime/files/merge.h"

#include "runtime/files/replacement.h"

namespace eagerd {
namespace {

using checkpoint::DataSuffix;
using checkpoint::Index;
using checkpoint::ReadBudget;

StatusOr<Index> ReadIndex(SavedCheckpoint& part, ReadBudget& budget) {
  EAGERD_ASSIGN_OR_RETURN(const auto file, part.Open(checkpoint::kIndexSuffix));
  return Index::Read(*file, budget);
}

// An index has the checksum of each tensor, so this tells one save from another.
size_t FingerprintOf(const Index& index) { return std::hash<std::string>()(index.Serialize()); }

// The shards that hold any tensor, each with the number that it gets when they are counted anew.
std::map<int, int> RenumberShards(const Index& index, int first) {
  std::map<int, int> shards;
  for (const auto& [key, entry] : index.entries) {
    if (entry.slices().empty()) shards[entry.shard_id()];
  }
  for (auto& [old_number, new_number] : shards) new_number = first++;
  return shards;
}

// There may be more parts than files can be open, so each is opened once to count its shards,
// which the new files' names depend on, and again to move them.
class Merger {
 public:
  Merger(const DataDirectory& directory, const ReadBudget& budget)
      : directory_(directory), budget_(budget) {}

  Status Count(const CheckpointPrefix& prefix, bool may_be_missing) {
    SavedCheckpoint files(directory_, prefix);
    ReadBudget budget = budget_;
    const StatusOr<Index> index = ReadIndex(files, budget);
    if (absl::IsNotFound(index.status())) {
      return may_be_missing ? OkStatus() : InvalidArgument(index.status().message());
    }
    EAGERD_RETURN_IF_ERROR(index.status());
    parts_.push_back(
        {&prefix, FingerprintOf(*index), index->num_shards, RenumberShards(*index, num_shards_)});
    num_shards_ += static_cast<int>(parts_.back().shards.size());
    if (num_shards_ > checkpoint::kMaxShards) return InvalidArgument("too many data files");
    return OkStatus();
  }

  Status Merge(const CheckpointPrefix& destination) {
    if (parts_.empty()) return InvalidArgument("there is no checkpoint to merge");
    EAGERD_ASSIGN_OR_RETURN(
        const std::unique_ptr<Replacement> replacement,
        Replacement::Begin(directory_, destination, std::max(num_shards_, 1), budget_));
    if (num_shards_ == 0) EAGERD_RETURN_IF_ERROR(replacement->CreateShard(0).status());
    ReadBudget budget = budget_;
    for (const Part& part : parts_) EAGERD_RETURN_IF_ERROR(Add(part, *replacement, budget));
    return replacement->Commit(std::move(merged_));
  }

  // Does what it can, since the merge has succeeded already.
  void RemoveParts(const CheckpointPrefix& destination, bool removes_empty_folders) const {
    const StatusOr<Folder> merged = directory_.OpenFolder(destination.folder);
    if (!merged.ok()) return;
    for (const Part& part : parts_) {
      const StatusOr<Folder> folder = directory_.OpenFolder(part.prefix->folder);
      if (!folder.ok() || (part.prefix->name == destination.name && folder->IsSameAs(*merged))) {
        continue;
      }
      RemoveUnlessSavedAgain(part, *folder).IgnoreError();
      if (removes_empty_folders) folder->RemoveSelfIfEmpty();
    }
  }

 private:
  struct Part {
    const CheckpointPrefix* prefix;
    size_t fingerprint;
    int num_shards;
    std::map<int, int> shards;
  };

  Status RemoveUnlessSavedAgain(const Part& part, const Folder& folder) const {
    const std::string& name = part.prefix->name;
    EAGERD_ASSIGN_OR_RETURN(const auto lock,
                            PrefixLock::Take(folder, name, budget_.cancellation()));
    SavedCheckpoint files(directory_, *part.prefix);
    ReadBudget budget = budget_;
    EAGERD_ASSIGN_OR_RETURN(const Index index, ReadIndex(files, budget));
    if (FingerprintOf(index) != part.fingerprint) return OkStatus();
    folder.Remove(name + checkpoint::kIndexSuffix);
    for (int shard = 0; shard < part.num_shards; ++shard) {
      folder.Remove(name + DataSuffix(shard, part.num_shards));
    }
    return OkStatus();
  }

  Status Add(const Part& part, const Replacement& replacement, ReadBudget& budget) {
    SavedCheckpoint files(directory_, *part.prefix);
    EAGERD_ASSIGN_OR_RETURN(Index index, ReadIndex(files, budget));
    const int first = part.shards.empty() ? 0 : part.shards.begin()->second;
    if (FingerprintOf(index) != part.fingerprint || RenumberShards(index, first) != part.shards) {
      return Aborted("a checkpoint was replaced while it was being merged");
    }
    for (auto& [key, entry] : index.entries) {
      if (entry.slices().empty()) entry.set_shard_id(part.shards.at(entry.shard_id()));
      EAGERD_RETURN_IF_ERROR(merged_.Add(key, std::move(entry)));
    }
    EAGERD_ASSIGN_OR_RETURN(const Folder folder, directory_.OpenFolder(part.prefix->folder));
    for (const auto& [old_number, new_number] : part.shards) {
      const std::string suffix = DataSuffix(old_number, part.num_shards);
      EAGERD_ASSIGN_OR_RETURN(const std::unique_ptr<RegularFile> file, files.OpenData(suffix));
      EAGERD_RETURN_IF_ERROR(
          replacement.AdoptShard(new_number, *file, folder, part.prefix->name + suffix));
    }
    return OkStatus();
  }

  const DataDirectory& directory_;
  const ReadBudget budget_;
  std::vector<Part> parts_;
  int num_shards_ = 0;
  Index merged_;
};

}  // namespace

Status MergeCheckpoints(const DataDirectory& directory, const std::vector<CheckpointPrefix>& parts,
                        const CheckpointPrefix& destination, const MergeOptions& options,
                        const ReadBudget& budget) {
  Merger merger(directory, budget);
  for (const CheckpointPrefix& part : parts) {
    EAGERD_RETURN_IF_ERROR(budget.cancellation().Check());
    EAGERD_RETURN_IF_ERROR(merger.Count(part, options.skips_missing_parts));
  }
  EAGERD_RETURN_IF_ERROR(merger.Merge(destination));
  merger.RemoveParts(destination, options.removes_empty_folders);
  return OkStatus();
}

}  // namespace eagerd

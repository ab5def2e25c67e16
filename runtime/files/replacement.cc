#include "runtime/files/replacement.h"

#include <unistd.h>

namespace eagerd {
namespace {

using checkpoint::DataSuffix;
using checkpoint::kIndexSuffix;

constexpr char kNewIndexSuffix[] = ".saving-index";
constexpr int kFolderAttempts = 3;

}  // namespace

StatusOr<std::unique_ptr<Replacement>> Replacement::Begin(const DataDirectory& directory,
                                                          const CheckpointPrefix& prefix,
                                                          int num_shards,
                                                          checkpoint::ReadBudget budget) {
  EAGERD_RETURN_IF_ERROR(CheckPath(prefix.PathOf(DataSuffix(0, 1))));
  std::unique_ptr<Replacement> replacement;
  const auto lock = [&]() -> Status {
    replacement = nullptr;
    EAGERD_ASSIGN_OR_RETURN(Folder folder, directory.MakeFolder(prefix.folder));
    replacement.reset(new Replacement(directory, prefix, std::move(folder), budget.cancellation()));
    EAGERD_ASSIGN_OR_RETURN(replacement->lock_, PrefixLock::Take(replacement->folder_, prefix.name,
                                                                 budget.cancellation()));
    return OkStatus();
  };
  Status locked = lock();
  // A save or a merge beside this one may have removed a folder while it was empty.
  for (int attempt = 1; absl::IsNotFound(locked) && attempt < kFolderAttempts; ++attempt) {
    locked = lock();
  }
  EAGERD_RETURN_IF_ERROR(locked);
  EAGERD_ASSIGN_OR_RETURN(replacement->counts_in_use_, replacement->FindCountsInUse(budget));
  replacement->RemoveUnusedData();

  int count = replacement->num_shards_ = num_shards;
  while (replacement->counts_in_use_->contains(count)) ++count;
  if (count > checkpoint::kMaxShards) return InvalidArgument("too many data files: ", count);
  replacement->count_ = count;
  return replacement;
}

Replacement::~Replacement() {
  if (lock_ == nullptr) return;
  if (counts_in_use_) RemoveUnusedData();
  folder_.Remove(prefix_.name + kNewIndexSuffix);
}

StatusOr<std::set<int>> Replacement::FindCountsInUse(checkpoint::ReadBudget& budget) const {
  const auto file = directory_.OpenFile(prefix_.PathOf(kIndexSuffix));
  if (absl::IsNotFound(file.status())) return std::set<int>();
  if (file.ok()) {
    const StatusOr<checkpoint::Index> index = checkpoint::Index::Read(**file, budget);
    if (index.ok()) return std::set{index->num_shards};
  }
  EAGERD_ASSIGN_OR_RETURN(const auto files, ListData());
  std::set<int> counts;
  for (const auto& [count, name] : files) counts.insert(count);
  return counts;
}

StatusOr<std::multimap<int, std::string>> Replacement::ListData() const {
  EAGERD_ASSIGN_OR_RETURN(const auto names, folder_.NamesThatStartWith(prefix_.name));
  std::multimap<int, std::string> files;
  for (const std::string& name : names) {
    if (const auto count = checkpoint::ShardCountOf(name.substr(prefix_.name.size()))) {
      files.emplace(*count, name);
    }
  }
  return files;
}

void Replacement::RemoveUnusedData() const {
  const StatusOr<std::multimap<int, std::string>> files = ListData();
  if (!files.ok()) return;
  for (const auto& [count, name] : *files) {
    if (!counts_in_use_->contains(count)) folder_.Remove(name);
  }
}

StatusOr<NewFile> Replacement::CreateShard(int shard) const {
  return folder_.Create(prefix_.name + DataSuffix(shard, count_), cancellation_);
}

Status Replacement::AdoptShard(int shard, const RegularFile& file, const Folder& source,
                               const std::string& name) const {
  const std::string target = prefix_.name + DataSuffix(shard, count_);
  if (linkat(source.descriptor(), name.c_str(), folder_.descriptor(), target.c_str(), 0) == 0 &&
      folder_.Holds(target, file.facts())) {
    return file.Sync();
  }
  // The name was a symbolic link, or the file system cannot give the file a second name.
  EAGERD_ASSIGN_OR_RETURN(NewFile copy, CreateShard(shard));
  EAGERD_RETURN_IF_ERROR(copy.AppendAllOf(file));
  return copy.Finish();
}

Status Replacement::Commit(checkpoint::Index index) {
  EAGERD_RETURN_IF_ERROR(Switch(index));
  // The new checkpoint is whole already, so the save has succeeded whatever happens to this.
  if (count_ != num_shards_) MoveToUsualNames(index).IgnoreError();
  return OkStatus();
}

Status Replacement::Switch(checkpoint::Index& index) {
  for (int unused = num_shards_; unused < count_; ++unused) {
    EAGERD_RETURN_IF_ERROR(CreateShard(unused).status());
  }
  index.num_shards = count_;
  const std::string new_index = prefix_.name + kNewIndexSuffix;
  EAGERD_ASSIGN_OR_RETURN(NewFile file, folder_.Create(new_index, cancellation_));
  EAGERD_RETURN_IF_ERROR(file.Append(index.Serialize()));
  EAGERD_RETURN_IF_ERROR(file.Finish());
  EAGERD_RETURN_IF_ERROR(folder_.Sync());

  // Until the rename is on the disk, a power cut could bring back either index.
  std::set<int> either = *counts_in_use_;
  either.insert(count_);
  EAGERD_RETURN_IF_ERROR(folder_.Rename(new_index, prefix_.name + kIndexSuffix));
  counts_in_use_ = std::move(either);
  EAGERD_RETURN_IF_ERROR(folder_.Sync());
  counts_in_use_ = std::set{count_};
  return OkStatus();
}

Status Replacement::MoveToUsualNames(checkpoint::Index& index) {
  RemoveUnusedData();
  const int interim_count = std::exchange(count_, num_shards_);
  for (int shard = 0; shard < num_shards_; ++shard) {
    const std::string suffix = DataSuffix(shard, interim_count);
    EAGERD_ASSIGN_OR_RETURN(const std::unique_ptr<RegularFile> file,
                            directory_.OpenFile(prefix_.PathOf(suffix)));
    EAGERD_RETURN_IF_ERROR(AdoptShard(shard, *file, folder_, prefix_.name + suffix));
  }
  return Switch(index);
}

}  // namespace eagerd

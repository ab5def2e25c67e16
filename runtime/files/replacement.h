// Puts a new checkpoint under a prefix, all at once.
#pragma once

#include <set>

#include "runtime/checkpoint/index.h"
#include "runtime/files/prefix_lock.h"
#include "runtime/files/saved_checkpoint.h"

namespace eagerd {

// A checkpoint is several files, and only one can be renamed at a time. But the names of the data
// files hold their number, which the index gives. So the new data is written under a number that
// the old index does not use, and renaming the index then switches the whole. If that number is not
// the true one, the same is done once more to give the files their usual names.
//
// It holds the prefix's lock. Its end removes every file of the prefix that the index does not
// need: the old data, or its own after a failure, and whatever a killed save left.
class Replacement {
 public:
  static StatusOr<std::unique_ptr<Replacement>> Begin(const DataDirectory& directory,
                                                      const CheckpointPrefix& prefix,
                                                      int num_shards,
                                                      checkpoint::ReadBudget budget);
  Replacement(const Replacement&) = delete;
  ~Replacement();

  // Each shard is given by one of these. The caller finishes a file that it creates.
  StatusOr<NewFile> CreateShard(int shard) const;
  // `file` was opened as `name` in `source`, and stays there.
  Status AdoptShard(int shard, const RegularFile& file, const Folder& source,
                    const std::string& name) const;

  Status Commit(checkpoint::Index index);

 private:
  Replacement(const DataDirectory& directory, CheckpointPrefix prefix, Folder folder,
              const Cancellation& cancellation)
      : directory_(directory),
        prefix_(std::move(prefix)),
        folder_(std::move(folder)),
        cancellation_(cancellation) {}

  // The counts of shards that the old checkpoint may be using.
  StatusOr<std::set<int>> FindCountsInUse(checkpoint::ReadBudget& budget) const;
  // The prefix's data files, by their counts.
  StatusOr<std::multimap<int, std::string>> ListData() const;
  void RemoveUnusedData() const;
  // Switches to the files that have `count_` in their names.
  Status Switch(checkpoint::Index& index);
  Status MoveToUsualNames(checkpoint::Index& index);

  const DataDirectory& directory_;
  const CheckpointPrefix prefix_;
  const Folder folder_;
  const Cancellation& cancellation_;
  std::unique_ptr<PrefixLock> lock_;
  std::optional<std::set<int>> counts_in_use_;  // Nothing is removed until they are known.
  int num_shards_ = 0;
  int count_ = 0;  // In the names of the files that are being written.
};

}  // namespace eagerd

// What a checkpoint holds, and where. TensorFlow calls the format a tensor bundle: PREFIX.index
// gives each tensor's place in one of the data files, PREFIX.data-00000-of-00002 and so on.
#pragma once

#include <map>

#include "eagerd/tf/bundle.pb.h"
#include "runtime/checkpoint/file.h"
#include "runtime/core/tensor_slice.h"

namespace eagerd::checkpoint {

inline constexpr char kIndexSuffix[] = ".index";
inline constexpr int kMaxShards = 99999;

std::string DataSuffix(int shard, int num_shards);
// The number of shards that such a suffix names, or nothing for any other text.
std::optional<int> ShardCountOf(std::string_view suffix);

// For error messages: "tensor 'name'".
std::string DescribeKey(std::string_view key);

// The key of the entry that holds one slice of the tensor `name`.
std::string SliceKey(std::string_view name, const TensorSlice& slice);

struct Index {
  // Its errors name the file. Each entry's shard is one that the index has.
  static StatusOr<Index> Read(const InputFile& file, ReadBudget& budget);
  std::string Serialize() const;

  // Fails if the key is taken, unless both entries list slices of one tensor.
  Status Add(const std::string& key, tf::BundleEntryProto entry);

  int num_shards = 1;
  std::map<std::string, tf::BundleEntryProto, std::less<>> entries;
};

}  // namespace eagerd::checkpoint

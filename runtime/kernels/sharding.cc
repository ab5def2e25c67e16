#include "runtime/kernels/sharding.h"

#include <algorithm>

namespace eagerd {

Sharding::Sharding(ShardingStrategy strategy, int64_t rows, int64_t shards)
    : strategy_(strategy),
      rows_(rows),
      least_(rows / shards),
      longer_(rows % shards),
      by_shards_(shards),
      by_least_(std::max<int64_t>(least_, 1)),
      by_most_(static_cast<uint64_t>(least_) + 1) {}

StatusOr<Sharding> Sharding::Of(ShardingStrategy strategy, absl::Span<const Dims> shards) {
  const int64_t count = std::ssize(shards);
  int64_t rows = 0;
  for (int64_t shard = 0; shard < count; ++shard) {
    const Dims& dims = shards[shard];
    if (dims.size() != 2 || dims[0] < 0 || dims[1] < 0) {
      return InvalidArgument("shard ", shard, " must be a matrix, but has shape ",
                             DimsToString(dims));
    }
    if (dims[1] != shards[0][1]) {
      return InvalidArgument("shard ", shard, " has shape ", DimsToString(dims),
                             ", but the rows of shard 0 have ", shards[0][1], " elements");
    }
    if (__builtin_add_overflow(rows, dims[0], &rows)) {
      return InvalidArgument("the shards have more rows than int64 can count");
    }
  }
  const Sharding sharding(strategy, rows, count);
  for (int64_t shard = 0; shard < count; ++shard) {
    const int64_t due = sharding.least_ + (shard < sharding.longer_ ? 1 : 0);
    if (shards[shard][0] == due) continue;
    return InvalidArgument("shard ", shard, " has ", shards[shard][0],
                           " rows, but either strategy gives it ", due, " of the ", rows,
                           " that the ", count, " shards have");
  }
  return sharding;
}

}  // namespace eagerd

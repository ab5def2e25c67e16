// Which shard of a table has which row.
#pragma once

#include <bit>

#include "absl/numeric/int128.h"
#include "runtime/ops/frontend_attributes.h"

namespace eagerd {

// Under either strategy, the first `rows % shards` shards have one row more than the others.
class Sharding {
 public:
  struct Place {
    int64_t shard;
    int64_t row;
  };

  // Fails unless variables of these shapes, of which there is at least one, make up a table.
  static StatusOr<Sharding> Of(ShardingStrategy strategy, absl::Span<const Dims> shards);

  int64_t rows() const { return rows_; }

  // For an id in [0, rows).
  Place Locate(int64_t id) const {
    if (strategy_ == ShardingStrategy::kMod) {
      const auto [row, shard] = by_shards_.Divide(id);
      return {shard, row};
    }
    const int64_t beyond_longer = id - longer_ * least_ - longer_;
    const bool is_in_longer = beyond_longer < 0;
    const auto [shard, row] = is_in_longer ? by_most_.Divide(id) : by_least_.Divide(beyond_longer);
    return {is_in_longer ? shard : longer_ + shard, row};
  }

 private:
  // Multiplies by a rounded reciprocal (Granlund and Montgomery, 1994), which is several times
  // quicker than dividing. For dividends in [0, 2^63), and values in [1, 2^63].
  class Divisor {
   public:
    struct Result {
      int64_t quotient;
      int64_t remainder;
    };

    explicit Divisor(uint64_t value)
        : value_(value),
          shift_(std::bit_width(value - 1)),
          multiplier_(((absl::uint128(1) << (63 + shift_)) + value - 1) / value) {}

    Result Divide(uint64_t x) const {
      const uint64_t quotient = absl::Uint128High64(absl::uint128(2 * x) * multiplier_) >> shift_;
      return {static_cast<int64_t>(quotient), static_cast<int64_t>(x - quotient * value_)};
    }

   private:
    uint64_t value_;
    int shift_;
    uint64_t multiplier_;
  };

  Sharding(ShardingStrategy strategy, int64_t rows, int64_t shards);

  ShardingStrategy strategy_;
  int64_t rows_;
  int64_t least_;   // Rows in a shard.
  int64_t longer_;  // Shards with one more.
  Divisor by_shards_;
  Divisor by_least_;
  Divisor by_most_;
};

}  // namespace eagerd

// XLA's frontend attributes, which any op may carry. eagerd/eagerd.h names them.
#pragma once

#include <optional>
#include <string>

#include "runtime/ops/bound_op.h"

namespace eagerd {

enum class ComputeUnit { kHost, kDense, kSparse };
enum class BufferPlacement { kDevice, kPinnedHost, kUnpinnedHost, kArg };
enum class ShardingStrategy { kMod, kDiv };

struct Quantization {
  float low;
  float high;
  int64_t num_buckets;  // At least 2.
};

inline bool IsFrontendAttribute(std::string_view name) { return name.starts_with("_xla_"); }

struct FrontendAttributes {
  // An error names the attribute and what it accepts.
  static StatusOr<FrontendAttributes> Parse(const AttrMap& attrs);
  // Binding has checked them. Each call parses, so keep the result.
  static FrontendAttributes Of(const BoundOp& op) { return *Parse(op.attrs()); }

  // Whether each run must look at where the op's inputs or outputs lie.
  bool SteersEachRun() const { return buffer_placement || compute_type == ComputeUnit::kSparse; }

  std::optional<std::string> rendezvous;
  std::optional<std::string> handler;  // Unset for the default, however that is spelt.
  std::optional<ComputeUnit> compute_type;
  std::optional<BufferPlacement> buffer_placement;
  ShardingStrategy sharding_strategy = ShardingStrategy::kMod;
  int64_t pad_value = INT32_MAX;
  std::optional<int64_t> max_ids_per_partition;
  std::optional<int64_t> max_unique_ids_per_partition;
  std::optional<Quantization> quantization;
  std::optional<std::string> table_id;
};

// As Parse, and that they make sense for this op.
Status CheckFrontendAttributes(const BoundOp& op);

void SetComputeOnHost(AttrMap& attrs);
// Whether "host" applies to the op. One that makes or uses a resource stays with that.
bool MayComputeOnHost(const BoundOp& op);
// The input that "sparse" follows: the first resource, or else the first. -1 if the op has none.
int TableInputOf(const BoundOp& op);

}  // namespace eagerd

// A ShardedEmbedding op as the body of a function.
#pragma once

#include "runtime/exec/graph.h"

namespace eagerd {

// The shards tell their shapes, the op's own task checks everything and plans, and only then is
// each shard read or updated. A shard's nodes are all TensorFlow's ops, so its task may be a stock
// one.
//
// The arguments are the op's inputs. The results are its outputs, and then the plan's totals.
// `devices` has that of each variable among the inputs.
StatusOr<Graph> BuildEmbeddingGraph(const BoundOp& op, absl::Span<const std::string> devices);

}  // namespace eagerd

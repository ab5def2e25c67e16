// A function's ResourceGather, its Mul by a column, and the SegmentSum of that, as one pass over
// the variable's rows on the CPU. The rows are never stored, and the result is the same.
#pragma once

#include "runtime/exec/fusion_groups.h"
#include "runtime/exec/module.h"

namespace eagerd {

// In a graph that is placed.
std::vector<GroupMembers> FindRowSums(const Graph& graph);

// These two take the graph of a fused node.
bool IsRowSum(const Graph& fused);
StatusOr<std::unique_ptr<PreparedOp>> PrepareRowSum(Module& module, const Graph& fused);

}  // namespace eagerd

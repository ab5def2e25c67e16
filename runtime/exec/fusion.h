// Fusion of a function's nodes.
#pragma once

#include "runtime/exec/graph.h"

namespace eagerd {

enum class FusionScope { kAll, kElementwise };

// Replaces each group that FindRowSums or FindFusionGroups finds by one node, which has the group
// as its `fused` graph. `graph` is placed, and is all of this task.
void FuseNodes(Graph& graph, FusionScope scope = FusionScope::kAll);

}  // namespace eagerd

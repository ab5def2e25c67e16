// Decides where each node of a function runs.
#pragma once

#include <optional>

#include "runtime/exec/graph.h"
#include "runtime/exec/reachable_functions.h"

namespace eagerd {

// For each argument, its place if it lies on another task.
using ArgumentHomes = std::vector<std::optional<Placement>>;

// Whether the op treats a tensor of handles as an array, as Pack and Gather do. The stand-in for
// another task's tensor has neither its shape nor its elements, so such an op runs on that task.
bool ArrangesHandles(const BoundOp& op);

// An op on a resource goes to the resource's task; any other node goes where it asks, or else to
// `caller`. A node for another task is shipped there, with these exceptions, which this task runs
// as calls of their own:
// - a call, If, While or Case that needs more than that one task;
// - a node in a lowered loop, whose control thus stays on one task;
// - a node given a resource whose task only running can tell.
Status PlaceGraph(Graph& graph, const Placer& placer, const Placement& caller,
                  const ArgumentHomes& homes, const ReachableFunctions& functions);

}  // namespace eagerd

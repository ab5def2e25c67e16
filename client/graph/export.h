// A graph as a serialised GraphDef.
#pragma once

#include "absl/functional/function_ref.h"
#include "client/graph/graph.h"

namespace eagerd {

// Writes the nodes straight into the memory that `allocate` gives for that many bytes, so that
// large constants are copied once. It must refuse more than the 2 GiB that a message can have.
Status ExportGraph(const Graph& graph, absl::FunctionRef<StatusOr<void*>(size_t)> allocate);

}  // namespace eagerd

// The value of an output that is the same in every run.
#pragma once

#include <optional>

#include "client/graph/graph.h"

namespace eagerd {

// None if it depends on a feed, on state, on control flow or on a function, or if one of its ops
// fails. What the static shapes do not tell is computed on the default worker. Unlike the rest of
// this folder it takes the graph's lock itself, so as not to hold it meanwhile.
StatusOr<std::optional<Tensor>> EvaluateConstant(Graph& graph, Output output);

}  // namespace eagerd

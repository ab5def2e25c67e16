// Reverse-mode differentiation of a graph.
#pragma once

#include <string>
#include <vector>

#include "client/graph/graph.h"

namespace eagerd {

// Adds nodes for the gradient of the sum of `ys` with respect to each of `xs`. `seeds` is empty,
// which stands for ones, or has the gradient of each y. An x that no gradient reaches gets
// Output(). The nodes are named under `prefix`, which must be unused. An empty one stands for
// "gradients", "gradients_1" and so on. All outputs must have passed Graph::Check. On failure the
// graph is as it was.
StatusOr<std::vector<Output>> AddGradients(Graph& graph, const std::string& prefix,
                                           absl::Span<const Output> ys, absl::Span<const Output> xs,
                                           absl::Span<const Output> seeds);

}  // namespace eagerd

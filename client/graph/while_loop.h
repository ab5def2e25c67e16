// Loops that are built from two graphs of their own.
#pragma once

#include <string>
#include <vector>

#include "client/graph/graph.h"

namespace eagerd {

// The condition or the body of a loop.
struct LoopPart {
  Graph* graph = nullptr;
  std::vector<Output> variables;  // Placeholders for the values that an iteration starts with.
  std::vector<Output> results;
};

// Adds a placeholder named "<name>_input<i>" to `graph` for each of `types`.
StatusOr<LoopPart> StartLoopPart(Graph& graph, const std::string& name,
                                 absl::Span<const DType> types);

// Makes a function of each part, and adds a While that calls them, under the prefix `name`. Gives
// the variables' last values. The caller holds the locks of all three graphs. On failure `graph` is
// as it was.
StatusOr<std::vector<Output>> AddWhileLoop(Graph& graph, const std::string& name,
                                           absl::Span<const Output> inputs, LoopPart condition,
                                           const LoopPart& body);

}  // namespace eagerd

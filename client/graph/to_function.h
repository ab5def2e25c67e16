// Turns part of a graph into a function.
#pragma once

#include <string>
#include <vector>

#include "client/graph/graph.h"

namespace eagerd {

struct FunctionSpec {
  std::string name;
  std::string description;
  std::vector<Output> inputs;  // The body reads the arguments in their place.
  std::vector<Output> outputs;
  std::vector<const Node*> control_outputs;
  // Each is empty, or as long as its list. Where empty, names are made from those of the nodes.
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
  std::vector<std::string> control_output_names;
  // Otherwise a control input from outside the body and the inputs is an error.
  bool drops_outside_controls = false;
  bool appends_hash_to_name = false;
};

// Makes the name tell functions of different content apart.
void AppendHashToName(tf::FunctionDef& def);

// A node of the body keeps its name unless an argument or a result has it. The functions that it
// calls are graph.library().CalledBy(result).
StatusOr<tf::FunctionDef> NodesToFunction(const FunctionSpec& spec,
                                          absl::Span<const Node* const> body);

// The nodes that must run to give `fetches` and run `targets` when `feeds` are given, by id. All
// three must have passed Graph::Check.
std::vector<const Node*> NodesNeeded(absl::Span<const Output> feeds,
                                     absl::Span<const Output> fetches,
                                     absl::Span<const Node* const> targets);

// One run of a session: the needed nodes under their own names, with an argument for each feed and
// a result for each fetch, in order. Fails, naming the node, if one has an op that eagerd lacks or
// is a Placeholder that is not fed. A feed may not be given twice; a fetch or a target may.
StatusOr<tf::FunctionDef> StepToFunction(const Graph& graph, const std::string& name,
                                         absl::Span<const Output> feeds,
                                         absl::Span<const Output> fetches,
                                         absl::Span<const Node* const> targets);

}  // namespace eagerd

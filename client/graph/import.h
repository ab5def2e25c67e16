// Adds the nodes and functions of a GraphDef to a graph.
#pragma once

#include <compare>
#include <map>
#include <string>
#include <vector>

#include "client/graph/graph.h"

namespace eagerd {

// An output of a node of the GraphDef, or with kControl the node as a control input.
struct TensorName {
  static constexpr int kControl = -1;
  // From "node", "node:index" or "^node".
  static TensorName Parse(std::string_view text);

  std::string node;
  int index = 0;

  std::string ToString() const;
  auto operator<=>(const TensorName&) const = default;
};

struct ImportOptions {
  std::string prefix;
  std::string default_device;
  bool uniquify_names = false;
  bool uniquify_prefix = false;
  std::map<TensorName, Output> input_map;  // For a control input, the index is kControl too.
  std::vector<Node*> control_dependencies;
  std::vector<TensorName> return_outputs;
  std::vector<std::string> return_nodes;
};

struct ImportResults {
  std::vector<Output> outputs;
  std::vector<Node*> nodes;
  std::vector<TensorName> missing_mappings;  // Unused keys of input_map that the GraphDef lacks.
};

// The nodes may be in any order, and have ops that eagerd lacks. They are moved, not copied, and
// their shapes are left until they are asked for. On failure the graph is as it was.
StatusOr<ImportResults> ImportGraph(Graph& graph, tf::GraphDef def,
                                    const ImportOptions& options = {});

}  // namespace eagerd

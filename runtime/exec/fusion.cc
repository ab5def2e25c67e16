#include "runtime/exec/fusion.h"

#include <algorithm>

#include "runtime/exec/fusion_groups.h"
#include "runtime/exec/row_sums.h"

namespace eagerd {
namespace {

static_assert(FusionNode::kOutside == Endpoint::kArguments);

std::vector<FusionNode> Describe(const Graph& graph, FusionScope scope) {
  std::vector<FusionNode> nodes(graph.nodes.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    const Graph::Node& source = graph.nodes[index];
    FusionNode& node = nodes[index];
    node.traits = FusionTraits::Of(source.op, source.placement.device);
    if (scope == FusionScope::kElementwise && !IsElementwise(node.traits.role)) {
      node.traits.role = FusionRole::kNone;
    }
    for (const Endpoint& input : source.inputs) node.producers.push_back(input.node);
    for (int control : source.controls) nodes[control].is_needed_outside = true;
  }
  for (const Endpoint& result : graph.results) {
    if (!result.is_argument()) nodes[result.node].is_needed_outside = true;
  }
  return nodes;
}

// Moves the members, which are in order, out of the graph.
Graph::Node Merge(Graph& graph, const GroupMembers& members) {
  Graph::Node merged = graph.nodes[members.back()];
  merged.inputs.clear();
  merged.controls.clear();
  merged.weight_input = -1;
  Graph body = {.name = graph.name, .results = {{static_cast<int>(members.size()) - 1, 0}}};
  for (int member : members) {
    Graph::Node& node = body.nodes.emplace_back(std::move(graph.nodes[member]));
    node.frame = node.output_frame = 0;
    for (int control : std::exchange(node.controls, {})) merged.controls.push_back(control);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      Endpoint& input = node.inputs[i];
      if (const auto inner = std::ranges::find(members, input.node); inner != members.end()) {
        input.node = static_cast<int>(inner - members.begin());
        continue;
      }
      const auto argument = std::ranges::find(merged.inputs, input) - merged.inputs.begin();
      if (argument == merged.inputs.size()) {
        merged.inputs.push_back(input);
        body.arguments.push_back(node.op.inputs()[i].dtype);
      }
      if (i == node.weight_input) {
        merged.weight_input = static_cast<int>(argument);
        node.weight_input = -1;
      }
      input = {Endpoint::kArguments, static_cast<int>(argument)};
    }
  }
  merged.fused = std::make_shared<const Graph>(std::move(body));
  return merged;
}

void FuseRowSums(Graph& graph) {
  const std::vector<GroupMembers> groups = FindRowSums(graph);
  if (groups.empty()) return;
  std::vector<bool> is_absorbed(graph.nodes.size());
  for (const GroupMembers& members : groups) {
    graph.nodes[members.back()] = Merge(graph, members);
    for (int member : members) is_absorbed[member] = member != members.back();
  }
  RemoveNodes(graph, is_absorbed);
}

}  // namespace

void FuseNodes(Graph& graph, FusionScope scope) {
  if (scope != FusionScope::kElementwise) FuseRowSums(graph);
  std::vector<FusionNode> nodes = Describe(graph, scope);
  FindFusionGroups(absl::MakeSpan(nodes));
  std::vector<bool> is_absorbed(nodes.size());
  for (int index = 0; index < nodes.size(); ++index) {
    is_absorbed[index] = nodes[index].last != index;
    if (!is_absorbed[index] && nodes[index].first != index) {
      graph.nodes[index] = Merge(graph, MembersOf(nodes, index));
    }
  }
  RemoveNodes(graph, is_absorbed);
}

}  // namespace eagerd

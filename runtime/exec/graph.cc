#include "runtime/exec/graph.h"

#include <algorithm>

namespace eagerd {
namespace {

constexpr int kMaxLoopDepth = 100;

class FrameAssigner {
 public:
  explicit FrameAssigner(Graph& graph) : graph_(graph) {}

  Status Run() {
    for (int index = 0; index < graph_.nodes.size(); ++index) {
      Graph::Node& node = graph_.nodes[index];
      node.frame = FirstInputFrame(node, index);
      EAGERD_ASSIGN_OR_RETURN(node.output_frame, OutputFrame(node));
    }
    for (const Graph::Node& node : graph_.nodes) {
      const auto is_in_frame = [&](int producer) { return FrameOf(producer) == node.frame; };
      if (!std::ranges::all_of(node.inputs, is_in_frame, &Endpoint::node) ||
          !std::ranges::all_of(node.controls, is_in_frame)) {
        return InvalidArgument("node '", node.name, "' has inputs from different loop frames");
      }
    }
    for (const Endpoint& result : graph_.results) {
      if (FrameOf(result.node) != 0) {
        return InvalidArgument("node '", graph_.nodes[result.node].name,
                               "' gives a result, but is inside a loop");
      }
    }
    return OkStatus();
  }

 private:
  int FrameOf(int producer) const {
    return producer == Endpoint::kArguments ? 0 : graph_.nodes[producer].output_frame;
  }

  int FirstInputFrame(const Graph::Node& node, int index) const {
    for (const Endpoint& input : node.inputs) {
      if (input.node < index) return FrameOf(input.node);
    }
    return node.controls.empty() ? 0 : FrameOf(node.controls.front());
  }

  StatusOr<int> OutputFrame(const Graph::Node& node) {
    if (node.frame == 0 &&
        (node.role == NodeRole::kExit || node.role == NodeRole::kNextIteration)) {
      return InvalidArgument("node '", node.name, "' is ", node.op.name(), ", but is in no loop");
    }
    if (node.role == NodeRole::kExit) return graph_.frames[node.frame].parent;
    if (node.role != NodeRole::kEnter) return node.frame;

    const auto& name = node.op.attr<std::string>("frame_name");
    const auto [entry, is_new] = loops_.try_emplace({node.frame, name}, graph_.frames.size());
    if (is_new) {
      const int depth = graph_.frames[node.frame].depth + 1;
      if (depth > kMaxLoopDepth) {
        return InvalidArgument("loops are nested more than ", kMaxLoopDepth, " deep");
      }
      graph_.frames.push_back(
          {name, node.frame, depth, node.op.attr<int64_t>("parallel_iterations")});
    }
    return entry->second;
  }

  Graph& graph_;
  std::map<std::pair<int, std::string>, int> loops_;  // By parent and name.
};

}  // namespace

NodeRole RoleOf(std::string_view op) {
  static constexpr std::pair<std::string_view, NodeRole> kRoles[] = {
      {"Switch", NodeRole::kSwitch},
      {"_SwitchN", NodeRole::kSwitch},
      {"Merge", NodeRole::kMerge},
      {"Enter", NodeRole::kEnter},
      {"Exit", NodeRole::kExit},
      {"NextIteration", NodeRole::kNextIteration},
      {"ControlTrigger", NodeRole::kTrigger},
      {"_Send", NodeRole::kSend},
      {"_HostSend", NodeRole::kSend},
      {"_Recv", NodeRole::kReceive},
      {"_HostRecv", NodeRole::kReceive},
  };
  for (const auto& [name, role] : kRoles) {
    if (name == op) return role;
  }
  return NodeRole::kCompute;
}

Graph Graph::Of(const BoundOp& op) {
  Graph graph = {.name = op.name()};
  Node& node = graph.nodes.emplace_back(Node{.name = "op", .op = op, .role = RoleOf(op.name())});
  for (int i = 0; i < op.inputs().size(); ++i) {
    graph.arguments.push_back(op.inputs()[i].dtype);
    node.inputs.push_back({Endpoint::kArguments, i});
  }
  for (int i = 0; i < op.outputs().size(); ++i) graph.results.push_back({0, i});
  return graph;
}

void Renumber(Graph& graph, const std::vector<int>& new_indices) {
  const auto renumber = [&](int& index) {
    if (index != Endpoint::kArguments) index = new_indices[index];
  };
  for (Graph::Node& node : graph.nodes) {
    std::ranges::for_each(node.inputs, renumber, &Endpoint::node);
    std::ranges::for_each(node.controls, renumber);
  }
  std::ranges::for_each(graph.results, renumber, &Endpoint::node);
}

void RemoveNodes(Graph& graph, const std::vector<bool>& goes) {
  std::vector<int> new_indices(graph.nodes.size());
  std::vector<Graph::Node> kept;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    new_indices[index] = static_cast<int>(kept.size());
    if (!goes[index]) kept.push_back(std::move(graph.nodes[index]));
  }
  graph.nodes = std::move(kept);
  Renumber(graph, new_indices);
}

Status AssignFrames(Graph& graph) { return FrameAssigner(graph).Run(); }

int ResourceInputOf(const BoundOp& op) {
  if (op.is_call() || op.schema().spans_devices) return -1;
  for (int i = 0; i < op.inputs().size(); ++i) {
    if (op.inputs()[i].arg->type.fixed == DType::kResource) return i;
  }
  return -1;
}

}  // namespace eagerd

#include "runtime/exec/program.h"

#include <algorithm>

#include "runtime/exec/reachable_functions.h"

namespace eagerd {
namespace {

// Bounds the memory of a loop whose counter runs ahead of its work.
constexpr int64_t kMaxParallelIterations = 32;

// Roughly, with its op and attributes.
constexpr size_t kBytesPerNode = 1024;
// It is kept in a graph, in a program and in a few plans.
constexpr size_t kBytesPerFusedNode = 4 * kBytesPerNode;

void MarkLastUses(std::vector<Program::Edge>& edges, size_t outputs) {
  std::vector<bool> used_later(outputs);
  for (size_t i = edges.size(); i-- > 0;) {
    if (edges[i].output == Program::Edge::kControl) continue;
    edges[i].is_last_use = !used_later[edges[i].output];
    used_later[edges[i].output] = true;
  }
}

void Connect(Program& program, int index, int frame_index, const std::vector<Endpoint>& inputs,
             const std::vector<int>& controls) {
  Program::Node& node = program.nodes[index];
  Program::Frame& frame = program.frames[frame_index];
  node.num_inputs = static_cast<int>(inputs.size());
  node.first_slot = std::exchange(frame.slots, frame.slots + node.num_inputs);
  node.place = static_cast<int>(frame.awaited.size());
  frame.awaited.push_back(static_cast<int>(controls.size()) +
                          (node.role == NodeRole::kMerge ? 0 : node.num_inputs));
  for (int i = 0; i < node.num_inputs; ++i) {
    const auto [producer, output] = inputs[i];
    (inputs[i].is_argument() ? program.argument_edges : program.nodes[producer].edges)
        .push_back({output, index, i});
  }
  for (int control : controls) {
    program.nodes[control].edges.push_back(
        {Program::Edge::kControl, index, Program::Edge::kControl});
  }
}

}  // namespace

StatusOr<std::unique_ptr<const Program>> Program::Compile(const Graph& graph, Allocator& host,
                                                          NodePreparer prepare,
                                                          const ReachableFunctions& functions) {
  auto program = std::make_unique<Program>();
  program->name = graph.name;
  program->nodes = std::vector<Node>(graph.nodes.size() + 1);
  for (const Graph::Frame& frame : graph.frames) {
    program->frames.push_back(
        {frame.name, static_cast<size_t>(std::clamp<int64_t>(frame.parallel_iterations, 1,
                                                             kMaxParallelIterations))});
  }
  size_t fused_nodes = 0;
  for (int index = 0; index < graph.nodes.size(); ++index) {
    const Graph::Node& source = graph.nodes[index];
    Node& node = program->nodes[index];
    node.name = source.name;
    node.role = source.role;
    node.num_outputs = static_cast<int>(source.op.outputs().size());
    node.output_frame = source.output_frame;
    node.is_stateful = functions.IsStateful(source.op);
    node.may_wait_for_host = node.is_stateful && functions.MayWaitForHost(source.op);
    node.is_fused = source.fused != nullptr;
    if (node.is_fused) fused_nodes += source.fused->nodes.size();
    if (node.role > NodeRole::kTrigger) {
      StatusOr<std::unique_ptr<PreparedOp>> op = prepare(source);
      if (!op.ok()) return Annotate(op.status(), Cat("node '", node.name, "'"));
      node.op = *std::move(op);
    } else if (node.role == NodeRole::kEnter) {
      node.is_invariant = source.op.attr<bool>("is_constant");
      ++program->frames[node.output_frame].enters;
    } else if (node.role == NodeRole::kExit) {
      program->frames[source.frame].exits.push_back(index);
    }
    node.entry_inputs = static_cast<int>(std::ranges::count_if(source.inputs, [&](Endpoint input) {
      return input.is_argument() || graph.nodes[input.node].role != NodeRole::kNextIteration;
    }));
    Connect(*program, index, source.frame, source.inputs, source.controls);
    if (source.inputs.empty() && source.controls.empty()) program->sources.push_back(index);
  }
  Connect(*program, static_cast<int>(graph.nodes.size()), 0, graph.results, {});
  ++program->frames[0].awaited.back();  // For an input that never comes.

  MarkLastUses(program->argument_edges, graph.arguments.size());
  for (Node& node : program->nodes) MarkLastUses(node.edges, node.num_outputs);

  size_t edges = 0;
  for (const Frame& frame : program->frames) {
    edges += frame.slots;
    program->bytes_per_run +=
        frame.max_iterations * (frame.slots + frame.awaited.size()) * sizeof(Tensor);
  }
  for (const Node& node : program->nodes) edges += node.num_outputs;
  program->charge = MemoryCharge(host);
  EAGERD_RETURN_IF_ERROR(program->charge.SetRoughly(program->nodes.size() * kBytesPerNode +
                                                        fused_nodes * kBytesPerFusedNode +
                                                        edges * (sizeof(Edge) + sizeof(Operand)),
                                                    kChargedAs));
  return program;
}

}  // namespace eagerd

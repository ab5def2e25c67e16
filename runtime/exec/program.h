// One task's graph, laid out for running.
#pragma once

#include <atomic>

#include "absl/functional/function_ref.h"
#include "runtime/exec/graph.h"
#include "runtime/exec/prepared_op.h"

namespace eagerd {

class ReachableFunctions;

// Each input of each node has a slot in every iteration of its frame. A producer fills the slot and
// the node empties it, so a buffer goes with its last use. Threads may share a program.
struct Program {
  // What a program and its runs charge their memory under.
  static constexpr char kChargedAs[] = "the inputs and outputs of a function's nodes";

  struct Edge {
    static constexpr int kControl = -1;

    int output;  // Or kControl, and then so is `input`.
    int node;
    int input;
    bool is_last_use = false;  // Of that output.
  };

  struct Node {
    std::string name;
    NodeRole role = NodeRole::kCompute;
    std::unique_ptr<PreparedOp> op;  // Null for lowered control flow.
    std::vector<Edge> edges;
    int place = 0;  // Among the nodes of its frame.
    int first_slot = 0;
    int num_inputs = 0;
    int num_outputs = 0;
    int entry_inputs = 0;  // Those that are no back edges.
    int output_frame = 0;
    bool is_invariant = false;  // An Enter whose value every iteration gets.
    bool is_stateful = false;
    bool may_wait_for_host = false;
    bool is_fused = false;  // Its errors already name the node within it that failed.
    mutable std::atomic<bool> is_slow = false;  // When it was last timed.
  };

  struct Frame {
    std::string name;
    size_t max_iterations = 1;  // Under way at once.
    int slots = 0;
    int enters = 0;
    std::vector<int> exits;
    std::vector<int> awaited;  // By each node: its inputs, or for a Merge its control inputs.
  };

  using NodePreparer = absl::FunctionRef<StatusOr<std::unique_ptr<PreparedOp>>(const Graph::Node&)>;
  static StatusOr<std::unique_ptr<const Program>> Compile(const Graph& graph, Allocator& host,
                                                          NodePreparer prepare,
                                                          const ReachableFunctions& functions);

  std::string name;
  // The graph's, and then one that never runs, whose inputs are the results.
  std::vector<Node> nodes;
  std::vector<Frame> frames;
  std::vector<Edge> argument_edges;
  std::vector<int> sources;  // The nodes that wait for nothing.
  size_t bytes_per_run = 0;  // About the most that a run's slots take.
  MemoryCharge charge;       // For the program itself.
  mutable std::atomic<uint32_t> runs = 0;
};

}  // namespace eagerd

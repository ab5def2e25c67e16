// Tracks which nodes of one run of a program are ready, through its branches and loops.
#pragma once

#include <deque>
#include <map>
#include <queue>

#include "runtime/exec/program.h"
#include "runtime/exec/transfer_op.h"

namespace eagerd {

// A tensor that is not valid() is dead: it comes from an untaken branch, and a node that is given
// one passes that on without running. Not thread-safe.
class Dataflow {
 public:
  struct Iteration;

  // One node in one iteration.
  struct Task {
    const Program::Node* node;
    Iteration* iteration;
  };

  // Moves from the arguments.
  Dataflow(const Program& program, absl::Span<Tensor> arguments);
  ~Dataflow();

  bool has_ready() const { return !ready_.empty(); }
  // Transfers first, since other tasks wait for them; then older iterations; then the graph's
  // order.
  Task TakeReady();
  Task PeekReady() const { return {ready_.top().rank.second, ready_.top().iteration}; }

  // These hold until Finish.
  static absl::Span<Tensor> InputsOf(Task task);
  static bool IsDead(Task task);
  static LoopPosition PositionOf(Task task);
  // Which input of a live Merge has its value.
  static int ChosenInputOf(Task task);

  // Drops the task's inputs, and moves its outputs on.
  void Finish(Task task, absl::Span<Tensor> outputs, bool is_dead);

  // These two are for when nothing is ready or running.
  // The name of a loop that is stuck; null if there is none.
  const std::string* UnfinishedLoop() const;
  // One that was never computed is dead.
  Tensors TakeResults();

 private:
  struct Loop;
  struct Ready {
    bool operator>(const Ready& other) const { return rank > other.rank; }

    std::pair<uint64_t, const Program::Node*> rank;
    Iteration* iteration;
  };

  void Deliver(const std::vector<Program::Edge>& edges, absl::Span<Tensor> outputs, bool is_dead,
               Iteration& iteration);
  void Deliver(const Program::Node& node, Tensor value, Iteration& iteration);
  void MakeReady(const Program::Node& node, Iteration& iteration);

  void Enter(const Program::Node& node, const Tensor& value, Iteration& outer);
  void Continue(const Program::Node& node, Tensor value, const Iteration& current);
  Iteration& AddIteration(Loop& loop);
  // Drops the iterations that are over, and then the loop and those around it if they are too.
  void Retire(Loop* loop);

  const Program& program_;
  std::unique_ptr<Iteration> outermost_;
  std::priority_queue<Ready, std::vector<Ready>, std::greater<>> ready_;
};

}  // namespace eagerd

#include "runtime/exec/dataflow.h"

#include <set>

namespace eagerd {
namespace {

constexpr int kNone = -1;

struct NodeState {
  int awaited;
  int dead_inputs = 0;
  int chosen_input = kNone;  // Of a Merge.
  bool has_started = false;
};

using Carried = std::vector<std::pair<const Program::Node*, Tensor>>;

}  // namespace

// One run of a lowered loop.
struct Dataflow::Loop {
  int frame;
  Iteration* outer;
  LoopPosition next;  // Of the iteration to add.
  int awaited_enters;
  std::deque<std::unique_ptr<Iteration>> iterations;  // Those under way, oldest first.
  Carried invariants;
  Carried held_back;  // For an iteration that must wait until an older one is over.
  std::set<const Program::Node*> taken_exits;
};

struct Dataflow::Iteration {
  Iteration(const Program::Frame& frame, Loop* loop, LoopPosition position)
      : loop(loop), position(position), slots(frame.slots) {
    nodes.reserve(frame.awaited.size());
    for (int awaited : frame.awaited) nodes.push_back({awaited});
  }

  Loop* loop;  // Null outside all loops.
  LoopPosition position;
  std::vector<Tensor> slots;
  std::vector<NodeState> nodes;
  int unfinished = 0;  // Tasks that are ready or running.
  std::map<int, Loop> inner_loops;
};

Dataflow::Dataflow(const Program& program, absl::Span<Tensor> arguments)
    : program_(program),
      outermost_(std::make_unique<Iteration>(program.frames[0], nullptr, LoopPosition())) {
  for (int source : program.sources) MakeReady(program.nodes[source], *outermost_);
  Deliver(program.argument_edges, arguments, /*is_dead=*/false, *outermost_);
}

Dataflow::~Dataflow() = default;

Dataflow::Task Dataflow::TakeReady() {
  const Task task = PeekReady();
  ready_.pop();
  return task;
}

absl::Span<Tensor> Dataflow::InputsOf(Task task) {
  return {task.iteration->slots.data() + task.node->first_slot,
          static_cast<size_t>(task.node->num_inputs)};
}

bool Dataflow::IsDead(Task task) {
  const NodeState& state = task.iteration->nodes[task.node->place];
  if (task.node->role == NodeRole::kMerge) return state.chosen_input == kNone;
  return state.dead_inputs > 0 && task.node->role != NodeRole::kTrigger;
}

LoopPosition Dataflow::PositionOf(Task task) { return task.iteration->position; }

int Dataflow::ChosenInputOf(Task task) {
  return task.iteration->nodes[task.node->place].chosen_input;
}

void Dataflow::Finish(Task task, absl::Span<Tensor> outputs, bool is_dead) {
  const Program::Node& node = *task.node;
  Iteration& iteration = *task.iteration;
  for (Tensor& input : InputsOf(task)) input = Tensor();
  switch (node.role) {
    case NodeRole::kEnter:
      Enter(node, outputs[0], iteration);
      break;
    case NodeRole::kExit:
      // It is dead in every iteration but the last.
      if (!is_dead && iteration.loop->taken_exits.insert(&node).second) {
        Deliver(node.edges, outputs, is_dead, *iteration.loop->outer);
      }
      break;
    case NodeRole::kNextIteration:
      if (!is_dead) Continue(node, std::move(outputs[0]), iteration);
      break;
    default:
      Deliver(node.edges, outputs, is_dead, iteration);
  }
  if (--iteration.unfinished == 0) Retire(iteration.loop);
}

const std::string* Dataflow::UnfinishedLoop() const {
  const std::map<int, Loop>& loops = outermost_->inner_loops;
  return loops.empty() ? nullptr : &program_.frames[loops.begin()->first].name;
}

Tensors Dataflow::TakeResults() {
  const absl::Span<Tensor> results = InputsOf({&program_.nodes.back(), outermost_.get()});
  return {std::make_move_iterator(results.begin()), std::make_move_iterator(results.end())};
}

void Dataflow::Deliver(const std::vector<Program::Edge>& edges, absl::Span<Tensor> outputs,
                       bool is_dead, Iteration& iteration) {
  for (const Program::Edge& edge : edges) {
    const Program::Node& node = program_.nodes[edge.node];
    NodeState& state = iteration.nodes[node.place];
    const bool is_control = edge.input == Program::Edge::kControl;
    const bool is_live = is_control ? !is_dead : outputs[edge.output].valid();
    const auto store = [&] {
      Tensor& slot = iteration.slots[node.first_slot + edge.input];
      if (edge.is_last_use) {
        slot = std::move(outputs[edge.output]);
      } else {
        slot = outputs[edge.output];
      }
    };
    if (node.role != NodeRole::kMerge) {
      if (!is_live) ++state.dead_inputs;
      if (is_live && !is_control) store();
      if (--state.awaited == 0) MakeReady(node, iteration);
      continue;
    }
    // A Merge takes its first live input, and is dead only if all that can come are.
    if (state.has_started) continue;
    if (is_control) {
      --state.awaited;
    } else if (!is_live) {
      ++state.dead_inputs;
    } else if (state.chosen_input == kNone) {
      state.chosen_input = edge.input;
      store();
    }
    if (state.awaited == 0 &&
        (state.chosen_input != kNone || state.dead_inputs == node.entry_inputs)) {
      state.has_started = true;
      MakeReady(node, iteration);
    }
  }
}

void Dataflow::Deliver(const Program::Node& node, Tensor value, Iteration& iteration) {
  Deliver(node.edges, {&value, 1}, !value.valid(), iteration);
}

void Dataflow::MakeReady(const Program::Node& node, Iteration& iteration) {
  const bool is_transfer = node.role == NodeRole::kSend || node.role == NodeRole::kReceive;
  ++iteration.unfinished;
  ready_.push({{is_transfer ? 0 : iteration.position.iteration + 1, &node}, &iteration});
}

void Dataflow::Enter(const Program::Node& node, const Tensor& value, Iteration& outer) {
  const auto [entry, is_new] = outer.inner_loops.try_emplace(node.output_frame);
  Loop& loop = entry->second;
  if (is_new) {
    const Program::Frame& frame = program_.frames[node.output_frame];
    loop = {node.output_frame, &outer, outer.position.Enter(frame.name), frame.enters};
    AddIteration(loop);
  }
  if (node.is_invariant) {
    loop.invariants.emplace_back(&node, value);
    for (const auto& iteration : loop.iterations) Deliver(node, value, *iteration);
  } else {
    Deliver(node, value, *loop.iterations.front());
  }
  // The Enter is still unfinished, so this cannot retire `outer`.
  if (--loop.awaited_enters == 0) Retire(&loop);
}

void Dataflow::Continue(const Program::Node& node, Tensor value, const Iteration& current) {
  Loop& loop = *current.loop;
  const size_t next = current.position.iteration + 1 - loop.iterations.front()->position.iteration;
  if (next < loop.iterations.size()) {
    Deliver(node, std::move(value), *loop.iterations[next]);
  } else if (next < program_.frames[loop.frame].max_iterations) {
    Deliver(node, std::move(value), AddIteration(loop));
  } else {
    loop.held_back.emplace_back(&node, std::move(value));
  }
}

Dataflow::Iteration& Dataflow::AddIteration(Loop& loop) {
  Iteration& iteration = *loop.iterations.emplace_back(
      std::make_unique<Iteration>(program_.frames[loop.frame], &loop, loop.next));
  ++loop.next.iteration;
  for (const auto& [node, value] : loop.invariants) Deliver(*node, value, iteration);
  return iteration;
}

void Dataflow::Retire(Loop* loop) {
  while (loop != nullptr && loop->awaited_enters == 0) {
    while (!loop->iterations.empty()) {
      const Iteration& oldest = *loop->iterations.front();
      if (oldest.unfinished > 0 || !oldest.inner_loops.empty()) return;
      loop->iterations.pop_front();
      if (loop->held_back.empty()) continue;
      Iteration& next = AddIteration(*loop);
      for (auto& [node, value] : loop->held_back) Deliver(*node, std::move(value), next);
      loop->held_back.clear();
    }
    Iteration& outer = *loop->outer;
    const int frame = loop->frame;
    for (int exit : program_.frames[frame].exits) {
      const Program::Node& node = program_.nodes[exit];
      if (!loop->taken_exits.contains(&node)) Deliver(node, Tensor(), outer);
    }
    outer.inner_loops.erase(frame);
    loop = outer.loop;
  }
}

}  // namespace eagerd

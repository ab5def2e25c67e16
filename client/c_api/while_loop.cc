#include "client/graph/while_loop.h"

#include <algorithm>
#include <map>

#include "client/c_api/graph_objects.h"

namespace eagerd {
namespace {

// One of a loop's two graphs, and the array that TF_WhileParams points to for it.
struct OpenPart {
  Status Start(const std::string& name, absl::Span<const DType> types) {
    graph.reset(TF_NewGraph());
    if (graph == nullptr) return ResourceExhausted("out of memory");
    const auto lock = graph->Lock();
    EAGERD_ASSIGN_OR_RETURN(part, StartLoopPart(*graph, name, types));
    for (const Output variable : part.variables) inputs.push_back(Wrap(variable));
    return OkStatus();
  }

  Status AddResult(const std::string& field, TF_Output result) {
    if (result.oper == nullptr) return InvalidArgument("TF_WhileParams.", field, " is not set");
    EAGERD_RETURN_IF_ERROR(Annotate(graph->Check(Unwrap(result)), "TF_WhileParams." + field));
    part.results.push_back(Unwrap(result));
    return OkStatus();
  }

  std::unique_ptr<TF_Graph, void (*)(TF_Graph*)> graph{nullptr, TF_DeleteGraph};
  LoopPart part;
  std::vector<TF_Output> inputs;
};

struct OpenLoop {
  std::shared_ptr<Graph> graph;
  std::vector<Output> inputs;
  OpenPart condition;
  OpenPart body;
  std::vector<TF_Output> body_outputs;
};

// Programs copy TF_WhileParams, and it has no room for more, so a loop is found by its condition's
// graph. Thread-safe.
class OpenLoops {
 public:
  static OpenLoops& Global() {
    static auto* const loops = new OpenLoops;
    return *loops;
  }

  void Add(std::unique_ptr<OpenLoop> loop) {
    const std::lock_guard lock(mutex_);
    const TF_Graph* key = loop->condition.graph.get();
    loops_[key] = std::move(loop);
  }

  // Null unless `params` are those of an open loop.
  std::unique_ptr<OpenLoop> Take(const TF_WhileParams& params) {
    const std::lock_guard lock(mutex_);
    auto entry = loops_.extract(params.cond_graph);
    return entry ? std::move(entry.mapped()) : nullptr;
  }

 private:
  std::mutex mutex_;
  std::map<const TF_Graph*, std::unique_ptr<OpenLoop>> loops_;
};

StatusOr<std::unique_ptr<OpenLoop>> StartLoop(TF_Graph* graph, const TF_Output* inputs, int count) {
  EAGERD_REQUIRE_ARGUMENT(graph);
  if (count == 0) return InvalidArgument("a loop needs at least one input");
  auto loop = std::make_unique<OpenLoop>();
  loop->graph = graph->shared_from_this();
  std::vector<DType> types;
  {
    const auto lock = graph->Lock();
    EAGERD_ASSIGN_OR_RETURN(loop->inputs, UnwrapAll(*graph, inputs, count));
    for (const Output input : loop->inputs) types.push_back(input.dtype());
  }
  EAGERD_RETURN_IF_ERROR(loop->condition.Start("cond", types));
  EAGERD_RETURN_IF_ERROR(loop->body.Start("body", types));
  loop->body_outputs.assign(count, {nullptr, -1});
  return loop;
}

}  // namespace

extern "C" {

TF_WhileParams TF_NewWhile(TF_Graph* graph, TF_Output* inputs, int ninputs, TF_Status* status) {
  OpenLoop* loop = GuardPointer<OpenLoop>(status, [&]() -> StatusOr<OpenLoop*> {
    EAGERD_ASSIGN_OR_RETURN(auto started, StartLoop(graph, inputs, ninputs));
    OpenLoop* result = started.get();
    OpenLoops::Global().Add(std::move(started));
    return result;
  });
  if (loop == nullptr) return {};
  return {.ninputs = ninputs,
          .cond_graph = loop->condition.graph.get(),
          .cond_inputs = loop->condition.inputs.data(),
          .cond_output = {nullptr, -1},
          .body_graph = loop->body.graph.get(),
          .body_inputs = loop->body.inputs.data(),
          .body_outputs = loop->body_outputs.data()};
}

void TF_FinishWhile(const TF_WhileParams* params, TF_Status* status, TF_Output* outputs) {
  Guard(status, [&]() -> Status {
    EAGERD_REQUIRE_ARGUMENT(params);
    const std::unique_ptr<OpenLoop> loop = OpenLoops::Global().Take(*params);
    if (loop == nullptr) {
      return InvalidArgument("the TF_WhileParams are not from TF_NewWhile, or are used up");
    }
    EAGERD_REQUIRE_ARGUMENT(outputs);
    const std::array locks = {loop->graph->Lock(), loop->condition.graph->Lock(),
                              loop->body.graph->Lock()};
    EAGERD_RETURN_IF_ERROR(loop->condition.AddResult("cond_output", params->cond_output));
    for (size_t i = 0; i < loop->inputs.size(); ++i) {
      EAGERD_RETURN_IF_ERROR(
          loop->body.AddResult(Cat("body_outputs[", i, "]"), loop->body_outputs[i]));
    }
    if (params->name == nullptr) return InvalidArgument("TF_WhileParams.name is not set");
    const StatusOr<std::vector<Output>> results = AddWhileLoop(
        *loop->graph, params->name, loop->inputs, loop->condition.part, loop->body.part);
    if (!results.ok()) return Annotate(results.status(), Cat("loop '", params->name, "'"));
    std::ranges::transform(*results, outputs, [](Output result) { return Wrap(result); });
    return OkStatus();
  });
}

void TF_AbortWhile(const TF_WhileParams* params) {
  if (params != nullptr) GuardQuietly([&] { OpenLoops::Global().Take(*params); });
}

}  // extern "C"
}  // namespace eagerd

// The C API's opaque types for graphs.
#pragma once

#include <vector>

#include "client/c_api/boundary.h"
#include "client/graph/graph.h"

// Made by TF_NewGraph only. It lives until TF_DeleteGraph has dropped `callers_share` and every
// session has dropped its own.
struct TF_Graph : eagerd::Graph {
  std::shared_ptr<eagerd::Graph> callers_share;
};

namespace eagerd {

// A TF_Operation is a Node under another name. Graph::Check vets what these return.
inline Node* Unwrap(TF_Operation* oper) { return reinterpret_cast<Node*>(oper); }
inline const Node* Unwrap(const TF_Operation* oper) { return reinterpret_cast<const Node*>(oper); }
inline Output Unwrap(TF_Output output) { return {Unwrap(output.oper), output.index}; }
inline Input Unwrap(TF_Input input) { return {Unwrap(input.oper), input.index}; }
inline TF_Operation* Wrap(Node* node) { return reinterpret_cast<TF_Operation*>(node); }
inline TF_Output Wrap(Output output) { return {Wrap(output.node), output.index}; }
inline TF_Input Wrap(Input input) { return {Wrap(input.node), input.index}; }

// As Guard, for a body that needs the graph's lock.
template <typename Body>
void GuardGraph(TF_Graph* graph, TF_Status* status, Body body) noexcept {
  Guard(status, [&]() -> Status {
    EAGERD_REQUIRE_ARGUMENT(graph);
    const auto lock = graph->Lock();
    return body();
  });
}

// Unwraps an array of outputs or operations, and checks that each is of `graph`, which is locked.
template <typename Wrapped>
auto UnwrapAll(const Graph& graph, const Wrapped* values, int count)
    -> StatusOr<std::vector<decltype(Unwrap(*values))>> {
  EAGERD_ASSIGN_OR_RETURN(const auto array, ArrayArgument(values, count));
  std::vector<decltype(Unwrap(*values))> unwrapped;
  unwrapped.reserve(array.size());
  for (const Wrapped& value : array) {
    EAGERD_RETURN_IF_ERROR(graph.Check(unwrapped.emplace_back(Unwrap(value))));
  }
  return unwrapped;
}

}  // namespace eagerd

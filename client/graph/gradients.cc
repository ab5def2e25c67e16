#include "client/graph/gradients.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_split.h"
#include "client/graph/gradient_rules.h"
#include "client/graph/gradient_writer.h"
#include "client/graph/node_types.h"
#include "client/graph/static_shapes.h"

namespace eagerd {
namespace {

// Null if the op has no rule.
const GradientRule* FindRule(const std::string& op) {
  static const auto* const rules = [] {
    auto* by_op = new absl::flat_hash_map<std::string, const GradientRule*>;
    for (const auto table : {MathGradients(), ArrayGradients(), NetworkGradients()}) {
      for (const GradientRule& rule : table) {
        for (const absl::string_view name : absl::StrSplit(rule.ops, ' ')) (*by_op)[name] = &rule;
      }
    }
    return by_op;
  }();
  const auto found = rules->find(op);
  return found != rules->end() ? found->second : nullptr;
}

StatusOr<std::string> ChoosePrefix(const Graph& graph, const std::string& given) {
  absl::flat_hash_set<std::string_view> scopes;
  for (int id = 0; id < graph.num_nodes(); ++id) {
    const std::string_view name = graph.node(id)->name();
    if (!given.empty() && Cat(name, "/").starts_with(given + "/")) {
      return InvalidArgument("the prefix '", given, "' conflicts with node '", name, "'");
    }
    scopes.insert(name.substr(0, name.find('/')));
  }
  if (!given.empty()) return given;
  std::string prefix = "gradients";
  for (int suffix = 1; scopes.contains(prefix); ++suffix) prefix = Cat("gradients_", suffix);
  return prefix;
}

// The nodes that `ys` are computed from. Outside of a cycle, each comes before its inputs.
std::vector<Node*> BackwardOrder(absl::Span<const Output> ys) {
  std::vector<Node*> order;
  absl::flat_hash_set<const Node*> seen;
  std::vector<Input> path;  // Each node with the next of its inputs to visit.
  for (const Output y : ys) {
    if (seen.insert(y.node).second) path.push_back({y.node, 0});
    while (!path.empty()) {
      auto& [node, next] = path.back();
      if (next == node->num_inputs()) {
        order.push_back(node);
        path.pop_back();
      } else if (Node* source = node->input(next++).node; source && seen.insert(source).second) {
        path.push_back({source, 0});
      }
    }
  }
  std::ranges::reverse(order);
  return order;
}

// The outputs that vary smoothly with some x.
absl::flat_hash_set<Output> VaryingOutputs(absl::Span<const Output> xs) {
  constexpr DTypeSet kDiscreteTypes = kIntegerTypes | DTypeSet{DType::kBool, DType::kString};
  absl::flat_hash_set<Output> varying;
  absl::flat_hash_set<const Node*> seen;
  std::vector<Output> pending(xs.begin(), xs.end());
  while (!pending.empty()) {
    const Output output = pending.back();
    pending.pop_back();
    if (kDiscreteTypes.contains(output.dtype()) || !varying.insert(output).second) continue;
    for (const auto [node, index] : output.node->consumers(output.index)) {
      const GradientRule* rule = FindRule(node->op());
      if ((rule != nullptr && rule->rule == nullptr) || !seen.insert(node).second) continue;
      for (int i = 0; i < node->num_outputs(); ++i) pending.push_back(node->output(i));
    }
  }
  return varying;
}

class Backpropagation {
 public:
  Backpropagation(Graph& graph, std::string prefix, absl::Span<const Output> xs)
      : writer_(graph), prefix_(std::move(prefix)), varying_(VaryingOutputs(xs)) {}

  // With no `seed`, the gradient of y is ones.
  Status Seed(Output y, const Output* seed) {
    if (!varying_.contains(y)) return OkStatus();
    if (y.dtype() == DType::kResource) {
      return InvalidArgument("'", y.ToString(), "' is a resource; differentiate its value");
    }
    if (seed != nullptr && seed->dtype() != y.dtype()) {
      return InvalidArgument("'", y.ToString(), "' is ", NameOf(y.dtype()), ", but its gradient '",
                             seed->ToString(), "' is ", NameOf(seed->dtype()));
    }
    writer_.set_scope(prefix_);
    parts_[y].push_back(seed ? writer_.TermOf(*seed) : Op("OnesLike", {writer_.TermOf(y)}));
    return writer_.status();
  }

  // Passes the gradients of a node's outputs, which must be complete, on to its inputs.
  Status Visit(Node& node) {
    visited_.insert(&node);
    writer_.set_scope(Cat(prefix_, "/", node.name(), "_grad"));
    Backward backward = {.y = writer_.TermOf(node.output(0))};
    bool has_gradient = false;
    for (int i = 0; i < node.num_outputs(); ++i) {
      backward.output_gradients.push_back(Total(node.output(i)));
      has_gradient |= static_cast<bool>(backward.output_gradients.back());
    }
    for (const Output input : node.inputs()) backward.inputs.push_back(writer_.TermOf(input));
    for (int i = 0; has_gradient && i < node.num_inputs(); ++i) {
      backward.x = backward.inputs[0];
      backward.wrt = i;
      if (varying_.contains(node.input(i))) EAGERD_RETURN_IF_ERROR(PassOn(node, backward));
    }
    return writer_.status();
  }

  // Empty if no gradient has reached the output.
  Term Total(Output output) {
    const auto found = parts_.find(output);
    if (found == parts_.end()) return {};
    std::vector<Term>& parts = found->second;
    if (parts.size() > 1) parts = {Op("AddN", parts)};
    return parts[0];
  }

 private:
  Status PassOn(const Node& node, const Backward& backward) {
    const Output input = node.input(backward.wrt);
    const GradientRule* rule = FindRule(node.op());
    if (rule == nullptr) return NotFound("No gradient defined for op: ", node.op());
    if (rule->rule == nullptr) return OkStatus();
    if (kComplexTypes.contains(input.dtype()) || kComplexTypes.contains(backward.y.dtype())) {
      return Unimplemented("gradients of complex numbers are not supported");
    }
    if (visited_.contains(input.node)) return InvalidArgument("it lies on a cycle");
    // Rules trust the attributes, which an import does not check.
    if (const std::string* open = FindPlaceholder(node.def().attr())) {
      return InvalidArgument("attribute '", *open, "' is a placeholder, and so has no value yet");
    }
    EAGERD_RETURN_IF_ERROR(node.graph().shapes().Check(node));
    if (const Term gradient = rule->rule(backward)) parts_[input].push_back(gradient);
    return writer_.status();
  }

  TermWriter writer_;
  const std::string prefix_;
  const absl::flat_hash_set<Output> varying_;
  absl::flat_hash_set<const Node*> visited_;
  absl::flat_hash_map<Output, std::vector<Term>> parts_;  // They add up to the output's gradient.
};

}  // namespace

StatusOr<std::vector<Output>> AddGradients(Graph& graph, const std::string& prefix,
                                           absl::Span<const Output> ys, absl::Span<const Output> xs,
                                           absl::Span<const Output> seeds) {
  EAGERD_ASSIGN_OR_RETURN(std::string scope, ChoosePrefix(graph, prefix));
  const std::vector<Node*> order = BackwardOrder(ys);
  const absl::flat_hash_set<const Node*> reachable(order.begin(), order.end());
  for (const Output x : xs) {
    if (!reachable.contains(x.node)) {
      return InvalidArgument("node '", x.node->name(), "' is unreachable from the outputs, so ",
                             "there is no partial derivative for it");
    }
  }

  absl::Cleanup undo = [&graph, first = graph.num_nodes()] { graph.RemoveNodesFrom(first); };
  Backpropagation backpropagation(graph, std::move(scope), xs);
  for (size_t i = 0; i < ys.size(); ++i) {
    EAGERD_RETURN_IF_ERROR(backpropagation.Seed(ys[i], seeds.empty() ? nullptr : &seeds[i]));
  }
  for (Node* node : order) {
    const Status status = backpropagation.Visit(*node);
    if (!status.ok()) return AtNode(status, node->def());
  }
  std::vector<Output> gradients;
  gradients.reserve(xs.size());
  for (const Output x : xs) gradients.push_back(OutputOf(backpropagation.Total(x)));
  std::move(undo).Cancel();
  return gradients;
}

}  // namespace eagerd

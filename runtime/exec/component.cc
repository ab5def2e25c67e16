#include "runtime/exec/component.h"

#include "absl/random/random.h"
#include "absl/strings/ascii.h"
#include "runtime/core/attr_encoding.h"
#include "runtime/ops/frontend_attributes.h"
#include "runtime/ops/node_attrs.h"

namespace eagerd {
namespace {

// Any name becomes one that TensorFlow accepts, and that still helps in an error message.
std::string Sanitized(std::string name) {
  for (char& c : name) {
    if (!absl::ascii_isalnum(c) && c != '/') c = '_';
  }
  return name;
}

std::string NodeName(const Graph& graph, int node) {
  return Cat("n", node, "/", Sanitized(graph.nodes[node].name));
}

std::string ArgumentName(int index) { return Cat("argument_", index); }

std::string Reference(const Graph& graph, Endpoint value) {
  if (value.is_argument()) return ArgumentName(value.index);
  const std::vector<Operand>& outputs = graph.nodes[value.node].op.outputs();
  const ArgSchema* list = outputs[value.index].arg;
  const auto first = std::ranges::find(outputs, list, &Operand::arg) - outputs.begin();
  return Cat(NodeName(graph, value.node), ":", list->name, ":", value.index - first);
}

void EncodeNode(const Graph& graph, int index, tf::NodeDef& def) {
  const Graph::Node& node = graph.nodes[index];
  def.set_name(NodeName(graph, index));
  def.set_op(node.op.name());
  def.set_device(node.placement.name.ToString());
  for (Endpoint input : node.inputs) def.add_input(Reference(graph, input));
  for (int control : node.controls) def.add_input(Cat("^", NodeName(graph, control)));
  AttrMap attrs = node.op.attrs();
  if (node.placement.computes_on_host) SetComputeOnHost(attrs);
  for (const auto& [name, value] : attrs) {
    // Others may name nodes that are on other tasks.
    if (node.op.schema().FindAttr(name) != nullptr || IsFrontendAttribute(name)) {
      EncodeAttr(value, (*def.mutable_attr())[name]);
    }
  }
  // The node has another name in the part.
  if (node.op.schema().FindAttr("use_node_name_sharing") != nullptr &&
      node.op.attr<bool>("use_node_name_sharing") &&
      node.op.attr<std::string>("shared_name").empty()) {
    (*def.mutable_attr())["shared_name"].set_s(node.name);
  }
}

std::vector<bool> FindSinks(const Graph& graph) {
  std::vector<bool> is_sink(graph.nodes.size(), true);
  for (const Graph::Node& node : graph.nodes) {
    for (int control : node.controls) is_sink[control] = false;
    for (Endpoint input : node.inputs) {
      if (!input.is_argument()) is_sink[input.node] = false;
    }
  }
  return is_sink;
}

}  // namespace

Component EncodeComponent(const RemotePart& part, const ReachableFunctions& functions) {
  const Graph& graph = part.graph;
  Component component = {part.gateway->name};
  component.registration.set_is_component_function(true);
  tf::FunctionDef& def = *component.registration.mutable_function_def();
  tf::OpDef& signature = *def.mutable_signature();
  signature.set_name(
      Cat(Sanitized(graph.name), "_part_", absl::Hex(absl::Uniform<uint64_t>(absl::BitGen()))));
  signature.set_is_stateful(true);
  for (int index = 0; index < graph.arguments.size(); ++index) {
    tf::OpDef::ArgDef& argument = *signature.add_input_arg();
    argument.set_name(ArgumentName(index));
    argument.set_type(static_cast<tf::DataType>(graph.arguments[index]));
  }

  const auto find = [&](std::string_view name) { return functions.Find(name); };
  const std::vector<bool> is_sink = FindSinks(graph);
  std::vector<std::string> names;
  for (int index = 0; index < graph.nodes.size(); ++index) {
    const BoundOp& op = graph.nodes[index].op;
    tf::NodeDef& node = *def.add_node_def();
    EncodeNode(graph, index, node);
    CompleteCalleeAttrs(find, op.schema(), *node.mutable_attr());
    if (is_sink[index] || functions.IsStateful(op)) {
      signature.add_control_output(NodeName(graph, index));
      (*def.mutable_control_ret())[NodeName(graph, index)] = NodeName(graph, index);
    }
    std::ranges::move(NamesIn(op.name(), op.attrs()), std::back_inserter(names));
  }
  for (const Function* function : functions.CalledBy(names)) {
    tf::FunctionDef& callee = *component.registration.mutable_library()->add_function() =
        function->def;
    CompleteNodeAttrs(find, function->schema, callee);
  }
  return component;
}

}  // namespace eagerd

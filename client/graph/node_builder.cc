#include "client/graph/node_builder.h"

#include <set>

#include "client/graph/static_shapes.h"
#include "runtime/core/canonical_bytes.h"
#include "runtime/ops/bound_op.h"

namespace eagerd {
namespace {

StatusOr<const OpSchema*> RunnableSchema(const Graph& graph, const std::string& op) {
  if (!graph.library().CanRun(op)) return InvalidArgument(MissingOpError(op).message());
  return graph.library().FindSchema(op);
}

StatusOr<std::vector<DType>> TypesOf(const Graph& graph, absl::Span<const Output> values) {
  std::vector<DType> types;
  for (const Output value : values) {
    const Status status = graph.Check(value);
    if (!status.ok())
      return absl::IsOutOfRange(status) ? InvalidArgument(status.message()) : status;
    types.push_back(value.dtype());
  }
  return types;
}

StatusOr<Node*> AddCheckedNode(Graph& graph, tf::NodeDef def, std::vector<Output> inputs,
                               absl::Span<Node* const> control_inputs) {
  EAGERD_ASSIGN_OR_RETURN(Node * node,
                          graph.AddNode(std::move(def), std::move(inputs), control_inputs));
  Status status = AtNode(graph.shapes().Check(*node), node->def());
  if (status.ok()) return node;
  graph.RemoveNodesFrom(node->id());
  return status;
}

}  // namespace

NodeBuilder::NodeBuilder(Graph& graph, std::string op, std::string name) : graph_(graph) {
  def_.set_op(std::move(op));
  def_.set_name(std::move(name));
}

void NodeBuilder::AddInput(Output input) { arguments_.push_back({{input}, false}); }

void NodeBuilder::AddInputList(absl::Span<const Output> inputs) {
  arguments_.push_back({{inputs.begin(), inputs.end()}, true});
}

void NodeBuilder::SetAttr(const std::string& name, tf::AttrValue value) {
  AttrProtoMap& attrs = *def_.mutable_attr();
  if (name == kColocationAttr) {
    colocated_.clear();
  } else if (attrs.contains(name) && CanonicalBytes(attrs[name]) != CanonicalBytes(value)) {
    Spoil(InvalidArgument("attribute '", name, "' is given two different values"));
  }
  attrs[name] = std::move(value);
}

StatusOr<Node*> NodeBuilder::Finish() && {
  const Status status = [&]() -> Status {
    EAGERD_ASSIGN_OR_RETURN(const OpSchema* schema, RunnableSchema(graph_, def_.op()));
    EAGERD_RETURN_IF_ERROR(status_);
    EAGERD_RETURN_IF_ERROR(InferAttrs(*schema));
    return RecordColocation();
  }();
  if (!status.ok()) return AtNode(status, def_);
  std::vector<Output> inputs;
  for (const Argument& argument : arguments_) {
    inputs.insert(inputs.end(), argument.values.begin(), argument.values.end());
  }
  return AddCheckedNode(graph_, std::move(def_), std::move(inputs), control_inputs_);
}

// An attribute that is already set stays; the graph then finds any input that differs from it.
Status NodeBuilder::InferAttrs(const OpSchema& schema) {
  if (arguments_.size() != schema.inputs.size()) {
    return InvalidArgument("expected ", schema.inputs.size(), " inputs or lists of them, but got ",
                           arguments_.size());
  }
  AttrProtoMap& attrs = *def_.mutable_attr();
  const auto infer = [&](const std::string& name, const AttrValue& value) {
    if (!name.empty() && !attrs.contains(name)) EncodeAttr(value, attrs[name]);
  };
  for (size_t i = 0; i < arguments_.size(); ++i) {
    const ArgSchema& arg = schema.inputs[i];
    const bool has_type_list = schema.HasTypeList(arg);
    if (arguments_[i].is_list != (has_type_list || !arg.length_attr.empty())) {
      return InvalidArgument("input '", arg.name, "' must be ",
                             arguments_[i].is_list ? "one tensor, not a list" : "a list");
    }
    EAGERD_ASSIGN_OR_RETURN(const auto types, TypesOf(graph_, arguments_[i].values));
    const auto length = static_cast<int64_t>(types.size());
    infer(arg.length_attr, length);
    if (has_type_list) {
      infer(arg.type.attr, types);
    } else if (length > 0) {
      infer(arg.type.attr, types.front());
    }
    if (!arguments_[i].is_list) continue;
    const std::string& counter = has_type_list ? arg.type.attr : arg.length_attr;
    if (length != (has_type_list ? attrs[counter].list().type_size() : attrs[counter].i())) {
      return InvalidArgument("input '", arg.name, "' has ", length,
                             " tensors, which does not suit ", "attribute '", counter, "'");
    }
  }
  return OkStatus();
}

Status NodeBuilder::RecordColocation() {
  if (colocated_.empty()) return OkStatus();
  auto& list = *(*def_.mutable_attr())[kColocationAttr].mutable_list()->mutable_s();
  std::set<std::string> groups(list.begin(), list.end());
  for (const Node* node : colocated_) {
    EAGERD_RETURN_IF_ERROR(graph_.Check(node));
    groups.insert(kColocationPrefix + node->name());
  }
  list.Assign(groups.begin(), groups.end());
  return OkStatus();
}

StatusOr<Node*> AddOp(Graph& graph, const std::string& op, const std::string& name,
                      absl::Span<const Output> inputs, const AttrMap& attrs,
                      absl::Span<Node* const> control_inputs) {
  tf::NodeDef def;
  def.set_op(op);
  def.set_name(graph.UniqueName(name));
  const Status status = [&]() -> Status {
    EAGERD_ASSIGN_OR_RETURN(const OpSchema* schema, RunnableSchema(graph, op));
    EAGERD_ASSIGN_OR_RETURN(const std::vector<DType> types, TypesOf(graph, inputs));
    EAGERD_ASSIGN_OR_RETURN(const BoundOp bound, BoundOp::Bind(*schema, attrs, types));
    EncodeAttrs(bound.attrs(), *def.mutable_attr());
    return OkStatus();
  }();
  if (!status.ok()) return AtNode(status, def);
  return AddCheckedNode(graph, std::move(def), {inputs.begin(), inputs.end()}, control_inputs);
}

}  // namespace eagerd

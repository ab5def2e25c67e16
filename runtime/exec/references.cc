#include "runtime/exec/references.h"

#include <algorithm>
#include <map>

#include "runtime/ops/reference_variables.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/shared_names.h"

namespace eagerd {
namespace {

// A reference variable and a resource variable of one name are two variables.
constexpr char kContainerPrefix[] = "references/";

bool HasReference(const Graph::Node& node) {
  const OpSchema& schema = node.op.schema();
  return std::ranges::any_of(schema.inputs, &ArgSchema::is_ref) ||
         std::ranges::any_of(schema.outputs, &ArgSchema::is_ref);
}

// In TensorFlow these give out the variable's own buffer, which updates then write in place.
// Programs rely on that: every use of a tf.Variable goes through the one Identity "name/read".
bool KeepsAliasing(const BoundOp& op) {
  return op.name() == "Identity" || op.name() == "Switch" ||
         (op.name() == "Enter" && op.attr<bool>("is_constant"));
}

const char* ResourceUpdateFor(const BoundOp& op) {
  if (op.name() == "Assign") return "AssignVariableOp";
  if (op.name() == "AssignAdd") return "AssignAddVariableOp";
  if (op.name() == "AssignSub") return "AssignSubVariableOp";
  return "ResourceApplyGradientDescent";
}

// Each old node becomes some new ones, the last of which has its outputs.
class Rewriter {
 public:
  explicit Rewriter(Graph& graph)
      : graph_(graph),
        old_nodes_(std::exchange(graph.nodes, {})),
        new_indices_(old_nodes_.size()) {}

  Status Run() {
    for (int index = 0; index < old_nodes_.size(); ++index) {
      if (const Status status = Rewrite(index); !status.ok()) {
        return Annotate(status, Cat("node '", old_nodes_[index].name, "'"));
      }
    }
    for (const auto& [input, producer] : back_edges_) {
      graph_.nodes[input.node].inputs[input.index] = Renumbered(producer);
    }
    for (Endpoint& result : graph_.results) {
      result = Renumbered(result);
      if (!handles_.contains(result)) continue;
      const Graph::Node& producer = graph_.nodes[result.node];
      const Draft reader = {producer.name, producer.requested_device};
      EAGERD_ASSIGN_OR_RETURN(result, Read(reader, result));
    }
    return OkStatus();
  }

 private:
  struct Handle {
    const BoundOp* variable;  // The VariableV2.
    bool is_reference;        // Otherwise it stands for a value that aliases one.
  };

  // What the new nodes take from the old one.
  struct Draft {
    std::string name;
    std::string device;
    std::vector<Endpoint> inputs;
    std::vector<int> controls;
  };

  Endpoint Renumbered(Endpoint value) const {
    return value.is_argument() ? value : Endpoint{new_indices_[value.node], value.index};
  }

  int last() const { return static_cast<int>(graph_.nodes.size()) - 1; }

  void Append(Draft draft, BoundOp op) {
    const NodeRole role = RoleOf(op.name());
    graph_.nodes.push_back({std::move(draft.name), std::move(op), std::move(draft.inputs),
                            std::move(draft.controls), std::move(draft.device), role});
  }

  // Type attributes follow from the inputs.
  Status Append(Draft draft, std::string_view op_name, AttrMap attrs = {}) {
    std::vector<DType> types;
    types.reserve(draft.inputs.size());
    for (Endpoint input : draft.inputs) types.push_back(graph_.TypeOf(input));
    EAGERD_ASSIGN_OR_RETURN(
        BoundOp op, BoundOp::Bind(*OpRegistry::Global().Find(op_name), std::move(attrs), types));
    Append(std::move(draft), std::move(op));
    return OkStatus();
  }

  StatusOr<Endpoint> Read(const Draft& reader, Endpoint handle, std::vector<int> controls = {}) {
    AttrMap attrs;
    attrs.Set("dtype", handles_.at(handle).variable->attr<DType>("dtype"));
    EAGERD_RETURN_IF_ERROR(Append({reader.name, reader.device, {handle}, std::move(controls)},
                                  "ReadVariableOp", std::move(attrs)));
    return Endpoint{last(), 0};
  }

  Status Rewrite(int index) {
    const Graph::Node& node = old_nodes_[index];
    Draft draft = {node.name, node.requested_device};
    for (int control : node.controls) draft.controls.push_back(new_indices_[control]);
    // A back edge gets its producer at the end, and is an argument until then.
    for (Endpoint input : node.inputs) {
      draft.inputs.push_back(input.node >= index ? Endpoint{Endpoint::kArguments, 0}
                                                 : Renumbered(input));
    }

    const auto handle = draft.inputs.empty() ? handles_.end() : handles_.find(draft.inputs[0]);
    const bool has_handle = handle != handles_.end();
    const bool needs_reference = !draft.inputs.empty() && node.op.inputs()[0].arg->is_ref;
    if (needs_reference && !(has_handle && handle->second.is_reference)) {
      return InvalidArgument(node.op.name(), " needs a reference variable, but is given a value");
    }
    const bool takes_handle = needs_reference || (has_handle && KeepsAliasing(node.op));
    EAGERD_RETURN_IF_ERROR(ReadInputs(draft, takes_handle ? 1 : 0, node.role));

    if (node.op.name() == "VariableV2") {
      EAGERD_RETURN_IF_ERROR(AppendVariable(std::move(draft), node.op));
    } else if (node.op.name() == "IsVariableInitialized") {
      EAGERD_RETURN_IF_ERROR(Append(std::move(draft), "VarIsInitializedOp"));
    } else if (takes_handle) {
      const Handle output = {handle->second.variable, needs_reference};
      EAGERD_RETURN_IF_ERROR(!needs_reference || node.op.name().starts_with("Ref")
                                 ? AppendCarrier(std::move(draft), node.op)
                                 : AppendUpdate(std::move(draft), node.op, *output.variable));
      for (int i = 0; i < node.op.outputs().size(); ++i) handles_[{last(), i}] = output;
    } else {
      Append(std::move(draft), node.op);
    }
    new_indices_[index] = last();
    for (int i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i].node >= index) back_edges_.push_back({{last(), i}, node.inputs[i]});
    }
    return OkStatus();
  }

  // Turns the handles among the inputs, from `first` on, into values.
  Status ReadInputs(Draft& draft, size_t first, NodeRole role) {
    const absl::Span<Endpoint> inputs = absl::MakeSpan(draft.inputs).subspan(first);
    const auto is_handle = [this](Endpoint input) { return handles_.contains(input); };
    const auto reads = std::ranges::count_if(inputs, is_handle);
    if (reads == 0) return OkStatus();

    std::vector<int> controls;
    if (role != NodeRole::kMerge) {  // Which waits for only one of its inputs.
      controls = draft.controls;
      for (Endpoint input : draft.inputs) {
        if (!input.is_argument() && draft.inputs.size() > 1) controls.push_back(input.node);
      }
    }
    if (reads > 1 && !controls.empty()) {  // So that edges do not grow as the square of the inputs.
      EAGERD_RETURN_IF_ERROR(Append({draft.name, draft.device, {}, std::move(controls)}, "NoOp"));
      controls = {last()};
    }
    for (Endpoint& input : inputs) {
      if (!is_handle(input)) continue;
      EAGERD_ASSIGN_OR_RETURN(input, Read(draft, input, controls));
    }
    return OkStatus();
  }

  Status AppendVariable(Draft draft, const BoundOp& op) {
    EAGERD_RETURN_IF_ERROR(CheckSharedNames(op));
    const auto& shape = op.attr<PartialShape>("shape");
    if (shape.dims && std::ranges::count(*shape.dims, -1) > 0) {
      return InvalidArgument("a reference variable's shape may not be ", shape.ToString());
    }
    const auto& shared_name = op.attr<std::string>("shared_name");
    AttrMap attrs;
    attrs.Set("container", kContainerPrefix + ContainerOf(op));
    attrs.Set("shared_name", shared_name.empty() ? draft.name : shared_name);
    attrs.Set("dtype", op.attr<DType>("dtype"));
    attrs.Set("shape", shape);
    EAGERD_RETURN_IF_ERROR(Append(std::move(draft), "VarHandleOp", std::move(attrs)));
    handles_[{last(), 0}] = {&op, /*is_reference=*/true};
    return OkStatus();
  }

  // Passes the handle on as Identity, Switch or Enter.
  Status AppendCarrier(Draft draft, const BoundOp& op) {
    std::string_view name = op.name();
    if (name.starts_with("Ref")) name.remove_prefix(std::string_view("Ref").size());
    AttrMap attrs = op.attrs();
    attrs.Set("T", DType::kResource);
    return Append(std::move(draft), name, std::move(attrs));
  }

  Status AppendUpdate(Draft draft, const BoundOp& op, const BoundOp& variable) {
    const Endpoint handle = draft.inputs[0];
    Draft output = {draft.name, draft.device, {handle}};
    AttrMap attrs;
    if (op.name() == "Assign" && op.attr<bool>("validate_shape")) {
      attrs.Set("validate_shape", true);
      // To TensorFlow, a variable of unknown rank is a scalar until it is assigned.
      attrs.Set(kDeclaredShapeAttr,
                PartialShape{variable.attr<PartialShape>("shape").dims.value_or(Dims())});
    } else if (op.name() == "AssignAdd" || op.name() == "AssignSub") {
      // For a variable with no value a read fails as these must, and their resource ops do not.
      std::vector<int> controls = std::move(draft.controls);
      if (!draft.inputs[1].is_argument()) controls.push_back(draft.inputs[1].node);
      EAGERD_ASSIGN_OR_RETURN(const Endpoint checked, Read(draft, handle, std::move(controls)));
      draft.controls = {checked.node};
    }
    EAGERD_RETURN_IF_ERROR(Append(std::move(draft), ResourceUpdateFor(op), std::move(attrs)));
    output.controls = {last()};
    return Append(std::move(output), "Identity");
  }

  Graph& graph_;
  const std::vector<Graph::Node> old_nodes_;
  std::vector<int> new_indices_;
  std::map<Endpoint, Handle> handles_;  // Among the new nodes' outputs.
  // A new Merge's input, and its producer among the old nodes.
  std::vector<std::pair<Endpoint, Endpoint>> back_edges_;
};

}  // namespace

Status ReplaceReferences(Graph& graph) {
  return std::ranges::any_of(graph.nodes, HasReference) ? Rewriter(graph).Run() : OkStatus();
}

}  // namespace eagerd

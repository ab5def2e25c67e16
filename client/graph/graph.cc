#include "client/graph/graph.h"

#include <algorithm>

#include "client/graph/import.h"
#include "client/graph/node_types.h"
#include "client/graph/static_shapes.h"
#include "runtime/ops/bound_op.h"

namespace eagerd {
namespace {

// Bounds the memory that a short GraphDef can claim through long lists.
constexpr size_t kMaxOutputs = size_t{1} << 23;

// What was added last is the likeliest to be taken back.
template <typename T>
void EraseLast(std::vector<T>& values, const T& value) {
  values.erase(std::find(values.rbegin(), values.rend(), value).base() - 1);
}

Status CheckName(const std::string& name) {
  if (name.empty() || name.find_first_of(":^") != std::string::npos) {
    return InvalidArgument("a name may not be empty, or hold ':' or '^'");
  }
  return RequireUtf8("its name", name);
}

// Text that lies deeper in the value has come through a parser.
Status CheckAttrText(const std::string& name, const tf::AttrValue& value) {
  EAGERD_RETURN_IF_ERROR(RequireUtf8("an attribute's name", name));
  EAGERD_RETURN_IF_ERROR(RequireUtf8("a placeholder", value.placeholder()));
  return RequireUtf8("a function's name", value.func().name());
}

}  // namespace

Graph::Graph() : shapes_(std::make_unique<StaticShapes>()) {
  versions_.set_producer(kGraphVersion);
}

Graph::~Graph() = default;

Node* Graph::Find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

StatusOr<Output> Graph::FindOutput(std::string_view name) const {
  const TensorName parsed = TensorName::Parse(name);
  const Output output = {Find(parsed.node), parsed.index};
  if (output.node == nullptr) return NotFound("the graph has no node '", parsed.node, "'");
  EAGERD_RETURN_IF_ERROR(Check(output));
  return output;
}

std::string Graph::UniqueName(const std::string& base) {
  if (Find(base) == nullptr) return base;
  for (int& suffix = last_suffixes_[base];;) {
    std::string name = Cat(base, "_", ++suffix);
    if (Find(name) == nullptr) return name;
  }
}

Status Graph::Check(const Node* node) const {
  if (node == nullptr) return InvalidArgument("an operation is NULL");
  if (node->graph_ == this) return OkStatus();
  return InvalidArgument("node '", node->name(), "' belongs to another graph");
}

Status Graph::Check(Output output) const {
  EAGERD_RETURN_IF_ERROR(Check(output.node));
  const Node& node = *output.node;
  if (output.index >= 0 && output.index < node.num_outputs()) return OkStatus();
  if (node.schema() == nullptr) return AtNode(MissingOpError(node.op()), node.def());
  return AtNode(OutOfRange("there is no output ", output.index, " among its ", node.num_outputs()),
                node.def());
}

Status Graph::Check(Input input) const {
  EAGERD_RETURN_IF_ERROR(Check(input.node));
  const Node& node = *input.node;
  if (input.index >= 0 && input.index < node.num_inputs()) return OkStatus();
  return AtNode(OutOfRange("there is no input ", input.index, " among its ", node.num_inputs()),
                node.def());
}

StatusOr<Node*> Graph::AddNode(tf::NodeDef def, std::vector<Output> inputs,
                               absl::Span<Node* const> control_inputs) {
  auto node = std::make_unique<Node>();
  node->graph_ = this;
  node->id_ = num_nodes();
  node->def_ = std::move(def);
  node->schema_ = library_.FindSchema(node->op());
  const Status status = [&]() -> Status {
    EAGERD_RETURN_IF_ERROR(CheckName(node->name()));
    EAGERD_RETURN_IF_ERROR(RequireUtf8("its device", node->def().device()));
    for (const auto& [name, value] : node->def().attr()) {
      EAGERD_RETURN_IF_ERROR(CheckAttrText(name, value));
    }
    if (node->op().empty()) return InvalidArgument("it has no op");
    if (Find(node->name()) != nullptr) return InvalidArgument("the graph already has that name");
    if (node->schema_ == nullptr) node->input_types_.resize(inputs.size());
    EAGERD_RETURN_IF_ERROR(SetTypes(*node));
    if (inputs.size() != node->input_types_.size()) {
      return InvalidArgument("expected ", node->input_types_.size(), " inputs, but got ",
                             inputs.size());
    }
    EAGERD_RETURN_IF_ERROR(CheckEdges(inputs, *node));
    for (const Node* control : control_inputs) EAGERD_RETURN_IF_ERROR(Check(control));
    return OkStatus();
  }();
  if (!status.ok()) {
    num_outputs_ -= node->outputs_.size();
    return AtNode(status, node->def());
  }

  node->inputs_.resize(inputs.size());
  Node* added = nodes_.emplace_back(std::move(node)).get();
  by_name_[added->name()] = added;
  for (int i = 0; i < inputs.size(); ++i) {
    if (inputs[i].node != nullptr) Connect(inputs[i], {added, i});
  }
  for (Node* control : control_inputs) {
    if (!control->control_outputs_.empty() && control->control_outputs_.back() == added) continue;
    control->control_outputs_.push_back(added);
    added->control_inputs_.push_back(control);
  }
  added->SpellInputs();
  return added;
}

void Graph::RemoveNodesFrom(int id) {
  last_suffixes_.clear();
  while (!learned_types_.empty() && learned_types_.back().consumer_id >= id) {
    const Output output = learned_types_.back().output;
    output.node->outputs_[output.index].type = learned_types_.back().before;
    shapes_->Forget(*output.node);
    learned_types_.pop_back();
  }
  // Edges first, since a loop's lead back to earlier nodes.
  for (int i = num_nodes() - 1; i >= id; --i) {
    Node& node = *nodes_[i];
    shapes_->Remove(node);
    for (int input = node.num_inputs() - 1; input >= 0; --input) Disconnect({&node, input});
    for (Node* control : node.control_inputs_) EraseLast(control->control_outputs_, &node);
  }
  for (; num_nodes() > id; nodes_.pop_back()) {
    by_name_.erase(nodes_.back()->name());
    num_outputs_ -= nodes_.back()->outputs_.size();
  }
}

Status Graph::LearnOutput(Output output) {
  Node& node = *output.node;
  if (node.schema_ != nullptr || output.index < node.num_outputs()) return OkStatus();
  shapes_->Forget(node);
  return GrowOutputs(node, static_cast<size_t>(output.index) + 1);
}

Status Graph::UpdateEdge(Output source, Input input) {
  EAGERD_RETURN_IF_ERROR(Check(input));
  EAGERD_RETURN_IF_ERROR(AtNode(CheckEdge(source, *input.node, input.index), input.node->def()));
  // Closing a loop is part of adding its Merge.
  const bool was_open = input.node->input(input.index).node == nullptr;
  Disconnect(input);
  Connect(source, input);
  input.node->SpellInput(input.index);
  Changed(*input.node);
  if (was_open) --revision_;
  return OkStatus();
}

Status Graph::AddControlEdge(Node* source, Node* target) {
  EAGERD_RETURN_IF_ERROR(Check(source));
  EAGERD_RETURN_IF_ERROR(Check(target));
  const bool exists = source->control_outputs_.size() < target->control_inputs_.size()
                          ? std::ranges::count(source->control_outputs_, target) > 0
                          : std::ranges::count(target->control_inputs_, source) > 0;
  if (exists) return OkStatus();
  source->control_outputs_.push_back(target);
  target->control_inputs_.push_back(source);
  target->def_.add_input("^" + source->name());
  Changed(*target);
  return OkStatus();
}

void Graph::RemoveControlInputs(Node& node) {
  for (Node* control : std::exchange(node.control_inputs_, {})) {
    EraseLast(control->control_outputs_, &node);
  }
  node.SpellInputs();
  Changed(node);
}

Status Graph::AppendLoopInput(Output source, Node* loop) {
  EAGERD_RETURN_IF_ERROR(Check(loop));
  const int index = loop->num_inputs();
  if (loop->op() != "While" && loop->op() != "StatelessWhile") {
    return AtNode(InvalidArgument("only a While can be given another input"), loop->def());
  }
  if (index == loop->input_types_.size()) {
    return AtNode(InvalidArgument("attribute 'T' has no type for another input"), loop->def());
  }
  EAGERD_RETURN_IF_ERROR(AtNode(CheckEdge(source, *loop, index), loop->def()));
  loop->inputs_.emplace_back();
  Connect(source, {loop, index});
  loop->SpellInputs();
  Changed(*loop);
  return OkStatus();
}

Status Graph::SetAttr(Node& node, const std::string& name, std::optional<tf::AttrValue> value) {
  if (value) EAGERD_RETURN_IF_ERROR(AtNode(CheckAttrText(name, *value), node.def()));
  AttrProtoMap& attrs = *node.def_.mutable_attr();
  const auto exchange = [&](std::optional<tf::AttrValue> next) {
    std::optional<tf::AttrValue> last;
    if (attrs.contains(name)) last = std::move(attrs[name]);
    attrs.erase(name);
    if (next) attrs[name] = *std::move(next);
    return last;
  };
  std::optional<tf::AttrValue> old = exchange(std::move(value));
  if (const Status status = SetTypes(node); !status.ok()) {
    exchange(std::move(old));
    return AtNode(status, node.def());
  }
  Changed(node);
  return OkStatus();
}

Status Graph::SetDevice(Node& node, std::string device) {
  EAGERD_RETURN_IF_ERROR(AtNode(RequireUtf8("its device", device), node.def()));
  node.def_.set_device(std::move(device));
  ++revision_;
  return OkStatus();
}

PartialShape Graph::ShapeOf(Output output) { return shapes_->Of(output).partial_shape(); }

Status Graph::SetTypes(Node& node) {
  if (node.schema_ == nullptr) {
    const tf::AttrValue* shapes = node.FindAttr(kOutputShapesAttr);
    return GrowOutputs(node, shapes != nullptr ? shapes->list().shape_size() : 0);
  }
  const OpSchema& schema = *node.schema_;
  AttrProtoMap& attrs = *node.def_.mutable_attr();
  EAGERD_RETURN_IF_ERROR(CompleteAttrs(schema, attrs));
  EAGERD_ASSIGN_OR_RETURN(std::vector<ValueType> inputs, ArgTypes(schema, schema.inputs, attrs));
  EAGERD_ASSIGN_OR_RETURN(const auto outputs, ArgTypes(schema, schema.outputs, attrs));
  const auto starts = [](const auto& old, const std::vector<ValueType>& now, auto type_of) {
    return old.size() <= now.size() &&
           std::ranges::equal(old, absl::MakeSpan(now).first(old.size()), {}, type_of);
  };
  if (!starts(node.input_types_, inputs, std::identity()) ||
      !starts(node.outputs_, outputs, &Node::OutputSlot::type)) {
    return InvalidArgument("the types of its inputs and outputs cannot change");
  }
  EAGERD_RETURN_IF_ERROR(GrowOutputs(node, outputs.size()));
  for (size_t i = 0; i < outputs.size(); ++i) node.outputs_[i].type = outputs[i];
  node.input_types_ = std::move(inputs);
  return OkStatus();
}

Status Graph::GrowOutputs(Node& node, size_t count) {
  if (count <= node.outputs_.size()) return OkStatus();
  if (count > kMaxListLength) {
    return InvalidArgument("an op may have at most ", kMaxListLength, " outputs");
  }
  const size_t total = num_outputs_ + count - node.outputs_.size();
  if (total > kMaxOutputs) {
    return ResourceExhausted("a graph may have at most ", kMaxOutputs, " outputs");
  }
  node.outputs_.resize(count);
  num_outputs_ = total;
  return OkStatus();
}

Status Graph::CheckEdge(Output source, const Node& node, int input) const {
  if (const Status status = Check(source); !status.ok()) {
    return absl::IsOutOfRange(status) ? InvalidArgument("input ", input, ": ", status.message())
                                      : Annotate(status, Cat("input ", input));
  }
  if (node.schema_ == nullptr) return OkStatus();
  const ValueType wanted = node.input_type(input);
  ValueType given = source.node->output_type(source.index);
  if (source.node->schema_ == nullptr) {
    given = {given.dtype == DType::kInvalid ? wanted.dtype : given.dtype, wanted.is_ref};
  }
  if (given.dtype == wanted.dtype && (given.is_ref || !wanted.is_ref)) return OkStatus();
  return InvalidArgument("input ", input, " must be ", NameOf(wanted), ", but '", source.ToString(),
                         "' is ", NameOf(given));
}

Status Graph::CheckEdges(absl::Span<const Output> sources, const Node& node) const {
  absl::flat_hash_map<Output, DType> stated;  // Of those whose type is not known yet.
  for (int i = 0; i < sources.size(); ++i) {
    if (sources[i] == Output() && node.op().ends_with("Merge")) continue;
    EAGERD_RETURN_IF_ERROR(CheckEdge(sources[i], node, i));
    if (sources[i].dtype() != DType::kInvalid) continue;
    const DType wanted = node.input_type(i).dtype;
    if (const DType first = stated.emplace(sources[i], wanted).first->second; first != wanted) {
      return InvalidArgument("'", sources[i].ToString(), "' cannot be both ", NameOf(first),
                             " and ", NameOf(wanted));
    }
  }
  return OkStatus();
}

void Graph::Connect(Output source, Input input) {
  Node::OutputSlot& slot = source.node->outputs_[source.index];
  slot.consumers.push_back(input);
  input.node->inputs_[input.index] = source;
  // An end of which nothing is known takes its type from the other.
  ValueType& wanted = input.node->input_types_[input.index];
  if (input.node->schema_ == nullptr) {
    wanted = {slot.type.dtype};
  } else if (source.node->schema_ == nullptr) {
    const ValueType learned = {wanted.dtype, wanted.is_ref || slot.type.is_ref};
    if (learned == slot.type) return;
    learned_types_.push_back({input.node->id(), source, slot.type});
    slot.type = learned;
  }
}

void Graph::Disconnect(Input input) {
  const Output source = std::exchange(input.node->inputs_[input.index], {});
  if (source.node != nullptr) EraseLast(source.node->outputs_[source.index].consumers, input);
}

void Graph::Changed(Node& node) {
  shapes_->Forget(node);
  ++revision_;
}

}  // namespace eagerd

#include "client/graph/to_function.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "client/graph/node_types.h"
#include "runtime/core/canonical_bytes.h"

namespace eagerd {
namespace {

// An argument's name has lowercase letters, digits and underscores, and starts with a letter.
std::string ArgumentNameFor(const Node& node) {
  std::string name;
  for (const char c : node.name()) {
    if (name.empty() && !absl::ascii_isalpha(c)) continue;
    name += absl::ascii_isalnum(c) ? absl::ascii_tolower(c) : '_';
  }
  return name.empty() ? "unknown" : name;
}

Status CheckText(const FunctionSpec& spec) {
  EAGERD_RETURN_IF_ERROR(RequireUtf8("the function's name", spec.name));
  EAGERD_RETURN_IF_ERROR(RequireUtf8("the function's description", spec.description));
  for (const auto* names : {&spec.output_names, &spec.control_output_names}) {
    for (const std::string& name : *names) {
      EAGERD_RETURN_IF_ERROR(RequireUtf8("the name of an output", name));
    }
  }
  return OkStatus();
}

class FunctionWriter {
 public:
  explicit FunctionWriter(const FunctionSpec& spec) : spec_(spec) {}

  StatusOr<tf::FunctionDef> Write(absl::Span<const Node* const> body) {
    EAGERD_RETURN_IF_ERROR(CheckText(spec_));
    signature().set_description(spec_.description);
    EAGERD_RETURN_IF_ERROR(DeclareResults());
    EAGERD_RETURN_IF_ERROR(DeclareArguments());
    for (const Node* node : body) {
      if (node_names_.contains(node)) {
        return InvalidArgument("node '", node->name(), "' is in the body twice");
      }
      node_names_[node] = Unique(node->name());
      EAGERD_RETURN_IF_ERROR(AtNode(NameOutputs(*node), node->def()));
    }
    for (const Node* node : body) EAGERD_RETURN_IF_ERROR(AtNode(WriteNode(*node), node->def()));
    for (int i = 0; i < spec_.outputs.size(); ++i) {
      EAGERD_ASSIGN_OR_RETURN((*def_.mutable_ret())[signature().output_arg(i).name()],
                              Reference(spec_.outputs[i]));
    }
    EAGERD_RETURN_IF_ERROR(WriteControlResults());
    signature().set_name(spec_.name);
    if (spec_.appends_hash_to_name) AppendHashToName(def_);
    return std::move(def_);
  }

 private:
  tf::OpDef& signature() { return *def_.mutable_signature(); }

  // Arguments, results and nodes share one set of names.
  std::string Unique(const std::string& base) {
    if (next_suffixes_.try_emplace(base, 0).second) return base;
    for (;;) {
      std::string name = Cat(base, "_", next_suffixes_[base]++);
      if (next_suffixes_.try_emplace(name, 0).second) return name;
    }
  }

  Status Declare(Output value, const std::vector<std::string>& names, int index,
                 tf::OpDef::ArgDef& arg) {
    if (value.dtype() == DType::kInvalid) {
      return AtNode(MissingOpError(value.node->op()), value.node->def());
    }
    arg.set_type(static_cast<tf::DataType>(value.dtype()));
    arg.set_name(Unique(names.empty() ? ArgumentNameFor(*value.node) : names[index]));
    if (names.empty() || arg.name() == names[index]) return OkStatus();
    return InvalidArgument("the name '", names[index], "' is given twice");
  }

  Status DeclareResults() {
    for (int i = 0; i < spec_.outputs.size(); ++i) {
      EAGERD_RETURN_IF_ERROR(
          Declare(spec_.outputs[i], spec_.output_names, i, *signature().add_output_arg()));
    }
    return OkStatus();
  }

  Status DeclareArguments() {
    for (int i = 0; i < spec_.inputs.size(); ++i) {
      const Output input = spec_.inputs[i];
      tf::OpDef::ArgDef& arg = *signature().add_input_arg();
      EAGERD_RETURN_IF_ERROR(Declare(input, spec_.input_names, i, arg));
      if (!references_.emplace(Key(input), arg.name()).second) {
        return InvalidArgument("'", input.ToString(), "' is given twice as an input");
      }
      argument_names_.emplace(input.node, arg.name());
      if (input.node->num_outputs() == 1) DescribeArgument(*input.node, i);
    }
    return OkStatus();
  }

  // What the node said of its value, for tools that read the function.
  void DescribeArgument(const Node& node, int index) {
    const auto attrs = [&]() -> AttrProtoMap& {
      return *(*def_.mutable_arg_attr())[index].mutable_attr();
    };
    if (const tf::AttrValue* shape = node.FindAttr("shape");
        shape != nullptr && shape->has_shape() && spec_.inputs[index].dtype() != DType::kResource) {
      *attrs()[kOutputShapesAttr].mutable_list()->add_shape() = shape->shape();
    }
    for (const auto& [name, value] : node.def().attr()) {
      if (name.starts_with('_')) attrs()[name] = value;
    }
  }

  Status NameOutputs(const Node& node) {
    if (node.schema() == nullptr) return MissingOpError(node.op());
    int index = 0;
    for (const ArgSchema& arg : node.schema()->outputs) {
      EAGERD_ASSIGN_OR_RETURN(const int length, ArgLength(*node.schema(), arg, node.def().attr()));
      for (int i = 0; i < length; ++i) {
        references_.try_emplace({&node, index++}, Cat(node_names_[&node], ":", arg.name, ":", i));
      }
    }
    return OkStatus();
  }

  static std::pair<const Node*, int> Key(Output value) { return {value.node, value.index}; }

  StatusOr<std::string> Reference(Output value) const {
    const auto found = references_.find(Key(value));
    if (found != references_.end()) return found->second;
    return InvalidArgument("'", value.ToString(), "' is neither an input of function '", spec_.name,
                           "' nor an output of a node of its body");
  }

  Status WriteNode(const Node& node) {
    tf::NodeDef& def = *def_.add_node_def() = node.def();
    def.set_name(node_names_[&node]);
    def.clear_input();
    for (const Output input : node.inputs()) {
      EAGERD_ASSIGN_OR_RETURN(*def.add_input(), Reference(input));
    }
    std::map<std::string_view, std::string> controls;  // In the order of their names in the graph.
    for (const Node* control : node.control_inputs()) {
      const auto& names = node_names_.contains(control) ? node_names_ : argument_names_;
      if (const auto name = names.find(control); name != names.end()) {
        controls[control->name()] = "^" + name->second;
      } else if (!spec_.drops_outside_controls) {
        return InvalidArgument("its control input '", control->name(),
                               "' is neither an input of function '", spec_.name,
                               "' nor in its body");
      }
    }
    for (const auto& [name, reference] : controls) def.add_input(reference);
    if (node.schema()->is_stateful) signature().set_is_stateful(true);
    return DeclarePlaceholders(node);
  }

  // Each becomes an attribute of the function.
  Status DeclarePlaceholders(const Node& node) {
    for (const AttrSchema& attr : node.schema()->attrs) {
      const tf::AttrValue& value = *node.FindAttr(attr.name);
      if (!value.has_placeholder()) continue;
      const auto [known, is_new] = placeholders_.emplace(value.placeholder(), attr.type);
      if (known->second != attr.type) {
        return InvalidArgument("placeholder $", value.placeholder(), " stands for both ",
                               known->second.ToString(), " and ", attr.type.ToString());
      }
      if (!is_new) continue;
      tf::OpDef::AttrDef& def = *signature().add_attr();
      def.set_name(value.placeholder());
      def.set_type(attr.type.ToString());
    }
    return OkStatus();
  }

  Status WriteControlResults() {
    std::set<std::string> names;
    for (int i = 0; i < spec_.control_outputs.size(); ++i) {
      const Node* node = spec_.control_outputs[i];
      const std::string& name =
          spec_.control_output_names.empty() ? node->name() : spec_.control_output_names[i];
      if (!names.insert(name).second) {
        return InvalidArgument("two control outputs are named '", name, "'");
      }
      if (!node_names_.contains(node)) {
        return InvalidArgument("control output '", node->name(), "' is not in the body");
      }
      (*def_.mutable_control_ret())[name] = node_names_[node];
    }
    for (const std::string& name : names) signature().add_control_output(name);
    return OkStatus();
  }

  const FunctionSpec& spec_;
  tf::FunctionDef def_;
  absl::flat_hash_map<std::string, int> next_suffixes_;  // Of every name that is taken.
  absl::flat_hash_map<const Node*, std::string> node_names_;
  absl::flat_hash_map<const Node*, std::string> argument_names_;
  absl::flat_hash_map<std::pair<const Node*, int>, std::string> references_;
  absl::flat_hash_map<std::string, AttrType> placeholders_;
};

bool IsPlaceholder(const Node& node) {
  return node.op() == "Placeholder" || node.op() == "PlaceholderV2";
}

Status CheckRunnable(const Node& node) {
  // One with a control input may be on a branch that is not taken.
  if (IsPlaceholder(node) && node.control_inputs().empty()) {
    return InvalidArgument("you must feed a value for placeholder tensor '", node.name(), "'");
  }
  return node.graph().library().CanRun(node.op()) ? OkStatus() : MissingOpError(node.op());
}

// Names that leave each node its own.
std::vector<std::string> SpareNames(const Graph& graph, std::string_view stem, size_t count) {
  std::vector<std::string> names(count);
  for (size_t i = 0; i < count; ++i) {
    for (names[i] = Cat(stem, i); graph.Find(names[i]) != nullptr;) names[i] += '_';
  }
  return names;
}

}  // namespace

void AppendHashToName(tf::FunctionDef& def) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a, which is the same in every process.
  for (const unsigned char byte : CanonicalBytes(def)) hash = (hash ^ byte) * 0x100000001b3;
  absl::StrAppend(def.mutable_signature()->mutable_name(), "_", absl::Hex(hash, absl::kZeroPad16));
}

StatusOr<tf::FunctionDef> NodesToFunction(const FunctionSpec& spec,
                                          absl::Span<const Node* const> body) {
  return FunctionWriter(spec).Write(body);
}

std::vector<const Node*> NodesNeeded(absl::Span<const Output> feeds,
                                     absl::Span<const Output> fetches,
                                     absl::Span<const Node* const> targets) {
  const absl::flat_hash_set<Output> fed(feeds.begin(), feeds.end());
  // A Placeholder that is fed has nothing left to do.
  absl::flat_hash_set<const Node*> seen;
  for (const Output feed : feeds) {
    if (IsPlaceholder(*feed.node)) seen.insert(feed.node);
  }
  std::vector<const Node*> needed;
  const auto need_node = [&](const Node* node) {
    if (seen.insert(node).second) needed.push_back(node);
  };
  const auto need_value = [&](Output value) {
    if (!fed.contains(value)) need_node(value.node);
  };
  std::ranges::for_each(fetches, need_value);
  std::ranges::for_each(targets, need_node);
  for (size_t read = 0; read < needed.size();) {
    const Node& node = *needed[read++];
    std::ranges::for_each(node.inputs(), need_value);
    std::ranges::for_each(node.control_inputs(), need_node);
  }
  std::ranges::sort(needed, {}, &Node::id);
  return needed;
}

StatusOr<tf::FunctionDef> StepToFunction(const Graph& graph, const std::string& name,
                                         absl::Span<const Output> feeds,
                                         absl::Span<const Output> fetches,
                                         absl::Span<const Node* const> targets) {
  const std::vector<const Node*> body = NodesNeeded(feeds, fetches, targets);
  const absl::flat_hash_set<const Node*> wanted(targets.begin(), targets.end());
  FunctionSpec spec = {.name = name,
                       .inputs = {feeds.begin(), feeds.end()},
                       .outputs = {fetches.begin(), fetches.end()},
                       .input_names = SpareNames(graph, "feed", feeds.size()),
                       .output_names = SpareNames(graph, "fetch", fetches.size())};
  for (const Node* node : body) {
    EAGERD_RETURN_IF_ERROR(AtNode(CheckRunnable(*node), node->def()));
    if (wanted.contains(node)) spec.control_outputs.push_back(node);
  }
  return NodesToFunction(spec, body);
}

}  // namespace eagerd

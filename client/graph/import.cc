#include "client/graph/import.h"

#include <algorithm>
#include <queue>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"

namespace eagerd {
namespace {

constexpr int kOutside = -1;

// Names, and each of their scopes: "a/b/c" takes "a" and "a/b" too.
class TakenNames {
 public:
  void Add(const std::string& name) { names_.insert(name); }
  bool Has(const std::string& name) const {
    const std::string scope = name + "/";
    const auto inside = names_.lower_bound(scope);
    return names_.contains(name) || (inside != names_.end() && inside->starts_with(scope));
  }

 private:
  std::set<std::string> names_;
};

Status CheckVersions(const tf::VersionDef& versions) {
  if (versions.min_consumer() <= kGraphVersion &&
      std::ranges::count(versions.bad_consumers(), kGraphVersion) == 0) {
    return OkStatus();
  }
  return InvalidArgument("the GraphDef needs a reader of version ", versions.min_consumer(),
                         " or later, and not one that it lists as bad; this is ", kGraphVersion);
}

void MergeVersions(const tf::VersionDef& from, tf::VersionDef& into) {
  into.set_producer(std::min(into.producer(), from.producer()));
  into.set_min_consumer(std::max(into.min_consumer(), from.min_consumer()));
  std::set<int> bad(into.bad_consumers().begin(), into.bad_consumers().end());
  bad.insert(from.bad_consumers().begin(), from.bad_consumers().end());
  into.mutable_bad_consumers()->Assign(bad.begin(), bad.end());
}

class Importer {
 public:
  Importer(Graph& graph, tf::GraphDef& def, const ImportOptions& options)
      : graph_(graph), def_(def), options_(options), entries_(def.node_size()) {}

  StatusOr<ImportResults> Run() {
    EAGERD_RETURN_IF_ERROR(CheckOptions());
    EAGERD_RETURN_IF_ERROR(ChooseNames());
    for (int index = 0; index < def_.node_size(); ++index) {
      EAGERD_RETURN_IF_ERROR(AtNode(ReadInputs(index), def_.node(index)));
    }
    EAGERD_RETURN_IF_ERROR(AddNodes());
    for (const auto& [input, source] : back_edges_) {
      EAGERD_ASSIGN_OR_RETURN(const Output output, OutputOf(source));
      EAGERD_RETURN_IF_ERROR(graph_.UpdateEdge(output, input));
    }
    return Results();
  }

 private:
  // What an input names: a node of the GraphDef, or with kOutside the output that it is mapped to.
  struct Source {
    int entry;
    Output output;
    bool is_back_edge = false;
  };

  struct Entry {
    std::string name;  // In the graph.
    std::vector<Source> sources;
    std::vector<int> readers;
    int waiting_for = 0;
    Node* node = nullptr;
  };

  Status CheckOptions() const {
    for (const auto& [name, output] : options_.input_map) {
      const bool is_control = name.index == TensorName::kControl;
      if (is_control != (output.index == TensorName::kControl)) {
        return InvalidArgument("the mapping of '", name.ToString(),
                               "' is between a control input and a tensor");
      }
      EAGERD_RETURN_IF_ERROR(Annotate(is_control ? graph_.Check(output.node) : graph_.Check(output),
                                      Cat("the mapping of '", name.ToString(), "'")));
    }
    for (const Node* node : options_.control_dependencies) {
      EAGERD_RETURN_IF_ERROR(Annotate(graph_.Check(node), "a control dependency"));
    }
    return OkStatus();
  }

  Status ChooseNames() {
    indices_.reserve(def_.node_size());
    TakenNames in_graph;
    TakenNames in_def;
    const bool uniquifies = options_.uniquify_names || options_.uniquify_prefix;
    for (int id = 0; uniquifies && id < graph_.num_nodes(); ++id) {
      in_graph.Add(graph_.node(id)->name());
    }
    for (int index = 0; index < def_.node_size(); ++index) {
      const std::string& name = def_.node(index).name();
      if (!indices_.emplace(name, index).second) {
        return InvalidArgument("the GraphDef has two nodes named '", name, "'");
      }
      if (uniquifies) in_def.Add(name);
    }
    const auto unique = [&](const std::string& base) {
      if (!in_graph.Has(base)) return base;
      for (int suffix = 1;; ++suffix) {
        std::string name = Cat(base, "_", suffix);
        if (!in_graph.Has(name) && !in_def.Has(name)) return name;
      }
    };

    std::string prefix = options_.prefix;
    if (prefix.ends_with('/')) prefix.pop_back();
    if (!prefix.empty()) prefix = (options_.uniquify_prefix ? unique(prefix) : prefix) + "/";
    for (int index = 0; index < def_.node_size(); ++index) {
      std::string& name = entries_[index].name = prefix + def_.node(index).name();
      if (!options_.uniquify_names) continue;
      name = unique(name);
      in_def.Add(name);
    }
    return OkStatus();
  }

  int IndexOf(std::string_view name) const {
    const auto found = indices_.find(ToAbsl(name));
    return found == indices_.end() ? kOutside : found->second;
  }

  Status ReadInputs(int index) {
    const tf::NodeDef& node = def_.node(index);
    Entry& entry = entries_[index];
    bool after_control = false;
    for (const std::string& text : node.input()) {
      const TensorName name = TensorName::Parse(text);
      const bool is_control = name.index == TensorName::kControl;
      if (after_control && !is_control) {
        return InvalidArgument("input '", text, "' comes after a control input");
      }
      after_control = is_control;
      if (const auto mapped = options_.input_map.find(name); mapped != options_.input_map.end()) {
        used_mappings_.insert(name);
        entry.sources.push_back({kOutside, mapped->second});
        continue;
      }
      const int producer = IndexOf(name.node);
      if (producer == kOutside) return InvalidArgument("input '", text, "' names no node");
      const bool is_back_edge = !is_control && node.op().ends_with("Merge") &&
                                def_.node(producer).op().ends_with("NextIteration");
      entry.sources.push_back({producer, {nullptr, name.index}, is_back_edge});
      if (is_back_edge) continue;
      entries_[producer].readers.push_back(index);
      ++entry.waiting_for;
    }
    return OkStatus();
  }

  // Producers come first; otherwise the order is that of the GraphDef.
  Status AddNodes() {
    std::priority_queue<int, std::vector<int>, std::greater<>> ready;
    for (int index = 0; index < entries_.size(); ++index) {
      if (entries_[index].waiting_for == 0) ready.push(index);
    }
    while (!ready.empty()) {
      const int index = ready.top();
      ready.pop();
      EAGERD_RETURN_IF_ERROR(AddNode(index));
      for (const int reader : entries_[index].readers) {
        if (--entries_[reader].waiting_for == 0) ready.push(reader);
      }
    }
    const auto left = std::ranges::find(entries_, nullptr, &Entry::node);
    if (left == entries_.end()) return OkStatus();
    return InvalidArgument("node '", left->name, "' is in a cycle, or behind one, that does not ",
                           "lead from a NextIteration to a Merge");
  }

  Node* NodeOf(const Source& source) const {
    return source.entry == kOutside ? source.output.node : entries_[source.entry].node;
  }

  StatusOr<Output> OutputOf(const Source& source) {
    const Output output = {NodeOf(source), source.output.index};
    EAGERD_RETURN_IF_ERROR(AtNode(graph_.LearnOutput(output), output.node->def()));
    return output;
  }

  Status AddNode(int index) {
    Entry& entry = entries_[index];
    std::vector<Output> inputs;
    std::vector<Node*> controls;
    bool follows_new_node = false;
    for (const Source& source : entry.sources) {
      follows_new_node |= source.entry != kOutside && !source.is_back_edge;
      if (source.output.index == TensorName::kControl) {
        controls.push_back(NodeOf(source));
      } else if (source.is_back_edge) {
        inputs.emplace_back();
      } else {
        EAGERD_ASSIGN_OR_RETURN(inputs.emplace_back(), OutputOf(source));
      }
    }
    if (!follows_new_node) {  // The others wait for these through it.
      controls.insert(controls.end(), options_.control_dependencies.begin(),
                      options_.control_dependencies.end());
    }
    tf::NodeDef& def = *def_.mutable_node(index);
    Adapt(entry.name, def);
    EAGERD_ASSIGN_OR_RETURN(entry.node,
                            graph_.AddNode(std::move(def), std::move(inputs), controls));
    for (int i = 0; i < entry.node->num_inputs(); ++i) {
      if (entry.sources[i].is_back_edge) back_edges_.push_back({{entry.node, i}, entry.sources[i]});
    }
    return OkStatus();
  }

  void Adapt(const std::string& name, tf::NodeDef& def) const {
    def.set_name(name);
    if (def.device().empty()) def.set_device(options_.default_device);
    AttrProtoMap& attrs = *def.mutable_attr();
    const auto groups = attrs.find(kColocationAttr);
    if (groups == attrs.end() || !groups->second.has_list()) return;
    const std::string_view mark = kColocationPrefix;
    for (std::string& group : *groups->second.mutable_list()->mutable_s()) {
      const int other = group.starts_with(mark) ? IndexOf(group.substr(mark.size())) : kOutside;
      if (other != kOutside) group = Cat(mark, entries_[other].name);
    }
  }

  StatusOr<Node*> Requested(const std::string& name) const {
    const int index = IndexOf(name);
    if (index != kOutside) return entries_[index].node;
    return InvalidArgument("cannot return '", name, "': the GraphDef has no such node");
  }

  StatusOr<Output> Requested(const TensorName& name) {
    const auto mapped = options_.input_map.find(name);
    if (mapped != options_.input_map.end()) return mapped->second;
    EAGERD_ASSIGN_OR_RETURN(Node * node, Requested(name.node));
    const Output output = node->output(name.index);
    EAGERD_RETURN_IF_ERROR(graph_.LearnOutput(output));
    if (name.index == TensorName::kControl || graph_.Check(output).ok()) return output;
    return InvalidArgument("cannot return '", name.ToString(), "': the node has ",
                           node->num_outputs(), " outputs");
  }

  StatusOr<ImportResults> Results() {
    ImportResults results;
    for (const TensorName& name : options_.return_outputs) {
      EAGERD_ASSIGN_OR_RETURN(results.outputs.emplace_back(), Requested(name));
    }
    for (const std::string& name : options_.return_nodes) {
      EAGERD_ASSIGN_OR_RETURN(results.nodes.emplace_back(), Requested(name));
    }
    for (const auto& [name, output] : options_.input_map) {
      if (used_mappings_.contains(name)) continue;
      const int index = IndexOf(name.node);
      if (index == kOutside || name.index >= entries_[index].node->num_outputs()) {
        results.missing_mappings.push_back(name);
      }
    }
    return results;
  }

  Graph& graph_;
  tf::GraphDef& def_;  // Each node is moved out as it is added.
  const ImportOptions& options_;
  std::vector<Entry> entries_;
  absl::flat_hash_map<std::string, int> indices_;  // By the name in the GraphDef.
  std::set<TensorName> used_mappings_;
  std::vector<std::pair<Input, Source>> back_edges_;
};

}  // namespace

TensorName TensorName::Parse(std::string_view text) {
  if (text.starts_with('^')) return {std::string(text.substr(1)), kControl};
  const size_t colon = text.rfind(':');
  const std::string_view digits = text.substr(colon == std::string_view::npos ? 0 : colon + 1);
  int index = 0;
  if (colon != std::string_view::npos && std::ranges::all_of(digits, absl::ascii_isdigit) &&
      absl::SimpleAtoi(ToAbsl(digits), &index)) {
    return {std::string(text.substr(0, colon)), index};
  }
  return {std::string(text), 0};
}

std::string TensorName::ToString() const {
  return index == kControl ? "^" + node : Cat(node, ":", index);
}

StatusOr<ImportResults> ImportGraph(Graph& graph, tf::GraphDef def, const ImportOptions& options) {
  EAGERD_RETURN_IF_ERROR(CheckVersions(def.versions()));
  absl::Cleanup undo = [&graph, first = graph.num_nodes(), library = graph.library()]() mutable {
    graph.RemoveNodesFrom(first);
    graph.library() = std::move(library);
  };
  EAGERD_RETURN_IF_ERROR(graph.library().Add(std::move(*def.mutable_library())));
  EAGERD_ASSIGN_OR_RETURN(ImportResults results, Importer(graph, def, options).Run());
  MergeVersions(def.versions(), graph.versions());
  std::move(undo).Cancel();
  return results;
}

}  // namespace eagerd

#include "runtime/exec/graph_builder.h"

#include <algorithm>
#include <queue>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "runtime/core/attr_encoding.h"
#include "runtime/exec/references.h"

namespace eagerd {
namespace {

// Bounds the memory that a short FunctionDef can claim through long lists, or many.
constexpr size_t kMaxEdges = size_t{1} << 22;

// A reference must say by its form alone what it refers to.
Status CheckName(const std::string& name) {
  if (name.find_first_of(":^") == std::string::npos) return OkStatus();
  return InvalidArgument("the name '", name, "' may hold neither ':' nor '^'");
}

// Until Prune, nodes are numbered as in the definition.
class Builder {
 public:
  Builder(const tf::FunctionDef& def, const BoundOp& signature, const ReachableFunctions& functions,
          Allocator& allocator)
      : def_(def),
        signature_(signature),
        functions_(functions),
        decoder_{allocator, &signature.attrs()},
        nodes_(def.node_def_size()),
        producers_(nodes_.size()) {}

  StatusOr<Graph> Build() {
    graph_.name = signature_.name();
    for (const Operand& argument : signature_.inputs()) graph_.arguments.push_back(argument.dtype);
    EAGERD_RETURN_IF_ERROR(
        NameValues("", Endpoint::kArguments, signature_, signature_.schema().inputs));
    EAGERD_RETURN_IF_ERROR(LinkNodes());
    EAGERD_ASSIGN_OR_RETURN(const std::vector<int> order, SortNodes());
    for (const auto pass : {&Builder::BindNode, &Builder::CloseLoops}) {
      for (int index : order) {
        if (const Status status = (this->*pass)(index); !status.ok()) {
          return Annotate(status, Cat("node '", def_.node_def(index).name(), "'"));
        }
      }
    }
    EAGERD_RETURN_IF_ERROR(ResolveResults());
    EAGERD_ASSIGN_OR_RETURN(const std::vector<bool> needed, FindNeededNodes());
    Prune(order, needed);
    EAGERD_RETURN_IF_ERROR(ReplaceReferences(graph_));
    EAGERD_RETURN_IF_ERROR(AssignFrames(graph_));
    return std::move(graph_);
  }

 private:
  struct ValueList {
    Endpoint first;
    int count;
  };

  // Names the values of each of `args` "<prefix><argument>".
  Status NameValues(const std::string& prefix, int node, const BoundOp& op,
                    const std::vector<ArgSchema>& args) {
    int next = 0;
    for (const ArgSchema& arg : args) {
      EAGERD_ASSIGN_OR_RETURN(const int count, ArgLength(op.schema(), arg, op.attrs()));
      if (!lists_.emplace(prefix + arg.name, ValueList{{node, next}, count}).second) {
        return InvalidArgument("the name '", prefix, arg.name, "' is used twice");
      }
      next += count;
      EAGERD_RETURN_IF_ERROR(CheckName(arg.name));
      // An empty list takes room too, and so does a long name.
      EAGERD_RETURN_IF_ERROR(
          CountEdges(std::max(count, 1) + (prefix.size() + arg.name.size()) / 64));
    }
    return OkStatus();
  }

  Status CountEdges(size_t count) {
    edges_ += count;
    return edges_ <= kMaxEdges
               ? OkStatus()
               : ResourceExhausted("it has more than ", kMaxEdges, " inputs and outputs");
  }

  // The node that a reference names, or -1.
  int NodeOf(std::string_view reference) const {
    if (reference.starts_with('^')) reference.remove_prefix(1);
    const auto found = node_indices_.find(reference.substr(0, reference.find(':')));
    return found == node_indices_.end() ? -1 : found->second;
  }

  // Whether the input carries a value into the next iteration of a loop.
  bool IsBackEdge(const tf::NodeDef& node, const std::string& input) const {
    if (input.starts_with('^') || RoleOf(node.op()) != NodeRole::kMerge) return false;
    const int producer = NodeOf(input);
    return producer >= 0 && RoleOf(def_.node_def(producer).op()) == NodeRole::kNextIteration;
  }

  DType TypeOf(Endpoint value) const {
    return value.is_argument() ? graph_.TypeOf(value)
                               : nodes_[value.node]->op.outputs()[value.index].dtype;
  }

  Status LinkNodes() {
    for (int index = 0; index < def_.node_def_size(); ++index) {
      const std::string& name = def_.node_def(index).name();
      EAGERD_RETURN_IF_ERROR(CheckName(name));
      if (lists_.contains(name) || !node_indices_.emplace(name, index).second) {
        return InvalidArgument("the name '", name, "' is used twice");
      }
    }
    for (int index = 0; index < def_.node_def_size(); ++index) {
      for (const std::string& input : def_.node_def(index).input()) {
        if (const int producer = NodeOf(input); producer >= 0) {
          if (!IsBackEdge(def_.node_def(index), input)) producers_[index].push_back(producer);
        } else if (input.starts_with('^') && !lists_.contains(input.substr(1))) {
          return InvalidArgument("control input '", input, "' names no node");
        }
      }
    }
    return OkStatus();
  }

  // Producers come first; otherwise the order is that of the definition.
  StatusOr<std::vector<int>> SortNodes() const {
    std::vector<std::vector<int>> consumers(nodes_.size());
    std::vector<size_t> waiting_for(nodes_.size());
    std::priority_queue<int, std::vector<int>, std::greater<>> ready;
    for (int index = 0; index < nodes_.size(); ++index) {
      for (int producer : producers_[index]) consumers[producer].push_back(index);
      waiting_for[index] = producers_[index].size();
      if (waiting_for[index] == 0) ready.push(index);
    }
    std::vector<int> order;
    while (!ready.empty()) {
      order.push_back(ready.top());
      ready.pop();
      for (int consumer : consumers[order.back()]) {
        if (--waiting_for[consumer] == 0) ready.push(consumer);
      }
    }
    if (order.size() < nodes_.size()) return InvalidArgument("its nodes form a cycle");
    return order;
  }

  // A reference is "argument" or "node:output", for a whole list, with ":index" for one element.
  Status AppendValues(const std::string& reference, std::vector<Endpoint>& values) {
    if (const auto whole = lists_.find(reference); whole != lists_.end()) {
      const auto [first, count] = whole->second;
      for (int i = 0; i < count; ++i) values.push_back({first.node, first.index + i});
      return CountEdges(count);
    }
    const size_t colon = reference.rfind(':');
    const auto list = lists_.find(reference.substr(0, colon));
    int index = 0;
    if (list == lists_.end() || !absl::SimpleAtoi(reference.substr(colon + 1), &index) ||
        index < 0 || index >= list->second.count) {
      return InvalidArgument("'", reference, "' names no argument and no output of a node");
    }
    values.push_back({list->second.first.node, list->second.first.index + index});
    return OkStatus();
  }

  Status BindNode(int index) {
    const tf::NodeDef& def = def_.node_def(index);
    std::vector<Endpoint> inputs;
    std::vector<int> controls;
    size_t back_edges = 0;
    for (const std::string& input : def.input()) {
      if (IsBackEdge(def, input)) {
        ++back_edges;
      } else if (!input.starts_with('^')) {
        EAGERD_RETURN_IF_ERROR(AppendValues(input, inputs));
      } else if (const int control = NodeOf(input); control >= 0) {
        controls.push_back(control);
      }
    }
    if (back_edges > 0 && inputs.empty()) return InvalidArgument("nothing enters its loop");
    std::vector<DType> types(inputs.size() + back_edges);
    for (size_t i = 0; i < types.size(); ++i) types[i] = TypeOf(inputs[i < inputs.size() ? i : 0]);

    EAGERD_ASSIGN_OR_RETURN(const OpSchema* schema, functions_.FindSchema(def.op()));
    EAGERD_ASSIGN_OR_RETURN(AttrMap attrs, decoder_.Decode(def.attr()));
    EAGERD_ASSIGN_OR_RETURN(BoundOp op, BoundOp::Bind(*schema, std::move(attrs), types));
    EAGERD_RETURN_IF_ERROR(NameValues(def.name() + ":", index, op, schema->outputs));
    nodes_[index] = std::make_unique<Graph::Node>(
        Graph::Node{def.name(), std::move(op), std::move(inputs), std::move(controls), def.device(),
                    RoleOf(def.op())});
    return OkStatus();
  }

  // Gives a Merge its back edges, now that their producers are bound.
  Status CloseLoops(int index) {
    Graph::Node& node = *nodes_[index];
    if (node.inputs.size() == node.op.inputs().size()) return OkStatus();
    node.inputs.clear();
    for (const std::string& input : def_.node_def(index).input()) {
      if (!input.starts_with('^')) EAGERD_RETURN_IF_ERROR(AppendValues(input, node.inputs));
    }
    const auto has_its_type = [&](Endpoint input) {
      return TypeOf(input) == node.op.outputs().front().dtype;
    };
    if (node.inputs.size() == node.op.inputs().size() &&
        std::ranges::all_of(node.inputs, has_its_type)) {
      return OkStatus();
    }
    return InvalidArgument("its loop gives it back a value of another type");
  }

  Status ResolveResults() {
    for (const ArgSchema& output : signature_.schema().outputs) {
      const auto source = def_.ret().find(output.name);
      if (source == def_.ret().end()) {
        return InvalidArgument("result '", output.name, "' is not set");
      }
      EAGERD_RETURN_IF_ERROR(AppendValues(source->second, graph_.results));
    }
    const std::vector<Operand>& declared = signature_.outputs();
    if (graph_.results.size() != declared.size()) {
      return InvalidArgument("it returns ", graph_.results.size(), " tensors, but declares ",
                             declared.size());
    }
    for (size_t i = 0; i < declared.size(); ++i) {
      if (const DType actual = TypeOf(graph_.results[i]); actual != declared[i].dtype) {
        return InvalidArgument("result '", declared[i].arg->name, "' is ", NameOf(actual),
                               ", but is declared as ", NameOf(declared[i].dtype));
      }
    }
    return OkStatus();
  }

  StatusOr<std::vector<bool>> FindNeededNodes() const {
    std::vector<bool> needed(nodes_.size());
    std::vector<int> unread;
    const auto need = [&](int index) {
      if (index == Endpoint::kArguments || needed[index]) return;
      needed[index] = true;
      unread.push_back(index);
    };
    std::ranges::for_each(graph_.results, need, &Endpoint::node);
    for (const auto& [result, source] : def_.control_ret()) {
      const int index = NodeOf(source);
      if (index < 0) return InvalidArgument("control result '", source, "' names no node");
      need(index);
    }
    for (int index = 0; index < nodes_.size(); ++index) {
      if (functions_.IsStateful(nodes_[index]->op)) need(index);
    }
    while (!unread.empty()) {
      const Graph::Node& node = *nodes_[unread.back()];
      unread.pop_back();
      std::ranges::for_each(node.inputs, need, &Endpoint::node);
      std::ranges::for_each(node.controls, need);
    }
    return needed;
  }

  void Prune(const std::vector<int>& order, const std::vector<bool>& needed) {
    std::vector<int> new_indices(nodes_.size());
    for (int index : order) {
      if (!needed[index]) continue;
      new_indices[index] = static_cast<int>(graph_.nodes.size());
      graph_.nodes.push_back(std::move(*nodes_[index]));
    }
    Renumber(graph_, new_indices);
  }

  const tf::FunctionDef& def_;
  const BoundOp& signature_;
  const ReachableFunctions& functions_;
  const AttrDecoder decoder_;
  Graph graph_;
  std::vector<std::unique_ptr<Graph::Node>> nodes_;
  std::vector<std::vector<int>> producers_;  // Of each node, less its back edges.
  absl::flat_hash_map<std::string_view, int> node_indices_;
  absl::flat_hash_map<std::string, ValueList> lists_;
  size_t edges_ = 0;
};

}  // namespace

StatusOr<Graph> BuildGraph(const tf::FunctionDef& def, const BoundOp& signature,
                           const ReachableFunctions& functions, Allocator& allocator) {
  return Builder(def, signature, functions, allocator).Build();
}

}  // namespace eagerd

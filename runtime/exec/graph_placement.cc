#include "runtime/exec/graph_placement.h"

#include <algorithm>

#include "runtime/ops/frontend_attributes.h"

namespace eagerd {
namespace {

bool PassesInputsOn(const BoundOp& op) {
  return op.name() == "Identity" || op.name() == "IdentityN" || op.name() == "StopGradient";
}

bool OnSameTask(const Placement& a, const Placement& b) {
  if (a.is_local() || b.is_local()) return a.is_local() == b.is_local();
  return a.name.MatchesTask(b.name);
}

// A part of another task's function must send and receive in that task's step, so it cannot be
// split again. Yet a handle that it is given may turn out to stand for a third task's resource.
bool MustStayWhole(const Graph& graph, const ArgumentHomes& homes) {
  const auto transfers = [](const Graph::Node& node) {
    return node.role == NodeRole::kSend || node.role == NodeRole::kReceive;
  };
  return std::ranges::any_of(homes, [](const auto& home) { return home.has_value(); }) &&
         std::ranges::any_of(graph.nodes, transfers);
}

class GraphPlacer {
 public:
  GraphPlacer(Graph& graph, const Placer& placer, const Placement& caller,
              const ArgumentHomes& homes, const ReachableFunctions& functions)
      : graph_(graph),
        placer_(placer),
        caller_(caller),
        here_(placer.Here(caller)),
        homes_(homes),
        functions_(functions),
        must_stay_whole_(MustStayWhole(graph, homes)) {}

  Status Run() {
    for (int index = 0; index < graph_.nodes.size(); ++index) {
      if (const Status status = Place(index); !status.ok()) {
        return Annotate(status, Cat("node '", graph_.nodes[index].name, "'"));
      }
    }
    for (Endpoint& result : graph_.results) {
      const Origin* origin = OriginOf(result);
      if (origin != nullptr && origin->is_direct) result = origin->value;
    }
    MoveConstantsToTheirUsers();
    return OkStatus();
  }

 private:
  // Where a resource was made, or came in.
  struct Origin {
    Endpoint value;
    bool is_direct = true;  // The nodes that passed it on wait for nothing else.
  };

  // Null for a value that is no resource, and for one that only running can tell.
  const Origin* OriginOf(Endpoint value) {
    if (graph_.TypeOf(value) != DType::kResource) return nullptr;
    if (value.is_argument()) return &origins_.try_emplace(value, Origin{value}).first->second;
    const auto found = origins_.find(value);
    return found == origins_.end() ? nullptr : &found->second;
  }

  const Placement& HomeOf(const Origin& origin) const {
    if (!origin.value.is_argument()) return graph_.nodes[origin.value.node].placement;
    const std::optional<Placement>& home = homes_[origin.value.index];
    return home ? *home : here_;
  }

  // Of the node's first input that is a resource argument on another task. Null if none is.
  const Placement* HomeOfStandIn(const Graph::Node& node) {
    for (Endpoint input : node.inputs) {
      const Origin* origin = OriginOf(input);
      if (origin != nullptr && origin->value.is_argument() && !HomeOf(*origin).is_local()) {
        return &HomeOf(*origin);
      }
    }
    return nullptr;
  }

  // Where the table of a sparse node is known to lie. Null for any other node.
  const Placement* HomeOfTable(const Graph::Node& node) {
    const int table = TableInputOf(node.op);
    if (table < 0 || node.role != NodeRole::kCompute ||
        FrontendAttributes::Of(node.op).compute_type != ComputeUnit::kSparse) {
      return nullptr;
    }
    const Endpoint value = node.inputs[table];
    if (const Origin* origin = OriginOf(value)) return &HomeOf(*origin);
    if (graph_.TypeOf(value) == DType::kResource) return nullptr;
    return value.is_argument() || graph_.nodes[value.node].is_shipped ? &HomeOf({value}) : &here_;
  }

  Status Place(int index) {
    Graph::Node& node = graph_.nodes[index];
    const int resource = ResourceInputOf(node.op);
    const Origin* origin = resource < 0 ? nullptr : OriginOf(node.inputs[resource]);
    EAGERD_ASSIGN_OR_RETURN(node.placement, placer_.Place(node.requested_device, caller_));
    if (origin != nullptr && !(node.placement.is_local() && HomeOf(*origin).is_local())) {
      node.placement = HomeOf(*origin);
    }
    // Which device of that task has the table shows only when the node runs.
    if (const Placement* home = HomeOfTable(node); home && !OnSameTask(*home, node.placement)) {
      node.placement = *home;
    }
    if (const Placement* home = ArrangesHandles(node.op) ? HomeOfStandIn(node) : nullptr) {
      node.placement = *home;
      node.placement.name.type = "CPU";  // Which alone holds arrays of handles.
      node.placement.name.index = 0;
    }
    node.is_shipped = !node.placement.is_local() && !must_stay_whole_ && CanShip(node);
    if (!node.is_shipped && node.role != NodeRole::kCompute) {
      node.placement = placer_.Here(node.placement);
    }
    node.placement.computes_on_host = caller_.computes_on_host;
    node.placement = placer_.ForCompute(node.op, node.placement);
    TraceResources(index);
    TakeResourcesFromTheirOrigins(node);
    return OkStatus();
  }

  bool CanShip(const Graph::Node& node) {
    if (node.frame != 0 || node.output_frame != 0) return false;
    for (Endpoint input : node.inputs) {
      if (graph_.TypeOf(input) != DType::kResource) continue;
      const Origin* origin = OriginOf(input);
      // Such a node only hands the resource to others, and which of them is up to this task.
      if (origin == nullptr || node.role != NodeRole::kCompute) return false;
      if (node.op.is_call() && !OnSameTask(HomeOf(*origin), node.placement)) return false;
    }
    return !node.op.is_call() ||
           !ReachableFunctions::Names(node.op, FunctionsThatLeave(node.placement.name));
  }

  // Those that may run a node which asks for another task than that of `device`.
  const ReachableFunctions::NameSet& FunctionsThatLeave(const DeviceName& device) {
    const DeviceName task = {device.job, device.replica, device.task};
    const auto [entry, is_new] = leaving_.try_emplace(task.ToString());
    if (is_new) {
      entry->second = functions_.ThatMayRun([&](const tf::NodeDef& node) {
        const StatusOr<DeviceName> name = DeviceName::Parse(node.device());
        return !name.ok() || !name->MatchesTask(task);
      });
    }
    return entry->second;
  }

  void TraceResources(int index) {
    const Graph::Node& node = graph_.nodes[index];
    const bool takes_resource = std::ranges::any_of(
        node.op.inputs(), [](const Operand& input) { return input.dtype == DType::kResource; });
    for (int output = 0; output < node.op.outputs().size(); ++output) {
      const Endpoint value = {index, output};
      if (graph_.TypeOf(value) != DType::kResource || node.output_frame != 0) continue;
      if (!takes_resource && !node.op.is_call()) {
        origins_[value] = {value};
      } else if (const Origin* origin =
                     PassesInputsOn(node.op) ? OriginOf(node.inputs[output]) : nullptr) {
        origins_[value] = {origin->value,
                           origin->is_direct && node.controls.empty() && node.inputs.size() == 1};
      }
    }
  }

  // So that a resource does not travel to another task and back just to pass through a node.
  void TakeResourcesFromTheirOrigins(Graph::Node& node) {
    for (Endpoint& input : node.inputs) {
      if (input.is_argument() || node.role == NodeRole::kMerge) continue;
      const Origin* origin = OriginOf(input);
      if (origin == nullptr || !(node.is_shipped || graph_.nodes[input.node].is_shipped)) continue;
      if (!origin->is_direct) node.controls.push_back(input.node);
      input = origin->value;
    }
  }

  void MoveConstantsToTheirUsers() {
    // Of each node's users: one that is shipped, and whether any is on another task than that.
    std::vector<const Graph::Node*> shipped_user(graph_.nodes.size());
    std::vector<bool> must_stay(graph_.nodes.size());
    for (const Graph::Node& user : graph_.nodes) {
      for (Endpoint input : user.inputs) {
        if (input.is_argument()) continue;
        const Graph::Node* other = std::exchange(shipped_user[input.node], &user);
        if (!user.is_shipped ||
            (other != nullptr && !OnSameTask(other->placement, user.placement))) {
          must_stay[input.node] = true;
        }
      }
    }
    for (int index = 0; index < graph_.nodes.size(); ++index) {
      Graph::Node& node = graph_.nodes[index];
      if (node.op.name() == "Const" && node.requested_device.empty() && node.controls.empty() &&
          shipped_user[index] != nullptr && !must_stay[index]) {
        node.placement = shipped_user[index]->placement;
        node.is_shipped = true;
      }
    }
  }

  Graph& graph_;
  const Placer& placer_;
  const Placement& caller_;
  const Placement here_;
  const ArgumentHomes& homes_;
  const ReachableFunctions& functions_;
  const bool must_stay_whole_;
  std::map<Endpoint, Origin> origins_;
  std::map<std::string, ReachableFunctions::NameSet> leaving_;  // By task.
};

}  // namespace

bool ArrangesHandles(const BoundOp& op) {
  if (op.is_call() || RoleOf(op.name()) != NodeRole::kCompute || PassesInputsOn(op)) return false;
  return ResourceInputOf(op) < 0 && std::ranges::any_of(op.inputs(), [&](const Operand& input) {
           const std::string& type = input.arg->type.attr;
           return input.dtype == DType::kResource && (type == "T" || type == "Tparams");
         });
}

Status PlaceGraph(Graph& graph, const Placer& placer, const Placement& caller,
                  const ArgumentHomes& homes, const ReachableFunctions& functions) {
  return GraphPlacer(graph, placer, caller, homes, functions).Run();
}

}  // namespace eagerd

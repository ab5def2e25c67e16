#include "runtime/exec/fusion_groups.h"

#include <algorithm>

#include "runtime/exec/elementwise_ops.h"
#include "runtime/exec/product_plan.h"
#include "runtime/exec/trailing_reduction.h"
#include "runtime/kernels/builtin_kernels.h"
#include "runtime/ops/frontend_attributes.h"

namespace eagerd {
namespace {

constexpr int kNone = -1;
constexpr int kSeveral = -2;
// Bounds the size of an expression.
constexpr int kMostMembers = 32;
// A group needs all its inputs at once, where its nodes could each have freed theirs.
constexpr size_t kMostTemporaryInputs = 4;

FusionRole RoleInGroup(const std::string& op) {
  if (op == "Add" || op == "AddV2" || op == "BiasAdd") return FusionRole::kSum;
  if (op == "Relu") return FusionRole::kRelu;
  if (IsElementwise(op)) return FusionRole::kElementwise;
  if (TrailingReduction::Knows(op)) return FusionRole::kReduction;
  return ProductPlan::Knows(op) ? FusionRole::kProduct : FusionRole::kNone;
}

class Grouper {
 public:
  explicit Grouper(absl::Span<FusionNode> nodes) : nodes_(nodes), states_(nodes.size()) {}

  // A node joins the group that has all its consumers. No path can then leave a group and return.
  void Run() {
    FindWeights();
    for (int index = static_cast<int>(nodes_.size()) - 1; index >= 0; --index) {
      FusionNode& node = nodes_[index];
      const int wanted_by = node.is_needed_outside ? kSeveral : states_[index].needed_by;
      node.last = node.first = index;
      const FusionRole role = node.traits.role;
      const bool is_member =
          role != FusionRole::kNone &&
          ((wanted_by >= 0 && MayJoin(node, wanted_by) && Join(index, wanted_by)) ||
           Join(index, index));
      for (size_t i = 0; i < node.producers.size(); ++i) {
        // A product's operands, and a reduction's axes, must be whole before it starts.
        const bool may_feed =
            is_member && role != FusionRole::kProduct && (role != FusionRole::kReduction || i == 0);
        Need(node.producers[i], may_feed ? node.last : kSeveral);
      }
    }
  }

 private:
  using Temporaries = absl::InlinedVector<int, kMostTemporaryInputs + 3>;

  struct State {
    int needed_by = kNone;
    bool is_weight = false;
    // Of the group that ends here.
    int members = 0;
    Temporaries temporaries;
  };

  bool IsTemporary(int producer) const {
    return producer != FusionNode::kOutside && !states_[producer].is_weight;
  }

  // Constants, variables, and what is made of them alone, are small or would be held anyway.
  void FindWeights() {
    const auto is_weight = [&](int node) {
      return node != FusionNode::kOutside && states_[node].is_weight;
    };
    for (size_t index = 0; index < nodes_.size(); ++index) {
      const FusionNode& node = nodes_[index];
      states_[index].is_weight =
          node.traits.gives_weight ||
          (node.traits.keeps_weights && std::ranges::all_of(node.producers, is_weight));
    }
  }

  void Need(int node, int group) {
    if (node == FusionNode::kOutside) return;
    int& needed_by = states_[node].needed_by;
    needed_by = needed_by == kNone || needed_by == group ? group : kSeveral;
  }

  bool MayJoin(const FusionNode& node, int last) const {
    using enum FusionRole;
    const FusionTraits& earliest = nodes_[nodes_[last].first].traits;
    if (node.traits.device != earliest.device || earliest.role == kProduct) return false;
    // Within an expression, a half type would not be rounded.
    if (node.traits.role != kProduct) {
      return IsElementwise(node.traits.role) && !node.traits.gives_half;
    }
    const State& group = states_[last];
    return earliest.role == kSum && group.temporaries.size() == 1 &&
           (group.members == 1 || (group.members == 2 && nodes_[last].traits.role == kRelu));
  }

  bool Join(int index, int last) {
    State& group = states_[last];
    Temporaries temporaries = group.temporaries;
    temporaries.erase(std::remove(temporaries.begin(), temporaries.end(), index),
                      temporaries.end());
    for (int producer : nodes_[index].producers) {
      if (IsTemporary(producer) && std::ranges::count(temporaries, producer) == 0) {
        temporaries.push_back(producer);
      }
    }
    if (group.members == kMostMembers || temporaries.size() > kMostTemporaryInputs) return false;
    ++group.members;
    group.temporaries = std::move(temporaries);
    nodes_[index].last = last;
    nodes_[index].next = std::exchange(nodes_[last].first, index);
    return true;
  }

  const absl::Span<FusionNode> nodes_;
  std::vector<State> states_;
};

}  // namespace

FusionTraits FusionTraits::Of(const BoundOp& op, const Device* device) {
  if (device == nullptr || op.is_call()) return {};
  const FrontendAttributes frontend = FrontendAttributes::Of(op);
  const bool leaves_device = frontend.compute_type == ComputeUnit::kHost && !device->is_host();
  if (leaves_device || frontend.SteersEachRun()) return {};
  const std::string& name = op.name();
  constexpr std::string_view kReshapes[] = {"Reshape", "Squeeze", "ExpandDims", "Identity"};
  FusionTraits traits = {
      .role = RoleInGroup(name),
      .gives_weight = name == "Const" || name == "ReadVariableOp",
      .keeps_weights = IsElementwise(name) || std::ranges::count(kReshapes, name) > 0,
      .device = device};
  if (traits.role == FusionRole::kNone) return traits;
  const auto is_plain = [](const Operand& operand) { return kPlainTypes.contains(operand.dtype); };
  if (!std::ranges::all_of(op.inputs(), is_plain) ||
      !BuiltinKernels().Find(name)->Supports(*device, op)) {
    traits.role = FusionRole::kNone;
  }
  traits.gives_half = kHalfTypes.contains(op.outputs().front().dtype);
  return traits;
}

void FindFusionGroups(absl::Span<FusionNode> nodes) { Grouper(nodes).Run(); }

GroupMembers MembersOf(absl::Span<const FusionNode> nodes, int last) {
  GroupMembers members = {nodes[last].first};
  while (members.back() != last) members.push_back(nodes[members.back()].next);
  return members;
}

}  // namespace eagerd

#include "runtime/exec/embedding_graph.h"

#include <algorithm>

#include "eagerd/eagerd.h"
#include "runtime/ops/embedding_steps.h"
#include "runtime/ops/embedding_table.h"
#include "runtime/ops/frontend_attributes.h"

namespace eagerd {
namespace {

using Endpoints = std::vector<Endpoint>;

AttrMap OneAttr(const char* name, AttrValue value) {
  AttrMap attrs;
  attrs.Set(name, std::move(value));
  return attrs;
}

int IndexOf(const std::vector<Operand>& operands, std::string_view name) {
  const auto is_named = [&](const Operand& operand) { return operand.arg->name == name; };
  return static_cast<int>(std::ranges::find_if(operands, is_named) - operands.begin());
}

// Those that place the op itself have been obeyed, and are not for its nodes.
AttrMap StepAttrs(const BoundOp& op) {
  AttrMap attrs = OneAttr("N", op.attr<int64_t>("N"));
  for (const auto& [name, value] : op.attrs()) {
    if (IsFrontendAttribute(name) && name != EAGERD_XLA_COMPUTE_TYPE &&
        name != EAGERD_XLA_BUFFER_PLACEMENT) {
      attrs.Set(name, value);
    }
  }
  return attrs;
}

class EmbeddingGraphBuilder {
 public:
  EmbeddingGraphBuilder(const BoundOp& op, absl::Span<const std::string> devices)
      : op_(op),
        devices_(devices),
        shards_(op.attr<int64_t>("N")),
        table_(TableNameOf(op)),
        graph_{.name = op.name()} {
    for (const Operand& input : op.inputs()) graph_.arguments.push_back(input.dtype);
  }

  StatusOr<Graph> Build() && {
    EAGERD_RETURN_IF_ERROR(AddPlan());
    if (is_lookup()) {
      EAGERD_RETURN_IF_ERROR(AddLookup());
    } else {
      EAGERD_RETURN_IF_ERROR(has_accumulators() ? AddAdagrad() : AddSgd());
    }
    graph_.results.push_back(Planned("totals"));
    EAGERD_RETURN_IF_ERROR(AssignFrames(graph_));
    return std::move(graph_);
  }

 private:
  bool is_lookup() const { return !op_.outputs().empty(); }
  bool has_accumulators() const { return devices_.size() > shards_; }

  Endpoint Argument(std::string_view name, int element = 0) const {
    return {Endpoint::kArguments, IndexOf(op_.inputs(), name) + element};
  }

  Endpoint RowsOf(int shard) const { return Planned("rows", shard); }

  Endpoint Planned(std::string_view name, int element = 0) const {
    return {plan_, IndexOf(graph_.nodes[plan_].op.outputs(), name) + element};
  }

  void PlaceNodesFrom(size_t first, const std::string& device) {
    for (size_t i = first; i < graph_.nodes.size(); ++i) graph_.nodes[i].requested_device = device;
  }

  // Returns the new node's first output.
  StatusOr<Endpoint> Add(std::string_view name, const char* op, Endpoints inputs,
                         AttrMap attrs = {}) {
    const OpSchema* schema = EmbeddingSteps().Find(op);
    if (schema == nullptr) schema = OpRegistry::Global().Find(op);
    std::vector<DType> types;
    types.reserve(inputs.size());
    for (Endpoint input : inputs) types.push_back(graph_.TypeOf(input));
    EAGERD_ASSIGN_OR_RETURN(BoundOp bound, BoundOp::Bind(*schema, std::move(attrs), types));
    graph_.nodes.push_back({.name = Cat(table_.empty() ? "embedding" : table_, "/", name),
                            .op = std::move(bound),
                            .inputs = std::move(inputs)});
    return Endpoint{static_cast<int>(graph_.nodes.size()) - 1, 0};
  }

  StatusOr<Endpoint> AddZeros(std::string_view name, DType dtype, DimSpan dims) {
    EAGERD_ASSIGN_OR_RETURN(Tensor zeros, Tensor::Allocate(dtype, *Shape::Create(dims)));
    std::fill_n(static_cast<char*>(zeros.data()), zeros.byte_size(), 0);
    AttrMap attrs = OneAttr("dtype", dtype);
    attrs.Set("value", std::move(zeros));
    return Add(name, "Const", {}, std::move(attrs));
  }

  StatusOr<Endpoint> AddGather(std::string_view name, Endpoint variable, int shard) {
    return Add(name, "ResourceGather", {variable, RowsOf(shard)},
               OneAttr("dtype", DType::kFloat32));
  }

  // An update of no rows checks that the variable holds floats. A gather would not do: from another
  // type, it crashes a stock worker. Nor would a read, which may copy the variable there.
  StatusOr<Endpoint> AddCheckedShape(const std::string& name, Endpoint variable) {
    EAGERD_ASSIGN_OR_RETURN(const Endpoint none, AddZeros(name + "/no_rows", DType::kInt64, {0}));
    EAGERD_ASSIGN_OR_RETURN(const Endpoint zero, AddZeros(name + "/zero", DType::kFloat32, {}));
    EAGERD_ASSIGN_OR_RETURN(const Endpoint check,
                            Add(name + "/check", "ResourceScatterAdd", {variable, none, zero}));
    EAGERD_ASSIGN_OR_RETURN(const Endpoint shape, Add(name + "/shape", "VariableShape", {variable},
                                                      OneAttr("out_type", DType::kInt64)));
    graph_.nodes.back().controls.push_back(check.node);
    return shape;
  }

  Status AddPlan() {
    Endpoints inputs = {Argument("ids")};
    for (int shard = 0; shard < shards_; ++shard) {
      EAGERD_ASSIGN_OR_RETURN(inputs.emplace_back(),
                              AddCheckedShape(Cat("shard_", shard), Argument("shards", shard)));
    }
    for (int shard = 0; has_accumulators() && shard < shards_; ++shard) {
      EAGERD_ASSIGN_OR_RETURN(
          inputs.emplace_back(),
          AddCheckedShape(Cat("accumulator_", shard), Argument("accumulators", shard)));
    }
    if (is_lookup()) inputs.push_back(Argument("weights"));
    AttrMap attrs = StepAttrs(op_);
    attrs.Set("M", int64_t{has_accumulators() ? shards_ : 0});
    const char* const op = is_lookup() ? kPlanEmbeddingLookup : kPlanEmbeddingUpdate;
    EAGERD_ASSIGN_OR_RETURN(const Endpoint plan,
                            Add("plan", op, std::move(inputs), std::move(attrs)));
    plan_ = plan.node;
    return OkStatus();
  }

  StatusOr<Endpoint> AddStep(const char* name, const char* op, Endpoint weights, const char* lists,
                             const Endpoints& last_inputs) {
    Endpoints inputs = {Planned("slots"), weights, Planned("width")};
    for (int shard = 0; shard < shards_; ++shard) inputs.push_back(Planned(lists, shard));
    inputs.insert(inputs.end(), last_inputs.begin(), last_inputs.end());
    return Add(name, op, std::move(inputs), StepAttrs(op_));
  }

  // On a CPU of eagerd's, each shard's three nodes are fused: see row_sums.h.
  Status AddLookup() {
    Endpoints matrices(shards_);
    for (int shard = 0; shard < shards_; ++shard) {
      const size_t first = graph_.nodes.size();
      const std::string name = Cat("shard_", shard, "/");
      EAGERD_ASSIGN_OR_RETURN(Endpoint rows,
                              AddGather(name + "gather", Argument("shards", shard), shard));
      EAGERD_ASSIGN_OR_RETURN(rows, Add(name + "scale", "Mul", {rows, Planned("gains", shard)}));
      EAGERD_ASSIGN_OR_RETURN(matrices[shard],
                              Add(name + "sum", "SegmentSum", {rows, Planned("segments", shard)}));
      PlaceNodesFrom(first, devices_[shard]);
    }
    EAGERD_ASSIGN_OR_RETURN(
        graph_.results.emplace_back(),
        AddStep("combine", kCombineEmbedding, Planned("slot_weights"), "segments", matrices));
    return OkStatus();
  }

  // Its output i is for shard i.
  StatusOr<Endpoint> AddSpread(Endpoint weights) {
    return AddStep("spread", kSpreadEmbeddingGradient, weights, "rows", {Argument("gradient")});
  }

  Status AddDescent(int shard, Endpoint step) {
    return Add(Cat("shard_", shard, "/update"), "ResourceScatterSub",
               {Argument("shards", shard), RowsOf(shard), step})
        .status();
  }

  Status AddSgd() {
    EAGERD_ASSIGN_OR_RETURN(const Endpoint weights,
                            Add("scale", "Mul", {Argument("weights"), Argument("learning_rate")}));
    EAGERD_ASSIGN_OR_RETURN(const Endpoint steps, AddSpread(weights));
    for (int shard = 0; shard < shards_; ++shard) {
      EAGERD_RETURN_IF_ERROR(AddDescent(shard, {steps.node, shard}));
    }
    return OkStatus();
  }

  Status AddAdagrad() {
    EAGERD_ASSIGN_OR_RETURN(const Endpoint gradients, AddSpread(Argument("weights")));
    for (int shard = 0; shard < shards_; ++shard) {
      const size_t first = graph_.nodes.size();
      EAGERD_ASSIGN_OR_RETURN(const Endpoint step, AddAdagradStep(shard, {gradients.node, shard}));
      PlaceNodesFrom(first, devices_[shards_ + shard]);
      EAGERD_RETURN_IF_ERROR(AddDescent(shard, step));
    }
    return OkStatus();
  }

  // Both writes add to what is there, so updates that run at the same time lose nothing.
  StatusOr<Endpoint> AddAdagradStep(int shard, Endpoint gradient) {
    const std::string name = Cat("accumulator_", shard, "/");
    const Endpoint accumulator = Argument("accumulators", shard);
    EAGERD_ASSIGN_OR_RETURN(Endpoint value, Add(name + "square", "Square", {gradient}));
    EAGERD_ASSIGN_OR_RETURN(const Endpoint update, Add(name + "update", "ResourceScatterAdd",
                                                       {accumulator, RowsOf(shard), value}));
    EAGERD_ASSIGN_OR_RETURN(value, AddGather(name + "gather", accumulator, shard));
    graph_.nodes.back().controls.push_back(update.node);
    EAGERD_ASSIGN_OR_RETURN(value, Add(name + "root", "Sqrt", {value}));
    EAGERD_ASSIGN_OR_RETURN(value, Add(name + "divisor", "AddV2", {value, Argument("epsilon")}));
    EAGERD_ASSIGN_OR_RETURN(value, Add(name + "quotient", "RealDiv", {gradient, value}));
    return Add(name + "step", "Mul", {value, Argument("learning_rate")});
  }

  const BoundOp& op_;
  const absl::Span<const std::string> devices_;
  const int shards_;
  const std::string table_;
  Graph graph_;
  int plan_ = 0;
};

}  // namespace

StatusOr<Graph> BuildEmbeddingGraph(const BoundOp& op, absl::Span<const std::string> devices) {
  return EmbeddingGraphBuilder(op, devices).Build();
}

}  // namespace eagerd

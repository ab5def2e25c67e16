#include "runtime/exec/constant_folding.h"

#include <algorithm>

#include "runtime/exec/host_values.h"
#include "runtime/exec/node_effects.h"
#include "runtime/exec/partial_inference.h"
#include "runtime/ops/frontend_attributes.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

// How much more than its inputs a folded node may keep in memory.
constexpr size_t kMostGrowthBytes = 4096;
// For all of a function's nodes. The work cannot be cancelled, may be for a branch that is never
// taken, and keeps its results until the end.
constexpr size_t kMostInputBytes = size_t{32} << 20;

bool IsSteered(const Graph::Node& node) { return FrontendAttributes::Of(node.op).SteersEachRun(); }

// No shape function has yet checked that its value has the type that its readers are promised.
bool IsConstant(const Graph::Node& node) {
  return !node.op.is_call() && node.op.name() == "Const" && !IsSteered(node) &&
         node.op.attr<Tensor>("value").dtype() == node.op.outputs()[0].dtype;
}

bool MayFold(const Graph& graph, const Graph::Node& node) {
  const auto is_plain_constant = [&](Endpoint input) {
    return !input.is_argument() && IsConstant(graph.nodes[input.node]) &&
           kPlainTypes.contains(graph.TypeOf(input));
  };
  return node.role == NodeRole::kCompute && node.placement.is_local() && !node.op.is_call() &&
         !node.inputs.empty() && std::ranges::all_of(node.inputs, is_plain_constant) &&
         node.op.outputs().size() == 1 && kPlainTypes.contains(node.op.outputs()[0].dtype) &&
         !node.op.schema().is_stateful && EffectOf(node.op) == Effect::kNone && !IsSteered(node);
}

bool IsWorthFolding(const Graph::Node& node, const Tensors& inputs, size_t input_bytes) {
  PartialInference inference(node.op, inputs, {});
  if (!inference.Run().ok()) return false;
  const std::optional<Shape>& shape = inference.outputs()[0].shape;
  const DType dtype = node.op.outputs()[0].dtype;
  if (!shape) return false;
  // On a GPU, only what the host would compute anyway.
  return node.placement.device->is_host()
             ? shape->num_elements() <= (input_bytes + kMostGrowthBytes) / SizeOf(dtype)
             : IsSmallInteger(dtype, shape->num_elements()) &&
                   std::ranges::all_of(inputs, StaysOnHost);
}

StatusOr<BoundOp> Evaluate(Module& module, const Graph::Node& node, Tensors& inputs) {
  Device& host = module.environment().host();
  EAGERD_ASSIGN_OR_RETURN(const std::unique_ptr<PreparedOp> op,
                          module.Prepare(node.op, {&host, module.environment().NameOf(host)}));
  const Cancellation never;
  Tensor value;
  EAGERD_RETURN_IF_ERROR(op->Run({never}, node.name, absl::MakeSpan(inputs), {&value, 1}));
  // Two constants must not share memory: once their function is gone, either may be overwritten.
  if (value.buffer().use_count() > 1) {
    EAGERD_ASSIGN_OR_RETURN(Tensor copy,
                            Tensor::Allocate(value.dtype(), value.shape(), host.allocator()));
    EAGERD_RETURN_IF_ERROR(host.stream().Copy(value, copy));
    value = std::move(copy);
  }
  AttrMap attrs;
  attrs.Set("dtype", value.dtype());
  attrs.Set("value", std::move(value));
  return BoundOp::Bind(*OpRegistry::Global().Find("Const"), std::move(attrs), {});
}

void Fold(Module& module, Graph& graph, Graph::Node& node, size_t& bytes_left) {
  Tensors inputs;
  size_t input_bytes = 0;
  for (Endpoint input : node.inputs) {
    inputs.push_back(graph.nodes[input.node].op.attr<Tensor>("value"));
    input_bytes += inputs.back().byte_size();
  }
  if (input_bytes > bytes_left || !IsWorthFolding(node, inputs, input_bytes)) return;
  bytes_left -= input_bytes;
  StatusOr<BoundOp> constant = Evaluate(module, node, inputs);
  if (!constant.ok()) return;
  node.op = *std::move(constant);
  // Control edges keep a constant in its loop, and dead on an untaken branch.
  for (Endpoint input : std::exchange(node.inputs, {})) {
    const std::vector<int>& controls = graph.nodes[input.node].controls;
    node.controls.insert(node.controls.end(), controls.begin(), controls.end());
  }
  std::ranges::sort(node.controls);
  node.controls.erase(std::unique(node.controls.begin(), node.controls.end()), node.controls.end());
}

}  // namespace

void FoldConstants(Module& module, Graph& graph) {
  std::vector<bool> is_unused;
  size_t bytes_left = kMostInputBytes;
  for (Graph::Node& node : graph.nodes) {
    if (MayFold(graph, node)) Fold(module, graph, node, bytes_left);
    is_unused.push_back(IsConstant(node));
  }
  const auto use = [&](int node) {
    if (node != Endpoint::kArguments) is_unused[node] = false;
  };
  for (const Graph::Node& node : graph.nodes) {
    std::ranges::for_each(node.inputs, use, &Endpoint::node);
    std::ranges::for_each(node.controls, use);
  }
  std::ranges::for_each(graph.results, use, &Endpoint::node);
  RemoveNodes(graph, is_unused);
}

}  // namespace eagerd

#include "runtime/exec/fused_op.h"

#include <algorithm>

#include "runtime/exec/elementwise_ops.h"
#include "runtime/exec/executor.h"
#include "runtime/exec/fused_group.h"
#include "runtime/exec/fusion.h"
#include "runtime/exec/row_sums.h"

namespace eagerd {
namespace {

class FusedOp final : public PreparedOp {
 public:
  FusedOp(Module& module, const std::shared_ptr<const Graph>& graph,
          std::unique_ptr<const Program> parts)
      : PreparedOp(graph->nodes.back().op),
        environment_(module.environment()),
        group_(module, graph,
               graph->nodes.back().placement.device->is_host() ? Rounding::kSame : Rounding::kFree),
        parts_(std::move(parts)) {}

  Status Run(const CallContext& caller, std::string_view /*node*/, absl::Span<Tensor> inputs,
             absl::Span<Tensor> outputs) override {
    outputs[0] = group_.TryRun(caller, inputs);
    if (outputs[0].valid()) return OkStatus();
    EAGERD_ASSIGN_OR_RETURN(Tensors results, Execute(*parts_, environment_, caller, inputs));
    outputs[0] = std::move(results[0]);
    return OkStatus();
  }

 private:
  const Environment& environment_;
  FusedGroup group_;
  const std::unique_ptr<const Program> parts_;
};

}  // namespace

StatusOr<std::unique_ptr<PreparedOp>> PrepareFused(Module& module,
                                                   const std::shared_ptr<const Graph>& graph) {
  if (IsRowSum(*graph)) return PrepareRowSum(module, *graph);
  Graph parts = *graph;
  // If its product or its reduction cannot be fused, the rest still may.
  if (!IsElementwise(parts.nodes.front().op.name()) ||
      !IsElementwise(parts.nodes.back().op.name())) {
    FuseNodes(parts, FusionScope::kElementwise);
  }
  EAGERD_ASSIGN_OR_RETURN(std::unique_ptr<const Program> program, module.Compile(parts));
  return std::make_unique<FusedOp>(module, graph, std::move(program));
}

}  // namespace eagerd

#include "runtime/exec/row_sums.h"

#include <algorithm>

#include "runtime/device/subnormals.h"
#include "runtime/exec/dry_run.h"
#include "runtime/exec/executor.h"
#include "runtime/kernels/add_scaled.h"
#include "runtime/ops/frontend_attributes.h"

namespace eagerd {
namespace {

// The processor cannot guess which row comes next, and would wait for each.
constexpr int64_t kRowsAhead = 16;

// The processor finds the rest of a long row by itself. Unless this is inlined, GCC drops the call.
[[gnu::always_inline]] inline void PrefetchRow(const float* row, int64_t width) {
  constexpr int64_t kPerLine = 16;
  for (int64_t i = 0; i < std::min(width, 8 * kPerLine); i += kPerLine) __builtin_prefetch(row + i);
}

bool IsMember(const Graph::Node& node, std::string_view op) {
  return !node.op.is_call() && node.op.name() == op && node.fused == nullptr &&
         node.placement.is_local() && node.placement.device->is_host() &&
         !FrontendAttributes::Of(node.op).SteersEachRun();
}

struct Operands {
  // Whether the ops would succeed, with a gain for each row.
  bool ArePlain() const {
    if (!table.valid() || !table.on_host() || table.dtype() != DType::kFloat32 ||
        table.shape().rank() != 2 || !rows.on_host() || !gains.on_host() || !segments.on_host()) {
      return false;
    }
    const int64_t count = rows.num_elements();
    if (count == 0 || rows.shape().rank() != 1 || segments.shape() != rows.shape() ||
        gains.shape().dims() != Dims{count, 1}) {
      return false;
    }
    const auto ids = segments.elements<const int64_t>();
    const auto exists = [length = table.shape().dim(0)](int64_t row) {
      return row >= 0 && row < length;
    };
    return ids.front() >= 0 && ids.back() < INT64_MAX && std::ranges::is_sorted(ids) &&
           std::ranges::all_of(rows.elements<const int64_t>(), exists);
  }

  void AddUp(int64_t first_segment, int64_t end_segment, float* sums) const {
    const int64_t width = table.shape().dim(1);
    const float* const values = table.elements<const float>().data();
    const int64_t* const row = rows.elements<const int64_t>().data();
    const float* const gain = gains.elements<const float>().data();
    const auto ids = segments.elements<const int64_t>();
    std::fill(sums + first_segment * width, sums + end_segment * width, 0.0F);
    const int64_t end = std::ranges::lower_bound(ids, end_segment) - ids.begin();
    for (int64_t i = std::ranges::lower_bound(ids, first_segment) - ids.begin(); i < end; ++i) {
      if (i + kRowsAhead < end) PrefetchRow(values + row[i + kRowsAhead] * width, width);
      AddScaled(gain[i], values + row[i] * width, sums + ids[i] * width, width);
    }
  }

  const Tensor& table;
  const Tensor& rows;
  const Tensor& gains;
  const Tensor& segments;
};

class RowSumOp final : public PreparedOp {
 public:
  RowSumOp(const Environment& environment, const Graph& fused, std::unique_ptr<const Program> parts)
      : PreparedOp(fused.nodes[2].op),
        environment_(environment),
        variable_(fused.nodes[0].inputs[0].index),
        rows_(fused.nodes[0].inputs[1].index),
        gains_(fused.nodes[1].inputs[1].index),
        segments_(fused.nodes[2].inputs[1].index),
        parts_(std::move(parts)) {}

  Status Run(const CallContext& caller, std::string_view /*node*/, absl::Span<Tensor> inputs,
             absl::Span<Tensor> outputs) override {
    if (DryRun* const dry_run = DryRun::Current()) return dry_run->Refuse("a variable on the host");
    outputs[0] = TryOnePass(inputs).value_or(Tensor());
    if (outputs[0].valid()) return OkStatus();
    EAGERD_ASSIGN_OR_RETURN(Tensors results, Execute(*parts_, environment_, caller, inputs));
    outputs[0] = std::move(results[0]);
    return OkStatus();
  }

 private:
  // With no valid result, the ops must run one by one.
  StatusOr<Tensor> TryOnePass(absl::Span<const Tensor> inputs) const {
    Variable* const variable = AsVariable(inputs[variable_]);
    if (variable == nullptr || environment_.tracer().enabled()) return Tensor();
    const std::lock_guard lock(variable->mutex);
    const Operands operands = {variable->value, inputs[rows_], inputs[gains_], inputs[segments_]};
    if (!operands.ArePlain()) return Tensor();

    Device& host = environment_.host();
    const int64_t segments = operands.segments.elements<const int64_t>().back() + 1;
    const int64_t width = operands.table.shape().dim(1);
    EAGERD_ASSIGN_OR_RETURN(Shape shape, Shape::Create({segments, width}));
    EAGERD_ASSIGN_OR_RETURN(Tensor sums,
                            Tensor::Allocate(DType::kFloat32, std::move(shape), host.allocator()));
    const ScopedFlushSubnormals mode(/*flush=*/true);
    host.stream().LoopOnHost(segments, NanosecondsToAddRows(operands.rows.num_elements(), width),
                             [&](int64_t begin, int64_t end) {
                               operands.AddUp(begin, end, sums.elements<float>().data());
                             });
    return sums;
  }

  const Environment& environment_;
  const int variable_;  // These four are places among the inputs.
  const int rows_;
  const int gains_;
  const int segments_;
  const std::unique_ptr<const Program> parts_;
};

}  // namespace

std::vector<GroupMembers> FindRowSums(const Graph& graph) {
  std::vector<int> uses(graph.nodes.size());
  const auto use = [&](int node) {
    if (node != Endpoint::kArguments) ++uses[node];
  };
  for (const Graph::Node& node : graph.nodes) {
    std::ranges::for_each(node.inputs, use, &Endpoint::node);
    std::ranges::for_each(node.controls, use);
  }
  std::ranges::for_each(graph.results, use, &Endpoint::node);
  const auto only_feeds = [&](Endpoint input, std::string_view op) {
    return !input.is_argument() && uses[input.node] == 1 && IsMember(graph.nodes[input.node], op);
  };

  std::vector<GroupMembers> groups;
  for (int index = 0; index < graph.nodes.size(); ++index) {
    const Graph::Node& sum = graph.nodes[index];
    if (!IsMember(sum, "SegmentSum") || !only_feeds(sum.inputs[0], "Mul")) continue;
    const Graph::Node& product = graph.nodes[sum.inputs[0].node];
    if (!only_feeds(product.inputs[0], "ResourceGather")) continue;
    const Graph::Node& gather = graph.nodes[product.inputs[0].node];
    if (gather.op.attr<int64_t>("batch_dims") == 0 &&
        gather.op.attr<DType>("dtype") == DType::kFloat32 &&
        gather.op.attr<DType>("Tindices") == DType::kInt64 &&
        sum.op.attr<DType>("Tindices") == DType::kInt64) {
      groups.push_back({product.inputs[0].node, sum.inputs[0].node, index});
    }
  }
  return groups;
}

bool IsRowSum(const Graph& fused) { return fused.nodes.front().op.name() == "ResourceGather"; }

StatusOr<std::unique_ptr<PreparedOp>> PrepareRowSum(Module& module, const Graph& fused) {
  EAGERD_ASSIGN_OR_RETURN(std::unique_ptr<const Program> parts, module.Compile(fused));
  return std::make_unique<RowSumOp>(module.environment(), fused, std::move(parts));
}

}  // namespace eagerd

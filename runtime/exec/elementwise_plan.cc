#include "runtime/exec/elementwise_plan.h"

#include <algorithm>
#include <numeric>

#include "runtime/device/expression_copy.h"
#include "runtime/device/subnormals.h"
#include "runtime/exec/constants.h"
#include "runtime/exec/elementwise_ops.h"
#include "runtime/exec/host_scalars.h"
#include "runtime/exec/host_values.h"
#include "runtime/exec/map_recorder.h"

namespace eagerd {
namespace {

// With fewer, setting up MapRows takes longer than storing the terms does.
constexpr int64_t kFewestTermsOnHost = 8192;

}  // namespace

class ElementwisePlan::Builder {
 public:
  Builder(const Graph& graph, std::vector<RecordedMap> maps, ElementwisePlan& plan)
      : graph_(graph),
        plan_(plan),
        maps_(std::move(maps)),
        sources_(maps_.size()),
        next_source_(graph.arguments.size()) {}

  Status Build() {
    std::vector<Shape> shapes;
    for (const RecordedMap& map : maps_) {
      if (std::ranges::count(shapes, map.shape) == 0) shapes.push_back(map.shape);
    }
    // Broadcasting adds axes or elements, so this puts producers first.
    std::ranges::sort(shapes, {}, [](const Shape& shape) {
      return std::pair(shape.rank(), shape.num_elements());
    });
    if (shapes.back() != maps_.back().shape) return NotABroadcast();
    for (Shape& shape : shapes) {
      EAGERD_RETURN_IF_ERROR(Fill(plan_.passes_.emplace_back(Pass{std::move(shape)})));
    }
    return OkStatus();
  }

 private:
  static Status NotABroadcast() { return Unimplemented("a node does more than broadcast"); }

  // Whether a node's value is the result, or another pass reads it.
  bool IsStored(int node) const {
    for (size_t later = node + 1; later < maps_.size(); ++later) {
      if (maps_[later].shape != maps_[node].shape &&
          std::ranges::count(graph_.nodes[later].inputs, Endpoint{node, 0}) > 0) {
        return true;
      }
    }
    return node + 1 == maps_.size();
  }

  Status Fill(Pass& pass) {
    std::vector<Value> computed(maps_.size());
    std::vector<Value> loaded;  // For each of pass.inputs.
    const auto value_of = [&](Endpoint from, const Dims& dims) -> StatusOr<Value> {
      if (!from.is_argument() && !sources_[from.node].has_value()) {
        if (computed[from.node].expression == nullptr || dims != pass.shape.dims()) {
          return NotABroadcast();
        }
        return computed[from.node];
      }
      const Input input = {from.is_argument() ? from.index : *sources_[from.node], dims};
      const size_t place = std::ranges::find(pass.inputs, input) - pass.inputs.begin();
      if (place == loaded.size()) {
        pass.inputs.push_back(input);
        loaded.push_back(pass.expression.Input(graph_.TypeOf(from)));
      }
      return loaded[place];
    };
    for (size_t node = 0; node < maps_.size(); ++node) {
      if (maps_[node].shape != pass.shape) continue;
      std::vector<Value> operands;
      for (const auto& [index, dims] : maps_[node].inputs) {
        EAGERD_ASSIGN_OR_RETURN(operands.emplace_back(),
                                value_of(graph_.nodes[node].inputs[index], dims));
      }
      computed[node] = Splice(maps_[node].expression, operands, pass.expression).front();
    }
    for (int node = 0; node < maps_.size(); ++node) {
      if (maps_[node].shape != pass.shape || !IsStored(node)) continue;
      const bool is_reduced = plan_.reduction_ && node + 1 == maps_.size();
      pass.expression.Output(is_reduced ? plan_.reduction_->Apply(computed[node]) : computed[node],
                             pass.outputs.emplace_back(graph_.TypeOf({node, 0})));
      sources_[node] = next_source_++;
    }
    return OkStatus();
  }

  const Graph& graph_;
  ElementwisePlan& plan_;
  const std::vector<RecordedMap> maps_;         // For each elementwise node.
  std::vector<std::optional<size_t>> sources_;  // For each node, once a pass has stored it.
  size_t next_source_;
};

StatusOr<std::unique_ptr<const FusedPlan>> ElementwisePlan::Create(const Request& request) {
  const auto& [module, graph, arguments, caller, rounding] = request;
  auto plan = std::make_unique<ElementwisePlan>(*graph.nodes.back().placement.device,
                                                module.environment().host());
  std::vector<RecordedMap> maps;
  for (const Graph::Node& node : graph.nodes) {
    if (TrailingReduction::Knows(node.op.name())) {
      const Shape& terms = maps.back().shape;
      if (plan->device_.is_host() && terms.num_elements() < kFewestTermsOnHost) {
        return Unimplemented("it is too small to gain");
      }
      EAGERD_ASSIGN_OR_RETURN(
          plan->reduction_, TrailingReduction::Of(node.op, terms, arguments[node.inputs[1].index]));
      break;
    }
    absl::InlinedVector<Shape, 3> shapes;
    for (const Endpoint& input : node.inputs) {
      shapes.push_back(input.is_argument() ? arguments[input.index].shape()
                                           : maps[input.node].shape);
      if (input.is_argument() && std::ranges::count(plan->read_arguments_, input.index) == 0) {
        plan->read_arguments_.push_back(input.index);
      }
    }
    EAGERD_ASSIGN_OR_RETURN(RecordedMap map, RecordMap(module, node, shapes, caller));
    maps.push_back(std::move(map));
  }
  EAGERD_RETURN_IF_ERROR(Builder(graph, std::move(maps), *plan).Build());
  if (rounding == Rounding::kSame && plan->reduction_ &&
      plan->reduction_->DependsOnOrder(plan->passes_.back().outputs.front()) &&
      !plan->KeepsOrderOfTerms()) {
    return Unimplemented("the reduction would round otherwise");
  }
  return plan;
}

// The CPU does, unless an input that is broadcast along a part of a row makes it cut rows
// elsewhere.
bool ElementwisePlan::KeepsOrderOfTerms() const {
  const auto spans_row_or_is_uniform = [&](const Input& input) {
    const auto axes = std::min<size_t>(reduction_->row_rank, input.dims.size());
    const int64_t size =
        std::accumulate(input.dims.end() - axes, input.dims.end(), int64_t{1}, std::multiplies());
    return size == 1 || size == reduction_->row_length;
  };
  return device_.is_host() && std::ranges::all_of(passes_.back().inputs, spans_row_or_is_uniform);
}

StatusOr<Tensor> ElementwisePlan::Run(const CallContext& /*caller*/,
                                      absl::Span<Tensor> arguments) const {
  const Pass& last = passes_.back();
  const bool stays_on_host = !device_.is_host() &&
                             IsSmallInteger(last.outputs.front(), last.shape.num_elements()) &&
                             std::ranges::all_of(arguments, StaysOnHost);
  Device& device = stays_on_host ? host_ : device_;
  absl::InlinedVector<const Tensor*, 8> scalars;
  for (int index : read_arguments_) {
    Tensor& argument = arguments[index];
    if (LiesOn(argument, device)) continue;
    if (IsHostScalar(argument)) {
      scalars.push_back(&argument);
    } else {
      EAGERD_ASSIGN_OR_RETURN(argument, PlaceInput(device, argument, host_));
    }
  }
  if (scalars.empty()) return RunPasses(device, device.stream(), arguments);
  return RunPasses(device, GpuWithHostScalars(device, scalars).stream(), arguments);
}

StatusOr<Tensor> ElementwisePlan::RunPasses(Device& device, Stream& stream,
                                            absl::Span<const Tensor> arguments) const {
  absl::InlinedVector<Tensor, 8> stored;
  for (const Pass& pass : passes_) {
    absl::InlinedVector<View, 12> inputs;
    for (const auto& [source, dims] : pass.inputs) {
      inputs.emplace_back(
          source < arguments.size() ? arguments[source] : stored[source - arguments.size()], dims);
    }
    const ScopedFlushSubnormals mode(/*flush=*/device.is_host());
    if (reduction_ && &pass == &passes_.back()) {
      EAGERD_ASSIGN_OR_RETURN(
          Tensor result,
          Tensor::Allocate(pass.outputs.front(), reduction_->result, device.allocator()));
      const View output(result, reduction_->per_row);
      EAGERD_RETURN_IF_ERROR(stream.MapRows(
          pass.expression, {pass.shape.dims(), reduction_->row_rank}, inputs, {&output, 1}));
      return result;
    }
    const Tensor* const spare =
        &pass == &passes_.back() ? FindSpareArgument(device, arguments) : nullptr;
    absl::InlinedVector<View, 4> outputs;
    for (DType dtype : pass.outputs) {
      EAGERD_ASSIGN_OR_RETURN(
          stored.emplace_back(),
          spare != nullptr ? *spare : Tensor::Allocate(dtype, pass.shape, device.allocator()));
      outputs.emplace_back(stored.back());
    }
    EAGERD_RETURN_IF_ERROR(stream.Map(pass.expression, inputs, outputs));
  }
  return std::move(stored.back());
}

const Tensor* ElementwisePlan::FindSpareArgument(const Device& device,
                                                 absl::Span<const Tensor> arguments) const {
  const Pass& last = passes_.back();
  for (const Input& input : last.inputs) {
    if (input.source >= arguments.size()) continue;
    const Tensor& argument = arguments[input.source];
    if (CanTakeResult(argument, last.outputs.front(), last.shape, device)) return &argument;
  }
  return nullptr;
}

}  // namespace eagerd

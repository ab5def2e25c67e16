#include "client/graph/static_shapes.h"

#include "absl/cleanup/cleanup.h"
#include "client/graph/shape_rules.h"
#include "runtime/core/tensor_encoding.h"

namespace eagerd {
namespace {

// The other end of a loop depends on its Merge, and so tells that nothing.
bool IsBackEdge(Output source) {
  return source.node == nullptr || source.node->op().ends_with("NextIteration");
}

// Gives an integer that a shape may be made of a symbol, so that its uses agree.
void NameElements(DType dtype, StaticValue& value) {
  if (value.elements || !kIndexTypes.contains(dtype)) return;
  const std::optional<Shape> shape = value.shape();
  if (shape && shape->num_elements() <= StaticValue::kMaxUnknownElements) {
    value.elements = UnknownSizes(shape->num_elements());
  }
}

}  // namespace

const StaticValue& StaticShapes::Of(Output output) {
  return EntryOf(*output.node).outputs[output.index];
}

Status StaticShapes::Check(const Node& node) { return EntryOf(node).verdict; }

Status StaticShapes::Declare(Output output, const PartialShape& shape) {
  StaticValue& value = EntryOf(*output.node).outputs[output.index];
  EAGERD_RETURN_IF_ERROR(value.Refine(StaticValue::OfShape(shape)));
  NameElements(output.dtype(), value);
  StaticValues& declared = declared_[output.node];
  declared.resize(output.node->num_outputs());
  return declared[output.index].Refine(StaticValue::OfShape(shape));
}

void StaticShapes::DeclareHeld(Output output, std::vector<HeldTensor> held) {
  EntryOf(*output.node).outputs[output.index].held = held;
  StaticValues& declared = declared_[output.node];
  declared.resize(output.node->num_outputs());
  declared[output.index].held = std::move(held);
}

void StaticShapes::Forget(const Node& node) {
  for (std::vector<const Node*> stale = {&node}; !stale.empty();) {
    const Node& next = *stale.back();
    stale.pop_back();
    if (entries_.erase(&next) == 0) continue;  // Then none of its consumers has used it.
    for (int output = 0; output < next.num_outputs(); ++output) {
      for (const Input consumer : next.consumers(output)) stale.push_back(consumer.node);
    }
  }
}

void StaticShapes::Remove(const Node& node) {
  entries_.erase(&node);
  declared_.erase(&node);
}

// With a stack of its own, since a graph may be a very long chain.
StaticShapes::Entry& StaticShapes::EntryOf(const Node& node) {
  std::vector<std::pair<const Node*, int>> path;  // With the next input to visit.
  const absl::Cleanup drop_unfinished = [&] {
    for (const auto& [unfinished, input] : path) entries_.erase(unfinished);
  };
  const auto visit = [&](const Node* next) {
    if (entries_.contains(next)) return;
    path.emplace_back(next, 0);
    entries_.try_emplace(next);
  };
  for (visit(&node); !path.empty();) {
    auto& [last, input] = path.back();
    if (input == last->num_inputs()) {
      Infer(*last);
      path.pop_back();
    } else if (const Output source = last->input(input++); !IsBackEdge(source)) {
      visit(source.node);
    }
  }
  return entries_.at(&node);
}

void StaticShapes::Infer(const Node& node) {
  StaticValues inputs(node.num_inputs());
  for (int i = 0; i < node.num_inputs(); ++i) {
    const Output source = node.input(i);
    if (IsBackEdge(source)) continue;
    const StaticValues& known = entries_.at(source.node).outputs;
    if (!known.empty()) inputs[i] = known[source.index];  // Otherwise UpdateEdge made a cycle.
  }
  StatusOr<StaticValues> inferred = InferOutputs(node, std::move(inputs));
  const Status verdict = inferred.status();
  StaticValues outputs = std::move(inferred).value_or(StaticValues(node.num_outputs()));

  // Where a claim conflicts with what follows from the graph as it is now, the claim is stale.
  const tf::AttrValue* recorded = node.FindAttr(kOutputShapesAttr);
  const auto declared = declared_.find(&node);
  for (int i = 0; i < node.num_outputs(); ++i) {
    if (recorded != nullptr && i < recorded->list().shape_size()) {
      const PartialShape shape = ShapeFromProto(recorded->list().shape(i)).value_or(PartialShape());
      outputs[i].Refine(StaticValue::OfShape(shape)).IgnoreError();
    }
    if (declared != declared_.end() && i < declared->second.size()) {
      const StaticValue& claim = declared->second[i];
      outputs[i].Refine(claim).IgnoreError();
      if (!claim.held.empty()) outputs[i].held = claim.held;
    }
    NameElements(node.output_type(i).dtype, outputs[i]);
  }
  entries_.at(&node) = {std::move(outputs), verdict};
}

}  // namespace eagerd

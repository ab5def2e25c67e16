#include "client/graph/shape_rules.h"

#include <algorithm>
#include <initializer_list>

#include "client/graph/graph.h"
#include "client/graph/node_types.h"
#include "client/graph/shape_arithmetic.h"
#include "client/graph/shape_probing.h"
#include "runtime/core/tensor_encoding.h"
#include "runtime/ops/inference.h"

namespace eagerd {
namespace {

// Producers up to this version wrote a Placeholder of unknown shape as a scalar.
constexpr int kLastVersionWithoutScalarPlaceholders = 21;

bool IsOneOf(const BoundOp& op, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, op.name()) > 0;
}

StaticValue WithDims(Sizes dims) { return {.dims = std::move(dims)}; }

StaticValue Declared(const BoundOp& op) {
  return StaticValue::OfShape(op.attr<PartialShape>("shape"));
}

// Large constants are never decoded.
StatusOr<StaticValue> ConstantValue(const Node& node) {
  const tf::TensorProto& proto = node.FindAttr("value")->tensor();
  EAGERD_ASSIGN_OR_RETURN(const PartialShape declared, ShapeFromProto(proto.tensor_shape()));
  StaticValue value = StaticValue::OfShape(declared);
  const std::optional<Shape> shape = value.shape();
  if (!shape) return InvalidArgument("a constant cannot have shape ", declared.ToString());
  const auto dtype = static_cast<DType>(proto.dtype());
  if (shape->num_elements() > StaticValue::kMaxConstantElements || !kPlainTypes.contains(dtype) ||
      dtype != node.output_type(0).dtype) {
    return value;
  }
  const StatusOr<Tensor> tensor = TensorFromProto(proto, HeapAllocator());
  return tensor.ok() ? StaticValue::OfTensor(*tensor) : value;
}

StatusOr<BoundOp> Bind(const Node& node) {
  AttrMap attrs;
  for (const AttrSchema& attr : node.schema()->attrs) {
    StatusOr<AttrValue> value = attr.type == AttrType{AttrKind::kTensor} && node.op() == "Const"
                                    ? AttrValue(Tensor())
                                    : AttrDecoder().Decode(*node.FindAttr(attr.name));
    if (!value.ok()) return Annotate(value.status(), Cat("attribute '", attr.name, "'"));
    attrs.Set(attr.name, *std::move(value));
  }
  std::vector<DType> types(node.num_inputs());
  for (int i = 0; i < node.num_inputs(); ++i) types[i] = node.input_type(i).dtype;
  return BoundOp::Bind(*node.schema(), std::move(attrs), types);
}

// What holds of whichever input arrives.
StaticValue Merged(const StaticValues& inputs) {
  StaticValue merged = {.dims = inputs[0].dims};
  for (const StaticValue& input : inputs) {
    if (!merged.dims || !input.dims || input.dims->size() != merged.dims->size()) return {};
    for (size_t axis = 0; axis < merged.dims->size(); ++axis) {
      if ((*merged.dims)[axis] != (*input.dims)[axis]) (*merged.dims)[axis] = Size::Unknown();
    }
  }
  return merged;
}

// The ops that a shape function cannot judge. Returns whether this is one.
StatusOr<bool> InferStructuralOp(const Node& node, const BoundOp& op, const StaticValues& inputs,
                                 StaticValues& outputs) {
  const auto takes_reference = [](const Operand& input) { return input.arg->is_ref; };
  if (IsOneOf(op, {"Identity", "RefIdentity", "Snapshot", "StopGradient", "PreventGradient", "Exit",
                   "NextIteration", "Switch", "RefSwitch", "_SwitchN"})) {
    std::ranges::fill(outputs, inputs[0]);
  } else if (op.name() == "Const") {
    EAGERD_ASSIGN_OR_RETURN(outputs[0], ConstantValue(node));
  } else if (op.name() == "IdentityN") {
    outputs = inputs;
  } else if (op.name() == "Placeholder") {
    const bool is_old = node.graph().versions().producer() <= kLastVersionWithoutScalarPlaceholders;
    if (!is_old || op.attr<PartialShape>("shape").dims != Dims()) outputs[0] = Declared(op);
  } else if (op.name() == "PlaceholderWithDefault") {
    outputs[0] = Declared(op);
    EAGERD_RETURN_IF_ERROR(Declared(op).Refine(inputs[0]));
  } else if (IsOneOf(op, {"VariableV2", "FakeParam"})) {
    outputs[0] = Declared(op);
  } else if (op.name() == "VarHandleOp") {
    outputs[0] = {.dims = Sizes(),
                  .held = {{op.attr<DType>("dtype"), op.attr<PartialShape>("shape")}}};
  } else if (op.name() == "EnsureShape") {
    outputs[0] = inputs[0];
    EAGERD_RETURN_IF_ERROR(outputs[0].Refine(Declared(op)));
  } else if (IsOneOf(op, {"Enter", "RefEnter"})) {
    // A loop variable may change its shape.
    outputs[0] = op.attr<bool>("is_constant") ? inputs[0] : StaticValue{.held = inputs[0].held};
  } else if (op.name() == "Merge") {
    outputs = {Merged(inputs), WithDims({})};
  } else if (op.name() == "Assign") {
    outputs[0].dims = inputs[1].dims;
    if (op.attr<bool>("validate_shape")) EAGERD_RETURN_IF_ERROR(outputs[0].Refine(inputs[0]));
  } else if (op.name() == "IsVariableInitialized") {
    outputs[0] = WithDims({});
  } else if (std::ranges::any_of(op.inputs(), takes_reference) ||
             std::ranges::any_of(op.outputs(), takes_reference)) {
    if (!inputs.empty() && !outputs.empty() && takes_reference(op.outputs()[0])) {
      outputs[0].dims = inputs[0].dims;
    }
  } else if (IsOneOf(op, {"If", "StatelessIf", "Case", "StatelessCase", "While", "StatelessWhile",
                          "IteratorGetNext", "IteratorGetNextSync", "OptionalGetValue"})) {
    const auto& shapes = op.attr<std::vector<PartialShape>>("output_shapes");
    if (shapes.size() == outputs.size()) {
      std::ranges::transform(shapes, outputs.begin(), StaticValue::OfShape);
    }
  } else {
    return op.is_call() || op.name() == "ControlTrigger";
  }
  return true;
}

// The only rank that an input can have.
std::optional<int64_t> ImpliedRank(const BoundOp& op, const StaticValues& inputs, int input) {
  if (IsOneOf(op, {"MatMul", "SoftmaxCrossEntropyWithLogits"})) return 2;
  if (op.name() == "SparseSoftmaxCrossEntropyWithLogits") return 2 - input;
  if (IsOneOf(op, {"Conv2D", "DepthwiseConv2dNative", "MaxPool", "AvgPool", "LRN"})) return 4;
  if (IsOneOf(op, {"ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic"})) {
    return input == 0 ? 4 : 1;
  }
  if (IsOneOf(op, {"Transpose", "Tile", "Slice", "Pad", "PadV2", "MirrorPad"}) && input == 0) {
    const std::optional<Shape> per_axis = inputs[1].shape();
    if (per_axis && per_axis->rank() > 0 && per_axis->dim(0) <= kMaxRank) return per_axis->dim(0);
  }
  if (IsOneOf(op, {"AddN", "Pack", "ConcatV2"})) {
    const size_t peers = inputs.size() - (op.name() == "ConcatV2" ? 1 : 0);
    if (input == peers) return 0;
    for (size_t i = 0; i < peers; ++i) {
      if (inputs[i].dims) return inputs[i].dims->size();
    }
  }
  return std::nullopt;
}

// What is known of the first output even where the shape function has nothing to go by.
StaticValue Regardless(const BoundOp& op, const StaticValues& inputs) {
  if (IsOneOf(op, {"Size", "Rank", "L2Loss", "LoopCond"})) return WithDims({});
  if (IsOneOf(op, {"Shape", "Range", "Unique", "UniqueWithCounts", "BroadcastGradientArgs"})) {
    return WithDims(UnknownSizes(1));
  }
  if (op.name() == "Where") {
    const auto& dims = inputs[0].dims;
    return WithDims({Size::Unknown(), dims ? Size{std::ssize(*dims)} : Size::Unknown()});
  }
  if (IsOneOf(op, {"DecodeJpeg", "DecodePng"})) {
    const int64_t channels = op.attr<int64_t>("channels");
    return StaticValue::OfShape({Dims{-1, -1, channels > 0 ? channels : -1}});
  }
  if (IsOneOf(op, {"Reshape", "BroadcastTo"}) && inputs[1].elements &&
      inputs[1].elements->size() <= kMaxRank) {
    Dims dims;
    for (const Size size : *inputs[1].elements) dims.push_back(size.known() ? size.value : -1);
    return StaticValue::OfShape({dims});
  }
  if (op.name() == "ReadVariableOp" && inputs[0].held.size() == 1) {
    return StaticValue::OfShape(inputs[0].held[0].shape);
  }
  return {};
}

SizeTies TiesOf(const BoundOp& op) {
  if (IsOneOf(op, {"MatMul", "BiasAdd", "Add", "AddV2", "Sub", "Mul", "Div", "RealDiv", "Maximum",
                   "Minimum", "SquaredDifference", "Less", "LessEqual", "Greater", "GreaterEqual",
                   "SelectV2"})) {
    return SizeTies::kSimpleEqualities;
  }
  const bool has_equalities =
      IsOneOf(op, {"BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", "Einsum", "AddN", "Pack",
                   "Unpack", "Concat", "ConcatV2", "Squeeze", "Select", "Conv2D",
                   "DepthwiseConv2dNative", "FusedBatchNorm", "FusedBatchNormV2",
                   "FusedBatchNormV3", "SparseSoftmaxCrossEntropyWithLogits"});
  return has_equalities ? SizeTies::kEqualities : SizeTies::kAny;
}

}  // namespace

StatusOr<StaticValues> InferOutputs(const Node& node, StaticValues inputs) {
  StaticValues outputs(node.num_outputs());
  const GraphLibrary& library = node.graph().library();
  if (!library.CanRun(node.op()) || node.schema() == nullptr ||
      FindPlaceholder(node.def().attr()) != nullptr) {
    return outputs;
  }
  EAGERD_ASSIGN_OR_RETURN(const BoundOp op, Bind(node));
  if (library.Find(node.op()) != nullptr) return outputs;  // The rules go by built-in ops' names.
  EAGERD_ASSIGN_OR_RETURN(const bool is_done, InferStructuralOp(node, op, inputs, outputs));
  if (is_done) return outputs;

  bool ranks_are_known = true;
  for (int i = 0; i < inputs.size() && ranks_are_known; ++i) {
    if (inputs[i].dims) continue;
    const std::optional<int64_t> rank = ImpliedRank(op, inputs, i);
    if (rank) inputs[i].dims = UnknownSizes(*rank);
    ranks_are_known = rank.has_value();
  }
  if (op.schema().shape_function == UnchangedShape) {
    outputs[0].dims = inputs[0].dims;
  } else if (ranks_are_known) {
    EAGERD_ASSIGN_OR_RETURN(outputs, ProbeShapes(op, inputs, TiesOf(op)));
  }
  if (!outputs.empty()) outputs[0].Refine(Regardless(op, inputs)).IgnoreError();
  if (op.name() == "FusedBatchNormV3") outputs.back() = {};  // Its size is each device's choice.
  FoldShapeArithmetic(op, inputs, outputs);
  return outputs;
}

}  // namespace eagerd

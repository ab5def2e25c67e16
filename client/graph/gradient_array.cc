// Gradients of the ops that only move elements.
#include "client/graph/gradient_rules.h"

namespace eagerd {
namespace {

Term Int32(Term value) { return Cast(value, DType::kInt32); }

// Two vectors as the columns of a matrix.
Term Columns(Term left, Term right) { return Op("Pack", {left, right}, {{"axis", int64_t{1}}}); }

Term Concatenation(const Backward& b, int axis_input) {
  if (b.kept.empty()) {
    std::vector<Term> parts = b.inputs;
    parts.erase(parts.begin() + axis_input);
    const Term shapes = Op("ShapeN", parts);
    // The axis may be a vector of one element.
    std::vector<Term> operands = {Reshape(Int32(b.inputs[axis_input]), Ints(b.x, {}))};
    for (int part = 0; part < parts.size(); ++part) operands.push_back(shapes.output(part));
    b.kept = {Op("ConcatOffset", operands), shapes};
  }
  const Term offsets = b.kept[0], shapes = b.kept[1];
  const int part = b.wrt - (axis_input == 0 ? 1 : 0);
  return Op("Slice", {b.dy(), offsets.output(part), shapes.output(part)});
}

Term Splitting(const Backward& b, Term axis) {
  std::vector<Term> operands = b.all_dy();
  if (operands.size() == 1) return b.dy();
  operands.push_back(axis);
  return Op("ConcatV2", operands);
}

Term Slice(const Backward& b) {
  const Term before = Int32(b.inputs[1]);
  return Op("Pad", {b.dy(), Columns(before, ShapeOf(b.x) - ShapeOf(b.y) - before)});
}

Term StridedSlice(const Backward& b) {
  const Term shape = Cast(ShapeOf(b.x), b.inputs[1].dtype());
  return b.OpLike("StridedSliceGrad", {shape, b.inputs[1], b.inputs[2], b.inputs[3], b.dy()});
}

// As in TensorFlow, the value that pads counts as a constant.
Term Pad(const Backward& b) {
  if (b.wrt != 0) return {};
  const Term before = Op("Unpack", {b.inputs[1]}, {{"num", int64_t{2}}, {"axis", int64_t{1}}});
  return Op("Slice", {b.dy(), Int32(before), ShapeOf(b.x)});
}

// Splits each axis into copies and elements, and sums over the copies.
Term Tile(const Backward& b) {
  const Term split = Reshape(Columns(Int32(b.inputs[1]), ShapeOf(b.x)), Ints(b.x, {-1}));
  const Term even_axes = Op("Range", {Int(b.x, 0), Op("Size", {split}), Int(b.x, 2)});
  return Sum(Reshape(b.dy(), split), even_axes);
}

// Gradients are dense, also those of an embedding.
Term Gather(const Backward& b) {
  const bool has_axis = b.inputs.size() == 3;
  const Term shape = ShapeOf(b.x), indices = b.inputs[1];
  if (b.IntAttr("batch_dims") == 0 && (!has_axis || b.IsZero(2))) {
    return Op("UnsortedSegmentSum", {b.dy(), indices, Op("Gather", {shape, Int(shape, 0)})});
  }
  // The same gather of the elements' positions tells where each result came from.
  const Term size = Op("Prod", {shape, Int(shape, 0)});
  const Term positions = Reshape(Op("Range", {Int(size, 0), size, Int(size, 1)}), shape);
  const Term axis = has_axis ? b.inputs[2] : Int(size, static_cast<int>(b.IntAttr("batch_dims")));
  const Term sources = b.OpLike("GatherV2", {positions, indices, axis});
  return Reshape(Op("UnsortedSegmentSum", {b.dy(), sources, size}), shape);
}

// A scatter needs a list of positions, where a gather also takes just one.
Term GatherNd(const Backward& b) {
  const auto listed = [](Term value) { return Op("ExpandDims", {value, Int(value, 0)}); };
  const Term shape = Cast(ShapeOf(b.x), b.inputs[1].dtype());
  return Op("ScatterNd", {listed(b.inputs[1]), listed(b.dy()), shape});
}

// An axis may count from the end.
Term Transpose(const Backward& b) {
  const Term order = Op("FloorMod", {Int32(b.inputs[1]), Op("Size", {b.inputs[1]})});
  return Op("Transpose", {b.dy(), Op("InvertPermutation", {order})});
}

constexpr GradientRule kRules[] = {
    {"StopGradient ZerosLike OnesLike OneHot", nullptr},
    {"Identity RefIdentity Snapshot EnsureShape CheckNumerics PlaceholderWithDefault "
     "ReadVariableOp",
     EAGERD_RULE(b.dy())},
    {"IdentityN", EAGERD_RULE(b.output_gradients[b.wrt])},
    {"Reshape ExpandDims Squeeze", EAGERD_RULE(Reshape(b.dy(), ShapeOf(b.x)))},
    {"BroadcastTo", EAGERD_RULE(SumToShape(b.dy(), ShapeOf(b.x)))},
    {"Fill", EAGERD_RULE(SumToShape(b.dy(), ShapeOf(b.inputs[1])))},
    {"Tile", Tile},
    {"Transpose", Transpose},
    {"ReverseV2", EAGERD_RULE(Op("ReverseV2", {b.dy(), b.inputs[1]}))},
    {"Concat", EAGERD_RULE(Concatenation(b, 0))},
    {"ConcatV2", EAGERD_RULE(Concatenation(b, static_cast<int>(b.inputs.size()) - 1))},
    {"Split", EAGERD_RULE(Splitting(b, b.inputs[0]))},
    {"SplitV", EAGERD_RULE(Splitting(b, b.inputs[2]))},
    {"Pack", EAGERD_RULE(b.OpLike("Unpack", {b.dy()}, {{"num", b.IntAttr("N")}}).output(b.wrt))},
    {"Unpack", EAGERD_RULE(b.OpLike("Pack", b.all_dy()))},
    {"Slice", Slice},
    {"StridedSlice", StridedSlice},
    {"Pad PadV2", Pad},
    {"MirrorPad", EAGERD_RULE(b.OpLike("MirrorPadGrad", {b.dy(), b.inputs[1]}))},
    {"Gather GatherV2 ResourceGather", Gather},
    {"GatherNd ResourceGatherNd", GatherNd},
    {"DepthToSpace", EAGERD_RULE(b.OpLike("SpaceToDepth", {b.dy()}))},
    {"SpaceToDepth", EAGERD_RULE(b.OpLike("DepthToSpace", {b.dy()}))},
    {"SpaceToBatchND", EAGERD_RULE(Op("BatchToSpaceND", {b.dy(), b.inputs[1], b.inputs[2]}))},
    {"BatchToSpaceND", EAGERD_RULE(Op("SpaceToBatchND", {b.dy(), b.inputs[1], b.inputs[2]}))},
};

}  // namespace

std::span<const GradientRule> ArrayGradients() { return kRules; }

}  // namespace eagerd

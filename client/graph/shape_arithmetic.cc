#include "client/graph/shape_arithmetic.h"

#include <algorithm>

namespace eagerd {
namespace {

// Unknown where the kernel's result would wrap or be an error.
Size Combine(std::string_view op, Size a, Size b, DType dtype) {
  int64_t result = 0;
  bool is_lost = !a.known() || !b.known();
  if (op == "Sub") {
    is_lost |= __builtin_sub_overflow(a.value, b.value, &result);
  } else if (op == "Mul") {
    is_lost |= __builtin_mul_overflow(a.value, b.value, &result);
  } else if (op == "FloorDiv") {
    is_lost |= a.value < 0 || b.value <= 0;
    if (!is_lost) result = a.value / b.value;
  } else {
    is_lost |= __builtin_add_overflow(a.value, b.value, &result);
  }
  is_lost |= dtype == DType::kInt32 && result != static_cast<int32_t>(result);
  return is_lost ? Size::Unknown() : Size{result};
}

// Element `index` of the first output, which has `count`.
Size ElementOf(const BoundOp& op, const StaticValues& inputs, int64_t index, int64_t count) {
  const std::string& name = op.name();
  const DType dtype = op.outputs()[0].dtype;
  const Sizes& first = *inputs[0].elements;
  if (name == "Cast") {
    const bool widens = dtype == DType::kInt64;
    return widens ? first[index] : Combine("Add", first[index], {0}, dtype);
  }
  const Sizes& second = *inputs[1].elements;
  if (name == "Range") {
    return Combine("Add", first[0], Combine("Mul", (*inputs[2].elements)[0], {index}, dtype),
                   dtype);
  }
  if (name == "Prod") {
    Size product = {1};
    for (const Size factor : first) product = Combine("Mul", product, factor, dtype);
    return count == 1 ? product : Size::Unknown();
  }
  if (name == "GatherV2") {
    if (inputs[0].dims->size() != 1) return Size::Unknown();
    const Size pick = second[index];
    const bool is_inside = pick.known() && pick.value >= 0 && pick.value < std::ssize(first);
    return is_inside ? first[pick.value] : Size::Unknown();
  }
  const auto operand = [&](const Sizes& values) {
    if (values.size() == count) return values[index];
    return values.size() == 1 ? values[0] : Size::Unknown();
  };
  return Combine(name, operand(first), operand(second), dtype);
}

}  // namespace

void FoldShapeArithmetic(const BoundOp& op, const StaticValues& inputs, StaticValues& outputs) {
  constexpr std::string_view kFolded[] = {"Add",  "AddV2", "Sub",  "Mul",      "FloorDiv",
                                          "Cast", "Range", "Prod", "GatherV2", "Unpack"};
  const auto has_elements = [](const StaticValue& input) { return input.elements.has_value(); };
  if (std::ranges::count(kFolded, op.name()) == 0 || outputs.empty() ||
      !kIndexTypes.contains(op.outputs()[0].dtype) || !std::ranges::all_of(inputs, has_elements)) {
    return;
  }
  const std::optional<Shape> shape = outputs[0].shape();
  if (!shape || shape->num_elements() > StaticValue::kMaxConstantElements) return;
  if (op.name() == "Unpack") {
    for (size_t i = 0; shape->rank() == 0 && i < outputs.size(); ++i) {
      outputs[i].elements = Sizes{(*inputs[0].elements)[i]};
    }
    return;
  }
  Sizes& elements = outputs[0].elements.emplace();
  for (int64_t i = 0; i < shape->num_elements(); ++i) {
    elements.push_back(ElementOf(op, inputs, i, shape->num_elements()));
  }
}

}  // namespace eagerd

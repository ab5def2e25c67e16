// What an operation of a graph is, and its edges.
#include <algorithm>

#include "client/c_api/graph_objects.h"
#include "client/graph/node_types.h"

namespace eagerd {
namespace {

// Reads `oper` under its graph's lock. For the functions with no status.
template <typename T, typename Reader>
T Read(TF_Operation* oper, T if_null, Reader read) noexcept {
  if (oper == nullptr) return if_null;
  const auto lock = Unwrap(oper)->graph().Lock();
  return read(*Unwrap(oper));
}

// The same for an input or an output, which may be out of range too.
template <typename T, typename End, typename Reader>
T Read(End end, T if_missing, Reader read) noexcept {
  return Read(end.oper, if_missing, [&](const Node& node) {
    const int count = std::is_same_v<End, TF_Input> ? node.num_inputs() : node.num_outputs();
    return end.index >= 0 && end.index < count ? read(node) : if_missing;
  });
}

// Returns how many there are in all.
template <typename T, typename Wrapped>
int WrapInto(const std::vector<T>& values, Wrapped* out, int capacity) {
  const int count = static_cast<int>(values.size());
  for (int i = 0; out != nullptr && i < std::min(count, capacity); ++i) out[i] = Wrap(values[i]);
  return count;
}

TF_DataType NumberOf(ValueType type) {
  return static_cast<TF_DataType>(static_cast<int>(type.dtype) +
                                  (type.is_ref ? kRefTypeOffset : 0));
}

int ListLength(TF_Operation* oper, std::vector<ArgSchema> OpSchema::*side, const char* arg_name,
               TF_Status* status) {
  return Guard(status, -1, [&]() -> StatusOr<int> {
    EAGERD_REQUIRE_ARGUMENT(oper);
    EAGERD_REQUIRE_ARGUMENT(arg_name);
    const Node& node = *Unwrap(oper);
    const auto lock = node.graph().Lock();
    if (node.schema() == nullptr) return AtNode(MissingOpError(node.op()), node.def());
    for (const ArgSchema& arg : node.schema()->*side) {
      if (arg.name == arg_name) return ArgLength(*node.schema(), arg, node.def().attr());
    }
    return AtNode(InvalidArgument("it has no such argument as '", arg_name, "'"), node.def());
  });
}

}  // namespace

extern "C" {

const char* TF_OperationName(TF_Operation* oper) {
  return oper != nullptr ? Unwrap(oper)->name().c_str() : nullptr;
}

const char* TF_OperationOpType(TF_Operation* oper) {
  return oper != nullptr ? Unwrap(oper)->op().c_str() : nullptr;
}

const char* TF_OperationDevice(TF_Operation* oper) {
  return Read<const char*>(oper, nullptr,
                           [](const Node& node) { return node.def().device().c_str(); });
}

void TF_OperationToNodeDef(TF_Operation* oper, TF_Buffer* output, TF_Status* status) {
  Guard(status, [&] {
    EAGERD_REQUIRE_ARGUMENT(oper);
    const auto lock = Unwrap(oper)->graph().Lock();
    return FillBuffer(Unwrap(oper)->def(), output);
  });
}

int TF_OperationNumInputs(TF_Operation* oper) {
  return Read(oper, 0, [](const Node& node) { return node.num_inputs(); });
}

int TF_OperationNumOutputs(TF_Operation* oper) {
  return Read(oper, 0, [](const Node& node) { return node.num_outputs(); });
}

TF_DataType TF_OperationInputType(TF_Input input) {
  return NumberOf(
      Read(input, ValueType(), [&](const Node& node) { return node.input_type(input.index); }));
}

TF_DataType TF_OperationOutputType(TF_Output output) {
  return NumberOf(
      Read(output, ValueType(), [&](const Node& node) { return node.output_type(output.index); }));
}

int TF_OperationInputListLength(TF_Operation* oper, const char* arg_name, TF_Status* status) {
  return ListLength(oper, &OpSchema::inputs, arg_name, status);
}

int TF_OperationOutputListLength(TF_Operation* oper, const char* arg_name, TF_Status* status) {
  return ListLength(oper, &OpSchema::outputs, arg_name, status);
}

TF_Output TF_OperationInput(TF_Input input) {
  return Wrap(
      Read(input, Output{nullptr, -1}, [&](const Node& node) { return node.input(input.index); }));
}

void TF_OperationAllInputs(TF_Operation* oper, TF_Output* inputs, int capacity) {
  Read(oper, 0, [&](const Node& node) { return WrapInto(node.inputs(), inputs, capacity); });
}

int TF_OperationOutputNumConsumers(TF_Output output) {
  return TF_OperationOutputConsumers(output, nullptr, 0);
}

int TF_OperationOutputConsumers(TF_Output output, TF_Input* consumers, int capacity) {
  return Read(output, 0, [&](const Node& node) {
    return WrapInto(node.consumers(output.index), consumers, capacity);
  });
}

int TF_OperationNumControlInputs(TF_Operation* oper) {
  return TF_OperationGetControlInputs(oper, nullptr, 0);
}

int TF_OperationGetControlInputs(TF_Operation* oper, TF_Operation** inputs, int capacity) {
  return Read(oper, 0,
              [&](const Node& node) { return WrapInto(node.control_inputs(), inputs, capacity); });
}

int TF_OperationNumControlOutputs(TF_Operation* oper) {
  return TF_OperationGetControlOutputs(oper, nullptr, 0);
}

int TF_OperationGetControlOutputs(TF_Operation* oper, TF_Operation** outputs, int capacity) {
  return Read(oper, 0, [&](const Node& node) {
    return WrapInto(node.control_outputs(), outputs, capacity);
  });
}

}  // extern "C"
}  // namespace eagerd

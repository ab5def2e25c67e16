#include "client/session/origins.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "client/session/function_edits.h"
#include "runtime/core/tensor_encoding.h"
#include "runtime/core/variant_encoding.h"

namespace eagerd {
namespace {

constexpr int kMostSteps = 1 << 18;
constexpr size_t kMostScopes = 1 << 12;

using Args = google::protobuf::RepeatedPtrField<tf::OpDef::ArgDef>;

// Nothing if there is no such argument, or if a list hides its place.
std::optional<int> PositionOf(std::string_view name, const Args& args) {
  for (int i = 0; i < args.size(); ++i) {
    if (!args[i].number_attr().empty() || !args[i].type_list_attr().empty()) break;
    if (args[i].name() == name) return i;
  }
  return std::nullopt;
}

bool IsPartitionedCall(const tf::NodeDef& node) {
  return node.op() == "PartitionedCall" || node.op() == "StatefulPartitionedCall";
}

// Of "node:output:index", among all the node's outputs if it is a call or has one list of them.
std::optional<int> OutputIndexOf(std::string_view reference, const tf::NodeDef& node,
                                 const FunctionLibrary& library) {
  const size_t first = reference.find(':');
  const size_t last = reference.rfind(':');
  int index = 0;
  if (first == last || !absl::SimpleAtoi(ToAbsl(reference.substr(last + 1)), &index) || index < 0)
    return std::nullopt;
  const std::shared_ptr<const Function> function = library.Find(node.op());
  if (function == nullptr) return index;
  return PositionOf(reference.substr(first + 1, last - first - 1),
                    function->def.signature().output_arg());
}

}  // namespace

CallScope::CallScope(const tf::FunctionDef& function, const CallScope* caller,
                     const tf::NodeDef* call)
    : function(function), caller(caller), call(call) {
  for (const tf::NodeDef& node : function.node_def()) nodes.emplace(node.name(), &node);
}

const Function* CalleeOf(const tf::NodeDef& node, const FunctionLibrary& library) {
  if (!IsPartitionedCall(node)) return library.Find(node.op()).get();
  const auto callee = node.attr().find("f");
  return callee == node.attr().end() ? nullptr : library.Find(callee->second.func().name()).get();
}

Tensor ConstantStrings(const tf::NodeDef& node, int64_t count) {
  const auto value = node.attr().find("value");
  if (node.op() != "Const" || value == node.attr().end()) return {};
  const tf::TensorProto& proto = value->second.tensor();
  // A few bytes can claim any shape, so that is checked before they are decoded.
  const StatusOr<Shape> shape = TensorShapeOf(proto);
  if (proto.dtype() != tf::DT_STRING || !shape.ok() || shape->num_elements() != count) return {};
  return TensorFromProto(proto, HeapAllocator()).value_or(Tensor());
}

Tensor FedStrings(TensorHandle& feed, int64_t count) {
  if (feed.dtype() != DType::kString) return {};
  Tensor strings = feed.Resolve().value_or(Tensor());
  return strings.valid() && strings.num_elements() == count ? strings : Tensor();
}

std::optional<Origin> OriginFinder::Find(const CallScope& scope, std::string_view reference) {
  steps_left_ = kMostSteps;
  return Follow({&scope, reference}, /*through_variables=*/true);
}

std::optional<Origin> OriginFinder::Follow(Value value, bool through_variables) {
  while (steps_left_-- > 0 && !value.reference.starts_with('^')) {
    const CallScope& scope = *value.scope;
    const std::string_view producer = ProducerOf(value.reference);
    const auto node = scope.nodes.find(ToAbsl(producer));
    if (node == scope.nodes.end()) {
      const std::optional<int> position =
          PositionOf(producer, scope.function.signature().input_arg());
      if (!position) break;
      if (scope.caller == nullptr) return Origin{&scope, nullptr, *position};
      if (*position >= scope.call->input_size()) break;
      value = {scope.caller, scope.call->input(*position)};
      continue;
    }
    const std::optional<int> index = OutputIndexOf(value.reference, *node->second, library_);
    if (!index) break;
    const Origin output = {&scope, node->second, *index};
    const std::optional<Value> source = SourceOf(output, through_variables);
    if (!source) return output;
    value = *source;
  }
  return std::nullopt;
}

std::optional<OriginFinder::Value> OriginFinder::SourceOf(const Origin& output,
                                                          bool through_variables) {
  const tf::NodeDef& node = *output.node;
  if (const Function* callee = CalleeOf(node, library_)) {
    const Args& results = callee->def.signature().output_arg();
    if (output.index >= results.size() || entered_.size() >= kMostScopes) return std::nullopt;
    const std::string& result = results[output.index].name();
    const auto source = callee->def.ret().find(result);
    if (source == callee->def.ret().end() || !PositionOf(result, results)) return std::nullopt;
    return Value{&entered_.emplace_back(callee->def, output.scope, &node), source->second};
  }
  if (output.index >= node.input_size()) return std::nullopt;
  const Value input = {output.scope, node.input(output.index)};
  const std::string& op = node.op();
  if (op == "Identity" || op == "IdentityN" || op == "PlaceholderWithDefault") return input;
  return op == "ReadVariableOp" && through_variables ? AssignedTo(input) : std::nullopt;
}

// This is how tf.saved_model.save passes the path of an asset.
std::optional<OriginFinder::Value> OriginFinder::AssignedTo(Value handle) {
  const std::optional<Origin> variable = Follow(handle, /*through_variables=*/false);
  if (!variable) return std::nullopt;
  std::optional<Value> assigned;
  for (const tf::NodeDef& node : variable->scope->function.node_def()) {
    if (steps_left_-- <= 0) return std::nullopt;
    if (node.op() != "AssignVariableOp" || node.input_size() < 2 ||
        Follow({variable->scope, node.input(0)}, /*through_variables=*/false) != variable) {
      continue;
    }
    if (assigned) return std::nullopt;
    assigned = {variable->scope, node.input(1)};
  }
  return assigned;
}

}  // namespace eagerd

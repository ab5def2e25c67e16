#include "client/graph/constant_evaluation.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "client/context.h"
#include "client/execute.h"
#include "client/graph/static_shapes.h"
#include "client/graph/to_function.h"
#include "runtime/core/tensor_encoding.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

constexpr char kFunctionName[] = "constant_value";

// How to get the value: it is at hand, or it is the result of a call.
struct Recipe {
  Tensor value;
  tf::FunctionDef function;
  std::vector<Tensor> arguments;
};

bool IsPure(const Node& node) {
  constexpr std::string_view kVarying[] = {
      "Placeholder", "PlaceholderWithDefault", "Merge", "Enter", "Exit", "Switch"};
  const OpSchema* schema = OpRegistry::Global().Find(node.op());
  return schema != nullptr && schema->shape_function != nullptr && !schema->is_stateful &&
         std::ranges::count(kVarying, node.op()) == 0;
}

StatusOr<std::optional<Recipe>> FindRecipe(Graph& graph, Output output) {
  const auto lock = graph.Lock();
  EAGERD_RETURN_IF_ERROR(graph.Check(output));
  if (!kValueTypes.contains(output.dtype())) return std::nullopt;
  Recipe recipe;
  if (output.node->op() == "Const" && output.node->FindAttr("value")->has_tensor()) {
    StatusOr<Tensor> value =
        TensorFromProto(output.node->FindAttr("value")->tensor(), HeapAllocator());
    if (!value.ok()) return AtNode(value.status(), output.node->def());
    if (value->dtype() != output.dtype()) return std::nullopt;
    recipe.value = *std::move(value);
    return recipe;
  }

  // What is already known, such as the shape of a placeholder, becomes an argument.
  FunctionSpec spec = {.name = kFunctionName, .outputs = {output}, .drops_outside_controls = true};
  std::vector<const Node*> body;
  absl::flat_hash_set<const Node*> in_body;
  absl::flat_hash_set<Output> seen = {output};
  for (std::vector<Output> unread = {output}; !unread.empty();) {
    const Output next = unread.back();
    unread.pop_back();
    if (const Tensor known = graph.shapes().Of(next).ToTensor(next.dtype()); known.valid()) {
      spec.inputs.push_back(next);
      recipe.arguments.push_back(known);
      continue;
    }
    if (!IsPure(*next.node)) return std::nullopt;
    if (!in_body.insert(next.node).second) continue;
    body.push_back(next.node);
    for (const Output input : next.node->inputs()) {
      if (seen.insert(input).second) unread.push_back(input);
    }
  }
  if (body.empty()) {
    EAGERD_ASSIGN_OR_RETURN(recipe.value, recipe.arguments[0].Clone());
    return recipe;
  }
  EAGERD_ASSIGN_OR_RETURN(recipe.function, NodesToFunction(spec, body));
  for (tf::NodeDef& node : *recipe.function.mutable_node_def()) node.clear_device();
  return recipe;
}

StatusOr<Tensor> Call(const std::shared_ptr<Context>& context, const Recipe& recipe) {
  EAGERD_RETURN_IF_ERROR(context->AddFunction(recipe.function));
  Operation call(context);
  EAGERD_RETURN_IF_ERROR(call.Reset(kFunctionName));
  for (const Tensor& argument : recipe.arguments) call.AddInput(*TensorHandle::OnHost(argument));
  EAGERD_ASSIGN_OR_RETURN(const Handles results, Execute(call, 1));
  return results[0]->Resolve();
}

}  // namespace

StatusOr<std::optional<Tensor>> EvaluateConstant(Graph& graph, Output output) {
  EAGERD_ASSIGN_OR_RETURN(const std::optional<Recipe> recipe, FindRecipe(graph, output));
  if (!recipe) return std::nullopt;
  if (recipe->value.valid()) return recipe->value;
  const std::shared_ptr<Context> context = Context::Create({});
  EAGERD_RETURN_IF_ERROR(context->cluster().status());
  const StatusOr<Tensor> value = Call(context, *recipe);
  if (value.ok()) return *value;
  const bool is_workers_fault = absl::IsUnavailable(value.status()) ||
                                absl::IsAborted(value.status()) ||
                                absl::IsResourceExhausted(value.status());
  if (is_workers_fault) return value.status();
  return std::nullopt;
}

}  // namespace eagerd

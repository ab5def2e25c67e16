#include "client/graph/while_loop.h"

#include "absl/cleanup/cleanup.h"
#include "client/graph/node_builder.h"
#include "client/graph/to_function.h"

namespace eagerd {
namespace {

// While would take any tensor that is not empty for true, and so never end.
StatusOr<Output> RequireBoolScalar(Graph& graph, Output condition) {
  if (condition.dtype() != DType::kBool) {
    return InvalidArgument("the condition is ", NameOf(condition.dtype()), ", not bool");
  }
  const PartialShape shape = graph.ShapeOf(condition);
  if (!shape.Matches(Shape())) {
    return InvalidArgument("the condition has shape ", shape.ToString(), ", and is no scalar");
  }
  if (shape.dims) return condition;
  AttrMap attrs;
  attrs.Set("shape", PartialShape{Dims()});
  EAGERD_ASSIGN_OR_RETURN(Node * checked,
                          AddOp(graph, "EnsureShape", "condition_is_scalar", {condition}, attrs));
  return checked->output(0);
}

// Adds the part's function to `library`, with all that it calls. It is named after its content,
// since loops of one name may meet in one graph when they are nested or imported.
StatusOr<FunctionRef> AddFunction(const LoopPart& part, const std::string& name,
                                  tf::FunctionDefLibrary& library) {
  EAGERD_ASSIGN_OR_RETURN(tf::FunctionDef def,
                          StepToFunction(*part.graph, name, part.variables, part.results, {}));
  for (const Function* callee : part.graph->library().CalledBy(def)) {
    *library.add_function() = callee->def;
  }
  AppendHashToName(def);
  FunctionRef function = {def.signature().name()};
  *library.add_function() = std::move(def);
  return function;
}

}  // namespace

StatusOr<LoopPart> StartLoopPart(Graph& graph, const std::string& name,
                                 absl::Span<const DType> types) {
  LoopPart part = {&graph};
  for (const DType dtype : types) {
    AttrMap attrs;
    attrs.Set("dtype", dtype);
    EAGERD_ASSIGN_OR_RETURN(
        Node * node,
        AddOp(graph, "Placeholder", Cat(name, "_input", part.variables.size()), {}, attrs));
    part.variables.push_back(node->output(0));
  }
  return part;
}

StatusOr<std::vector<Output>> AddWhileLoop(Graph& graph, const std::string& name,
                                           absl::Span<const Output> inputs, LoopPart condition,
                                           const LoopPart& body) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (body.results[i].dtype() == inputs[i].dtype()) continue;
    return InvalidArgument("variable ", i, " starts as ", NameOf(inputs[i].dtype()),
                           ", but the body gives ", NameOf(body.results[i].dtype()));
  }
  EAGERD_ASSIGN_OR_RETURN(condition.results[0],
                          RequireBoolScalar(*condition.graph, condition.results[0]));
  tf::FunctionDefLibrary library;
  EAGERD_ASSIGN_OR_RETURN(const FunctionRef test, AddFunction(condition, "while_cond", library));
  EAGERD_ASSIGN_OR_RETURN(const FunctionRef step, AddFunction(body, "while_body", library));
  AttrMap attrs;
  attrs.Set("cond", test);
  attrs.Set("body", step);

  const std::string scope = name.empty() ? "" : name + "/";
  absl::Cleanup undo = [&graph, first = graph.num_nodes()] { graph.RemoveNodesFrom(first); };
  EAGERD_ASSIGN_OR_RETURN(Node * loop, AddOp(graph, "While", scope + "While", inputs, attrs));
  std::vector<Output> outputs;
  for (int i = 0; i < loop->num_outputs(); ++i) {
    // Programs fetch the results by the names that TensorFlow gives them.
    EAGERD_ASSIGN_OR_RETURN(Node * exit,
                            AddOp(graph, "Identity", scope + "Exit", {loop->output(i)}));
    outputs.push_back(exit->output(0));
  }
  EAGERD_RETURN_IF_ERROR(graph.library().Add(std::move(library)));
  std::move(undo).Cancel();
  return outputs;
}

}  // namespace eagerd

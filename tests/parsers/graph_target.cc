// The client's import of a GraphDef, which runs the shape functions on what is partly unknown.
#include "inputs.pb.h"
#include "tensorflow/c/c_api.h"
#include "tests/parsers/programs.h"
#include "tests/parsers/target.h"

namespace eagerd::parsers {
namespace {

template <typename T>
std::unique_ptr<T, void (*)(T*)> Own(T* object, void (*destroy)(T*)) {
  return {object, destroy};
}

Status RunGraph(const GraphFile& input) {
  const std::string bytes = input.graph().SerializeAsString();
  const auto buffer = Own(TF_NewBufferFromString(bytes.data(), bytes.size()), TF_DeleteBuffer);
  const auto options = Own(TF_NewImportGraphDefOptions(), TF_DeleteImportGraphDefOptions);
  const auto graph = Own(TF_NewGraph(), TF_DeleteGraph);
  const auto status = Own(TF_NewStatus(), TF_DeleteStatus);
  TF_GraphImportGraphDef(graph.get(), buffer.get(), options.get(), status.get());
  if (TF_GetCode(status.get()) == TF_OK) {
    TF_GraphToGraphDef(graph.get(), Own(TF_NewBuffer(), TF_DeleteBuffer).get(), status.get());
  } else {
    size_t position = 0;
    Require(TF_GraphNextOperation(graph.get(), &position) == nullptr,
            "a failed import leaves the graph as it was");
  }
  return RequireNotInternal(
      {static_cast<absl::StatusCode>(TF_GetCode(status.get())), TF_Message(status.get())});
}

// Returns the node's name.
std::string AddSource(const Tensor& tensor, bool is_placeholder, tf::GraphDef& graph) {
  tf::NodeDef& node = *graph.add_node();
  node.set_name(Cat("value", graph.node_size()));
  node.set_op(is_placeholder ? "Placeholder" : "Const");
  auto& attrs = *node.mutable_attr();
  attrs["dtype"].set_type(static_cast<tf::DataType>(tensor.dtype()));
  if (is_placeholder) {
    *attrs["shape"].mutable_shape() = Listed(tensor).tensor_shape();
  } else {
    *attrs["value"].mutable_tensor() = Listed(tensor);
  }
  return node.name();
}

Inputs GraphSeeds() {
  Inputs seeds;
  for (const Program& program : Programs()) {
    GraphFile seed;
    tf::GraphDef& graph = *seed.mutable_graph();
    for (const Program::OpCall& call : program.calls) {
      tf::NodeDef node = call.node;
      for (const Program::Input& input : call.inputs) {
        const bool is_placeholder = (seeds.size() + node.input_size()) % 2 == 0;
        node.add_input(input.tensor.valid()
                           ? AddSource(input.tensor, is_placeholder, graph)
                           : Cat(program.calls.at(input.call).node.name(), ":", input.output));
      }
      *graph.add_node() = std::move(node);
    }
    for (const tf::FunctionDef& function : program.functions)
      *graph.mutable_library()->add_function() = function;
    seeds.push_back(seed.SerializeAsString());
  }
  return seeds;
}

const Registration kGraph("graph", {Parsed<GraphFile, RunGraph>, "GraphFile", GraphSeeds});

}  // namespace
}  // namespace eagerd::parsers

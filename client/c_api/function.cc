// Functions, and the graphs that hold them or become them.
#include "absl/container/flat_hash_set.h"
#include "client/c_api/graph_objects.h"
#include "client/c_api/objects.h"
#include "client/graph/to_function.h"

namespace eagerd {
namespace {

// Null stands for no names.
StatusOr<std::vector<std::string>> NamesArgument(const char* const* names, int count) {
  std::vector<std::string> list;
  for (int i = 0; names != nullptr && i < count; ++i) {
    EAGERD_REQUIRE_ARGUMENT(names[i]);
    list.emplace_back(names[i]);
  }
  return list;
}

StatusOr<std::vector<Output>> ValuesArgument(const Graph& graph, const TF_Output* values,
                                             int count) {
  EAGERD_ASSIGN_OR_RETURN(std::vector<Output> outputs, UnwrapAll(graph, values, count));
  for (const Output output : outputs) {
    if (output.node->output_type(output.index).is_ref) {
      return InvalidArgument("'", output.ToString(), "' is a reference variable, which a function ",
                             "can neither take nor return");
    }
  }
  return outputs;
}

StatusOr<std::vector<const Node*>> AllButInputs(const Graph& graph,
                                                const std::vector<Output>& inputs) {
  absl::flat_hash_set<const Node*> left_out;
  for (const Output input : inputs) {
    if (input.node->num_outputs() != 1) {
      return InvalidArgument("with num_opers -1 the node of an input must have one output, but '",
                             input.node->name(), "' has ", input.node->num_outputs());
    }
    left_out.insert(input.node);
  }
  std::vector<const Node*> body;
  for (int id = 0; id < graph.num_nodes(); ++id) {
    if (!left_out.contains(graph.node(id))) body.push_back(graph.node(id));
  }
  return body;
}

}  // namespace

extern "C" {

TF_Function* TF_FunctionImportFunctionDef(const void* proto, size_t length, TF_Status* status) {
  return GuardPointer<TF_Function>(status, [&]() -> StatusOr<TF_Function*> {
    auto function = std::make_unique<TF_Function>();
    EAGERD_RETURN_IF_ERROR(ParseMessage(proto, length, "FunctionDef", function->def));
    return function.release();
  });
}

void TF_FunctionToFunctionDef(TF_Function* function, TF_Buffer* output, TF_Status* status) {
  Guard(status, [&] {
    EAGERD_REQUIRE_ARGUMENT(function);
    return FillBuffer(function->def, output);
  });
}

const char* TF_FunctionName(TF_Function* function) {
  return function != nullptr ? function->def.signature().name().c_str() : nullptr;
}

void TF_DeleteFunction(TF_Function* function) { delete function; }

void TF_FunctionSetAttrValueProto(TF_Function* function, const char* attr_name, const void* proto,
                                  size_t length, TF_Status* status) {
  Guard(status, [&] {
    EAGERD_REQUIRE_ARGUMENT(function);
    EAGERD_REQUIRE_ARGUMENT(attr_name);
    EAGERD_RETURN_IF_ERROR(RequireUtf8("an attribute's name", attr_name));
    tf::AttrValue value;
    EAGERD_RETURN_IF_ERROR(ParseMessage(proto, length, "AttrValue", value));
    (*function->def.mutable_attr())[attr_name] = std::move(value);
    return OkStatus();
  });
}

void TF_FunctionGetAttrValueProto(TF_Function* function, const char* attr_name, TF_Buffer* output,
                                  TF_Status* status) {
  Guard(status, [&] {
    EAGERD_REQUIRE_ARGUMENT(function);
    EAGERD_REQUIRE_ARGUMENT(attr_name);
    const auto found = function->def.attr().find(attr_name);
    if (found != function->def.attr().end()) return FillBuffer(found->second, output);
    return InvalidArgument("function '", TF_FunctionName(function), "' has no attribute '",
                           attr_name, "'");
  });
}

TF_Function* TF_GraphToFunction(const TF_Graph* graph, const char* name, unsigned char append_hash,
                                int num_opers, const TF_Operation* const* opers, int num_inputs,
                                const TF_Output* inputs, int num_outputs, const TF_Output* outputs,
                                const char* const* output_names, const TF_FunctionOptions* options,
                                const char* description, TF_Status* status) {
  return TF_GraphToFunctionWithControlOutputs(
      graph, name, append_hash, num_opers, opers, num_inputs, inputs, num_outputs, outputs,
      output_names, 0, nullptr, nullptr, options, description, status);
}

TF_Function* TF_GraphToFunctionWithControlOutputs(
    const TF_Graph* graph, const char* name, unsigned char append_hash, int num_opers,
    const TF_Operation* const* opers, int num_inputs, const TF_Output* inputs, int num_outputs,
    const TF_Output* outputs, const char* const* output_names, int num_control_outputs,
    const TF_Operation* const* control_outputs, const char* const* control_output_names,
    const TF_FunctionOptions* /*options*/, const char* description, TF_Status* status) {
  return GuardPointer<TF_Function>(status, [&]() -> StatusOr<TF_Function*> {
    EAGERD_REQUIRE_ARGUMENT(graph);
    EAGERD_REQUIRE_ARGUMENT(name);
    const auto lock = graph->Lock();
    FunctionSpec spec = {.name = name,
                         .description = description != nullptr ? description : "",
                         .appends_hash_to_name = append_hash != 0};
    EAGERD_ASSIGN_OR_RETURN(spec.inputs, ValuesArgument(*graph, inputs, num_inputs));
    EAGERD_ASSIGN_OR_RETURN(spec.outputs, ValuesArgument(*graph, outputs, num_outputs));
    EAGERD_ASSIGN_OR_RETURN(spec.output_names, NamesArgument(output_names, num_outputs));
    EAGERD_ASSIGN_OR_RETURN(spec.control_outputs,
                            UnwrapAll(*graph, control_outputs, num_control_outputs));
    EAGERD_ASSIGN_OR_RETURN(spec.control_output_names,
                            NamesArgument(control_output_names, num_control_outputs));
    EAGERD_ASSIGN_OR_RETURN(const auto body, num_opers == -1 ? AllButInputs(*graph, spec.inputs)
                                                             : UnwrapAll(*graph, opers, num_opers));
    EAGERD_ASSIGN_OR_RETURN(tf::FunctionDef def, NodesToFunction(spec, body));
    return new TF_Function{std::move(def)};
  });
}

void TF_GraphCopyFunction(TF_Graph* graph, const TF_Function* function, const TF_Function* gradient,
                          TF_Status* status) {
  GuardGraph(graph, status, [&] {
    EAGERD_REQUIRE_ARGUMENT(function);
    tf::FunctionDefLibrary library;
    *library.add_function() = function->def;
    if (gradient != nullptr) {
      *library.add_function() = gradient->def;
      tf::GradientDef& link = *library.add_gradient();
      link.set_function_name(function->def.signature().name());
      link.set_gradient_func(gradient->def.signature().name());
    }
    return graph->library().Add(std::move(library));
  });
}

int TF_GraphNumFunctions(TF_Graph* graph) {
  if (graph == nullptr) return 0;
  const auto lock = graph->Lock();
  return std::ssize(graph->library().functions());
}

int TF_GraphGetFunctions(TF_Graph* graph, TF_Function** functions, int capacity,
                         TF_Status* status) {
  return Guard(status, 0, [&]() -> StatusOr<int> {
    EAGERD_REQUIRE_ARGUMENT(graph);
    EAGERD_ASSIGN_OR_RETURN(const auto room, ArrayArgument(functions, capacity));
    const auto lock = graph->Lock();
    std::vector<std::unique_ptr<TF_Function>> copies;
    for (const auto& [name, function] : graph->library().functions()) {
      if (copies.size() == room.size()) break;
      copies.push_back(std::make_unique<TF_Function>(TF_Function{function->def}));
    }
    for (size_t i = 0; i < copies.size(); ++i) room[i] = copies[i].release();
    return static_cast<int>(copies.size());
  });
}

}  // extern "C"
}  // namespace eagerd

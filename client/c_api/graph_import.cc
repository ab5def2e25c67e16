#include "client/c_api/graph_objects.h"
#include "client/graph/import.h"

struct TF_ImportGraphDefOptions {
  eagerd::ImportOptions options;
  eagerd::Status error;  // Of a setter, for the import to report.
};

struct TF_ImportGraphDefResults {
  std::vector<TF_Output> outputs;
  std::vector<TF_Operation*> opers;
  std::vector<eagerd::TensorName> missing;
  std::vector<const char*> missing_names;
  std::vector<int> missing_indices;
};

namespace eagerd {
namespace {

template <typename Setter>
void SetOption(TF_ImportGraphDefOptions* options, const char* text, Setter set) noexcept {
  if (options == nullptr) return;
  try {
    if (text != nullptr) return set(options->options);
    options->error.Update(InvalidArgument("a string in the import's options is NULL"));
  } catch (...) {
    options->error.Update(CurrentException());
  }
}

StatusOr<ImportResults> Import(TF_Graph* graph, const TF_Buffer* graph_def,
                               const TF_ImportGraphDefOptions* options) {
  EAGERD_REQUIRE_ARGUMENT(graph);
  EAGERD_REQUIRE_ARGUMENT(graph_def);
  EAGERD_REQUIRE_ARGUMENT(options);
  EAGERD_RETURN_IF_ERROR(options->error);
  tf::GraphDef def;
  EAGERD_RETURN_IF_ERROR(ParseMessage(graph_def->data, graph_def->length, "GraphDef", def));
  const auto lock = graph->Lock();
  return ImportGraph(*graph, std::move(def), options->options);
}

// Gives an array that `results` owns.
template <typename T>
void Give(TF_ImportGraphDefResults* results, std::vector<T> TF_ImportGraphDefResults::*field,
          int* count, T** values) {
  if (count != nullptr) *count = results != nullptr ? std::ssize(results->*field) : 0;
  if (values != nullptr) *values = results != nullptr ? (results->*field).data() : nullptr;
}

}  // namespace

extern "C" {

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions() {
  return new (std::nothrow) TF_ImportGraphDefOptions;
}

void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options) { delete options; }

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix) {
  SetOption(options, prefix, [&](ImportOptions& set) { set.prefix = prefix; });
}

void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* options,
                                              const char* device) {
  SetOption(options, device, [&](ImportOptions& set) { set.default_device = device; });
}

void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions* options,
                                              unsigned char uniquify) {
  if (options != nullptr) options->options.uniquify_names = uniquify != 0;
}

void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions* options,
                                               unsigned char uniquify) {
  if (options != nullptr) options->options.uniquify_prefix = uniquify != 0;
}

void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* options, const char* name,
                                             int index, TF_Output replacement) {
  SetOption(options, name, [&](ImportOptions& set) {
    set.input_map[{name, index}] = Unwrap(replacement);
  });
}

void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions* options,
                                                    const char* name, TF_Operation* replacement) {
  TF_ImportGraphDefOptionsAddInputMapping(options, name, TensorName::kControl,
                                          {replacement, TensorName::kControl});
}

void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions* options,
                                                  TF_Operation* oper) {
  SetOption(options, "",
            [&](ImportOptions& set) { set.control_dependencies.push_back(Unwrap(oper)); });
}

void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions* options, const char* name,
                                             int index) {
  SetOption(options, name, [&](ImportOptions& set) {
    set.return_outputs.push_back({name, index});
  });
}

int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions* options) {
  return options != nullptr ? std::ssize(options->options.return_outputs) : 0;
}

void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions* options,
                                                const char* name) {
  SetOption(options, name, [&](ImportOptions& set) { set.return_nodes.emplace_back(name); });
}

int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions* options) {
  return options != nullptr ? std::ssize(options->options.return_nodes) : 0;
}

void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults* results, int* count,
                                           TF_Output** outputs) {
  Give(results, &TF_ImportGraphDefResults::outputs, count, outputs);
}

void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults* results, int* count,
                                              TF_Operation*** opers) {
  Give(results, &TF_ImportGraphDefResults::opers, count, opers);
}

void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults* results,
                                                        int* count, const char*** names,
                                                        int** indices) {
  Give(results, &TF_ImportGraphDefResults::missing_names, count, names);
  Give(results, &TF_ImportGraphDefResults::missing_indices, count, indices);
}

void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults* results) { delete results; }

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def,
                            const TF_ImportGraphDefOptions* options, TF_Status* status) {
  Guard(status, [&] { return Import(graph, graph_def, options).status(); });
}

TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResults(TF_Graph* graph,
                                                            const TF_Buffer* graph_def,
                                                            const TF_ImportGraphDefOptions* options,
                                                            TF_Status* status) {
  using Results = TF_ImportGraphDefResults;
  return GuardPointer<Results>(status, [&]() -> StatusOr<Results*> {
    EAGERD_ASSIGN_OR_RETURN(ImportResults imported, Import(graph, graph_def, options));
    auto results = std::make_unique<Results>();
    for (const Output output : imported.outputs) results->outputs.push_back(Wrap(output));
    for (Node* node : imported.nodes) results->opers.push_back(Wrap(node));
    results->missing = std::move(imported.missing_mappings);
    for (const TensorName& name : results->missing) {
      results->missing_names.push_back(name.node.c_str());
      results->missing_indices.push_back(name.index);
    }
    return results.release();
  });
}

void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph, const TF_Buffer* graph_def,
                                             const TF_ImportGraphDefOptions* options,
                                             TF_Output* outputs, int num_outputs,
                                             TF_Status* status) {
  Guard(status, [&]() -> Status {
    EAGERD_ASSIGN_OR_RETURN(const auto room, ArrayArgument(outputs, num_outputs));
    if (const int wanted = TF_ImportGraphDefOptionsNumReturnOutputs(options);
        wanted != num_outputs) {
      return InvalidArgument("the options ask for ", wanted, " outputs, not ", num_outputs);
    }
    EAGERD_ASSIGN_OR_RETURN(const ImportResults imported, Import(graph, graph_def, options));
    for (size_t i = 0; i < room.size(); ++i) room[i] = Wrap(imported.outputs[i]);
    return OkStatus();
  });
}

}  // extern "C"
}  // namespace eagerd

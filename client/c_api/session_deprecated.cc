// The sessions that came before TF_Session. They own their graph, and name tensors by strings.
#include "client/c_api/session_objects.h"
#include "client/graph/import.h"
#include "client/reach.h"

struct TF_DeprecatedSession : TF_Session {};

namespace eagerd {
namespace {

// The new nodes may take inputs from the old ones.
Status Extend(Graph& graph, tf::GraphDef def) {
  ImportOptions options;
  for (const tf::NodeDef& node : def.node()) {
    for (const std::string& input : node.input()) {
      const TensorName name = TensorName::Parse(input);
      if (Node* source = graph.Find(name.node)) options.input_map[name] = {source, name.index};
    }
  }
  return ImportGraph(graph, std::move(def), options).status();
}

template <typename T, typename Finder>
Status FindAll(const char** names, int count, Finder find, std::vector<T>& found) {
  EAGERD_ASSIGN_OR_RETURN(const auto listed, ArrayArgument(names, count));
  for (const char* name : listed) {
    EAGERD_REQUIRE_ARGUMENT(name);
    EAGERD_ASSIGN_OR_RETURN(found.emplace_back(), find(name));
  }
  return OkStatus();
}

}  // namespace

extern "C" {

TF_DeprecatedSession* TF_NewDeprecatedSession(const TF_SessionOptions* options, TF_Status* status) {
  return GuardPointer<TF_DeprecatedSession>(status, [&]() -> StatusOr<TF_DeprecatedSession*> {
    EAGERD_REQUIRE_ARGUMENT(options);
    EAGERD_ASSIGN_OR_RETURN(std::unique_ptr<GraphSession> session,
                            GraphSession::Open(std::make_shared<Graph>(), options->options));
    return new TF_DeprecatedSession{{std::move(session)}};
  });
}

void TF_CloseDeprecatedSession(TF_DeprecatedSession* session, TF_Status* status) {
  TF_CloseSession(session, status);
}

void TF_DeleteDeprecatedSession(TF_DeprecatedSession* session, TF_Status* status) {
  delete session;
  Report(OkStatus(), status);
}

TF_DeviceList* TF_DeprecatedSessionListDevices(TF_DeprecatedSession* session, TF_Status* status) {
  return TF_SessionListDevices(session, status);
}

void TF_ExtendGraph(TF_DeprecatedSession* session, const void* proto, size_t length,
                    TF_Status* status) {
  Guard(status, [&] {
    EAGERD_REQUIRE_ARGUMENT(session);
    tf::GraphDef def;
    EAGERD_RETURN_IF_ERROR(ParseMessage(proto, length, "GraphDef", def));
    Graph& graph = session->session->graph();
    const auto lock = graph.Lock();
    return Extend(graph, std::move(def));
  });
}

void TF_Run(TF_DeprecatedSession* session, const TF_Buffer* run_options, const char** input_names,
            TF_Tensor** inputs, int num_inputs, const char** output_names, TF_Tensor** outputs,
            int num_outputs, const char** target_names, int num_targets, TF_Buffer* run_metadata,
            TF_Status* status) {
  Guard(status, [&]() -> Status {
    EAGERD_ASSIGN_OR_RETURN(const auto results, ClearedResults(outputs, num_outputs));
    EAGERD_REQUIRE_ARGUMENT(session);
    EAGERD_RETURN_IF_ERROR(CheckNotCutOff());
    const Graph& graph = session->session->graph();
    const auto output = [&](const char* name) -> StatusOr<Output> {
      const StatusOr<Output> found = graph.FindOutput(name);
      return found.ok() ? found : InvalidArgument(found.status().message());
    };
    const auto target = [&](const char* name) -> StatusOr<const Node*> {
      if (const Node* node = graph.Find(TensorName::Parse(name).node)) return node;
      return NotFound("the graph has no node '", name, "'");
    };
    StepSpec spec;
    {
      const auto lock = graph.Lock();
      EAGERD_RETURN_IF_ERROR(FindAll(input_names, num_inputs, output, spec.feeds));
      EAGERD_RETURN_IF_ERROR(FindAll(output_names, num_outputs, output, spec.fetches));
      EAGERD_RETURN_IF_ERROR(FindAll(target_names, num_targets, target, spec.targets));
    }
    return RunSession(*session->session, spec, inputs, results, run_options, run_metadata);
  });
}

}  // extern "C"
}  // namespace eagerd

#include <algorithm>

#include "client/c_api/session_objects.h"
#include "client/reach.h"
#include "client/saved_model/loader.h"

namespace eagerd {
namespace {

using TensorPtr = std::unique_ptr<TF_Tensor>;

StatusOr<tf::RunOptions> ParseRunOptions(const TF_Buffer* buffer) {
  tf::RunOptions options;
  if (buffer != nullptr)
    EAGERD_RETURN_IF_ERROR(ParseMessage(buffer->data, buffer->length, "RunOptions", options));
  return options;
}

}  // namespace

StatusOr<absl::Span<TF_Tensor*>> ClearedResults(TF_Tensor** values, int count) {
  EAGERD_ASSIGN_OR_RETURN(const absl::Span<TF_Tensor*> results, ArrayArgument(values, count));
  std::ranges::fill(results, nullptr);
  return results;
}

Status RunSession(GraphSession& session, const StepSpec& spec, TF_Tensor* const* values,
                  absl::Span<TF_Tensor*> results, const TF_Buffer* run_options,
                  TF_Buffer* run_metadata) {
  EAGERD_ASSIGN_OR_RETURN(const tf::RunOptions options, ParseRunOptions(run_options));
  if (run_metadata != nullptr) EAGERD_RETURN_IF_ERROR(RequireEmpty(run_metadata));
  EAGERD_ASSIGN_OR_RETURN(const auto given, ArrayArgument(values, std::ssize(spec.feeds)));
  HandleList feeds;
  for (size_t i = 0; i < given.size(); ++i) {
    StatusOr<HandlePtr> feed =
        given[i] != nullptr ? HandleOf(*given[i]) : InvalidArgument("its tensor is NULL");
    if (!feed.ok()) return Annotate(feed.status(), Cat("feed ", i));
    feeds.push_back(*std::move(feed));
  }

  tf::RunMetadata metadata;
  EAGERD_ASSIGN_OR_RETURN(
      const HandleList fetched,
      session.Run(spec, feeds, options, run_metadata != nullptr ? &metadata : nullptr));
  std::vector<TensorPtr> exported(fetched.size());
  for (size_t i = 0; i < fetched.size(); ++i) {
    EAGERD_ASSIGN_OR_RETURN(TF_Tensor* const tensor, ResolveHandle(*fetched[i]));
    exported[i].reset(tensor);
  }
  if (run_metadata != nullptr) EAGERD_RETURN_IF_ERROR(FillBuffer(metadata, run_metadata));
  for (size_t i = 0; i < exported.size(); ++i) results[i] = exported[i].release();
  return OkStatus();
}

extern "C" {

TF_SessionOptions* TF_NewSessionOptions() { return new (std::nothrow) TF_SessionOptions; }

void TF_DeleteSessionOptions(TF_SessionOptions* options) { delete options; }

void TF_SetTarget(TF_SessionOptions* options, const char* target) {
  if (options != nullptr)
    GuardQuietly([&] { options->options.target = target != nullptr ? target : ""; });
}

void TF_SetConfig(TF_SessionOptions* options, const void* proto, size_t length, TF_Status* status) {
  Guard(status, [&] {
    EAGERD_REQUIRE_ARGUMENT(options);
    tf::ConfigProto config;
    tf::SessionConfig session_config;
    EAGERD_RETURN_IF_ERROR(ParseMessage(proto, length, "ConfigProto", config));
    EAGERD_RETURN_IF_ERROR(ParseMessage(proto, length, "ConfigProto", session_config));
    options->options.config = std::move(config);
    options->options.timeout_ms = session_config.operation_timeout_in_ms();
    return OkStatus();
  });
}

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status) {
  return GuardPointer<TF_Session>(status, [&]() -> StatusOr<TF_Session*> {
    EAGERD_REQUIRE_ARGUMENT(graph);
    EAGERD_REQUIRE_ARGUMENT(options);
    EAGERD_ASSIGN_OR_RETURN(std::unique_ptr<GraphSession> session,
                            GraphSession::Open(graph->shared_from_this(), options->options));
    return new TF_Session{std::move(session)};
  });
}

TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options,
                                         const TF_Buffer* run_options, const char* export_dir,
                                         const char* const* tags, int num_tags, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status) {
  return GuardPointer<TF_Session>(status, [&]() -> StatusOr<TF_Session*> {
    EAGERD_REQUIRE_ARGUMENT(options);
    EAGERD_REQUIRE_ARGUMENT(export_dir);
    EAGERD_REQUIRE_ARGUMENT(graph);
    EAGERD_ASSIGN_OR_RETURN(const tf::RunOptions parsed, ParseRunOptions(run_options));
    if (meta_graph_def != nullptr) EAGERD_RETURN_IF_ERROR(RequireEmpty(meta_graph_def));
    EAGERD_ASSIGN_OR_RETURN(const auto listed, ArrayArgument(tags, num_tags));
    std::set<std::string> wanted;
    for (const char* tag : listed) {
      EAGERD_REQUIRE_ARGUMENT(tag);
      wanted.insert(tag);
    }

    EAGERD_ASSIGN_OR_RETURN(
        LoadedModel model,
        LoadSavedModel(export_dir, wanted, graph->shared_from_this(), options->options, parsed));
    if (meta_graph_def != nullptr) {
      const std::unique_ptr<TF_Buffer> copy(
          TF_NewBufferFromString(model.meta_graph_def.data(), model.meta_graph_def.size()));
      if (copy == nullptr) return ResourceExhausted("there is no memory for the MetaGraphDef");
      *meta_graph_def = *copy;
    }
    return new TF_Session{std::move(model.session)};
  });
}

void TF_CloseSession(TF_Session* session, TF_Status* status) {
  Guard(status, [&] {
    EAGERD_REQUIRE_ARGUMENT(session);
    EAGERD_RETURN_IF_ERROR(CheckNotCutOff());
    session->session->Close();
    return OkStatus();
  });
}

void TF_DeleteSession(TF_Session* session, TF_Status* status) {
  delete session;
  Report(OkStatus(), status);
}

void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* inputs,
                   TF_Tensor* const* input_values, int num_inputs, const TF_Output* outputs,
                   TF_Tensor** output_values, int num_outputs, const TF_Operation* const* targets,
                   int num_targets, TF_Buffer* run_metadata, TF_Status* status) {
  Guard(status, [&]() -> Status {
    EAGERD_ASSIGN_OR_RETURN(const auto results, ClearedResults(output_values, num_outputs));
    EAGERD_REQUIRE_ARGUMENT(session);
    EAGERD_RETURN_IF_ERROR(CheckNotCutOff());
    StepSpec spec;
    {
      const Graph& graph = session->session->graph();
      const auto lock = graph.Lock();
      EAGERD_ASSIGN_OR_RETURN(spec.feeds, UnwrapAll(graph, inputs, num_inputs));
      EAGERD_ASSIGN_OR_RETURN(spec.fetches, UnwrapAll(graph, outputs, num_outputs));
      EAGERD_ASSIGN_OR_RETURN(spec.targets, UnwrapAll(graph, targets, num_targets));
    }
    return RunSession(*session->session, spec, input_values, results, run_options, run_metadata);
  });
}

// A session reads its graph when it builds a step, so there is nothing to bring up to date.
void TF_ExtendSession(TF_Session* session, TF_Status* status) {
  Guard(status, [&] {
    EAGERD_REQUIRE_ARGUMENT(session);
    return OkStatus();
  });
}

TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status) {
  return GuardPointer<TF_DeviceList>(status, [&]() -> StatusOr<TF_DeviceList*> {
    EAGERD_REQUIRE_ARGUMENT(session);
    return NewDeviceList(session->session->cluster());
  });
}

}  // extern "C"
}  // namespace eagerd

// What the C functions of both kinds of session share.
#pragma once

#include "client/c_api/graph_objects.h"
#include "client/c_api/objects.h"
#include "client/session/graph_session.h"

struct TF_SessionOptions {
  eagerd::GraphSessionOptions options;
};

struct TF_Session {
  std::unique_ptr<eagerd::GraphSession> session;
};

namespace eagerd {

// The caller's array for a run's results, with every element set to NULL.
StatusOr<absl::Span<TF_Tensor*>> ClearedResults(TF_Tensor** values, int count);

// `values` has one for each feed, and `results` for each fetch. The buffers may be null.
Status RunSession(GraphSession& session, const StepSpec& spec, TF_Tensor* const* values,
                  absl::Span<TF_Tensor*> results, const TF_Buffer* run_options,
                  TF_Buffer* run_metadata);

}  // namespace eagerd

// Loads a SavedModel from the program's machine into a session.
#pragma once

#include <set>
#include <string>

#include "client/session/graph_session.h"

namespace eagerd {

struct LoadedModel {
  std::unique_ptr<GraphSession> session;
  std::string meta_graph_def;  // As the file has it.
};

// Fills `graph`, which must be empty and is so again after a failure. Takes its lock itself.
StatusOr<LoadedModel> LoadSavedModel(const std::string& folder, const std::set<std::string>& tags,
                                     const std::shared_ptr<Graph>& graph,
                                     GraphSessionOptions options,
                                     const tf::RunOptions& run_options);

}  // namespace eagerd

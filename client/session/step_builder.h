// Turns a set of feeds, fetches and targets into a function on the worker.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "client/graph/graph.h"
#include "client/session/save_paths.h"
#include "client/session/stash.h"

namespace eagerd {

// They must have passed Graph::Check.
struct StepSpec {
  std::vector<Output> feeds;
  std::vector<Output> fetches;
  std::vector<const Node*> targets;
};

// One step is built at a time. Thread-safe.
class StepBuilder {
 public:
  struct Step {
    std::shared_ptr<const RemoteFunction> function;
    // Set if it holds what files had when it was built. It is then good for one run, after which
    // this must go: it frees their tensors, and lets the next such step be built.
    std::shared_ptr<void> files;
    std::string excuse;  // Why a file is left to the worker, if one is.
    std::vector<SavePath> saves;
    bool has_transfers = false;
  };

  // `model_folder` is as FileOps takes it.
  StepBuilder(std::shared_ptr<const Cluster> cluster, std::string model_folder);

  // Takes the graph's lock itself.
  StatusOr<Step> Build(const Graph& graph, const StepSpec& spec, absl::Span<const HandlePtr> feeds);

 private:
  // These need mutex_.
  StatusOr<tf::FunctionDef> Extract(const Graph& graph, const StepSpec& spec);
  Status Adapt(std::string_view scope, tf::FunctionDef& function);
  Status AddCallees(absl::Span<const Function* const> callees);

  StatusOr<Step> BuildWithFiles(const tf::FunctionDef& def, const FunctionLibrary& library,
                                absl::Span<const HandlePtr> feeds);

  const std::shared_ptr<const Cluster> cluster_;
  const RemoteFunction::Site site_;
  const std::string model_folder_;

  std::mutex mutex_;         // Guards these three.
  FunctionLibrary library_;  // The graph's functions that the worker has, as it has them.
  Stash constants_;
  int64_t revision_ = 0;  // Of the graph that the constants came from.

  std::mutex files_mutex_;  // Held by Step::files.
  Stash files_;
};

}  // namespace eagerd

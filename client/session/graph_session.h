// What a TF_Session is: a graph, and a session on the worker that runs it.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "client/cancellation_manager.h"
#include "client/session/step_builder.h"
#include "eagerd/tf/session.pb.h"

namespace eagerd {

struct GraphSessionOptions {
  std::string target;  // Empty for the default worker.
  tf::ConfigProto config;
  int64_t timeout_ms = 0;    // Of a run that sets none. 0 for no limit.
  std::string model_folder;  // Absolute. The graph may read the client's files under it.
};

// Thread-safe, but the worker takes one run at a time. No method needs the graph's lock.
class GraphSession {
 public:
  static StatusOr<std::unique_ptr<GraphSession>> Open(std::shared_ptr<Graph> graph,
                                                      const GraphSessionOptions& options);
  ~GraphSession();

  Graph& graph() const { return *graph_; }
  const Cluster& cluster() const { return *cluster_; }
  // The program's side of host transfers.
  const std::shared_ptr<Host>& host() const { return host_; }

  // Takes a value for each feed, and gives one for each fetch: in host memory, unless it is a
  // resource. `metadata` gets the timings if `options` asks for a trace.
  StatusOr<HandleList> Run(const StepSpec& spec, absl::Span<const HandlePtr> feeds,
                           const tf::RunOptions& options = {}, tf::RunMetadata* metadata = nullptr);
  // Cancels the runs that are under way, and makes later ones fail.
  void Close();

 private:
  class Running;
  struct CachedStep {
    StepBuilder::Step step;
    uint64_t last_use;
  };
  using StepCache = absl::flat_hash_map<std::vector<int64_t>, CachedStep>;

  GraphSession(std::shared_ptr<Graph> graph, std::shared_ptr<const Cluster> cluster,
               const GraphSessionOptions& options);

  // Checks the feeds' types too.
  StatusOr<std::vector<int64_t>> KeyOf(const StepSpec& spec, absl::Span<const HandlePtr> feeds);
  StatusOr<StepBuilder::Step> StepFor(const StepSpec& spec, absl::Span<const HandlePtr> feeds);
  StatusOr<HandleList> Call(const StepBuilder::Step& step, absl::Span<const HandlePtr> feeds,
                            uint64_t cancel_token, tf::RunMetadata* trace);

  const std::shared_ptr<Graph> graph_;
  const std::shared_ptr<const Cluster> cluster_;
  const int64_t timeout_ms_;
  const std::shared_ptr<Host> host_;
  StepBuilder builder_;
  std::mutex trace_mutex_;  // Held to queue a call, so that none comes into another's trace.

  std::mutex mutex_;  // Guards the rest. Never held while waiting.
  StepCache steps_;
  uint64_t uses_ = 0;
  std::set<std::shared_ptr<CancellationManager>> runs_;
  bool is_closed_ = false;
};

}  // namespace eagerd

// What a TFE_Context is: a cluster, the functions given to it, and each thread's settings.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "client/executor.h"
#include "client/op_plan.h"
#include "runtime/ops/function_library.h"

namespace eagerd {

struct ContextOptions {
  bool async = false;
  CopyPolicy policy = CopyPolicy::kSilent;
  tf::ConfigProto config;
  Credentials credentials = Credentials::FromEnvironment();
};

struct ConnectOptions {
  int keep_alive_secs = 0;
  std::optional<absl::Duration> patience;  // For each worker to answer.
};

// Thread-safe.
class Context : public std::enable_shared_from_this<Context> {
 public:
  struct ThreadSettings {
    CopyPolicy policy;
    std::shared_ptr<Executor> executor;
  };

  // Connects to nothing yet, since a ServerDef may follow.
  static std::shared_ptr<Context> Create(const ContextOptions& options);
  explicit Context(const ContextOptions& options);

  // On failure the context keeps its old cluster. Handles on the old one stay valid either way.
  Status SetServerDef(const tf::ServerDef& def, const ConnectOptions& connect);
  // The same, but the tasks that stay keep their sessions.
  Status UpdateServerDef(const tf::ServerDef& def, const ConnectOptions& connect);
  StatusOr<bool> CheckAlive(const DeviceName& task);
  // Connects to the default worker if there is no cluster yet.
  StatusOr<std::shared_ptr<const Cluster>> cluster();

  // The calling thread's. Valid until that thread next changes its settings in any context.
  const ThreadSettings& thread_settings() const;
  void SetThreadPolicy(CopyPolicy policy);
  void SetThreadExecutor(std::shared_ptr<Executor> executor);

  Status AddFunction(const tf::FunctionDef& def);
  Status RemoveFunction(std::string_view name);
  bool HasFunction(std::string_view name);
  StatusOr<std::shared_ptr<const OpSchema>> FindSchema(std::string_view name);

  StatusOr<std::shared_ptr<const OpPlan>> Plan(const Operation& operation);
  void ClearCaches();

  // Waits for every worker, and returns the first failure since the last call.
  Status Synchronize();
  // Waits for every worker, and leaves their failures for a later wait.
  void Drain();
  // As Synchronize, but also takes the error that this thread's executor has kept.
  Status AsyncWait();

  // Steps nest. The end of the outermost one sends the ops that are queued.
  void StartStep() { ++open_steps_; }
  void EndStep();

  // The program's side of host transfers.
  const std::shared_ptr<Host>& host() const { return host_; }

  void SetTracing(bool enabled);
  StatusOr<tf::RunMetadata> TakeRunMetadata();

 private:
  using WeakWorkers = std::set<std::weak_ptr<RemoteWorker>, std::owner_less<>>;

  StatusOr<Cluster::Options> ClusterOptions(const tf::ServerDef& def,
                                            const ConnectOptions& connect) const;
  StatusOr<std::shared_ptr<const Cluster>> ClusterOfServerDef();

  // These need mutex_. A worker that they find lost shows at the next wait.
  Status ConnectIfNeeded();
  // Leaves the old cluster in `cluster`, since closing that waits for its workers.
  void Adopt(std::shared_ptr<const Cluster>& cluster);
  void Dismiss(const std::shared_ptr<RemoteWorker>& worker);
  void Broadcast(const v1::Command& command);

  // The cluster's, and any others that variables have drawn this context's ops to.
  Workers UsedWorkers();
  ThreadSettings& OwnThreadSettings();

  const tf::ConfigProto config_;
  const Credentials credentials_;
  const ThreadSettings default_settings_;
  const std::shared_ptr<Host> host_;
  std::atomic<int> open_steps_ = 0;

  std::mutex server_def_mutex_;  // Held through a change of ServerDef. Taken before mutex_.
  std::mutex mutex_;
  std::shared_ptr<const Cluster> cluster_;
  bool has_server_def_ = false;
  WeakWorkers used_workers_;
  WeakWorkers dismissed_workers_;  // Those that an update has removed or replaced.
  FunctionLibrary functions_;
  OpPlanCache plans_;
  std::string plan_key_;  // Scratch space.
  bool tracing_ = false;
};

}  // namespace eagerd

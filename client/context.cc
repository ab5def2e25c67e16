#include "client/context.h"

#include <cstdio>

#include "client/host/host.h"
#include "client/host/transfer_users.h"
#include "client/per_thread.h"
#include "client/reach.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

struct ThreadEntry {
  const Context* context;
  std::weak_ptr<const Context> liveness;  // Tells `context` from a new one at the same address.
  Context::ThreadSettings settings;
};

// The contexts in which this thread has settings of its own.
std::vector<ThreadEntry>& ThreadEntries() { return PerThread<std::vector<ThreadEntry>>(); }

Context::ThreadSettings* FindThreadSettings(const Context* context) {
  for (ThreadEntry& entry : ThreadEntries()) {
    if (entry.context == context && !entry.liveness.expired()) return &entry.settings;
  }
  return nullptr;
}

v1::Command AddFunctionCommand(const tf::FunctionDef& def) {
  v1::Command command;
  *command.mutable_add_function() = def;
  return command;
}

v1::Command RemoveFunctionCommand(std::string_view name) {
  v1::Command command;
  command.set_remove_function(std::string(name));
  return command;
}

v1::Command TracingCommand(bool enabled) {
  v1::Command command;
  command.set_set_tracing(enabled);
  return command;
}

}  // namespace

std::shared_ptr<Context> Context::Create(const ContextOptions& options) {
  auto context = std::make_shared<Context>(options);
  context->default_settings_.executor->Attach(context);
  return context;
}

Context::Context(const ContextOptions& options)
    : config_(options.config),
      credentials_(options.credentials),
      default_settings_{options.policy, std::make_shared<Executor>(options.async, 0)},
      host_(std::make_shared<Host>()) {}

StatusOr<Cluster::Options> Context::ClusterOptions(const tf::ServerDef& def,
                                                   const ConnectOptions& connect) const {
  EAGERD_RETURN_IF_ERROR(CheckNotCutOff());
  StatusOr<ClusterSpec> spec = ClusterSpec::FromServerDef(def);
  if (!spec.ok()) return Annotate(spec.status(), "ServerDef");
  Cluster::Options options = {*std::move(spec), std::max(connect.keep_alive_secs, 0), config_,
                              connect.patience};
  options.credentials = credentials_;
  if (def.default_session_config().allow_soft_placement())
    options.config.set_allow_soft_placement(true);
  return options;
}

Status Context::SetServerDef(const tf::ServerDef& def, const ConnectOptions& connect) {
  EAGERD_ASSIGN_OR_RETURN(const Cluster::Options options, ClusterOptions(def, connect));
  const std::lock_guard changing(server_def_mutex_);
  EAGERD_ASSIGN_OR_RETURN(std::shared_ptr<const Cluster> cluster, Cluster::Connect(options));
  const std::lock_guard lock(mutex_);
  Adopt(cluster);
  has_server_def_ = true;
  return OkStatus();
}

Status Context::UpdateServerDef(const tf::ServerDef& def, const ConnectOptions& connect) {
  EAGERD_ASSIGN_OR_RETURN(const Cluster::Options options, ClusterOptions(def, connect));
  const std::lock_guard changing(server_def_mutex_);
  EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<const Cluster> old, ClusterOfServerDef());
  EAGERD_ASSIGN_OR_RETURN(std::shared_ptr<const Cluster> cluster, old->Updated(options));
  const std::lock_guard lock(mutex_);
  for (const std::shared_ptr<RemoteWorker>& worker : old->workers()) {
    if (!cluster->Has(*worker)) Dismiss(worker);
  }
  Adopt(cluster);
  return OkStatus();
}

StatusOr<bool> Context::CheckAlive(const DeviceName& task) {
  EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<const Cluster> cluster, ClusterOfServerDef());
  return cluster->CheckAlive(task);
}

StatusOr<std::shared_ptr<const Cluster>> Context::ClusterOfServerDef() {
  EAGERD_RETURN_IF_ERROR(CheckNotCutOff());
  const std::lock_guard lock(mutex_);
  if (has_server_def_) return cluster_;
  return InvalidArgument("the context has no ServerDef: call TFE_ContextSetServerDef first");
}

StatusOr<std::shared_ptr<const Cluster>> Context::cluster() {
  EAGERD_RETURN_IF_ERROR(CheckNotCutOff());
  const std::lock_guard lock(mutex_);
  EAGERD_RETURN_IF_ERROR(ConnectIfNeeded());
  return cluster_;
}

Status Context::ConnectIfNeeded() {
  if (cluster_ != nullptr) return OkStatus();
  EAGERD_ASSIGN_OR_RETURN(std::shared_ptr<const Cluster> cluster,
                          Cluster::Connect({.config = config_, .credentials = credentials_}));
  Adopt(cluster);
  return OkStatus();
}

void Context::Adopt(std::shared_ptr<const Cluster>& cluster) {
  for (const std::shared_ptr<RemoteWorker>& worker : cluster->workers()) {
    if (cluster_ != nullptr && cluster_->Has(*worker)) continue;
    dismissed_workers_.erase(worker);
    functions_.ForEach([&](const Function& function) {
      worker->Enqueue(AddFunctionCommand(function.def)).IgnoreError();
    });
    if (tracing_) worker->Enqueue(TracingCommand(true)).IgnoreError();
  }
  plans_.Clear();
  used_workers_.insert(cluster->workers().begin(), cluster->workers().end());
  cluster_.swap(cluster);
}

// It may come back, and is then given all functions again.
void Context::Dismiss(const std::shared_ptr<RemoteWorker>& worker) {
  functions_.ForEach([&](const Function& function) {
    worker->Enqueue(RemoveFunctionCommand(function.def.signature().name())).IgnoreError();
  });
  if (tracing_) worker->Enqueue(TracingCommand(false)).IgnoreError();
  used_workers_.erase(worker);
  std::erase_if(dismissed_workers_, [](const auto& dismissed) { return dismissed.expired(); });
  dismissed_workers_.insert(worker);
}

void Context::Broadcast(const v1::Command& command) {
  if (cluster_ == nullptr) return;
  for (const std::shared_ptr<RemoteWorker>& worker : cluster_->workers())
    worker->Enqueue(command).IgnoreError();
}

Workers Context::UsedWorkers() {
  Workers workers;
  const std::lock_guard lock(mutex_);
  std::erase_if(used_workers_, [](const auto& used) { return used.expired(); });
  for (const std::weak_ptr<RemoteWorker>& used : used_workers_) {
    if (std::shared_ptr<RemoteWorker> worker = used.lock()) workers.push_back(std::move(worker));
  }
  return workers;
}

const Context::ThreadSettings& Context::thread_settings() const {
  const ThreadSettings* own = FindThreadSettings(this);
  return own != nullptr ? *own : default_settings_;
}

Context::ThreadSettings& Context::OwnThreadSettings() {
  if (ThreadSettings* own = FindThreadSettings(this)) return *own;
  std::erase_if(ThreadEntries(), [](const ThreadEntry& entry) { return entry.liveness.expired(); });
  return ThreadEntries()
      .emplace_back(ThreadEntry{this, weak_from_this(), default_settings_})
      .settings;
}

void Context::SetThreadPolicy(CopyPolicy policy) { OwnThreadSettings().policy = policy; }

void Context::SetThreadExecutor(std::shared_ptr<Executor> executor) {
  if (IsCutOff()) return;
  if (executor == nullptr) executor = default_settings_.executor;
  executor->Attach(shared_from_this());
  OwnThreadSettings().executor = std::move(executor);
}

// Workers hold one reference to each function, however many the program does.
Status Context::AddFunction(const tf::FunctionDef& def) {
  EAGERD_RETURN_IF_ERROR(CheckNotCutOff());
  const v1::Command command = AddFunctionCommand(def);
  EAGERD_RETURN_IF_ERROR(
      Annotate(CheckDeliverable(command), Cat("function '", def.signature().name(), "'")));
  const std::lock_guard lock(mutex_);
  const bool is_new = functions_.Find(def.signature().name()) == nullptr;
  EAGERD_RETURN_IF_ERROR(functions_.Add(def, HeapAllocator()));
  if (!is_new) return OkStatus();
  Broadcast(command);
  // Its callers may have been planned without it.
  if (const std::string& name = def.signature().name(); MayRunTransfers({name}, functions_))
    plans_.DropCallsOf(functions_.WithCallers(name));
  return OkStatus();
}

Status Context::RemoveFunction(std::string_view name) {
  EAGERD_RETURN_IF_ERROR(CheckNotCutOff());
  const std::lock_guard lock(mutex_);
  EAGERD_RETURN_IF_ERROR(functions_.Remove(name));
  if (functions_.Find(name) != nullptr) return OkStatus();
  plans_.DropCallsOf(functions_.WithCallers(name));  // The others keep their random sequences.
  Broadcast(RemoveFunctionCommand(name));
  return OkStatus();
}

bool Context::HasFunction(std::string_view name) {
  if (IsCutOff()) return false;
  const std::lock_guard lock(mutex_);
  return functions_.Find(name) != nullptr;
}

StatusOr<std::shared_ptr<const OpSchema>> Context::FindSchema(std::string_view name) {
  EAGERD_RETURN_IF_ERROR(CheckNotCutOff());
  if (std::shared_ptr<const OpSchema> schema = FunctionLibrary::FindBuiltin(name)) return schema;
  const std::lock_guard lock(mutex_);
  return functions_.FindSchema(name);
}

StatusOr<std::shared_ptr<const OpPlan>> Context::Plan(const Operation& operation) {
  EAGERD_RETURN_IF_ERROR(CheckNotCutOff());
  const std::lock_guard lock(mutex_);
  plan_key_.clear();
  operation.AppendKey(plan_key_);
  if (std::shared_ptr<const OpPlan> plan = plans_.Find(plan_key_)) return plan;

  EAGERD_RETURN_IF_ERROR(ConnectIfNeeded());
  StatusOr<std::shared_ptr<const OpPlan>> made = OpPlan::Create(*cluster_, functions_, operation);
  if (!made.ok() &&
      MayRunTransfers(NamesIn(operation.schema()->name, operation.attrs()), functions_)) {
    host_->NoteFailure(made.status());
  }
  EAGERD_ASSIGN_OR_RETURN(std::shared_ptr<const OpPlan> plan, std::move(made));
  if (config_.log_device_placement()) {
    std::fprintf(stderr, "eagerd: %s runs on %s\n", plan->op().name().c_str(),
                 plan->placement().device->full_name.c_str());
  }
  // Waits ignore such a worker, and only its handles may keep its session open.
  if (dismissed_workers_.contains(plan->worker())) return plan;
  used_workers_.insert(plan->worker());
  plans_.Insert(plan_key_, plan);
  return plan;
}

void Context::ClearCaches() {
  if (IsCutOff()) return;
  const std::lock_guard lock(mutex_);
  plans_.Clear();
}

Status Context::Synchronize() {
  EAGERD_RETURN_IF_ERROR(CheckNotCutOff());
  Status status;
  for (const std::shared_ptr<RemoteWorker>& worker : UsedWorkers())
    status.Update(worker->Synchronize());
  return status;
}

void Context::Drain() {
  for (const std::shared_ptr<RemoteWorker>& worker : UsedWorkers()) worker->Drain().IgnoreError();
}

Status Context::AsyncWait() {
  Status status = thread_settings().executor->TakeError();
  status.Update(Synchronize());
  return status;
}

void Context::EndStep() {
  if (IsCutOff()) return;
  int open = open_steps_;
  while (open > 0 && !open_steps_.compare_exchange_weak(open, open - 1)) {
  }
  if (open != 1) return;
  // A lost worker shows at the next wait.
  for (const std::shared_ptr<RemoteWorker>& worker : UsedWorkers()) worker->Flush().IgnoreError();
}

void Context::SetTracing(bool enabled) {
  if (IsCutOff()) return;
  const std::lock_guard lock(mutex_);
  tracing_ = enabled;
  Broadcast(TracingCommand(enabled));
}

StatusOr<tf::RunMetadata> Context::TakeRunMetadata() {
  EAGERD_RETURN_IF_ERROR(CheckNotCutOff());
  v1::Command command;
  command.mutable_take_trace();
  tf::RunMetadata metadata;
  for (const std::shared_ptr<RemoteWorker>& worker : UsedWorkers()) {
    EAGERD_ASSIGN_OR_RETURN(const v1::Reply reply, worker->Call(command));
    if (reply.trace().dev_stats_size() > 0) metadata.mutable_step_stats()->MergeFrom(reply.trace());
  }
  return metadata;
}

}  // namespace eagerd

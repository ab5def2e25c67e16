#include "client/session/graph_session.h"

#include <algorithm>
#include <condition_variable>
#include <thread>

#include "client/host/host.h"

namespace eagerd {
namespace {

constexpr size_t kMostCachedSteps = 256;
// A longer wait would overflow the clock.
constexpr std::chrono::milliseconds kLongestTimeout = std::chrono::hours(24 * 365);

Status Closed() { return Cancelled("the session has been closed"); }

Status SetTracing(RemoteWorker& worker, bool enabled) {
  v1::Command command;
  command.set_set_tracing(enabled);
  return worker.Enqueue(command);
}

}  // namespace

// One run, which Close or its time limit can cancel.
class GraphSession::Running {
 public:
  explicit Running(GraphSession& session) : session_(session) {}
  Running(const Running&) = delete;
  ~Running() {
    const std::lock_guard lock(session_.mutex_);
    session_.runs_.erase(cancellation_);
  }

  Status Begin() {
    const std::lock_guard lock(session_.mutex_);
    if (session_.is_closed_) return Closed();
    session_.runs_.insert(cancellation_);
    return OkStatus();
  }

  // Returns the token for the call. As in TensorFlow, building the step does not count as time.
  StatusOr<uint64_t> Arm(std::chrono::milliseconds timeout) {
    StatusOr<uint64_t> token = cancellation_->Enlist(*session_.cluster_->workers().front());
    if (!token.ok()) return Closed();
    timeout_ = std::min(timeout, kLongestTimeout);
    if (timeout_.count() > 0)
      timer_ = std::jthread([this](const std::stop_token& stop) { Watch(stop); });
    return token;
  }

  Status Explain(const Status& failure) const {
    if (!absl::IsCancelled(failure)) return failure;
    if (has_timed_out_)
      return absl::DeadlineExceededError(Cat("the run took over ", timeout_.count(), " ms"));
    return cancellation_->is_cancelling() || cancellation_->is_cancelled() ? Closed() : failure;
  }

 private:
  void Watch(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, timeout_, [] { return false; });
    if (stop.stop_requested()) return;
    has_timed_out_ = true;
    CatchExceptions([this] {
      cancellation_->Cancel();
      return OkStatus();
    }).IgnoreError();
  }

  GraphSession& session_;
  const std::shared_ptr<CancellationManager> cancellation_ =
      std::make_shared<CancellationManager>();
  std::chrono::milliseconds timeout_{0};
  std::atomic<bool> has_timed_out_ = false;
  std::jthread timer_;  // Last, since it uses the rest.
};

StatusOr<std::unique_ptr<GraphSession>> GraphSession::Open(std::shared_ptr<Graph> graph,
                                                           const GraphSessionOptions& options) {
  Cluster::Options connect = {.config = options.config};
  connect.config.set_allow_soft_placement(true);
  if (!options.target.empty()) {
    StatusOr<Address> target = Address::Parse(options.target);
    if (!target.ok()) return NotFound("the session's target: ", target.status().message());
    connect.target = *std::move(target);
  }
  EAGERD_ASSIGN_OR_RETURN(std::shared_ptr<const Cluster> cluster, Cluster::Connect(connect));
  return std::unique_ptr<GraphSession>(
      new GraphSession(std::move(graph), std::move(cluster), options));
}

GraphSession::GraphSession(std::shared_ptr<Graph> graph, std::shared_ptr<const Cluster> cluster,
                           const GraphSessionOptions& options)
    : graph_(std::move(graph)),
      cluster_(std::move(cluster)),
      timeout_ms_(options.timeout_ms),
      host_(std::make_shared<Host>()),
      builder_(cluster_, options.model_folder) {}

GraphSession::~GraphSession() {
  CatchExceptions([this] {
    host_->Close(Closed());
    return OkStatus();
  }).IgnoreError();
}

StatusOr<HandleList> GraphSession::Run(const StepSpec& spec, absl::Span<const HandlePtr> feeds,
                                       const tf::RunOptions& options, tf::RunMetadata* metadata) {
  Running running(*this);
  EAGERD_RETURN_IF_ERROR(running.Begin());
  EAGERD_ASSIGN_OR_RETURN(const StepBuilder::Step step, StepFor(spec, feeds));
  EAGERD_ASSIGN_OR_RETURN(
      const uint64_t token,
      running.Arm(std::chrono::milliseconds(options.timeout_in_ms() > 0 ? options.timeout_in_ms()
                                                                        : timeout_ms_)));
  const OlderCheckpoints older(step.saves, feeds);
  StatusOr<HandleList> results =
      Call(step, feeds, token, options.trace_level() > 0 ? metadata : nullptr);
  if (results.ok()) {
    EAGERD_RETURN_IF_ERROR(older.RequireReplaced());
    return results;
  }
  Status failure = running.Explain(results.status());
  if (step.has_transfers) host_->NoteFailure(failure);
  if (step.excuse.empty()) return failure;
  return Status(failure.code(), Cat(failure.message(), " (reading was left to the worker, since ",
                                    step.excuse, ")"));
}

void GraphSession::Close() {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  const std::set<std::shared_ptr<CancellationManager>> runs = runs_;
  lock.unlock();
  for (const std::shared_ptr<CancellationManager>& run : runs) run->Cancel();
  host_->Close(Closed());
}

StatusOr<std::vector<int64_t>> GraphSession::KeyOf(const StepSpec& spec,
                                                   absl::Span<const HandlePtr> feeds) {
  const auto lock = graph_->Lock();
  if (spec.fetches.empty() && spec.targets.empty())
    return InvalidArgument("a run needs something to fetch, or a target");
  if (feeds.size() != spec.feeds.size()) return InvalidArgument("each feed needs one value");
  for (size_t i = 0; i < feeds.size(); ++i) {
    if (feeds[i]->dtype() == spec.feeds[i].dtype()) continue;
    return InvalidArgument("'", spec.feeds[i].ToString(), "' is ", NameOf(spec.feeds[i].dtype()),
                           ", but is fed ", NameOf(feeds[i]->dtype()));
  }
  std::vector<int64_t> key = {graph_->revision(), std::ssize(spec.feeds), std::ssize(spec.fetches)};
  for (const std::vector<Output>* outputs : {&spec.feeds, &spec.fetches}) {
    for (const Output& output : *outputs) key.insert(key.end(), {output.node->id(), output.index});
  }
  for (const Node* target : spec.targets) key.push_back(target->id());
  return key;
}

StatusOr<StepBuilder::Step> GraphSession::StepFor(const StepSpec& spec,
                                                  absl::Span<const HandlePtr> feeds) {
  EAGERD_ASSIGN_OR_RETURN(std::vector<int64_t> key, KeyOf(spec, feeds));
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = steps_.find(key); found != steps_.end()) {
      found->second.last_use = ++uses_;
      return found->second.step;
    }
  }
  EAGERD_ASSIGN_OR_RETURN(StepBuilder::Step step, builder_.Build(*graph_, spec, feeds));
  if (step.files != nullptr) return step;

  StepCache::node_type evicted;  // Goes after the lock, since that tells the worker.
  const std::lock_guard lock(mutex_);
  if (steps_.size() >= kMostCachedSteps) {
    evicted = steps_.extract(std::min_element(
        steps_.begin(), steps_.end(),
        [](const auto& a, const auto& b) { return a.second.last_use < b.second.last_use; }));
  }
  // Another thread may have built it meanwhile.
  const auto entry = steps_.try_emplace(std::move(key), CachedStep{step, ++uses_}).first;
  return entry->second.step;
}

StatusOr<HandleList> GraphSession::Call(const StepBuilder::Step& step,
                                        absl::Span<const HandlePtr> feeds, uint64_t cancel_token,
                                        tf::RunMetadata* trace) {
  RemoteWorker& worker = *cluster_->workers().front();
  const RemoteFunction& function = *step.function;
  if (step.has_transfers) EAGERD_RETURN_IF_ERROR(worker.StartTransfers(host_));
  std::unique_lock lock(trace_mutex_);
  if (trace != nullptr) EAGERD_RETURN_IF_ERROR(SetTracing(worker, true));
  StatusOr<HandleList> started = function.Start(feeds, cancel_token);
  if (trace != nullptr) {
    v1::Command command;
    command.mutable_take_trace();
    EAGERD_ASSIGN_OR_RETURN(v1::Reply reply, worker.Call(command));
    trace->mutable_step_stats()->Swap(reply.mutable_trace());
    EAGERD_RETURN_IF_ERROR(SetTracing(worker, false));
  }
  lock.unlock();
  EAGERD_RETURN_IF_ERROR(started.status());
  return function.Finish(*std::move(started));
}

}  // namespace eagerd

// eagerd.v1.Monitor
#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "eagerd/v1/monitor.pb.h"
#include "runtime/core/version.h"
#include "server/context.h"
#include "server/monitoring/services.h"

namespace eagerd {
namespace {

// A client chooses its task's name.
constexpr size_t kMostTaskBytes = 100;

uint64_t SecondsSince(std::chrono::steady_clock::time_point start) {
  return (std::chrono::steady_clock::now() - start) / std::chrono::seconds(1);
}

// Counts a buffer once, however many handles and variables share it.
void CountHoldings(const Session& session, v1::WorkerStatus::Session& status) {
  absl::flat_hash_set<const Buffer*> seen;
  const auto count = [&](const Tensor& tensor) {
    if (tensor.valid() && seen.insert(tensor.buffer().get()).second)
      status.set_memory(status.memory() + tensor.buffer()->size());
  };
  std::vector<Tensor> variables;
  session.VisitHandles([&](const StatusOr<Tensor>& handle) {
    status.set_handles(status.handles() + 1);
    if (!handle.ok()) return;
    if (AsVariable(*handle) != nullptr) {
      variables.push_back(*handle);
    } else {
      count(*handle);
    }
  });
  // A kernel may hold a variable for long, and the session must not wait with us.
  for (const Tensor& handle : variables) {
    Variable& variable = *AsVariable(handle);
    const std::lock_guard lock(variable.mutex);
    count(variable.value);
  }
}

// Returns what the session has run.
OpTotals DescribeSession(const SessionRegistry::OpenSession& session,
                         v1::WorkerStatus::Session& status) {
  Context& context = *session.context;
  const DeviceName& task = context.options().task;
  status.set_number(context.number());
  status.set_client(session.origin.address);
  status.set_task(
      DeviceName{.job = task.job, .task = task.task}.ToString().substr(0, kMostTaskBytes));
  status.set_is_stock(session.origin.protocol == SessionRegistry::Protocol::kStock);
  status.set_is_pjrt(session.origin.protocol == SessionRegistry::Protocol::kPjrt);
  status.set_handles(context.other_holdings().handles);
  status.set_memory(context.other_holdings().bytes);
  status.set_age_secs(SecondsSince(session.origin.opened));
  CountHoldings(context.session(), status);
  OpTotals totals = context.statistics().Totals();
  const OpTotals::Op sum = totals.Sum();
  status.set_ops(sum.count);
  status.set_busy_nanos(sum.time.count());
  for (const auto& [code, count] : totals.failures)
    status.set_failed_ops(status.failed_ops() + count);
  return totals;
}

void ListBusiestFirst(const OpTotals& totals, v1::WorkerStatus& status) {
  std::vector<std::pair<std::string_view, OpTotals::Op>> ops(totals.ops.begin(), totals.ops.end());
  std::ranges::sort(ops, {}, [](const auto& op) { return std::pair(-op.second.time, op.first); });
  for (const auto& [name, op] : ops) {
    v1::WorkerStatus::Op& listed = *status.add_ops();
    listed.set_name(std::string(name));
    listed.set_count(op.count);
    listed.set_busy_nanos(op.time.count());
  }
}

}  // namespace

Status ServeWorkerStatus(Worker& worker, ServerCall& call) {
  v1::StatusRequest request;
  EAGERD_RETURN_IF_ERROR(call.ReceiveOnly(request));
  v1::WorkerStatus status;
  status.set_version(EAGERD_VERSION);
  status.set_uptime_secs(SecondsSince(worker.started()));
  status.set_is_draining(worker.sessions().is_draining());
  for (Device* device : worker.devices()) {
    v1::WorkerStatus::Device& listed = *status.add_devices();
    listed.set_name(Cat(device->info().type, ":", device->info().index));
    listed.set_memory_in_use(device->allocator().bytes_in_use());
    listed.set_memory_limit(device->allocator().byte_limit());
    listed.set_failure(std::string(device->Health().message()));
  }
  OpTotals totals;
  for (const SessionRegistry::OpenSession& session : worker.sessions().List()) {
    status.set_open_sessions(status.open_sessions() + 1);
    if (!call.is_worker() && session.context->identity() != call.identity()) continue;
    totals.Add(DescribeSession(session, *status.add_sessions()));
  }
  ListBusiestFirst(totals, status);
  return call.Respond(status);
}

}  // namespace eagerd

// Which workers a context has sessions on.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "client/remote_worker.h"

namespace eagerd {

// The default worker is EAGERD_TARGET, else the first other task of the ServerDef, else the private
// worker. One that is no task of the ServerDef serves as the program's own task. Several workers
// are told of each other, but not of the program, which is never dialled. Immutable.
class Roster {
 public:
  // `session` is for each worker, but for its task and its context. `tasks` lacks the program's.
  // A `target` takes the place of EAGERD_TARGET.
  static StatusOr<Roster> Open(std::vector<ClusterSpec::Task> tasks, RemoteWorker::Options session,
                               const std::optional<Address>& target);

  // The same context with other tasks. A task keeps its session if that still works at the same
  // address; a worker that serves as the program's own task stays. A failure changes nothing.
  StatusOr<Roster> Updated(std::vector<ClusterSpec::Task> tasks,
                           const RemoteWorker::Options& session) const;

  // The default worker first.
  const Workers& workers() const { return workers_; }
  bool Has(const RemoteWorker& worker) const;
  const TaskId& own_task() const { return session_.client_task; }

 private:
  // Takes what sessions it can from `candidates`, and opens the others.
  Status Connect(std::vector<ClusterSpec::Task> tasks, const Workers& candidates);
  Status Introduce(const Roster& previous);

  RemoteWorker::Options session_;
  Workers workers_;
  // Removed, but kept open by their handles. A worker has one session for each task of a context,
  // so a task that comes back takes its old one.
  std::vector<std::weak_ptr<RemoteWorker>> retired_;
  uint64_t views_ = 0;  // How often the workers have been told of each other.
};

}  // namespace eagerd

// What is worked out once for each distinct op, and the cache of it.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "client/operation.h"
#include "client/partners.h"
#include "client/placement.h"

namespace eagerd {

// An op that is bound, placed, and known to its worker by number. Immutable.
class OpPlan {
 public:
  static StatusOr<std::shared_ptr<const OpPlan>> Create(const Cluster& cluster,
                                                        const FunctionLibrary& functions,
                                                        const Operation& operation);

  OpPlan(const Operation& operation, BoundOp op, Placement placement, Workers named_tasks,
         uint64_t id, bool has_transfers = false);
  OpPlan(const OpPlan&) = delete;
  ~OpPlan() { worker()->ForgetOp(id_); }

  const BoundOp& op() const { return op_; }
  const Placement& placement() const { return placement_; }
  const std::shared_ptr<RemoteWorker>& worker() const { return placement_.device->worker; }
  // The other tasks that its functions name.
  const Workers& named_tasks() const { return named_tasks_; }
  // The worker's device to which inputs from elsewhere go.
  int input_device() const { return input_device_; }
  uint64_t id() const { return id_; }
  // Whether it may run a host transfer.
  bool has_transfers() const { return has_transfers_; }
  bool touches_variables() const { return op_.is_call() || resource_device_ != nullptr; }

 private:
  // The cache's keys hold these two addresses, so they must not be reused.
  std::shared_ptr<const OpSchema> schema_;
  DevicePtr resource_device_;
  BoundOp op_;
  Placement placement_;
  Workers named_tasks_;
  int input_device_;
  uint64_t id_;
  bool has_transfers_;
};

// Bounded. Not thread-safe.
class OpPlanCache {
 public:
  // Null if there is none.
  std::shared_ptr<const OpPlan> Find(const std::string& key) const;
  void Insert(const std::string& key, std::shared_ptr<const OpPlan> plan);
  void Clear();
  void DropCallsOf(const std::set<std::string>& functions);

 private:
  template <typename Predicate>
  void DropIf(Predicate should_drop);

  absl::flat_hash_map<std::string, std::shared_ptr<const OpPlan>> plans_;
  size_t key_bytes_ = 0;
};

}  // namespace eagerd

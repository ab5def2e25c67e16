// Which device a function's node asks for.
#pragma once

#include "runtime/exec/environment.h"
#include "runtime/ops/bound_op.h"

namespace eagerd {

struct Placement {
  bool is_local() const { return device != nullptr; }

  Device* device = nullptr;  // Null on another task, which chooses among its own devices.
  // What the program calls it. For another task's, that task with as much of a device as is known.
  DeviceName name;
  bool may_fall_back = false;  // To the CPU.
  // `_xla_compute_type` is "host", here or on a call around it. `name` is still what was asked for.
  bool computes_on_host = false;
};

// Resolves device names in one view of the cluster. The environment must outlive it.
class Placer {
 public:
  explicit Placer(const Environment& environment)
      : environment_(environment), peers_(environment.peers()) {}

  // What `requested` leaves open is taken from `caller`.
  StatusOr<Placement> Place(std::string_view requested, const Placement& caller) const;
  // The place of a value that lies on `device` of another task.
  StatusOr<Placement> PlaceRemote(std::string_view device) const;
  // `placement` if it is on this task, and otherwise this task's CPU.
  Placement Here(const Placement& placement) const;

  // Moves `op` to its task's CPU or back, as its `_xla_compute_type` or that of its caller says.
  Placement ForCompute(const BoundOp& op, Placement placement) const;
  // The device of this task that `placement` names, wherever it computes.
  Device& NamedDevice(const Placement& placement) const;

  // The CPU through which tensors enter and leave the task of `placement`.
  StatusOr<const ClusterDevice*> GatewayOf(const Placement& placement) const;
  // Null outside a cluster.
  const std::shared_ptr<Peers>& peers() const { return peers_; }

 private:
  StatusOr<Placement> PlaceLocally(const DeviceName& name, const Placement& caller) const;
  const ClusterDevice* FindCpu(const DeviceName& task) const;

  const Environment& environment_;
  std::shared_ptr<Peers> peers_;
};

}  // namespace eagerd

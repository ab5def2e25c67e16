// One client's handles, functions and variables.
#pragma once

#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "runtime/core/attr_encoding.h"
#include "runtime/exec/environment.h"
#include "runtime/exec/op_cache.h"
#include "runtime/exec/session_quotas.h"
#include "runtime/ops/function_library.h"

namespace eagerd {

struct OpDefinition {
  std::string name;
  AttrProtoMap attrs;
  std::vector<DType> input_types;  // As InputTypeOf gives them.
  uint32_t device = 0;             // Its place in SessionOptions::devices.
  std::string device_name;         // Empty for the device's own.
  bool may_fall_back = false;      // To the CPU, if the device has no kernel.
};

// The client's choice.
struct HandleId {
  uint64_t op;
  int32_t output = 0;
};

// Nothing that a client passes is trusted. Thread-safe: ops run on their callers' threads, under no
// common lock, so one that waits holds up no other.
class Session {
 public:
  explicit Session(SessionOptions options);
  // No op may be running.
  ~Session();

  Environment& environment() { return *environment_; }
  const std::shared_ptr<Environment>& shared_environment() { return environment_; }
  // The parent for each caller's own Cancellation. Cancel it to make the running ops stop.
  Cancellation& lifetime() { return lifetime_; }

  // Makes the session a task of a cluster, or changes its view of that. Eager copies between tasks
  // take place in the step that has the context's id.
  void Join(uint64_t context_id, std::shared_ptr<Peers> peers);

  // A body is checked only when it is called. A component's `library` is for it alone.
  Status AddFunction(const tf::FunctionDef& def, const tf::FunctionDefLibrary& library = {});
  // Ops that are already prepared keep working.
  Status RemoveFunction(std::string_view name);
  bool HasFunction(std::string_view name);

  // An op keeps state from run to run, such as a seeded generator's position. `share`, if there
  // is one, is set to about the bytes of the functions that the op keeps in prepared form.
  StatusOr<std::shared_ptr<PreparedOp>> Prepare(const OpDefinition& definition,
                                                QuotaShare* share = nullptr);
  // The same op again for the same definition, from a bounded cache.
  StatusOr<std::shared_ptr<PreparedOp>> PrepareCached(const OpDefinition& definition);

  // Checks the inputs, and may move from them. The outputs all lie on this task. With `step_id`,
  // the op is a part of a function that spans tasks: if it fails, so does the step. This sets the
  // caller's `step`.
  StatusOr<Tensors> Run(PreparedOp& op, absl::Span<Tensor> inputs, CallContext caller,
                        std::optional<int64_t> step_id = {});
  // Waits for the work that is queued on the devices that the session has used. It reports a
  // device's fatal error once, unless the session turns to that device again.
  Status Synchronize();
  // For a part that could not even start.
  void FailStep(int64_t step_id, const Status& reason) { OpenStep(step_id)->Abort(reason); }
  void EndStep(int64_t step_id);

  // A handle holds a tensor, or the error that kept it from being computed. The tensor is sealed.
  // Past the limit on handles nothing is stored: Get and the next Synchronize then give the error.
  void Put(HandleId id, StatusOr<Tensor> value);
  // The same, for a caller that reports the error itself.
  Status TryPut(HandleId id, StatusOr<Tensor> value);
  StatusOr<Tensor> Get(HandleId id) const;
  // Returns whether there was such a handle.
  bool Release(HandleId id);
  // Releases a handle, and returns its tensor if it had one.
  Tensor Take(HandleId id);
  // Holds up the session meanwhile, so `visit` must not wait.
  void VisitHandles(absl::FunctionRef<void(const StatusOr<Tensor>&)> visit) const;

  // An eager copy between tasks: the sender offers a value, and the receiver waits for it.
  Status Offer(const std::string& key, const StatusOr<Tensor>& value);
  StatusOr<Tensor> Fetch(const std::string& key, const Cancellation& cancellation);

  // Tensors of any type, as messages. A resource travels as a reference to its task.
  StatusOr<Tensor> Decode(const tf::TensorProto& proto);
  Status Encode(const Tensor& tensor, tf::TensorProto& proto);

  StatusOr<Device*> DeviceAt(uint32_t index) const;

 private:
  // Needs functions_mutex_.
  StatusOr<OpCache::Entry> Prepare(const OpDefinition& definition, AttrMap attrs,
                                   QuotaShare* share);
  StatusOr<AttrMap> DecodeAttrs(const OpDefinition& definition);
  std::shared_ptr<Rendezvous> OpenStep(int64_t step_id);
  // Adds the fatal error of a device, which a library reports in words of its own.
  Status Explain(const Status& failure) const;
  // Null outside a cluster.
  std::shared_ptr<Rendezvous> EagerStep() const;

  const std::shared_ptr<Environment> environment_;
  Cancellation lifetime_;
  std::atomic<bool> has_joined_ = false;

  std::mutex functions_mutex_;  // Guards these three.
  FunctionLibrary functions_;
  FunctionSizes function_sizes_{environment_->options().function_bytes};
  OpCache ops_;

  mutable std::mutex mutex_;  // Guards the rest. Nothing is freed under it, since that may wait.
  std::shared_ptr<Rendezvous> eager_step_;
  absl::flat_hash_map<int64_t, std::shared_ptr<Rendezvous>> steps_;
  absl::flat_hash_map<std::pair<uint64_t, int32_t>, StatusOr<Tensor>> handles_;
  HandleCount handle_count_{environment_->options().handles};
};

}  // namespace eagerd

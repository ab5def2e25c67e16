// The ops of a client that names them by number, and does not wait to hear of their errors.
#pragma once

#include "absl/container/node_hash_map.h"
#include "runtime/exec/op_window.h"

namespace eagerd {

// An op's error goes to its outputs' handles, and from there to all that depends on them. Handle H
// is output 0 of op H in the session. Not thread-safe: it runs one op at a time.
//
// Queued ops wait in a window. Flush it before using the session directly.
class OpSequence {
 public:
  // The outputs get consecutive handles.
  struct Call {
    uint64_t op;
    absl::Span<const uint64_t> inputs;
    uint64_t first_output;
    uint32_t num_outputs;
  };
  using FailureObserver = std::function<void(const Status&)>;

  // The session and statistics must outlive it, as must `cancellation`, under which queued ops run.
  OpSequence(Session& session, OpStatistics& statistics, const Cancellation& cancellation,
             FailureObserver observer)
      : session_(session),
        statistics_(statistics),
        cancellation_(cancellation),
        observer_(std::move(observer)),
        window_(session) {}

  // If the op is faulty, or its `serialised_bytes` pass a limit, each execution of it fails.
  void DefineOp(uint64_t op, OpDefinition definition, size_t serialised_bytes = 0);
  void ForgetOp(uint64_t op);

  // False if the op must be given to Execute instead.
  bool TryQueue(const Call& call);
  // Runs the queued ops, and defers their failures. Returns whether anything was queued.
  bool Flush();
  // Runs an op now, and stores the outputs or the error. An error that the caller does not pass on
  // to the client belongs in Defer.
  Status Execute(const Call& call, const Cancellation& cancellation);
  // Stores a tensor from any device, after moving it to `device`. That may be queued too.
  void Put(uint64_t handle, const StatusOr<Tensor>& tensor, uint32_t device);
  void Release(uint64_t handle);

  // Keeps a failure for the next Synchronize. One that no handle holds also fails the next Read,
  // whose value might otherwise lack an update with nobody the wiser.
  void Defer(const Status& failure, bool held_by_handle);
  // These two need a Flush first.
  // A handle's value in host memory.
  StatusOr<Tensor> Read(uint64_t handle);
  // Waits for the devices, and returns the first failure since the last call.
  Status Synchronize();

 private:
  // It is prepared at its first execution that gets that far: a function that it calls may come
  // later, and memory for its constants may be free later.
  struct DefinedOp {
    OpDefinition definition;
    WindowOp op;
    QuotaShare own_bytes;
    QuotaShare function_bytes;
  };

  // Also checks how many inputs and outputs the call has.
  StatusOr<const WindowOp*> FindOp(const Call& call);
  StatusOr<Tensors> Run(const Call& call, const Cancellation& cancellation);

  Session& session_;
  OpStatistics& statistics_;
  const Cancellation& cancellation_;
  const FailureObserver observer_;
  absl::node_hash_map<uint64_t, DefinedOp> ops_;
  RefusedIds refused_ops_;
  uint64_t ops_prepared_ = 0;
  OpWindow window_;
  Status first_failure_;
  Status first_unheld_failure_;
};

}  // namespace eagerd

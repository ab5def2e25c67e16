// A session on one worker.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/time/time.h"
#include "runtime/ops/bound_op.h"
#include "wire/cluster_spec.h"
#include "wire/credentials.h"
#include "wire/protocol.h"

namespace eagerd {

class Connection;
class Host;
class RemoteWorker;
class Resumability;
using Workers = std::vector<std::shared_ptr<RemoteWorker>>;

// For commands that carry a program's own names and constants. One that the worker could not parse
// would end the whole session.
Status CheckDeliverable(const v1::Command& command);

// Thread-safe. The session lasts while a context, op or handle refers to it. Methods that return
// no reply only queue their command.
class RemoteWorker {
 public:
  struct Options {
    TaskId task;
    TaskId client_task;
    int keep_alive_secs = 0;
    bool allow_soft_placement = false;
    int client_cpus = 1;
    bool is_private = false;
    std::optional<absl::Duration> patience;        // In place of EAGERD_CONNECT_TIMEOUT.
    uint32_t protocol_version = kProtocolVersion;  // The first to try.
    // The workers of one context share these two. A stock worker names its peers' tensors by their
    // ids alone, so those must be unique across the context. With id 0, a random one is taken.
    uint64_t context_id = 0;
    std::shared_ptr<std::atomic<uint64_t>> next_id = std::make_shared<std::atomic<uint64_t>>(1);
    Credentials credentials;
    bool for_pjrt = false;  // As in Open. A worker that has no such sessions is refused.
  };

  // What handles remember of their variables holds only while `epoch` stays the same. Ops that use
  // or may change variables hold `mutex` from their checks until they are queued.
  struct VariableKnowledge {
    std::mutex mutex;
    uint64_t epoch = 1;
  };

  // The session's place among the others of its context.
  struct PeerState {
    std::atomic<uint64_t> context_id = 0;  // 0 while they do not know of it.
    std::mutex mutex;                      // Guards `fetchers`.
    // Those that have been told to fetch from it. It stays open until they have.
    std::set<std::weak_ptr<RemoteWorker>, std::owner_less<>> fetchers;
  };

  // `siblings` are the context's other sessions. A stock worker that has one of them is refused.
  static StatusOr<std::shared_ptr<RemoteWorker>> Connect(const Address& address,
                                                         const Options& options,
                                                         const Workers& siblings);
  RemoteWorker(std::unique_ptr<Connection> connection, v1::WorkerInfo info, Address address,
               const Options& options);
  ~RemoteWorker();

  // As it was when the session opened.
  const v1::WorkerInfo& info() const { return info_; }
  // Whether it is a tf.distribute.Server. It takes the same commands, but cannot pass an error on
  // to a peer. So an Offer waits for its handle, and returns the error that it cannot offer.
  bool is_stock() const;
  // Whether a worker answers at its address now, though it may have lost this session.
  bool CheckAlive() const;
  // Stops the ops that carry `token`, in any session of the same identity. Neither a stock worker
  // nor one of protocol version 1 has such a call. A worker that is out of reach is waited for as
  // by any call, and then told when the session resumes.
  static void Cancel(const Address& address, const Credentials& credentials, uint64_t token,
                     const std::weak_ptr<Resumability>& resumability);
  // Has not expired while the session could still outlast a cut.
  std::weak_ptr<Resumability> resumability() const;
  bool HasKernel(int device, const BoundOp& op) const;
  const TaskId& task() const { return task_; }
  const Address& address() const { return address_; }
  // One object for each session, which may outlive it.
  const std::shared_ptr<const Credentials>& credentials() const { return credentials_; }
  // What the worker's peers call its device at `index`.
  std::string DeviceNameAt(int index) const;
  // False for a worker of protocol version 1.
  bool can_join() const { return can_join_; }
  // Whether it is worth offering bytes by their hash first. A private worker has no other client.
  bool keeps_uploads() const { return keeps_uploads_; }
  PeerState& peers() { return peers_; }
  VariableKnowledge& variables() { return variables_; }
  // Changes when the worker reports that it ran out of memory or lost a peer, which an upload or a
  // fetch may have met too.
  uint64_t upload_epoch() const { return upload_epoch_; }

  // The first of `count` unused ids, for handles or ops.
  uint64_t NewIds(uint64_t count = 1) {
    return next_id_->fetch_add(count, std::memory_order_relaxed);
  }
  // What its peers call `handle`, which lies on the device with the full name `device`.
  // A stock worker is waited for, and gives the handle's error instead.
  StatusOr<tf::RemoteTensorHandle> Locate(uint64_t handle, DType dtype, const std::string& device);

  Status Enqueue(const v1::Command& command);
  // For an Execute in which the client has seen `fault`, and whose error must show only at a wait.
  Status EnqueueFaulty(const v1::Command& command, const Status& fault);
  StatusOr<v1::Reply> Call(const v1::Command& command, Tensor* tensor = nullptr);
  Status Flush();
  // Comes before each op that may run host transfers. Fails for a stock worker or an older one.
  Status StartTransfers(const std::shared_ptr<Host>& host);
  // The loss of the session, if that is known already. Sends nothing.
  Status health() const;

  // These return the new id.
  StatusOr<uint64_t> DefineOp(const BoundOp& op, int device, const std::string& device_name);
  StatusOr<uint64_t> Upload(const Tensor& tensor, int device);
  // Asks a worker that keeps_uploads() to keep the bytes of EncodeContent, whose hash is `sha256`.
  StatusOr<uint64_t> UploadToKeep(const Tensor& tensor, int device, std::string_view sha256);
  StatusOr<uint64_t> Copy(uint64_t handle, int device);

  // For destructors.
  void ForgetOp(uint64_t op) noexcept;
  void Release(uint64_t handle) noexcept;

  StatusOr<v1::TensorInfo> Inspect(uint64_t handle);
  StatusOr<Tensor> Read(uint64_t handle);
  // With an eagerd worker it takes one round trip.
  StatusOr<Tensors> ReadAll(absl::Span<const uint64_t> handles);
  // Waits for all ops, and returns the first failure since the last call.
  Status Synchronize();
  // Waits for all ops, and leaves their failures for a later wait. Fails if the session is lost.
  Status Drain();

 private:
  Connection& connection() const;
  void EnqueueIfPossible(const v1::Command& command) noexcept;
  void NoteOutcome(const Status& status);

  const std::shared_ptr<const Credentials> credentials_;  // Outlasts the connection and its ops.
  std::unique_ptr<Connection> connection_;                // Reached through connection().
  const v1::WorkerInfo info_;
  const Address address_;
  const TaskId task_;
  const bool can_join_;
  const bool has_host_transfers_;
  const bool keeps_uploads_;
  PeerState peers_;
  absl::flat_hash_map<std::pair<int, std::string>, const tf::KernelDef*> kernels_;
  VariableKnowledge variables_;
  std::atomic<uint64_t> upload_epoch_ = 0;
  const std::shared_ptr<std::atomic<uint64_t>> next_id_;
};

}  // namespace eagerd

// How commands reach a worker, whichever protocol it speaks.
#pragma once

#include "runtime/core/tensor.h"
#include "wire/protocol.h"

namespace eagerd {

class Host;
class Resumability;

// Commands mean what worker.proto says. Thread-safe. Once the worker is lost, every call fails with
// the same error, which names the address. One that is only out of reach fails the calls that wait,
// and new ops and uploads, until it is back.
class Connection {
 public:
  // Waits until the worker has run all commands and freed the session.
  virtual ~Connection() = default;

  virtual bool is_stock() const = 0;
  // The op and output by which the worker's peers know `handle`. A worker that could not tell
  // them of its error gives that here.
  virtual StatusOr<tf::RemoteTensorHandle> Locate(uint64_t handle) = 0;

  // Queues a command that has no reply. Blocks while the worker is too far behind.
  virtual Status Enqueue(const v1::Command& command) = 0;
  // The same for an Execute in which the client has seen `fault`. A worker that such an op might
  // crash never gets it: its outputs fail with `fault`.
  virtual Status EnqueueFaulty(const v1::Command& command, const Status& /*fault*/) {
    return Enqueue(command);
  }
  // Queues an upload. The tensor's memory may be changed on return.
  virtual Status Upload(uint64_t handle, const Tensor& tensor, int device) = 0;
  // The same, but asks the worker to keep the bytes, if it can.
  virtual Status UploadToKeep(uint64_t handle, const Tensor& tensor, int device,
                              std::string_view /*sha256*/) {
    return Upload(handle, tensor, device);
  }
  // Sends a command and waits for its reply, whose error becomes the result. `tensor` takes the
  // reply's tensor, if the command is one that has it.
  virtual StatusOr<v1::Reply> Call(const v1::Command& command, Tensor* tensor) = 0;
  // The handles' values, or the first error. It takes one round trip if the protocol allows.
  virtual StatusOr<Tensors> ReadAll(absl::Span<const uint64_t> handles) {
    Tensors values;
    for (const uint64_t handle : handles) {
      v1::Command command;
      command.set_read(handle);
      EAGERD_RETURN_IF_ERROR(Call(command, &values.emplace_back()).status());
    }
    return values;
  }
  // Lets the ops that are queued from now on exchange tensors with `host`. It may be called again.
  virtual Status StartTransfers(const std::shared_ptr<Host>& /*host*/) {
    return Unimplemented("this worker has no host transfers");
  }
  // Sends what is queued without further delay.
  virtual Status Flush() = 0;
  // Waits for all commands, and for the worker to show that it still has the session.
  virtual Status Drain() = 0;
  // Why the worker is lost or out of reach, if that is known already.
  virtual Status health() = 0;
  // Has not expired while the session could still outlast a cut.
  virtual std::weak_ptr<Resumability> resumability() const { return {}; }
};

}  // namespace eagerd

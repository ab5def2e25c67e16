// The daemon's side of a running plugin. It checks and counts what a client asks, and passes on
// only what is sound.
#pragma once

#include "server/pjrt/event_book.h"
#include "server/pjrt/host_process.h"
#include "server/pjrt/ledger.h"
#include "server/pjrt/shared_blocks.h"

namespace eagerd::pjrt {

// For one thread.
class Backend {
 public:
  struct Answer {
    pb::Reply reply;
    Tensor tensor;  // May not be valid().
  };

  // Starts a host. The references must outlive the result.
  static StatusOr<std::unique_ptr<Backend>> Start(const HostConfig& config, Context& context,
                                                  Account& account,
                                                  const Cancellation& cancellation);
  Backend(std::unique_ptr<HostProcess> host, pb::Platform platform, Context& context,
          Account& account);

  const pb::Platform& platform() const { return ledger_.platform(); }
  // Why the host has gone, if it has. Nothing else is of use from then on.
  const Status& loss() const { return loss_; }

  // Where the next upload should go. It may wait for the host to have done with earlier ones.
  Allocator& UploadAllocator();
  // Keeps an upload for the command that names it, in place of the last.
  void Stage(uint64_t handle, StatusOr<Tensor> bytes);
  void Unstage();

  // For a command that has no reply. It fails only if that breaks the protocol.
  Status Run(pb::Command& command);
  // For one that has a reply, whose error is the result.
  StatusOr<Answer> Ask(pb::Command& command);
  // Sends the host what is queued for it.
  void Flush();

 private:
  // Opens event `id`, and checks that its buffers' ids are free.
  StatusOr<EventBook::Event*> OpenEvent(uint64_t id, uint64_t first_buffer, size_t buffers);
  // Ends event `id` with `failure`, which its buffers hold from now on.
  void Refuse(uint64_t id, uint64_t first_buffer, size_t buffers, const Status& failure);

  Status Put(pb::Command& command);
  Status CheckPut(const pb::Put& put, size_t bytes) const;
  Status Copy(pb::Command& command);
  Status Execute(pb::Command& command);
  Status StartRead(pb::Command& command, EventBook::Event& event);
  void Release(uint64_t id);
  StatusOr<Answer> Compile(pb::Command& command);
  void PollHost(pb::Command& command);

  // Leaves the command's bytes either in it, or in the result: a block, which must go with it.
  StatusOr<Tensor> TakeContent(pb::Command& command);
  // `block` need not be valid().
  void Send(pb::Command& command, const Tensor& block = {});
  // The host's reply, or its error.
  StatusOr<pb::Reply> Receive();

  Context& context_;
  Account& account_;
  Ledger ledger_;
  EventBook events_;
  SharedBlocks blocks_;
  uint64_t staged_handle_ = 0;
  StatusOr<Tensor> staged_;
  std::vector<Tensor> lent_;  // Uploads that the host may still be reading.
  Status loss_;
  const std::unique_ptr<HostProcess> host_;  // Last, so that it ends before its memory is refunded.
};

}  // namespace eagerd::pjrt

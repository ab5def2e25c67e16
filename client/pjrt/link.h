// A PJRT client's session with its worker.
#pragma once

#include <atomic>
#include <mutex>

#include "client/remote_worker.h"
#include "wire/pjrt/messages.h"

namespace eagerd::pjrt {

// Carries the commands of pjrt.proto. Thread-safe.
class Link {
 public:
  // To the default worker, as a context with no ServerDef connects. It starts no plugin.
  static StatusOr<std::shared_ptr<Link>> Open();
  explicit Link(std::shared_ptr<RemoteWorker> worker);

  StatusOr<pb::Platform> Start();
  const Address& address() const { return worker_->address(); }
  uint64_t NewIds(uint64_t count = 1) { return worker_->NewIds(count); }

  // Queues a command that has no reply. `content` may be changed on return.
  Status Send(pb::Command& command, std::string_view content = {});
  // Waits for the reply. `bytes` takes its tensor, if the command is one that has it.
  StatusOr<pb::Reply> Call(pb::Command& command, std::string_view content = {},
                           Tensor* bytes = nullptr);
  void Release(uint64_t id) noexcept;
  Status Flush() { return worker_->Flush(); }

  // How many commands have been sent that a Poll could have held up.
  uint64_t urgent_commands() const { return urgent_commands_; }
  // Makes the worker drop all the session's work and memory, even in the middle of a program.
  void Abandon();

 private:
  // Uploads large content, and then holds `uploading` for the caller to send the result.
  StatusOr<v1::Command> Wrap(pb::Command& command, std::string_view content,
                             std::unique_lock<std::mutex>& uploading);

  const std::shared_ptr<RemoteWorker> worker_;
  const uint64_t cancel_token_;
  std::mutex upload_mutex_;  // The worker keeps only the latest upload.
  std::atomic<uint64_t> urgent_commands_ = 0;
};

}  // namespace eagerd::pjrt

// The child that hosts the plugin for one session.
#pragma once

#include <sys/types.h>

#include "runtime/core/cancellation.h"
#include "server/pjrt/host_config.h"
#include "server/pjrt/host_socket.h"
#include "wire/pjrt/messages.h"

namespace eagerd::pjrt {

// For one thread. Once a call has failed, the child is gone, and the error says why.
class HostProcess {
 public:
  // Its first message is the reply to Start. `cancellation` ends any wait, and must outlive this.
  static StatusOr<std::unique_ptr<HostProcess>> Start(const HostConfig& config,
                                                      const Cancellation& cancellation);
  HostProcess(pid_t pid, int socket, const Cancellation& cancellation);
  // Kills the child.
  ~HostProcess();

  // A command may wait for the next Flush, unless `file` goes with it.
  Status Send(const pb::Command& command, int file = -1);
  Status Flush(int file = -1);
  // Flushes first. The reply may hold an error of its own.
  StatusOr<pb::Reply> Receive();

 private:
  Status Explain(const Status& failure);
  // Returns the child's wait status.
  int End();

  pid_t pid_;  // -1 once it has ended.
  const Cancellation& cancellation_;
  HostSocket socket_;
};

}  // namespace eagerd::pjrt

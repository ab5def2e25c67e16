// One end of the stream between the daemon and the process that hosts a plugin.
#pragma once

#include <google/protobuf/message_lite.h>

#include <deque>
#include <functional>
#include <string>

#include "runtime/core/status.h"

namespace eagerd::pjrt {

// Each message follows its size. Once the other end has gone, calls fail with UNAVAILABLE. For one
// thread at a time.
class HostSocket {
 public:
  // It owns `socket`. `check` may be null; otherwise it is asked often during a wait, and ends that
  // with its error.
  HostSocket(int socket, std::function<Status()> check);
  HostSocket(const HostSocket&) = delete;
  ~HostSocket();

  Status Queue(const google::protobuf::MessageLite& message);
  size_t queued_bytes() const { return outgoing_.size(); }
  // Unless `file` is -1, the other end has a copy of it by the time it has the last message.
  Status Flush(int file = -1);

  Status Receive(google::protobuf::MessageLite& message);
  // The oldest file that has come, which the caller must close. -1 if there is none.
  int TakeFile();

 private:
  Status Await(short events);
  // Until `size` bytes lie unread.
  Status Fill(size_t size);

  const int socket_;
  const std::function<Status()> check_;
  std::string outgoing_;
  std::string incoming_;  // What lies unread is [begin_, end_).
  size_t begin_ = 0;
  size_t end_ = 0;
  std::deque<int> files_;
};

}  // namespace eagerd::pjrt

// Tells a worker that a session's program still runs, or that it has exited.
#pragma once

#include <future>
#include <thread>

#include "client/resumable_stream.h"

namespace eagerd {

// It makes calls of its own, since the session's stream may wait behind an op for any time. They
// are hints: one that is lost only delays the freeing of a session, or is made up for by the next.
class Presence {
 public:
  // `opened` is the reply to `open`. `stream` must outlive this.
  Presence(ResumableStream& stream, const v1::Open& open, const v1::Reply& opened);
  Presence(const Presence&) = delete;
  ~Presence();

 private:
  void Beat(const std::string& secret, std::chrono::milliseconds period,
            const std::future<void>& stopped);

  ResumableStream& stream_;
  std::promise<void> stop_;
  std::thread heart_;
};

}  // namespace eagerd

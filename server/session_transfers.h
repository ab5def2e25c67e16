// What a session's stream needs once its client has started host transfers.
#pragma once

#include <thread>

#include "runtime/exec/session.h"
#include "server/session_link.h"
#include "server/transfer_exchange.h"

namespace eagerd {

// Runs the reader and the writer of the stream's Lanes. The session's thread goes on using the link
// as before, and is the one that calls this.
class SessionTransfers {
 public:
  // Both must outlive it. The reply to `start_transfers` has been sent. `segment` may be null.
  static StatusOr<std::unique_ptr<SessionTransfers>> Start(SessionLink& link, Session& session,
                                                           std::unique_ptr<SharedSegment> segment);
  SessionTransfers(const SessionTransfers&) = delete;
  ~SessionTransfers();

  // For an op that may run transfers.
  void ReportFailure(const Status& failure);
  // Stops both threads. `ending` is why commands have ended, and the result why the stream has.
  Status Finish(const Status& ending);

 private:
  SessionTransfers(SessionLink& link, Session& session);

  void Read();
  void Write();

  SessionLink& link_;
  Session& session_;
  const std::shared_ptr<Lanes> lanes_;
  const std::shared_ptr<TransferExchange> exchange_;
  std::atomic<bool> has_read_all_ = false;
  Status read_ending_;  // Set before has_read_all_.
  std::thread reader_;
  std::thread writer_;
};

}  // namespace eagerd

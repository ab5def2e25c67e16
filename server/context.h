// A session as the server holds it.
#pragma once

#include "runtime/exec/session.h"
#include "server/stream_order.h"
#include "server/worker.h"

namespace eagerd {

// What one client has on this worker under one task's name, through either front door. Calls share
// it while they run, and the last to let go frees its tensors. Thread-safe.
class Context {
 public:
  // What it holds outside its Session, as a PJRT client does.
  struct OtherHoldings {
    std::atomic<uint64_t> handles = 0;
    std::atomic<uint64_t> bytes = 0;
  };

  // The worker must outlive it. Fails if the account may have no more sessions.
  static StatusOr<std::shared_ptr<Context>> Open(Worker& worker, Account& account,
                                                 SessionOptions options);
  Context(Worker& worker, Account& account, QuotaShare seat, SessionOptions options);
  ~Context();

  const std::string& identity() const { return account_.identity(); }
  Session& session() { return *session_; }
  const SessionOptions& options() const { return session_->environment().options(); }
  StreamOrder& stream_order() { return stream_order_; }
  OpStatistics& statistics() { return statistics_; }
  OtherHoldings& other_holdings() { return other_holdings_; }
  // For the log.
  uint64_t number() const { return number_; }

  void LogOpening(const std::string& client) const;
  // For an op that has failed.
  void NoteFailure(const Status& failure);

  // Makes it a task of `cluster`, or gives it a new view of that. `devices` need not list its own.
  Status Join(uint64_t context_id, const tf::ClusterDef& cluster,
              const DeviceAttributesList& devices);

 private:
  Worker& worker_;
  Account& account_;
  QuotaShare seat_;
  std::unique_ptr<Session> session_;
  const uint64_t number_;
  StreamOrder stream_order_;
  OpStatistics statistics_;
  OtherHoldings other_holdings_;
};

}  // namespace eagerd

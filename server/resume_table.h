// The sessions that their clients may resume, or speak of beside their streams.
#pragma once

#include <memory>
#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "server/session_link.h"
#include "server/session_monitor.h"

namespace eagerd {

// Thread-safe.
class ResumeTable {
 public:
  // One session's link, and its place in the table. For the session's thread.
  class Seat {
   public:
    Seat(ResumeTable& table, ServerCall& call, SessionMonitor::Lease& lease);
    Seat(const Seat&) = delete;
    ~Seat();

    SessionLink& link() { return *link_; }
    // Sends `opened`, the reply to `open`, with a secret if that asks for one. It sets the lease.
    Status Open(const v1::Open& open, uint64_t session_number, v1::Response& opened);
    // What a call that has resumed the session ends with.
    void set_ending(Status ending) { ending_ = std::move(ending); }

   private:
    ResumeTable& table_;
    const ServerCall& call_;
    SessionMonitor::Lease& lease_;
    const std::shared_ptr<SessionLink> link_;
    std::string secret_;
    Status ending_ = SessionLink::NoSuchSession();
  };

  // Serves a call of Worker.Resume, which lasts while the session uses it.
  Status Resume(ServerCall& call, SessionMonitor::Lease& lease);
  // These two serve eagerd.v1.Presence.
  Status Heartbeat(ServerCall& call);
  Status ReportExit(ServerCall& call);
  // From now on a cut ends its session, since the worker is stopping.
  void Stop() { is_stopping_ = true; }

 private:
  struct Entry {
    std::shared_ptr<SessionLink> link;
    std::string identity;
    uint64_t session_number;
    bool is_resumable;
    SessionMonitor::Clock::duration lease;
    std::shared_ptr<SessionMonitor::Pulse> pulse;  // Null if the client sends no heartbeats.
    v1::Process client;
  };

  // Returns the secret.
  StatusOr<std::string> Add(const Entry& entry);
  StatusOr<Entry> Find(const std::string& secret, const std::string& identity);
  // The processes of those in the same place as `entry`'s that are cut off.
  void ListCutOff(const Entry& entry, v1::Reply& reply);

  std::atomic<bool> is_stopping_ = false;
  std::mutex mutex_;
  std::string prefix_;  // Of all this process's secrets. Empty before the first.
  absl::flat_hash_map<std::string, Entry> entries_;
};

}  // namespace eagerd

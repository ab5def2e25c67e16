// Ends the work of tokens that have left the token file.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "server/access.h"
#include "server/context_table.h"
#include "server/server_call.h"
#include "server/token_table.h"

namespace eagerd {

// It looks at the file every second, but only while there are calls or sessions, and has no thread
// on a worker without tokens. Thread-safe.
class TokenWatch {
 public:
  // Watches an admitted call while it lasts.
  class Guard {
   public:
    Guard(TokenWatch& watch, ServerCall& call);
    Guard(const Guard&) = delete;
    ~Guard();

   private:
    TokenWatch& watch_;
    ServerCall& call_;
  };

  // All three must outlive it.
  TokenWatch(const Access& access, const SessionRegistry& sessions, ContextTable& contexts);
  ~TokenWatch();

 private:
  // These run on thread_.
  void Watch();
  void Look();
  void RevokeCalls(const TokenSummary& file);
  bool StillAdmits(const ServerCall& call) const;

  const Access& access_;
  const SessionRegistry& sessions_;
  ContextTable& contexts_;
  uint64_t last_version_ = 0;    // The thread's.
  std::set<std::string> names_;  // The thread's: those that may have contexts.

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable changed_;
  std::map<ServerCall*, uint64_t> calls_;  // With the version against which each was last checked.
  bool is_asleep_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace eagerd

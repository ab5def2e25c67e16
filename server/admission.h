// Deciding whether a call gets a thread.
#pragma once

#include <chrono>

#include "server/access.h"
#include "server/account.h"
#include "server/server_call.h"

namespace eagerd {

// For the poller's thread alone. It must outlive the calls that it admits.
class Admission {
 public:
  // Both must outlive it.
  Admission(const Access& access, Accounts& accounts);

  // Finds the caller's identity, and counts the call against its limits. A call that fails here
  // must be refused.
  Status Admit(ServerCall& call);

 private:
  Status TryAdmit(ServerCall& call);
  void LogRefusal(const ServerCall& call, const Status& refusal);

  const Access& access_;
  Accounts& accounts_;
  // Calls that need no credentials, and those that end, resume or keep other work, must get through
  // to a full worker. So each kind has a few threads of its own.
  Quota health_calls_;
  Quota urgent_calls_;
  Quota no_large_requests_;
  std::chrono::steady_clock::time_point quiet_until_;
};

}  // namespace eagerd

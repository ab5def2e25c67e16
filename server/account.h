// All that one identity has on a worker, outside its sessions.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/device/device.h"
#include "runtime/device/memory_owner.h"
#include "runtime/exec/rendezvous.h"
#include "server/client_limits.h"
#include "server/recent_ids.h"

namespace eagerd {

class Accounts;

// Clients choose the numbers of their steps, requests and cancel tokens, so each identity has
// tables of its own for them. Thread-safe.
class Account {
 public:
  Account(std::string identity, Accounts& all);

  const std::string& identity() const { return identity_; }
  Quota& quota(Limited what) { return quotas_[static_cast<int>(what)]; }
  // The worker's CPU, whose memory counts against this identity's limit if there is one.
  Device& cpu() { return *cpu_; }
  // Null if its GPU memory has no limit.
  GpuBudget* gpu_budget() { return gpu_budget_.get(); }

  RendezvousTable& rendezvous() { return rendezvous_; }
  RecentIds& cancelled_tokens() { return cancelled_tokens_; }
  // A RecvTensor that is sent again would wait for ever for the tensor that the first one took.
  RecentIds& recent_requests() { return recent_requests_; }

 private:
  const std::string identity_;
  std::deque<Quota> quotas_;
  std::unique_ptr<Device> metered_cpu_;  // May be null.
  Device* cpu_;
  std::unique_ptr<GpuBudget> gpu_budget_;
  RendezvousTable rendezvous_;
  RecentIds cancelled_tokens_;
  RecentIds recent_requests_;
};

// An account lasts as long as this does, since buffers refer to it. Thread-safe.
class Accounts {
 public:
  // Frees what an identity holds only in case it is wanted again. Returns whether there was any.
  using Reclaimer = std::function<bool(const std::string& identity)>;

  // `cpu` must outlive it.
  Accounts(const ClientLimits& limits, Device& cpu, Reclaimer reclaim);

  // Opens it if need be.
  Account& Of(const std::string& identity);
  const ClientLimits& limits() const { return limits_; }

 private:
  friend class Account;

  const ClientLimits limits_;
  Device& cpu_;
  const Reclaimer reclaim_;
  std::deque<Quota> overall_;

  std::mutex mutex_;
  std::map<std::string, Account> accounts_;
};

}  // namespace eagerd

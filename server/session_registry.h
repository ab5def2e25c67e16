// The open sessions of both front doors, and whether more may come.
#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/exec/op_statistics.h"

namespace eagerd {

class Context;

// Thread-safe.
class SessionRegistry {
 public:
  enum class Protocol { kEagerd, kStock, kPjrt };
  struct Origin {
    Protocol protocol;
    std::string address;
    std::chrono::steady_clock::time_point opened = std::chrono::steady_clock::now();
  };
  struct OpenSession {
    std::shared_ptr<Context> context;
    Origin origin;
  };
  struct Counts {
    uint64_t opened = 0;
    uint64_t open = 0;
  };

  // The context's destructor calls Remove, whether it was added or not.
  void Add(const std::shared_ptr<Context>& context, Origin origin);
  void Remove(const Context& context);

  // From now on, CheckAdmits fails with UNAVAILABLE.
  void StartDraining() { is_draining_ = true; }
  bool is_draining() const { return is_draining_; }
  Status CheckAdmits() const;

  size_t size() const;
  // The oldest first.
  std::vector<OpenSession> List() const;
  Counts CountsOf(Protocol protocol) const;
  // Of all sessions since the worker started, so that nothing in it ever falls.
  OpTotals TotalOps() const;

 private:
  struct Entry {
    std::weak_ptr<Context> context;
    const OpStatistics* statistics;  // The context's, which outlast Remove.
    Origin origin;
  };

  std::atomic<bool> is_draining_ = false;

  mutable std::mutex mutex_;           // Guards the rest.
  std::map<uint64_t, Entry> entries_;  // By number.
  std::array<Counts, 3> counts_;       // By protocol.
  OpTotals ops_of_closed_sessions_;
};

}  // namespace eagerd

// How host transfers reach the client's program. The server implements it.
#pragma once

#include "runtime/exec/rendezvous.h"
#include "runtime/exec/spare_threads.h"
#include "runtime/ops/host_transfer.h"

namespace eagerd {

// One for each session. Thread-safe.
class HostExchange {
 public:
  // Gets host tensors of any type and shape. It is called once, on any thread, and must neither
  // block nor use the exchange.
  using Done = std::function<void(StatusOr<Tensors>)>;

  virtual ~HostExchange() = default;

  // Never waits. Each key serves runs in the order of their starts. `sent` is in host memory.
  // `transfer` must outlive the result, after which `done` is not called.
  virtual std::unique_ptr<Pending> Start(const HostTransfer& transfer, Tensors sent, Done done) = 0;

  // For calls that may wait for the host while their function has other nodes to run.
  SpareThreads& threads() { return threads_; }

 private:
  static constexpr int kMostThreads = 256;

  SpareThreads threads_{kMostThreads};
};

}  // namespace eagerd

#include "client/fork.h"

#include <pthread.h>

#include <mutex>

#include "client/connection.h"
#include "client/reach.h"

namespace eagerd {
namespace {

class Severed final : public Connection {
 public:
  bool is_stock() const override { return false; }
  StatusOr<tf::RemoteTensorHandle> Locate(uint64_t) override { return CutOffError(); }
  Status Enqueue(const v1::Command&) override { return CutOffError(); }
  Status Upload(uint64_t, const Tensor&, int) override { return CutOffError(); }
  StatusOr<v1::Reply> Call(const v1::Command&, Tensor*) override { return CutOffError(); }
  Status StartTransfers(const std::shared_ptr<Host>&) override { return CutOffError(); }
  Status Flush() override { return CutOffError(); }
  Status Drain() override { return CutOffError(); }
  Status health() override { return CutOffError(); }
};

}  // namespace

Status internal::ForkError() {
  return FailedPrecondition(
      "this process was forked from one that had connected to a worker, so it cannot reach any; "
      "fork before the first op, or exec a new program");
}

void WatchForForks() {
  static std::once_flag once;
  std::call_once(once, [] {
    pthread_atfork(nullptr, nullptr, [] {
      internal::is_forked_child = true;
      internal::some_thread_is_cut_off = true;
    });
  });
}

Connection& SeveredConnection() {
  static auto* const severed = new Severed;
  return *severed;
}

}  // namespace eagerd

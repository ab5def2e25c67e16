// The worker's side of one session's host transfers: a queue for each key, and one for callbacks.
#pragma once

#include <map>

#include "runtime/exec/host_exchange.h"
#include "wire/lanes.h"
#include "wire/transfer_window.h"

namespace eagerd {

// Thread-safe, and never waits. Make it with std::make_shared.
class TransferExchange final : public HostExchange,
                               public std::enable_shared_from_this<TransferExchange> {
 public:
  // Keys are charged to `allocator`.
  TransferExchange(std::shared_ptr<Lanes> lanes, Allocator& allocator)
      : lanes_(std::move(lanes)), allocator_(allocator) {}

  std::unique_ptr<Pending> Start(const HostTransfer& transfer, Tensors sent, Done done) override;

  // Acts on what the client has sent. Fails only if that breaks the protocol.
  Status Take(Parcel parcel);
  // Drops all values, and fails all transfers, now and later. The first reason counts.
  void Close(const Status& reason);

 private:
  class Wait;

  // One run of an op.
  struct Run {
    // These do nothing once it is over.
    void FinishPart();
    void Finish(StatusOr<Tensors> outcome);
    bool is_over() const { return done == nullptr; }

    Done done;
    Tensors outputs;
    size_t unfinished_parts = 1;
  };
  using RunPtr = std::shared_ptr<Run>;

  struct Key {
    struct Sender {
      RunPtr run;
      Tensor value;
    };
    struct Receiver {
      RunPtr run;
      size_t output;
    };
    struct Value {
      StatusOr<Tensor> tensor;
      bool is_from_client;
    };

    void FailRuns(const Status& reason);

    bool is_to_host;
    MemoryCharge charge;
    bool is_granted = false;
    bool is_subscribed = false;
    std::deque<Sender> senders;
    std::deque<Receiver> receivers;
    std::deque<Value> values;
    TransferWindow window;  // Of what ops have sent: in `values`, or if subscribed at the client.
    size_t from_client = 0;
  };

  struct Call {
    RunPtr run;
    Parcel parcel;
  };

  // The rest need mutex_.
  Status Join(const HostTransfer& transfer, Tensors sent, const RunPtr& run);
  StatusOr<Key*> FindOrClaim(const std::string& name, bool is_to_host);
  void PostClaim(const std::string& name);
  StatusOr<Key*> FindGranted(const std::string& name, bool is_to_host);
  // These two move on all that can.
  void Serve(const std::string& name, Key& key);
  void SendCalls();
  void Deliver(const std::string& name, Key& key);

  Status TakeGrant(const std::string& name, const Status& verdict);
  Status TakeValue(const std::string& name, StatusOr<Tensors> content);
  Status TakeResult(StatusOr<Tensors> content);
  void PostPong();
  void Reset();
  void CloseLocked(const Status& reason);

  const std::shared_ptr<Lanes> lanes_;
  Allocator& allocator_;

  std::mutex mutex_;  // Guards the rest, and the runs.
  Status closed_;
  std::map<std::string, Key> keys_;
  std::deque<Call> unsent_calls_;
  std::deque<std::pair<RunPtr, std::string>> sent_calls_;  // With their handlers.
  TransferWindow call_window_;
};

}  // namespace eagerd

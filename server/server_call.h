// The worker's end of one gRPC call.
#pragma once

#include <grpcpp/generic/async_generic_service.h>

#include <atomic>
#include <chrono>
#include <optional>

#include "runtime/core/cancellation.h"
#include "server/account.h"
#include "server/background_poller.h"
#include "wire/call_queue.h"
#include "wire/message_stream.h"

namespace eagerd {

// For the thread that serves the call, except where it says otherwise. Another may do the reading.
class ServerCall final : public MessageStream {
 public:
  using Clock = std::chrono::steady_clock;

  // What a call has once it is admitted.
  struct Pass {
    Account* account = nullptr;
    bool is_worker = false;
    QuotaShare thread;
    QuotaShare queued_bytes;  // Of the request that it is working on.
  };

  // Asks for the next call. The poller gets this object as a tag when that has come.
  ServerCall(grpc::AsyncGenericService& service, BackgroundPoller& poller);

  const std::string& method() const { return context_.method(); }
  std::string peer() const { return context_.peer(); }
  const grpc::ServerContext& context() const { return context_; }

  // One of these two comes first. Refuse ends the call, and unlike Finish never waits for the
  // client.
  void Admit(Pass pass) { pass_ = std::move(pass); }
  void Refuse(const Status& status);

  // Whose things the call may reach. A worker that calls for a client has that client's.
  Account& account() const { return *pass_.account; }
  const std::string& identity() const { return account().identity(); }
  bool is_worker() const { return pass_.is_worker; }

  // For a method that has one request and one response. That is sent by Finish.
  Status ReceiveOnly(google::protobuf::MessageLite& request);
  Status Respond(const google::protobuf::MessageLite& response);
  void Finish(const Status& status);
  // It fails once the client has gone or given up, or the worker is stopping.
  Cancellation::Probe CancellationProbe();

  bool Write(const grpc::ByteBuffer& bytes, bool write_through) override;
  bool Read(grpc::ByteBuffer& bytes) override;

  // These are thread-safe.
  // Cheap enough to ask before every op.
  bool IsCancelled();
  void Cancel() {
    was_cancelled_here_ = true;
    context_.TryCancel();
  }
  // The same, but tells the client why.
  void Cancel(const Status& reason);
  bool was_cancelled_here() const { return was_cancelled_here_; }
  // Ends the call with `reason`, since its credentials are no longer good. With UNAVAILABLE that
  // counts as a cut, after which a session may be resumed under other ones.
  void Revoke(const Status& reason);
  bool was_revoked() const { return was_revoked_; }
  // When it last began to wait for its client.
  Clock::time_point last_wait() const { return last_wait_; }
  // Since when the call has been waiting for its client; far in the future if it is not.
  Clock::time_point waiting_since() const {
    return std::min(reading_since_.load(), writing_since_.load());
  }

 private:
  template <typename Transfer>
  bool WaitForClient(std::atomic<Clock::time_point>& since, Transfer transfer);

  BackgroundPoller& poller_;
  Pass pass_;
  Status over_limit_;  // Once it is set, reads fail, and it is the call's last word.
  CallQueue queue_;
  CallQueue::Event ended_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  std::optional<grpc::ByteBuffer> response_;
  std::atomic<Clock::time_point> reading_since_ = Clock::time_point::max();
  std::atomic<Clock::time_point> writing_since_ = Clock::time_point::max();
  std::atomic<Clock::time_point> last_wait_ = Clock::time_point::min();
  std::atomic<int64_t> last_cancellation_check_ = -1;
  std::atomic<bool> has_ended_ = false;
  std::atomic<bool> was_cancelled_here_ = false;
  std::atomic<bool> was_revoked_ = false;
};

// Fails for a message that is too large for protobuf.
Status CheckResponseSize(const google::protobuf::MessageLite& response);

}  // namespace eagerd

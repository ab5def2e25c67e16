// The worker's end of a session's stream, which may move from call to call.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>

#include "server/server_call.h"
#include "wire/local_process.h"
#include "wire/resend_log.h"

namespace eagerd {

// Until AllowResuming it only passes messages on. From then on, it keeps what it sends until that
// is acknowledged, and a send or receive that meets a cut waits for the client to come back. So the
// session never sees the cut. For the session's thread, except where it says otherwise.
class SessionLink final : public MessageStream {
 public:
  using Clock = std::chrono::steady_clock;

  // Both must last until End. Once `is_stopping`, it waits for no client.
  SessionLink(ServerCall& call, const std::atomic<bool>& is_stopping)
      : is_stopping_(is_stopping), call_(&call) {}

  // Messages count from the next one.
  void AllowResuming(Clock::duration timeout, LocalProcess client);
  // Receives a request that is no chunk, and takes note of what it acknowledges.
  Status ReceiveCommands(v1::Request& request);
  // `remainder` is as SendChunks takes it.
  Status SendReply(const v1::Response& response, const Tensor& remainder);
  // The client has the first `count` messages. Thread-safe after AllowReader.
  void Acknowledge(uint64_t count);

  // From now on one other thread calls Read, and deals with cuts. Any thread may call Write, though
  // only one at a time. No op may be running.
  void AllowReader() { has_reader_ = true; }
  // These two are thread-safe.
  uint64_t messages_received() const { return received_; }
  // Ends the stream for good, with `reason`, so that reads and writes return.
  void Interrupt(const Status& reason);

  // It fails once the client has gone for good. Any thread may ask it, while an op runs.
  Cancellation::Probe CancellationProbe();
  // Gives back the calls that were lent to it. The one in use ends with `ending`.
  void End(const Status& ending);

  // On `call`'s own thread: answers `request`, and lends the call to the session. Returns the
  // call's last word when the session has done with it.
  Status Resume(ServerCall& call, const v1::Request& request);

  // These two are thread-safe.
  bool is_cut();
  // The client's process has ended or is about to, so a cut is not worth a wait.
  void NoteClientExit();

  // The answer to a client that is too late, or has no right to the session.
  static Status NoSuchSession();

 private:
  struct Loan {
    ServerCall& call;
    uint64_t client_received;
    uint64_t reported_received;  // The client resends from here, though more may have come since.
    std::optional<Status> last_word;
  };

  bool Write(const grpc::ByteBuffer& bytes, bool write_through) override;
  bool Read(grpc::ByteBuffer& bytes) override;
  // Moves to a new call, and resends there. False if none comes.
  bool Reattach();
  // Null if none comes in time.
  const Loan* AwaitLoan();
  bool IsLostDuringOp();
  // These two are for after AllowReader.
  bool WriteBesideReader(const grpc::ByteBuffer& bytes);
  bool IsLostBesideReader();

  // These two need mutex_.
  // For when the newest call has ended. Once true, it stays so.
  bool IsLost(const ServerCall& newest);
  void GiveBack(Loan*& loan, const Status& last_word);

  const std::atomic<bool>& is_stopping_;
  bool is_resumable_ = false;
  Clock::duration timeout_ = {};
  LocalProcess client_;
  bool has_reader_ = false;
  std::mutex writing_;  // With a reader, it guards log_, and keeps call_ from changing.
  ResendLog log_;
  std::atomic<uint64_t> received_ = 0;
  uint64_t duplicates_to_come_ = 0;

  std::mutex mutex_;  // Guards the rest. The session's thread may read call_ without it.
  std::condition_variable changed_;
  ServerCall* call_;
  Loan* in_use_ = nullptr;   // Null while call_ is the first.
  Loan* offered_ = nullptr;  // It waits for the session's thread, which may be in a long op.
  uint64_t last_attempt_ = 0;
  std::optional<Clock::time_point> cut_at_;
  Clock::time_point next_look_at_client_;
  bool client_has_exited_ = false;
  Status loss_;
};

}  // namespace eagerd

// A session's stream that outlives the connections which carry it.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "client/resumability.h"
#include "client/resume_timeouts.h"
#include "wire/client_stream.h"
#include "wire/local_process.h"
#include "wire/resend_log.h"

namespace eagerd {

// Until AllowResuming it is a plain ClientStream. From then on, it keeps what it sends until that
// is acknowledged, and a send or receive that meets a cut waits for the stream to be resumed.
//
// Once a cut has lasted as long as a call may wait, the stream is overdue. A send then succeeds at
// once, and its message goes when the stream is resumed. A receive fails, and loses nothing.
//
// Resuming has a thread of its own. Both ends may have more to resend than the connection holds, so
// the thread that receives must not be the one that resends.
class ResumableStream final : public MessageStream {
 public:
  using Dialler = std::function<std::shared_ptr<grpc::Channel>()>;

  // It starts on `channel`, and resumes on new ones: a channel that is stuck in a write to its dead
  // connection still counts as ready.
  ResumableStream(const std::shared_ptr<grpc::Channel>& channel, Dialler dial);
  ~ResumableStream() override;

  // `opened` is the reply to Open. No other call may be under way.
  void AllowResuming(const v1::Reply& opened, const ResumeTimeouts& timeouts);
  bool is_resumable() const { return !secret_.empty(); }
  // Expires when the stream can no longer be resumed.
  std::weak_ptr<Resumability> resumability() const { return resumability_; }

  // These five are for the thread that sends.
  // `request` is a serialised Request, to which this may add a field.
  Status SendRequest(std::string& request);
  // Like SendChunks, whose tensor must stay as it is until its chunks have been acknowledged.
  Status SendCopiedChunks(const Tensor& remainder);
  // Copies the unacknowledged messages from number `first` on, so that their tensors may change.
  void CopyMessagesFrom(uint64_t first);
  // Waits until the worker has run all that was sent, and freed the session.
  void Close();
  uint64_t messages_sent() const { return sent_; }

  // The rest are thread-safe.
  // The worker is known to have the first `count` messages.
  void Acknowledge(uint64_t count);
  uint64_t messages_received() const { return received_; }
  size_t unacknowledged_bytes() const { return unacknowledged_bytes_; }
  // The one in use. Null during a cut, and once the stream has ended.
  std::shared_ptr<grpc::Channel> channel();
  // Tells a receive that has only given up from the end of the stream.
  bool may_resume();
  bool is_overdue() const { return is_overdue_.load(std::memory_order_relaxed); }
  // Why it is overdue, or last was.
  Status delay();
  // For a stream that is overdue: dials at once, waits a moment, and tells if it no longer is.
  bool TryDialling();
  // Waits for as long as it is overdue.
  void AwaitResumption();
  // Lets gRPC read what has come, and notices a cut, without waiting.
  void Poll();
  void Cancel();
  // Why the stream has ended. Call it once, when it has.
  Status Finish();

 private:
  using Clock = std::chrono::steady_clock;
  using Call = std::shared_ptr<ClientStream>;
  enum class State { kConnected, kDialling, kResending, kEnded };
  // A new call, on which the worker has answered with its count of the messages received.
  struct Resumption {
    std::shared_ptr<grpc::Channel> channel;
    Call call;
    uint64_t worker_received;
  };

  bool Write(const grpc::ByteBuffer& bytes, bool write_through) override;
  bool Read(grpc::ByteBuffer& bytes) override;

  // These five need mutex_.
  // Returns once the stream has left kDialling, or with `to_write` kResending too, or is overdue.
  void AwaitConnection(std::unique_lock<std::mutex>& lock, bool to_write);
  bool CheckOverdue();
  void EndDelay();
  void NoteEndOf(const Call& call);
  void End(const Status& ending);

  // These run on resumer_.
  void Resume(Call call);
  StatusOr<Resumption> Redial(const Status& cut);
  // Sets when the stream will be overdue, and returns when it is to end.
  Clock::time_point StartTimeouts(const Status& cut);
  // Null if the worker is out of reach, or `deadline` comes first.
  std::shared_ptr<grpc::Channel> Dial(Clock::time_point deadline);
  // False if the stream has ended.
  bool PauseAfterDial(Clock::duration pause);
  StatusOr<Resumption> AskToResume(const std::shared_ptr<grpc::Channel>& channel);
  // False if the call is cut in its turn.
  bool Resend(const Resumption& resumption);

  const Dialler dial_;
  std::string secret_;
  ResumeTimeouts timeouts_;
  LocalProcess worker_;
  std::weak_ptr<Resumability> resumability_;

  bool copies_messages_ = false;    // The sender's.
  uint64_t sent_ = 0;               // The sender's.
  uint64_t received_reported_ = 0;  // The sender's.
  uint64_t attempts_ = 0;           // The resumer's.

  std::mutex mutex_;  // Guards the rest, though the atomics may be read without. Not held in I/O.
  std::condition_variable changed_;
  State state_ = State::kConnected;
  Call call_;  // Both are null while dialling, and once ended.
  std::shared_ptr<grpc::Channel> channel_;
  Call asking_;  // The call that waits for the answer to its request to resume.
  std::optional<Clock::time_point> overdue_at_;
  std::atomic<bool> is_overdue_ = false;
  Status delay_;
  uint64_t dials_begun_ = 0;
  uint64_t dials_failed_ = 0;
  uint64_t dials_wanted_ = 0;  // By callers that wait for one to begin after they came.
  ResendLog log_;
  std::atomic<size_t> unacknowledged_bytes_ = 0;
  std::atomic<uint64_t> received_ = 0;
  std::shared_ptr<Resumability> life_;  // What resumability_ points to.
  Status ending_;
  std::thread resumer_;
};

}  // namespace eagerd

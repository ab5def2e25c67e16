// A session's stream that outlives the connections which carry it.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "absl/time/time.h"
#include "client/resumability.h"
#include "wire/client_stream.h"
#include "wire/local_process.h"
#include "wire/resend_log.h"

namespace eagerd {

// EAGERD_RESUME_TIMEOUT, but at most `keep_alive`, if that is not zero.
StatusOr<absl::Duration> ResumeTimeout(absl::Duration keep_alive);

// Until AllowResuming it is a plain ClientStream. From then on, it keeps what it sends until that
// is acknowledged, and a send or receive that meets a cut waits for the stream to be resumed.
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
  void AllowResuming(const v1::Reply& opened, absl::Duration timeout);
  bool is_resumable() const { return !secret_.empty(); }
  // Expires when the stream can no longer be resumed.
  std::weak_ptr<Resumability> resumability() const { return resumability_; }

  // These four are for the thread that sends.
  // `request` is a serialised Request, to which this may add a field.
  Status SendRequest(std::string& request);
  // Like SendChunks, whose tensor must stay as it is until its chunks have been acknowledged.
  Status SendCopiedChunks(const Tensor& remainder);
  // Waits until the worker has run all that was sent, and freed the session.
  void Close();
  uint64_t messages_sent() const { return sent_; }

  // The rest are thread-safe.
  // The worker is known to have the first `count` messages.
  void Acknowledge(uint64_t count);
  uint64_t messages_received() const { return received_; }
  size_t unacknowledged_bytes() const { return unacknowledged_bytes_; }
  // Lets gRPC read what has come, and notices a cut, without waiting.
  void Poll();
  void Cancel();
  // Why the stream has ended. Call it once, when it has.
  Status Finish();

 private:
  using Call = std::shared_ptr<ClientStream>;
  enum class State { kConnected, kDialling, kResending, kEnded };

  bool Write(const grpc::ByteBuffer& bytes, bool write_through) override;
  bool Read(grpc::ByteBuffer& bytes) override;

  // These three need mutex_.
  // False if the stream ends instead.
  bool AwaitConnection(std::unique_lock<std::mutex>& lock);
  void NoteEndOf(const Call& call);
  void End(const Status& ending);

  // These run on resumer_.
  void Resume(Call call);
  // A new call, on which the worker has answered with its count of the messages received.
  StatusOr<Call> Redial(const Status& cut, uint64_t& worker_received);
  StatusOr<Call> AskToResume(const std::shared_ptr<grpc::Channel>& channel,
                             uint64_t& worker_received);
  // False if `call` is cut in its turn.
  bool Resend(const Call& call, uint64_t worker_received);

  const Dialler dial_;
  std::string secret_;
  absl::Duration timeout_;
  LocalProcess worker_;
  std::weak_ptr<Resumability> resumability_;

  bool copies_messages_ = false;    // The sender's.
  uint64_t sent_ = 0;               // The sender's.
  uint64_t received_reported_ = 0;  // The sender's.
  uint64_t attempts_ = 0;           // The resumer's.

  std::mutex mutex_;  // Guards the rest, though the atomics may be read without. Not held in I/O.
  std::condition_variable changed_;
  State state_ = State::kConnected;
  Call call_;  // Null while dialling, and once ended.
  ResendLog log_;
  std::atomic<size_t> unacknowledged_bytes_ = 0;
  std::atomic<uint64_t> received_ = 0;
  std::shared_ptr<Resumability> life_;  // What resumability_ points to.
  Status ending_;
  std::thread resumer_;
};

}  // namespace eagerd

// The client's end of an eagerd.v1 stream: batching, back-pressure and replies.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "client/connection.h"
#include "client/presence.h"
#include "client/reply_reader.h"
#include "client/resumable_stream.h"

namespace eagerd {

class TransferLink;

// Callers do their own I/O, so a round trip costs no hand-over between threads; a background thread
// only sends what an idle program has left queued, and heartbeats.
class NativeConnection final : public Connection {
 public:
  NativeConnection(const std::shared_ptr<grpc::Channel>& channel, ResumableStream::Dialler dial,
                   Address address);
  ~NativeConnection() override;

  // Comes before any other call. It shares memory with a worker on this host, if both can.
  Status Open(v1::Open open, const ResumeTimeouts& timeouts);

  bool is_stock() const override { return false; }
  StatusOr<tf::RemoteTensorHandle> Locate(uint64_t handle) override;
  Status Enqueue(const v1::Command& command) override;
  Status Upload(uint64_t handle, const Tensor& tensor, int device) override;
  Status UploadToKeep(uint64_t handle, const Tensor& tensor, int device,
                      std::string_view sha256) override;
  StatusOr<v1::Reply> Call(const v1::Command& command, Tensor* tensor) override;
  StatusOr<Tensors> ReadAll(absl::Span<const uint64_t> handles) override;
  Status StartTransfers(const std::shared_ptr<Host>& host) override;
  Status Flush() override;
  Status Drain() override;
  Status health() override;
  std::weak_ptr<Resumability> resumability() const override { return stream_.resumability(); }

 private:
  using Turn = ReplyReader::Turn;

  // Fails if the stream is overdue, and one more dial does not help.
  Status CheckInReach() {
    return !stream_.is_overdue() || stream_.TryDialling() ? OkStatus() : OutOfReach();
  }
  Status OutOfReach();
  // It fails only if the worker is lost. An empty batch serves as a heartbeat.
  Status SendBatch();

  // These five need write_mutex_. `last` ends the batch.
  Status WriteBatch(absl::Span<const v1::Command> last);
  Status WriteChunks(const Tensor& remainder);
  // Waits, if it must, until the stream keeps no more than its limit for resending.
  Status LimitUnacknowledged();
  // A receipt is a reply that is wanted only because it acknowledges what went before.
  Status AskForReceipt();
  Status TakeOldestReceipt();

  // Sends commands that all have replies. The turn must be given to ReplyReader::End.
  StatusOr<Turn> Ask(absl::Span<const v1::Command> commands);
  // The same, with write_mutex_.
  StatusOr<Turn> AskLocked(absl::Span<const v1::Command> commands);
  // With `tells_missed`, it may fail with what a call that gave up would have been told.
  StatusOr<v1::Reply> TakeReply(Turn& turn, Tensor* tensor, bool tells_missed);
  Status loss();
  // Ends the stream, and returns the error that all calls give from now on.
  Status Break(const Status& cause);
  // Heartbeats keep the session inside `keep_alive`; zero needs none.
  void RunTimer(std::chrono::seconds keep_alive);

  const Address address_;
  ResumableStream stream_;
  ReplyReader replies_{stream_, [this](const Status& fault) { Break(fault).IgnoreError(); }};
  std::optional<Presence> presence_;

  // A caller queues a command that has a reply only while it holds this. So whenever the worker is
  // sending, some thread is free to receive, and a full pipe cannot deadlock the two. Receipts lie
  // unread for a while, but are too few to fill it.
  std::mutex write_mutex_;
  std::string batch_being_written_;
  // For each receipt that no turn has taken on, how many messages it acknowledges.
  std::deque<uint64_t> receipts_;

  std::mutex mutex_;   // Guards the rest. Taken after write_mutex_, and never held during I/O.
  std::string batch_;  // A serialised Request.
  int batch_commands_ = 0;
  Status broken_;
  int ticks_to_stay_awake_ = 0;
  bool closing_ = false;
  std::condition_variable timer_wake_;

  // Set under both mutexes. Its lanes then bound, copy and acknowledge what is sent.
  std::unique_ptr<TransferLink> transfers_;

  std::once_flag finish_once_;
  std::thread timer_;
};

}  // namespace eagerd

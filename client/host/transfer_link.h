// What a session's stream needs once host transfers have been started on it.
#pragma once

#include "client/host/host.h"
#include "client/reply_reader.h"

namespace eagerd {

// Runs the reader and the writer of the stream's Lanes, and hands what comes to the host. The
// connection goes on using the stream as before.
class TransferLink {
 public:
  // The parts of the connection, which must outlive this.
  struct Owner {
    ResumableStream& stream;
    ReplyReader& replies;
    // Ends the stream, and returns the error that tells of that.
    std::function<Status(const Status& cause)> end_stream;
    std::function<Status()> out_of_reach;  // The error for a stream that is overdue.
  };

  TransferLink(Owner owner, std::shared_ptr<Host> host, const Address& address);
  TransferLink(const TransferLink&) = delete;
  // The stream must have ended.
  ~TransferLink();

  const std::shared_ptr<Host>& host() const { return host_; }

  // Send the first, and call the second with its turn before anything else is sent. If that fails,
  // the stream must be ended.
  v1::Command StartCommand() const;
  Status Start(const ReplyReader::Turn& turn);

  // The session is about to end, so its transfers fail. Never waits.
  void BeginClosing();
  // In place of ResumableStream::Close.
  void Close();

 private:
  Lanes::Carrier MakeCarrier();

  // These run on reader_.
  void Read(ReplyReader::Turn turn);
  Status TakeStartReply(ReplyReader::Turn& turn);
  // For when a read has failed. Returns whether it is worth another.
  bool AwaitReturn();

  const Owner owner_;
  const std::shared_ptr<Host> host_;
  const std::string name_;
  std::unique_ptr<SharedSegment> segment_;  // Until the worker has answered. May be null.
  const std::shared_ptr<Lanes> lanes_;
  Host::WorkerPtr worker_;
  std::atomic<bool> is_closing_ = false;
  std::thread reader_;
};

}  // namespace eagerd

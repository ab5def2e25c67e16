// Splits a session's stream in two, for commands and for host transfers. See host_transfer.proto.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "wire/parcel.h"

namespace eagerd {

// Its owner gives it two threads. The reader never waits for a lane, so neither lane can hold up
// the other; each has a window instead, which holds up its senders. The writer sends parcels and
// receipts, so nobody else waits for those.
class Lanes {
 public:
  using Clock = std::chrono::steady_clock;

  // It must last until both threads, and all users of commands(), have returned.
  struct Carrier {
    MessageStream& stream;
    std::function<uint64_t()> messages_received;
    std::function<void(uint64_t)> acknowledge;  // The other end has that many messages.
    // For a stream whose reads may give up during a cut. Nobody waits for it while it is overdue,
    // but for the reader: after a failed read, the second returns whether to try again.
    std::function<bool()> is_overdue = [] { return false; };
    std::function<bool()> await_return = [] { return false; };
    // The stream keeps what it sends, and the memory of a command's tensor may be changed.
    bool copies_commands = false;
  };

  // `allocator` is for the tensors of parcels.
  Lanes(Carrier carrier, Allocator& allocator)
      : carrier_(std::move(carrier)), allocator_(allocator) {}

  // The first lane, to which the carrier's sends and receives are to be diverted.
  MessageStream& commands() { return commands_; }
  // For parcels' chunks. Comes before both threads.
  void Share(std::unique_ptr<SharedSegment> segment) { transfers_.Share(std::move(segment)); }

  // These three are for the reader.
  // Names the thread, for whoever lists a process's threads.
  static void BeginReading();
  // The next parcel. All else that comes meanwhile is dealt with. After an error, call End.
  StatusOr<Parcel> Receive();
  // Whether the error was only that the other end has sent its last.
  bool has_received_last() const { return has_received_last_; }

  // The writer's work.
  Status RunWriter();

  // The rest are thread-safe, and never wait.
  void Post(Parcel parcel);
  // It takes the place of those that have not been sent.
  void PostInstead(Parcel parcel);
  void NoteOverdue();
  // The writer returns once it has sent what has been posted.
  void StopWriter(bool sends_last);
  // Nothing more will be read, so nothing waits for the other end from now on.
  void End(bool keeps_commands);

 private:
  // The cost of one lane's messages so far.
  struct Flow {
    bool has_room() const;

    uint64_t sent = 0;
    uint64_t freed_there = 0;
    uint64_t received = 0;
    uint64_t freed_here = 0;
  };

  class CommandLane final : public MessageStream {
   public:
    explicit CommandLane(Lanes& lanes) : lanes_(lanes) {}
    bool Write(const grpc::ByteBuffer& bytes, bool write_through) override;
    bool Read(grpc::ByteBuffer& bytes) override;

   private:
    Lanes& lanes_;
  };

  // The writer writes, and the reader reads.
  class TransferLane final : public MessageStream {
   public:
    explicit TransferLane(Lanes& lanes) : lanes_(lanes) {}
    bool Write(const grpc::ByteBuffer& bytes, bool write_through) override;
    bool Read(grpc::ByteBuffer& bytes) override;

   private:
    Lanes& lanes_;
  };

  bool WriteToCarrier(const grpc::ByteBuffer& bytes, bool write_through);
  // Returns whether the message is a transfer, which it then unwraps.
  StatusOr<bool> Sort(grpc::ByteBuffer& bytes);
  Status TakeReceipt(const grpc::ByteBuffer& bytes);

  // These need mutex_. The last three are the writer's, and return false if the stream ends.
  void Free(Flow& flow, const grpc::ByteBuffer& bytes);
  void CountArrival();
  // Sends receipts and late commands meanwhile.
  template <typename Predicate>
  bool WriterAwaits(std::unique_lock<std::mutex>& lock, Predicate is_ready);
  bool SendReceipt(std::unique_lock<std::mutex>& lock, bool is_last);
  bool SendLateCommand(std::unique_lock<std::mutex>& lock);

  const Carrier carrier_;
  Allocator& allocator_;
  CommandLane commands_{*this};
  TransferLane transfers_{*this};
  Status breach_;                   // The reader's.
  bool has_received_last_ = false;  // The reader's.
  std::mutex write_mutex_;          // Held for each write to the carrier.

  std::mutex mutex_;  // Guards the rest. Never held during I/O.
  Flow command_flow_;
  Flow transfer_flow_;
  std::deque<grpc::ByteBuffer> backlog_;        // Of the command lane.
  std::deque<grpc::ByteBuffer> late_commands_;  // They found no room while it was overdue.
  std::deque<Parcel> outbox_;
  uint64_t unreported_cost_ = 0;  // These two are since the last receipt.
  uint64_t unreported_messages_ = 0;
  Clock::time_point receipt_due_ = Clock::time_point::max();
  bool is_stopping_ = false;
  bool sends_last_ = false;
  bool has_ended_ = false;
  std::condition_variable command_came_;
  std::condition_variable room_for_commands_;
  std::condition_variable writer_wake_;
};

}  // namespace eagerd

// Gives each reply of a session's stream to the thread that asked for it.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "client/resumable_stream.h"

namespace eagerd {

// Replies come in order, and each caller reads its own, in its turn. A caller gives up when the
// stream is overdue. A thread that starts only then finishes such turns, so that the stream stays
// in step and the worker always has a reader. Thread-safe.
class ReplyReader {
 public:
  struct Turn {
    uint64_t number = 0;
    uint64_t acknowledged = 0;  // How many messages the worker has, once these replies are here.
    size_t receipts = 0;        // Replies that come first, and are dropped.
    size_t replies = 0;
    bool carries_failures = false;  // Those of ops, which the worker tells only once.
    bool is_given_up = false;
  };

  // `on_fault` gets what its own thread finds wrong with the stream, and must end that.
  ReplyReader(ResumableStream& stream, std::function<void(const Status&)> on_fault)
      : stream_(stream), on_fault_(std::move(on_fault)) {}

  // For one thread at a time, in the order of the commands.
  uint64_t NextNumber() { return turns_given_++; }
  // Takes the turn's receipts, and then its next reply if it has one. The result is the stream's
  // health, unless the turn is now given up.
  Status Take(Turn& turn, v1::Reply& reply, StatusOr<Tensor>& tensor);
  // Call it once for each turn, after Take.
  void End(const Turn& turn);
  // For the thread whose turn it is: the first failure in replies that were given up.
  Status& missed_failure() { return missed_failure_; }

  // For a thread that finds the stream overdue in its turn, and does not end that.
  void NoteOverdue();

  bool has_turns_to_finish();
  // Comes before the destructor, once the stream has ended.
  void Stop();

 private:
  Status AwaitTurn(uint64_t number);
  Status Receive(v1::Reply& reply, StatusOr<Tensor>& tensor);
  void Pass(const Turn& turn);
  // Fails every turn from now on.
  void Fail(const Status& fault);

  // These run on finisher_.
  void FinishTurns();
  Status Finish(Turn turn);

  ResumableStream& stream_;
  const std::function<void(const Status&)> on_fault_;
  uint64_t turns_given_ = 0;

  // These are for the thread whose turn it is. A reply that is given up halfway stays in them.
  v1::Response response_;
  std::optional<TensorAssembler> assembler_;
  Status missed_failure_;

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable changed_;
  uint64_t turns_taken_ = 0;
  std::map<uint64_t, Turn> given_up_;  // By number.
  bool is_stopped_ = false;
  std::thread finisher_;
};

}  // namespace eagerd

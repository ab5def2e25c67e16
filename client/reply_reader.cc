#include "client/reply_reader.h"

namespace eagerd {

Status ReplyReader::Take(Turn& turn, v1::Reply& reply, StatusOr<Tensor>& tensor) {
  const auto take = [&]() -> Status {
    EAGERD_RETURN_IF_ERROR(AwaitTurn(turn.number));
    for (; turn.receipts > 0; --turn.receipts) EAGERD_RETURN_IF_ERROR(Receive(reply, tensor));
    if (turn.replies == 0) return OkStatus();
    EAGERD_RETURN_IF_ERROR(Receive(reply, tensor));
    --turn.replies;
    return OkStatus();
  };
  Status health = take();
  turn.is_given_up = absl::IsUnavailable(health) && stream_.may_resume();
  return health;
}

void ReplyReader::End(const Turn& turn) {
  if (!turn.is_given_up) return Pass(turn);
  const Status handed_over = CatchExceptions([&] {
    const std::lock_guard lock(mutex_);
    given_up_.emplace(turn.number, turn);
    if (!finisher_.joinable()) finisher_ = std::thread([this] { FinishTurns(); });
    changed_.notify_all();
    return OkStatus();
  });
  if (!handed_over.ok()) Fail(handed_over);
}

void ReplyReader::NoteOverdue() {
  const std::lock_guard lock(mutex_);
  changed_.notify_all();
}

bool ReplyReader::has_turns_to_finish() {
  const std::lock_guard lock(mutex_);
  return !given_up_.empty();
}

void ReplyReader::Stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
  }
  changed_.notify_all();
  if (finisher_.joinable()) finisher_.join();
}

Status ReplyReader::AwaitTurn(uint64_t number) {
  std::unique_lock lock(mutex_);
  // The thread whose turn it is finds first that the stream is overdue, and wakes the others.
  changed_.wait(lock,
                [&] { return turns_taken_ == number || is_stopped_ || stream_.is_overdue(); });
  return turns_taken_ == number && !is_stopped_ ? OkStatus() : Unavailable("no turn has come");
}

Status ReplyReader::Receive(v1::Reply& reply, StatusOr<Tensor>& tensor) {
  try {
    if (!assembler_) {
      EAGERD_RETURN_IF_ERROR(stream_.Receive(response_));
      if (response_.reply().has_tensor())
        assembler_.emplace(response_.reply().tensor(), HeapAllocator());
    }
    if (assembler_) {
      EAGERD_RETURN_IF_ERROR(stream_.ReceiveChunks(*assembler_));
      tensor = assembler_->Finish();
      assembler_.reset();
    }
    reply.Swap(response_.mutable_reply());
    return OkStatus();
  } catch (const std::bad_alloc&) {
    return ResourceExhausted("out of host memory in the middle of a reply");
  }
}

void ReplyReader::Pass(const Turn& turn) {
  stream_.Acknowledge(turn.acknowledged);
  const std::lock_guard lock(mutex_);
  // A turn that ends before it has come has met the end of the stream.
  if (turn.number != turns_taken_) is_stopped_ = true;
  given_up_.erase(turns_taken_++);
  changed_.notify_all();
}

void ReplyReader::Fail(const Status& fault) {
  on_fault_(fault);
  const std::lock_guard lock(mutex_);
  is_stopped_ = true;
  changed_.notify_all();
}

void ReplyReader::FinishTurns() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return is_stopped_ || given_up_.contains(turns_taken_); });
    if (is_stopped_) return;
    const Turn turn = given_up_.at(turns_taken_);
    lock.unlock();
    if (const Status health = CatchExceptions([&] { return Finish(turn); }); !health.ok())
      return Fail(health);
    Pass(turn);
  }
}

Status ReplyReader::Finish(Turn turn) {
  while (turn.receipts + turn.replies > 0) {
    stream_.AwaitResumption();
    v1::Reply reply;
    StatusOr<Tensor> unwanted(absl::in_place);
    const Status health = Take(turn, reply, unwanted);
    if (turn.is_given_up) {
      NoteOverdue();
      continue;
    }
    EAGERD_RETURN_IF_ERROR(health);
    if (turn.carries_failures)
      missed_failure_.Update(Status(static_cast<absl::StatusCode>(reply.code()), reply.message()));
  }
  return OkStatus();
}

}  // namespace eagerd

#include "server/session_link.h"

#include <spdlog/spdlog.h>

namespace eagerd {
namespace {

// More than a connection holds in flight. It bounds what a client that never acknowledges can cost.
constexpr size_t kMaxLogBytes = size_t{64} << 20;
// Only a session whose connection is cut looks.
constexpr std::chrono::milliseconds kLookPeriod(50);

// For a client whose token has been removed to come back with another.
constexpr std::chrono::seconds kLongestWaitAfterRevoking(20);

Status Replaced() { return Unavailable("a newer call has resumed the session"); }

}  // namespace

Status SessionLink::NoSuchSession() {
  return Aborted(
      "it has ended the session, as it does when the keep-alive time runs out, a cut connection is "
      "not resumed in time, or the session's token is removed");
}

void SessionLink::AllowResuming(Clock::duration timeout, LocalProcess client) {
  is_resumable_ = true;
  timeout_ = timeout;
  client_ = std::move(client);
}

Status SessionLink::ReceiveCommands(v1::Request& request) {
  EAGERD_RETURN_IF_ERROR(Receive(request));
  Acknowledge(request.received());
  if (request.chunk().empty() && request.shared_chunk() == 0) return OkStatus();
  return InvalidArgument("a chunk belongs to no upload");
}

void SessionLink::Acknowledge(uint64_t count) {
  if (!has_reader_) return log_.DropBefore(count);
  if (count == 0) return;
  const std::lock_guard writing(writing_);
  log_.DropBefore(count);
}

void SessionLink::Interrupt(const Status& reason) {
  const std::lock_guard lock(mutex_);
  loss_.Update(reason);
  call_->Cancel(reason);
  changed_.notify_all();
}

Status SessionLink::SendReply(const v1::Response& response, const Tensor& remainder) {
  // Not between chunks: any one of them keeps the whole tensor.
  while (!has_reader_ && log_.bytes() > kMaxLogBytes) log_.DropBefore(log_.begin() + 1);
  EAGERD_RETURN_IF_ERROR(Send(response));
  return SendChunks(remainder);
}

Cancellation::Probe SessionLink::CancellationProbe() {
  return [this] {
    const bool is_lost =
        has_reader_ ? IsLostBesideReader() : call_->IsCancelled() && IsLostDuringOp();
    return is_lost ? Cancelled("the call has ended") : OkStatus();
  };
}

void SessionLink::End(const Status& ending) {
  const std::lock_guard lock(mutex_);
  log_.DropBefore(log_.end());
  GiveBack(in_use_, loss_.ok() ? ending : loss_);
  loss_ = NoSuchSession();
  GiveBack(offered_, loss_);
}

Status SessionLink::Resume(ServerCall& call, const v1::Request& request) {
  Loan loan = {call, request.received(), received_};
  v1::Response response;
  response.mutable_reply()->set_received(loan.reported_received);
  EAGERD_RETURN_IF_ERROR(call.Send(response));

  std::unique_lock lock(mutex_);
  if (!loss_.ok()) return NoSuchSession();
  if (request.resume().attempt() <= last_attempt_) return Replaced();
  last_attempt_ = request.resume().attempt();
  GiveBack(offered_, Replaced());
  offered_ = &loan;
  cut_at_.reset();
  call_->Cancel();  // The worker may not have seen the cut.
  changed_.notify_all();
  changed_.wait(lock, [&] { return loan.last_word.has_value(); });
  return *loan.last_word;
}

bool SessionLink::is_cut() {
  const std::lock_guard lock(mutex_);
  return cut_at_.has_value();
}

void SessionLink::NoteClientExit() {
  const std::lock_guard lock(mutex_);
  client_has_exited_ = true;
  changed_.notify_all();
}

bool SessionLink::Write(const grpc::ByteBuffer& bytes, bool write_through) {
  if (!is_resumable_) return call_->Write(bytes, write_through);
  if (has_reader_) return WriteBesideReader(bytes);
  log_.Add(bytes);
  return call_->Write(bytes, write_through) || Reattach();
}

// The reader meets the same cut, and resends this. The lanes' windows bound what is added
// meanwhile.
bool SessionLink::WriteBesideReader(const grpc::ByteBuffer& bytes) {
  const std::lock_guard writing(writing_);
  while (log_.bytes() > kMaxLogBytes) log_.DropBefore(log_.begin() + 1);
  log_.Add(bytes);
  if (call_->Write(bytes, /*write_through=*/false)) return true;
  const std::lock_guard lock(mutex_);
  return loss_.ok();
}

bool SessionLink::Read(grpc::ByteBuffer& bytes) {
  if (!is_resumable_) return call_->Read(bytes);
  while (true) {
    if (!call_->Read(bytes)) {
      if (!Reattach()) return false;
    } else if (duplicates_to_come_ > 0) {
      --duplicates_to_come_;
    } else {
      received_.store(received_ + 1, std::memory_order_relaxed);
      return true;
    }
  }
}

bool SessionLink::Reattach() {
  const std::lock_guard writing(writing_);
  while (const Loan* loan = AwaitLoan()) {
    if (!log_.CanResumeAfter(loan->client_received)) {
      const std::lock_guard lock(mutex_);
      loss_ = absl::DataLossError(Cat("the client has ", loan->client_received,
                                      " messages, and the worker can resend only from ",
                                      log_.begin(), " up to ", log_.end()));
      return false;
    }
    log_.DropBefore(loan->client_received);
    duplicates_to_come_ = received_ - loan->reported_received;
    uint64_t next = log_.begin();
    while (next < log_.end() && call_->Write(log_.At(next), /*write_through=*/false)) ++next;
    if (next == log_.end()) return true;
  }
  return false;
}

const SessionLink::Loan* SessionLink::AwaitLoan() {
  std::unique_lock lock(mutex_);
  while (offered_ == nullptr && !IsLost(*call_)) changed_.wait_for(lock, kLookPeriod);
  if (!loss_.ok()) return nullptr;  // An op may have been cancelled for it.
  GiveBack(in_use_, Replaced());
  in_use_ = std::exchange(offered_, nullptr);
  call_ = &in_use_->call;
  return in_use_;
}

bool SessionLink::IsLostDuringOp() {
  if (!is_resumable_) return true;
  const std::lock_guard lock(mutex_);
  if (offered_ == nullptr) return IsLost(*call_);
  return offered_->call.IsCancelled() && IsLost(offered_->call);
}

bool SessionLink::IsLostBesideReader() {
  const std::lock_guard lock(mutex_);
  ServerCall& newest = offered_ != nullptr ? offered_->call : *call_;
  return newest.IsCancelled() && (!is_resumable_ || IsLost(newest));
}

bool SessionLink::IsLost(const ServerCall& newest) {
  if (!loss_.ok()) return true;
  const Clock::time_point now = Clock::now();
  if (!cut_at_) cut_at_ = next_look_at_client_ = now;
  const Clock::duration timeout =
      newest.was_revoked() ? std::min<Clock::duration>(timeout_, kLongestWaitAfterRevoking)
                           : timeout_;
  if (is_stopping_ || client_has_exited_ || newest.was_cancelled_here()) {
    loss_ = NoSuchSession();
  } else if (now >= *cut_at_ + timeout) {
    spdlog::warn("{} was cut off and has not come back; ending its session", newest.peer());
    loss_ = NoSuchSession();
  } else if (now >= next_look_at_client_) {
    next_look_at_client_ = now + kLookPeriod;
    if (client_.HasEnded()) loss_ = NoSuchSession();
  }
  return !loss_.ok();
}

void SessionLink::GiveBack(Loan*& loan, const Status& last_word) {
  if (loan == nullptr) return;
  std::exchange(loan, nullptr)->last_word = last_word;
  changed_.notify_all();
}

}  // namespace eagerd

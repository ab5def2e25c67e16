#include "client/resumable_stream.h"

#include <google/protobuf/io/coded_stream.h>

#include <array>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "wire/channel.h"

namespace eagerd {
namespace {

// What is left to dial again when pings have used up the timeout, and what a call waits that finds
// the stream overdue. With the pings, both together stay under 30 s.
constexpr std::chrono::seconds kLastChance(3);
constexpr std::chrono::milliseconds kLongestTry(1500);
// Between dials.
constexpr std::chrono::milliseconds kShortestPause(20);
constexpr std::chrono::milliseconds kLongestPause(500);

constexpr uint8_t kReceivedTag = v1::Request::kReceivedFieldNumber << 3;

// A proxy that speaks HTTP/2 may reset the stream, which gives the other three.
bool MayBeCut(const Status& ending) {
  return absl::IsUnavailable(ending) || absl::IsCancelled(ending) || absl::IsInternal(ending) ||
         absl::IsUnknown(ending);
}

// gRPC tells of unanswered pings, and of bytes that TCP gave up on, only in words.
bool FollowsSilence(const Status& cut) {
  return absl::StrContains(cut.message(), "timeout") ||
         absl::StrContains(cut.message(), "timed out");
}

}  // namespace

ResumableStream::ResumableStream(const std::shared_ptr<grpc::Channel>& channel, Dialler dial)
    : dial_(std::move(dial)), call_(std::make_shared<ClientStream>(channel)), channel_(channel) {}

ResumableStream::~ResumableStream() {
  Cancel();
  if (resumer_.joinable()) resumer_.join();
}

void ResumableStream::AllowResuming(const v1::Reply& opened, const ResumeTimeouts& timeouts) {
  secret_ = opened.resume_secret();
  timeouts_ = timeouts;
  worker_ = LocalProcess(opened.process());
  resumability_ = life_ = std::make_shared<Resumability>();
}

Status ResumableStream::SendRequest(std::string& request) {
  if (const uint64_t received = received_; received != received_reported_) {
    std::array<uint8_t, 16> field = {kReceivedTag};
    request.append(field.data(), google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(
                                     received, &field[1]));
    received_reported_ = received;
  }
  return SendSerialized(request);
}

Status ResumableStream::SendCopiedChunks(const Tensor& remainder) {
  copies_messages_ = true;
  const absl::Cleanup restore = [this] { copies_messages_ = false; };
  return SendChunks(remainder);
}

void ResumableStream::CopyMessagesFrom(uint64_t first) {
  const std::lock_guard lock(mutex_);
  log_.CopyFrom(first);
}

void ResumableStream::Close() {
  if (!is_resumable()) {
    call_->SendEnd();
    return;
  }
  v1::Request last;
  last.set_is_last(true);
  Send(last).IgnoreError();
  for (grpc::ByteBuffer unread; Read(unread);) {
  }
}

void ResumableStream::Acknowledge(uint64_t count) {
  if (!is_resumable()) return;
  const std::lock_guard lock(mutex_);
  log_.DropBefore(count);
  unacknowledged_bytes_.store(log_.bytes(), std::memory_order_relaxed);
}

std::shared_ptr<grpc::Channel> ResumableStream::channel() {
  const std::lock_guard lock(mutex_);
  return channel_;
}

bool ResumableStream::may_resume() {
  const std::lock_guard lock(mutex_);
  return is_resumable() && state_ != State::kEnded;
}

Status ResumableStream::delay() {
  const std::lock_guard lock(mutex_);
  return delay_;
}

bool ResumableStream::TryDialling() {
  std::unique_lock lock(mutex_);
  const uint64_t dial = dials_wanted_ = dials_begun_ + 1;
  changed_.notify_all();
  changed_.wait_for(lock, kLongestTry, [&] { return !is_overdue_ || dials_failed_ >= dial; });
  return !is_overdue_;
}

void ResumableStream::AwaitResumption() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !is_overdue_; });
}

void ResumableStream::Poll() {
  if (!is_resumable()) return call_->Poll();
  std::unique_lock lock(mutex_);
  const Call call = call_;
  lock.unlock();
  if (call == nullptr || !call->HasEnded()) return;
  lock.lock();
  NoteEndOf(call);
}

void ResumableStream::Cancel() {
  if (!is_resumable()) return call_->Cancel();
  const std::lock_guard lock(mutex_);
  End(Cancelled("the program gave the session up"));
}

Status ResumableStream::Finish() {
  if (!is_resumable()) return call_->Finish();
  Cancel();
  return ending_;  // It no longer changes.
}

bool ResumableStream::Write(const grpc::ByteBuffer& bytes, bool write_through) {
  if (!is_resumable()) return call_->Write(bytes, write_through);
  const grpc::ByteBuffer copy = copies_messages_ ? ResendLog::CopyOf(bytes) : grpc::ByteBuffer();
  const grpc::ByteBuffer& message = copy.Valid() ? copy : bytes;

  std::unique_lock lock(mutex_);
  AwaitConnection(lock, /*to_write=*/true);
  if (state_ == State::kEnded) return false;
  log_.Add(message);
  sent_ = log_.end();
  unacknowledged_bytes_.store(log_.bytes(), std::memory_order_relaxed);
  if (state_ == State::kDialling) return true;
  const Call call = call_;
  lock.unlock();
  if (call->Write(message, /*write_through=*/false)) return true;
  lock.lock();
  NoteEndOf(call);
  AwaitConnection(lock, /*to_write=*/true);  // Resuming sends the message again.
  return state_ != State::kEnded;
}

bool ResumableStream::Read(grpc::ByteBuffer& bytes) {
  if (!is_resumable()) return call_->Read(bytes);
  std::unique_lock lock(mutex_);
  while (true) {
    AwaitConnection(lock, /*to_write=*/false);
    if (call_ == nullptr) return false;
    const Call call = call_;
    lock.unlock();
    const bool ok = call->Read(bytes);
    lock.lock();
    // What comes on a call that has been given up is not counted, and so comes again.
    if (ok && call == call_) break;
    NoteEndOf(call);
  }
  received_.store(received_ + 1, std::memory_order_relaxed);
  return true;
}

void ResumableStream::AwaitConnection(std::unique_lock<std::mutex>& lock, bool to_write) {
  while (state_ == State::kDialling ? !CheckOverdue() : to_write && state_ == State::kResending) {
    if (overdue_at_) {
      changed_.wait_until(lock, Clock::time_point(*overdue_at_));
    } else {
      changed_.wait(lock);
    }
  }
}

bool ResumableStream::CheckOverdue() {
  if (!overdue_at_ || Clock::now() < *overdue_at_) return false;
  is_overdue_ = true;
  life_->set_overdue(true);
  return true;
}

void ResumableStream::EndDelay() {
  overdue_at_.reset();
  is_overdue_ = false;
  life_->set_overdue(false);
}

void ResumableStream::NoteEndOf(const Call& call) {
  if (call != call_) return;
  if (state_ == State::kConnected) {
    if (resumer_.joinable()) resumer_.join();  // It needs the mutex no more.
    try {
      resumer_ = std::thread(&ResumableStream::Resume, this, call);
    } catch (const std::exception& error) {
      return End(ResourceExhausted("there is no thread to resume the session: ", error.what()));
    }
  }
  call_ = nullptr;
  channel_ = nullptr;
  state_ = State::kDialling;
}

void ResumableStream::End(const Status& ending) {
  if (state_ == State::kEnded) return;
  if (call_ != nullptr) call_->Cancel();
  if (asking_ != nullptr) asking_->Cancel();
  call_ = nullptr;
  channel_ = nullptr;
  state_ = State::kEnded;
  ending_ = ending;
  EndDelay();
  life_ = nullptr;
  log_.DropBefore(log_.end());
  changed_.notify_all();
}

void ResumableStream::Resume(Call call) {
  bool is_resumed = false;
  const Status ending = CatchExceptions([&]() -> Status {
    while (!is_resumed) {
      Status cut = call->Finish();
      if (!MayBeCut(cut)) return cut;
      EAGERD_ASSIGN_OR_RETURN(const Resumption resumption, Redial(cut));
      call = resumption.call;
      is_resumed = Resend(resumption);
    }
    return OkStatus();
  });
  if (is_resumed) return;
  const std::lock_guard lock(mutex_);
  End(ending);
}

StatusOr<ResumableStream::Resumption> ResumableStream::Redial(const Status& cut) {
  const Clock::time_point deadline = StartTimeouts(cut);
  for (auto pause = kShortestPause;; pause = std::min(2 * pause, kLongestPause)) {
    if (const std::shared_ptr<grpc::Channel> channel = Dial(deadline)) {
      StatusOr<Resumption> resumption = AskToResume(channel);
      const Status& refusal = resumption.status();
      if (absl::IsNotFound(refusal)) return Unavailable(refusal.message());
      if (absl::IsUnimplemented(refusal)) return Unavailable("another server has its address");
      if (!MayBeCut(refusal)) return resumption;
    }
    if (worker_.HasEnded()) return Unavailable("its process has ended: ", cut.message());
    if (Clock::now() >= deadline) {
      return Unavailable(cut.message(), ", and it stayed out of reach for ",
                         absl::FormatDuration(timeouts_.session), " (", timeouts_.session_setting,
                         ")");
    }
    if (!PauseAfterDial(pause)) return cut;
  }
}

ResumableStream::Clock::time_point ResumableStream::StartTimeouts(const Status& cut) {
  const Clock::time_point now = Clock::now();
  Clock::duration patience = absl::ToChronoNanoseconds(timeouts_.call);
  if (FollowsSilence(cut)) {
    const std::chrono::milliseconds silence(kPingIntervalMs + kPingTimeoutMs);
    patience = std::max<Clock::duration>(patience - silence, kLastChance);
  }
  if (timeouts_.call == timeouts_.session) return now + patience;
  const std::lock_guard lock(mutex_);
  if (state_ != State::kEnded) overdue_at_ = now + patience;
  delay_ = Unavailable(cut.message(), ", and it has been out of reach for ",
                       absl::FormatDuration(timeouts_.call),
                       " (EAGERD_RECONNECT_TIMEOUT). The session goes on if it is back within ",
                       absl::FormatDuration(timeouts_.session), " of the cut");
  changed_.notify_all();
  return now + std::max<Clock::duration>(patience, absl::ToChronoNanoseconds(timeouts_.session));
}

std::shared_ptr<grpc::Channel> ResumableStream::Dial(Clock::time_point deadline) {
  {
    const std::lock_guard lock(mutex_);
    ++dials_begun_;
  }
  const Clock::time_point start = Clock::now();
  std::shared_ptr<grpc::Channel> channel = dial_();
  while (true) {
    const grpc_connectivity_state state = channel->GetState(/*try_to_connect=*/true);
    if (state == GRPC_CHANNEL_READY) return channel;
    if (state == GRPC_CHANNEL_TRANSIENT_FAILURE || worker_.HasEnded()) return nullptr;
    {
      const std::lock_guard lock(mutex_);
      CheckOverdue();
      // TCP repeats an unanswered attempt ever more slowly, so for a caller a new one is better.
      const bool is_stale = dials_wanted_ > dials_begun_ && Clock::now() - start > kLastChance;
      if (state_ == State::kEnded || is_stale || Clock::now() >= deadline) return nullptr;
    }
    channel->WaitForStateChange(state, std::chrono::system_clock::now() + kShortestPause);
  }
}

bool ResumableStream::PauseAfterDial(Clock::duration pause) {
  std::unique_lock lock(mutex_);
  dials_failed_ = dials_begun_;
  CheckOverdue();
  changed_.notify_all();
  const auto has_ended = [this] { return state_ == State::kEnded; };
  changed_.wait_for(lock, kShortestPause, has_ended);
  changed_.wait_for(lock, pause - kShortestPause,
                    [&] { return has_ended() || dials_wanted_ > dials_begun_; });
  return !has_ended();
}

StatusOr<ResumableStream::Resumption> ResumableStream::AskToResume(
    const std::shared_ptr<grpc::Channel>& channel) {
  v1::Request request;
  request.set_received(received_);
  request.mutable_resume()->set_secret(secret_);
  request.mutable_resume()->set_attempt(++attempts_);
  const Call call = std::make_shared<ClientStream>(channel, kResumeMethod);
  std::unique_lock lock(mutex_);
  if (state_ == State::kEnded) return Cancelled("the stream has ended");
  for (const uint64_t token : life_->cancelled())
    request.mutable_resume()->add_cancel_tokens(token);
  asking_ = call;
  lock.unlock();
  call->Send(request).IgnoreError();  // Finish tells why.
  v1::Response response;
  Status answered = call->Receive(response);
  if (absl::IsUnavailable(answered)) {
    if (Status refusal = call->Finish(); !refusal.ok()) answered = std::move(refusal);
  }
  lock.lock();
  asking_ = nullptr;
  EAGERD_RETURN_IF_ERROR(answered);
  const uint64_t worker_received = response.reply().received();
  if (log_.CanResumeAfter(worker_received)) return Resumption{channel, call, worker_received};
  return absl::DataLossError(Cat("it claims to have ", worker_received, " messages, of ",
                                 log_.end(), " sent and ", log_.begin(), " acknowledged"));
}

bool ResumableStream::Resend(const Resumption& resumption) {
  const Call& call = resumption.call;
  std::unique_lock lock(mutex_);
  if (state_ == State::kEnded) return true;
  std::vector<grpc::ByteBuffer> missing;  // A reply may empty the log meanwhile.
  const uint64_t first = std::max(resumption.worker_received, log_.begin());
  for (uint64_t number = first; number < log_.end(); ++number) missing.push_back(log_.At(number));
  call_ = call;
  channel_ = resumption.channel;
  EndDelay();
  state_ = State::kResending;
  changed_.notify_all();
  lock.unlock();
  const bool is_sent = std::ranges::all_of(missing, [&](const grpc::ByteBuffer& message) {
    return call->Write(message, /*write_through=*/false);
  });
  lock.lock();
  if (!is_sent) NoteEndOf(call);
  if (state_ == State::kDialling) return false;
  if (state_ == State::kResending) state_ = State::kConnected;
  changed_.notify_all();
  return true;
}

}  // namespace eagerd

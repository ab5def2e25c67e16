#include "client/resumable_stream.h"

#include <google/protobuf/io/coded_stream.h>

#include <array>
#include <cstdlib>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "wire/channel.h"

namespace eagerd {
namespace {

constexpr absl::Duration kDefaultResumeTimeout = absl::Seconds(20);
// What is left to dial again when pings have used up the timeout. With them it stays under 30 s.
constexpr absl::Duration kLastChance = absl::Seconds(3);
constexpr absl::Duration kDiallingPause = absl::Milliseconds(20);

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

StatusOr<absl::Duration> ResumeTimeout(absl::Duration keep_alive) {
  const char* text = std::getenv("EAGERD_RESUME_TIMEOUT");
  double seconds = absl::ToDoubleSeconds(kDefaultResumeTimeout);
  if (text != nullptr && *text != '\0' && !(absl::SimpleAtod(text, &seconds) && seconds >= 0)) {
    return InvalidArgument("EAGERD_RESUME_TIMEOUT is '", text,
                           "', but must be a number of seconds, or 0 for no resuming");
  }
  const absl::Duration timeout = std::min(absl::Seconds(seconds), absl::Milliseconds(UINT32_MAX));
  return keep_alive > absl::ZeroDuration() ? std::min(timeout, keep_alive) : timeout;
}

ResumableStream::ResumableStream(const std::shared_ptr<grpc::Channel>& channel, Dialler dial)
    : dial_(std::move(dial)), call_(std::make_shared<ClientStream>(channel)) {}

ResumableStream::~ResumableStream() {
  Cancel();
  if (resumer_.joinable()) resumer_.join();
}

void ResumableStream::AllowResuming(const v1::Reply& opened, absl::Duration timeout) {
  secret_ = opened.resume_secret();
  timeout_ = timeout;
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
  grpc::ByteBuffer copy;
  if (grpc::Slice whole; copies_messages_ && bytes.DumpToSingleSlice(&whole).ok())
    copy = grpc::ByteBuffer(&whole, 1);
  const grpc::ByteBuffer& message = copy.Valid() ? copy : bytes;

  std::unique_lock lock(mutex_);
  if (!AwaitConnection(lock)) return false;
  log_.Add(message);
  sent_ = log_.end();
  unacknowledged_bytes_.store(log_.bytes(), std::memory_order_relaxed);
  const Call call = call_;
  lock.unlock();
  if (call->Write(message, /*write_through=*/false)) return true;
  lock.lock();
  NoteEndOf(call);
  return AwaitConnection(lock);  // By then the message has been sent again.
}

bool ResumableStream::Read(grpc::ByteBuffer& bytes) {
  if (!is_resumable()) return call_->Read(bytes);
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return state_ != State::kDialling; });
    if (state_ == State::kEnded) return false;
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

bool ResumableStream::AwaitConnection(std::unique_lock<std::mutex>& lock) {
  changed_.wait(lock, [this] { return state_ == State::kConnected || state_ == State::kEnded; });
  return state_ == State::kConnected;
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
  state_ = State::kDialling;
}

void ResumableStream::End(const Status& ending) {
  if (state_ == State::kEnded) return;
  if (call_ != nullptr) call_->Cancel();
  call_ = nullptr;
  state_ = State::kEnded;
  ending_ = ending;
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
      uint64_t worker_received = 0;
      EAGERD_ASSIGN_OR_RETURN(call, Redial(cut, worker_received));
      is_resumed = Resend(call, worker_received);
    }
    return OkStatus();
  });
  if (is_resumed) return;
  const std::lock_guard lock(mutex_);
  End(ending);
}

StatusOr<ResumableStream::Call> ResumableStream::Redial(const Status& cut,
                                                        uint64_t& worker_received) {
  const absl::Duration silence = absl::Milliseconds(kPingIntervalMs + kPingTimeoutMs);
  const absl::Time deadline =
      absl::Now() + (FollowsSilence(cut) ? std::max(timeout_ - silence, kLastChance) : timeout_);
  std::shared_ptr<grpc::Channel> channel = dial_();
  do {
    if (const std::lock_guard lock(mutex_); state_ == State::kEnded) return cut;
    if (channel->WaitForConnected(absl::ToChronoTime(absl::Now() + kDiallingPause))) {
      StatusOr<Call> call = AskToResume(channel, worker_received);
      if (absl::IsNotFound(call.status())) return Unavailable(call.status().message());
      if (absl::IsUnimplemented(call.status()))
        return Unavailable("another server has its address");
      if (call.ok() || !MayBeCut(call.status())) return call;
      absl::SleepFor(kDiallingPause);
      channel = dial_();
    } else if (worker_.HasEnded()) {
      return Unavailable("its process has ended: ", cut.message());
    }
  } while (absl::Now() < deadline);
  return Unavailable(cut.message(), ", and it stayed out of reach for ",
                     absl::FormatDuration(timeout_), " (EAGERD_RESUME_TIMEOUT)");
}

StatusOr<ResumableStream::Call> ResumableStream::AskToResume(
    const std::shared_ptr<grpc::Channel>& channel, uint64_t& worker_received) {
  v1::Request request;
  request.set_received(received_);
  request.mutable_resume()->set_secret(secret_);
  request.mutable_resume()->set_attempt(++attempts_);
  Call call = std::make_shared<ClientStream>(channel, kResumeMethod);
  call->Send(request).IgnoreError();  // Finish tells why.
  v1::Response response;
  if (Status answered = call->Receive(response); !answered.ok()) {
    if (!absl::IsUnavailable(answered)) return answered;
    const Status refusal = call->Finish();
    return refusal.ok() ? answered : refusal;
  }
  worker_received = response.reply().received();
  const std::lock_guard lock(mutex_);
  if (log_.CanResumeAfter(worker_received)) return call;
  return absl::DataLossError(Cat("it claims to have ", worker_received, " messages, of ",
                                 log_.end(), " sent and ", log_.begin(), " acknowledged"));
}

bool ResumableStream::Resend(const Call& call, uint64_t worker_received) {
  std::unique_lock lock(mutex_);
  if (state_ == State::kEnded) return true;
  std::vector<grpc::ByteBuffer> missing;  // A reply may empty the log meanwhile.
  for (uint64_t number = std::max(worker_received, log_.begin()); number < log_.end(); ++number)
    missing.push_back(log_.At(number));
  call_ = call;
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

#include "server/server_call.h"

#include <grpc/grpc.h>

#include <climits>
#include <ctime>

#include "wire/traffic.h"

namespace eagerd {
namespace {

// A status travels in a header. Clients drop those above 8 KiB, and escaping may triple its size.
constexpr size_t kMaxStatusBytes = 2400;

// Batches and chunks are smaller, so no limit on queued bytes gets in their way.
constexpr size_t kLargeRequestBytes = size_t{2} << 20;

// Keeps both ends, since the cause comes last.
std::string Shorten(absl::string_view message) {
  if (message.size() <= kMaxStatusBytes) return std::string(message);
  const auto start_of_character = [&](size_t place) {
    for (int i = 0; i < 3 && (message[place] & 0xC0) == 0x80; ++i) --place;
    return place;
  };
  return Cat(message.substr(0, start_of_character(kMaxStatusBytes / 2)), " ... ",
             message.substr(start_of_character(message.size() - kMaxStatusBytes / 2)));
}

}  // namespace

Status CheckResponseSize(const google::protobuf::MessageLite& response) {
  const size_t size = response.ByteSizeLong();
  if (size <= INT_MAX) return OkStatus();
  return InvalidArgument("the response would take ", size,
                         " bytes, and TensorFlow's protocol carries at most ", INT_MAX);
}

ServerCall::ServerCall(grpc::AsyncGenericService& service, BackgroundPoller& poller)
    : poller_(poller) {
  context_.AsyncNotifyWhenDone(&ended_);
  service.RequestCall(&context_, &stream_, queue_.queue(), &poller.queue(), this);
}

bool ServerCall::IsCancelled() {
  // Asking gRPC costs as much as several small ops, so this asks once per tick of a coarse clock.
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  if (last_cancellation_check_.load(std::memory_order_relaxed) != now.tv_nsec) {
    last_cancellation_check_.store(now.tv_nsec, std::memory_order_relaxed);
    if (queue_.Poll(ended_)) has_ended_ = true;
  }
  return has_ended_;
}

Cancellation::Probe ServerCall::CancellationProbe() {
  return [this] { return IsCancelled() ? Cancelled("the call has ended") : OkStatus(); };
}

Status ServerCall::ReceiveOnly(google::protobuf::MessageLite& request) {
  const Status status = Receive(request);
  return absl::IsUnavailable(status) ? InvalidArgument("the call has no request") : status;
}

Status ServerCall::Respond(const google::protobuf::MessageLite& response) {
  EAGERD_RETURN_IF_ERROR(CheckResponseSize(response));
  response_ = ToByteBuffer(response);
  grpc_traffic.sent += response_->Length();
  return OkStatus();
}

void ServerCall::Cancel(const Status& reason) {
  was_cancelled_here_ = true;
  grpc_call_cancel_with_status(context_.c_call(), static_cast<grpc_status_code>(reason.code()),
                               Shorten(reason.message()).c_str(), nullptr);
}

void ServerCall::Revoke(const Status& reason) {
  was_revoked_ = true;
  if (!absl::IsUnavailable(reason)) return Cancel(reason);
  grpc_call_cancel_with_status(context_.c_call(), GRPC_STATUS_UNAVAILABLE,
                               Shorten(reason.message()).c_str(), nullptr);
}

void ServerCall::Refuse(const Status& status) {
  Cancel(status);
  queue_.Await(ended_);
}

void ServerCall::Finish(const Status& status) {
  pass_.queued_bytes.Set(0).IgnoreError();
  const Status& ending = over_limit_.ok() ? status : over_limit_;
  const grpc::Status last_word(static_cast<grpc::StatusCode>(ending.code()),
                               Shorten(ending.message()));
  WaitForClient(writing_since_, [&] {
    queue_.Run([&](void* tag) {
      if (response_) {
        stream_.WriteAndFinish(*response_, {}, last_word, tag);
      } else {
        stream_.Finish(last_word, tag);
      }
    });
    return queue_.Await(ended_);
  });
}

template <typename Transfer>
bool ServerCall::WaitForClient(std::atomic<Clock::time_point>& since, Transfer transfer) {
  const Clock::time_point now = Clock::now();
  since.store(now, std::memory_order_relaxed);
  last_wait_.store(now, std::memory_order_relaxed);
  const bool ok = transfer();
  since.store(Clock::time_point::max(), std::memory_order_relaxed);
  poller_.NoteActivity();
  return ok;
}

// A tensor is not written to while gRPC refers to it, so there is no need to write through.
bool ServerCall::Write(const grpc::ByteBuffer& bytes, bool /*write_through*/) {
  grpc_traffic.sent += bytes.Length();
  return WaitForClient(writing_since_,
                       [&] { return queue_.Run([&](void* tag) { stream_.Write(bytes, tag); }); });
}

bool ServerCall::Read(grpc::ByteBuffer& bytes) {
  pass_.queued_bytes.Set(0).IgnoreError();
  const auto read = [&] { return queue_.RunRead([&](void* tag) { stream_.Read(&bytes, tag); }); };
  if (!over_limit_.ok() || !WaitForClient(reading_since_, read)) return false;
  const size_t size = bytes.Length();
  grpc_traffic.received += size;
  if (size <= kLargeRequestBytes) return true;
  over_limit_ = pass_.queued_bytes.Set(size);
  if (!over_limit_.ok()) was_cancelled_here_ = true;  // It is no cut, to be resumed.
  return over_limit_.ok();
}

}  // namespace eagerd

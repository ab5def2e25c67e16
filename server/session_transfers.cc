#include "server/session_transfers.h"

#include <system_error>

namespace eagerd {
namespace {

Lanes::Carrier CarrierOf(SessionLink& link) {
  return {link, [&link] { return link.messages_received(); },
          [&link](uint64_t count) { link.Acknowledge(count); }};
}

}  // namespace

StatusOr<std::unique_ptr<SessionTransfers>> SessionTransfers::Start(
    SessionLink& link, Session& session, std::unique_ptr<SharedSegment> segment) {
  std::unique_ptr<SessionTransfers> transfers(new SessionTransfers(link, session));
  transfers->lanes_->Share(std::move(segment));
  link.AllowReader();
  try {
    transfers->writer_ = std::thread(&SessionTransfers::Write, transfers.get());
    transfers->reader_ = std::thread(&SessionTransfers::Read, transfers.get());
  } catch (const std::system_error& error) {
    return ResourceExhausted("there is no thread for host transfers: ", error.what());
  }
  link.DivertSends(transfers->lanes_->commands());
  link.DivertReceives(transfers->lanes_->commands());
  session.environment().SetHostExchange(transfers->exchange_);
  return transfers;
}

SessionTransfers::SessionTransfers(SessionLink& link, Session& session)
    : link_(link),
      session_(session),
      lanes_(std::make_shared<Lanes>(CarrierOf(link), session.environment().host().allocator())),
      exchange_(
          std::make_shared<TransferExchange>(lanes_, session.environment().host().allocator())) {}

SessionTransfers::~SessionTransfers() { Finish(OkStatus()).IgnoreError(); }

void SessionTransfers::ReportFailure(const Status& failure) {
  Parcel parcel = {.content = failure};
  parcel.message.set_failure(true);
  lanes_->Post(std::move(parcel));
}

Status SessionTransfers::Finish(const Status& ending) {
  const bool is_reading = reader_.joinable() && !has_read_all_;
  if (is_reading) link_.Interrupt(ending.ok() ? Aborted("the session has ended") : ending);
  if (reader_.joinable()) reader_.join();
  lanes_->StopWriter(/*sends_last=*/false);
  if (writer_.joinable()) writer_.join();
  return !is_reading && absl::IsUnavailable(ending) ? read_ending_ : ending;
}

void SessionTransfers::Read() {
  Lanes::BeginReading();
  const Status ending = CatchExceptions([this]() -> Status {
    while (true) {
      EAGERD_ASSIGN_OR_RETURN(Parcel parcel, lanes_->Receive());
      EAGERD_RETURN_IF_ERROR(exchange_->Take(std::move(parcel)));
    }
  });
  // After the client's last word, the commands before it still run.
  const bool is_last = lanes_->has_received_last();
  const Status reason =
      absl::IsUnavailable(ending) ? Cancelled("the client's session has ended") : ending;
  if (!is_last) {
    read_ending_ = ending;
    session_.lifetime().Cancel(reason);
  }
  exchange_->Close(reason);
  has_read_all_ = true;
  lanes_->End(/*keeps_commands=*/is_last);
}

void SessionTransfers::Write() {
  const Status ending = CatchExceptions([this] { return lanes_->RunWriter(); });
  // If the stream has ended, the reader sees that too.
  if (!ending.ok() && !absl::IsUnavailable(ending)) link_.Interrupt(ending);
}

}  // namespace eagerd

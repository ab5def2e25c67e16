#include "client/host/transfer_link.h"

#include "absl/cleanup/cleanup.h"

namespace eagerd {

TransferLink::TransferLink(Owner owner, std::shared_ptr<Host> host, const Address& address)
    : owner_(std::move(owner)),
      host_(std::move(host)),
      name_(Cat("the worker at ", address.ToString())),
      segment_(SharedSegment::SendTo(address)),
      lanes_(std::make_shared<Lanes>(MakeCarrier(), HeapAllocator())) {}

TransferLink::~TransferLink() {
  if (reader_.joinable()) reader_.join();
}

Lanes::Carrier TransferLink::MakeCarrier() {
  ResumableStream& stream = owner_.stream;
  return {.stream = stream,
          .messages_received = [&stream] { return stream.messages_received(); },
          .acknowledge = [&stream](uint64_t count) { stream.Acknowledge(count); },
          .is_overdue = [&stream] { return stream.is_overdue(); },
          .await_return = [this] { return AwaitReturn(); },
          .copies_commands = stream.is_resumable()};
}

v1::Command TransferLink::StartCommand() const {
  v1::Command command;
  command.set_start_transfers(segment_ != nullptr ? segment_->token() : "");
  return command;
}

Status TransferLink::Start(const ReplyReader::Turn& turn) {
  Status started = CatchExceptions([&] {
    owner_.stream.DivertSends(lanes_->commands());
    worker_ = host_->Attach(lanes_, name_);
    reader_ = std::thread(&TransferLink::Read, this, turn);
    return OkStatus();
  });
  if (started.ok()) return started;
  owner_.replies.End(turn);
  lanes_->End(/*keeps_commands=*/false);
  if (worker_ != nullptr) host_->Detach(worker_, started);
  return started;
}

void TransferLink::BeginClosing() {
  is_closing_ = true;
  HangUp(*lanes_, Cancelled("the program has ended its session on this worker"));
}

void TransferLink::Close() {
  lanes_->StopWriter(/*sends_last=*/true);
  if (reader_.joinable()) reader_.join();
}

void TransferLink::Read(ReplyReader::Turn turn) {
  Lanes::BeginReading();
  std::thread writer;
  const Status ending = CatchExceptions([&]() -> Status {
    EAGERD_RETURN_IF_ERROR(TakeStartReply(turn));
    writer = std::thread([this] {
      const Status fault = CatchExceptions([this] { return lanes_->RunWriter(); });
      // If the stream has ended, the reader sees that too.
      if (!fault.ok() && !absl::IsUnavailable(fault)) owner_.end_stream(fault).IgnoreError();
    });
    while (true) {
      EAGERD_ASSIGN_OR_RETURN(Parcel parcel, lanes_->Receive());
      EAGERD_RETURN_IF_ERROR(host_->Take(worker_, std::move(parcel)));
    }
  });
  const Status loss = CatchExceptions([&] { return owner_.end_stream(ending); });
  lanes_->End(/*keeps_commands=*/true);
  lanes_->StopWriter(/*sends_last=*/false);
  if (writer.joinable()) writer.join();
  CatchExceptions([&] {
    host_->Detach(worker_, is_closing_ ? OkStatus() : loss);
    return OkStatus();
  }).IgnoreError();
}

Status TransferLink::TakeStartReply(ReplyReader::Turn& turn) {
  const absl::Cleanup end_turn = [&] { owner_.replies.End(turn); };
  v1::Reply reply;
  StatusOr<Tensor> none(absl::in_place);
  Status health = owner_.replies.Take(turn, reply, none);
  while (turn.is_given_up && AwaitReturn()) health = owner_.replies.Take(turn, reply, none);
  // Either way, later turns must not read the stream itself, since what follows has lanes.
  if (!health.ok()) return owner_.end_stream(health);
  owner_.stream.DivertReceives(lanes_->commands());
  if (reply.shares_memory()) lanes_->Share(std::move(segment_));
  segment_ = nullptr;
  return OkStatus();
}

bool TransferLink::AwaitReturn() {
  if (is_closing_ || !owner_.stream.may_resume()) return false;
  lanes_->NoteOverdue();
  owner_.replies.NoteOverdue();
  host_->SetReach(worker_, owner_.out_of_reach());
  owner_.stream.AwaitResumption();
  host_->SetReach(worker_, OkStatus());
  return true;
}

}  // namespace eagerd

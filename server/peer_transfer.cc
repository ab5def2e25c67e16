#include "server/peer_transfer.h"

#include <climits>
#include <optional>

namespace eagerd {
namespace {

static_assert(int{v1::TransferResponse::kChunkFieldNumber} == int{v1::Response::kChunkFieldNumber});

Status Malformed() { return absl::DataLossError("another task sent a malformed tensor"); }

// One receive. Once it has started, only the AsyncCaller's thread uses it.
class Reception : public std::enable_shared_from_this<Reception> {
 public:
  Reception(std::shared_ptr<const PeerTask> task, v1::TransferRequest request, Allocator& host,
            Delivery deliver)
      : task_(std::move(task)),
        request_(std::move(request)),
        host_(host),
        deliver_(std::move(deliver)) {}

  const std::shared_ptr<CallSequence>& calls() const { return calls_; }

  void AskForChunks() {
    calls_->Continue([this, self = shared_from_this()] {
      return task_->Call(
          kTransferMethod, request_, [self](const Status& status) { self->EndChunks(status); },
          [self](const grpc::ByteBuffer& bytes) { return self->TakeChunk(bytes); });
    });
  }

  void AskForWhole() {
    tf::RecvTensorRequest request;  // It needs no id, since it is never sent twice.
    request.set_step_id(request_.step_id());
    request.set_rendezvous_key(request_.key());
    calls_->Continue([&, self = shared_from_this()] {
      return task_->Call(
          kRecvTensorMethod, request, [self](const Status& status) { self->End(status); },
          [self](const grpc::ByteBuffer& bytes) { return self->TakeWhole(bytes); });
    });
  }

 private:
  Status TakeChunk(const grpc::ByteBuffer& bytes) {
    EAGERD_RETURN_IF_ERROR(chunks_ ? chunks_->Add(bytes) : TakeHeader(bytes));
    if (chunks_ && chunks_->is_complete()) value_ = chunks_->Finish();
    return OkStatus();
  }

  Status TakeHeader(const grpc::ByteBuffer& bytes) {
    if (!ParseByteBuffer(bytes, header_)) return Malformed();
    const v1::Reply& reply = header_.reply();
    if (reply.code() != 0) {
      value_ = Status(static_cast<absl::StatusCode>(reply.code()), reply.message());
    } else if (reply.has_tensor()) {
      chunks_.emplace(reply.tensor(), host_);
    } else {
      value_ = header_.has_whole() ? TensorFromProto(header_.whole(), host_) : Tensor();
    }
    return OkStatus();
  }

  Status TakeWhole(const grpc::ByteBuffer& bytes) {
    tf::RecvTensorResponse response;
    if (!ParseByteBuffer(bytes, response)) return Malformed();
    value_ = response.is_dead() ? Tensor() : TensorFromProto(response.tensor(), host_);
    return OkStatus();
  }

  void EndChunks(const Status& status) {
    chunks_.reset();  // The receiver should be the buffer's only owner.
    if (absl::IsUnimplemented(status)) {
      task_->is_stock = true;
      AskForWhole();
    } else {
      End(status);
    }
  }

  void End(const Status& status) { deliver_(status.ok() ? std::move(value_) : status); }

  const std::shared_ptr<const PeerTask> task_;
  const v1::TransferRequest request_;
  Allocator& host_;
  const Delivery deliver_;
  const std::shared_ptr<CallSequence> calls_ = std::make_shared<CallSequence>();

  v1::TransferResponse header_;
  std::optional<TensorAssembler> chunks_;
  StatusOr<Tensor> value_ = Malformed();
};

// Returns what is left to send in chunks, as PackTensor does.
StatusOr<Tensor> Pack(const StatusOr<Tensor>& value, ToHost to_host, Allocator& host,
                      MemoryCharge& charge, v1::TransferResponse& response) {
  if (!value.ok() || !value->valid()) return value;
  if (value->dtype() != DType::kResource && value->dtype() != DType::kVariant) {
    EAGERD_ASSIGN_OR_RETURN(const Tensor on_host, to_host(*value));
    return PackTensor(on_host, host, *response.mutable_reply()->mutable_tensor());
  }
  EAGERD_RETURN_IF_ERROR(EncodeTensor(*value, to_host, charge, *response.mutable_whole()));
  const size_t size = response.ByteSizeLong();
  if (size <= INT_MAX) return Tensor();
  return InvalidArgument("a variant of ", size, " bytes cannot go to another task; the most is ",
                         INT_MAX);
}

}  // namespace

std::unique_ptr<Pending> ReceiveFromTask(const std::shared_ptr<const PeerTask>& task,
                                         v1::TransferRequest request, Allocator& host,
                                         Delivery deliver) {
  const auto reception =
      std::make_shared<Reception>(task, std::move(request), host, std::move(deliver));
  if (task->is_stock) {
    reception->AskForWhole();
  } else {
    reception->AskForChunks();
  }
  return CallSequence::AsPending(reception->calls());
}

Status SendToPeer(MessageStream& call, const StatusOr<Tensor>& value, ToHost to_host,
                  Allocator& host) {
  v1::TransferResponse response;
  MemoryCharge charge(host);
  const StatusOr<Tensor> remainder = Pack(value, to_host, host, charge, response);
  if (!remainder.ok()) {
    response.Clear();
    response.mutable_reply()->set_code(remainder.status().raw_code());
    response.mutable_reply()->set_message(std::string(remainder.status().message()));
  }
  EAGERD_RETURN_IF_ERROR(call.Send(response));
  return call.SendChunks(remainder.value_or(Tensor()));
}

}  // namespace eagerd

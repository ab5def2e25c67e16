#include "server/worker_service.h"

#include "absl/time/clock.h"
#include "eagerd/v1/peer.pb.h"
#include "runtime/core/tensor_encoding.h"
#include "server/peer_transfer.h"

namespace eagerd {
namespace {

Status CheckSender(const Worker& worker, const RendezvousKey& key) {
  EAGERD_ASSIGN_OR_RETURN(const DeviceName sender, DeviceName::Parse(key.sender));
  const std::optional<uint64_t> incarnation = worker.IncarnationOf(sender);
  if (!incarnation) return InvalidArgument("unknown device ", key.sender, " in a rendezvous key");
  if (*incarnation == key.incarnation) return OkStatus();
  return Aborted("the worker that has ", key.sender, " has restarted: its incarnation is ",
                 *incarnation, ", not ", key.incarnation);
}

}  // namespace

Status WorkerService::GetStatus(ServerCall& call) {
  tf::Empty request;
  EAGERD_RETURN_IF_ERROR(call.ReceiveOnly(request));
  // A client renames the devices after the task that it has dialled.
  const TaskId task = worker_.task().value_or(TaskId{"worker", 0});
  tf::GetStatusResponse response;
  *response.mutable_device_attributes() = worker_.DeviceAttributes(task.Name());
  return call.Respond(response);
}

Status WorkerService::RecvTensor(ServerCall& call) {
  tf::RecvTensorRequest request;
  EAGERD_RETURN_IF_ERROR(call.ReceiveOnly(request));
  if (request.request_id() != 0 && !call.account().recent_requests().Add(request.request_id()))
    return Aborted("RecvTensor request ", request.request_id(), " has come before");
  EAGERD_ASSIGN_OR_RETURN(const Tensor tensor,
                          AwaitTensor(call.account(), request.step_id(), request.rendezvous_key(),
                                      Cancellation(nullptr, call.CancellationProbe())));
  tf::RecvTensorResponse response;
  MemoryCharge charge(call.account().cpu().allocator());
  response.set_send_start_micros(absl::ToUnixMicros(absl::Now()));
  if (tensor.valid()) {
    EAGERD_RETURN_IF_ERROR(EncodeTensor(
        tensor, [&](const Tensor& part) { return worker_.ToHost(part); }, charge,
        *response.mutable_tensor()));
  } else {
    response.set_is_dead(true);
    response.mutable_tensor()->set_dtype(tf::DT_FLOAT);
    response.mutable_tensor()->mutable_tensor_shape()->add_dim();
  }
  return call.Respond(response);
}

Status WorkerService::Transfer(ServerCall& call) {
  v1::TransferRequest request;
  EAGERD_RETURN_IF_ERROR(call.ReceiveOnly(request));
  // A context that has ended sends nothing more, and it may end just as the wait begins.
  const Cancellation context(
      nullptr, [&] { return contexts_.CheckExists(call.identity(), request.context_id()); });
  EAGERD_RETURN_IF_ERROR(context.Check());
  return SendToPeer(
      call,
      AwaitTensor(call.account(), request.step_id(), request.key(),
                  Cancellation(&context, call.CancellationProbe())),
      [&](const Tensor& part) { return worker_.ToHost(part); }, call.account().cpu().allocator());
}

StatusOr<Tensor> WorkerService::AwaitTensor(Account& account, int64_t step_id,
                                            const std::string& key,
                                            const Cancellation& cancellation) {
  EAGERD_ASSIGN_OR_RETURN(const RendezvousKey parsed, RendezvousKey::Parse(key));
  EAGERD_RETURN_IF_ERROR(CheckSender(worker_, parsed));
  return account.rendezvous().Receive(step_id, parsed.ToString(), cancellation);
}

}  // namespace eagerd

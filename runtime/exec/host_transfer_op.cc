#include "runtime/exec/host_transfer_op.h"

#include "runtime/exec/host_values.h"
#include "runtime/ops/frontend_attributes.h"

namespace eagerd {

StatusOr<std::unique_ptr<PreparedOp>> HostTransferOp::Prepare(const BoundOp& op,
                                                              Environment& environment,
                                                              Device& device) {
  StatusOr<HostTransfer> transfer = HostTransfer::Of(op);
  if (!transfer.ok()) return Annotate(transfer.status(), op.name());
  return std::make_unique<HostTransferOp>(op, *std::move(transfer), environment, device);
}

HostTransferOp::HostTransferOp(BoundOp op, HostTransfer transfer, Environment& environment,
                               Device& device)
    : PreparedOp(std::move(op)),
      transfer_(std::move(transfer)),
      environment_(environment),
      device_(device),
      // With a buffer placement, what wraps this moves them.
      leaves_outputs_on_host_(device.is_host() || transfer_.is_host_side ||
                              FrontendAttributes::Of(this->op()).buffer_placement) {}

Status HostTransferOp::Run(const CallContext& caller, std::string_view node,
                           absl::Span<Tensor> inputs, absl::Span<Tensor> outputs) {
  std::mutex mutex;
  std::condition_variable finished;
  std::optional<StatusOr<Tensors>> outcome;
  const auto done = [&](StatusOr<Tensors> received) {
    const std::lock_guard lock(mutex);
    outcome = std::move(received);
    finished.notify_one();
  };
  EAGERD_ASSIGN_OR_RETURN(const std::unique_ptr<Pending> pending, Start(node, inputs, done));
  std::unique_lock lock(mutex);
  EAGERD_RETURN_IF_ERROR(
      caller.cancellation.Wait(finished, lock, [&] { return outcome.has_value(); }));
  EAGERD_RETURN_IF_ERROR(outcome->status());
  std::ranges::move(**outcome, outputs.begin());
  return Finish(outputs);
}

Status HostTransferOp::Finish(absl::Span<Tensor> outputs) const {
  if (leaves_outputs_on_host_) return OkStatus();
  for (Tensor& output : outputs) {
    if (!kPlainTypes.contains(output.dtype())) continue;
    StatusOr<Tensor> settled = Settle(device_, output, environment_.host());
    if (!settled.ok()) return Annotate(settled.status(), op().name());
    output = *std::move(settled);
  }
  return OkStatus();
}

StatusOr<std::unique_ptr<Pending>> HostTransferOp::Start(std::string_view node,
                                                         absl::Span<Tensor> inputs,
                                                         HostExchange::Done done) {
  const std::shared_ptr<HostExchange> exchange = environment_.host_exchange();
  if (exchange == nullptr) {
    return Unimplemented(op().name(),
                         ": this session's client has no host transfers. They need libeagerd with "
                         "protocol version 4, and not a stock TensorFlow client");
  }
  const auto wall_start = std::chrono::system_clock::now();
  const auto start = std::chrono::steady_clock::now();
  Device& host = environment_.host();
  Tensors sent;
  for (const Tensor& input : inputs.first(transfer_.sent.size())) {
    StatusOr<Tensor> on_host = MoveTo(host, input, host);
    if (!on_host.ok()) return Annotate(on_host.status(), op().name());
    sent.push_back(*std::move(on_host));
  }
  auto finish = [this, node, wall_start, start,
                 done = std::move(done)](StatusOr<Tensors> received) {
    const Status status = received.ok() ? CheckReceived(*received) : received.status();
    if (!status.ok()) return done(Annotate(status, op().name()));
    if (Tracer& tracer = environment_.tracer(); tracer.enabled()) {
      tracer.Record({&device_, std::string(node), op().name(), wall_start,
                     std::chrono::steady_clock::now() - start});
    }
    done(std::move(received));
  };
  return exchange->Start(transfer_, std::move(sent), std::move(finish));
}

Status HostTransferOp::CheckReceived(const Tensors& received) const {
  if (received.size() != op().outputs().size()) {
    return InvalidArgument("the callback gave ", received.size(), " outputs, not ",
                           op().outputs().size());
  }
  for (size_t i = 0; i < received.size(); ++i) {
    const DType dtype = op().outputs()[i].dtype;
    const PartialShape& shape = transfer_.shapes[i];
    if (received[i].dtype() == dtype && shape.Matches(received[i].shape())) continue;
    const std::string what = transfer_.handler
                                 ? Cat("output ", i, " of callback ", QuoteKey(*transfer_.handler))
                                 : Cat("the tensor of key ", QuoteKey(transfer_.received[i]));
    return InvalidArgument(what, " is ", NameOf(received[i].dtype()), " ",
                           received[i].shape().ToString(), ", but must be ", NameOf(dtype),
                           shape.dims ? Cat(" ", shape.ToString()) : "");
  }
  return OkStatus();
}

}  // namespace eagerd

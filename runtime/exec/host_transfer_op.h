// XlaSendToHost, XlaRecvFromHost, XlaHostCompute, and the ops that take the host's part.
#pragma once

#include "runtime/exec/environment.h"
#include "runtime/exec/host_exchange.h"
#include "runtime/exec/prepared_op.h"

namespace eagerd {

class HostTransferOp final : public PreparedOp {
 public:
  static StatusOr<std::unique_ptr<PreparedOp>> Prepare(const BoundOp& op, Environment& environment,
                                                       Device& device);
  HostTransferOp(BoundOp op, HostTransfer transfer, Environment& environment, Device& device);

  Status Run(const CallContext& caller, std::string_view node, absl::Span<Tensor> inputs,
             absl::Span<Tensor> outputs) override;

  // Waits only for the inputs' device. `done` gets outputs that have been checked, and is otherwise
  // as for HostExchange::Start. This and `node` must outlive the result.
  StatusOr<std::unique_ptr<Pending>> Start(std::string_view node, absl::Span<Tensor> inputs,
                                           HostExchange::Done done);
  // Moves what `done` got to the op's device.
  Status Finish(absl::Span<Tensor> outputs) const;

 private:
  Status CheckReceived(const Tensors& received) const;

  const HostTransfer transfer_;
  Environment& environment_;
  Device& device_;
  const bool leaves_outputs_on_host_;
};

}  // namespace eagerd

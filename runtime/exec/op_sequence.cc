#include "runtime/exec/op_sequence.h"

#include <algorithm>

#include "runtime/device/copy_engine.h"

namespace eagerd {

void OpSequence::DefineOp(uint64_t op, OpDefinition definition, size_t serialised_bytes) {
  // What parsing and preparing add.
  constexpr size_t kBytesPerOp = 2048;
  constexpr size_t kBytesPerPart = 128;

  if (ops_.contains(op)) ForgetOp(op);
  Quota* const quota = session_.environment().options().definition_bytes;
  const size_t parts = definition.attrs.size() + definition.input_types.size();
  QuotaShare share(quota);
  const Status counted = share.Set(kBytesPerOp + kBytesPerPart * parts + serialised_bytes);
  if (counted.ok()) {
    ops_[op] = {std::move(definition), {}, std::move(share), QuotaShare()};
  } else {
    refused_ops_.Add(op, Annotate(counted, "the op cannot run until TFE_ContextClearCaches"));
  }
}

void OpSequence::ForgetOp(uint64_t op) {
  Flush();
  ops_.erase(op);
}

StatusOr<const WindowOp*> OpSequence::FindOp(const Call& call) {
  const auto found = ops_.find(call.op);
  if (found == ops_.end()) {
    EAGERD_RETURN_IF_ERROR(refused_ops_.RefusalOf(call.op));
    return InvalidArgument("op ", call.op, " is not defined");
  }
  OpDefinition& definition = found->second.definition;
  WindowOp& op = found->second.op;
  if (op.prepared == nullptr) {
    QuotaShare share(session_.environment().options().definition_bytes);
    EAGERD_ASSIGN_OR_RETURN(op.prepared, session_.Prepare(definition, &share));
    found->second.function_bytes = std::move(share);
    op.device = *session_.DeviceAt(definition.device);
    op.traits = FusionTraits::Of(op.prepared->op(), op.device);
    op.serial = ++ops_prepared_;
    op.meter = &statistics_.MeterFor(op.prepared->op());
    definition = {};
  }
  const BoundOp& bound = op.prepared->op();
  if (call.inputs.size() != bound.inputs().size() || call.num_outputs != bound.outputs().size()) {
    return InvalidArgument(bound.name(), ": expected ", bound.inputs().size(), " inputs and ",
                           bound.outputs().size(), " outputs, but got ", call.inputs.size(),
                           " and ", call.num_outputs);
  }
  return &op;
}

bool OpSequence::TryQueue(const Call& call) {
  const StatusOr<const WindowOp*> op = FindOp(call);
  if (!op.ok()) return false;
  // A function's parts on other tasks may ask for handles, which must be there by then.
  const BoundOp& bound = (*op)->prepared->op();
  return !bound.is_call() && !bound.schema().spans_devices &&
         window_.TryAdd(**op, call.inputs, call.first_output);
}

bool OpSequence::Flush() {
  if (window_.empty()) return false;
  for (const OpWindow::Failure& failure : window_.Run(cancellation_)) {
    observer_(failure.status);
    Defer(failure.status, failure.is_held_by_handle);
  }
  return true;
}

Status OpSequence::Execute(const Call& call, const Cancellation& cancellation) {
  Flush();
  if (call.num_outputs > kMaxListLength) {
    return InvalidArgument("no op has ", call.num_outputs, " outputs");
  }
  StatusOr<Tensors> outputs = Run(call, cancellation);
  for (uint32_t i = 0; i < call.num_outputs; ++i) {
    if (outputs.ok()) {
      window_.Store(call.first_output + i, std::move((*outputs)[i]));
    } else {
      window_.Store(call.first_output + i, outputs.status());
    }
  }
  if (!outputs.ok()) observer_(outputs.status());
  return outputs.status();
}

StatusOr<Tensors> OpSequence::Run(const Call& call, const Cancellation& cancellation) {
  EAGERD_ASSIGN_OR_RETURN(const WindowOp* const op, FindOp(call));
  Tensors inputs;
  inputs.reserve(call.inputs.size());
  for (uint64_t handle : call.inputs) {
    EAGERD_ASSIGN_OR_RETURN(Tensor input, session_.Get({handle}));
    inputs.push_back(std::move(input));
  }
  const OpMeter::Run run = op->meter->Begin(op->prepared->op().is_call() ||
                                            std::ranges::any_of(inputs, OpMeter::IsLarge));
  StatusOr<Tensors> outputs = session_.Run(*op->prepared, absl::MakeSpan(inputs), {cancellation});
  op->meter->End(run);
  return outputs;
}

void OpSequence::Put(uint64_t handle, const StatusOr<Tensor>& tensor, uint32_t device) {
  if (device == 0 && tensor.ok() && tensor->on_host() && window_.TryPut(handle, *tensor)) return;
  Flush();
  const ScopedMemoryOwner owner(session_.environment().memory_owner());
  StatusOr<Tensor> placed = [&]() -> StatusOr<Tensor> {
    EAGERD_RETURN_IF_ERROR(tensor.status());
    EAGERD_ASSIGN_OR_RETURN(Device* const target, session_.DeviceAt(device));
    return MoveTo(*target, *tensor, session_.environment().host());
  }();
  Defer(placed.status(), /*held_by_handle=*/true);
  window_.Store(handle, std::move(placed));
}

void OpSequence::Release(uint64_t handle) {
  if (const std::optional<Tensor> kept = window_.Release(handle)) Flush();
}

void OpSequence::Defer(const Status& failure, bool held_by_handle) {
  first_failure_.Update(failure);
  if (!held_by_handle) first_unheld_failure_.Update(failure);
}

StatusOr<Tensor> OpSequence::Read(uint64_t handle) {
  const StatusOr<Tensor> tensor = session_.Get({handle});
  if (tensor.ok() || tensor.status() == first_unheld_failure_) {
    EAGERD_RETURN_IF_ERROR(std::exchange(first_unheld_failure_, OkStatus()));
  }
  EAGERD_RETURN_IF_ERROR(tensor.status());
  return ReadSealed(*tensor, session_.environment().host());
}

Status OpSequence::Synchronize() {
  first_failure_.Update(session_.Synchronize());
  first_unheld_failure_ = OkStatus();
  return std::exchange(first_failure_, OkStatus());
}

}  // namespace eagerd

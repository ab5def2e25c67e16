#include "client/execute.h"

#include <algorithm>

#include "client/cancellation_manager.h"
#include "client/context.h"
#include "client/host/host.h"
#include "client/per_thread.h"
#include "client/stock/safe_inputs.h"

namespace eagerd {
namespace {

// The client's answers to a shape function, with a record of whether they were enough.
class ClientInference final : public InferenceContext {
 public:
  ClientInference(const OpPlan& plan, absl::Span<const HandlePtr> inputs, bool may_wait)
      : InferenceContext(plan.op()),
        worker_(plan.worker().get()),
        inputs_(inputs),
        may_wait_(may_wait) {}

  // Returns the op's error, if the client can see one.
  Status Run() {
    const auto has_shape = [](const HandlePtr& input) { return input->known_shape() != nullptr; };
    Status status;
    const bool can_run = !op().is_call() && std::all_of(inputs_.begin(), inputs_.end(), has_shape);
    if (can_run) status = op().schema().shape_function(*this);
    if (!can_run || !status.ok()) {
      needs_worker_ = invalidates_variables_ = true;
      for (InferredOutput& output : outputs()) output = {};
    }
    for (const InferredOutput& output : outputs()) needs_worker_ |= !output.shape;
    return Annotate(status, op().name());
  }

  // Whether only the worker can tell if the op succeeds, and with what shapes.
  bool needs_worker() const { return needs_worker_; }
  bool invalidates_variables() const { return invalidates_variables_; }

  const Shape& shape(int input) const override { return *inputs_[input]->known_shape(); }

  const Tensor* value(int input) override { return NoteIfMissing(inputs_[input]->known_value()); }

  const Tensor* value_if_at_hand(int input) const override { return inputs_[input]->known_value(); }

  const VariableState* variable(int input) override {
    TensorHandle& handle = *inputs_[input];
    const bool may_wait = may_wait_ && !op().schema().spans_devices;  // That waits for its verdict.
    return NoteIfMissing(handle.device()->worker.get() == worker_ ? handle.variable(may_wait)
                                                                  : nullptr);
  }

  void DeferToKernel() override { needs_worker_ = true; }
  void InvalidateVariables() override { invalidates_variables_ = true; }

 private:
  template <typename T>
  const T* NoteIfMissing(const T* fact) {
    needs_worker_ |= fact == nullptr;
    return fact;
  }

  const RemoteWorker* worker_;
  absl::Span<const HandlePtr> inputs_;
  bool may_wait_;
  bool needs_worker_ = false;
  bool invalidates_variables_ = false;
};

// It keeps its memory from op to op.
struct ReusedCommand {
  v1::Command command;
};

Status AddInputs(const OpPlan& plan, const Partners& partners, absl::Span<const HandlePtr> inputs,
                 v1::Execute& execute) {
  const LogicalDevice& target = *plan.placement().device;
  for (size_t i = 0; i < inputs.size(); ++i) {
    TensorHandle& input = *inputs[i];
    // A function may well use a tensor only on the task that has it.
    const bool stays = partners.Has(input.device()->worker.get()) &&
                       (plan.op().is_call() || input.dtype() == DType::kResource);
    const int device = plan.op().inputs()[i].arg->on_host ? 0 : plan.input_device();
    EAGERD_ASSIGN_OR_RETURN(const uint64_t id, stays ? input.StandInOn(target.worker)
                                                     : input.IdOn(target.worker, device));
    execute.add_inputs(id);
  }
  return OkStatus();
}

Handles NewOutputs(const OpPlan& plan, const Partners& partners, absl::Span<const HandlePtr> inputs,
                   uint64_t first_id) {
  Handles outputs;
  std::shared_ptr<const ResourceOrigins> origins;
  for (const Operand& output : plan.op().outputs()) {
    const bool may_lie_elsewhere = output.dtype == DType::kResource && !partners.empty();
    if (may_lie_elsewhere && origins == nullptr) origins = partners.Origins(inputs);
    outputs.push_back(TensorHandle::OnWorker(output.dtype, plan.placement().device,
                                             first_id + outputs.size(),
                                             may_lie_elsewhere ? origins : nullptr));
  }
  return outputs;
}

Status AwaitVerdict(RemoteWorker& worker, v1::Command& command, const Handles& outputs) {
  command.mutable_execute()->set_reply(true);
  EAGERD_ASSIGN_OR_RETURN(const v1::Reply reply, worker.Call(command));
  if (reply.infos_size() != outputs.size())
    return Internal("the worker did not describe every output");
  for (int i = 0; i < reply.infos_size(); ++i)
    EAGERD_RETURN_IF_ERROR(outputs[i]->Learn(reply.infos(i)));
  return OkStatus();
}

StatusOr<Handles> Dispatch(const OpPlan& plan, absl::Span<const HandlePtr> inputs, bool is_async,
                           uint64_t cancel_token) {
  RemoteWorker& worker = *plan.worker();
  Partners partners(plan.worker());
  if (plan.touches_variables()) {
    EAGERD_RETURN_IF_ERROR(partners.Find(plan.op(), plan.named_tasks(), inputs));
    partners.LockVariables();
  }

  ClientInference inference(plan, inputs, /*may_wait=*/!is_async);
  // In async mode a bad op is queued all the same, so that its error shows where TensorFlow's does.
  const Status verdict = inference.Run();
  if (!is_async) EAGERD_RETURN_IF_ERROR(verdict);
  if (plan.touches_variables() && (inference.invalidates_variables() || !partners.empty()))
    partners.InvalidateVariables();

  v1::Command& command = PerThread<ReusedCommand>().command;
  v1::Execute& execute = *command.mutable_execute();
  execute.Clear();
  execute.set_op(plan.id());
  execute.set_cancel_token(cancel_token);
  execute.set_has_transfers(plan.has_transfers());
  EAGERD_RETURN_IF_ERROR(AddInputs(plan, partners, inputs, execute));
  execute.set_num_outputs(inference.num_outputs());
  execute.set_first_output(worker.NewIds(inference.num_outputs()));

  Handles outputs = NewOutputs(plan, partners, inputs, execute.first_output());
  EAGERD_RETURN_IF_ERROR(partners.LetLeaderWait());
  if (!is_async && (inference.needs_worker() || !partners.empty())) {
    EAGERD_RETURN_IF_ERROR(AwaitVerdict(worker, command, outputs));
    return outputs;
  }
  EAGERD_RETURN_IF_ERROR(verdict.ok() ? worker.Enqueue(command)
                                      : worker.EnqueueFaulty(command, verdict));
  partners.WaitForLeader();
  for (int i = 0; i < inference.num_outputs(); ++i) {
    const InferredOutput& inferred = inference.outputs()[i];
    if (inferred.shape) outputs[i]->LearnUnshared(*inferred.shape, inferred.value);
  }
  return outputs;
}

StatusOr<Handles> Run(const OpPlan& plan, Operation& operation, int max_outputs) {
  Context& context = operation.context();
  const BoundOp& op = plan.op();
  if (static_cast<int64_t>(op.outputs().size()) > max_outputs) {
    return InvalidArgument(op.name(), " has ", op.outputs().size(),
                           " outputs, but *num_retvals is ", max_outputs);
  }
  operation.RanOn(plan.placement().device);
  const Context::ThreadSettings& settings = context.thread_settings();
  EAGERD_RETURN_IF_ERROR(
      CheckInputCopies(settings.policy, op, plan.placement(), operation.inputs()));
  uint64_t cancel_token = 0;
  if (CancellationManager* manager = operation.cancellation_manager()) {
    EAGERD_ASSIGN_OR_RETURN(cancel_token, manager->Enlist(*plan.worker()));
  }
  absl::Span<const HandlePtr> inputs = operation.inputs();
  std::optional<Handles> safe_inputs;
  if (plan.worker()->is_stock()) {
    EAGERD_ASSIGN_OR_RETURN(safe_inputs, stock::SafeInputs(op, inputs));
    if (safe_inputs) inputs = *safe_inputs;
  }
  StatusOr<Handles> outputs = Dispatch(plan, inputs, settings.executor->is_async(), cancel_token);
  if (settings.executor->CountOp()) context.Drain();
  return outputs;
}

// Readies each worker on which a node of the op may run.
Status StartTransfers(const OpPlan& plan, const Operation& operation) {
  Context& context = operation.context();
  EAGERD_RETURN_IF_ERROR(plan.worker()->StartTransfers(context.host()));
  if (!plan.op().is_call()) return OkStatus();
  Partners partners(plan.worker());
  EAGERD_RETURN_IF_ERROR(partners.Find(plan.op(), plan.named_tasks(), operation.inputs()));
  EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<const Cluster> cluster, context.cluster());
  for (const std::shared_ptr<RemoteWorker>& worker : cluster->workers()) {
    // One that has no transfers may well be given none. Otherwise its part fails.
    if (partners.Has(worker.get())) worker->StartTransfers(context.host()).IgnoreError();
  }
  return OkStatus();
}

[[gnu::noinline]] StatusOr<Handles> RunWithTransfers(const OpPlan& plan, Operation& operation,
                                                     int max_outputs) {
  const Status started = Annotate(StartTransfers(plan, operation), plan.op().name());
  StatusOr<Handles> outputs = started.ok() ? Run(plan, operation, max_outputs) : started;
  if (outputs.ok()) {
    plan.worker()->Flush().IgnoreError();  // The program may wait for it by way of the host.
  } else {
    operation.context().host()->NoteFailure(outputs.status());
  }
  return outputs;
}

}  // namespace

StatusOr<Handles> Execute(Operation& operation, int max_outputs) {
  EAGERD_RETURN_IF_ERROR(operation.error());
  EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<const OpPlan> plan,
                          operation.context().Plan(operation));
  return plan->has_transfers() ? RunWithTransfers(*plan, operation, max_outputs)
                               : Run(*plan, operation, max_outputs);
}

}  // namespace eagerd

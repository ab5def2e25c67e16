#include "client/session/remote_function.h"

#include <algorithm>

#include "client/session/function_edits.h"
#include "client/session/offer.h"
#include "runtime/ops/op_def.h"

namespace eagerd {
namespace {

// Reading a result is what tells of a call's end and of its error, so there must be one to read.
StatusOr<bool> AddReceiptIfNeeded(tf::FunctionDef& def) {
  const auto is_resource = [](const tf::OpDef::ArgDef& arg) {
    return arg.type() == tf::DT_RESOURCE;
  };
  if (!std::ranges::all_of(def.signature().output_arg(), is_resource)) return false;
  EAGERD_ASSIGN_OR_RETURN(const Tensor value, Tensor::FromInts(DType::kBool, {}, {1}));
  tf::OpDef::ArgDef& result = *def.mutable_signature()->add_output_arg();
  result.set_name("eagerd_receipt");
  result.set_type(tf::DT_BOOL);
  (*def.mutable_ret())[result.name()] = AddConstant(def, "eagerd_receipt/value", value);
  return true;
}

}  // namespace

StatusOr<std::shared_ptr<const RemoteFunction>> RemoteFunction::Create(
    const Site& site, tf::FunctionDef def, absl::Span<const tf::FunctionDef> callees) {
  std::shared_ptr<RemoteFunction> function(new RemoteFunction(site.device));
  EAGERD_ASSIGN_OR_RETURN(function->has_receipt_, AddReceiptIfNeeded(def));
  EAGERD_RETURN_IF_ERROR(NameByContent(def));
  EAGERD_ASSIGN_OR_RETURN(const OpSchema schema, SchemaFromOpDef(def.signature(), HeapAllocator()));
  std::vector<DType> argument_types;
  argument_types.reserve(schema.inputs.size());
  for (const ArgSchema& argument : schema.inputs) argument_types.push_back(argument.type.fixed);
  EAGERD_ASSIGN_OR_RETURN(const BoundOp call, BoundOp::Bind(schema, {}, argument_types));
  for (const Operand& result : call.outputs()) function->result_types_.push_back(result.dtype);

  std::vector<const tf::FunctionDef*> all = {&def};
  for (const tf::FunctionDef& callee : callees) all.push_back(&callee);
  EAGERD_RETURN_IF_ERROR(OfferFunctions(site.cpu, all));
  for (const tf::FunctionDef* added : all) function->names_.push_back(added->signature().name());
  const LogicalDevice& device = *site.device;
  EAGERD_ASSIGN_OR_RETURN(function->op_,
                          device.worker->DefineOp(call, device.index, device.full_name));
  return function;
}

RemoteFunction::~RemoteFunction() {
  RemoteWorker& worker = *device_->worker;
  if (op_ != 0) worker.ForgetOp(op_);
  for (std::string& name : names_) {
    CatchExceptions([&] {
      v1::Command command;
      command.set_remove_function(std::move(name));
      return worker.Enqueue(command);
    }).IgnoreError();
  }
}

StatusOr<HandleList> RemoteFunction::Start(absl::Span<const HandlePtr> arguments,
                                           uint64_t cancel_token) const {
  const std::shared_ptr<RemoteWorker>& worker = device_->worker;
  v1::Command command;
  v1::Execute& execute = *command.mutable_execute();
  execute.set_op(op_);
  execute.set_cancel_token(cancel_token);
  for (const HandlePtr& argument : arguments) {
    const int device = kPlainTypes.contains(argument->dtype()) ? device_->index : 0;
    EAGERD_ASSIGN_OR_RETURN(const uint64_t id, argument->IdOn(worker, device));
    execute.add_inputs(id);
  }
  execute.set_num_outputs(result_types_.size());
  execute.set_first_output(worker->NewIds(result_types_.size()));
  HandleList results;
  for (const DType dtype : result_types_) {
    results.push_back(
        TensorHandle::OnWorker(dtype, device_, execute.first_output() + results.size()));
  }
  EAGERD_RETURN_IF_ERROR(worker->Enqueue(command));
  return results;
}

StatusOr<HandleList> RemoteFunction::Finish(HandleList started) const {
  std::vector<uint64_t> ids;
  for (const HandlePtr& result : started) {
    if (result->dtype() == DType::kResource) continue;
    EAGERD_ASSIGN_OR_RETURN(ids.emplace_back(), result->IdOn(device_->worker, device_->index));
  }
  EAGERD_ASSIGN_OR_RETURN(Tensors values, device_->worker->ReadAll(ids));
  Tensor* value = values.data();
  for (HandlePtr& result : started) {
    if (result->dtype() != DType::kResource) result = TensorHandle::OnHost(std::move(*value++));
  }
  if (has_receipt_) started.pop_back();
  return started;
}

Status RemoteFunction::Run(absl::Span<const HandlePtr> arguments) const {
  EAGERD_ASSIGN_OR_RETURN(HandleList started, Start(arguments, /*cancel_token=*/0));
  return Finish(std::move(started)).status();
}

}  // namespace eagerd

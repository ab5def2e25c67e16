#include "client/session/offer.h"

#include "client/session/function_edits.h"
#include "runtime/core/tensor_encoding.h"
#include "wire/sha256.h"

namespace eagerd {
namespace {

Status Describe(const Tensor& tensor, v1::Recall::Wanted& wanted) {
  EAGERD_ASSIGN_OR_RETURN(const Tensor content, EncodeContent(tensor, HeapAllocator()));
  EAGERD_ASSIGN_OR_RETURN(*wanted.mutable_sha256(), Sha256(content));
  v1::Tensor& header = *wanted.mutable_tensor();
  header.set_dtype(static_cast<tf::DataType>(tensor.dtype()));
  header.mutable_shape()->Add(tensor.shape().dims().begin(), tensor.shape().dims().end());
  header.set_byte_size(content.byte_size());
  return OkStatus();
}

Status AddPlainly(RemoteWorker& worker, absl::Span<const tf::FunctionDef* const> functions) {
  std::vector<v1::Command> commands(functions.size());
  for (size_t i = 0; i < functions.size(); ++i) {
    *commands[i].mutable_add_function() = *functions[i];
    EAGERD_RETURN_IF_ERROR(Annotate(CheckDeliverable(commands[i]),
                                    Cat("function '", functions[i]->signature().name(), "'")));
  }
  for (const v1::Command& command : commands) EAGERD_RETURN_IF_ERROR(worker.Enqueue(command));
  return OkStatus();
}

}  // namespace

StatusOr<std::vector<HandlePtr>> OfferTensors(const DevicePtr& cpu,
                                              absl::Span<const Tensor> tensors) {
  RemoteWorker& worker = *cpu->worker;
  std::vector<HandlePtr> handles;
  if (!worker.keeps_uploads() || tensors.empty()) {
    for (const Tensor& tensor : tensors) {
      EAGERD_ASSIGN_OR_RETURN(const uint64_t id, worker.Upload(tensor, cpu->index));
      handles.push_back(TensorHandle::OnWorker(tensor.dtype(), cpu, id));
    }
    return handles;
  }

  v1::Command command;
  for (const Tensor& tensor : tensors) {
    v1::Recall::Wanted& wanted = *command.mutable_recall()->add_wanted();
    wanted.set_handle(worker.NewIds());
    wanted.set_device(cpu->index);
    EAGERD_RETURN_IF_ERROR(Describe(tensor, wanted));
    handles.push_back(TensorHandle::OnWorker(tensor.dtype(), cpu, wanted.handle()));
  }
  EAGERD_ASSIGN_OR_RETURN(const v1::Reply reply, worker.Call(command));
  if (reply.found_size() != tensors.size()) return Internal("the worker's Recall is incomplete");
  for (int i = 0; i < reply.found_size(); ++i) {
    if (reply.found(i)) continue;
    EAGERD_ASSIGN_OR_RETURN(
        const uint64_t id,
        worker.UploadToKeep(tensors[i], cpu->index, command.recall().wanted(i).sha256()));
    handles[i] = TensorHandle::OnWorker(tensors[i].dtype(), cpu, id);
  }
  return handles;
}

Status OfferFunctions(const DevicePtr& cpu, absl::Span<const tf::FunctionDef* const> functions) {
  RemoteWorker& worker = *cpu->worker;
  if (!worker.keeps_uploads() || functions.empty()) return AddPlainly(worker, functions);
  std::vector<Tensor> serialized;
  for (const tf::FunctionDef* function : functions) {
    EAGERD_ASSIGN_OR_RETURN(serialized.emplace_back(), SerializeFunction(*function));
  }
  EAGERD_ASSIGN_OR_RETURN(const std::vector<HandlePtr> handles, OfferTensors(cpu, serialized));
  v1::Command command;
  for (const HandlePtr& handle : handles) {
    EAGERD_ASSIGN_OR_RETURN(const uint64_t id, handle->IdOn(cpu->worker, cpu->index));
    command.mutable_add_functions()->add_handles(id);
  }
  return worker.Call(command).status();
}

}  // namespace eagerd

#include "client/pjrt/executable.h"

#include "client/fork.h"
#include "wire/pjrt/launch.h"

namespace eagerd::pjrt {

StatusOr<std::shared_ptr<Executable>> Executable::Compile(const std::shared_ptr<Client>& client,
                                                          std::string_view format,
                                                          std::string_view code,
                                                          std::string_view options) {
  const uint64_t id = client->link().NewIds();
  pb::Command command;
  pb::Compile& compile = *command.mutable_compile();
  compile.set_id(id);
  compile.set_format(std::string(format));
  compile.set_options(std::string(options));
  Tensor optimized;
  StatusOr<pb::Reply> reply = client->link().Call(command, code, &optimized);
  Status status = reply.status();
  if (status.ok()) status = CheckExecutable(client->platform(), reply->executable());
  if (!status.ok()) {
    client->link().Release(id);  // It may be only the reply that was lost.
    return status;
  }
  return std::make_shared<Executable>(client, id, std::move(*reply->mutable_executable()),
                                      std::move(optimized));
}

Executable::Executable(std::shared_ptr<Client> client, uint64_t id, pb::Executable info,
                       Tensor optimized)
    : client_(std::move(client)),
      id_(id),
      info_(std::make_shared<pb::Executable>(std::move(info))),
      optimized_(std::move(optimized)) {
  for (const uint32_t device : info_->devices()) devices_.push_back(client_->devices()[device]);
  for (const pb::Executable::Output& output : info_->outputs()) {
    const auto& dims = output.shape().dims();
    outputs_.types.push_back(output.shape().type());
    outputs_.dims.insert(outputs_.dims.end(), dims.begin(), dims.end());
    outputs_.ranks.push_back(dims.size());
    outputs_.memory_kinds.push_back(output.memory_kind().data());
    outputs_.memory_kind_sizes.push_back(output.memory_kind().size());
  }
}

void Executable::Delete() noexcept {
  if (!is_deleted_.exchange(true)) client_->link().Release(id_);
}

Status Executable::CheckNotDeleted() const {
  return is_deleted_ ? InvalidArgument(info_->name(), " has been deleted") : OkStatus();
}

StatusOr<Executable::Results> Executable::Execute(const Call& call) const {
  EAGERD_RETURN_IF_ERROR(CheckNotDeleted());
  pb::Command command;
  pb::Execute& execute = *command.mutable_execute();
  execute.set_executable(id_);
  execute.set_launch_id(call.launch_id);
  execute.mutable_kept()->Add(call.kept.begin(), call.kept.end());
  if (call.device != nullptr) {
    EAGERD_RETURN_IF_ERROR(client_->ChooseMemory(nullptr, call.device).status());
    execute.set_device(call.device->index);
  }
  std::vector<Launch::Argument> arguments;
  arguments.reserve(call.arguments.size());
  for (const Array* array : call.arguments) {
    if (array == nullptr || &array->client() != client_.get())
      return InvalidArgument("an argument of ", info_->name(), " is NULL, or another client's");
    EAGERD_RETURN_IF_ERROR(array->CheckNotDeleted());
    execute.add_arguments(array->id());
    arguments.push_back({&array->shape(), array->memory()->device->index});
  }
  const pb::Platform& platform = client_->platform();
  EAGERD_ASSIGN_OR_RETURN(const Launch launch, Launch::Plan(platform, *info_, execute));
  EAGERD_RETURN_IF_ERROR(launch.Check(arguments));

  uint64_t id = client_->link().NewIds(1 + launch.num_outputs());
  execute.set_id(id);
  Results results;
  EAGERD_ASSIGN_OR_RETURN(results.done, client_->events()->Submit(id, command));
  // A program is worth a message of its own. If the worker is lost, the event tells.
  client_->link().Flush().IgnoreError();
  for (const int place : launch.donated()) call.arguments[place]->NoteDonated();
  results.outputs.reserve(launch.num_outputs());
  for (const uint32_t device : launch.devices()) {
    for (const pb::Executable::Output& output : info_->outputs()) {
      results.outputs.push_back(std::make_unique<c::Buffer>(Array::Parts{
          client_, ++id, std::shared_ptr<const pb::Shape>(info_, &output.shape()),
          client_->memories()[MemoryOf(platform, device, output.memory_kind())], results.done}));
    }
  }
  return results;
}

StatusOr<std::vector<int64_t>> Executable::MemoryStats() const {
  EAGERD_RETURN_IF_ERROR(CheckNotDeleted());
  pb::Command command;
  command.set_program_memory_stats(id_);
  EAGERD_ASSIGN_OR_RETURN(const pb::Reply reply, client_->link().Call(command));
  return std::vector<int64_t>(reply.figures().begin(), reply.figures().end());
}

StatusOr<absl::Span<const c::NamedValue>> Executable::Costs() {
  EAGERD_RETURN_IF_ERROR(CheckNotForked());
  const std::lock_guard lock(costs_mutex_);
  if (!costs_) {
    EAGERD_RETURN_IF_ERROR(CheckNotDeleted());
    pb::Command command;
    command.set_cost_analysis(id_);
    EAGERD_ASSIGN_OR_RETURN(const pb::Reply reply, client_->link().Call(command));
    cost_views_ = ViewValues(costs_.emplace(reply.values()));
  }
  return absl::MakeConstSpan(cost_views_);
}

}  // namespace eagerd::pjrt

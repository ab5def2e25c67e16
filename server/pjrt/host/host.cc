#include "server/pjrt/host/host.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

namespace eagerd::pjrt {
namespace {

// One launch, which ends when all its devices have.
struct Running {
  const Outcomes::Clock::time_point launched = Outcomes::Clock::now();
  std::mutex mutex;  // Guards the rest.
  size_t devices_left = 0;
  Status status;
};

}  // namespace

void Host::Serve() {
  pb::Command command;
  while (socket_.Receive(command).ok()) {
    pb::Reply reply;
    std::optional<Status> status = Run(command, reply);
    if (!status) continue;
    if (status->ok()) status = socket_.Queue(reply);
    if (!status->ok()) {
      if (command.has_compile()) Release(command.compile().id());
      reply.Clear();
      SetStatus(*status, reply);
      socket_.Queue(reply).IgnoreError();
    }
    if (!socket_.Flush().ok()) return;
  }
}

std::optional<Status> Host::Run(const pb::Command& command, pb::Reply& reply) {
  switch (command.kind_case()) {
    case pb::Command::kCompile:
      return Compile(command, reply);
    case pb::Command::kPut:
      Keep(command.put().id(), Put(command));
      return std::nullopt;
    case pb::Command::kCopy:
      Keep(command.copy().id(), Copy(command.copy()));
      return std::nullopt;
    case pb::Command::kExecute:
      Execute(command.execute());
      return std::nullopt;
    case pb::Command::kRead:
      if (const Status read = Read(command); !read.ok()) outcomes_.Add(command.read().id(), read);
      return std::nullopt;
    case pb::Command::kRelease:
      Release(command.release());
      return std::nullopt;
    case pb::Command::kPoll:
      outcomes_.Take(command.poll(), reply);
      return OkStatus();
    case pb::Command::kDeviceMemoryStats:
      return GetMemoryStats(command.device_memory_stats(), reply);
    case pb::Command::kProgramMemoryStats:
      return programs_.at(command.program_memory_stats())->GetMemoryStats(reply);
    case pb::Command::kCostAnalysis:
      return programs_.at(command.cost_analysis())->GetCostAnalysis(reply);
    case pb::Command::kStart:
    case pb::Command::KIND_NOT_SET:
      break;
  }
  return Internal("the daemon sent a command that the plugin's host does not know");
}

StatusOr<Host::Block> Host::MapBlock(const pb::Command& command) {
  const size_t size = command.block_bytes();
  if (size == 0) return nullptr;
  const int file = socket_.TakeFile();
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
  const int error = errno;
  close(file);
  if (start == MAP_FAILED)
    return ResourceExhausted("cannot map ", size, " bytes: ", std::strerror(error));
  return Block(static_cast<char*>(start), [size](char* memory) { munmap(memory, size); });
}

Status Host::Compile(const pb::Command& command, pb::Reply& reply) {
  EAGERD_ASSIGN_OR_RETURN(const Block block, MapBlock(command));
  const std::string_view code =
      block != nullptr ? std::string_view(block.get(), command.block_bytes()) : command.content();
  EAGERD_ASSIGN_OR_RETURN(programs_[command.compile().id()],
                          Program::Compile(plugin_, command.compile(), code, reply));
  return OkStatus();
}

StatusOr<c::Buffer*> Host::Put(const pb::Command& command) {
  EAGERD_ASSIGN_OR_RETURN(const Block block, MapBlock(command));
  const pb::Shape& shape = command.put().shape();
  EAGERD_ASSIGN_OR_RETURN(const auto put,
                          plugin_.Call(c::Client_BufferFromHostBuffer{
                              .client = plugin_.client(),
                              .data = block != nullptr ? block.get() : command.content().data(),
                              .type = shape.type(),
                              .dims = shape.dims().data(),
                              .num_dims = static_cast<size_t>(shape.dims_size()),
                              .host_buffer_semantics = c::kCopyDuringCall,
                              .memory = plugin_.memories()[command.put().memory()]}));
  plugin_.Call(c::Event_Destroy{.event = put.done_with_host_buffer}).IgnoreError();
  return put.buffer;
}

StatusOr<c::Buffer*> Host::Copy(const pb::Copy& copy) {
  EAGERD_ASSIGN_OR_RETURN(c::Buffer* const source, buffers_.at(copy.source()));
  EAGERD_ASSIGN_OR_RETURN(const auto copied,
                          plugin_.Call(c::Buffer_CopyToMemory{
                              .buffer = source, .dst_memory = plugin_.memories()[copy.memory()]}));
  return copied.dst_buffer;
}

void Host::Keep(uint64_t id, const StatusOr<c::Buffer*>& buffer) {
  buffers_[id] = buffer;
  const StatusOr<c::Buffer_ReadyEvent> ready =
      buffer.ok() ? plugin_.Call(c::Buffer_ReadyEvent{.buffer = *buffer}) : buffer.status();
  if (!ready.ok()) return outcomes_.Add(id, ready.status());
  plugin_.WhenReady(ready->event, [this, id](const Status& status) { outcomes_.Add(id, status); });
}

void Host::Execute(const pb::Execute& execute) {
  const Program& program = *programs_.at(execute.executable());
  const size_t num_devices = execute.has_device() ? 1 : program.num_devices();
  std::vector<c::Buffer*> outputs(num_devices * program.num_outputs());
  const Status launched = Launch(execute, num_devices, outputs);
  uint64_t id = execute.id();
  for (c::Buffer* output : outputs)
    buffers_[++id] = launched.ok() ? StatusOr<c::Buffer*>(output) : launched;
  if (!launched.ok()) outcomes_.Add(execute.id(), launched);
}

Status Host::Launch(const pb::Execute& execute, size_t num_devices,
                    std::vector<c::Buffer*>& outputs) {
  std::vector<c::Buffer*> arguments;
  arguments.reserve(execute.arguments_size());
  for (const uint64_t id : execute.arguments()) {
    EAGERD_ASSIGN_OR_RETURN(arguments.emplace_back(), buffers_.at(id));
  }
  const auto by_device = [num_devices](std::vector<c::Buffer*>& buffers) {
    std::vector<c::Buffer**> lists(num_devices);
    for (size_t i = 0; i < num_devices; ++i)
      lists[i] = buffers.data() + i * (buffers.size() / num_devices);
    return lists;
  };
  const Padded options(c::ExecuteOptions{
      .launch_id = execute.launch_id(),
      .non_donatable_input_indices = execute.kept().data(),
      .num_non_donatable_input_indices = static_cast<size_t>(execute.kept_size())});
  std::vector<c::Event*> events(num_devices);
  const auto run = std::make_shared<Running>();
  run->devices_left = num_devices;
  c::Device* const device = execute.has_device() ? plugin_.devices()[execute.device()] : nullptr;
  EAGERD_RETURN_IF_ERROR(plugin_
                             .Call(c::LoadedExecutable_Execute{
                                 .executable = programs_.at(execute.executable())->loaded(),
                                 .options = &options.fields,
                                 .argument_lists = by_device(arguments).data(),
                                 .num_devices = num_devices,
                                 .num_args = arguments.size() / num_devices,
                                 .output_lists = by_device(outputs).data(),
                                 .device_complete_events = events.data(),
                                 .execute_device = device})
                             .status());
  for (c::Event* event : events) {
    plugin_.WhenReady(event, [this, run, id = execute.id()](const Status& status) {
      const std::lock_guard lock(run->mutex);
      run->status.Update(status);
      if (--run->devices_left == 0) outcomes_.AddProgram(id, run->status, run->launched);
    });
  }
  return OkStatus();
}

Status Host::Read(const pb::Command& command) {
  EAGERD_ASSIGN_OR_RETURN(const Block block, MapBlock(command));
  EAGERD_ASSIGN_OR_RETURN(c::Buffer* const buffer, buffers_.at(command.read().buffer()));
  const size_t size = command.read().bytes();
  const auto content = std::make_shared<std::string>(block != nullptr ? 0 : size, '\0');
  c::Event* event = nullptr;
  if (size == 0) {  // It may be a token, which a plugin cannot read.
    EAGERD_ASSIGN_OR_RETURN(const auto ready, plugin_.Call(c::Buffer_ReadyEvent{.buffer = buffer}));
    event = ready.event;
  } else {
    char* const to = block != nullptr ? block.get() : content->data();
    EAGERD_ASSIGN_OR_RETURN(const auto read, plugin_.Call(c::Buffer_ToHostBuffer{
                                                 .src = buffer, .dst = to, .dst_size = size}));
    event = read.event;
  }
  plugin_.WhenReady(event, [this, block, content, id = command.read().id()](const Status& status) {
    outcomes_.Add(id, status, std::move(*content));
  });
  return OkStatus();
}

void Host::Release(uint64_t id) {
  programs_.erase(id);
  if (const auto buffer = buffers_.extract(id); !buffer.empty() && buffer.mapped().ok())
    plugin_.Call(c::Buffer_Destroy{.buffer = *buffer.mapped()}).IgnoreError();
}

Status Host::GetMemoryStats(uint32_t device, pb::Reply& reply) {
  EAGERD_ASSIGN_OR_RETURN(const auto stats,
                          plugin_.Call(c::Device_MemoryStats{.device = plugin_.devices()[device]}));
  reply.add_figures(stats.bytes_in_use);
  for (const c::OptionalFigure& figure : stats.figures)
    reply.add_figures(figure.is_set ? figure.value : -1);
  return OkStatus();
}

}  // namespace eagerd::pjrt

#include "server/pjrt/backend.h"

#include <cstring>

#include "runtime/core/tensor_encoding.h"
#include "wire/pjrt/launch.h"
#include "wire/pjrt/shapes.h"

namespace eagerd::pjrt {
namespace {

constexpr std::string_view kCompilation = "(XLA compilation)";
// One upload can arrive while the host takes in the one before.
constexpr size_t kMaxLentBlocks = 2;
constexpr uint32_t kMaxPollMicros = 1'000'000;
// An error may quote what the client sent, and is kept.
constexpr size_t kMaxMessageBytes = 2048;

size_t ContentBytes(const pb::Command& command, const Tensor& block) {
  return block.valid() ? block.byte_size() : command.content().size();
}

StatusOr<std::vector<Ledger::Array>> PlanOutputs(
    const Ledger& ledger, const std::shared_ptr<const pb::Executable>& executable,
    const pb::Execute& execute, const Launch& launch) {
  const pb::Platform& platform = ledger.platform();
  std::vector<Launch::Argument> arguments;
  arguments.reserve(execute.arguments_size());
  for (const uint64_t id : execute.arguments()) {
    EAGERD_ASSIGN_OR_RETURN(const Ledger::Array array, ledger.FindBuffer(id));
    arguments.push_back({array.shape.get(), platform.memories(array.memory).device()});
  }
  EAGERD_RETURN_IF_ERROR(launch.Check(arguments));
  std::vector<Ledger::Array> outputs;
  outputs.reserve(launch.num_outputs());
  for (const uint32_t device : launch.devices()) {
    for (const pb::Executable::Output& output : executable->outputs()) {
      outputs.push_back({std::shared_ptr<const pb::Shape>(executable, &output.shape()),
                         MemoryOf(platform, device, output.memory_kind())});
    }
  }
  return outputs;
}

}  // namespace

StatusOr<std::unique_ptr<Backend>> Backend::Start(const HostConfig& config, Context& context,
                                                  Account& account,
                                                  const Cancellation& cancellation) {
  EAGERD_ASSIGN_OR_RETURN(std::unique_ptr<HostProcess> host,
                          HostProcess::Start(config, cancellation));
  EAGERD_ASSIGN_OR_RETURN(pb::Reply reply, host->Receive());
  EAGERD_RETURN_IF_ERROR(StatusOf(reply));
  EAGERD_RETURN_IF_ERROR(CheckPlatform(reply.platform()));
  return std::make_unique<Backend>(std::move(host), std::move(*reply.mutable_platform()), context,
                                   account);
}

Backend::Backend(std::unique_ptr<HostProcess> host, pb::Platform platform, Context& context,
                 Account& account)
    : context_(context),
      account_(account),
      ledger_(std::move(platform), account, context.other_holdings()),
      events_(context),
      blocks_(account.cpu().allocator()),
      host_(std::move(host)) {}

Allocator& Backend::UploadAllocator() {
  Unstage();
  if (lent_.size() >= kMaxLentBlocks) {
    pb::Command barrier;
    barrier.mutable_poll();
    PollHost(barrier);
  }
  return blocks_;
}

void Backend::Stage(uint64_t handle, StatusOr<Tensor> bytes) {
  staged_handle_ = handle;
  staged_ = std::move(bytes);
}

void Backend::Unstage() { Stage(0, NotFound("there is no upload")); }

StatusOr<Tensor> Backend::TakeContent(pb::Command& command) {
  if (command.upload() == 0) return Tensor();
  if (command.upload() != staged_handle_)
    return InvalidArgument("upload ", command.upload(), " is not the latest");
  EAGERD_ASSIGN_OR_RETURN(Tensor bytes, staged_);
  Unstage();
  if (SharedBlocks::FileOf(*bytes.buffer()) >= 0) return bytes;
  command.set_content(bytes.data(), bytes.byte_size());
  return Tensor();
}

Status Backend::Run(pb::Command& command) {
  if (command.has_put()) return Put(command);
  if (command.has_copy()) return Copy(command);
  if (command.has_execute()) return Execute(command);
  if (command.has_read()) {
    const uint64_t id = command.read().id();
    EAGERD_ASSIGN_OR_RETURN(EventBook::Event* const event, events_.Open(id));
    if (const Status started = StartRead(command, *event); !started.ok()) Refuse(id, 0, 0, started);
    return OkStatus();
  }
  if (!command.has_release()) return Unimplemented("a PJRT command is empty, or unknown");
  Release(command.release());
  return OkStatus();
}

StatusOr<EventBook::Event*> Backend::OpenEvent(uint64_t id, uint64_t first_buffer, size_t buffers) {
  for (size_t i = 0; i < buffers; ++i) {
    if (ledger_.Has(first_buffer + i))
      return InvalidArgument("id ", first_buffer + i, " is in use");
  }
  return events_.Open(id);
}

void Backend::Refuse(uint64_t id, uint64_t first_buffer, size_t buffers, const Status& failure) {
  const bool is_short = failure.message().size() <= kMaxMessageBytes;
  const Status kept =
      is_short ? failure : Status(failure.code(), failure.message().substr(0, kMaxMessageBytes));
  ledger_.AddFailures(first_buffer, buffers, kept);
  events_.Fail(id, kept);
}

Status Backend::CheckPut(const pb::Put& put, size_t bytes) const {
  EAGERD_RETURN_IF_ERROR(ledger_.CheckMemory(put.memory()));
  EAGERD_ASSIGN_OR_RETURN(const size_t needed, HostBytesOf(put.shape()));
  if (!IsRowMajor(put.shape())) return InvalidArgument(ShapeText(put.shape()), " is not row-major");
  if (bytes == needed) return OkStatus();
  return InvalidArgument(ShapeText(put.shape()), " takes ", needed, " bytes, but got ", bytes);
}

Status Backend::Put(pb::Command& command) {
  const pb::Put& put = command.put();
  EAGERD_RETURN_IF_ERROR(OpenEvent(put.id(), put.id(), 1).status());
  const StatusOr<Tensor> block = TakeContent(command);
  const Status checked = block.ok() ? CheckPut(put, ContentBytes(command, *block)) : block.status();
  if (!checked.ok()) {
    Refuse(put.id(), put.id(), 1, checked);
    return OkStatus();
  }
  // A new message, since the client's may have unknown fields of any size.
  const Ledger::Array array = {
      std::make_shared<pb::Shape>(RowMajorShape(put.shape().type(), put.shape().dims())),
      put.memory()};
  if (const Status added = ledger_.AddBuffers(put.id(), {array}); !added.ok()) {
    events_.Fail(put.id(), added);
    return OkStatus();
  }
  Send(command, *block);
  if (block->valid()) lent_.push_back(*block);
  return OkStatus();
}

Status Backend::Copy(pb::Command& command) {
  const pb::Copy& copy = command.copy();
  EAGERD_RETURN_IF_ERROR(OpenEvent(copy.id(), copy.id(), 1).status());
  const StatusOr<Ledger::Array> source = ledger_.FindBuffer(copy.source());
  const Status checked = source.ok() ? ledger_.CheckMemory(copy.memory()) : source.status();
  if (!checked.ok()) {
    Refuse(copy.id(), copy.id(), 1, checked);
  } else if (const Status added = ledger_.AddBuffers(copy.id(), {{source->shape, copy.memory()}});
             !added.ok()) {
    events_.Fail(copy.id(), added);
  } else {
    Send(command);
  }
  return OkStatus();
}

Status Backend::Execute(pb::Command& command) {
  const pb::Execute& execute = command.execute();
  const uint64_t id = execute.id();
  const auto executable = ledger_.FindExecutable(execute.executable());
  const StatusOr<Launch> launch =
      executable.ok() ? Launch::Plan(platform(), **executable, execute) : executable.status();
  const size_t count = launch.ok() ? launch->num_outputs() : 0;
  EAGERD_ASSIGN_OR_RETURN(EventBook::Event* const event, OpenEvent(id, id + 1, count));
  event->is_program = true;
  if (!launch.ok()) {
    Refuse(id, 0, 0, launch.status());
    return OkStatus();
  }
  const auto outputs = PlanOutputs(ledger_, *executable, execute, *launch);
  // The outputs take the place of these, so the two are never counted together.
  std::vector<uint64_t> donated;
  for (const int place : launch->donated()) {
    const uint64_t argument = execute.arguments(place);
    if (ledger_.Release(argument)) donated.push_back(argument);
  }
  if (!outputs.ok()) {
    Refuse(id, id + 1, count, outputs.status());
  } else if (const Status added = ledger_.AddBuffers(id + 1, *outputs); !added.ok()) {
    events_.Fail(id, added);
  } else {
    Send(command);
  }
  pb::Command release;
  for (const uint64_t argument : donated) {
    release.set_release(argument);
    Send(release);
  }
  return OkStatus();
}

Status Backend::StartRead(pb::Command& command, EventBook::Event& event) {
  EAGERD_ASSIGN_OR_RETURN(const Ledger::Array array, ledger_.FindBuffer(command.read().buffer()));
  EAGERD_ASSIGN_OR_RETURN(const size_t bytes, HostBytesOf(*array.shape));
  if (bytes != command.read().bytes())
    return InvalidArgument(ShapeText(*array.shape), " has not ", command.read().bytes(), " bytes");
  if (bytes > SharedBlocks::kMaxUnsharedBytes) {
    EAGERD_ASSIGN_OR_RETURN(event.block, AllocateBytes(bytes, blocks_));
  } else {
    event.content.emplace(account_.cpu().allocator());
    EAGERD_RETURN_IF_ERROR(event.content->Add(bytes, "an array on its way from XLA"));
  }
  Send(command, event.block);
  return OkStatus();
}

void Backend::Release(uint64_t id) {
  if (!ledger_.Release(id)) return;
  pb::Command command;
  command.set_release(id);
  Send(command);
}

StatusOr<Backend::Answer> Backend::Ask(pb::Command& command) {
  if (command.has_compile()) {
    const auto start = std::chrono::steady_clock::now();
    StatusOr<Answer> answer = Compile(command);
    context_.statistics().Count(kCompilation, std::chrono::steady_clock::now() - start);
    if (!answer.ok()) context_.NoteFailure(answer.status());
    return answer;
  }
  Answer answer;
  if (command.has_poll()) {
    pb::Poll& poll = *command.mutable_poll();
    poll.set_timeout_micros(std::min(poll.timeout_micros(), kMaxPollMicros));
    if (!events_.has_outcomes()) PollHost(command);
    EAGERD_RETURN_IF_ERROR(loss_);
    answer.tensor = events_.Take(answer.reply);
    if (!answer.tensor.valid()) {
      EAGERD_ASSIGN_OR_RETURN(answer.tensor, AllocateBytes(0, HeapAllocator()));
    }
    return answer;
  }
  if (!command.has_device_memory_stats()) {
    const uint64_t id =
        command.has_cost_analysis() ? command.cost_analysis() : command.program_memory_stats();
    EAGERD_RETURN_IF_ERROR(ledger_.FindExecutable(id).status());
  } else if (command.device_memory_stats() >= platform().devices_size()) {
    return InvalidArgument("there is no device ", command.device_memory_stats());
  }
  Send(command);
  EAGERD_ASSIGN_OR_RETURN(answer.reply, Receive());
  return answer;
}

StatusOr<Backend::Answer> Backend::Compile(pb::Command& command) {
  const uint64_t id = command.compile().id();
  EAGERD_ASSIGN_OR_RETURN(const Tensor block, TakeContent(command));
  if (ledger_.Has(id)) return InvalidArgument("id ", id, " is in use");
  QuotaShare bytes(&account_.quota(Limited::kFunctionBytes));
  EAGERD_RETURN_IF_ERROR(bytes.Set(ContentBytes(command, block)));
  Send(command, block);
  Answer answer;
  EAGERD_ASSIGN_OR_RETURN(answer.reply, Receive());
  const auto keep = [&]() -> Status {
    const std::string optimized = std::move(*answer.reply.mutable_content());
    answer.reply.clear_content();
    EAGERD_RETURN_IF_ERROR(bytes.Set(ContentBytes(command, block) + optimized.size()));
    EAGERD_ASSIGN_OR_RETURN(answer.tensor,
                            AllocateBytes(optimized.size(), account_.cpu().allocator()));
    std::memcpy(answer.tensor.data(), optimized.data(), optimized.size());
    return ledger_.AddExecutable(id, answer.reply.executable(), std::move(bytes));
  };
  Status kept = keep();
  if (kept.ok()) return answer;
  command.Clear();
  command.set_release(id);
  Send(command);
  return kept;
}

void Backend::PollHost(pb::Command& command) {
  Send(command);
  StatusOr<pb::Reply> reply = Receive();
  if (!reply.ok()) return loss_.Update(reply.status());
  for (pb::Outcome& outcome : *reply->mutable_outcomes()) events_.End(std::move(outcome));
}

void Backend::Send(pb::Command& command, const Tensor& block) {
  if (!loss_.ok()) return;
  command.set_block_bytes(block.valid() ? block.byte_size() : 0);
  loss_ = host_->Send(command, block.valid() ? SharedBlocks::FileOf(*block.buffer()) : -1);
  if (block.valid()) SharedBlocks::NoteSent(*block.buffer());
}

void Backend::Flush() {
  if (loss_.ok()) loss_ = host_->Flush();
}

StatusOr<pb::Reply> Backend::Receive() {
  EAGERD_RETURN_IF_ERROR(loss_);
  StatusOr<pb::Reply> reply = host_->Receive();
  if (!reply.ok()) return loss_ = reply.status();
  lent_.clear();
  EAGERD_RETURN_IF_ERROR(StatusOf(*reply));
  return reply;
}

}  // namespace eagerd::pjrt

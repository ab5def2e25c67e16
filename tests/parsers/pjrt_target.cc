// The daemon's side of a PJRT session, between a client and a plugin's host that it cannot trust.
#include <sys/socket.h>

#include <cstring>
#include <future>

#include "inputs.pb.h"
#include "runtime/core/tensor_encoding.h"
#include "server/pjrt/backend.h"
#include "tests/parsers/confined_worker.h"
#include "tests/parsers/scripted_host.h"
#include "tests/parsers/target.h"
#include "wire/cluster_spec.h"

namespace eagerd::parsers {
namespace {

namespace pb = pjrt::pb;

void Upload(uint64_t handle, size_t size, pjrt::Backend& backend) {
  StatusOr<Tensor> bytes = AllocateBytes(size, backend.UploadAllocator());
  if (bytes.ok() && size > 0) std::memset(bytes->data(), 0, size);
  backend.Stage(handle, std::move(bytes));
}

// Returns the stream's health, and leaves a refusal in `outcome`.
Status Take(const PjrtSession::Step& step, pjrt::Backend& backend, Status& outcome) {
  pb::Command command = step.command();
  if (step.has_upload_bytes()) Upload(command.upload(), step.upload_bytes(), backend);
  if (step.has_options() && command.has_compile())
    command.mutable_compile()->set_options(step.options().SerializeAsString());
  if (!pjrt::HasReply(command)) return backend.Run(command);
  const StatusOr<pjrt::Backend::Answer> answer = backend.Ask(command);
  outcome.Update(answer.status());
  if (!answer.ok()) return OkStatus();
  for (const pb::Outcome& event : answer->reply.outcomes()) outcome.Update(pjrt::StatusOf(event));
  return OkStatus();
}

Status TakeSteps(const PjrtSession& input, int socket) {
  const Cancellation never;
  auto host = std::make_unique<pjrt::HostProcess>(/*pid=*/-1, socket, never);
  EAGERD_RETURN_IF_ERROR(pjrt::CheckPlatform(input.platform()));
  Worker& worker = ConfinedWorker();
  Account& account = worker.accounts().Of("anyone");
  SessionOptions options = worker.NewSessionOptions(account);
  options.task = TaskId{"worker", 0}.Name();
  const std::shared_ptr<Context> context =
      Context::Open(worker, account, std::move(options)).value();
  pjrt::Backend backend(std::move(host), input.platform(), *context, account);
  Status outcome;
  for (const PjrtSession::Step& step : input.step()) {
    const Status health = Take(step, backend, outcome);
    outcome.Update(health);
    outcome.Update(backend.loss());
    if (!health.ok() || !backend.loss().ok()) break;
  }
  backend.Flush();
  return outcome;
}

// An INTERNAL error is no fault here, since the host's replies may cause one.
Status RunSession(const PjrtSession& input) {
  std::array<int, 2> ends;
  Require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "a socket opens");
  std::future<void> host = std::async(std::launch::async, PlayHost, std::cref(input), ends[1]);
  Status outcome = TakeSteps(input, ends[0]);
  host.get();
  RequireIdleWorker();
  return outcome;
}

const Registration kPjrt("pjrt", {Parsed<PjrtSession, RunSession>, "PjrtSession"});

}  // namespace
}  // namespace eagerd::parsers

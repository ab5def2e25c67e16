// Both front doors, through gRPC. The two targets differ only in their seeds.
#include <grpcpp/generic/generic_stub.h>

#include "inputs.pb.h"
#include "server/monitoring/methods.h"
#include "tests/parsers/confined_worker.h"
#include "tests/parsers/door_seeds.h"
#include "wire/call_queue.h"
#include "wire/channel.h"
#include "wire/message_stream.h"

namespace eagerd::parsers {
namespace {

Status FailureIn(const grpc::ByteBuffer& bytes) {
  v1::Response response;
  Require(ParseByteBuffer(bytes, response), "a response can be parsed");
  return RequireNotInternal(
      {static_cast<absl::StatusCode>(response.reply().code()), response.reply().message()});
}

// A request to send, or else a wait for one response.
using Steps = std::vector<std::optional<std::string>>;

// Takes the steps, and then reads the other responses.
Status Exchange(const char* method, const Steps& steps) {
  static const auto channel = OpenChannel(ConfinedWorkerAddress(), /*pings=*/false, Credentials());
  CallQueue queue;
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + patience);
  const auto stream = grpc::GenericStub(channel).PrepareCall(&context, method, queue.queue());
  Status outcome;
  bool has_ended = false;
  const auto read = [&] {
    grpc::ByteBuffer bytes;
    has_ended = !queue.Run([&](void* tag) { stream->Read(&bytes, tag); });
    if (!has_ended && std::string_view(method) == kSessionMethod) outcome.Update(FailureIn(bytes));
    return !has_ended;
  };
  const auto write = [&](const grpc::Slice& request) {
    return queue.Run([&](void* tag) { stream->Write({&request, 1}, tag); });
  };
  bool is_open = queue.Run([&](void* tag) { stream->StartCall(tag); });
  for (const std::optional<std::string>& step : steps)
    is_open = is_open && (step ? write(grpc::Slice(*step)) : read());
  if (is_open) queue.Run([&](void* tag) { stream->WritesDone(tag); });
  while (!has_ended) read();
  grpc::Status last_word;
  queue.Run([&](void* tag) { stream->Finish(&last_word, tag); });
  outcome.Update(RequireNotInternal(
      {static_cast<absl::StatusCode>(last_word.error_code()), last_word.error_message()}));
  return outcome;
}

Status Exchange(const char* method, const google::protobuf::MessageLite& request) {
  return Exchange(method, Steps{request.SerializeAsString()});
}

// A session must not outlast its input, nor have the worker look at some process in /proc.
std::string Confined(const std::string& message) {
  v1::Request request;
  if (!request.ParseFromString(message)) return message;
  bool opens = false;
  for (v1::Command& command : *request.mutable_commands()) {
    if (!command.has_open()) continue;
    opens = true;
    v1::Open& open = *command.mutable_open();
    open.clear_process();
    open.set_resume_timeout_ms(std::min(open.resume_timeout_ms(), 1U));
  }
  return opens ? request.SerializeAsString() : message;
}

std::optional<std::string> StepOf(const Stream::Message& message) {
  if (message.has_await()) return std::nullopt;
  v1::Request request = message.request();
  if (message.has_transfer()) request.set_transfer(message.transfer().SerializeAsString());
  if (message.has_lane_receipt())
    request.set_lane_receipt(message.lane_receipt().SerializeAsString());
  return Confined(message.has_raw() ? message.raw() : request.SerializeAsString());
}

Steps StepsOf(const Stream& stream) {
  Steps steps;
  for (const Stream::Message& message : stream.message()) steps.push_back(StepOf(message));
  return steps;
}

Steps StepsOf(const Enqueues& stream) {
  Steps steps;
  for (const auto& request : stream.request()) steps.emplace_back(request.SerializeAsString());
  return steps;
}

Status Make(const Call& call) {
  switch (call.method_case()) {
    case Call::kSession:
      return Exchange(kSessionMethod, StepsOf(call.session()));
    case Call::kResume:
      return Exchange(kResumeMethod, StepsOf(call.resume()));
    case Call::kCancel:
      return Exchange(kCancelMethod, call.cancel());
    case Call::kTransfer:
      return Exchange(kTransferMethod, call.transfer());
    case Call::kCreateContext:
      return Exchange(kCreateContextMethod, call.create_context());
    case Call::kUpdateContext:
      return Exchange(kUpdateContextMethod, call.update_context());
    case Call::kKeepAlive:
      return Exchange(kKeepAliveMethod, call.keep_alive());
    case Call::kCloseContext:
      return Exchange(kCloseContextMethod, call.close_context());
    case Call::kWaitQueueDone:
      return Exchange("/tensorflow.eager.EagerService/WaitQueueDone", call.wait_queue_done());
    case Call::kEnqueue:
      return Exchange(kEnqueueMethod, call.enqueue());
    case Call::kStreamingEnqueue:
      return Exchange(kStreamingEnqueueMethod, StepsOf(call.streaming_enqueue()));
    case Call::kRunComponentFunction:
      return Exchange(kRunComponentFunctionMethod, call.run_component_function());
    case Call::kRecvTensor:
      return Exchange(kRecvTensorMethod, call.recv_tensor());
    case Call::kHealth:
      return Exchange(kHealthCheckMethod, call.health());
    case Call::kReflection:
      return Exchange(kReflectionMethod, call.reflection());
    case Call::kHeartbeat:
      return Exchange(kHeartbeatMethod, call.heartbeat());
    case Call::kReportExit:
      return Exchange(kReportExitMethod, call.report_exit());
    case Call::METHOD_NOT_SET:
      break;
  }
  return Exchange(kWorkerStatusMethod, tf::Empty());
}

Status RunCalls(const Calls& input) {
  Status outcome;
  for (const Call& call : input.call()) {
    const Status status = Make(call);
    outcome.Update(status);
    if (absl::IsDeadlineExceeded(status)) break;
  }
  for (const Call& call : input.call()) {
    if (!call.has_create_context()) continue;
    tf::CloseContextRequest close;
    close.set_context_id(call.create_context().context_id());
    close.set_context_view_id(UINT64_MAX);
    while (absl::IsDeadlineExceeded(Exchange(kCloseContextMethod, close))) {
    }
  }
  RequireIdleWorker();
  return outcome;
}

const Registration kNativeDoor("native_door", {Parsed<Calls, RunCalls>, "Calls", NativeDoorSeeds});
const Registration kStockDoor("stock_door", {Parsed<Calls, RunCalls>, "Calls", StockDoorSeeds});

}  // namespace
}  // namespace eagerd::parsers

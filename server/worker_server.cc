#include "server/worker_server.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>
#include <spdlog/spdlog.h>

#include "server/monitoring/services.h"
#include "server/session_stream.h"
#include "wire/channel.h"

namespace eagerd {
namespace {

// No client of ours calls it.
constexpr char kWaitQueueDoneMethod[] = "/tensorflow.eager.EagerService/WaitQueueDone";

// How long a call of eagerd.v1 may take to say what it wants.
constexpr std::chrono::seconds kOpenTimeout(60);

}  // namespace

StatusOr<Address> WorkerServer::Start(Address address, bool shares_memory) {
  if (shares_memory && address.is_unix()) {
    if (const Status opened = inbox_.Open(address); !opened.ok())
      spdlog::info("no shared memory: {}", ToStd(opened.message()));
  }
  grpc::ServerBuilder builder;
  for (const auto& [name, value] : kTransportSettings) builder.AddChannelArgument(name, value);
  builder.SetMaxReceiveMessageSize(-1);
  // A second worker on the same port must fail, not take half of the clients.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Clients ping to tell a long op from a frozen worker.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  int port = 0;
  builder.AddListeningPort(address.ToString(), access_.ListenerCredentials(), &port);
  builder.RegisterAsyncGenericService(&service_);
  poller_ = std::make_unique<BackgroundPoller>(
      builder.AddCompletionQueue(), [this](void* tag, bool arrived) {
        std::unique_ptr<ServerCall> call(static_cast<ServerCall*>(tag));
        if (arrived) Accept(std::move(call));
      });
  server_ = builder.BuildAndStart();
  if (server_ == nullptr) return Unavailable("cannot listen on ", address.ToString());
  new ServerCall(service_, *poller_);  // The poller's callback takes it over.
  if (!address.is_unix()) address.port = port;
  return address;
}

WorkerServer::~WorkerServer() {
  resumable_.Stop();
  if (server_ != nullptr) server_->Shutdown(std::chrono::system_clock::now());
  if (poller_ != nullptr) poller_->Stop();
}

void WorkerServer::Accept(std::unique_ptr<ServerCall> call) {
  new ServerCall(service_, *poller_);
  if (const Status admitted = admission_.Admit(*call); !admitted.ok()) {
    if (metrics_ != nullptr) metrics_->CountCall(call->method(), admitted.code(), {});
    return call->Refuse(admitted);
  }
  try {
    threads_.Run([this, started = call.get()] { Serve(*std::unique_ptr<ServerCall>(started)); });
    std::ignore = call.release();
  } catch (const std::system_error& error) {
    call->Refuse(ResourceExhausted("the worker cannot start another thread: ", error.what()));
  }
}

void WorkerServer::Serve(ServerCall& call) {
  const auto start = ServerCall::Clock::now();
  Status status;
  try {
    const TokenWatch::Guard watched(token_watch_, call);
    status = Dispatch(call);
  } catch (const std::exception& exception) {
    spdlog::error("a call from {} failed: {}", call.peer(), exception.what());
    status = Internal(exception.what());
  }
  if (metrics_ != nullptr)
    metrics_->CountCall(call.method(), status.code(), ServerCall::Clock::now() - start);
  call.Finish(status);
}

Status WorkerServer::Dispatch(ServerCall& call) {
  const std::string& method = call.method();
  if (method == kEnqueueMethod) return eager_service_.Enqueue(call);
  if (method == kRunComponentFunctionMethod) return eager_service_.RunComponentFunction(call);
  if (method == kRecvTensorMethod) return worker_service_.RecvTensor(call);
  if (method == kTransferMethod) return worker_service_.Transfer(call);
  if (method == kStreamingEnqueueMethod) return eager_service_.StreamingEnqueue(call);
  if (method == kKeepAliveMethod) return eager_service_.KeepAlive(call);
  if (method == kGetStatusMethod) return worker_service_.GetStatus(call);
  if (method == kCreateContextMethod) return eager_service_.CreateContext(call);
  if (method == kUpdateContextMethod) return eager_service_.UpdateContext(call);
  if (method == kCloseContextMethod) return eager_service_.CloseContext(call);
  if (method == kWaitQueueDoneMethod) return eager_service_.WaitQueueDone(call);
  if (method == kDescribeMethod) return Describe(call);
  if (method == kCancelMethod) return Cancel(call);
  if (method == kResumeMethod) return Resume(call);
  if (method == kHeartbeatMethod || method == kReportExitMethod) {
    const SessionMonitor::Lease lease(monitor_, call, kOpenTimeout);
    return method == kHeartbeatMethod ? resumable_.Heartbeat(call) : resumable_.ReportExit(call);
  }
  if (const MonitoringMethod serve = FindMonitoringMethod(method)) {
    const SessionMonitor::Lease lease(monitor_, call, kOpenTimeout);
    return serve(worker_, call);
  }
  if (method != kSessionMethod) return Unimplemented("this eagerd worker has no method ", method);
  SessionMonitor::Lease lease(monitor_, call, kOpenTimeout);
  return ServeSession(worker_, contexts_, inbox_, resumable_, call, lease);
}

Status WorkerServer::Resume(ServerCall& call) {
  SessionMonitor::Lease lease(monitor_, call, kOpenTimeout);
  return resumable_.Resume(call, lease);
}

Status WorkerServer::Describe(ServerCall& call) {
  const SessionMonitor::Lease lease(monitor_, call, kOpenTimeout);
  v1::DescribeRequest request;
  EAGERD_RETURN_IF_ERROR(call.ReceiveOnly(request));
  return call.Respond(worker_.Describe());
}

Status WorkerServer::Cancel(ServerCall& call) {
  const SessionMonitor::Lease lease(monitor_, call, kOpenTimeout);
  v1::CancelRequest request;
  EAGERD_RETURN_IF_ERROR(call.ReceiveOnly(request));
  call.account().cancelled_tokens().Add(request.token());
  return call.Respond(tf::Empty());
}

}  // namespace eagerd

// The gRPC server, with eagerd.v1 and TensorFlow's two services on one port.
#pragma once

#include <grpcpp/server.h>

#include <memory>

#include "server/admission.h"
#include "server/call_threads.h"
#include "server/eager_service.h"
#include "server/monitoring/metrics_endpoint.h"
#include "server/resume_table.h"
#include "server/segment_inbox.h"
#include "server/session_monitor.h"
#include "server/token_watch.h"
#include "server/worker_service.h"

namespace eagerd {

// Gives each call a thread of its own. The worker and `access` must outlive it.
class WorkerServer {
 public:
  WorkerServer(Worker& worker, const Access& access) : worker_(worker), access_(access) {}
  // Cancels all calls, and waits for them.
  ~WorkerServer();

  // `metrics` may be null, and must outlive this. Call it before Start.
  void CountCallsIn(MetricsEndpoint* metrics) { metrics_ = metrics; }
  // Returns the address, with the port filled in if the system chose it. Call it once.
  StatusOr<Address> Start(Address address, bool shares_memory);

 private:
  // On the poller's thread.
  void Accept(std::unique_ptr<ServerCall> call);
  void Serve(ServerCall& call);
  Status Dispatch(ServerCall& call);
  Status Describe(ServerCall& call);
  Status Cancel(ServerCall& call);
  Status Resume(ServerCall& call);

  Worker& worker_;
  MetricsEndpoint* metrics_ = nullptr;
  const Access& access_;
  Admission admission_{access_, worker_.accounts()};
  SessionMonitor monitor_;
  ContextTable contexts_;
  TokenWatch token_watch_{access_, worker_.sessions(), contexts_};
  SegmentInbox inbox_;
  ResumeTable resumable_;
  EagerService eager_service_{worker_, contexts_};
  WorkerService worker_service_{worker_, contexts_};
  grpc::AsyncGenericService service_;
  std::unique_ptr<BackgroundPoller> poller_;
  std::unique_ptr<grpc::Server> server_;
  CallThreads threads_;  // Last, since its calls use the rest.
};

}  // namespace eagerd

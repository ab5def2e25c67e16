// What both ends of eagerd.v1 agree on, beside the schema.
#pragma once

#include <cstddef>
#include <cstdint>

#include "eagerd/v1/worker.pb.h"

namespace eagerd {

// Raised when a client needs something that older workers lack. A worker serves every version up
// to its own.
inline constexpr uint32_t kProtocolVersion = 4;

inline constexpr char kDescribeMethod[] = "/eagerd.v1.Worker/Describe";
inline constexpr char kSessionMethod[] = "/eagerd.v1.Worker/Session";
inline constexpr char kResumeMethod[] = "/eagerd.v1.Worker/Resume";
inline constexpr char kCancelMethod[] = "/eagerd.v1.Worker/Cancel";
inline constexpr char kHeartbeatMethod[] = "/eagerd.v1.Presence/Heartbeat";
inline constexpr char kReportExitMethod[] = "/eagerd.v1.Presence/ReportExit";
inline constexpr char kTransferMethod[] = "/eagerd.v1.Peer/Transfer";

// TensorFlow's methods that workers call on each other.
inline constexpr char kEnqueueMethod[] = "/tensorflow.eager.EagerService/Enqueue";
inline constexpr char kRunComponentFunctionMethod[] =
    "/tensorflow.eager.EagerService/RunComponentFunction";
inline constexpr char kRecvTensorMethod[] = "/tensorflow.WorkerService/RecvTensor";
// Those that only clients call.
inline constexpr char kGetStatusMethod[] = "/tensorflow.WorkerService/GetStatus";
inline constexpr char kCreateContextMethod[] = "/tensorflow.eager.EagerService/CreateContext";
inline constexpr char kUpdateContextMethod[] = "/tensorflow.eager.EagerService/UpdateContext";
inline constexpr char kKeepAliveMethod[] = "/tensorflow.eager.EagerService/KeepAlive";
inline constexpr char kCloseContextMethod[] = "/tensorflow.eager.EagerService/CloseContext";
inline constexpr char kStreamingEnqueueMethod[] = "/tensorflow.eager.EagerService/StreamingEnqueue";

// Integer tensors up to this size may be shapes, so the client keeps their values.
inline constexpr int64_t kMaxKnownElements = 64;

}  // namespace eagerd

#include "server/admission.h"

#include <spdlog/spdlog.h>

namespace eagerd {
namespace {

constexpr char kHealthService[] = "/grpc.health.v1.Health/";
constexpr uint64_t kReservedCalls = 256;
// Strangers must not be able to fill the log.
constexpr std::chrono::seconds kQuietAfterRefusal(1);

bool IsUrgent(const std::string& method) {
  return method == kCancelMethod || method == kCloseContextMethod || method == kResumeMethod ||
         method == kHeartbeatMethod || method == kKeepAliveMethod || method == kReportExitMethod;
}

}  // namespace

Admission::Admission(const Access& access, Accounts& accounts)
    : access_(access),
      accounts_(accounts),
      health_calls_(kReservedCalls,
                    Cat("the worker serves ", kReservedCalls, " health checks at once")),
      urgent_calls_(kReservedCalls, "the worker is full"),
      no_large_requests_(0, "a health check must be small") {}

Status Admission::Admit(ServerCall& call) {
  Status status = CatchExceptions([&] { return TryAdmit(call); });
  if (!status.ok()) LogRefusal(call, status);
  return status;
}

Status Admission::TryAdmit(ServerCall& call) {
  const std::string& method = call.method();
  ServerCall::Pass pass;
  if (method.starts_with(kHealthService)) {
    pass.account = &accounts_.Of("");  // No caller has this identity.
    pass.thread = QuotaShare(&health_calls_);
    pass.queued_bytes = QuotaShare(&no_large_requests_);
  } else {
    EAGERD_ASSIGN_OR_RETURN(const Caller caller, access_.Identify(call.context()));
    pass.account = &accounts_.Of(caller.identity);
    pass.is_worker = caller.is_worker;
    pass.thread = QuotaShare(&pass.account->quota(Limited::kCalls));
    pass.queued_bytes = QuotaShare(&pass.account->quota(Limited::kQueuedBytes));
  }
  if (Status refusal = pass.thread.Set(1); !refusal.ok()) {
    if (!IsUrgent(method)) return refusal;
    pass.thread = QuotaShare(&urgent_calls_);
    if (!pass.thread.Set(1).ok()) return refusal;
  }
  call.Admit(std::move(pass));
  return OkStatus();
}

void Admission::LogRefusal(const ServerCall& call, const Status& refusal) {
  const auto now = std::chrono::steady_clock::now();
  const bool is_quiet = now < quiet_until_;
  if (!is_quiet) quiet_until_ = now + kQuietAfterRefusal;
  spdlog::log(is_quiet ? spdlog::level::debug : spdlog::level::warn, "refused a call from {}: {}",
              call.peer(), ToStd(refusal.message()));
}

}  // namespace eagerd

#include "server/resume_table.h"

#include <spdlog/spdlog.h>
#include <sys/random.h>

#include <cstring>

#include "eagerd/v1/presence.pb.h"

namespace eagerd {
namespace {

constexpr size_t kPrefixBytes = 8;
constexpr size_t kSecretBytes = 32;
constexpr size_t kMostProcessBytes = 256;
constexpr int kMostCutOff = 256;

std::chrono::milliseconds ResumeTimeoutOf(const v1::Open& open) {
  std::chrono::milliseconds timeout(open.resume_timeout_ms());
  const std::chrono::milliseconds keep_alive = std::chrono::seconds(open.keep_alive_secs());
  return keep_alive.count() > 0 ? std::min(timeout, keep_alive) : timeout;
}

// The keep-alive time runs from the first heartbeat that is missed, so no shorter cut outlasts it.
SessionMonitor::Clock::duration LeaseOf(const v1::Open& open) {
  const std::chrono::milliseconds keep_alive = std::chrono::seconds(open.keep_alive_secs());
  return keep_alive +
         std::min(std::chrono::milliseconds(open.heartbeat_period_ms()), keep_alive / 2);
}

bool IsSame(const v1::Process& a, const v1::Process& b) {
  return a.id() != 0 && a.id() == b.id() && a.birth() == b.birth() && a.place() == b.place();
}

}  // namespace

ResumeTable::Seat::Seat(ResumeTable& table, ServerCall& call, SessionMonitor::Lease& lease)
    : table_(table),
      call_(call),
      lease_(lease),
      link_(std::make_shared<SessionLink>(call, table.is_stopping_)) {}

ResumeTable::Seat::~Seat() {
  {
    const std::lock_guard lock(table_.mutex_);
    table_.entries_.erase(secret_);
  }
  link_->End(ending_);
}

Status ResumeTable::Seat::Open(const v1::Open& open, uint64_t session_number,
                               v1::Response& opened) {
  Entry entry = {.link = link_,
                 .identity = call_.identity(),
                 .session_number = session_number,
                 .is_resumable = open.resume_timeout_ms() > 0,
                 .lease = LeaseOf(open)};
  if (open.heartbeat_period_ms() > 0)
    entry.pulse = std::make_shared<SessionMonitor::Pulse>(SessionMonitor::Clock::now());
  lease_.SetDuration(entry.lease, entry.pulse);
  if (!entry.is_resumable && entry.pulse == nullptr) return link_->Send(opened);
  if (open.process().ByteSizeLong() <= kMostProcessBytes) entry.client = open.process();
  EAGERD_ASSIGN_OR_RETURN(secret_, table_.Add(entry));
  v1::Reply& reply = *opened.mutable_reply();
  reply.set_resume_secret(secret_);
  *reply.mutable_process() = LocalProcess::DescribeSelf();
  table_.ListCutOff(entry, reply);
  LocalProcess client(entry.client);
  EAGERD_RETURN_IF_ERROR(link_->Send(opened));
  if (entry.is_resumable) link_->AllowResuming(ResumeTimeoutOf(open), std::move(client));
  return OkStatus();
}

Status ResumeTable::Resume(ServerCall& call, SessionMonitor::Lease& lease) {
  v1::Request request;
  EAGERD_RETURN_IF_ERROR(call.ReceiveOnly(request));
  if (!request.has_resume()) return InvalidArgument("the first request must have `resume`");
  EAGERD_ASSIGN_OR_RETURN(const Entry entry, Find(request.resume().secret(), call.identity()));
  if (!entry.is_resumable) return SessionLink::NoSuchSession();
  if (entry.pulse != nullptr) *entry.pulse = SessionMonitor::Clock::now();
  lease.SetDuration(entry.lease, entry.pulse);
  for (const uint64_t token : request.resume().cancel_tokens())
    call.account().cancelled_tokens().Add(token);
  spdlog::info("session {} resumed by {}", entry.session_number, call.peer());
  return entry.link->Resume(call, request);
}

Status ResumeTable::Heartbeat(ServerCall& call) {
  v1::HeartbeatRequest request;
  EAGERD_RETURN_IF_ERROR(call.ReceiveOnly(request));
  EAGERD_ASSIGN_OR_RETURN(const Entry entry, Find(request.secret(), call.identity()));
  if (entry.pulse != nullptr) *entry.pulse = SessionMonitor::Clock::now();
  return call.Respond(tf::Empty());
}

Status ResumeTable::ReportExit(ServerCall& call) {
  v1::ExitReport report;
  EAGERD_RETURN_IF_ERROR(call.ReceiveOnly(report));
  if (report.processes_size() > kMostCutOff)
    return InvalidArgument("a report may name at most ", kMostCutOff, " processes");
  const std::lock_guard lock(mutex_);
  for (const auto& [secret, entry] : entries_) {
    if (entry.identity != call.identity()) continue;
    for (const v1::Process& process : report.processes()) {
      if (IsSame(process, entry.client)) entry.link->NoteClientExit();
    }
  }
  return call.Respond(tf::Empty());
}

void ResumeTable::ListCutOff(const Entry& entry, v1::Reply& reply) {
  if (entry.client.place().empty()) return;
  const std::lock_guard lock(mutex_);
  for (const auto& [secret, other] : entries_) {
    if (other.identity == entry.identity && other.client.place() == entry.client.place() &&
        reply.cut_off_size() < kMostCutOff && other.link->is_cut()) {
      *reply.add_cut_off() = other.client;
    }
  }
}

StatusOr<std::string> ResumeTable::Add(const Entry& entry) {
  std::string secret(kSecretBytes, '\0');
  if (getrandom(secret.data(), secret.size(), 0) != kSecretBytes)
    return Internal("the system gives no random bytes: ", std::strerror(errno));
  const std::lock_guard lock(mutex_);
  if (prefix_.empty()) prefix_ = secret.substr(0, kPrefixBytes);
  secret.replace(0, kPrefixBytes, prefix_);
  entries_.emplace(secret, entry);
  return secret;
}

StatusOr<ResumeTable::Entry> ResumeTable::Find(const std::string& secret,
                                               const std::string& identity) {
  const std::lock_guard lock(mutex_);
  if (prefix_.empty() || !secret.starts_with(prefix_))
    return NotFound("it has restarted, or another worker has its address");
  const auto found = entries_.find(secret);
  if (found == entries_.end() || found->second.identity != identity)
    return SessionLink::NoSuchSession();
  return found->second;
}

}  // namespace eagerd

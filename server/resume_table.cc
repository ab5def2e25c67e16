#include "server/resume_table.h"

#include <spdlog/spdlog.h>
#include <sys/random.h>

#include <cstring>

namespace eagerd {
namespace {

constexpr size_t kPrefixBytes = 8;
constexpr size_t kSecretBytes = 32;

std::chrono::milliseconds ResumeTimeoutOf(const v1::Open& open) {
  std::chrono::milliseconds timeout(open.resume_timeout_ms());
  const std::chrono::milliseconds keep_alive = std::chrono::seconds(open.keep_alive_secs());
  return keep_alive.count() > 0 ? std::min(timeout, keep_alive) : timeout;
}

}  // namespace

ResumeTable::Seat::Seat(ResumeTable& table, ServerCall& call)
    : table_(table), call_(call), link_(std::make_shared<SessionLink>(call, table.is_stopping_)) {}

ResumeTable::Seat::~Seat() {
  {
    const std::lock_guard lock(table_.mutex_);
    table_.entries_.erase(secret_);
  }
  link_->End(ending_);
}

Status ResumeTable::Seat::Open(const v1::Open& open, uint64_t session_number,
                               v1::Response& opened) {
  if (open.resume_timeout_ms() == 0) return link_->Send(opened);
  EAGERD_ASSIGN_OR_RETURN(
      secret_, table_.Add({link_, call_.identity(), std::chrono::seconds(open.keep_alive_secs()),
                           session_number}));
  opened.mutable_reply()->set_resume_secret(secret_);
  *opened.mutable_reply()->mutable_process() = LocalProcess::DescribeSelf();
  LocalProcess client(open.process());
  EAGERD_RETURN_IF_ERROR(link_->Send(opened));
  link_->AllowResuming(ResumeTimeoutOf(open), std::move(client));
  return OkStatus();
}

Status ResumeTable::Resume(ServerCall& call, SessionMonitor::Lease& lease) {
  v1::Request request;
  EAGERD_RETURN_IF_ERROR(call.ReceiveOnly(request));
  if (!request.has_resume()) return InvalidArgument("the first request must have `resume`");
  EAGERD_ASSIGN_OR_RETURN(const Entry entry, Find(request.resume().secret(), call.identity()));
  lease.SetDuration(entry.keep_alive);
  spdlog::info("session {} resumed by {}", entry.session_number, call.peer());
  return entry.link->Resume(call, request);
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

#include "server/token_watch.h"

#include <spdlog/spdlog.h>

namespace eagerd {
namespace {

constexpr std::chrono::seconds kLookPeriod(1);

// A token with no name serves whoever has it.
bool HasToken(const TokenSummary& file, const std::string& identity) {
  return file.names.contains(identity) || file.names.contains("");
}

}  // namespace

TokenWatch::Guard::Guard(TokenWatch& watch, ServerCall& call) : watch_(watch), call_(call) {
  if (watch_.access_.tokens() == nullptr) return;
  const std::lock_guard lock(watch_.mutex_);
  watch_.calls_.emplace(&call_, 0);
  if (std::exchange(watch_.is_asleep_, false)) watch_.changed_.notify_one();
}

TokenWatch::Guard::~Guard() {
  if (watch_.access_.tokens() == nullptr) return;
  const std::lock_guard lock(watch_.mutex_);
  watch_.calls_.erase(&call_);
}

TokenWatch::TokenWatch(const Access& access, const SessionRegistry& sessions,
                       ContextTable& contexts)
    : access_(access), sessions_(sessions), contexts_(contexts) {
  if (access_.tokens() == nullptr) return;
  names_ = access_.tokens()->Summarise().names;
  thread_ = std::thread([this] { Watch(); });
}

TokenWatch::~TokenWatch() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void TokenWatch::Watch() {
  while (true) {
    {
      std::unique_lock lock(mutex_);
      is_asleep_ = calls_.empty() && sessions_.size() == 0;
      changed_.wait(lock, [this] { return stopping_ || !is_asleep_; });
      if (changed_.wait_for(lock, kLookPeriod, [this] { return stopping_; })) return;
    }
    CatchExceptions([this] {
      Look();
      return OkStatus();
    }).IgnoreError();  // The next look tries again.
  }
}

void TokenWatch::Look() {
  const TokenSummary file = access_.tokens()->Summarise();
  names_.insert(file.names.begin(), file.names.end());
  // A file that is rewritten in place is empty for a moment, which must not end every session.
  if (std::exchange(last_version_, file.version) != file.version) return;
  RevokeCalls(file);
  for (const std::string& name : names_) {
    const std::string identity = name.empty() ? kAnyone : name;
    if (!HasToken(file, identity)) contexts_.CloseAllOf(identity, "has lost its token");
  }
  names_ = file.names;
}

void TokenWatch::RevokeCalls(const TokenSummary& file) {
  const std::lock_guard lock(mutex_);
  for (auto& [call, checked_version] : calls_) {
    if (checked_version == file.version) continue;
    if (!StillAdmits(*call)) {
      if (access_.tokens()->Summarise().version != file.version) return;  // It has changed again.
      spdlog::warn("ending a call from {}, for {}: its token has been removed", call->peer(),
                   call->identity());
      const char* const why = "the token has been removed from this worker's --token-file";
      call->Revoke(HasToken(file, call->identity()) ? Unavailable(why)
                                                    : absl::UnauthenticatedError(why));
    }
    checked_version = file.version;
  }
}

bool TokenWatch::StillAdmits(const ServerCall& call) const {
  if (call.identity().empty()) return true;  // A health check needs no token.
  const StatusOr<Caller> caller = access_.Identify(call.context());
  return caller.ok() && caller->identity == call.identity();
}

}  // namespace eagerd

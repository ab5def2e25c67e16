#include "client/resume_timeouts.h"

#include <cstdlib>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"

namespace eagerd {
namespace {

constexpr absl::Duration kDefaultCallTimeout = absl::Seconds(20);
// Even a session that never expires must not outlast a dead program for ever.
constexpr absl::Duration kWithoutKeepAlive = absl::Minutes(10);
constexpr absl::Duration kLongest = absl::Milliseconds(UINT32_MAX);  // What Open can carry.

StatusOr<std::optional<absl::Duration>> SecondsIn(const char* variable) {
  const char* const text = std::getenv(variable);
  if (text == nullptr || absl::StripAsciiWhitespace(text).empty()) return std::nullopt;
  if (double seconds = 0; absl::SimpleAtod(text, &seconds) && seconds >= 0)
    return absl::Seconds(seconds);
  return InvalidArgument(variable, " is '", text, "', but must be a number of seconds, 0 or more");
}

}  // namespace

StatusOr<ResumeTimeouts> ResumeTimeouts::FromEnvironment(absl::Duration keep_alive) {
  EAGERD_ASSIGN_OR_RETURN(const auto session, SecondsIn("EAGERD_RESUME_TIMEOUT"));
  EAGERD_ASSIGN_OR_RETURN(const auto call, SecondsIn("EAGERD_RECONNECT_TIMEOUT"));
  ResumeTimeouts timeouts = {.session = session.value_or(kWithoutKeepAlive),
                             .call = call.value_or(session.value_or(kDefaultCallTimeout)),
                             .session_setting = "EAGERD_RESUME_TIMEOUT"};
  if (keep_alive > absl::ZeroDuration() && (!session || *session > keep_alive)) {
    timeouts.session = keep_alive;
    timeouts.session_setting = "the keep-alive time";
  }
  timeouts.session = std::min(timeouts.session, kLongest);
  timeouts.call = std::min(timeouts.call, timeouts.session);
  return timeouts;
}

}  // namespace eagerd

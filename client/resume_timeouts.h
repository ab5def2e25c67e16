// How long a cut connection is waited for. See docs/faults.md.
#pragma once

#include "absl/time/time.h"
#include "runtime/core/status.h"

namespace eagerd {

struct ResumeTimeouts {
  // A `keep_alive` of zero stands for none.
  static StatusOr<ResumeTimeouts> FromEnvironment(absl::Duration keep_alive);

  absl::Duration session;            // Then both ends give the session up. Zero for at once.
  absl::Duration call;               // Then calls fail, though the session may yet resume.
  const char* session_setting = "";  // Where `session` comes from, for errors.
};

}  // namespace eagerd

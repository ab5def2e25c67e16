#include "tests/parsers/target.h"

#include <stdexcept>

namespace eagerd::parsers {

std::map<std::string, Target>& Targets() {
  static std::map<std::string, Target> targets;
  return targets;
}

void Require(bool promise, std::string_view what) {
  if (!promise) throw std::logic_error(Cat("broken promise: ", what));
}

Status RequireNotInternal(Status status) {
  if (absl::IsInternal(status)) Require(false, Cat("no input gives ", status.ToString()));
  return status;
}

}  // namespace eagerd::parsers

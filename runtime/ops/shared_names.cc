#include "runtime/ops/shared_names.h"

#include <algorithm>

#include "absl/strings/ascii.h"

namespace eagerd {

std::string ContainerOf(const BoundOp& op) {
  const auto& container = op.attr<std::string>("container");
  return container.empty() ? "localhost" : container;
}

Status CheckSharedNames(const BoundOp& op) {
  const std::string container = ContainerOf(op);
  const auto may_lead = [](char c) { return absl::ascii_isalnum(c) || c == '.'; };
  const auto may_follow = [&](char c) { return may_lead(c) || c == '-' || c == '/'; };
  if (!may_lead(container.front()) || !std::ranges::all_of(container, may_follow)) {
    return InvalidArgument("container '", container,
                           "' may hold only letters, digits, dots, and later '-' and '/'");
  }
  if (const auto& name = op.attr<std::string>("shared_name"); name.starts_with('_')) {
    return InvalidArgument("shared_name '", name, "' may not start with '_'");
  }
  return OkStatus();
}

}  // namespace eagerd

// What attribute 'set_operation' names.
#pragma once

#include "absl/strings/ascii.h"
#include "runtime/ops/bound_op.h"

namespace eagerd {

// Which members the result has, by the sets that they are in.
struct SetOperation {
  static StatusOr<SetOperation> Of(const BoundOp& op) {
    const std::string name = absl::AsciiStrToLower(op.attr<std::string>("set_operation"));
    if (name == "a-b") return SetOperation{.only_first = true};
    if (name == "b-a") return SetOperation{.only_second = true};
    if (name == "intersection") return SetOperation{.both = true};
    if (name == "union") return SetOperation{true, true, true};
    return InvalidArgument("attribute 'set_operation' is \"", name,
                           "\", which is not one of: a-b, b-a, intersection, union");
  }

  bool Keeps(bool in_first, bool in_second) const {
    if (in_first && in_second) return both;
    return in_first ? only_first : only_second;
  }

  bool only_first = false;
  bool only_second = false;
  bool both = false;
};

}  // namespace eagerd

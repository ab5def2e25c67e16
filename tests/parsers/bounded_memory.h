// The memory that a target gives to a parser.
#pragma once

#include "runtime/cpu/host_allocator.h"
#include "tests/parsers/target.h"

namespace eagerd::parsers {

// Small, so that an input which asks for much is quick.
inline constexpr size_t kMemoryLimit = size_t{4} << 20;

// Calls `parse(allocator)`, which must give back all that it takes.
template <typename Parse>
Status WithBoundedMemory(Parse parse) {
  static auto* const allocator = new cpu::HostAllocator(kMemoryLimit);
  Status status = RequireNotInternal(parse(*allocator));
  Require(allocator->bytes_in_use() == 0, "a parser gives its memory back");
  return status;
}

}  // namespace eagerd::parsers

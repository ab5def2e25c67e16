// What clients may have at once, and the flags that say so. See docs/limits.md.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/device/callable.h"
#include "runtime/exec/quota.h"

namespace eagerd {

// What is limited both for the worker and for each identity.
enum class Limited { kSessions, kCalls, kHandles, kFunctionBytes, kQueuedBytes, kDefinitionBytes };

struct LimitKind {
  const char* flag;  // The one for each identity adds kPerIdentity.
  const char* what;
  bool is_bytes;
  uint64_t default_overall;
};

// In the order of Limited.
inline constexpr std::array<LimitKind, 6> kLimitKinds = {{
    {"--max-sessions", "sessions", false, 4096},
    {"--max-calls", "calls under way", false, 16'384},
    {"--max-handles", "tensor handles", false, 16'777'216},
    {"--max-function-bytes", "bytes of functions", true, uint64_t{16} << 30},
    {"--max-queued-bytes", "bytes of large requests", true, uint64_t{16} << 30},
    {"--max-definition-bytes", "bytes of op definitions", true, uint64_t{16} << 30},
}};
inline constexpr char kPerIdentity[] = "-per-identity";

struct ClientLimits {
  // 0 stands for the default, which for an identity is no limit but the overall one.
  std::array<uint64_t, kLimitKinds.size()> overall = {};
  std::array<uint64_t, kLimitKinds.size()> per_identity = {};
  uint64_t cpu_memory_per_identity = 0;
  uint64_t gpu_memory_per_identity = 0;
  int call_depth = kMaxCallDepth;
};

}  // namespace eagerd

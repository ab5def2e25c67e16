// The devices of a test's worker.
#pragma once

namespace eagerd::testing {

inline constexpr char kCpu[] = "/job:worker/replica:0/task:0/device:CPU:0";
inline constexpr char kGpu[] = "/job:worker/replica:0/task:0/device:GPU:0";
inline constexpr char kSecondGpu[] = "/job:worker/replica:0/task:0/device:GPU:1";

}  // namespace eagerd::testing

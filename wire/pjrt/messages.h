// What the client, the daemon and the plugin's host agree on, beside pjrt.proto.
#pragma once

#include <vector>

#include "eagerd/v1/pjrt.pb.h"
#include "runtime/core/status.h"
#include "wire/pjrt/c_types.h"

namespace eagerd::pjrt {

namespace pb = v1::pjrt;
using NamedValues = google::protobuf::RepeatedPtrField<pb::NamedValue>;

inline constexpr size_t kMaxUnpolledEvents = 1 << 16;
// What one reply carries in its outcomes, give or take one of them.
inline constexpr size_t kMaxOutcomeBytes = size_t{2} << 20;

// These two are for a pb::Reply or a pb::Outcome.
template <typename Message>
Status StatusOf(const Message& message) {
  return {static_cast<absl::StatusCode>(message.code()), message.message()};
}
template <typename Message>
void SetStatus(const Status& status, Message& message) {
  message.set_code(status.raw_code());
  message.set_message(std::string(status.message()));
}

// For a command after Start.
bool HasReply(const pb::Command& command);

// Values of a type that is newer than ours are left out.
void EncodeValues(const c::NamedValue* values, size_t count, NamedValues& encoded);
// The result points into `values`.
std::vector<c::NamedValue> ViewValues(const NamedValues& values);

// Checks that what refers to a device or a memory names one that is there.
Status CheckPlatform(const pb::Platform& platform);
// The memory of that kind on `device`, or else its default one.
uint32_t MemoryOf(const pb::Platform& platform, uint32_t device, const std::string& kind);

}  // namespace eagerd::pjrt

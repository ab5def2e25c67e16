// What a client may ask of XLA's compiler.
#pragma once

#include "wire/pjrt/messages.h"

namespace eagerd::pjrt {

// Takes and returns a serialised CompileOptionsProto. The result names only devices of `platform`,
// and no file. It has no debug options, so the plugin takes its own defaults and XLA_FLAGS.
StatusOr<std::string> VetCompileOptions(const std::string& serialized,
                                        const pb::Platform& platform);

// XLA's CPU plugin can hand products to XNNPACK, which keeps its own copy of the weights for as
// long as their address stays the same. A training step that updates them in place is then silently
// wrong.
inline constexpr char kXnnpackOption[] = "xla_cpu_use_xnnpack";
// Adds an override that turns it off.
std::string WithoutXnnpack(const std::string& serialized);

}  // namespace eagerd::pjrt

// What a client may ask of XLA's compiler.
#pragma once

#include "wire/pjrt/messages.h"

namespace eagerd::pjrt {

// Takes and returns a serialised CompileOptionsProto. The result names only devices of `platform`,
// and no file. It has no debug options, so the plugin takes its own defaults and XLA_FLAGS.
StatusOr<std::string> VetCompileOptions(const std::string& serialized,
                                        const pb::Platform& platform);

}  // namespace eagerd::pjrt

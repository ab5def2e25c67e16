// Guards against a protobuf of another version that the program has put in the global scope, as
// `import tensorflow` does in some releases. The loader would send our calls there, to crash.
#pragma once

#include "runtime/core/status.h"

namespace eagerd {

// Settled as the library loads, when its symbols are bound.
extern const bool kHasForeignProtobuf;

// What every call gets in that case.
Status ForeignProtobufError();

}  // namespace eagerd

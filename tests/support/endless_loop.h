// The functions of a While that never ends.
#pragma once

#include "tests/support/c_api.h"

namespace eagerd::testing {

// Adds the condition "always" and the body "negate", which both take one float tensor.
void AddEndlessLoopParts(TFE_Context* context);

}  // namespace eagerd::testing

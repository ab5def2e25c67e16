#pragma once

#include "runtime/device/kernel.h"

namespace eagerd {

// The lowering of that op, for images that are not empty.
Status ExtractImagePatches(KernelContext& context);

}  // namespace eagerd

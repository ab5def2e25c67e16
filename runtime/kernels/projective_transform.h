#pragma once

#include "runtime/device/kernel.h"

namespace eagerd {

// The lowering of ImageProjectiveTransformV3.
Status ProjectiveTransform(KernelContext& context);

}  // namespace eagerd

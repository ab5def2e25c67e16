#pragma once

#include "runtime/device/kernel.h"

namespace eagerd {

Status CropAndResize(KernelContext& context);

}  // namespace eagerd

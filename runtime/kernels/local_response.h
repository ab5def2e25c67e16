// Normalisation of each element by the squares of the channels around it.
#pragma once

#include "runtime/device/kernel.h"

namespace eagerd {

Status NormalizeLocalResponse(KernelContext& context);
Status LocalResponseGradient(KernelContext& context);

}  // namespace eagerd

#pragma once

#include "runtime/device/kernel_registry.h"

namespace eagerd {

// The part of the Decomposition family that eliminates: Lu, determinants, inverses and solving.
void RegisterLinearSystemKernels(KernelRegistry& kernels);

}  // namespace eagerd

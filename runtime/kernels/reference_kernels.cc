#include "runtime/device/kernel_registry.h"

namespace eagerd {

// A function's graph has these replaced before it runs.
void RegisterReferenceKernels(KernelRegistry& kernels) {
  for (const char* op : {"VariableV2", "Assign", "AssignAdd", "AssignSub", "ApplyGradientDescent",
                         "IsVariableInitialized", "RefSwitch", "RefEnter", "RefIdentity"}) {
    kernels.Add(op);
  }
}

}  // namespace eagerd

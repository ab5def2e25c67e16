#include "runtime/device/kernel_registry.h"

namespace eagerd {

// See runtime/exec/host_transfer_op.h.
void RegisterHostTransferKernels(KernelRegistry& kernels) {
  for (const char* op : {"XlaSendToHost", "XlaRecvFromHost", "XlaHostCompute", "_XlaRecvAtHost",
                         "_XlaRecvAtHostV2", "_XlaSendFromHost", "_XlaSendFromHostV2"}) {
    kernels.Add(op);
  }
}

}  // namespace eagerd

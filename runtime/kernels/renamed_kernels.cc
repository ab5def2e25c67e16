#include "runtime/device/kernel_registry.h"

namespace eagerd {

void RegisterRenamedKernels(KernelRegistry& kernels) {
  const auto add = [&](const char* prefix, std::initializer_list<const char*> plain_ops) {
    for (const char* op : plain_ops) kernels.Add(Cat(prefix, op).c_str()) = *kernels.Find(op);
  };
  add("_Mkl", {"MatMul", "BatchMatMul", "BatchMatMulV2", "Einsum", "Softmax", "Transpose",
               "ConjugateTranspose"});
  add("_MklNative",
      {"Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter", "DepthwiseConv2dNative",
       "DepthwiseConv2dNativeBackpropInput", "DepthwiseConv2dNativeBackpropFilter", "AvgPool",
       "AvgPoolGrad", "MaxPool", "MaxPoolGrad", "Conv3D", "Conv3DBackpropInputV2",
       "Conv3DBackpropFilterV2", "AvgPool3D", "AvgPool3DGrad", "MaxPool3D"});
  // With oneDNN, only the first maximum of a window takes its gradient, in volumes too.
  kernels.Add("_MklNativeMaxPool3DGrad") = *kernels.Find("MaxPoolGrad");
}

}  // namespace eagerd

#include "runtime/kernels/activations.h"
#include "runtime/kernels/builtin_kernels.h"
#include "runtime/kernels/convolve.h"
#include "runtime/kernels/formula.h"
#include "runtime/kernels/fused_steps.h"
#include "runtime/kernels/reduce_axes.h"
#include "runtime/ops/nn_format.h"
#include "runtime/ops/window_geometry.h"

namespace eagerd {
namespace {

Status Fused(KernelContext& context, const char* plain_op) {
  EAGERD_RETURN_IF_ERROR(LowerAs(plain_op, context));
  return ApplyFusedSteps(context, context.output(0));
}

Status MatMul(KernelContext& context) { return Fused(context, "MatMul"); }
Status BatchMatMul(KernelContext& context) { return Fused(context, "BatchMatMulV2"); }
Status Grouped(KernelContext& context) { return Fused(context, "Conv2D"); }
Status Depthwise(KernelContext& context) { return Fused(context, "DepthwiseConv2dNative"); }

Status Padded(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(
      const WindowLayout layout,
      PaddedLayout(context.op(), context.input(0).shape().dims(), context.input(1).shape().dims(),
                   context.input(context.num_inputs() - 1).ToInts()));
  EAGERD_RETURN_IF_ERROR(Convolve(context, layout));
  return ApplyFusedSteps(context, context.output(0));
}

Status Volume(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const WindowLayout layout,
                          ListPaddedLayout(context.op(), context.input(0).shape().dims(),
                                           context.input(1).shape().dims()));
  EAGERD_RETURN_IF_ERROR(Convolve(context, layout));
  return ApplyFusedSteps(context, context.output(0));
}

Status FilterAndBiasGradient(KernelContext& context) {
  if (context.output(0).num_elements() > 0) {
    EAGERD_RETURN_IF_ERROR(LowerAs("Conv2DBackpropFilter", context));
  }
  return ReduceAxes(context, Reduction::kSum, context.input(2), AxesBesideChannels(context.op(), 4),
                    context.output(1));
}

Status Chain(KernelContext& context) { return ApplyFusedSteps(context, context.input(0)); }

}  // namespace

void RegisterFusedKernels(KernelRegistry& kernels) {
  using enum PluginKind;
  kernels.Add("_FusedMatMul", MatMul).Needs(kBlas, "T");
  kernels.Add("_MklNativeFusedMatMul", MatMul).Needs(kBlas, "T");
  kernels.Add("_MklFusedBatchMatMulV2", BatchMatMul).Needs(kBlas, "T");
  kernels.Add("_FusedConv2D", Grouped).Needs(kDnn, "T");
  kernels.Add("_MklNativeFusedConv2D", Grouped).Needs(kDnn, "T");
  kernels.Add("_MklNativeConv2DWithBias", Grouped).Needs(kDnn, "T");
  kernels.Add("_FusedDepthwiseConv2dNative", Depthwise).Needs(kDnn, "T");
  kernels.Add("_MklNativeFusedDepthwiseConv2dNative", Depthwise).Needs(kDnn, "T");
  kernels.Add("_MklNativePadWithConv2D", Padded).Needs(kDnn, "T");
  kernels.Add("_MklNativePadWithFusedConv2D", Padded).Needs(kDnn, "T");
  kernels.Add("_FusedConv3D", Volume).Needs(kDnn, "T");
  kernels.Add("_MklNativeFusedConv3D", Volume).Needs(kDnn, "T");
  kernels.Add("_MklNativeConv2DBackpropFilterWithBias", FilterAndBiasGradient).Needs(kDnn, "T");
  kernels.Add("_UnaryOpsComposition", Chain);
  kernels.Add("_MklSwish", Formula<Swish>);
  kernels.Add("_MklFusedMish", Formula<Mish>);
}

}  // namespace eagerd

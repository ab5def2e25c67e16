#include "runtime/kernels/image_patches.h"

#include "runtime/ops/window_geometry.h"

namespace eagerd {
namespace {

// [output, window]: where along the axis each tap of each window lies, or -1 for padding.
StatusOr<Tensor> Positions(const KernelContext& context, const WindowAxis& axis) {
  EAGERD_ASSIGN_OR_RETURN(Tensor positions,
                          context.Allocate(DType::kInt64, {axis.output, axis.window}));
  Expression expression;
  const Value index = expression.Index();
  const Value position =
      index / axis.window * axis.stride + Mod(index, axis.window) * axis.dilation - axis.pad_before;
  expression.Output(Select(And(position >= 0, position < axis.input), position, -1), DType::kInt64);
  EAGERD_RETURN_IF_ERROR(context.stream().Map(expression, {}, {View(positions)}));
  return positions;
}

}  // namespace

Status ExtractImagePatches(KernelContext& context) {
  const Tensor& images = context.input(0);
  EAGERD_ASSIGN_OR_RETURN(const WindowLayout layout,
                          PatchLayout(context.op(), images.shape().dims()));
  const WindowAxis &height = layout.height, &width = layout.width;
  EAGERD_ASSIGN_OR_RETURN(const Tensor rows, Positions(context, height));
  EAGERD_ASSIGN_OR_RETURN(const Tensor columns, Positions(context, width));
  EAGERD_ASSIGN_OR_RETURN(
      const Tensor pixels,
      context.Allocate(DType::kInt64, {height.output, width.output, height.window, width.window}));
  // Gather gives zeros for the -1 of padding.
  EAGERD_RETURN_IF_ERROR(context.Map(pixels,
                                     {View(rows, {height.output, 1, height.window, 1}),
                                      View(columns, {width.output, 1, width.window})},
                                     [&](Value row, Value column) {
                                       return Select(Min(row, column) < 0, -1,
                                                     row * width.input + column);
                                     }));
  return context.stream().Gather(
      {1, layout.batch, layout.input_pixels(), pixels.num_elements(), layout.in_channels}, images,
      pixels, context.output(0));
}

}  // namespace eagerd

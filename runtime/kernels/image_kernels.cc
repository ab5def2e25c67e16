#include <array>

#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/projective_transform.h"

namespace eagerd {
namespace {

using Colour = std::array<Value, 3>;

// The hue is a fraction of a turn from red, through green and blue. Greys have a hue of 0.
Colour ToHsv(Value red, Value green, Value blue) {
  const Value value = Max(red, Max(green, blue));
  const Value chroma = value - Min(red, Min(green, blue));
  const Value per_unit = 1 / chroma * (1.0 / 6);
  const Value turn = Select(Equal(red, value), (green - blue) * per_unit,
                            Select(Equal(green, value), (blue - red) * per_unit + 1.0 / 3,
                                   (red - green) * per_unit + 2.0 / 3));
  return {Select(chroma > 0, Select(turn < 0, turn + 1, turn), 0),
          Select(value > 0, chroma / value, 0), value};
}

// Each primary is a trapezium along the hue, which does not wrap round outside [0, 1].
Colour ToRgb(Value hue, Value saturation, Value value) {
  const auto sixths_from = [&](int sixth) { return Abs(hue * 6 - sixth); };
  const auto primary = [&](Value strength) {
    return (1 - saturation + saturation * Min(Max(strength, 0), 1)) * value;
  };
  return {primary(sixths_from(3) - 1), primary(2 - sixths_from(2)), primary(2 - sixths_from(4))};
}

std::array<View, 3> ChannelsOf(const Tensor& images) {
  const View pixels(images, {images.num_elements() / 3, 3});
  return {pixels.Slice(1, 0, 1), pixels.Slice(1, 1, 1), pixels.Slice(1, 2, 1)};
}

template <Colour (*kConvert)(Value, Value, Value)>
Status ConvertColours(KernelContext& context) {
  const DType dtype = context.output_dtype(0);
  Expression expression;
  Colour colour;
  for (Value& channel : colour) channel = expression.Input(dtype);
  for (const Value channel : std::apply(kConvert, colour)) expression.Output(channel, dtype);
  return context.stream().Map(expression, ChannelsOf(context.input(0)),
                              ChannelsOf(context.output(0)));
}

}  // namespace

void RegisterImageKernels(KernelRegistry& kernels) {
  kernels.Add("RGBToHSV", ConvertColours<ToHsv>);
  kernels.Add("HSVToRGB", ConvertColours<ToRgb>);
  kernels.Add("ImageProjectiveTransformV3", ProjectiveTransform);
}

}  // namespace eagerd

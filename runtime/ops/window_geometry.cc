#include "runtime/ops/window_geometry.h"

#include <algorithm>
#include <limits>

#include "runtime/ops/nn_format.h"
#include "runtime/ops/shape_inputs.h"

namespace eagerd {
namespace {

// Bounds every size along a spatial axis, so that sums and products of two fit int64.
constexpr int64_t kMaxExtent = std::numeric_limits<int32_t>::max();

// A number for each axis of an image.
struct PerAxis {
  int64_t batch, depth, height, width, channels;
};

// Takes every `step`th number. `no_depth` stands in for an axis that is absent.
PerAxis Unpack(const BoundOp& op, const int64_t* numbers, int step = 1, int64_t no_depth = 1) {
  const auto at = [&](int axis) { return numbers[axis * step]; };
  const int rank = ImageRank(op);
  const int width = HasChannelsFirst(op) ? rank - 1 : rank - 2;
  return {at(0), rank == 5 ? at(width - 2) : no_depth, at(width - 1), at(width),
          at(ChannelAxis(op, rank))};
}

Dims Pack(const BoundOp& op, const PerAxis& sizes) {
  Dims dims = {sizes.batch, sizes.height, sizes.width};
  if (ImageRank(op) == 5) dims.insert(dims.begin() + 1, sizes.depth);
  dims.insert(HasChannelsFirst(op) ? dims.begin() + 1 : dims.end(), sizes.channels);
  return dims;
}

bool AllWithin(DimSpan numbers, int64_t lowest) {
  return std::all_of(numbers.begin(), numbers.end(),
                     [&](int64_t number) { return number >= lowest && number <= kMaxExtent; });
}

Status RequireList(const char* name, DimSpan numbers, size_t length, int64_t lowest) {
  if (numbers.size() == length && AllWithin(numbers, lowest)) return OkStatus();
  return InvalidArgument("'", name, "' is ", DimsToString(numbers), ", but must be ", length,
                         " numbers in [", lowest, ", ", kMaxExtent, "]");
}

// From the input, if there is one, and otherwise from the attribute.
StatusOr<PerAxis> Positive(const BoundOp& op, const char* name, const Tensor* input = nullptr) {
  const Dims listed = input != nullptr ? input->ToInts() : Dims();
  const DimSpan numbers =
      input != nullptr ? DimSpan(listed) : DimSpan(op.attr<std::vector<int64_t>>(name));
  EAGERD_RETURN_IF_ERROR(RequireList(name, numbers, ImageRank(op), 1));
  return Unpack(op, numbers.data());
}

StatusOr<PerAxis> SpatialAttr(const BoundOp& op, const char* name) {
  EAGERD_ASSIGN_OR_RETURN(const PerAxis numbers, Positive(op, name));
  if (numbers.batch == 1 && numbers.channels == 1) return numbers;
  // TensorFlow's code for this differs from op to op.
  const bool unimplemented = op.name() == "Conv2D" || op.name() == "Conv2DBackpropInput";
  const auto code =
      unimplemented ? absl::StatusCode::kUnimplemented : absl::StatusCode::kInvalidArgument;
  return Status(code, Cat("attribute '", name, "' must be 1 for the batch and channel axes"));
}

// As SpatialAttr, with the codes of ExtractImagePatches.
StatusOr<PerAxis> PatchAttr(const BoundOp& op, const char* name) {
  const DimSpan numbers = op.attr<std::vector<int64_t>>(name);
  if (numbers[0] != 1 || numbers[3] != 1) {
    return Unimplemented("attribute '", name, "' must be 1 for the batch and channel axes");
  }
  if (numbers[1] < 1 || numbers[2] < 1) {
    return OutOfRange("attribute '", name, "' is ", DimsToString(numbers),
                      ", but must be positive");
  }
  return Positive(op, name);
}

Status RequireImageRank(const BoundOp& op, const char* what, DimSpan dims) {
  if (dims.size() == ImageRank(op)) return Shape::Create(dims).status();
  return InvalidArgument("the ", what, " must have rank ", ImageRank(op), ", but has shape ",
                         DimsToString(dims));
}

Status AddPadding(const BoundOp& op, DimSpan pairs, WindowLayout& layout) {
  const PerAxis before = Unpack(op, pairs.data(), 2, 0);
  const PerAxis after = Unpack(op, pairs.data() + 1, 2, 0);
  if (before.batch + after.batch + before.channels + after.channels > 0) {
    return InvalidArgument("the batch and channel axes cannot be padded");
  }
  layout.depth.pad_before += before.depth;
  layout.depth.pad_after += after.depth;
  layout.height.pad_before += before.height;
  layout.height.pad_after += after.height;
  layout.width.pad_before += before.width;
  layout.width.pad_after += after.width;
  return OkStatus();
}

Status ReadExplicitPadding(const BoundOp& op, WindowLayout& layout) {
  if (op.schema().FindAttr("explicit_paddings") == nullptr) return OkStatus();
  if (op.attr<std::string>("padding") != "EXPLICIT") {
    if (op.attr<std::vector<int64_t>>("explicit_paddings").empty()) return OkStatus();
    return InvalidArgument("attribute 'explicit_paddings' needs 'padding' to be EXPLICIT");
  }
  const DimSpan pairs = op.attr<std::vector<int64_t>>("explicit_paddings");
  EAGERD_RETURN_IF_ERROR(RequireList("explicit_paddings", pairs, 8, 0));
  return AddPadding(op, pairs, layout);
}

// Sets the output size, and the padding if that is SAME.
Status Slide(bool same_padding, WindowAxis& axis) {
  if (!AllWithin({axis.input, axis.window}, 0)) {
    return InvalidArgument("a depth, height or width exceeds ", kMaxExtent);
  }
  const int64_t span = (axis.window - 1) * axis.dilation + 1;
  if (same_padding) {
    axis.output = (axis.input + axis.stride - 1) / axis.stride;
    const int64_t padding =
        std::max<int64_t>((axis.output - 1) * axis.stride + span - axis.input, 0);
    axis.pad_before = padding / 2;
    axis.pad_after = padding - axis.pad_before;
    return OkStatus();
  }
  // As in TensorFlow, a window that overhangs by less than two strides gives an empty result.
  const int64_t padded = axis.pad_before + axis.input + axis.pad_after;
  axis.output = (padded - span + axis.stride) / axis.stride;
  if (axis.output >= 0) return OkStatus();
  return InvalidArgument("a window that spans ", span, " does not fit a padded size of ", padded);
}

// One group, with as many output as input channels.
StatusOr<WindowLayout> Windows(const BoundOp& op, const PerAxis& size, const PerAxis& window,
                               const PerAxis& stride, const PerAxis& dilation) {
  const auto axis = [&](int64_t PerAxis::*along) {
    return WindowAxis{size.*along, window.*along, stride.*along, dilation.*along};
  };
  WindowLayout layout = {size.batch,
                         size.channels,
                         size.channels,
                         1,
                         axis(&PerAxis::height),
                         axis(&PerAxis::width),
                         axis(&PerAxis::depth)};
  EAGERD_RETURN_IF_ERROR(ReadExplicitPadding(op, layout));
  const bool same_padding = op.attr<std::string>("padding") == "SAME";
  for (WindowAxis* spatial : {&layout.depth, &layout.height, &layout.width}) {
    EAGERD_RETURN_IF_ERROR(Slide(same_padding, *spatial));
  }
  return layout;
}

// Leaves out_channels and groups to the caller.
StatusOr<WindowLayout> ConvolutionWindows(const BoundOp& op, DimSpan image, DimSpan filter) {
  EAGERD_ASSIGN_OR_RETURN(const PerAxis stride, SpatialAttr(op, "strides"));
  EAGERD_ASSIGN_OR_RETURN(const PerAxis dilation, SpatialAttr(op, "dilations"));
  EAGERD_RETURN_IF_ERROR(RequireImageRank(op, "image", image));
  EAGERD_RETURN_IF_ERROR(RequireImageRank(op, "filter", filter));
  const PerAxis window = filter.size() == 5 ? PerAxis{1, filter[0], filter[1], filter[2], 1}
                                            : PerAxis{1, 1, filter[0], filter[1], 1};
  return Windows(op, Unpack(op, image.data()), window, stride, dilation);
}

StatusOr<WindowLayout> ChannelPoolingLayout(const BoundOp& op, const PerAxis& size,
                                            const PerAxis& window, const PerAxis& stride) {
  if ((op.name() != "MaxPool" && op.name() != "MaxPoolV2") || window.height != 1 ||
      window.width != 1 || stride.channels != window.channels ||
      size.channels % window.channels != 0) {
    return Unimplemented("only MaxPool pools across channels, with a window of one pixel that ",
                         "equals its stride and divides the ", size.channels, " channels");
  }
  return WindowLayout{size.batch,
                      size.channels,
                      size.channels / window.channels,
                      1,
                      {size.height, 1, 1, 1, 0, 0, size.height},
                      {size.width, 1, 1, 1, 0, 0, size.width}};
}

}  // namespace

int ImageRank(const BoundOp& op) {
  if (op.schema().FindAttr("data_format") == nullptr) return 4;
  return static_cast<int>(op.attr<std::string>("data_format").size());
}

StatusOr<WindowLayout> GroupedLayout(const BoundOp& op, DimSpan image, DimSpan filter) {
  EAGERD_ASSIGN_OR_RETURN(WindowLayout layout, ConvolutionWindows(op, image, filter));
  const int64_t group_channels = filter[filter.size() - 2];
  layout.out_channels = filter.back();
  layout.groups = group_channels == 0 ? 0 : layout.in_channels / group_channels;
  if (layout.groups == 0 || layout.in_channels % group_channels != 0 ||
      layout.out_channels % layout.groups != 0) {
    return InvalidArgument("a filter of shape ", DimsToString(filter), " does not divide ",
                           layout.in_channels, " input and ", layout.out_channels,
                           " output channels into equal groups");
  }
  return layout;
}

StatusOr<WindowLayout> DepthwiseLayout(const BoundOp& op, DimSpan image, DimSpan filter) {
  EAGERD_ASSIGN_OR_RETURN(WindowLayout layout, ConvolutionWindows(op, image, filter));
  if (filter[2] != layout.in_channels) {
    return InvalidArgument("a filter of shape ", DimsToString(filter), " does not fit ",
                           layout.in_channels, " input channels");
  }
  layout.out_channels = filter[2] * filter[3];
  layout.groups = layout.in_channels;
  return layout;
}

StatusOr<WindowLayout> PaddedLayout(const BoundOp& op, DimSpan image, DimSpan filter,
                                    DimSpan paddings) {
  EAGERD_RETURN_IF_ERROR(RequireImageRank(op, "image", image));
  EAGERD_RETURN_IF_ERROR(RequireList("paddings", paddings, 2 * image.size(), 0));
  if (!AllWithin(image, 0)) return InvalidArgument("a size of the image exceeds ", kMaxExtent);
  Dims padded(image.begin(), image.end());
  for (int axis = 0; axis < image.size(); ++axis)
    padded[axis] += paddings[2 * axis] + paddings[2 * axis + 1];
  EAGERD_ASSIGN_OR_RETURN(WindowLayout layout, GroupedLayout(op, padded, filter));
  const PerAxis size = Unpack(op, image.data());
  layout.depth.input = size.depth;
  layout.height.input = size.height;
  layout.width.input = size.width;
  EAGERD_RETURN_IF_ERROR(AddPadding(op, paddings, layout));
  return layout;
}

StatusOr<WindowLayout> ListPaddedLayout(const BoundOp& op, DimSpan image, DimSpan filter) {
  const auto& paddings = op.attr<std::vector<int64_t>>("padding_list");
  return paddings.empty() ? GroupedLayout(op, image, filter)
                          : PaddedLayout(op, image, filter, paddings);
}

bool HasWindowInputs(const BoundOp& op) { return op.schema().FindAttr("ksize") == nullptr; }

StatusOr<WindowLayout> PoolingLayout(const BoundOp& op, DimSpan image, const Tensor* ksize,
                                     const Tensor* strides) {
  EAGERD_ASSIGN_OR_RETURN(const PerAxis window, Positive(op, "ksize", ksize));
  EAGERD_ASSIGN_OR_RETURN(const PerAxis stride, Positive(op, "strides", strides));
  if (window.batch != 1 || stride.batch != 1) {
    return Unimplemented("'ksize' and 'strides' must be 1 for the batch axis");
  }
  if (ImageRank(op) == 5 && (window.channels != 1 || stride.channels != 1)) {
    return Unimplemented("'ksize' and 'strides' must be 1 for the channel axis");
  }
  EAGERD_RETURN_IF_ERROR(RequireImageRank(op, "image", image));
  const PerAxis size = Unpack(op, image.data());
  if (window.channels != 1) return ChannelPoolingLayout(op, size, window, stride);
  EAGERD_ASSIGN_OR_RETURN(const WindowLayout layout,
                          Windows(op, size, window, stride, {1, 1, 1, 1, 1}));
  for (const WindowAxis& axis : {layout.height, layout.width}) {
    if (std::max(axis.pad_before, axis.pad_after) >= axis.window) {
      return InvalidArgument("padding of ", axis.pad_before, " and ", axis.pad_after,
                             " must be less than the window's size, ", axis.window);
    }
  }
  return layout;
}

StatusOr<WindowLayout> PatchLayout(const BoundOp& op, DimSpan image) {
  EAGERD_ASSIGN_OR_RETURN(const PerAxis window, PatchAttr(op, "ksizes"));
  EAGERD_ASSIGN_OR_RETURN(const PerAxis stride, PatchAttr(op, "strides"));
  EAGERD_ASSIGN_OR_RETURN(const PerAxis dilation, PatchAttr(op, "rates"));
  EAGERD_RETURN_IF_ERROR(RequireImageRank(op, "image", image));
  EAGERD_ASSIGN_OR_RETURN(WindowLayout layout,
                          Windows(op, Unpack(op, image.data()), window, stride, dilation));
  EAGERD_ASSIGN_OR_RETURN(layout.out_channels, MultiplySizes(layout.taps(), layout.in_channels));
  return layout;
}

Dims ImageDims(const BoundOp& op, int64_t batch, int64_t height, int64_t width, int64_t channels) {
  return Pack(op, {batch, 1, height, width, channels});
}

Dims OutputDims(const BoundOp& op, const WindowLayout& layout) {
  return Pack(op, {layout.batch, layout.depth.output, layout.height.output, layout.width.output,
                   layout.out_channels});
}

}  // namespace eagerd

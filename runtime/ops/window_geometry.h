// Works out window layouts from the attributes and shapes of convolution and pooling ops, and
// checks them. Image dims are in the op's `data_format`, which says too whether they have a depth.
#pragma once

#include "runtime/core/tensor.h"
#include "runtime/ops/bound_op.h"
#include "runtime/ops/window_layout.h"

namespace eagerd {

using ConvolutionGeometry = StatusOr<WindowLayout> (*)(const BoundOp& op, DimSpan image,
                                                       DimSpan filter);

// 4, or 5 for volumes.
int ImageRank(const BoundOp& op);

// filter: [height, width, in_channels / groups, out_channels], after the depth if there is one.
StatusOr<WindowLayout> GroupedLayout(const BoundOp& op, DimSpan image, DimSpan filter);
// filter: [height, width, in_channels, multiplier], which lies in memory as the filter of a
// convolution with one group for each channel does.
StatusOr<WindowLayout> DepthwiseLayout(const BoundOp& op, DimSpan image, DimSpan filter);
// GroupedLayout of an image that is padded with zeros first, by two numbers for each axis.
StatusOr<WindowLayout> PaddedLayout(const BoundOp& op, DimSpan image, DimSpan filter,
                                    DimSpan paddings);

// PaddedLayout by the op's `padding_list`, which may be empty.
StatusOr<WindowLayout> ListPaddedLayout(const BoundOp& op, DimSpan image, DimSpan filter);

// Whether a pooling's `ksize` and `strides` are its last two inputs, rather than attributes.
bool HasWindowInputs(const BoundOp& op);
// Takes those two inputs if the op has them. A window across channels gives fewer out_channels than
// in_channels, and spans one pixel. No plugin takes such a layout.
StatusOr<WindowLayout> PoolingLayout(const BoundOp& op, DimSpan image, const Tensor* ksize,
                                     const Tensor* strides);

// Each output pixel has all the channels of all the positions in its window.
StatusOr<WindowLayout> PatchLayout(const BoundOp& op, DimSpan image);

Dims ImageDims(const BoundOp& op, int64_t batch, int64_t height, int64_t width, int64_t channels);
Dims OutputDims(const BoundOp& op, const WindowLayout& layout);

}  // namespace eagerd

"""Calls of convolutions, pooling and their gradients, in the layout that TensorFlow's CPU takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from values import I32

from tests.fuzz.dice import Dice
from tests.fuzz.generators import any_dtype, for_ops
from tests.fuzz.program import Step
from tests.fuzz.signatures import attr_def


@dataclass
class Geometry:
    """Spatial sizes, and the attributes that relate them."""

    image: list[int]
    window: list[int]
    output: list[int]
    attrs: dict[str, Any]


def _geometry(op: str, dice: Dice, may_dilate: bool, one_stride: bool = False) -> Geometry:
    rank = 3 if "3D" in op else 2
    padding = dice.choice(attr_def(op, "padding").allowed_values.list.s).decode()
    strides = [dice.choice([1, 1, 2, 3]) for _ in range(rank)]
    strides = strides[:1] * rank if one_stride else strides
    dilations = [dice.randint(1, 3) if may_dilate else 1 for _ in range(rank)]
    found = Geometry([], [], [], {"padding": padding, "strides": [1, *strides, 1]})
    pads = []
    for stride, dilation in zip(strides, dilations, strict=True):
        window = dice.choice([1, 1, 2, 3, 3, 4, 5 if rank == 2 else 2])
        reach = (window - 1) * dilation + 1
        size = dice.randint(
            1 if padding == "SAME" else reach, reach + dice.choice([3, 60 // rank**2])
        )
        most_padding = window - 1 if "Pool" in op else 3
        around = [dice.randint(0, most_padding) if padding == "EXPLICIT" else 0 for _ in range(2)]
        room = size - 1 if padding == "SAME" else size + sum(around) - reach
        found.image.append(size)
        found.window.append(window)
        found.output.append(room // stride + 1)
        pads += around
    if may_dilate:
        found.attrs["dilations"] = [1, *dilations, 1]
    if padding == "EXPLICIT":
        found.attrs["explicit_paddings"] = [0, 0, *pads, 0, 0]
    return found


def convolution(op: str, dice: Dice) -> Step:
    is_depthwise = op.startswith("Depthwise")
    found = _geometry(op, dice, dice.chance(0.3 if op == "Conv2D" else 0.05), is_depthwise)
    batch = dice.randint(1, 3)
    depth, filters = (dice.choice([1, 2, 3, 4, 8, 16, 17, 33]) for _ in range(2))
    groups = dice.choice([1, 1, 2, 3]) if op == "Conv2D" else 1
    if is_depthwise:
        filters = dice.randint(1, 3)
    shapes = [
        [batch, *found.image, depth * groups],
        [*found.window, depth, filters * groups],
        [batch, *found.output, filters * (depth if is_depthwise else groups)],
    ]
    dtype = any_dtype(op, dice)
    operands = [dice.elements(dtype, shape, tame=True) for shape in shapes]
    if "Backprop" not in op:
        return Step(op, operands[:2], found.attrs)
    wanted = 0 if "Input" in op else 1
    operands[wanted] = np.array(shapes[wanted], I32)
    return Step(op, operands, found.attrs)


def pooling(op: str, dice: Dice) -> Step:
    found = _geometry(op, dice, may_dilate=False)
    batch, depth, dtype = dice.randint(1, 3), dice.size(40), any_dtype(op, dice)
    attrs = found.attrs | {"ksize": [1, *found.window, 1]}
    x, dy = (
        dice.elements(dtype, [batch, *s, depth], tame=True) for s in [found.image, found.output]
    )
    if op == "MaxPoolV2":
        sizes = [np.array(attrs.pop(name), I32) for name in ["ksize", "strides"]]
        return Step(op, [x, *sizes], attrs)
    if not op.endswith("Grad"):
        return Step(op, [x], attrs)
    # TensorFlow finds the maxima again, and takes only the shape of the forward result.
    return Step(op, [x, dy, dy] if op.startswith("Max") else [np.array(x.shape, I32), dy], attrs)


WINDOW_GENERATORS = {
    **for_ops(convolution, "Conv2D Conv2DBackpropInput Conv2DBackpropFilter"),
    **for_ops(convolution, "Conv3D Conv3DBackpropInputV2 Conv3DBackpropFilterV2"),
    **for_ops(convolution, "DepthwiseConv2dNative DepthwiseConv2dNativeBackpropInput"),
    **for_ops(convolution, "DepthwiseConv2dNativeBackpropFilter"),
    **for_ops(pooling, "MaxPool MaxPoolV2 MaxPoolGrad MaxPool3D MaxPool3DGrad"),
    **for_ops(pooling, "AvgPool AvgPoolGrad AvgPool3D AvgPool3DGrad"),
}

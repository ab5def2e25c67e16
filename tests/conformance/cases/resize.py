"""Resampling of images."""

import math
from typing import Any

import numpy as np
import oracle
from recorder import Cases
from values import F32, F64, INTEGER_TYPES, Array, DType, array, extremes, ramp, sample

BILINEAR, BICUBIC, NEAREST = "ResizeBilinear", "ResizeBicubic", "ResizeNearestNeighbor"
ALIGNMENTS: list[dict[str, Any]] = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
BOTH_ALIGNMENTS = {"align_corners": True, "half_pixel_centers": True}
FILTERS = ["lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic"]
FILTERS += ["mitchellcubic"]
# Larger, smaller, one of each in both ways, the same, and to and from one pixel.
SIZES = [((2, 3), (5, 7)), ((9, 7), (2, 3)), ((2, 7), (5, 2)), ((7, 2), (3, 5))]
SIZES += [((3, 2), (3, 2)), ((4, 3), (1, 1)), ((1, 1), (3, 2))]
BAD_IMAGES: list[list[int]] = [[], [2, 2, 1], [1, 0, 2, 1], [1, 2, 0, 1], [0, 2**31, 1, 1]]
BAD_SIZES: list[Any] = [2, [2], [2, 2, 2], [[2, 2]], [0, 2], [2, -1], [-(2**31), 2]]
IMAGE = sample(F32, [1, 2, 3, 1])


def awkward(dtype: DType) -> Array:
    """One image with all of a type's awkward values, and room between them."""
    values = extremes(dtype)
    image = np.ones([1, 2, 3 * len(values), 1], dtype)
    image[0, 0, ::3, 0] = values
    return image


def pattern(*shape: int) -> Array:
    """Elements that repeat, so that a recording of many stays small."""
    return array(np.arange(math.prod(shape)).reshape(shape) % 8, F32)


def record(cases: Cases) -> None:
    for op in [BILINEAR, BICUBIC, NEAREST]:
        record_resize(cases, op)
    for op in [BILINEAR, BICUBIC]:
        record_gradient(cases, op + "Grad")
    record_nearest_gradient(cases)
    record_transform(cases)
    record_crops(cases)


def record_resize(cases: Cases, op: str) -> None:
    check = cases.summed if op == BICUBIC else cases.exact
    for alignment in ALIGNMENTS:
        for old, new in SIZES:
            check(op, sample(F32, [2, *old, 2]), new, **alignment)
        # Sizes at which the rounding of a position decides its pixel.
        for old_width, new_width in [(14, 46), (26, 22), (3, 5), (6, 74)]:
            check(op, ramp(F32, [1, 1, old_width, 1]), [1, new_width], **alignment)
    for dtype in oracle.kernel_dtypes(op):
        check(op, sample(dtype, [1, 2, 3, 3], -100, 100), [3, 2], half_pixel_centers=True)
        if dtype in [*INTEGER_TYPES, F32] or op != BICUBIC:
            image = awkward(dtype)
            check(op, image, image.shape[1:3])
            check(op, image, [2, 2 * image.shape[2]])
    check(op, sample(F32, [1, 2, 2, 17]), [1, 3])
    check(op, pattern(2, 16, 16, 4), [64, 128])
    check(op, ramp(F32, [0, 2, 3, 1]), [2**20, 2**20])

    for shape in [*BAD_IMAGES, [1, 2, 2, 0], *([[0, 1, 2**24, 1]] if op == NEAREST else [])]:
        cases.fails(op, ramp(F32, shape), [2, 2])
    for size in BAD_SIZES:
        cases.fails(op, IMAGE, size)
    cases.fails(op, IMAGE, [2, 2], **BOTH_ALIGNMENTS)


def record_gradient(cases: Cases, op: str) -> None:
    for alignment in ALIGNMENTS:
        for old, new in SIZES:
            cases.summed(op, sample(F32, [2, *new, 2]), np.zeros([2, *old, 2], F32), **alignment)
    # TensorFlow rounds each term to float32 even for float64, so these terms are short.
    for dtype in oracle.kernel_dtypes(op):
        cases.summed(op, sample(F32, [1, 4, 6, 2]), np.zeros([1, 2, 3, 2], dtype))
    cases.summed(op, pattern(2, 8, 8, 4), np.zeros([2, 64, 128, 4], F32))
    for value in [math.nan, math.inf, -0.0]:
        grads = np.ones([1, 1, 12, 1], F32)
        grads[0, 0, 3] = value
        cases.summed(op, grads, np.zeros([1, 1, 8, 1], F32))
    cases.summed(op, IMAGE, np.zeros([3, 2, 2, 0], F32))
    for shape in [[0, 2, 2, 1], [1, 2, 2, 0]]:
        cases.exact(op, ramp(F32, shape), ramp(F32, shape))
    for shape in BAD_IMAGES:
        cases.fails(op, IMAGE, ramp(F32, shape))
    for shape in BAD_IMAGES[:-1]:
        cases.fails(op, ramp(F32, shape), IMAGE)
    cases.fails(op, IMAGE, IMAGE, **BOTH_ALIGNMENTS)


def record_nearest_gradient(cases: Cases) -> None:
    op = NEAREST + "Grad"
    for alignment in [*ALIGNMENTS, BOTH_ALIGNMENTS]:
        for old, new in SIZES:
            cases.summed(op, sample(F32, [2, *new, 2]), old, **alignment)
    for dtype in oracle.kernel_dtypes(op):
        cases.summed(op, sample(dtype, [1, 4, 5, 2], -100, 100), [2, 2])
        cases.summed(op, awkward(dtype), [1, awkward(dtype).shape[2]])
    cases.summed(op, sample(F64, [1, 4, 5, 1]) / 3, [2, 2])
    for shape in [[0, 2, 2, 1], [1, 0, 2**40, 1], [1, 2, 2, 0]]:
        cases.exact(op, ramp(F32, shape), [2, 3])
    cases.fails(op, IMAGE[0], [2, 2])
    for size in BAD_SIZES:
        cases.fails(op, IMAGE, size)


def record_transform(cases: Cases) -> None:
    op, grad = "ScaleAndTranslate", "ScaleAndTranslateGrad"

    def both(old: Any, new: Any, scale: Any, shift: Any, **attrs: Any) -> None:
        cases.summed(op, sample(F32, [1, *old, 2]), new, scale, shift, **attrs)
        original = np.zeros([1, *old, 2], F32)
        cases.summed(grad, sample(F32, [1, *new, 2]), original, scale, shift, **attrs)

    for name in FILTERS:
        for antialias in [True, False]:
            attrs = {"kernel_type": name, "antialias": antialias}
            both((13, 2), (4, 5), [4 / 13, 2.5], [0.0, 0.0], **attrs)
            both((3, 12), (6, 4), [1.5, 0.5], [1.25, -2.5], **attrs)
    both((3, 3), (2, 2), [1.0, 1.0], [0.5, 0.0], kernel_type="Box")
    both((1, 1), (2, 2), [2.0, 2.0], [0.0, 0.0])
    both((1, 200), (1, 1), [1.0, 1 / 200], [0.0, 0.0], kernel_type="triangle")
    for scale, shift in [(math.inf, 0), (1e-6, 0), (1, math.inf), (1, -1e30), (1, math.nan)]:
        both((2, 3), (2, 2), array([scale, 1], F32), array([shift, 0], F32))
    same, still = [1.0, 1.0], [0.0, 0.0]
    for dtype in oracle.kernel_dtypes(op):
        cases.summed(op, sample(dtype, [2, 2, 3, 1], -100, 100), [3, 2], [1.5, 0.75], still)
        if dtype in [*INTEGER_TYPES, F32]:
            cases.summed(op, awkward(dtype), [2, 30], same, still, kernel_type="triangle")
    cases.summed(op, pattern(1, 16, 16, 8), [64, 64], [4.0, 4.0], still, kernel_type="triangle")
    cases.exact(op, ramp(F32, [0, 2, 2, 1]), [3, 3], same, still)
    for shape in [[0, 2, 2, 1], [1, 0, 2, 1], [1, 2, 2, 0]]:
        cases.exact(grad, ramp(F32, shape), IMAGE, same, still)
    cases.exact(grad, IMAGE, ramp(F32, [1, 0, 2, 1]), same, still)

    for shape in [*BAD_IMAGES, [1, 2, 2, 0]]:
        cases.fails(op, ramp(F32, shape), [2, 2], same, still)
    for size in BAD_SIZES:
        cases.fails(op, IMAGE, size, same, still)
    for name, second in [(op, array([2, 2])), (grad, IMAGE)]:
        for scales in [[0.0, 1.0], [1.0, -1.0], [math.nan, 1.0], [1.0], 1.0]:
            cases.fails(name, IMAGE, second, scales, still)
        cases.fails(name, IMAGE, second, same, [0.0])
        cases.fails(name, IMAGE, second, same, still, kernel_type="sinc")
    cases.fails(grad, IMAGE[0], IMAGE, same, still)
    cases.fails(grad, IMAGE, IMAGE[0], same, still)


def record_crops(cases: Cases) -> None:
    op = "CropAndResize"
    # All of it, a part, mirrored, partly outside, a point, and far away.
    boxes = [[0, 0, 1, 1], [0.1, 0.3, 0.8, 0.55], [1, 0.9, 0.2, 0], [-0.5, 0.4, 0.7, 1.5]]
    boxes += [[0.5, 0.5, 0.5, 0.5], [3e30, 0, 1e30, 1]]
    owners = [0, 1, 1, 0, 1, 0]
    whole = [[0.0, 0.0, 1.0, 1.0]]
    for method in ["bilinear", "nearest"]:
        for size in [[3, 4], [1, 1], [1, 7]]:
            cases.exact(op, sample(F32, [2, 4, 6, 2]), boxes, owners, size, method=method)
        for outside in [-7.5, math.nan, math.inf]:
            attrs = {"method": method, "extrapolation_value": outside}
            cases.exact(op, sample(F32, [2, 3, 2, 1]), boxes, owners, [2, 3], **attrs)
        for dtype in oracle.kernel_dtypes(op):
            image = awkward(dtype)
            cases.exact(op, image, whole, [0], [2, 2 * image.shape[2] - 1], method=method)
        cases.exact(op, sample(F32, [2, 1, 1, 3]), boxes, owners, [2, 2], method=method)
    for shape in [[0, 4], [0, 3]]:
        cases.exact(op, IMAGE, ramp(F32, shape), [], [2, 2])
    cases.exact(op, ramp(F32, [1, 2, 2, 0]), whole, [0], [2, 2])

    for owner in [-1, 1, 2**31 - 1, -(2**31)]:
        cases.fails(op, IMAGE, whole, [owner], [2, 2])
    cases.fails(op, ramp(F32, [0, 2, 2, 1]), whole, [0], [2, 2])
    for edge in [math.nan, -math.inf]:
        cases.fails(op, IMAGE, [[0, 0, 1, edge]], [0], [2, 2])
    for shape in BAD_IMAGES[:-1]:
        cases.fails(op, ramp(F32, shape), whole, [0], [2, 2])
    for shape in [[4], [0], [1, 3], [2, 4]]:
        cases.fails(op, IMAGE, ramp(F32, shape), [0], [2, 2])
    for indices in [0, [[0]], []]:
        cases.fails(op, IMAGE, whole, indices, [2, 2])
    for size in BAD_SIZES:
        cases.fails(op, IMAGE, whole, [0], size)
    cases.fails(op, IMAGE, whole, [0], [2, 2], method="cubic")

"""Changes of an image's colour space, and of its perspective."""

import itertools
from math import inf, nan
from typing import Any

from oracle import kernel_dtypes
from recorder import Cases
from values import F32, I32, I64, U8, array, extremes, ramp, sample

PROJECT = "ImageProjectiveTransformV3"
IDENTITY = [1, 0, 0, 0, 1, 0, 0, 0]
TURN = [0.8, -0.6, 0.7, 0.6, 0.8, -1.3, 0, 0]
PERSPECTIVE = [1.7, 0.3, -3.1, -0.4, 2.1, -2.6, 0.05, -0.08]
HORIZON = [1, 0, 0, 0, 1, 0, -0.5, 0]  # In column 2.


def record(cases: Cases) -> None:
    for op in ["RGBToHSV", "HSVToRGB"]:
        colours(cases, op)
    for interpolation in ["NEAREST", "BILINEAR"]:
        pixel_types(cases, interpolation)
        for mode in ["CONSTANT", "NEAREST", "REFLECT", "WRAP"]:
            geometry(cases, interpolation=interpolation, fill_mode=mode)
    bad_projections(cases)


def colours(cases: Cases, op: str) -> None:
    for dtype in kernel_dtypes(op):
        cases.summed(op, sample(dtype, [2, 3, 4, 3], 0, 1))
    cases.close(op, array(list(itertools.product([0, 0.5, 1], repeat=3)), F32))
    cases.summed(op, sample(F32, [40, 3], -2, 2))
    cases.close(op, sample(F32, [3], 0, 255))
    cases.close(op, [[1, 2, nan], [inf, 1, 2], [1, -inf, 2], [-0.0, -0.0, -0.0]])
    cases.exact(op, ramp(F32, [2, 0, 3]))
    for shape in [[], [0], [3, 2], [1, 4]]:
        cases.fails(op, ramp(F32, shape))


def pixel_types(cases: Cases, interpolation: str) -> None:
    def project(images: Any, transforms: Any, fill: float) -> None:
        cases.close(PROJECT, images, transforms, [4, 5], fill, interpolation=interpolation)

    for dtype in kernel_dtypes(PROJECT, "dtype"):
        project(sample(dtype, [2, 3, 4, 2], 0, 99), [TURN, PERSPECTIVE], 7.75)
    project(extremes(F32).reshape(1, 3, 3, 1), [IDENTITY], -0.0)
    project(extremes(U8).reshape(1, 1, 5, 1), [TURN], 255)
    project(ramp(I32, [1, 2, 2, 1], start=-9), [TURN], -2.5)
    for fill in [nan, inf]:
        project(ramp(F32, [1, 3, 3, 1]), [HORIZON], fill)
    if interpolation == "NEAREST":  # A blend in float32 would leave the type's range.
        for dtype in [I32, I64]:
            project(extremes(dtype).reshape(1, 2, 4, 1), [IDENTITY], 0)


def geometry(cases: Cases, **attrs: str) -> None:
    def project(shape: list[int], transforms: Any, size: list[int]) -> None:
        cases.close(PROJECT, ramp(F32, shape), array(transforms, F32), size, 0.5, **attrs)

    project([3, 4, 5, 2], [TURN, PERSPECTIVE, HORIZON], [6, 7])
    project([2, 3, 2, 1], [PERSPECTIVE], [2, 3])
    # Quarters of a pixel, through several laps on either side.
    for length in [1, 2, 4]:
        project([1, 1, length, 1], [[0.25, 0, -18, 0, 0, 0, 0, 0]], [1, 150])
        project([1, length, 1, 1], [[0, 0, 0, 0, 0.75, -18, 0, 0]], [50, 1])
    far = [nan, 1000.25, -1000.25]
    if attrs["fill_mode"] in ["CONSTANT", "NEAREST"]:  # The others count laps in an integer.
        far += [inf, -inf, 1e20]
    project([len(far), 2, 3, 1], [[1, 0, shift, 0, 1, 0, 0, 0] for shift in far], [2, 2])
    for shape in [[0, 2, 2, 1], [2, 0, 2, 1], [2, 2, 0, 1], [2, 2, 2, 0]]:
        project(shape, [IDENTITY], [2, 3])
    project([0, 2, 2, 1], ramp(F32, [0, 8]), [1, 1])


def bad_projections(cases: Cases) -> None:
    good: list[Any] = [ramp(F32, [2, 2, 2, 1]), [IDENTITY], [2, 2], 0.0]
    bad: list[list[Any]] = [
        [ramp(F32, [2, 2, 1]), 1.5],
        [IDENTITY, [IDENTITY] * 3, [IDENTITY[:7]], ramp(F32, [0, 8])],
        [[0, 2], [2, -1], [2], [2, 2, 2], [[2, 2]], 2],
        [[0.0]],
    ]
    for index, values in enumerate(bad):
        for value in values:
            cases.fails(PROJECT, *good[:index], value, *good[index + 1 :], interpolation="NEAREST")

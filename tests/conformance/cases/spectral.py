"""Fourier transforms."""

import math
from itertools import product

from recorder import Cases
from values import C64, C128, F32, F64, array, ramp, sample

# The shape of a signal, and the lengths of its transform.
REAL_TRANSFORMS: dict[str, list[tuple[list[int], list[int]]]] = {
    "": [
        *[([length], [length]) for length in [1, 2, 3, 8, 9, 127]],
        ([2, 3, 6], [6]),
        ([2, 9], [4]),
        ([2, 9], [5]),
        ([0, 4], [4]),
        ([2, 0], [0]),
    ],
    "2D": [
        ([4, 4], [4, 4]),
        ([2, 3, 5], [3, 5]),
        ([2, 5, 7], [4, 2]),
        ([5, 1], [3, 1]),
        ([0, 4], [0, 4]),
    ],
    "3D": [([2, 3, 4], [2, 3, 4]), ([2, 4, 2, 6], [3, 1, 5])],
}


def record(cases: Cases) -> None:
    record_complex(cases)
    record_real(cases)
    record_ignored_parts(cases)
    record_bad_real(cases)


def record_complex(cases: Cases) -> None:
    shapes_by_suffix = {
        "": [[1], [8], [17], [3, 6], [0, 4], [2, 0]],
        "2D": [[4, 4], [2, 3, 5], [1, 7]],
        "3D": [[2, 4, 2], [2, 3, 1, 5]],
    }
    for prefix, (suffix, shapes) in product(["FFT", "IFFT"], shapes_by_suffix.items()):
        for shape in shapes:
            cases.summed(prefix + suffix, sample(C64, shape))
        cases.summed(prefix + suffix, sample(C128, [2, 3, 4]))
        cases.fails(prefix + suffix, sample(C64, shapes[0][1:]))
    cases.fails("FFT", ramp(F32, [4]))


def record_real(cases: Cases) -> None:
    for suffix, transforms in REAL_TRANSFORMS.items():
        for shape, lengths in transforms:
            cases.summed("RFFT" + suffix, sample(F32, shape), lengths)
            # Arbitrary numbers are the spectrum of no real signal, which shows what is ignored.
            half = [*shape[:-1], min(shape[-1], shape[-1] // 2 + 1)]
            cases.summed("IRFFT" + suffix, sample(C64, half), lengths)
        shape, lengths = transforms[1]
        cases.summed("RFFT" + suffix, sample(F64, shape), lengths, Tcomplex=C128)
        cases.summed("IRFFT" + suffix, sample(C128, shape), lengths, Treal=F64)
    for value in [math.nan, math.inf, -0.0]:
        cases.close("RFFT", array([value], F32), [1])
        cases.close("IRFFT", array([value], C64), [1])
    # TensorFlow leaves the transform of an empty signal unset.
    cases.shaped("RFFT", ramp(F32, [2, 0]), [4])
    cases.shaped("IRFFT2D", ramp(C64, [0, 3]), [2, 4])


def record_ignored_parts(cases: Cases) -> None:
    """The imaginary parts of the frequencies that are their own mirror images."""
    for length, value in product([8, 29, 58], [1e20, math.nan]):
        spectrum = array([complex(2, value)] + [0] * (length // 2), C64)
        if length % 2 == 0:
            spectrum[-1] = complex(1, value)
        cases.close("IRFFT", spectrum, [length])
        cases.close("IRFFT2D", spectrum[None], [1, length])
        if not math.isnan(value):
            rows = array([spectrum, 0 * spectrum], C64)
            cases.close("IRFFT2D", rows, [2, length])
            cases.close("IRFFT3D", rows[:, None], [2, 1, length])


def record_bad_real(cases: Cases) -> None:
    for op, dtype in [("RFFT", F32), ("IRFFT", C64)]:
        for lengths in [[8], [-1], [2**31 - 1], [4, 4], 4]:
            cases.fails(op, ramp(dtype, [4]), lengths)
        cases.fails(op, ramp(dtype, []), [1])
        cases.fails(op + "2D", ramp(dtype, [2, 4]), [3, 4])
        cases.fails(op + "2D", ramp(dtype, [4]), [1, 4])
        cases.fails(op + "3D", ramp(dtype, [2, 2, 2]), [2, 2])
    cases.fails("RFFT", ramp(F32, [4]), [4], Tcomplex=C128)
    cases.fails("IRFFT", ramp(C64, [4]), [4], Treal=F64)

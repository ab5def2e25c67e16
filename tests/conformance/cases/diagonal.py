"""Ops that read and write the diagonals of matrices."""

from oracle import kernel_dtypes
from recorder import Cases
from values import F32, I8, I32, I64, array, extremes, ramp

ALIGNMENTS = ["LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT"]
AWKWARD = extremes(F32).reshape(3, 3)


def record(cases: Cases) -> None:
    bands(cases)
    bad_bands(cases)
    matrix_diag(cases)
    band_part(cases)
    main_diagonal(cases)


def bands(cases: Cases) -> None:
    """Each band is packed, and then unpacked in both ways."""
    calls = [(ramp(t, [2, 3]), [-1, 1], "RIGHT_LEFT") for t in kernel_dtypes("MatrixDiagPartV3")]
    for dims in [[2, 3, 4], [4, 3]]:
        calls += [(ramp(I8, dims), k, "RIGHT_LEFT") for k in [[0], [2], [-2], [1, 1]]]
        for align in ALIGNMENTS:
            calls += [(ramp(I8, dims), k, align) for k in [[-2, 2], [1, 2], [-2, -1], [-2, 0]]]
    calls += [(value, [0, 1], "LEFT_LEFT") for value in [AWKWARD, extremes(I64).reshape(2, 4)]]
    calls += [(ramp(F32, dims), [0, 1], "RIGHT_LEFT") for dims in [[0, 2, 2], [0, 3], [2, 1, 1, 2]]]
    for matrices, k, align in calls:
        padding = ramp(matrices.dtype, [], start=99)
        other = ramp(matrices.dtype, matrices.shape, start=50)
        with cases.program():
            [packed] = cases.exact("MatrixDiagPartV3", matrices, k, padding, align=align)
            cases.exact("MatrixDiagV3", packed, k, *matrices.shape[-2:], padding, align=align)
            cases.exact("MatrixSetDiagV3", other, packed, k, align=align)
    cases.exact("MatrixDiagPartV3", ramp(F32, [2, 3]), [0, 2], [-0.0])
    cases.exact("MatrixDiagPartV3", ramp(F32, [3, 0]), -1, 0.0)
    cases.exact("MatrixSetDiagV3", ramp(F32, [2, 2]), [7.0], -1)


def bad_bands(cases: Cases) -> None:
    matrix = ramp(F32, [2, 3])
    for k in [3, -2, [-2, 0], [0, 3], [1, 0], [], [0, 1, 2], [[0]], 2**31 - 1, -(2**31)]:
        cases.fails("MatrixDiagPartV3", matrix, k, 0.0)
        cases.fails("MatrixSetDiagV3", matrix, ramp(F32, [2]), k)
    cases.fails("MatrixDiagPartV3", ramp(F32, [3]), 0, 0.0)
    cases.fails("MatrixDiagPartV3", matrix, 0, [0.0, 1.0])
    cases.fails("MatrixDiagPartV3", matrix, 0, 0.0, align="MIDDLE")
    cases.fails("MatrixSetDiagV3", ramp(F32, [3]), ramp(F32, [3]), 0)
    for dims, k in [([], [0]), ([3], [0]), ([1, 2], [0]), ([3, 2], [0, 1])]:
        cases.fails("MatrixSetDiagV3", matrix, ramp(F32, dims), k)


def matrix_diag(cases: Cases) -> None:
    op = "MatrixDiagV3"
    for k in [0, 1, -2]:
        for rows, columns in [(-1, -1), (5, -1), (-1, 5)]:
            cases.exact(op, ramp(I32, [2, 2]), k, rows, columns, -7)
    cases.exact(op, ramp(F32, [0]), 2, -1, -1, 9.0)
    cases.exact(op, ramp(F32, [0]), 0, -1, -1, 9.0)
    # Some of these diagonals lie outside the matrix.
    cases.exact(op, ramp(F32, [3, 1]), [-1, 1], -1, -1, 9.0)
    cases.exact(op, ramp(F32, [4, 2]), [0, 3], -1, -1, 9.0)
    for sizes in [(1, -1), (-1, 2), (3, 4), (-5, -5), ([2], -1), (-1, [3])]:
        cases.fails(op, ramp(F32, [2]), 1, *sizes, 0.0)
    for band in [[1, 0], [0, 2], [], [0, 1, 2], [[0]]]:
        cases.fails(op, ramp(F32, [2, 2]), band, -1, -1, 0.0)
    cases.fails(op, 1.0, 0, -1, -1, 0.0)
    cases.fails(op, [1.0], 0, -1, -1, [0.0])


def band_part(cases: Cases) -> None:
    op = "MatrixBandPart"
    for dtype in kernel_dtypes(op):
        cases.exact(op, ramp(dtype, [3, 3]), 1, 0)
    for dims in [[2, 3, 4], [4, 3]]:
        for lower, upper in [(0, 0), (0, -1), (-1, 0), (-7, -1), (2, 1), (3, 3)]:
            cases.exact(op, ramp(I8, dims), array(lower, I64), upper)
    cases.exact(op, AWKWARD, 1, 1)
    cases.exact(op, extremes(I64).reshape(2, 4), -(2**31), 2)
    cases.exact(op, ramp(F32, [0, 3]), 0, 1)
    for widths in [(3, 0), (0, 4), ([1], 0), (0, [1])]:
        cases.fails(op, ramp(F32, [2, 3]), *widths)
    cases.fails(op, ramp(F32, [3]), 0, 0)


def main_diagonal(cases: Cases) -> None:
    for dtype in kernel_dtypes("Diag"):
        cases.exact("Diag", ramp(dtype, [3]))
        cases.exact("DiagPart", ramp(dtype, [3, 3]))
    for value in [ramp(I32, [2, 3]), ramp(F32, [2, 1, 2]), extremes(F32), extremes(I32), []]:
        cases.exact("Diag", value)
    for value in [ramp(I32, [2, 3, 2, 3]), AWKWARD, ramp(F32, [0, 0]), 2.5]:
        cases.exact("DiagPart", value)
    cases.fails("Diag", 2.5)
    for dims in [[2], [2, 3], [2, 2, 2], [2, 3, 3, 2]]:
        cases.fails("DiagPart", ramp(F32, dims))

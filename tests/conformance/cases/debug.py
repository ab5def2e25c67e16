"""Assertions and printing."""

import math

from recorder import Cases
from values import ALL_TYPES, F32, F64, FLOAT_TYPES, I32, I64, U64, array, extremes, ramp


def record(cases: Cases) -> None:
    data = [array(b"why"), ramp(F32, [2, 3])]
    cases.exact("Assert", True, data)
    for summarize in [3, 0, -1]:
        cases.fails("Assert", False, data, summarize=summarize)
    cases.fails("Assert", [True], data)
    cases.fails("Assert", True, data, summarize=2**31)
    for dtype in ALL_TYPES:
        cases.exact("Assert", True, [ramp(dtype, [2])])
        cases.fails("Assert", False, [ramp(dtype, [2]), ramp(dtype, [0])])
    for condition, outcome in [(True, cases.exact), (False, cases.fails)]:
        with cases.program():
            [variant] = cases.exact("OptionalNone")
            [resource] = cases.exact("VarHandleOp", dtype=F32, shape=[], shared_name="shown")
            cases.shaped("StringFormat", [variant, resource], template="%s %s")
            outcome("Assert", condition, [variant, resource])

    for dtype in FLOAT_TYPES:
        for value in [extremes(dtype)[2:-1], ramp(dtype, []), ramp(dtype, [0, 2])]:
            cases.exact("CheckNumerics", value, message="finite")
        for bad in [math.nan, math.inf, -math.inf]:
            cases.fails("CheckNumerics", array([1, bad, 2], dtype), message="not finite")

    for dtype in ALL_TYPES:
        cases.exact("StringFormat", [ramp(dtype, [3])])
    reals = [0.1, 1 / 3, 1e-7, 123456789.0, 100000.0, 1e6]
    for value in [
        *(extremes(dtype) for dtype in [*FLOAT_TYPES, I64, U64]),
        array(reals, F32),
        array(reals, F64),
        array([b"", b'a"\n\xc3\xa9', b"\0\xff'\\"]),
    ]:
        cases.exact("StringFormat", [value], summarize=-1)
    for shape in [[], [6], [7], [3, 8], [8, 1, 2], [0, 2], [2, 0], [0], [8, 0]]:
        for summarize in [3, 1, 0, -2, 2**31 - 1]:
            cases.exact("StringFormat", [ramp(I32, shape)], summarize=summarize)
    cases.exact("StringFormat", data, template="{} is {}.", placeholder="{}")
    cases.exact("StringFormat", [], template="plain")
    cases.exact("StringFormat", data[:1], template="ab", placeholder="")
    cases.fails("StringFormat", data)
    cases.fails("StringFormat", data[:1], summarize=2**31)

    for stream in ["stdout", "stderr", "log(info)", "log(warning)", "log(error)"]:
        cases.exact("PrintV2", b"", output_stream=stream, end="")
    cases.fails("PrintV2", b"text", output_stream="printer")
    cases.fails("PrintV2", [b"two", b"texts"])

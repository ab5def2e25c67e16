"""Ops that make, test, split and parse strings."""

import math
from typing import Any

import oracle
from recorder import Cases
from values import (
    BOOL,
    C64,
    COMPLEX_TYPES,
    F16,
    F32,
    F64,
    FLOAT_TYPES,
    I8,
    I16,
    I32,
    I64,
    INTEGER_TYPES,
    STRING,
    U8,
    Array,
    array,
    extremes,
    ramp,
    sample,
)

SHAPES: list[list[int]] = [[], [0], [2, 0], [2, 3]]


def strings(*values: bytes) -> Array:
    return array(values, STRING)


def record(cases: Cases) -> None:
    record_joins(cases)
    record_matches(cases)
    record_edits(cases)
    record_splits(cases)
    record_ngrams(cases)
    record_as_string(cases)
    record_numbers(cases)
    record_hashes(cases)
    record_raw(cases)


def record_joins(cases: Cases) -> None:
    scalar = array(b"a\0b", STRING)
    for shape in SHAPES:
        cases.exact("StringJoin", [ramp(STRING, shape)], separator="unused")
        cases.exact("StringJoin", [ramp(STRING, shape), ramp(STRING, shape, 7)])
        cases.exact("StringJoin", [scalar, ramp(STRING, shape), scalar], separator=", ")
    cases.exact("StringJoin", [strings(b"", b"x"), strings(b"", b"")], separator="/")
    cases.exact("StringJoin", [], separator="/")
    cases.fails("StringJoin", [ramp(STRING, [1]), ramp(STRING, [2])])
    cases.fails("StringJoin", [scalar, ramp(STRING, [2]), ramp(STRING, [1, 2])])

    for shard, count in [(0, 1), (12, 123456), (-1, 0), (-(2**31), 2**31 - 1)]:
        cases.exact("ShardedFilename", b"folder/%s.part", shard, count)
    cases.exact("ShardedFilename", b"", 1, 2)
    cases.fails("ShardedFilename", [b"name"], 0, 1)
    cases.fails("ShardedFilename", b"name", [0], 1)
    cases.fails("ShardedFilename", b"name", 0, [])


def record_matches(cases: Cases) -> None:
    subjects = strings(b"", b"a", b"aab", b"A", b"s3://b/k", b"\n", b"a\0", b"\xc3\xa9", b"\xff")
    for pattern in ["", ".", ".*", "(?s).*", "a+b?", "(?i)a", "^s3://.*", r"\pL", r"a\x00", r"\C"]:
        cases.exact("StaticRegexFullMatch", subjects, pattern=pattern)
    for shape in SHAPES:
        cases.exact("StaticRegexFullMatch", ramp(STRING, shape), pattern="(s[135])+")
    # A matcher that backtracks would never finish this.
    cases.exact("StaticRegexFullMatch", b"a" * 200, pattern="(a*)*b")
    for pattern in ["(", "a{2000}", r"(a)\1", "(?=a)", "[a"]:
        cases.fails("StaticRegexFullMatch", subjects, pattern=pattern)
    cases.fails("StaticRegexFullMatch", strings(), pattern="*")


def record_edits(cases: Cases) -> None:
    subjects = strings(b"", b"a", b"baab, Ab!", b"A\0Z@[", b"\xc3\x89a\xe2\x82\xac", b"\xffa\xc3")
    cases.exact("StringLower", subjects)
    cases.fails("StringLower", subjects, encoding="latin-1")
    op = "StaticRegexReplace"
    for pattern in ["", "a", "a*", "^.", "$", r"\b", "[[:punct:]]", "b|"]:
        for is_global in [False, True]:
            cases.exact(op, subjects, pattern=pattern, rewrite=r"<\0>", replace_global=is_global)
    cases.exact(op, subjects, pattern="(a)(b)?", rewrite=r"\2\\\1")
    for shape in SHAPES:
        cases.exact("StringLower", ramp(STRING, shape))
        cases.exact(op, ramp(STRING, shape), pattern="s", rewrite="")
    for given in [subjects, strings()]:
        cases.fails(op, given, pattern="(", rewrite="")


def record_splits(cases: Cases) -> None:
    op = "StringSplitV2"
    subjects = strings(b"", b"a", b" \t", b" a  b\r\nc\v\f ", b",a,,b c,", b"a,,,\0\xa0b", b"a ")
    for separator in [b"", b" ", b",", b",,"]:
        for most in [-2, -1, 0, 1, 2]:
            cases.exact(op, subjects, separator, maxsplit=most)
    for given in [strings(), strings(b"")]:
        cases.exact(op, given, b"")
    for shape in [[], [1, 2]]:
        cases.fails(op, ramp(STRING, shape), b" ")
    cases.fails(op, subjects, [b" "])


def record_ngrams(cases: Cases) -> None:
    op = "StringNGrams"
    tokens = strings(b"a", b"bb", b"", b"c", b"d")
    splits = array([0, 4, 4, 5], I64)

    def attrs(widths: list[int], padding: int = 0, keeps_short: bool = False) -> dict[str, Any]:
        marks = {"separator": "__", "left_pad": "<", "right_pad": ">"}
        sizes = {"ngram_widths": widths, "pad_width": padding}
        return {**marks, **sizes, "preserve_short_sequences": keeps_short}

    for widths in [[1], [2, 1], [3], [6]]:
        for padding in [-1, 0, 1, 9]:
            for keeps_short in [False, True]:
                cases.exact(op, tokens, splits, **attrs(widths, padding, keeps_short))
    cases.exact(op, tokens, splits.astype(I32), **attrs([2]))
    cases.exact(op, tokens, splits, **attrs([], 1, True))
    for empty in [[], [0], [0, 0]]:
        cases.exact(op, strings(), array(empty, I64), **attrs([2], -1))
    for bad in [[1, 5], [0, 4], [0, 6], [0, 3, 2, 5]]:
        cases.fails(op, tokens, array(bad, I64), **attrs([2]))
    cases.fails(op, tokens, splits, **attrs([0]))
    cases.fails(op, tokens, splits, **attrs([], -1, True))


def record_as_string(cases: Cases) -> None:
    for dtype in oracle.kernel_dtypes("AsString"):
        has_limits = dtype in FLOAT_TYPES + INTEGER_TYPES
        cases.exact("AsString", extremes(dtype) if has_limits else ramp(dtype, [3]))
    for shape in SHAPES:
        cases.exact("AsString", ramp(I32, shape))
        cases.exact("AsString", ramp(STRING, shape))

    with cases.program():
        cases.shaped("AsString", *cases.exact("OptionalNone"))

    reals = [0, -0.0, 0.5, 2.5, -1 / 3, 1e-5, 123456, 1234567.0, 1e30, math.inf, -math.nan]
    words = strings(b"", b"%s%n", b"longer than nine")
    fractional = [array(reals, F32), array(reals, F64), sample(F16, [3]), words]
    fractional += [sample(dtype, [2]) for dtype in COMPLEX_TYPES]
    whole = [array([-12, 0, 7], I8), array([0, 200], U8), array([True, False], BOOL)]
    notations: list[dict[str, Any]] = [{}, {"scientific": True}, {"shortest": True}]
    for fill in ["", " ", "+", "-", "0", "#"]:
        for value in whole + fractional:
            cases.exact("AsString", value, fill=fill, width=9)
        for notation in notations:
            cases.exact("AsString", array(reals, F64), fill=fill, precision=0, **notation)
    for notation in notations:
        for value in fractional:
            cases.exact("AsString", value, **notation)
            cases.exact("AsString", value, precision=2, width=5, **notation)
            cases.exact("AsString", value, precision=25, **notation)
    cases.exact("AsString", array(reals, F32), precision=-7, width=-7)
    cases.exact("AsString", ramp(C64, []), precision=1200, width=3000)

    for value in whole:
        cases.fails("AsString", value, precision=0)
        cases.fails("AsString", value, scientific=True)
        cases.fails("AsString", value, shortest=True)
    cases.fails("AsString", 1.5, scientific=True, shortest=True)
    for fill in ["x", "n", "%", "*", "1", "00"]:
        cases.fails("AsString", 1.5, fill=fill)
    for length in [2**31, -(2**31) - 1]:
        cases.fails("AsString", 1.5, width=length)
        cases.fails("AsString", 1.5, precision=length)


def record_numbers(cases: Cases) -> None:
    whole = [b"0", b"+1", b" 2 ", b"\t3\n", b"010", b"0" * 40 + b"4", b"16777217"]
    reals = [b"-0", b"1.", b".5", b"0.1", b"-2.5E-3", b"0." + b"3" * 60, b"0x10", b"-0x1.8p3"]
    reals += [b"1e39", b"-1e999", b"1e-40", b"1e-310", b"-1e-999", b"1.0000000596046447754"]
    reals += [b"inf", b"-INF", b"+Infinity", b"nan", b"-NaN", b"nan(1)"]
    malformed = [b"", b" ", b".", b"1e", b"1f", b"1 2", b"- 1", b"+-1", b"1\0", b"1,5", b"0x"]
    for dtype in oracle.kernel_dtypes("StringToNumber", "out_type"):
        cases.exact("StringToNumber", strings(*whole), out_type=dtype)
        refused = [*malformed, b"x" * 20000]
        if dtype in FLOAT_TYPES:
            cases.exact("StringToNumber", strings(*reals), out_type=dtype)
        else:
            limits = [int(limit) for limit in extremes(dtype)]
            cases.exact("StringToNumber", strings(*(b"%d" % n for n in limits)), out_type=dtype)
            refused += [b"%d" % (limits[0] - 1), b"%d" % (limits[-1] + 1)]
            refused += [b"1.0", b"1e3", b"0x10", b"inf"]
        for text in refused:
            cases.fails("StringToNumber", strings(b"1", text), out_type=dtype)
    for shape in SHAPES:
        cases.exact("StringToNumber", oracle.run("AsString", sample(F32, shape))[0])


def record_hashes(cases: Cases) -> None:
    # The hash takes another path at each of several lengths.
    lengths = [0, 1, 3, 4, 7, 8, 16, 17, 32, 33, 64, 65, 128, 129, 300]
    texts = strings(*(bytes(i * 37 % 256 for i in range(length)) for length in lengths))
    for buckets in [1, 10, 2**31, 2**63 - 1]:
        cases.exact("StringToHashBucketFast", texts, num_buckets=buckets)
    for shape in SHAPES:
        cases.exact("StringToHashBucketFast", ramp(STRING, shape), num_buckets=1000)
    for buckets in [0, -1]:
        cases.fails("StringToHashBucketFast", texts, num_buckets=buckets)


def record_raw(cases: Cases) -> None:
    for dtype in oracle.kernel_dtypes("DecodeRaw", "out_type"):
        rows = strings(*(row.tobytes() for row in sample(dtype, [2, 3])))
        for little_endian in [True, False]:
            cases.exact("DecodeRaw", rows, out_type=dtype, little_endian=little_endian)
        if dtype in FLOAT_TYPES + INTEGER_TYPES:
            cases.exact("DecodeRaw", array(extremes(dtype).tobytes(), STRING), out_type=dtype)
    for value in [strings(), ramp(STRING, [2, 0]), strings(b"", b""), array([[b"ab"], [b"cd"]])]:
        cases.exact("DecodeRaw", value, out_type=I16)
    for value in [strings(b"abc"), strings(b"ab", b"abcd"), strings(b"", b"ab")]:
        cases.fails("DecodeRaw", value, out_type=I16)
    cases.fails("DecodeRaw", strings(b"ab"), out_type=STRING)

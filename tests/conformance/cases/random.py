"""Random numbers: for given seeds they are TensorFlow's own."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

from oracle import run
from recorder import Cases
from values import F32, F64, FLOAT_TYPES, I32, I64, U32, U64, array, ramp

from cases.layout import SIZES

Check = Callable[..., Any]
PHILOX = 1
KEY = array([0x0123456789ABCDEF], U64)
# The first few counts carry into the high half.
COUNTER = array([2**64 - 2, 5], U64)


def record(cases: Cases) -> None:
    seeds = ({"seed": seed, "seed2": -3 * seed} for seed in itertools.count(1))
    stateful(cases, cases.exact, "RandomUniform", seeds)
    stateful(cases, cases.close, "RandomStandardNormal", seeds)
    stateful(cases, cases.close, "TruncatedNormal", seeds)
    stateful_integers(cases, seeds)
    shuffle(cases, seeds)
    seeded(cases)
    keyed(cases, cases.exact, "StatelessRandomUniformV2")
    keyed(cases, cases.close, "StatelessRandomNormalV2")
    keyed(cases, cases.close, "StatelessTruncatedNormalV2")
    keyed_integers(cases)
    full_integers(cases)


def stateful(cases: Cases, check: Check, op: str, seeds: Iterator[dict[str, int]]) -> None:
    for dtype in FLOAT_TYPES:
        seed = next(seeds)
        with cases.program():
            for dims in [[3, 3], [], [0], [2, 3]]:
                check(op, dims, dtype=dtype, **seed)
    check(op, array([201], I64), dtype=F32, seed=0, seed2=2**40 + 1)
    check(op, [61], dtype=F64, seed=-(2**63), seed2=0)
    cases.shaped(op, [2, 3], dtype=F32)
    for bad in [[-1], 3, [[3]]]:
        cases.fails(op, bad, dtype=F32)


def stateful_integers(cases: Cases, seeds: Iterator[dict[str, int]]) -> None:
    op = "RandomUniformInt"
    for dtype, limit in [(I32, 2**31), (I64, 2**63)]:
        seed = next(seeds)
        with cases.program():
            for low, high in [(0, 10), (-7, -2), (5, 6), (-limit, limit - 1)]:
                cases.exact(op, [7], array(low, dtype), high, **seed)
    cases.exact(op, array([2, 2], I64), 0, 9, **next(seeds))
    cases.exact(op, [0], 3, 3)
    cases.fails(op, [2], 3, 3)
    cases.fails(op, [2], [0], 3)


def shuffle(cases: Cases, seeds: Iterator[dict[str, int]]) -> None:
    for dtype in SIZES:
        cases.exact("RandomShuffle", ramp(dtype, [5, 2]), **next(seeds))
    seed = next(seeds)
    with cases.program():
        for dims in [[10], [], [1, 3], [4, 0], [5], [2], [40]]:
            cases.exact("RandomShuffle", ramp(I32, dims), **seed)
    cases.shaped("RandomShuffle", ramp(F32, [4, 2]))
    for dtype in SIZES:
        cases.exact("StatelessShuffle", ramp(dtype, [5, 2]), KEY, COUNTER, PHILOX)
    for dims in [[], [1, 3], [4, 0], [40]]:
        cases.exact("StatelessShuffle", ramp(I32, dims), KEY, COUNTER, PHILOX)
    cases.fails("StatelessShuffle", ramp(I32, [3]), KEY, COUNTER, 2)
    cases.fails("StatelessShuffle", ramp(I32, [3]), [1, 2], COUNTER, PHILOX)


def seeded(cases: Cases) -> None:
    for seed in [[0, 0], [-1, 2], array([2**40, -(2**50)], I64)]:
        cases.exact("StatelessRandomGetKeyCounter", seed)
        for dtype in FLOAT_TYPES:
            cases.exact("StatelessRandomUniform", [5], seed, dtype=dtype)
            cases.close("StatelessRandomNormal", [5], seed, dtype=dtype)
    for op in ["StatelessRandomUniform", "StatelessRandomNormal"]:
        cases.exact(op, array([2, 0], I64), [1, 2])
        cases.fails(op, [2], [1, 2, 3])
        cases.fails(op, [-2], [1, 2])
    cases.fails("StatelessRandomGetKeyCounter", [1])
    with cases.program():
        key, counter = cases.exact("StatelessRandomGetKeyCounter", [1, 2])
        cases.exact("StatelessRandomUniformV2", [5], key, counter, PHILOX)


def keyed(cases: Cases, check: Check, op: str) -> None:
    for dtype in FLOAT_TYPES:
        check(op, [3, 7], KEY, COUNTER, PHILOX, dtype=dtype)
    check(op, array([], I64), KEY, [1, 2, 3], 3)
    check(op, [0], KEY, COUNTER, PHILOX)
    cases.fails(op, [2], KEY, COUNTER, 2)
    cases.fails(op, [2], KEY, COUNTER, [PHILOX])
    cases.fails(op, [2], KEY, [COUNTER], PHILOX)
    cases.fails(op, [2], [1, 2], COUNTER, PHILOX)


def keyed_integers(cases: Cases) -> None:
    op = "StatelessRandomUniformIntV2"
    start = ([11], KEY, COUNTER, PHILOX)
    cases.exact(op, array([2, 2], I64), KEY, COUNTER, PHILOX, 0, 9)
    for signed, unsigned, half in [(I32, U32, 2**31), (I64, U64, 2**63)]:
        low, high = 7 - half, half // 3
        cases.exact(op, *start, array(-5, signed), 5)
        cases.exact(op, *start, array(low, signed), high)
        cases.fails(op, *start, array(high, signed), low)
        # TensorFlow's CPU kernel lacks the unsigned types. Theirs is the same range, shifted.
        [draws] = run(op, *start, array(low, signed), high)
        shifted = array([int(draw) + half for draw in draws], unsigned)
        cases.exact(op, *start, array(low + half, unsigned), high + half, answer=[shifted])


def full_integers(cases: Cases) -> None:
    op = "StatelessRandomUniformFullIntV2"
    for dtype in [I32, I64, U32, U64]:
        cases.exact(op, [3, 3], KEY, COUNTER, PHILOX, dtype=dtype)
        cases.shaped("NonDeterministicInts", [2, 3], dtype=dtype)
    for dims in [[], [2, 0]]:
        cases.exact(op, array(dims, I64), KEY, COUNTER, PHILOX)
        cases.shaped("NonDeterministicInts", array(dims, I64))
    cases.fails(op, [-1], KEY, COUNTER, PHILOX)
    cases.fails(op, [2], KEY, COUNTER, 2)
    cases.fails("NonDeterministicInts", [-1])
    with cases.program():
        [algorithm] = cases.exact("StatelessRandomGetAlg")
        cases.exact(op, [2], KEY, COUNTER, algorithm)

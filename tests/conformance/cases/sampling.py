"""The random ops that take parameters or a generator."""

import math
from itertools import count, product

from oracle import kernel_dtypes
from recorder import Cases
from values import F16, F32, F64, I32, I64, array, ramp, sample

from cases.random import COUNTER, KEY, PHILOX
from cases.variable import handle, variable

NAN, INF = math.nan, math.inf
SEED = [3, -4]


def record(cases: Cases) -> None:
    record_gamma(cases)
    record_binomial(cases)
    record_multinomial(cases)
    record_generators(cases)


def record_gamma(cases: Cases) -> None:
    op = "StatelessRandomGammaV3"
    start = (KEY, COUNTER, PHILOX)
    for dtype in kernel_dtypes(op, "dtype"):
        cases.close(op, [7, 2, 3], *start, array([[0.25, 0.75, 1], [1.125, 5, 1000]], dtype))
        cases.close(op, [3, 6], *start, array([0, -0.0, INF, NAN, -1, -INF], dtype))
    # Enough samples for every kind of rejection.
    cases.close(op, array([300, 2], I64), *start, array([0.0625, 1.0625], F32))
    for dims, parameters in [([], []), ([4], []), ([3], [3]), ([0, 2], [2]), ([0], [2])]:
        cases.close(op, dims, *start, ramp(F32, parameters, 2))
    for dims, parameters in [([2], [3]), ([2], [1]), ([2], [1, 2]), ([2], [0]), ([-1], [])]:
        cases.fails(op, dims, *start, ramp(F32, parameters))
    cases.fails(op, [2], KEY, COUNTER, 2, 1.5)
    cases.fails(op, [2], [1, 2], COUNTER, PHILOX, 1.5)


def record_binomial(cases: Cases) -> None:
    op = "StatelessRandomBinomial"
    counts, chances = [[1], [7.5], [20], [45], [2000]], [0.0625, 0.25, 0.5, 0.75, 0.99]
    for given, drawn in product(kernel_dtypes(op), kernel_dtypes(op, "dtype")):
        cases.exact(op, [2, 5, 5], SEED, array(counts, given), chances, dtype=drawn)
    # Enough samples for every kind of rejection, and counts beyond 32 bits.
    cases.exact(op, [500, 3], array([2**40, 1], I64), [21, 100, 30.5], 0.48, T=F32, dtype=I32)
    cases.exact(op, [9, 2], SEED, array([1e12, 1e15], F64), [0.3, 1e-15])
    for given in [F16, F32, F64]:  # Whether the mean reaches 10 depends on its rounding.
        cases.exact(op, [9, 4], SEED, array([100, 30, 70, 110], given), [0.1, 1 / 3, 1 / 7, 1 / 11])
    for drawn in [F32, I32, I64]:
        # For a chance of NaN, TensorFlow leaves an integer uninitialised.
        odd_chances = [NAN if drawn == F32 else -1, -INF, -0.0, 0, 1, 2, INF]
        cases.exact(op, [3, 7], SEED, array([[-1], [0], [5]], F32), odd_chances, dtype=drawn)
    cases.exact(op, [2, 2], SEED, array([[INF], [NAN]], F32), [0, 1], dtype=F32)
    cases.shaped(op, [9, 2], SEED, array(INF, F32), [0.25, 0.75], dtype=F32)
    for dims, parameters in [([], []), ([4], []), ([0, 2], [2]), ([2, 0], [0])]:
        cases.exact(op, dims, SEED, ramp(F32, parameters, 30), 0.5)
    for dims, parameters in [([3], [2]), ([0], [2]), ([], [2]), ([2], [3]), ([-1, 2], [2])]:
        cases.fails(op, dims, SEED, ramp(F32, parameters), [0.5, 0.5])
    cases.fails(op, [2], [1], array(5, F32), 0.5)


def record_multinomial(cases: Cases) -> None:
    stateless, stateful = "StatelessMultinomial", "Multinomial"
    seeds = ({"seed": seed, "seed2": 7} for seed in count(1))
    for given, drawn in product(kernel_dtypes(stateful), [I32, I64]):
        logits = sample(given, [3, 6], -1, 1)
        cases.exact(stateless, logits, 5, SEED, output_dtype=drawn)
        cases.exact(stateful, logits, 5, output_dtype=drawn, **next(seeds))
    for classes in [1, 2, 7, 8, 9, 300]:
        cases.exact(stateless, sample(F32, [2, classes], -1, 1), 40, array([2**40, 1], I64))
    hard = [[1000, 1001, 999], [-1000, 0, -0.0], [-INF, 0, 1], [0, NAN, 1], [0, 1, INF]]
    cases.exact(stateless, array([*hard, [-INF] * 3, [NAN, INF, -INF]], F32), 9, SEED)
    seed = next(seeds)
    with cases.program():
        for rows, samples in [(2, 3), (0, 2), (2, 0), (3, 4), (1, 9), (2, 3)]:
            cases.exact(stateful, sample(F32, [rows, 9], -1, 1), samples, **seed)
    cases.shaped(stateful, sample(F32, [2, 3]), 4)
    cases.exact(stateless, ramp(F32, [0, 3]), 2, SEED)
    for dims, number in [([3], 1), ([1, 2, 3], 1), ([2, 0], 0), ([2, 3], -1), ([2, 3], [1])]:
        cases.fails(stateless, ramp(F32, dims), number, SEED)
        cases.fails(stateful, ramp(F32, dims), number)
    cases.fails(stateless, ramp(F32, [2, 3]), 1, [1, 2, 3])


def record_generators(cases: Cases) -> None:
    skip, binomial = "RngReadAndSkip", "StatefulRandomBinomial"
    with cases.program():  # The counter carries, and an earlier read does not change.
        generator = variable(cases, array([-2, 2**63 - 1, -7], I64))
        [before] = cases.exact("ReadVariableOp", generator, dtype=I64)
        for algorithm, samples in [(PHILOX, 1), (3, 0), (PHILOX, 2**55), (PHILOX, 2**64 - 1)]:
            cases.exact(skip, generator, algorithm, samples)
        cases.exact("ReadVariableOp", generator, dtype=I64)
        cases.exact("Identity", before)

    # TensorFlow's binomial loses its step if the state's buffer is shared, so a skip comes first.
    for given, drawn in zip(
        [F16, F32, F64, F32, F64], kernel_dtypes(binomial, "dtype"), strict=True
    ):
        with cases.program():
            generator = variable(cases, array([-300, 2, 3], I64))
            for dims, parameters in [([5, 2], [2]), ([], []), ([0, 3], [3]), ([2, 0], [0])]:
                cases.exact(skip, generator, PHILOX, 0)
                counts = ramp(given, parameters, 39)
                cases.exact(binomial, generator, PHILOX, dims, counts, 0.25, dtype=drawn)
            cases.exact(skip, generator, PHILOX, 0)

    draw = ([2], array(5, F32), 0.5)
    for state in [ramp(I64, [2]), ramp(I64, [1, 3]), ramp(I32, [3]), None]:
        with cases.program():
            generator = handle(cases, "unset", I64) if state is None else variable(cases, state)
            cases.fails(skip, generator, PHILOX, 1)
            cases.fails(binomial, generator, PHILOX, *draw)
    with cases.program():  # A failed op does not move the generator.
        generator = variable(cases, ramp(I64, [3]))
        for bad in [2, 7, [PHILOX]]:
            cases.fails(skip, generator, bad, 1)
            cases.fails(binomial, generator, bad, *draw)
        cases.fails(skip, generator, PHILOX, [1])
        cases.fails(binomial, generator, PHILOX, [2], ramp(F32, [3]), 0.5)
        cases.exact(skip, generator, PHILOX, 0)

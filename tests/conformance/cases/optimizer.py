"""Optimiser steps."""

import math
from itertools import product
from typing import Any

from oracle import Output, kernel_dtypes, op_def_of
from recorder import Cases
from values import F32, DType, array, ramp, sample

from cases.variable import read, variable

# For each optimiser: how many variables it takes, and its other inputs; None is the gradient.
OPTIMISERS: dict[str, tuple[int, list[float | None]]] = {
    "ResourceApplyGradientDescent": (1, [0.25, None]),
    "ResourceApplyMomentum": (2, [0.25, None, 0.75]),
    "ResourceApplyKerasMomentum": (2, [0.25, None, 0.75]),
    "ResourceApplyAdam": (3, [0.5, 0.875, 0.25, 0.75, 0.9375, 0.125, None]),
    "ResourceApplyAdagradV2": (2, [0.25, 0.125, None]),
    "ResourceApplyRMSProp": (3, [0.25, 0.875, 0.75, 0.125, None]),
}


def step(
    cases: Cases, op: str, variables: list[Output], gradient: Any, dtype: DType, **attrs: Any
) -> None:
    inputs = [gradient if value is None else value for value in OPTIMISERS[op][1]]
    cases.exact(op, *variables, *inputs, T=dtype, **attrs)
    for v in variables:
        cases.summed("ReadVariableOp", v, dtype=dtype)


def record(cases: Cases) -> None:
    for op, (count, others) in OPTIMISERS.items():
        switches = {attr.name for attr in op_def_of(op).attr} & {"use_nesterov", "update_slots"}
        modes = [{name: value} for name in switches for value in [False, True]] or [{}]
        for dtype, attrs in product(kernel_dtypes(op), modes):
            with cases.program():
                state = [variable(cases, sample(dtype, [5], 1, 3, seed)) for seed in range(count)]
                for seed in range(2):
                    step(cases, op, state, sample(dtype, [5], -2, 2, seed), dtype, **attrs)

        for shape in [[], [2, 1, 2]]:
            with cases.program():
                state = [variable(cases, ramp(F32, shape)) for _ in range(count)]
                step(cases, op, state, ramp(F32, shape, 2), F32)

        with cases.program():
            state = [variable(cases, array([0] * 5, F32)) for _ in range(count)]
            step(cases, op, state, array([math.nan, math.inf, -math.inf, -0.0, 1], F32), F32)

        with cases.program():  # The gradient is a variable's own buffer; then all share it.
            state = [variable(cases, ramp(F32, [4], seed + 1)) for seed in range(count)]
            gradient = read(cases, state[0])
            step(cases, op, state, gradient, F32)
            for v in state:
                cases.exact("AssignVariableOp", v, gradient)
            step(cases, op, state, gradient, F32)
            cases.exact("Identity", gradient)

        with cases.program():  # One variable in every place.
            step(cases, op, [variable(cases, ramp(F32, [4]))] * count, ramp(F32, [4], 3), F32)

        with cases.program():
            step(cases, op, [variable(cases, ramp(F32, [0]))] * count, ramp(F32, [0]), F32)

        with cases.program():  # A failed step changes nothing.
            state = [variable(cases, ramp(F32, [2])) for _ in range(count)]
            good = [ramp(F32, [2]) if value is None else value for value in others]
            for place in range(len(good)):
                cases.fails(op, *state, *good[:place], ramp(F32, [3]), *good[place + 1 :])
            cases.fails(op, *state[:-1], variable(cases, ramp(F32, [3])), *good)
            for v in state:
                read(cases, v)

"""Changes to the sizes and ranks in a program, made so that its inputs mostly still fit."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from values import Array

from tests.fuzz.dice import MOST_ELEMENTS, Dice
from tests.fuzz.program import Match, Program, Step
from tests.fuzz.signatures import arg_name, attr_def, steers
from tests.fuzz.variations import Draft

_HOLDS_SIZES = re.compile(r"shape|size|dims$|length|^num_|depth")
# The work of a product or a decomposition grows faster than its operands.
_MOST_SUMMED_ELEMENTS = 40_000


def holds_sizes(op: str, position: int, value: Array) -> bool:
    is_small = value.ndim <= 1 and value.size <= 8
    return (
        is_small
        and steers(op, position, value)
        and bool(_HOLDS_SIZES.search(arg_name(op, position)))
    )


def _is_about_axes(op: str, position: int, value: Array) -> bool:
    """Its own length is a rank, rather than one of the sizes."""
    return steers(op, position, value) and not re.search(
        r"ind(ices|ex)|ids|labels|targets|lengths|^arr$",
        arg_name(op, position).replace("reduction_ind", ""),
    )


def resized(program: Program, old: int, kept: range, is_chosen: Callable[[int], bool]) -> Program:
    """Every axis of size `old` gets the elements at `kept`, which wraps round. `is_chosen` picks
    among them by their place, counted from -1 for the last."""

    def dims(sizes: list[int]) -> list[int]:
        return [
            len(kept) if size == old and is_chosen(axis - len(sizes)) else size
            for axis, size in enumerate(sizes)
        ]

    def resized_step(step: Step) -> Step:
        def resized_input(position: int, value: Array) -> Array:
            if holds_sizes(step.op, position, value):
                sizes = np.array(dims(value.ravel().tolist()), object) % 2**64
                return np.asarray(sizes.astype(np.uint64).astype(value.dtype).reshape(value.shape))
            if _is_about_axes(step.op, position, value):
                return value
            for axis, size in enumerate(dims(list(value.shape))):
                if size != value.shape[axis]:
                    value = value.take(np.arange(kept.start, kept.stop) % old, axis)
            return value

        shapes: dict[str, Any] = {}
        for name, value in step.attrs.items():
            if attr_def(step.op, name).type == "shape":
                shapes[name] = value and dims(value)
            elif attr_def(step.op, name).type == "list(shape)":
                shapes[name] = [shape and dims(shape) for shape in value]
        return step.with_arrays(resized_input).with_attrs(**shapes)

    return [resized_step(step) for step in program]


def shapes_in(step: Step) -> list[list[int]]:
    return [
        value.ravel().tolist() if holds_sizes(step.op, position, value) else list(value.shape)
        for position, value in step.inputs()
        if isinstance(value, np.ndarray)
        and (holds_sizes(step.op, position, value) or not _is_about_axes(step.op, position, value))
    ]


def _budget(program: Program) -> int:
    is_summed = any(step.match == Match.SUMMED for step in program)
    return (_MOST_SUMMED_ELEMENTS if is_summed else MOST_ELEMENTS) // len(program)


def vary_size(draft: Draft) -> None:
    dice = draft.dice
    shapes = [shape for step in draft.program for shape in shapes_in(step)]
    axes = [(axis - len(s), size) for s in shapes for axis, size in enumerate(s) if size > 0]
    if not axes:
        return
    place, old = dice.choice(axes)
    everywhere = dice.chance(0.3 if old == 1 else 0.8)
    most = 40 if draft.may_loop() else MOST_ELEMENTS
    # Axes in different places may broadcast against each other.
    if everywhere:
        most = min(most, int(most ** (1 / len({at for at, size in axes if size == old}))) + 8)
    for shape in shapes:
        if old in shape:
            rest = math.prod(max(size, 1) for size in shape) // old ** shape.count(old)
            rest *= 1 if everywhere else old ** (shape.count(old) - 1)
            room = _budget(draft.program) / rest
            most = min(most, int(room ** (1 / shape.count(old))))
    kept = range(dice.size(most))
    draft.program = resized(draft.program, old, kept, lambda axis: everywhere or axis == place)


def _coordinates(dice: Dice, indices: Any, sizes: Any) -> Any:
    if isinstance(indices, list) and isinstance(sizes, list) and len(indices) == len(sizes):
        return [_coordinates(dice, *pair) for pair in zip(indices, sizes, strict=True)]
    if not isinstance(indices, np.ndarray) or not isinstance(sizes, np.ndarray):
        return indices
    if indices.ndim != 2 or sizes.shape != indices.shape[1:] or not sizes.size or sizes.min() < 1:
        return indices
    places = math.prod(sizes.tolist())
    if not 0 < len(indices) <= places < 2**62:
        return indices
    chosen = sorted(dice.sample(range(places), len(indices)))
    return np.stack(np.unravel_index(chosen, sizes.tolist()), -1).astype(indices.dtype)


def vary_sparsity(draft: Draft) -> None:
    """Gives each sparse tensor other indices, which are distinct, in order and within its shape."""

    def varied(step: Step) -> Step:
        args = list(step.args)
        names = [arg_name(step.op, position) for position in range(len(args))]
        for at, name in enumerate(names):
            sizes = next((args[i] for i in range(at, len(args)) if "shape" in names[i]), None)
            if "Sparse" in step.op and name.endswith("indices"):
                args[at] = _coordinates(draft.dice, args[at], sizes)
        return replace(step, args=args)

    draft.program = [varied(step) for step in draft.program]


def vary_rank(draft: Draft) -> None:
    """Gives the inputs of one rank another axis, or takes one away. Sometimes just one input."""
    dice = draft.dice
    arrays = draft.step.arrays()
    if not arrays:
        return
    chosen = dice.choice(arrays)
    alone = dice.chance(0.25)
    axis = dice.choice([0, 0, dice.randint(0, chosen.ndim)])
    size = dice.randint(1, 3)
    grows = axis == chosen.ndim or dice.chance(0.7)

    def varied(step: Step) -> Step:
        def varied_input(position: int, value: Array) -> Array:
            is_alike = value.ndim == chosen.ndim and not steers(step.op, position, value)
            if value is not chosen and (alone or not is_alike):
                return value
            if grows:
                return np.repeat(np.expand_dims(value, axis), size, axis)
            return np.asarray(value.take(0, axis), value.dtype) if value.shape[axis] else value

        return step.with_arrays(varied_input)

    draft.program = [varied(step) for step in draft.program]

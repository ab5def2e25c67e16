"""Changes to a program's elements, types, attributes and lists."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from values import ALL_TYPES, C64, C128, F32, F64, INTEGER_TYPES, STRING, Array, DType

from tests.fuzz.corpus import Corpus
from tests.fuzz.dice import Dice, convert, is_inexact
from tests.fuzz.program import DTYPES, Match, Program, Step
from tests.fuzz.signatures import kernel_dtypes, op_def, steers

_PARTNERS = {F32: C64, F64: C128, C64: F32, C128: F64}
# These only name or describe something.
_NAMES = {
    "output_shapes",
    "container",
    "shared_name",
    "debug_name",
    "metadata",
    "config",
    "config_proto",
}


@dataclass
class Draft:
    """A program that is being varied. Changes to a single step go to the one at `focus`."""

    program: Program
    focus: int
    dice: Dice
    corpus: Corpus

    @property
    def step(self) -> Step:
        return self.program[self.focus]

    @step.setter
    def step(self, step: Step) -> None:
        self.program = [*self.program[: self.focus], step, *self.program[self.focus + 1 :]]

    def may_loop(self) -> bool:
        """Then a huge count is a fair way to make it run for ever."""
        return any(step.functions() or "Dataset" in step.op for step in self.program)


def with_dtypes(program: Program, change: dict[DType, DType], indices: bool = False) -> Program:
    """Changes type attributes, and either the data or the inputs that steer."""

    def changed(value: Any) -> Any:
        if isinstance(value, list):
            return [changed(item) for item in value]
        if isinstance(value, np.ndarray):
            return convert(value, changed(value.dtype))
        return change.get(value, value) if isinstance(value, np.dtype) else value

    def changed_step(step: Step) -> Step:
        def changed_input(position: int, value: Array) -> Array:
            fixed = op_def(step.op).input_arg[position].type
            stays = fixed or steers(step.op, position, value) != indices
            return value if stays else changed(value)

        attrs = {name: changed(value) for name, value in step.attrs.items()}
        return step.with_arrays(changed_input).with_attrs(**attrs)

    return [changed_step(step) for step in program]


def vary_dtype(draft: Draft) -> None:
    step, dice, signature = draft.step, draft.dice, op_def(draft.step.op)
    attrs = [attr for attr in signature.attr if attr.type == "type"]
    if not attrs or any(step.functions() for step in draft.program):
        return
    attr = dice.choice(attrs)
    new = dice.choice((dice.chance(0.97) and kernel_dtypes(step.op, attr.name)) or ALL_TYPES)
    positions = [i for i, arg in enumerate(signature.input_arg) if arg.type_attr == attr.name]
    bound = [(i, x) for i, x in step.inputs() if i in positions and isinstance(x, np.ndarray)]
    old = bound[0][1].dtype if bound else step.attrs.get(attr.name)
    is_index = bool(bound) and steers(step.op, *bound[0])
    if len(draft.program) > 1 and old is not None and not is_index:
        draft.program = with_dtypes(draft.program, {old: new})
        return
    step = step.with_arrays(lambda i, x: convert(x, new) if i in positions else x)
    if attr.name in step.attrs or not positions:
        step = step.with_attrs(**{attr.name: new})
    draft.step = step
    # The real and the complex side of an op have one precision.
    if old in _PARTNERS and new in _PARTNERS and (old.kind == new.kind):
        defaults = {a.name: DTYPES.get(a.default_value.type) for a in attrs}
        for name, default in defaults.items():
            is_inferred = any(arg.type_attr == name for arg in signature.input_arg)
            if default == _PARTNERS[old] and not is_inferred and name not in step.attrs:
                step = step.with_attrs(**{name: default})
        [draft.step] = with_dtypes([step], {_PARTNERS[old]: _PARTNERS[new]})


def _damaged(dice: Dice, text: bytes) -> bytes:
    at = dice.randint(0, len(text))
    return text[:at] + dice.choice([b"", dice.randbytes(1) + text[at + 1 :], text[at + 1 :]])


def _fresh(draft: Draft, value: Array) -> Array:
    dice = draft.dice
    tame = any(step.match == Match.SUMMED for step in draft.program)
    if is_inexact(value.dtype) and value.size > 256:  # It has grown by repeating itself.
        return dice.elements(value.dtype, value.shape, tame)
    if value.size == 0 or dice.chance(0.9 if value.ndim == 0 and len(draft.step.args) > 2 else 0.1):
        return value
    if value.dtype == STRING and dice.chance(0.7):
        texts = [_damaged(dice, x) if dice.chance(0.2) else x for x in value.flat]
        return np.array(texts, STRING).reshape(value.shape)
    if value.dtype in INTEGER_TYPES and draft.may_loop():
        return dice.integers(0, 6, value.shape, value.dtype)
    if dice.chance(0.15):
        return dice.picks(value, value.shape)
    if is_inexact(value.dtype) and dice.chance(0.2):
        # This keeps signs, order, symmetry and definiteness.
        return np.asarray(value * dice.uniform(0.5, 1.5)).astype(value.dtype)
    return dice.elements(value.dtype, value.shape, tame)


def vary_data(draft: Draft) -> None:
    """Steps that had the same data in the same place still do."""
    made: dict[object, Array] = {}

    def varied(step: Step) -> Step:
        places = itertools.count()

        def varied_input(position: int, value: Array) -> Array:
            if steers(step.op, position, value):
                return value
            content = tuple(value.flat) if value.dtype == STRING else value.tobytes()
            key = next(places), value.dtype, value.shape, content
            if key not in made:
                made[key] = _fresh(draft, value)
            return made[key]

        return step.with_arrays(varied_input)

    draft.program = [varied(step) for step in draft.program]


def _nearby(draft: Draft, number: int, limit: int) -> int:
    dice = draft.dice
    if dice.chance(0.06) and not draft.may_loop():
        return dice.choice([limit - 1, -limit, limit // 2])
    return dice.choice([number + 1, number + 1, number - 1, 2 * number, dice.randint(-3, 6)])


def vary_integers(draft: Draft) -> None:
    """Changes one input that steers the op: one element, or all within their range."""
    step, dice = draft.step, draft.dice
    found = [
        x
        for i, x in step.inputs()
        if isinstance(x, np.ndarray) and x.size and steers(step.op, i, x)
    ]
    if not found:
        return
    old = dice.choice(found)
    if old.size > 2 and dice.chance(0.5):
        new = dice.picks(old, old.shape)
        if old.ndim == 1 and (old[:-1] <= old[1:]).all():
            new.sort()
    else:
        new, at = old.copy(), dice.randrange(old.size)
        number = _nearby(draft, int(old.flat[at]), 1 << (8 * old.itemsize - 1))
        new.flat[at] = np.array(number % 2**64, np.uint64).astype(old.dtype)
    draft.step = step.with_arrays(lambda _, x: new if x is old else x)


def _other_value(draft: Draft, attr: Any) -> Any:
    step, dice = draft.step, draft.dice
    seen = draft.corpus.attr_values.get((step.op, attr.name))
    old = step.attrs.get(attr.name)
    if attr.type == "bool":
        return not (attr.default_value.b if old is None else old)
    if attr.allowed_values.list.s and attr.type == "string":
        return dice.choice(attr.allowed_values.list.s).decode()
    if seen and dice.chance(0.4):
        return dice.choice(seen)
    if attr.type == "int":
        counts_outputs = any(arg.number_attr == attr.name for arg in op_def(step.op).output_arg)
        number = attr.default_value.i if old is None else old
        return max(min(_nearby(draft, number, 8 if counts_outputs else 2**31), 2**63 - 1), -(2**63))
    if attr.type == "float":
        return dice.choice([0.0, 0.5, 1.0, 2.0, -0.25, 1e-3, dice.randint(1, 63) / 64])
    if attr.type == "list(int)" and (numbers := list(old or attr.default_value.list.i)):
        at = dice.randrange(len(numbers))
        numbers[at] = max(min(_nearby(draft, numbers[at], 2**31), 2**63 - 1), -(2**63))
        return numbers
    return dice.choice(seen) if seen else None


def vary_attr(draft: Draft) -> None:
    signature = op_def(draft.step.op)
    lengths = {arg.number_attr for arg in signature.input_arg}
    attrs = [
        attr
        for attr in signature.attr
        if not any(kind in attr.type for kind in ["type", "func", "tensor"])
        and attr.name not in lengths | _NAMES
    ]
    if attrs:
        attr = draft.dice.choice(attrs)
        if (value := _other_value(draft, attr)) is not None:
            draft.step = draft.step.with_attrs(**{attr.name: value})


def vary_list_length(draft: Draft) -> None:
    """Lists that have one length keep it."""
    step, dice, args = draft.step, draft.dice, op_def(draft.step.op).input_arg
    lists = [
        (arg.number_attr, x) for arg, x in zip(args, step.args, strict=True) if arg.number_attr
    ]
    if not lists:
        return
    name, chosen = dice.choice(lists)
    if name in step.attrs or not isinstance(chosen, list) or not chosen:
        return
    picks = dice.choices(range(len(chosen)), k=dice.choice([1, 2, 3, 4, 9, 17]))
    varied = [
        [x[pick % len(x)] for pick in picks]
        if arg.number_attr == name and isinstance(x, list) and x
        else x
        for arg, x in zip(args, step.args, strict=True)
    ]
    draft.step = replace(step, args=varied)

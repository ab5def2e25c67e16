"""Writes a program as Python for a file in conformance/cases."""

import math
from typing import Any

import numpy as np
import values
from google.protobuf import text_format  # type: ignore
from oracle import Function

from tests.fuzz.program import Code, Outcome, Program, Ref

_DTYPE_NAMES = {dtype: name for name, dtype in vars(values).items() if isinstance(dtype, np.dtype)}


def _array(array: values.Array) -> str:
    dtype = _DTYPE_NAMES[array.dtype]
    if array.size == 0:
        return f"ramp({dtype}, {list(array.shape)})"
    exact = array.astype(values.F64) if array.dtype in values.FLOAT_TYPES else array
    return f"array({_text(exact.tolist())}, {dtype})"


def _function(function: Function) -> str:
    names = sorted(function.definitions, key=lambda name: name != function.name)
    texts = (text_format.MessageToString(function.definitions[n], as_one_line=True) for n in names)
    return f"Function.parse({', '.join(map(repr, texts))})"


def _text(value: Any) -> str:
    match value:
        case list():
            return f"[{', '.join(map(_text, value))}]"
        case Ref():
            return f"step{value.step}[{value.output}]"
        case np.ndarray():
            return _array(value)
        case np.dtype():
            return _DTYPE_NAMES[value]
        case Function():
            return _function(value)
        case complex():
            return f"complex({_text(value.real)}, {_text(value.imag)})"
        case float() if not math.isfinite(value):
            return repr(value).replace("inf", "math.inf").replace("nan", "math.nan")
        case _:
            return repr(value)


def case_text(program: Program, theirs: list[Outcome] | None) -> str:
    """Steps whose inputs TensorFlow did not produce are left out."""
    lines = []
    for index, step in enumerate(program):
        code = (
            theirs[index].code
            if theirs
            else Code.INVALID_ARGUMENT
            if index == len(program) - 1
            else Code.OK
        )
        if code == Code.CANCELLED:
            continue
        attrs = step.attrs | (
            {"opaque": list(step.opaque)} if step.opaque and code == Code.OK else {}
        )
        words = [
            f'"{step.op}"',
            *map(_text, step.args),
            *(f"{k}={_text(v)}" for k, v in attrs.items()),
        ]
        call = (
            f"cases.{step.match.name.lower() if code == Code.OK else 'fails'}({', '.join(words)})"
        )
        lines.append(
            f"step{index} = {call}" if index < len(program) - 1 and code == Code.OK else call
        )
    return lines[0] if len(lines) == 1 else "\n    ".join(["with cases.program():", *lines])

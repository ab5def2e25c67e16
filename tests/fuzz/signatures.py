"""What TensorFlow's registries say about an op."""

import functools
import itertools
from typing import Any

import oracle
from values import DTYPE_NUMBERS, I8, I32, I64, INTEGER_TYPES, U64, Array, DType

from tests.fuzz.program import DTYPES, Program

op_def = functools.cache(oracle.op_def_of)


def attr_def(op: str, name: str) -> Any:
    return next(attr for attr in op_def(op).attr if attr.name == name)


def arg_name(op: str, position: int) -> str:
    return str(op_def(op).input_arg[position].name)


def type_combinations(signature: Any, kernel_list: Any) -> list[dict[str, set[DType]]]:
    """For each CPU kernel, the values that it takes for each type attribute."""
    declared = {
        attr.name: set(attr.allowed_values.list.type or DTYPES) & set(DTYPES)
        for attr in signature.attr
        if attr.type == "type"
    }
    combinations = []
    for kernel in kernel_list:
        if kernel.device_type == "CPU":
            allowed = dict(declared)
            for constraint in kernel.constraint:
                if constraint.name in allowed:
                    allowed[constraint.name] = allowed[constraint.name] & set(
                        constraint.allowed_values.list.type
                    )
            if all(allowed.values()):
                combinations.append({k: {DTYPES[n] for n in v} for k, v in allowed.items()})
    return combinations


@functools.cache
def cpu_kernels(op: str) -> list[dict[str, set[DType]]]:
    return type_combinations(op_def(op), oracle.cpu_kernels(op))


@functools.cache
def kernel_dtypes(op: str, attr: str = "T") -> list[DType]:
    """Those that an array can have."""
    found = set(itertools.chain.from_iterable(kernel[attr] for kernel in cpu_kernels(op)))
    return [dtype for dtype in DTYPE_NUMBERS if dtype in found and dtype.names is None]


@functools.cache
def _takes_only_indices(op: str, position: int) -> bool:
    arg = op_def(op).input_arg[position]
    if arg.type_list_attr:
        return False
    if not arg.type_attr:
        return DTYPES.get(arg.type) in (I32, I64)
    allowed = {DTYPES.get(n) for n in attr_def(op, arg.type_attr).allowed_values.list.type}
    is_bits = arg.type_attr == "T" and {I8, U64} <= allowed
    return bool(allowed) and allowed <= set(INTEGER_TYPES) and not is_bits


def steers(op: str, position: int, value: Array) -> bool:
    """Whether an input is a shape, an axis, an index or the like, rather than data."""
    return value.dtype in INTEGER_TYPES and _takes_only_indices(op, position)


def has_state(program: Program) -> bool:
    """Whether it could leave something in its context that a later program would see."""
    return any(op_def(step.op).is_stateful or step.functions() for step in program)

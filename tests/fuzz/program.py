"""A case as data: some calls of ops, and how each went."""

import enum
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from oracle import functions_in
from values import DTYPE_NUMBERS, Array, DType

DTYPES = {number: dtype for dtype, number in DTYPE_NUMBERS.items()}
# Of a larger result only the shape is fetched.
MOST_ELEMENTS_FETCHED = 1 << 21

Code = enum.IntEnum(
    "Code",
    "OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS "
    "PERMISSION_DENIED RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED "
    "INTERNAL UNAVAILABLE DATA_LOSS UNAUTHENTICATED",
    start=0,
)


class Match(enum.IntEnum):
    """The methods of recorder.Cases, from the strictest."""

    EXACT = 0
    CLOSE = 1
    SUMMED = 2
    SHAPED = 3


@dataclass(frozen=True)
class Ref:
    """An output of an earlier step."""

    step: int
    output: int


Input = Array | Ref


@dataclass(frozen=True)
class Step:
    """Arguments and attributes are as recorder.Cases takes them."""

    op: str
    args: Sequence[Input | list[Input]]
    attrs: dict[str, Any] = field(default_factory=dict)
    match: Match = Match.EXACT
    opaque: Sequence[int] = ()

    def inputs(self) -> Iterator[tuple[int, Input]]:
        """Each with the position of its argument."""
        for position, arg in enumerate(self.args):
            for value in arg if isinstance(arg, list) else [arg]:
                yield position, value

    def arrays(self) -> list[Array]:
        return [value for _, value in self.inputs() if not isinstance(value, Ref)]

    def with_arrays(self, change: Callable[[int, Array], Array]) -> "Step":
        """`change` takes an argument's position and one of its arrays."""

        def changed(position: int, arg: Any) -> Any:
            if isinstance(arg, list):
                return [changed(position, value) for value in arg]
            return arg if isinstance(arg, Ref) else change(position, arg)

        return replace(self, args=[changed(*numbered) for numbered in enumerate(self.args)])

    def with_attrs(self, **attrs: Any) -> "Step":
        return replace(self, attrs=self.attrs | attrs)

    def functions(self) -> dict[str, Any]:
        """The FunctionDefs that it may call, by name."""
        return functions_in(self.attrs)

    def function_ops(self) -> set[str]:
        return {node.op for body in self.functions().values() for node in body.node_def}


Program = list[Step]


@dataclass(frozen=True)
class Result:
    dtype: DType
    shape: tuple[int, ...]
    value: Array | None  # None for a resource, a variant or a very large tensor.


@dataclass(frozen=True)
class Outcome:
    code: Code
    message: str = ""
    results: Sequence[Result] = ()


SKIPPED = Outcome(Code.CANCELLED, "an earlier step did not give this one's input")


def resolve(step: Step, earlier: Sequence[Sequence[Any]]) -> list[Any] | None:
    """A step's arguments with the outputs that they refer to, or None if one is missing."""
    refs = [value for _, value in step.inputs() if isinstance(value, Ref)]
    if any(ref.output >= len(earlier[ref.step]) for ref in refs):
        return None

    def resolved(arg: Any) -> Any:
        if isinstance(arg, list):
            return [resolved(value) for value in arg]
        return earlier[arg.step][arg.output] if isinstance(arg, Ref) else arg

    return [resolved(arg) for arg in step.args]

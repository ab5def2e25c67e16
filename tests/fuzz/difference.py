"""Where eagerd and TensorFlow disagree about a program."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from values import Array

from tests.fuzz.compare import differing, largest_magnitude
from tests.fuzz.program import SKIPPED, Code, Match, Outcome, Program, Ref, Step
from tests.fuzz.signatures import attr_def


@dataclass(frozen=True)
class Difference:
    program: Program
    index: int
    inputs: list[Any]  # Flattened: TensorFlow's arrays, or None for what has no value.
    input_scale: float
    earlier: list[Outcome]  # TensorFlow's, of the steps before.
    theirs: Outcome
    ours: Outcome
    output: int | None = None  # None if the statuses differ.
    wrong: Array | None = None  # A mask of that output. None if the types or shapes differ.

    @property
    def step(self) -> Step:
        return self.program[self.index]

    @property
    def kind(self) -> str:
        if self.output is None:
            message = (self.ours.message or self.theirs.message).removeprefix(f"{self.step.op}: ")
            cause = re.sub(r"\[.*?\]|-?\b\d+", "_", message.partition("\n")[0])[:60]
            return f"{self.ours.code.name} for {self.theirs.code.name} ({cause})"
        return "shape" if self.wrong is None else "values"

    @property
    def expected(self) -> Any:
        return self.theirs.results[self.output or 0].value

    @property
    def actual(self) -> Any:
        return self.ours.results[self.output or 0].value

    def attr(self, name: str) -> Any:
        """Its value or its default, if that is a number, a string or a list of integers."""
        default = attr_def(self.step.op, name).default_value
        value = getattr(default, default.WhichOneof("value") or "i")
        if default.HasField("list"):
            value = list(value.i)
        return self.step.attrs.get(name, value.decode() if isinstance(value, bytes) else value)

    def __str__(self) -> str:
        if self.output is None:
            said = (f"{o.code.name} {o.message[:300]}".strip() for o in (self.ours, self.theirs))
            return "eagerd says {}\nTensorFlow says {}".format(*said)
        if self.wrong is None:
            types = ([(str(r.dtype), r.shape) for r in o.results] for o in (self.ours, self.theirs))
            return "the outputs are {}, but TensorFlow's are {}".format(*types)
        at = tuple(map(int, np.argwhere(self.wrong)[0]))
        return (
            f"{self.wrong.sum()} of output {self.output}'s {self.wrong.size} elements differ: "
            f"{list(at)} is {self.actual[at]!r}, but TensorFlow's is {self.expected[at]!r}"
        )


def differences(
    program: Program, theirs: list[Outcome], ours: list[Outcome]
) -> Iterator[Difference]:
    """In the order of the steps and their outputs."""
    scale = 0.0
    for index, (step, expected, actual) in enumerate(zip(program, theirs, ours, strict=True)):
        if SKIPPED.message in (expected.message, actual.message):
            continue
        inputs = [
            theirs[x.step].results[x.output].value if isinstance(x, Ref) else x
            for _, x in step.inputs()
        ]
        # Earlier inputs count, as they may have gone into a variable or a list.
        if any(later.match == Match.SUMMED for later in program[index:]):
            scale = max(scale, largest_magnitude(x for x in inputs if x is not None))
        context = (program, index, inputs, scale, theirs[:index], expected, actual)
        if expected.code != actual.code:
            yield Difference(*context)
        elif expected.code == Code.OK and len(expected.results) != len(actual.results):
            yield Difference(*context, 0)
        else:
            for output, (want, got) in enumerate(
                zip(expected.results, actual.results, strict=True)
            ):
                if want.dtype != got.dtype or (
                    want.shape != got.shape and output not in step.opaque
                ):
                    yield Difference(*context, output)
                elif step.match == Match.SHAPED or output in step.opaque:
                    continue
                elif want.value is not None and got.value is not None:
                    wrong = differing(want.value, got.value, step.match, scale)
                    if wrong.any():
                        yield Difference(*context, output, wrong)

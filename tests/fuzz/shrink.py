"""Makes a faulty program smaller, while it has the same kind of fault."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from tests.fuzz.judge import Verdict
from tests.fuzz.program import Program, Ref
from tests.fuzz.resizing import resized, shapes_in

_MOST_TRIES = 30


def _weight(program: Program) -> int:
    return len(program) + sum(values.size for step in program for values in step.arrays())


def _only(program: Program, kept: list[int]) -> Program:
    def renumbered(arg: Any) -> Any:
        if isinstance(arg, list):
            return [renumbered(item) for item in arg]
        return Ref(kept.index(arg.step), arg.output) if isinstance(arg, Ref) else arg

    return [replace(program[index], args=renumbered(list(program[index].args))) for index in kept]


def _smaller(program: Program) -> Iterator[Program]:
    sources = [{x.step for _, x in step.inputs() if isinstance(x, Ref)} for step in program]
    # The steps that share a value with the last, however indirectly.
    related = {len(program) - 1}
    for _ in program:
        for index, used in enumerate(sources):
            if related & (used | {index}):
                related |= used | {index}
    yield _only(program, sorted(related))
    sizes = {size for step in program for shape in shapes_in(step) for size in shape}
    for size in sorted(sizes, reverse=True):
        if 1 < size < 2**20:
            for kept in [range(size // 2), range(size // 2, size)]:
                yield resized(program, size, kept, lambda _: True)


def shrink(
    program: Program, verdict: Verdict, judge: Callable[[Program], Verdict]
) -> tuple[Program, Verdict]:
    assert verdict.fault is not None
    wanted = verdict.fault.op, verdict.fault.kind
    program = program[: verdict.fault.steps]
    candidates = _smaller(program)
    for _ in range(0 if "hang" in verdict.fault.kind else _MOST_TRIES):
        if (smaller := next(candidates, None)) is None:
            break
        if _weight(smaller) < _weight(program):
            outcome = judge(smaller)
            if outcome.fault and (outcome.fault.op, outcome.fault.kind) == wanted:
                program, verdict = smaller[: outcome.fault.steps], outcome
                candidates = _smaller(program)
    return program, verdict

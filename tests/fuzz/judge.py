"""Runs a program on both sides, and decides whether eagerd is at fault."""

import math
from dataclasses import dataclass

import numpy as np

from tests.fuzz.child import Lost
from tests.fuzz.difference import Difference, differences
from tests.fuzz.eagerd_runner import Eagerd
from tests.fuzz.known_differences import reason_for
from tests.fuzz.program import MOST_ELEMENTS_FETCHED, Code, Outcome, Program
from tests.fuzz.rounding import beyond_rounding
from tests.fuzz.tensorflow_runner import TensorFlow


@dataclass(frozen=True)
class Fault:
    op: str
    kind: str
    description: str
    steps: int  # How many of the program's steps lead up to it.


@dataclass(frozen=True)
class Verdict:
    theirs: list[Outcome] | None  # None if TensorFlow is no oracle for the program.
    fault: Fault | None = None
    known: str | None = None  # The reason for a deliberate difference.


def _is_too_large(theirs: Outcome, ours: Outcome) -> bool:
    """Neither side has much memory, and they need different amounts of scratch."""
    sizes = (math.prod(result.shape) for result in theirs.results)
    return ours.code == Code.RESOURCE_EXHAUSTED and sum(sizes) > MOST_ELEMENTS_FETCHED


class Judge:
    def __init__(self, eagerd: Eagerd) -> None:
        self._eagerd = eagerd
        # The ops and kinds of fault that need no second opinion, as they have been reported.
        self.trusted: set[tuple[str, str]] = set()
        self._tensorflow = TensorFlow(filler=0x55)
        self._second_opinion = TensorFlow(filler=0xBE)

    def close(self) -> None:
        self._tensorflow.close()
        self._second_opinion.close()
        self._eagerd.close()

    @np.errstate(all="ignore")
    def __call__(self, program: Program, is_async: bool) -> Verdict:
        theirs = self._tensorflow.run(program)
        try:
            ours = self._eagerd.run(program, is_async)
        except Lost as lost:
            return Verdict(theirs, Fault(program[-1].op, "crash or hang", str(lost), len(program)))
        for index, outcome in enumerate(ours):
            if outcome.code == Code.INTERNAL and not (
                theirs and theirs[index].code == Code.INTERNAL
            ):
                return Verdict(
                    theirs, Fault(program[index].op, "INTERNAL", outcome.message, index + 1)
                )
        if theirs is None or any(map(_is_too_large, theirs, ours)):
            return Verdict(None)
        verdict = self._compare(program, theirs, ours)
        if verdict.fault is None:
            return verdict
        if (verdict.fault.op, verdict.fault.kind) in self.trusted:
            return verdict
        # TensorFlow may have read stray memory, or an earlier program may have damaged its heap.
        again = self._second_opinion.run(program)
        self._second_opinion.close()
        if again is None or any(
            differences(
                program[: verdict.fault.steps], *(o[: verdict.fault.steps] for o in (theirs, again))
            )
        ):
            self._tensorflow.close()
            return Verdict(None)
        return verdict

    def _compare(self, program: Program, theirs: list[Outcome], ours: list[Outcome]) -> Verdict:
        known: tuple[int, str] | None = None
        for found in differences(program, theirs, ours):
            if known and found.index > known[0]:
                break  # From here on the two have different inputs or state.
            left: Difference | None = found
            if (reason := reason_for(found)) is None:
                left = beyond_rounding(self._tensorflow, found)
                reason = reason_for(left) if left else None
            if reason:
                known = found.index, reason
            elif left:
                return Verdict(theirs, Fault(left.step.op, left.kind, str(left), left.index + 1))
        return Verdict(theirs, known=known[1] if known else None)

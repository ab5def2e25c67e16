"""Tries programs, and keeps the score."""

import functools
from collections import Counter
from dataclasses import dataclass

from tests.fuzz.case_text import case_text
from tests.fuzz.corpus import Corpus
from tests.fuzz.invent import calls, invent
from tests.fuzz.judge import Judge
from tests.fuzz.program import Code
from tests.fuzz.shrink import shrink


@dataclass
class Finding:
    """One for each op and kind of fault, with the first program that showed it."""

    report: str
    count: int = 0


class Campaign:
    def __init__(self, corpus: Corpus, judge: Judge) -> None:
        self._corpus = corpus
        self._judge = judge
        self.tried: Counter[str] = Counter()
        self.valid: Counter[str] = Counter()
        self.without_oracle = 0
        self.known: Counter[str] = Counter()
        self.findings: dict[tuple[str, str], Finding] = {}

    def try_case(self, op: str, seed: int) -> Finding | None:
        """Returns a finding of a new kind."""
        program = invent(self._corpus, op, seed)
        judge = functools.partial(self._judge, is_async=seed % 2 == 1)
        verdict = judge(program)
        self.tried[op] += 1
        if verdict.theirs is None:
            self.without_oracle += 1
        else:
            steps = zip(program, verdict.theirs, strict=True)
            self.valid[op] += any(calls(step, op) and o.code == Code.OK for step, o in steps)
        if verdict.known:
            self.known[verdict.known] += 1
        if verdict.fault is None:
            return None
        key = verdict.fault.op, verdict.fault.kind
        if key not in self.findings:
            program, verdict = shrink(program, verdict, judge)
            assert verdict.fault is not None
            self.findings[key] = Finding(
                f"{key[0]}, {key[1]}: scripts/fuzz --op {op} --seed {seed} --cases 1\n"
                f"{verdict.fault.description}\n{case_text(program, verdict.theirs)}\n"
            )
            self._judge.trusted.add(key)
        finding = self.findings[key]
        finding.count += 1
        return finding if finding.count == 1 else None

    def summary(self) -> str:
        total = self.tried.total()
        never_valid = sorted(op for op in self.tried if not self.valid[op])
        lines = [
            f"{total} cases of {len(self.tried)} ops: {self.valid.total() / total:.1%} valid, "
            f"{self.without_oracle} with no oracle",
            f"Ops with no valid call: {', '.join(never_valid) or 'none'}",
            f"Ops left out, as they name files: {', '.join(sorted(self._corpus.unsafe_ops))}",
            f"{self.known.total()} known differences",
            *(f"{count:8} {reason}" for reason, count in self.known.most_common()),
            f"{len(self.findings)} findings",
            *(f"{f.count:8} {op}, {kind}" for (op, kind), f in sorted(self.findings.items())),
        ]
        return "\n".join(lines)

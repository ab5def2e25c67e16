"""The log of one server's outcomes. It lets a run go on after a test that hung or crashed."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Outcome:
    test: str
    verdict: str  # "passed", "failed" or "skipped"
    detail: str = ""


class OutcomeLog:
    """JSON lines, of which the last one about a test counts."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def add(self, outcome: Outcome) -> None:
        with self.path.open("a") as file:
            print(json.dumps(asdict(outcome)), file=file)

    def read(self) -> dict[str, Outcome]:
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        outcomes = (Outcome(**json.loads(line)) for line in lines)
        return {outcome.test: outcome for outcome in outcomes}

    def replace(self, outcomes: list[Outcome]) -> None:
        self.path.write_text("")
        for outcome in outcomes:
            self.add(outcome)

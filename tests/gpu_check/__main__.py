"""Checks eagerd on this host's GPU, within 9 minutes, and fails if any part does."""

import argparse
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from subprocess import SubprocessError

from . import parts
from .jobs import Job, Outcome, Verdict, run_all
from .payload import Payload

MOST_REMARKS = 8


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="check", description=__doc__)
    parser.add_argument("logs", type=Path, help="the folder for the logs and the summary")
    parser.add_argument("--only", default="", help="only the jobs whose names start with this")
    parser.add_argument("--tiny", action="store_true", help="tiny sizes for the benchmark")
    return parser.parse_args()


def run_part(
    part: Callable[[parts.Setting], list[Job]], setting: parts.Setting, only: str, deadline: float
) -> dict[str, Outcome]:
    name = part.__name__
    if not (name.startswith(only) or only.startswith(name)):
        return {}
    try:
        jobs = [job for job in part(setting) if job.name.startswith(only)]
    except parts.Unavailable as error:
        return {name: Outcome(Verdict.SKIPPED, str(error))}
    except (OSError, RuntimeError, SubprocessError) as error:
        return {name: Outcome(Verdict.FAILED, str(error))}
    return run_all(jobs, setting.logs, deadline)


def summarize(name: str, outcomes: dict[str, Outcome], seconds: float, most: int | None) -> str:
    counts = Counter(outcome.verdict for outcome in outcomes.values())
    totals = ", ".join(f"{counts[each]} {each.value}" for each in Verdict if counts[each])
    remarks = [
        f"  - {job} {verdict.value}: {reason}\n"
        for wanted in reversed(Verdict)
        for job, (verdict, reason) in outcomes.items()
        if reason and verdict is wanted
    ]
    if most is not None and len(remarks) > most:
        remarks[most:] = [f"  - and {len(remarks) - most} more in summary.md\n"]
    return f"- {name}: {totals}, in {seconds:.0f} s\n{''.join(remarks)}"


def main() -> int:
    arguments = parse_arguments()
    deadline = time.monotonic()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("stopped"))  # So that the jobs end too.
    logs = arguments.logs.resolve()
    logs.mkdir(parents=True, exist_ok=True)
    table = logs / "benchmark.md"
    table.unlink(missing_ok=True)
    summary = ""
    verdicts: set[Verdict] = set()
    with tempfile.TemporaryDirectory(prefix="eagerd-check-", ignore_cleanup_errors=True) as folder:
        payload = Payload.unpack(Path(__file__).parent.parent, Path(folder))
        setting = parts.Setting(payload, logs, arguments.tiny)
        for part, seconds in parts.PARTS:
            # Time that a part does not use goes to the next.
            deadline += seconds
            start = time.monotonic()
            if outcomes := run_part(part, setting, arguments.only, deadline):
                took = time.monotonic() - start
                print(summarize(part.__name__, outcomes, took, MOST_REMARKS), end="", flush=True)
                summary += summarize(part.__name__, outcomes, took, None)
                (logs / "summary.md").write_text(summary)
                verdicts |= {outcome.verdict for outcome in outcomes.values()}
    has_passed = Verdict.PASSED in verdicts and Verdict.FAILED not in verdicts
    ending = f"\n{table.read_text()}" if table.exists() else ""
    ending += f"\n{'PASSED' if has_passed else 'FAILED' if verdicts else 'FAILED: no job ran'}\n"
    (logs / "summary.md").write_text(summary + ending)
    print(ending, end="")
    return 0 if has_passed else 1


sys.exit(main())

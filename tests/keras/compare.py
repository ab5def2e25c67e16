"""Runs Keras' own tests with each kind of server as the default device, and compares them.

It fails unless eagerd passes 97% of the tests that tf.distribute.Server passes. The outcomes on
that server are kept from run to run.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.keras.outcomes import Outcome, OutcomeLog

HERE = Path(__file__).resolve().parent
FOLDERS = ["ops", "layers", "losses", "metrics", "optimizers", "activations", "random"]
REQUIRED_SHARE = 0.97
NO_TESTS_LEFT = 5  # An exit status of pytest.


def run_missing(server: str, log: OutcomeLog, packages: Path) -> dict[str, Outcome]:
    """Runs the tests that the log lacks, in a new process after each hang or crash."""
    source = packages / "keras" / "src"
    command = [sys.executable, "-m", "pytest", "-p", "conftest", "-p", "no:cacheprovider"]
    command += ["--quiet", "--quiet", "--tb=short", "--disable-warnings", "--show-capture=no"]
    command += ["--assert=plain", f"--rootdir={source}", f"--server={server}", f"--log={log.path}"]
    command += [f"--ignore={source}/layers/preprocessing", *(str(source / f) for f in FOLDERS)]
    while True:
        before = len(log.read())
        with tempfile.TemporaryDirectory() as folder:
            environment = {
                **os.environ,
                "PYTHONPATH": os.pathsep.join(map(str, [HERE, HERE.parents[1], packages])),
                "KERAS_BACKEND": "tensorflow",
                "TF_CPP_MIN_LOG_LEVEL": "3",
                "TMPDIR": folder,
            }
            run = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE)
        if run.returncode == NO_TESTS_LEFT:
            return log.read()
        if len(log.read()) == before:
            sys.exit(f"pytest ran no test on {server}:\n{run.stdout.decode()}")


def summarize(server: str, outcomes: dict[str, Outcome]) -> None:
    counts = Counter(outcome.verdict for outcome in outcomes.values())
    print(f"{server}: " + ", ".join(f"{n} {verdict}" for verdict, n in sorted(counts.items())))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/keras-tests", description=__doc__)
    parser.add_argument("--packages", type=Path, required=True, help="the folder that has keras/")
    parser.add_argument("--results", type=Path, required=True, help="the folder for the logs")
    parser.add_argument(
        "--failed", action="store_true", help="run only what failed on eagerd last time"
    )
    options = parser.parse_args()
    options.results.mkdir(exist_ok=True)

    stock = run_missing("stock", OutcomeLog(options.results / "stock.jsonl"), options.packages)
    log = OutcomeLog(options.results / "eagerd.jsonl")
    log.replace([o for o in log.read().values() if options.failed and o.verdict != "failed"])
    ours = run_missing("eagerd", log, options.packages)

    counted = [test for test, outcome in stock.items() if outcome.verdict == "passed"]
    missed = [test for test in counted if ours[test].verdict != "passed"]
    for test in missed:
        print(f"{ours[test].verdict} only on eagerd: {test}")
    summarize("tf.distribute.Server", stock)
    summarize("eagerd", ours)
    passed = len(counted) - len(missed)
    print(f"eagerd passes {passed} of the {len(counted)}: {passed / len(counted):.2%}")
    print(f"The reasons are in {log.path}")
    sys.exit(passed < REQUIRED_SHARE * len(counted))


if __name__ == "__main__":
    main()

"""Runs random calls on local TensorFlow and on eagerd, and reports where they differ.

A case depends only on its op, its seed and the recorded conformance cases. Each op is tried with
the first seed, then each with the next, and so on. The exit status is 1 if there is a finding.
"""

import argparse
import contextlib
import itertools
import math
import re
import sys
import time

from tests.fuzz.campaign import Campaign
from tests.fuzz.corpus import Corpus
from tests.fuzz.eagerd_runner import Eagerd
from tests.fuzz.judge import Judge


def main() -> int:
    parser = argparse.ArgumentParser("scripts/fuzz", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first seed (default: 0)")
    parser.add_argument("--op", default=".*", help="a regular expression for whole op names")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--cases", type=int, help="how many to try for each op")
    length.add_argument("--minutes", type=float, default=10, help="how long to run (default: 10)")
    options = parser.parse_args()

    corpus = Corpus()
    ops = [op for op in sorted(corpus.valid) if re.fullmatch(options.op, op)]
    if not ops:
        parser.error(f"no op that can be fuzzed matches '{options.op}'")
    deadline = math.inf if options.cases else time.monotonic() + 60 * options.minutes
    with contextlib.closing(Judge(Eagerd())) as judge:
        campaign = Campaign(corpus, judge)
        for seed in itertools.islice(itertools.count(options.seed), options.cases or None):
            for op in ops:
                if finding := campaign.try_case(op, seed):
                    print(finding.report, flush=True)
            if time.monotonic() > deadline:
                break
    print(campaign.summary())
    return 1 if campaign.findings else 0


if __name__ == "__main__":
    sys.exit(main())

"""A short run of the fuzzer, and proof that it notices faults."""

import contextlib
import math
import re
import signal
import unittest
from dataclasses import replace

import numpy as np
import values
from oracle import Function
from recorder import Cases
from values import F32, I32, array

from tests.fuzz.campaign import Campaign
from tests.fuzz.case_text import case_text
from tests.fuzz.child import Child
from tests.fuzz.corpus import Corpus
from tests.fuzz.eagerd_runner import Eagerd
from tests.fuzz.invent import invent
from tests.fuzz.judge import Judge
from tests.fuzz.program import Code, Match, Outcome, Step
from tests.fuzz.safety import is_safe
from tests.fuzz.signatures import op_def

CORPUS = Corpus()
SEEDS = range(4)
NEGATE = [Step("Neg", [array([1, 2], F32)])]


class Tampered(Eagerd):
    """A real daemon, whose successful outcomes are then changed."""

    def __init__(self, tamper):
        super().__init__()
        self._tamper = tamper

    def run(self, program, is_async):
        return [self._tamper(o) if o.results else o for o in super().run(program, is_async)]


def with_value(change):
    def tamper(outcome):
        result, *others = outcome.results
        value = np.asarray(change(result.value.copy()))
        changed = replace(result, dtype=value.dtype, shape=value.shape, value=value)
        return replace(outcome, results=[changed, *others])

    return tamper


def last_element_off(value):
    """By three times the tolerance."""
    if value.size and value.dtype == F32:
        value.flat[-1] *= 1 + 48 * np.finfo(F32).eps
    return value


def record(text):
    """The steps that pasting `text` into a file of cases gives."""
    cases = Cases()
    exec(text, {**vars(values), "math": math, "Function": Function, "cases": cases})
    return len(re.findall(b'"op":', cases.serialize().splitlines()[-1]))


class FuzzTest(unittest.TestCase):
    def judge(self, eagerd):
        return self.enterContext(contextlib.closing(Judge(eagerd)))

    def campaign(self, eagerd, ops, seeds):
        campaign = Campaign(CORPUS, self.judge(eagerd))
        for op in ops:
            for seed in seeds:
                campaign.try_case(op, seed)
        return campaign

    def test_every_op_agrees_with_tensorflow(self):
        campaign = self.campaign(Eagerd(), sorted(CORPUS.valid), SEEDS)
        print(campaign.summary())
        reports = [finding.report for finding in campaign.findings.values()]
        self.assertFalse(bool(reports), "\n".join(reports))
        self.assertGreater(campaign.valid.total(), 0.7 * campaign.tried.total())

    def test_every_allowed_string_is_taken_as_tensorflow_takes_it(self):
        judge, tried = self.judge(Eagerd()), 0
        for op, [program, *_] in sorted(CORPUS.valid.items()):
            for attr in op_def(op).attr if op == program[-1].op else []:
                for text in attr.allowed_values.list.s if attr.type == "string" else []:
                    step = program[-1].with_attrs(**{attr.name: text.decode()})
                    verdict = judge(CORPUS.with_matches([*program[:-1], step]), is_async=False)
                    with self.subTest(op=op, text=text):
                        self.assertIsNone(verdict.fault)
                    tried += 1
        self.assertGreater(tried, 100)

    def test_planted_differences_are_found(self):
        for op, tamper, kind in [
            ("Sqrt", with_value(last_element_off), "values"),
            ("MatMul", with_value(lambda value: value + value.dtype.type(1)), "values"),
            ("Transpose", with_value(lambda value: value[None]), "shape"),
            ("Less", with_value(lambda value: value.astype(I32)), "shape"),
            ("Neg", lambda _: Outcome(Code.INVALID_ARGUMENT, "no"), "INVALID_ARGUMENT for OK (no)"),
        ]:
            with self.subTest(op):
                self.assertIn((op, kind), self.campaign(Tampered(tamper), [op], range(40)).findings)

    def test_a_finding_can_be_repeated_and_pasted(self):
        tamper = with_value(lambda value: value[None])
        [first] = self.campaign(Tampered(tamper), ["Sum"], range(7, 20)).findings.values()
        [seed] = re.findall(r"--op Sum --seed (\d+)", first.report)
        [again] = self.campaign(Tampered(tamper), ["Sum"], [int(seed)]).findings.values()
        self.assertEqual(again.report, first.report)

        recorder = self.enterContext(contextlib.closing(Child(lambda: record, 60)))
        self.assertEqual(recorder(first.report.splitlines()[-1]), 1)
        judge = self.judge(Eagerd())
        for op in ["AssignAddVariableOp", "While", "Complex", "StringJoin", "Pack"]:
            program = invent(CORPUS, op, 1)
            theirs = judge(program, is_async=False).theirs
            ran = [outcome for outcome in theirs if outcome.code != Code.CANCELLED]
            self.assertEqual(recorder(case_text(program, theirs)), len(ran))

    def test_a_daemon_that_crashes_or_hangs_is_a_finding(self):
        eagerd = Eagerd()
        judge = self.judge(eagerd)
        for number, seconds in [(signal.SIGKILL, 60), (signal.SIGSTOP, 0.5)]:
            self.assertIsNone(judge(NEGATE, is_async=False).fault)
            eagerd.daemon.process.send_signal(number)
            eagerd.client.seconds = seconds
            self.assertEqual(judge(NEGATE, is_async=False).fault.kind, "crash or hang")

    def test_a_call_that_ends_tensorflow_has_no_oracle(self):
        judge = self.judge(Eagerd())
        trap = [Step("Mod", [array([-(2**31)], I32), array([-1], I32)])]
        overflow = [Step("Transpose", [array([[1]], F32), array([-1, 0], I32)], match=Match.EXACT)]
        verdicts = [judge(program, is_async=False) for program in (trap, overflow)]
        self.assertIn(None, [verdict.theirs for verdict in verdicts])
        self.assertEqual([verdict.fault for verdict in verdicts], [None, None])
        self.assertIsNotNone(judge(NEGATE, is_async=False).theirs)

    def test_no_file_is_named(self):
        left_out = {"SaveV2", "RestoreV2", "MergeV2Checkpoints", "PrintV2"}
        left_out.add("InitializeTableFromTextFileV2")
        self.assertEqual(CORPUS.unsafe_ops, left_out)
        self.assertFalse(left_out & set(CORPUS.valid))
        for name, safe in [(b"", True), (b"cache", False)]:
            self.assertEqual(is_safe([Step("CacheDataset", [array(0), array(name)])]), safe)

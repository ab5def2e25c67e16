"""The GPU bundle, away from the build and on the double. PyTorch's side is not run."""

import gzip
import os
import re
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

from . import ours, parts, problems
from .jobs import Job, Verdict, run_all
from .payload import Payload
from .rows import ROWS, TINY_STEPS

BUILD = Path(os.environ["EAGERD_BUILD"])
MACHINES = BUILD / "tests/cuda/double"
PACKER = Path(__file__).parents[2] / "scripts/lib/pack_gpu_bundle.py"


class Spoiled:
    """A side whose last result has its last element wrong, by more each time."""

    def __init__(self, side):
        self.side = side
        self.run = side.run
        self.calls = 0

    @property
    def steps_done(self):
        return self.side.steps_done

    def results(self):
        self.calls += 1
        results = self.side.results()
        results[-1][-1] += 0.02 * self.calls * abs(results[-1]).max()
        return results


class BundleTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.bundle = cls.folder / "a bundle"
        subprocess.run([sys.executable, PACKER, BUILD, cls.bundle], check=True)
        cls.payload = Payload.unpack(cls.bundle, cls.folder / "payload")
        on_double = {"LD_LIBRARY_PATH": str(MACHINES / "complete"), "CUDA_VISIBLE_DEVICES": "0"}
        cls.enterClassContext(mock.patch.dict(os.environ, on_double, PYTHON=sys.executable))

    def check(self, *options, **variables):
        logs = Path(self.enterContext(tempfile.TemporaryDirectory()))
        command = [self.bundle / "check", logs, *options]
        result = subprocess.run(command, env=os.environ | variables, cwd="/", capture_output=True)
        self.assertEqual(result.stderr, b"")
        return result.returncode, (logs / "summary.md").read_text()

    def test_it_fits(self):
        self.assertLess(sum(path.stat().st_size for path in self.bundle.rglob("*")), 48 << 20)

    def test_it_takes_only_the_c_and_cpp_runtimes_from_the_host(self):
        root = self.payload.root
        binaries = [*root.glob("bin/*"), *root.glob("lib/eagerd/*")]
        listing = subprocess.check_output(["ldd", *binaries], env=self.payload.environment())
        found = re.findall(r"(\S+) => (\S+)", listing.decode())
        from_host = {name for name, path in found if not Path(path).is_relative_to(root)}
        self.assertEqual(from_host, {"libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1"})
        self.assertEqual([*root.glob("lib/libcu*"), *root.glob("lib/libnv*")], [])

    def test_our_side_of_each_row_is_right_and_a_wrong_element_would_show(self):
        for row in ROWS:
            problem = row.problem(is_tiny=True)
            with self.subTest(row.title), ours.start(self.payload, problem, row.mode) as side:
                self.assertGreater(side.run(TINY_STEPS), 0)
                problem.check(side)
                with self.assertRaises(problems.WrongResult):
                    problem.check(Spoiled(side))

    def test_the_suites_run_on_the_bundles_own_files(self):
        for only in ["conformance-variable", "tests-GpuMemoryTest.CountsBytes"]:
            status, summary = self.check("--only", only)
            self.assertEqual(status, 0, summary)
            self.assertRegex(summary, r": 1 passed, in")

    def test_each_test_program_gives_jobs_with_names_of_their_own(self):
        jobs = parts.tests(parts.Setting(self.payload, self.folder, is_tiny=True))
        self.assertEqual({Path(job.command[0]).name for job in jobs}, set(parts.TEST_PROGRAMS))
        self.assertEqual(len({job.name for job in jobs}), len(jobs))

    def test_conformance_is_cut_up_with_no_case_lost(self):
        def cases(folder):
            files = folder.rglob("*.gz")
            return sorted(
                line
                for file in files
                for line in gzip.decompress(file.read_bytes()).split(b"\n")[1:-1]
            )

        parts.conformance(parts.Setting(self.payload, self.folder, is_tiny=True))
        recorded = cases(Path(__file__).parents[1] / "conformance/recorded")
        self.assertGreater(len(recorded), 10_000)
        self.assertTrue(cases(self.payload.root / "pieces") == recorded)

    def test_with_no_gpu_nothing_passes(self):
        for only in ["devices", "conformance-variable"]:
            status, summary = self.check("--only", only, LD_LIBRARY_PATH=str(MACHINES / "no_cuda"))
            self.assertEqual(status, 1, summary)
            self.assertRegex(summary, r": 1 failed, in .*\n.*(no GPU|not run on a GPU)")

    def test_jax_is_skipped_where_the_host_has_none(self):
        self.assertIn("jax skipped: this Python has no JAX", self.check("--only", "jax")[1])

    @unittest.skipUnless(os.environ.get("EAGERD_JAX_PYTHON"), "scripts/test names that Python")
    def test_jax_trains_on_the_bundles_own_files_but_does_not_pass_on_a_cpu(self):
        python = os.environ["EAGERD_JAX_PYTHON"]
        self.assertIn("has no CUDA plugin", self.check("--only", "jax", PYTHON=python)[1])
        plugin = subprocess.check_output([python, "-B", "-m", "tests.pjrt.workers"], text=True)
        status, summary = self.check(
            "--only", "jax", PYTHON=python, EAGERD_PJRT_PLUGIN=plugin.strip()
        )
        # That is the verdict only once the losses have agreed.
        self.assertEqual(status, 1)
        self.assertIn("jax failed: it did not run on a GPU", summary)
        self.assertEqual(
            parts.judge_jax(0, "on PJRT C API eagerd 0.1.0 on cuda 12090\n").verdict, Verdict.PASSED
        )

    def test_it_fails_if_no_job_ran(self):
        self.assertEqual(self.check("--only", "cheese"), (1, "\nFAILED: no job ran\n"))


class JobsTest(unittest.TestCase):
    def test_they_go_on_past_failures_and_end_at_the_deadline(self):
        commands = {"absent": ["/absent"], "fails": ["false"], "passes": ["true"]}
        commands["hangs"] = ["sleep", "600"]
        jobs = [Job(name, command, dict(os.environ)) for name, command in commands.items()]
        with tempfile.TemporaryDirectory() as logs:
            outcomes = run_all(jobs, Path(logs), time.monotonic() + 2)
        self.assertIn("No such file", outcomes["absent"].reason)
        self.assertEqual(outcomes["fails"], (Verdict.FAILED, "exit status 1"))
        self.assertEqual(outcomes["passes"], (Verdict.PASSED, ""))
        self.assertEqual(outcomes["hangs"], (Verdict.FAILED, "it ran out of time"))

    def test_the_sanitizer_passes_only_with_a_clean_summary(self):
        for log, verdict in [
            ("========= ERROR SUMMARY: 0 errors", Verdict.PASSED),
            ("========= ERROR SUMMARY: 10 errors", Verdict.FAILED),
            ("========= RACECHECK SUMMARY: 0 hazards displayed (0 errors)", Verdict.PASSED),
            ("========= RACECHECK SUMMARY: 2 hazards displayed (0 errors)", Verdict.FAILED),
            ("MISMATCH\n========= ERROR SUMMARY: 0 errors", Verdict.FAILED),
            ("========= Error: Device not supported.", Verdict.SKIPPED),
            ("", Verdict.FAILED),
        ]:
            self.assertEqual(parts.judge_sanitizer(0, log).verdict, verdict, log)

"""The parts of the check: the jobs of each, and what counts as passing."""

import gzip
import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .jobs import Job, Outcome, Verdict, by_status
from .payload import Payload, gpu_in, toolkit_folders

# Compiling a job's kernels takes one core, so large families of cases are cut up.
CASES_PER_JOB = 120
# The test programs, with the filter of each.
TEST_PROGRAMS = {
    "cuda_device_test": "*",
    "cuda_other_plugins_test": "*.Dnn*:*.Rng*",
    # These tests hide NVIDIA's libraries with folders of the build.
    "cuda_worker_test": "-GpuDaemonTest.WithNo*",
    "cuda_data_dependent_test": "*",
}
NO_GPU = "it did not run on a GPU"


class Unavailable(Exception):
    """The host lacks an optional tool."""


@dataclass(frozen=True)
class Setting:
    payload: Payload
    logs: Path
    is_tiny: bool

    def job(
        self, name: str, command: Sequence[object], judge: Callable[[int, str], Outcome]
    ) -> Job:
        return Job(name, list(map(str, command)), self.payload.environment(), judge)


def _failing_on(pattern: str, status: int, log: str) -> Outcome:
    found = re.search(pattern, log, re.MULTILINE)
    return Outcome(Verdict.FAILED, " ".join(found[0].split())) if found else by_status(status, log)


def judge_devices(status: int, log: str) -> Outcome:
    outcome = _failing_on(r"no GPU.*", status, log)
    return outcome._replace(reason=gpu_in(log) or outcome.reason)


def judge_selftest(status: int, log: str) -> Outcome:
    return _failing_on(r"no GPU.*|^.*(MISMATCH|ERROR in|not loaded:).*", status, log)


def judge_sanitizer(status: int, log: str) -> Outcome:
    if "Device not supported" in log:
        return Outcome(Verdict.SKIPPED, "compute-sanitizer refuses this device")
    if not re.search(r"SUMMARY: 0 (errors|hazards)", log):
        summary = re.search(r"\w+ SUMMARY: .*|(?<== )Error: .*", log)
        return Outcome(Verdict.FAILED, summary[0] if summary else "it gave no summary")
    return judge_selftest(status, log)


def judge_test(status: int, log: str) -> Outcome:
    """For a program that runs one test."""
    if status == 0 and "[  SKIPPED ]" in log:
        return Outcome(Verdict.SKIPPED, "".join(re.findall(r": Skipped\n(.*)", log)[:1]))
    return _failing_on(r"(?<=: Failure\n).*|\[  PASSED  \] 0 tests", status, log)


def judge_conformance(status: int, log: str) -> Outcome:
    outcome = _failing_on(r"^step \d+, .{,200}", status, log)
    if outcome.verdict is Verdict.PASSED and "cases ran" not in log:
        return Outcome(Verdict.FAILED, NO_GPU)
    return outcome


def judge_jax(status: int, log: str) -> Outcome:
    outcome = _failing_on(r"^[\w.]*(Error|WrongResult): .*", status, log)
    if outcome.verdict is not Verdict.PASSED:
        return outcome
    found = re.search(r"eagerd \S+ on cuda \d+", log)
    return Outcome(Verdict.PASSED, found[0]) if found else Outcome(Verdict.FAILED, NO_GPU)


def devices(setting: Setting) -> list[Job]:
    return [setting.job("devices", [setting.payload.daemon, "devices"], judge_devices)]


def selftest(setting: Setting) -> list[Job]:
    command = [setting.payload.daemon, "selftest"]
    return [setting.job("selftest", command, judge_selftest)] + [
        setting.job(
            f"selftest-tf32-{kind}", [*command, "--tf32", f"--only=GPU:0 {kind}"], judge_selftest
        )
        for kind in ["blas", "dnn"]
    ]


def benchmark(setting: Setting) -> list[Job]:
    command = [sys.executable, "-B", "-m", f"{__package__}.benchmark", str(setting.payload.root)]
    command += [str(setting.logs / "benchmark.md"), "tiny" if setting.is_tiny else "full"]

    def judge(status: int, log: str) -> Outcome:
        return _failing_on(r"^[\w.]*(Error|WrongResult): .*", status, log)

    # PyTorch must not meet the bundle's libraries.
    return [Job("benchmark", command, dict(os.environ), judge)]


def jax(setting: Setting) -> list[Job]:
    """The plugin is too large to travel, so it is the host's own."""
    if importlib.util.find_spec("jax") is None:
        raise Unavailable("this Python has no JAX")
    pattern = "jax_plugins/xla_cuda*/xla_cuda_plugin.so"
    installed = (str(file) for folder in sys.path for file in Path(folder).glob(pattern))
    plugin = os.environ.get("EAGERD_PJRT_PLUGIN") or next(installed, None)
    if plugin is None:
        raise Unavailable(
            "this Python has no CUDA plugin of JAX's, and EAGERD_PJRT_PLUGIN is unset"
        )
    job = setting.job("jax", [sys.executable, "-B", "-m", f"{__package__}.jax_losses"], judge_jax)
    job.environment |= {
        "EAGERD_PJRT_PLUGIN": plugin,
        "EAGERD_DAEMON_PATH": str(setting.payload.daemon),
        "EAGERD_LIBRARY_PATH": str(setting.payload.root / "lib/libeagerd.so.0"),
    }
    return [job]


def sanitizer(setting: Setting) -> list[Job]:
    folders = [os.environ.get("PATH", ""), *(str(path / "bin") for path in toolkit_folders())]
    program = shutil.which("compute-sanitizer", path=":".join(folders))
    if program is None:
        raise Unavailable("compute-sanitizer is not on PATH, nor in the toolkit")
    # NVIDIA's own kernels would take racecheck minutes.
    passes = [("racecheck", "primitive")]
    passes += [("memcheck", part) for part in ["primitive", "blas", "dnn", "fft", "rng", "solver"]]
    jobs = []
    for tool, part in passes:
        # The module and NVIDIA's libraries make calls that may fail, to learn what a GPU can do.
        command = [program, "--tool", tool, "--report-api-errors", "no"]
        command += [str(setting.payload.daemon), "selftest", f"--only=GPU:0 {part}"]
        jobs.append(setting.job(f"sanitizer-{tool}-{part}", command, judge_sanitizer))
    return jobs


def tests(setting: Setting) -> list[Job]:
    """Each has a process of its own, since a fatal CUDA error lasts until the process ends."""
    jobs = []
    for program, wanted in TEST_PROGRAMS.items():
        options = ["--gtest_list_tests", f"--gtest_filter={wanted}"]
        suite = ""
        for line in setting.payload.output_of(program, *options).splitlines():
            if not line.startswith(" "):
                suite = line.split(" ")[0]
                continue
            test = suite + line.split()[0]
            command = [setting.payload.program(program), f"--gtest_filter={test}"]
            jobs.append(setting.job(f"tests-{test.replace('/', '-')}", command, judge_test))
    return jobs


def conformance(setting: Setting) -> list[Job]:
    command = [setting.payload.program("conformance_test"), "--gtest_filter=*.OnEachGpu/*"]
    jobs = []
    for recording in sorted((setting.payload.root / "recorded").iterdir()):
        heading, *cases = gzip.decompress(recording.read_bytes()).splitlines(keepends=True)
        for first in range(0, len(cases), CASES_PER_JOB):
            name = f"conformance-{recording.name.split('.')[0]}-{first}"
            folder = setting.payload.root / "pieces" / name
            folder.mkdir(parents=True)
            piece = b"".join([heading, *cases[first : first + CASES_PER_JOB]])
            (folder / recording.name).write_bytes(gzip.compress(piece, 1))
            jobs.append(setting.job(name, command, judge_conformance))
            jobs[-1].environment["EAGERD_TEST_RECORDINGS"] = str(folder)
    return jobs


# In order, with the seconds that each is sure to get. The first also unpacks the bundle, and is the
# first to read NVIDIA's libraries from the disk.
PARTS: list[tuple[Callable[[Setting], list[Job]], int]] = [
    (devices, 30),
    (selftest, 50),
    (benchmark, 150),
    (jax, 45),
    (sanitizer, 40),
    (tests, 65),
    (conformance, 130),
]

"""Whole JAX programs, each in a process of its own: training, faults and exits."""

import os
import select
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
import unittest

import numpy as np

from . import workers
from .workers import Worker, client_settings, run_python

PRELUDE = """
import os, jax, numpy as np
add_one = jax.jit(lambda x: x + 1)
endless = jax.jit(lambda x: 
    jax.lax.while_loop(lambda v: v[0] > 0, lambda v: v % 7 + 1, x + np.arange(4000)).sum())
x = add_one(np.arange(3))
def tell(*words):
    print(*words, flush=True)
"""
# After the worker or its host has gone, every way to meet that must raise.
SURVIVOR = """
running = endless(1)
tell("ready")
for action in [
    running.block_until_ready,
    running.item,
    lambda: add_one(x).block_until_ready(),
    lambda: jax.device_put(np.zeros(1 << 20)).block_until_ready(),
    lambda: jax.device_put(x, jax.devices()[1]).block_until_ready(),
    lambda: jax.jit(lambda x: x * 5)(x),
    jax.devices()[0].memory_stats,
]:
    try:
        tell("returned", action())
    except (RuntimeError, ValueError) as error:
        tell(error)
tell(x.shape, x.dtype, x.devices())
x.delete()
del running
jax.clear_caches()
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def losses_in(result):
    assert result.returncode == 0, result.stderr
    rows = map(str.split, result.stdout.splitlines()[1:])
    return {name: np.array(losses, float) for name, *losses in rows}


class ProgramsTest(unittest.TestCase):
    def setUp(self):
        self.worker = self.enterContext(Worker())
        self.settings = client_settings(self.worker.address)

    def start(self, code):
        """Returns once the program has said that it is ready."""
        program = subprocess.Popen(
            [sys.executable, "-B", "-c", PRELUDE + textwrap.dedent(code)],
            env=os.environ | self.settings,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.enterContext(program)
        self.addCleanup(program.kill)
        self.assertEqual(program.stdout.readline(), "ready\n")
        return program

    def last_words(self, program):
        lines = program.communicate(timeout=120)[0].splitlines()
        self.assertEqual(program.returncode, 0, lines)
        return lines

    def assert_survives(self, program, reason):
        *errors, facts = self.last_words(program)
        self.assertEqual(len(errors), 7, errors)
        for error in errors:
            self.assertRegex(error, reason)
        self.assertEqual(facts, "(3,) int32 {EagerdDevice(id=0)}")

    def test_an_mlp_and_a_transformer_train_to_local_losses(self):
        example = workers.ROOT / "examples/python/train_jax.py"
        remote = run_python(example, **self.settings)
        self.assertRegex(remote.stdout, r"^on .*eagerd \S+ on cpu\n", remote.stderr)
        ours, local = losses_in(remote), losses_in(run_python(example, JAX_PLATFORMS="cpu"))
        self.assertEqual(list(ours), ["mlp", "transformer"])
        for name, losses in ours.items():
            self.assertEqual(len(losses), 20)
            self.assertLess(losses[-1], 0.7 * losses[0])
            np.testing.assert_allclose(losses, local[name], rtol=0, atol=1e-5)

    def test_a_lost_worker_is_an_exception(self):
        program = self.start(SURVIVOR)
        [host] = self.worker.hosts()
        ended = os.pidfd_open(host)
        self.addCleanup(os.close, ended)
        self.worker.process.kill()
        self.assert_survives(program, f"UNAVAILABLE.*lost the worker at {self.worker.address}")
        self.assertEqual(select.select([ended], [], [], 60)[0], [ended])

    def test_a_crash_in_xla_costs_only_its_own_client(self):
        victim = self.start(SURVIVOR)
        [host] = self.worker.hosts()
        bystander = self.start('tell("ready"); input(); tell(add_one(x))')
        os.kill(host, signal.SIGSEGV)
        self.assert_survives(victim, r"ABORTED.*XLA for this client crashed \(Segmentation fault")
        bystander.stdin.write("\n")
        self.assertEqual(self.last_words(bystander), ["[2 3 4]"])
        self.assertIn("crashed", self.worker.log())

    def test_ctrl_c_ends_a_wait_and_the_exit_ends_the_work(self):
        program = self.start("""
            running = endless(1)
            try:
                tell("ready")
                running.block_until_ready()
            except KeyboardInterrupt:
                tell("interrupted", x)
        """)
        time.sleep(0.2)
        program.send_signal(signal.SIGINT)
        self.assertEqual(self.last_words(program), ["interrupted [1 2 3]"])
        self.assertTrue(eventually(lambda: not self.worker.hosts()))

    def test_a_killed_program_leaves_nothing_though_its_work_is_queued(self):
        program = self.start('endless(1); tell("ready"); [endless(1) for _ in range(10**6)]')
        self.assertEqual(len(self.worker.hosts()), 1)
        time.sleep(0.2)
        program.kill()
        self.assertTrue(eventually(lambda: not self.worker.hosts()))

    def test_a_forked_child_gets_errors_and_leaves_its_parent_alone(self):
        program = self.start("""
            import warnings
            warnings.simplefilter("ignore")
            tell("ready")
            if (child := os.fork()) == 0:
                try:
                    add_one(x)
                except (RuntimeError, ValueError) as error:
                    tell(error)
                del x
                os._exit(0)  # jaxlib's own threads would hang a full exit.
            tell(os.waitpid(child, 0)[1], add_one(x))
        """)
        error, ending = self.last_words(program)
        self.assertRegex(error, "FAILED_PRECONDITION.*fork")
        self.assertEqual(ending, "0 [2 3 4]")

    def test_the_clients_xla_flags_write_nothing_on_the_worker(self):
        with tempfile.TemporaryDirectory() as folder:
            flags = f"--xla_dump_to={folder}"
            result = run_python("-c", PRELUDE + "tell(x)", **self.settings, XLA_FLAGS=flags)
            self.assertEqual(result.stdout, "[1 2 3]\n", result.stderr)
            self.assertEqual(os.listdir(folder), [])


class PrivateWorkerTest(unittest.TestCase):
    def test_it_serves_if_a_plugin_is_named(self):
        settings = client_settings("") | {"EAGERD_PJRT_PLUGIN": workers.xla_plugin()}
        settings["EAGERD_PJRT_OPTION"] = "cpu_device_count=3"
        result = run_python("-c", PRELUDE + "tell(x, jax.device_count())", **settings)
        self.assertEqual((result.returncode, result.stdout), (0, "[1 2 3] 3\n"), result.stderr)

    def test_with_none_the_error_says_how_to_get_one(self):
        result = run_python("-c", PRELUDE, **client_settings(""), EAGERD_PJRT_PLUGIN="")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, "RuntimeError: .*pip install xla-cpu-pjrt.*--pjrt-plugin")

"""Runs programs on local TensorFlow, which on bad input may abort, hang or read stray memory."""

import ctypes
import functools
import gc
import math
import multiprocessing
import os
import re
import resource
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

import oracle
from tensorflow.python.eager import context  # type: ignore

from tests.fuzz.child import Child, Lost
from tests.fuzz.program import (
    DTYPES,
    MOST_ELEMENTS_FETCHED,
    SKIPPED,
    Code,
    Outcome,
    Program,
    Result,
    resolve,
)
from tests.fuzz.safety import is_safe
from tests.fuzz.signatures import has_state

_SPARE_BYTES = 384 << 20  # Less than the daemon has.
_CPU_SECONDS = 3  # For a loop: unlike the clock, this does not depend on the machine's load.
_SECONDS = 30  # For a deadlock.
_M_PERTURB = -6


def _result(tensor: Any) -> Result:
    dtype, shape = DTYPES[tensor.dtype.as_datatype_enum], tensor._shape_tuple()
    has_value = dtype.names is None and math.prod(n or 1 for n in shape) <= MOST_ELEMENTS_FETCHED
    return Result(dtype, shape, oracle.to_numpy(tensor) if has_value else None)


def _cause(error: Any) -> str:
    """Its message, without the stack or the node that TensorFlow adds."""
    text = re.sub(
        r"(?s)^Graph execution error:.*?\nNode: '[^']*'|Original stack trace.*", "", error.message
    )
    return re.sub(r"{{function_node \S*}}|(?s:\s*\[\[.*node.*)|\[Op:\w*\]", "", text).strip()


def _run(program: Program) -> list[Outcome]:
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
    if has_state(program):
        context._reset_context()
    context.ensure_initialized()
    outcomes: list[Outcome] = []
    outputs: list[list[oracle.Output]] = []
    for step in program:
        tensors: list[Any] = []
        if (args := resolve(step, outputs)) is None:
            outcomes.append(SKIPPED)
        else:
            try:
                for name, function in step.functions().items():
                    if not context.context().has_function(name):
                        context.context().add_function_def(function)
                tensors = oracle.Call.of(step.op, args, step.attrs).execute()
                outcomes.append(Outcome(Code.OK, results=[_result(t) for t in tensors]))
            except oracle.OpError as error:
                outcomes.append(Outcome(Code(error.error_code), _cause(error)))
            except (ValueError, TypeError, OverflowError, SystemError) as error:
                # Its Python layer refused the call, or could not pass on the kernel's message.
                outcomes.append(Outcome(Code.UNKNOWN, str(error)))
        outputs.append([oracle.Output(t, len(outputs), i) for i, t in enumerate(tensors)])
    return outcomes


def _start(filler: int) -> Callable[[Program], list[Outcome]]:
    gc.freeze()  # A new context collects garbage, which is slow among TensorFlow's modules.
    [in_use] = re.findall(r"VmData:\s*(\d+) kB", Path("/proc/self/status").read_text())
    limit = int(in_use) * 1024 + _SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.CDLL(None).mallopt(_M_PERTURB, filler)
    oracle.tf.config.threading.set_inter_op_parallelism_threads(2)
    # Multinomial's numbers depend on how its rows are shared among threads.
    oracle.tf.config.threading.set_intra_op_parallelism_threads(1)
    return _run


class TensorFlow:
    """Memory that it has not written holds `filler`, so two of these disagree if they read any."""

    def __init__(self, filler: int) -> None:
        # It is forked from a fresh process, free of any sanitizer that this one has. That would
        # report TensorFlow's faults, and its allocator would ignore the filler.
        os.environ.pop("LD_PRELOAD", None)
        server = multiprocessing.get_context("forkserver")
        server.set_forkserver_preload(["tests.fuzz.oracle_server"])
        self._child = Child(functools.partial(_start, filler), _SECONDS, server)

    def run(self, program: Program) -> list[Outcome] | None:
        """None if it crashes, hangs or runs out of memory."""
        if not is_safe(program):
            raise ValueError("the program could read or write a file")
        try:
            outcomes: list[Outcome] = self._child(program)
        except Lost:
            return None
        has_no_answer = any(o.code in (Code.RESOURCE_EXHAUSTED, Code.UNKNOWN) for o in outcomes)
        if has_no_answer:
            self.close()
        return None if has_no_answer else outcomes

    def close(self) -> None:
        """The next program runs in a new process."""
        self._child.close()

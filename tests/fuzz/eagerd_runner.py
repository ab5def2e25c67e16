"""Runs programs through libeagerd on a daemon on loopback."""

import contextlib
import ctypes
import math
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from values import I64

from tests.fuzz.c_api import Library, Pointer, StatusError, c_array
from tests.fuzz.child import Child, Lost
from tests.fuzz.program import (
    DTYPES,
    MOST_ELEMENTS_FETCHED,
    SKIPPED,
    Code,
    Outcome,
    Program,
    Result,
    Step,
    resolve,
)
from tests.fuzz.signatures import attr_def, has_state
from tests.interop import cluster

_SECONDS = 60  # Far longer than any program needs.
_MOST_OUTPUTS = 4096
_DEVICE = b"/device:CPU:0"


class _Client:
    """In async mode the worker computes the inputs, so the library's checks lack their values."""

    def __init__(self, address: str) -> None:
        os.environ["EAGERD_TARGET"] = address
        self._library = Library()
        self._lasting_contexts = [self._new_context(is_async) for is_async in (False, True)]
        self._outputs = (Pointer * _MOST_OUTPUTS)()

    def _new_context(self, is_async: bool) -> Any:
        options = self._library.c.TFE_NewContextOptions()
        self._library.c.TFE_ContextOptionsSetAsync(options, is_async)
        context = self._library.checked("TFE_NewContext", options)
        self._library.c.TFE_DeleteContextOptions(options)
        return context

    @contextlib.contextmanager
    def _scope(self, program: Program, is_async: bool) -> Iterator[None]:
        is_own = has_state(program)
        self._is_async = is_async
        self._context = self._new_context(is_async) if is_own else self._lasting_contexts[is_async]
        self._handles: list[Pointer] = []
        yield
        for handle in self._handles:
            self._library.c.TFE_DeleteTensorHandle(handle)
        if is_own:
            self._library.c.TFE_DeleteContext(self._context)

    def run(self, program: Program, is_async: bool) -> list[Outcome]:
        outcomes: list[Outcome] = []
        outputs: list[list[Pointer]] = []
        with self._scope(program, is_async):
            for step in program:
                args = resolve(step, outputs)
                outputs.append([])
                if args is None:
                    outcomes.append(SKIPPED)
                    continue
                try:
                    handles = self._execute(step, [self._input(arg) for arg in args])
                    self._wait()
                    outcomes.append(Outcome(Code.OK, results=[self._result(h) for h in handles]))
                    outputs[-1] = handles
                except StatusError as error:
                    outcomes.append(Outcome(error.code, error.message))
        return outcomes

    def _input(self, arg: Any) -> Any:
        if isinstance(arg, list):
            return [self._input(item) for item in arg]
        if isinstance(arg, Pointer):
            return arg
        handles = [self._library.new_handle(value) for value in [arg, np.array(arg.shape, I64)]]
        self._handles += handles
        return self._execute(Step("BroadcastTo", []), handles)[0] if self._is_async else handles[0]

    def _execute(self, step: Step, args: list[Any]) -> list[Pointer]:
        library = self._library
        for function in step.functions().values():
            data = function.SerializeToString(deterministic=True)
            library.checked(
                "TFE_ContextAddFunctionDef", self._context, data, ctypes.c_size_t(len(data))
            )
        op = library.checked("TFE_NewOp", self._context, step.op.encode())
        try:
            library.checked("TFE_OpSetDevice", op, _DEVICE)
            for name, value in step.attrs.items():
                library.set_attr(op, name.encode(), attr_def(step.op, name).type, value)
            for arg in args:
                if isinstance(arg, list):
                    library.checked("TFE_OpAddInputList", op, c_array(Pointer, arg), len(arg))
                else:
                    library.checked("TFE_OpAddInput", op, arg)
            count = ctypes.c_int(_MOST_OUTPUTS)
            library.checked("TFE_Execute", op, self._outputs, ctypes.byref(count))
        finally:
            library.c.TFE_DeleteOp(op)
        handles = [Pointer(self._outputs[index].value) for index in range(count.value)]
        self._handles += handles
        return handles

    def _wait(self) -> None:
        try:
            self._library.checked("TFE_ContextAsyncWait", self._context)
        except StatusError as error:
            if self._is_async or error.code in (Code.RESOURCE_EXHAUSTED, Code.UNAVAILABLE):
                raise
            raise StatusError(Code.INTERNAL, f"TFE_Execute succeeded, but then {error}") from None

    def _result(self, handle: Pointer) -> Result:
        dtype = DTYPES[self._library.c.TFE_TensorHandleDataType(handle)]
        shape = self._library.shape_of(handle)
        if dtype.names is not None or math.prod(n or 1 for n in shape) > MOST_ELEMENTS_FETCHED:
            return Result(dtype, shape, None)
        value = self._library.download(handle)
        if value.shape != shape:
            raise StatusError(Code.INTERNAL, f"a handle reports {shape}, but holds {value.shape}")
        return Result(dtype, shape, value)


class Eagerd:
    """The library has a process of its own too, since shape functions run in it."""

    def __init__(self) -> None:
        # A fixed number of threads, so that every machine splits an op's work alike.
        self.daemon = cluster.Eagerd("--cpu-memory-limit", "1GiB", "--cpu-threads", "3")
        self._address = self.daemon.address
        self.client = Child(lambda: _Client(self._address).run, _SECONDS)

    def run(self, program: Program, is_async: bool) -> list[Outcome]:
        """Raises Lost if the library or the daemon crashes or hangs, and starts both afresh."""
        try:
            outcomes: list[Outcome] = self.client(program, is_async)
            if all(outcome.code != Code.UNAVAILABLE for outcome in outcomes):
                return outcomes
            fault = "the daemon was lost"
        except Lost as lost:
            fault = f"the client {lost}"
        self.client.close()
        self.daemon.kill()
        fault += f"; the daemon's log ends: {self.daemon.output()[-300:]!r}"
        self.daemon.start()
        self._address = self.daemon.address
        raise Lost(fault)

    def close(self) -> None:
        self.client.close()
        self.daemon.close()

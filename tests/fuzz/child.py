"""Calls a function in a process that may crash or hang."""

import multiprocessing
import os
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.context import ForkContext, ForkServerContext
from typing import Any

# A fork has TensorFlow imported already, so a restart takes milliseconds rather than seconds. For
# that the parent must never run an op, which would start threads.
_FORK = multiprocessing.get_context("fork")


class Lost(Exception):
    """The process gave no answer."""


def _serve(start: Callable[[], Callable[..., Any]], ours: Connection, theirs: Connection) -> None:
    theirs.close()
    # What a library says as it aborts would bury the report.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    function = start()
    while True:
        args = ours.recv()
        try:
            ours.send(function(*args))
        except MemoryError:
            return
        except Exception as error:
            ours.send(RuntimeError(f"{type(error).__name__} in the child: {error}"))


class Child:
    """`start` runs in the new process, and returns the function."""

    def __init__(
        self,
        start: Callable[[], Callable[..., Any]],
        seconds: float,
        parent: ForkContext | ForkServerContext = _FORK,
    ) -> None:
        self._parent = parent
        self._start = start
        self.seconds = seconds
        self._running: tuple[Any, Connection] | None = None

    def __call__(self, *args: Any) -> Any:
        if self._running is None:
            ours, theirs = self._parent.Pipe()
            args_of_serve = self._start, theirs, ours
            process = self._parent.Process(target=_serve, args=args_of_serve, daemon=True)
            process.start()
            theirs.close()
            self._running = process, ours
        process, pipe = self._running
        try:
            pipe.send(args)
            if not pipe.poll(self.seconds):
                self.close()
                raise Lost(f"gave no answer in {self.seconds} s")
            answer = pipe.recv()
        except (EOFError, ConnectionError):
            self.close()
            raise Lost(f"ended with status {process.exitcode}") from None
        if isinstance(answer, RuntimeError):
            raise answer
        return answer

    def close(self) -> None:
        """The next call starts another."""
        if self._running is not None:
            process, pipe = self._running
            process.kill()
            process.join()
            pipe.close()
            self._running = None

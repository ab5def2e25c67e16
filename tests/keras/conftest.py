"""A pytest plugin that makes a remote worker the default device of Keras' tests.

It has this name because some of them import `skip_if_backend` from Keras' own conftest, which the
package lacks.
"""

import contextlib
import faulthandler
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

import pytest  # type: ignore
import tensorflow as tf  # type: ignore
from tensorflow.python.eager import context  # type: ignore

from tests.interop import cluster
from tests.keras.outcomes import Outcome, OutcomeLog

TIMEOUT_SECONDS = 300
# pytest captures the standard error, and a process that times out never reports what it has.
_STANDARD_ERROR = os.dup(2)


def skip_if_backend(backend: str, reason: str) -> Any:
    return pytest.mark.skipif(backend == "tensorflow", reason=reason)


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--server", choices=["eagerd", "stock"])
    parser.addoption("--log", type=Path)


def pytest_configure(config: Any) -> None:
    config.addinivalue_line("markers", "requires_trainable_backend: TensorFlow is one")
    if config.getoption("server") == "eagerd":
        server: cluster.Server = cluster.Eagerd("--data-dir", tempfile.gettempdir())
    else:
        server = cluster.StockServer()
    cluster.connect(worker=[server])
    tf.data.Dataset.from_generator = _left_out("uses a Python generator")
    context._reset_context = _left_out("resets the eager context")
    config.pluginmanager.register(RemoteRun(server, OutcomeLog(config.getoption("log"))))


def _left_out(reason: str) -> Callable[..., NoReturn]:
    def skip(*_args: Any, **_kwargs: Any) -> NoReturn:
        raise pytest.skip.Exception(reason)

    return skip


class RemoteRun:
    """Runs the tests that the log lacks, and adds them to it."""

    def __init__(self, server: cluster.Server, log: OutcomeLog) -> None:
        self._server = server
        self._log = log

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        done = self._log.read()
        items[:] = [item for item in items if item.nodeid not in done]

    @pytest.hookimpl(wrapper=True)  # type: ignore
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self._log.add(Outcome(item.nodeid, "failed", "it hung, or the client crashed"))
        faulthandler.dump_traceback_later(TIMEOUT_SECONDS, exit=True, file=_STANDARD_ERROR)
        with tf.device(cluster.device()):
            result = yield
        if self._server.process.poll() is not None:
            self._log.add(Outcome(item.nodeid, "failed", "the server crashed"))
            os._exit(1)
        # An op that failed unseen would otherwise fail the next test.
        with contextlib.suppress(tf.errors.OpError):
            context.context().executor.wait()
        context.async_clear_error()
        return result

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" or not report.passed:
            self._log.add(Outcome(report.nodeid, report.outcome, report.longreprtext[-2000:]))

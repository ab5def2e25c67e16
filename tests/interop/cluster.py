"""Servers on loopback for tests, and a stock TensorFlow client that connects to them.

class MyTest(cluster.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.workers = cls.start(cluster.Eagerd(), cluster.StockServer())
        cluster.connect(worker=cls.workers)

    def test_it(self):
        with tf.device(cluster.device(0)):
            ...
"""

import contextlib
import faulthandler
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf  # type: ignore
from tensorflow.python.eager import context  # type: ignore

tf.get_logger().setLevel("FATAL")

# It serves until its standard input, which is a socket, closes.
_STOCK_SERVER = """
import os, sys
import tensorflow as tf
server = tf.distribute.Server({"worker": [sys.argv[1]]}, protocol="grpc")
os.write(0, sys.argv[1].encode() + b"\\n")
os.read(0, 1)
os._exit(0)
"""


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


class Server:
    """A child process that ends with this one at the latest. It starts in the background."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._starting = False
        self._log = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115
        self.start()

    def _command(self, address: str) -> list[str]:
        raise NotImplementedError

    @property
    def address(self) -> str:
        """Waits until it is serving."""
        if self._starting:
            with self._lifeline.makefile() as lines:
                line = lines.readline()
            if not line:
                raise RuntimeError(f"the server did not start:\n{self.output()}")
            self._address, self._starting = line.strip(), False
        return self._address

    def start(self) -> None:
        """Starts it again, at the same address."""
        self._lifeline, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                self._command(self._address),
                stdin=theirs.fileno(),
                stdout=self._log,
                stderr=self._log,
            )
        self._starting = True

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self._lifeline.close()

    def restart(self) -> None:
        address = self.address
        self.kill()
        self.start()
        assert self.address == address

    def output(self) -> str:
        self._log.seek(0)
        return self._log.read()

    def close(self) -> None:
        """Fails if it has ended by itself."""
        crashed = self._lifeline.fileno() >= 0 and self.process.poll() is not None
        if "ASAN_OPTIONS" in os.environ:  # Leaks are looked for as a process exits.
            self._lifeline.close()
            self.process.send_signal(signal.SIGCONT)
            self.process.wait(timeout=60)
        self.kill()
        output = self.output()
        self._log.close()
        assert not crashed, f"a server ended with status {self.process.returncode}:\n{output}"


class Eagerd(Server):
    def __init__(self, *flags: str) -> None:
        self._flags = flags
        super().__init__("127.0.0.1:0")

    def _command(self, address: str) -> list[str]:
        daemon = os.environ["EAGERD_DAEMON_PATH"]
        return [daemon, "serve", "--listen", address, "--parent-fd", "0", *self._flags]

    def memory_in_use(self) -> float:
        """The bytes that tensors take on its CPU, to four digits."""
        command = [os.environ["EAGERD_DAEMON_PATH"], "devices", self.address]
        report = subprocess.check_output(command, text=True)
        amount, prefix = re.findall(r"([\d.]+) (\w?)i?B in use", report)[0]
        return float(amount) * (1 << 10 * ["", "K", "M", "G"].index(prefix))


class StockServer(Server):
    """A tf.distribute.Server. Like eagerd, it takes the job and task that a client gives it."""

    def __init__(self) -> None:
        super().__init__(free_address())

    def _command(self, address: str) -> list[str]:
        return [sys.executable, "-c", _STOCK_SERVER, address]


def start_for_module(*servers: Server) -> list[Server]:
    """As TestCase.start, for setUpModule."""
    TestCase._reset_timeout()
    for server in servers:
        unittest.addModuleCleanup(server.close)
    return list(servers)


def cluster_spec(**jobs: Sequence[Server]) -> Any:
    return tf.train.ClusterSpec(
        {job: [server.address for server in servers] for job, servers in jobs.items()}
    )


def disconnect() -> None:
    """Gives this process a new, local eager context. Older tensors become useless."""
    context._reset_context()


def connect(**jobs: Sequence[Server]) -> None:
    """Connects a new eager context. Its own task is /job:localhost."""
    disconnect()
    tf.config.experimental_connect_to_cluster(cluster_spec(**jobs))


def device(task: int = 0, job: str = "worker") -> str:
    return f"/job:{job}/replica:0/task:{task}/device:CPU:0"


def eventually(condition: Callable[[], object], seconds: float = 60) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


class TestCase(unittest.TestCase):
    """A test, or a class's set-up, that hangs prints its stacks and ends the process."""

    timeout_seconds = 240

    @classmethod
    def _reset_timeout(cls) -> None:
        # A signal would not interrupt a wait inside TensorFlow.
        faulthandler.dump_traceback_later(cls.timeout_seconds, exit=True)

    @classmethod
    def setUpClass(cls) -> None:
        cls._reset_timeout()

    def run(self, result: unittest.TestResult | None = None) -> unittest.TestResult | None:
        self._reset_timeout()
        return super().run(result)

    @contextlib.contextmanager
    def assert_remote_error(self, error: type[Exception], words: str = "") -> Iterator[None]:
        """Also waits until the client is done with the error, or its next op might get it too.

        Not for use while a worker is down: the client hangs if it clears its errors then.
        """
        with self.assertRaisesRegex(error, words):
            yield
        with contextlib.suppress(tf.errors.OpError):
            context.context().executor.wait()
        context.async_clear_error()

    @classmethod
    def start(cls, *servers: Server) -> list[Server]:
        """Keeps servers until the class's tests are done, and checks that none has crashed."""
        for server in servers:
            cls.addClassCleanup(server.close)
        return list(servers)

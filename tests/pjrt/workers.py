"""Workers that host XLA's CPU plugin, and JAX programs that use them.

Run as a program, it prints the plugin's path.
"""

import contextlib
import importlib.resources
import os
import re
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "client/python"


def xla_plugin() -> str:
    return str(importlib.resources.files("xla_plugins.xla_cpu_pjrt") / "xla_cpu_pjrt.so")


def client_settings(address: str) -> dict[str, str]:
    """The variables with which JAX uses the checkout's package and the build's library."""
    return {
        "JAX_PLATFORMS": "eagerd",
        "EAGERD_TARGET": address,
        "EAGERD_LIBRARY_PATH": os.environ["EAGERD_LIBRARY"],
        "PYTHONPATH": str(PACKAGE),
    }


def run_python(*arguments: str | Path, **settings: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-B", *map(str, arguments)]
    environment = os.environ | settings
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


class Worker(contextlib.AbstractContextManager["Worker"]):
    """It has two XLA devices, and ends with this process at the latest."""

    def __init__(self, *flags: str) -> None:
        self._daemon = os.environ["EAGERD_DAEMON_PATH"]
        command = [self._daemon, "serve", "--listen", "127.0.0.1:0", "--parent-fd", "0", *flags]
        command += ["--pjrt-plugin", xla_plugin(), "--pjrt-option", "cpu_device_count=2"]
        self._log = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115
        self._lifeline, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(command, stdin=theirs.fileno(), stderr=self._log)
        with self._lifeline.makefile() as lines:
            self.address = lines.readline().strip()
        if not self.address:
            raise RuntimeError(f"the worker did not start:\n{self.log()}")

    def log(self) -> str:
        self._log.seek(0)
        return self._log.read()

    def hosts(self) -> list[int]:
        """The ids of the processes that run XLA for its clients."""
        ids = []
        for status in Path("/proc").glob("[0-9]*/status"):
            with contextlib.suppress(OSError):
                if f"\nPPid:\t{self.process.pid}\n" in status.read_text():
                    ids.append(int(status.parent.name))
        return ids

    def handles(self) -> int:
        report = subprocess.check_output([self._daemon, "status", self.address], text=True)
        return sum(map(int, re.findall(r" pjrt +\S+ +\S+ +(\d+) ", report)))

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        self._lifeline.close()
        self._log.close()


if __name__ == "__main__":
    print(xla_plugin())

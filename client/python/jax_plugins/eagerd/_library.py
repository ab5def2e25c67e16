"""Finds libeagerd, which is the PJRT plugin."""

import ctypes
import os
import shutil
from pathlib import Path

_NAME = "libeagerd.so.0"


def _candidates() -> list[str]:
    if chosen := os.environ.get("EAGERD_LIBRARY_PATH"):
        return [chosen]
    daemon = shutil.which("eagerd")
    beside = Path(daemon).resolve().parent.parent.glob(f"lib*/{_NAME}") if daemon else ()
    return [_NAME, *map(str, beside)]


def find() -> str:
    """A name that the loader takes. Raises OSError if there is none."""
    reasons = []
    for candidate in _candidates():
        try:
            if hasattr(ctypes.CDLL(candidate), "GetPjrtApi"):
                return candidate
            reasons.append(f"{candidate} is too old to serve JAX")
        except OSError as error:
            reasons.append(str(error))
    raise OSError(
        f"cannot load libeagerd ({'; '.join(reasons)}). "
        "Install it, or set EAGERD_LIBRARY_PATH to the file libeagerd.so"
    )

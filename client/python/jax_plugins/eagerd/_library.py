"""Finds libeagerd, which is the PJRT plugin."""

import ctypes
import os
import shutil
from pathlib import Path

_NAME = "libeagerd.so.0"
_ANY_PROTOBUF = "_ZN6google8protobuf23ShutdownProtobufLibraryEv"


def _candidates() -> list[str]:
    if chosen := os.environ.get("EAGERD_LIBRARY_PATH"):
        return [chosen]
    daemon = shutil.which("eagerd")
    beside = Path(daemon).resolve().parent.parent.glob(f"lib*/{_NAME}") if daemon else ()
    return [_NAME, *map(str, beside)]


def _load(name: str) -> ctypes.CDLL:
    # Some releases of TensorFlow make their protobuf global, where it would replace the library's.
    has_protobuf = hasattr(ctypes.CDLL(None), _ANY_PROTOBUF)
    return ctypes.CDLL(name, os.RTLD_DEEPBIND if has_protobuf else os.RTLD_LOCAL)


def find() -> str:
    """A name that the loader takes. Raises OSError if there is none."""
    reasons = []
    for candidate in _candidates():
        try:
            if hasattr(_load(candidate), "GetPjrtApi"):
                return candidate
            reasons.append(f"{candidate} is too old to serve JAX")
        except OSError as error:
            reasons.append(str(error))
    raise OSError(
        f"cannot load libeagerd ({'; '.join(reasons)}). "
        "Install it, or set EAGERD_LIBRARY_PATH to the file libeagerd.so"
    )

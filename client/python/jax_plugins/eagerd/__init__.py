"""Makes `JAX_PLATFORMS=eagerd` run a program on the worker that EAGERD_TARGET names.

JAX finds this package by itself. A program that does not ask for the platform is left alone.
"""

from typing import Any

import jax  # type: ignore
from jax._src import xla_bridge  # type: ignore

from . import _library, _lowering

__all__ = ["PLATFORM", "initialize"]

PLATFORM = "eagerd"


def _connect() -> Any:
    client = xla_bridge.make_pjrt_c_api_client(PLATFORM)
    _lowering.install(PLATFORM, client.platform_version)
    return client


def initialize() -> None:
    """Registers the platform. JAX calls this once, when it first needs a device."""
    if PLATFORM not in (jax.config.jax_platforms or "").split(","):
        return
    try:
        xla_bridge.register_plugin(PLATFORM, library_path=_library.find(), factory=_connect)
    except OSError as error:
        # JAX would only log the error, and go on to say that it knows no such platform.
        def fail(reason: OSError = error) -> Any:
            raise reason

        xla_bridge.register_backend_factory(PLATFORM, fail, fail_quietly=False)

"""Tells JAX how to lower for a platform whose name it does not know.

JAX has no public way to do this, so all use of its private tables is here.
"""

import functools
from typing import Any

from jax._src.interpreters import mlir  # type: ignore

# Rules of other platforms, by their primitives' names. They emit nothing but XLA's own operations:
# the calls into LAPACK and cuSOLVER that the rest make live in the client's process.
_FROM_TPU = {"check", "eigh"}
_BY_WORKER = {
    "cpu": {
        "conv_general_dilated",
        "dot_general",
        "random_gamma",
        "select_and_scatter_add",
        "threefry2x32",
    },
    "cuda": {
        "conv_general_dilated",
        "device_put",
        "fft",
        "pbroadcast",
        "precv",
        "psend",
        "ragged_dot_general",
        "select_and_gather_add",
        "select_and_scatter_add",
    },
}
_CALLBACKS = {"debug_callback", "debug_print", "io_callback", "pure_callback"}


def _refuse_callback(name: str, *_arguments: Any, **_parameters: Any) -> None:
    raise NotImplementedError(
        f"{name} calls back into Python, which a program on an eagerd worker cannot do. "
        "Return the value instead, and use it outside the compiled function"
    )


def install(platform: str, platform_version: str) -> None:
    """`platform_version` is such as "eagerd 0.1.0 on cuda 12090"."""
    if platform not in mlir._platforms_with_donation:
        mlir._platforms_with_donation.append(platform)
    tables = mlir._platform_specific_lowerings
    worker = platform_version.partition(" on ")[2].partition(" ")[0]
    for lender, names in [("tpu", _FROM_TPU), (worker, _BY_WORKER.get(worker, set()))]:
        tables[platform] |= {key: rule for key, rule in tables[lender].items() if key.name in names}
    for primitive in [*mlir._lowerings, *tables["cpu"]]:
        if primitive.name in _CALLBACKS:
            rule = functools.partial(_refuse_callback, primitive.name)
            mlir.register_lowering(primitive, rule, platform=platform)

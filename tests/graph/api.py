"""c_api.h through ctypes, on libeagerd or on TensorFlow's own library."""

import ctypes
import functools
import os
import re
from collections.abc import Callable, Sequence
from ctypes import c_char_p, c_float, c_int, c_int64, c_size_t, c_ubyte, c_void_p
from pathlib import Path
from typing import Any

from tests.interop import tensorflow_install

HEADERS = Path(__file__).resolve().parents[2] / "client/include/tensorflow/c"
INVALID_ARGUMENT, NOT_FOUND, RESOURCE_EXHAUSTED = 3, 5, 8
FAILED_PRECONDITION, OUT_OF_RANGE, UNIMPLEMENTED = 9, 11, 12


class Port(ctypes.Structure):
    """A TF_Output or a TF_Input."""

    _fields_ = [("oper", c_void_p), ("index", c_int)]


class Buffer(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("length", c_size_t), ("deallocator", c_void_p)]


class AttrMetadata(ctypes.Structure):
    _fields_ = [
        ("is_list", c_ubyte),
        ("list_size", c_int64),
        ("type", c_int),
        ("total_size", c_int64),
    ]


_C_TYPES: dict[str, Any] = {
    "void": None,
    "char*": c_char_p,
    "float": c_float,
    "int64_t": c_int64,
    "size_t": c_size_t,
    "unsigned char": c_ubyte,
    "TF_PayloadVisitor": c_void_p,
    "TF_Output": Port,
    "TF_Input": Port,
    "TF_Buffer": Buffer,
    "TF_AttrMetadata": AttrMetadata,
}


def c_type(spelling: str) -> Any:
    name = spelling.replace("const ", "").strip()
    return _C_TYPES.get(name, c_void_p if "*" in name else c_int)


@functools.cache
def prototypes(header: str = "*.h") -> dict[str, tuple[str, list[str]]]:
    """The result and parameter types of each function, as our headers spell them."""
    text = " ".join(" ".join(path.read_text() for path in HEADERS.glob(header)).split())
    text = re.sub(r"\w+ \(\*(\w+)\)\([^)]*\)", r"void* \1", text)  # Callbacks.
    found = re.findall(r"TF_CAPI_EXPORT ([\w *]+?) (TF_\w+)\( ?([^)]*)\);", text)
    return {
        name: (result, [part.rsplit(" ", 1)[0] for part in parts.split(", ") if part != "void"])
        for result, name, parts in found
    }


def c_array(kind: Any, items: Sequence[Any]) -> Any:
    return (kind * len(items))(*items)


class StatusError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"code {code}: {message}")
        self.code, self.message = code, message


class Api:
    """`api.Name(...)` calls TF_Name. If its last argument, a status, is left out, errors raise."""

    def __init__(self, path: Path) -> None:
        self.library = ctypes.CDLL(str(path))

    def __getattr__(self, name: str) -> Callable[..., Any]:
        result, parameters = prototypes()["TF_" + name]
        function = self.library["TF_" + name]
        function.restype, function.argtypes = c_type(result), [*map(c_type, parameters)]

        def call(*given: Any) -> Any:
            args = [arg.encode() if isinstance(arg, str) else arg for arg in given]
            if len(args) == len(parameters):
                return function(*args)
            status = self.NewStatus()
            try:
                value = function(*args, status)
                if code := self.GetCode(status):
                    raise StatusError(code, self.Message(status).decode(errors="replace"))
                return value
            finally:
                self.DeleteStatus(status)

        setattr(self, name, call)
        return call

    def take(self, buffer: int) -> bytes:
        """The bytes of a TF_Buffer, which is deleted."""
        fields = self.GetBuffer(buffer)
        data = ctypes.string_at(fields.data, fields.length)
        self.DeleteBuffer(buffer)
        return data

    def filled(self, function: str, *args: Any) -> bytes:
        """Calls a function whose last arguments are a buffer to fill and a status."""
        buffer = self.NewBuffer()
        getattr(self, function)(*args, buffer)
        return self.take(buffer)


def lend(data: bytes) -> Any:
    """A TF_Buffer that keeps `data` alive."""
    return ctypes.pointer(Buffer(ctypes.cast(c_char_p(data), c_void_p), len(data)))


@functools.cache
def ours() -> Api:
    return Api(Path(os.environ["EAGERD_LIBRARY"]))


@functools.cache
def theirs() -> Api:
    return Api(tensorflow_install.libraries()[0])

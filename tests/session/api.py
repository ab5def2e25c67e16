"""Sessions through the C API, of libeagerd or of TensorFlow itself."""

import ctypes
import math
import os
from collections.abc import Mapping, Sequence
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any, Self

import numpy as np
import tensorflow as tf  # type: ignore

from tests.interop import tensorflow_install

_STRING_BYTES = 24
_POINTER_RESULTS = """TF_NewStatus TF_NewBuffer TF_NewBufferFromString TF_AllocateTensor
    TF_TensorData TF_StringGetDataPointer TF_NewGraph TF_NewImportGraphDefOptions
    TF_GraphOperationByName TF_NewSessionOptions TF_NewSession TF_LoadSessionFromSavedModel
    TF_SessionListDevices TF_NewDeprecatedSession"""


class Pointer(c_void_p):
    """ctypes would turn a plain c_void_p result into an int, and pass that back as 32 bits."""


class Endpoint(ctypes.Structure):
    _fields_ = [("oper", Pointer), ("index", c_int)]


class _Buffer(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("length", c_size_t)]


def array_of(kind: Any, items: Sequence[Any]) -> Any:
    return (kind * len(items))(*items)


class Library:
    def __init__(self, path: str | Path) -> None:
        self.c = ctypes.CDLL(str(path))
        for name in _POINTER_RESULTS.split():
            getattr(self.c, name).restype = Pointer
        for name in ["TF_Dim", "TF_StringGetSize"]:
            getattr(self.c, name).restype = c_int64
        for name in ["TF_Message", "TF_DeviceListName"]:
            getattr(self.c, name).restype = c_char_p

    def checked(self, function: str, *args: Any) -> Any:
        """Calls a function whose last parameter is a status, and raises one of tf.errors."""
        status = self.c.TF_NewStatus()
        result = getattr(self.c, function)(*args, status)
        code, message = self.c.TF_GetCode(status), self.c.TF_Message(status)
        self.c.TF_DeleteStatus(status)
        if code:
            error = tf.errors.exception_type_from_error_code(code)
            raise error(None, None, message.decode(errors="replace"))
        return result

    def buffer(self, data: bytes) -> Any:
        return self.c.TF_NewBufferFromString(data, c_size_t(len(data)))

    def take_bytes(self, buffer: Pointer) -> bytes:
        fields = ctypes.cast(buffer, ctypes.POINTER(_Buffer)).contents
        data = ctypes.string_at(fields.data, fields.length)
        self.c.TF_DeleteBuffer(buffer)
        return data

    def tensor(self, value: Any) -> Any:
        """A Pointer is a tensor already."""
        if isinstance(value, Pointer):
            return value
        value = np.asarray(value, object if isinstance(value, bytes) else None)
        is_text = value.dtype.kind in "OS"
        size = value.size * (_STRING_BYTES if is_text else value.itemsize)
        dtype = (tf.string if is_text else tf.as_dtype(value.dtype)).as_datatype_enum
        dims = array_of(c_int64, value.shape)
        tensor = self.c.TF_AllocateTensor(dtype, dims, value.ndim, c_size_t(size))
        data = self.c.TF_TensorData(tensor)
        if not is_text:
            ctypes.memmove(data, value.tobytes(), size)
        for index, text in enumerate(value.flat if is_text else []):
            element = c_void_p(data.value + index * _STRING_BYTES)
            self.c.TF_StringInit(element)
            self.c.TF_StringCopy(element, bytes(text), c_size_t(len(text)))
        return tensor

    def take_value(self, tensor: Pointer) -> Any:
        """A resource stays a tensor."""
        dtype = tf.as_dtype(self.c.TF_TensorType(tensor))
        if dtype == tf.resource:
            return tensor
        shape = [self.c.TF_Dim(tensor, axis) for axis in range(self.c.TF_NumDims(tensor))]
        data, count = self.c.TF_TensorData(tensor), math.prod(shape)
        if dtype == tf.string:
            elements = [c_void_p(data.value + index * _STRING_BYTES) for index in range(count)]
            value = np.array([self._text(element) for element in elements], object)
        else:
            value = np.frombuffer(ctypes.string_at(data, count * dtype.size), dtype.as_numpy_dtype)
        self.c.TF_DeleteTensor(tensor)
        return value.reshape(shape)

    def _text(self, element: c_void_p) -> bytes:
        start, size = self.c.TF_StringGetDataPointer(element), self.c.TF_StringGetSize(element)
        return ctypes.string_at(start, size)

    def options(self, target: str = "", config: Any = None) -> Any:
        options = self.c.TF_NewSessionOptions()
        self.c.TF_SetTarget(options, f"grpc://{target}".encode() if target else b"")
        if config is not None:
            data = config.SerializeToString()
            self.checked("TF_SetConfig", options, data, c_size_t(len(data)))
        return options

    def open(self, graph: Any, target: str = "", config: Any = None) -> "Session":
        """A session of a tf.Graph as it is now."""
        session = Session(self, self.c.TF_NewGraph())
        session.extend(graph.as_graph_def())
        session.handle = self.checked("TF_NewSession", session.graph, self.options(target, config))
        return session

    def load(
        self, folder: Path, target: str = "", tags: Sequence[str] = ("serve",), graph: Any = None
    ) -> "Session":
        session = Session(self, graph or self.c.TF_NewGraph())
        names = array_of(c_char_p, [tag.encode() for tag in tags])
        meta_graph = self.c.TF_NewBuffer()
        arguments = [self.options(target), None, bytes(folder), names, len(tags), session.graph]
        session.handle = self.checked("TF_LoadSessionFromSavedModel", *arguments, meta_graph)
        session.meta_graph = tf.compat.v1.MetaGraphDef.FromString(self.take_bytes(meta_graph))
        return session


class Session:
    def __init__(self, library: Library, graph: Pointer) -> None:
        self.library, self.graph = library, graph
        self.handle = Pointer()
        self.meta_graph: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        self.library.checked("TF_DeleteSession", self.handle)
        if self.graph:
            self.library.c.TF_DeleteGraph(self.graph)

    def close(self) -> None:
        self.library.checked("TF_CloseSession", self.handle)

    def extend(self, graph_def: Any, inputs: Mapping[str, str] | None = None) -> None:
        """`inputs` maps nodes of `graph_def` to the tensors of the graph that replace them."""
        c = self.library.c
        options = c.TF_NewImportGraphDefOptions()
        for node, tensor in (inputs or {}).items():
            c.TF_ImportGraphDefOptionsAddInputMapping(options, node.encode(), 0, self.find(tensor))
        buffer = self.library.buffer(graph_def.SerializeToString())
        self.library.checked("TF_GraphImportGraphDef", self.graph, buffer, options)
        c.TF_DeleteBuffer(buffer)

    def find(self, name: str | Endpoint) -> Endpoint:
        if isinstance(name, Endpoint):
            return name
        node, _, index = name.partition(":")
        operation = self.library.c.TF_GraphOperationByName(self.graph, node.encode())
        if not operation:
            raise KeyError(name)
        return Endpoint(operation, int(index or 0))

    def run(
        self,
        fetches: Sequence[str | Endpoint] = (),
        feeds: Mapping[str, Any] | Sequence[tuple[str, Any]] = (),
        targets: Sequence[str] = (),
        options: bytes | None = None,
        metadata: Pointer | None = None,
    ) -> list[Any]:
        library = self.library
        pairs = list(feeds.items() if isinstance(feeds, Mapping) else feeds)
        values = [library.tensor(value) for _, value in pairs]
        results = (Pointer * len(fetches))()
        try:
            library.checked(
                "TF_SessionRun",
                self.handle,
                None if options is None else library.buffer(options),
                array_of(Endpoint, [self.find(name) for name, _ in pairs]),
                array_of(Pointer, values),
                len(pairs),
                array_of(Endpoint, [self.find(name) for name in fetches]),
                results,
                len(fetches),
                array_of(Pointer, [self.find(name).oper for name in targets]),
                len(targets),
                metadata,
            )
        finally:
            for value, (_, given) in zip(values, pairs, strict=True):
                if value is not given:
                    library.c.TF_DeleteTensor(value)
        return [library.take_value(result) for result in results]

    def call(self, signature: str = "serving_default", **inputs: Any) -> dict[str, Any]:
        definition = self.meta_graph.signature_def[signature]
        feeds = {definition.inputs[key].name: value for key, value in inputs.items()}
        keys = sorted(definition.outputs)
        values = self.run([definition.outputs[key].name for key in keys], feeds)
        return dict(zip(keys, values, strict=True))

    def devices(self) -> list[str]:
        library = self.library
        found = library.checked("TF_SessionListDevices", self.handle)
        count = library.c.TF_DeviceListCount(found)
        return [library.checked("TF_DeviceListName", found, i).decode() for i in range(count)]


def node_count(library: Library, graph: Pointer) -> int:
    position, count = c_size_t(0), 0
    library.c.TF_GraphNextOperation.restype = c_void_p
    while library.c.TF_GraphNextOperation(graph, byref(position)):
        count += 1
    return count


EAGERD = Library(os.environ["EAGERD_LIBRARY"])
TENSORFLOW = Library(tensorflow_install.libraries()[0])

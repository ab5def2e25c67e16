"""Sessions through the C API, of libeagerd or of TensorFlow itself."""

import ctypes
import math
from collections.abc import Mapping, Sequence
from ctypes import c_char_p, c_int64, c_void_p
from pathlib import Path
from typing import Any, Self

import numpy as np
import tensorflow as tf  # type: ignore

from tests.graph import api
from tests.graph.api import Port, c_array, lend

_STRING_BYTES = 24


class Library:
    def __init__(self, functions: api.Api) -> None:
        self._functions = functions

    def __getattr__(self, name: str) -> Any:
        """As an Api's, but a status raises one of tf.errors."""
        function = getattr(self._functions, name)

        def call(*args: Any) -> Any:
            try:
                return function(*args)
            except api.StatusError as error:
                kind = tf.compat.v1.errors.exception_type_from_error_code(error.code)
                raise kind(None, None, error.message) from None

        return call

    def tensor(self, value: Any) -> Any:
        """A c_void_p is a tensor already."""
        if isinstance(value, c_void_p):
            return value
        value = np.asarray(value, object if isinstance(value, bytes) else None)
        is_text = value.dtype == object
        size = value.size * (_STRING_BYTES if is_text else value.itemsize)
        dtype = (tf.string if is_text else tf.as_dtype(value.dtype)).as_datatype_enum
        tensor = self.AllocateTensor(dtype, c_array(c_int64, value.shape), value.ndim, size)
        data = self.TensorData(tensor)
        if not is_text:
            ctypes.memmove(data, value.tobytes(), size)
        for index, text in enumerate(value.flat if is_text else []):
            self.StringInit(data + index * _STRING_BYTES)
            self.StringCopy(data + index * _STRING_BYTES, text, len(text))
        return tensor

    def take_value(self, tensor: int | None) -> Any:
        """A resource stays a tensor."""
        dtype = tf.as_dtype(self.TensorType(tensor))
        if dtype == tf.resource:
            return c_void_p(tensor)
        shape = [self.Dim(tensor, axis) for axis in range(self.NumDims(tensor))]
        data, count = self.TensorData(tensor), math.prod(shape)
        if dtype == tf.string:
            value = np.array([self._text(data + i * _STRING_BYTES) for i in range(count)], object)
        else:
            value = np.frombuffer(ctypes.string_at(data, count * dtype.size), dtype.as_numpy_dtype)
        self.DeleteTensor(tensor)
        return value.reshape(shape)

    def _text(self, element: int) -> bytes:
        # As a char*, it would end at the first NUL.
        start = self._functions.library["TF_StringGetDataPointer"]
        start.restype = c_void_p
        return ctypes.string_at(start(c_void_p(element)), self.StringGetSize(element))

    def options(self, target: str = "", config: Any = None) -> Any:
        options = self.NewSessionOptions()
        self.SetTarget(options, f"grpc://{target}" if target else "")
        if config is not None:
            self.SetConfig(options, config.SerializeToString(), config.ByteSize())
        return options

    def open(self, graph: Any, target: str = "", config: Any = None) -> "Session":
        """A session of a tf.Graph as it is now."""
        session = Session(self, self.NewGraph())
        session.extend(graph.as_graph_def())
        session.handle = self.NewSession(session.graph, self.options(target, config))
        return session

    def load(
        self, folder: Path, target: str = "", tags: Sequence[str] = ("serve",), graph: Any = None
    ) -> "Session":
        session = Session(self, graph or self.NewGraph())
        names = c_array(c_char_p, [tag.encode() for tag in tags])
        buffer = self.NewBuffer()
        session.handle = self.LoadSessionFromSavedModel(
            self.options(target), None, bytes(folder), names, len(tags), session.graph, buffer
        )
        session.meta_graph_bytes = self.take(buffer)
        return session


class Session:
    def __init__(self, library: Library, graph: int | None) -> None:
        self.library, self.graph = library, graph
        self.handle = 0
        self.meta_graph_bytes = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        self.library.DeleteSession(self.handle)
        self.library.DeleteGraph(self.graph)

    @property
    def meta_graph(self) -> Any:
        return tf.compat.v1.MetaGraphDef.FromString(self.meta_graph_bytes)

    def close(self) -> None:
        self.library.CloseSession(self.handle)

    def extend(self, graph_def: Any, inputs: Mapping[str, str] | None = None) -> None:
        """`inputs` maps nodes of `graph_def` to the tensors of the graph that replace them."""
        library = self.library
        options = library.NewImportGraphDefOptions()
        for node, tensor in (inputs or {}).items():
            library.ImportGraphDefOptionsAddInputMapping(options, node, 0, self.find(tensor))
        library.GraphImportGraphDef(self.graph, lend(graph_def.SerializeToString()), options)

    def find(self, name: str | Port) -> Port:
        if isinstance(name, Port):
            return name
        node, _, index = name.partition(":")
        operation = self.library.GraphOperationByName(self.graph, node)
        if not operation:
            raise KeyError(name)
        return Port(operation, int(index or 0))

    def run(
        self,
        fetches: Sequence[str | Port] = (),
        feeds: Mapping[str, Any] | Sequence[tuple[str, Any]] = (),
        targets: Sequence[str] = (),
        options: bytes | None = None,
        metadata: Any = None,
    ) -> list[Any]:
        library = self.library
        pairs = list(feeds.items() if isinstance(feeds, Mapping) else feeds)
        values = [library.tensor(value) for _, value in pairs]
        results = (c_void_p * len(fetches))()
        try:
            library.SessionRun(
                self.handle,
                None if options is None else lend(options),
                c_array(Port, [self.find(name) for name, _ in pairs]),
                c_array(c_void_p, values),
                len(pairs),
                c_array(Port, [self.find(name) for name in fetches]),
                results,
                len(fetches),
                c_array(c_void_p, [self.find(name).oper for name in targets]),
                len(targets),
                metadata,
            )
        finally:
            for value in values:
                library.DeleteTensor(value)
        return [library.take_value(result) for result in results]

    def call(self, signature: str = "serving_default", **inputs: Any) -> dict[str, Any]:
        definition = self.meta_graph.signature_def[signature]
        feeds = {definition.inputs[key].name: value for key, value in inputs.items()}
        keys = sorted(definition.outputs)
        values = self.run([definition.outputs[key].name for key in keys], feeds)
        return dict(zip(keys, values, strict=True))

    def devices(self) -> list[str]:
        library = self.library
        found = library.SessionListDevices(self.handle)
        count = library.DeviceListCount(found)
        return [library.DeviceListName(found, i).decode() for i in range(count)]


EAGERD = Library(api.ours())
TENSORFLOW = Library(api.theirs())

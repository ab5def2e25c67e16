"""Graphs on either library, and tests that compare the two."""

import ctypes
import unittest
from collections.abc import Callable, Iterator
from ctypes import c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
import tensorflow as tf  # type: ignore

from tests.graph.api import Api, Port, StatusError, c_array, lend, ours, theirs

AttrValue, GraphDef, NodeDef = tf.compat.v1.AttrValue, tf.compat.v1.GraphDef, tf.compat.v1.NodeDef
FLOAT, INT32 = AttrValue(type=1), AttrValue(type=3)
Dims = list[int] | None  # With -1 for an unknown size.


def shape_attr(dims: Dims) -> Any:
    sizes = None if dims is None else [None if size < 0 else size for size in dims]
    return AttrValue(shape=tf.TensorShape(sizes).as_proto())


def port(value: Any) -> Port:
    """An operation stands for its first output."""
    return value if isinstance(value, Port) else Port(value, 0)


def ports(values: list[Any]) -> Any:
    return c_array(Port, [port(value) for value in values])


def traced(build: Callable[[], Any], **options: Any) -> Any:
    """The GraphDef of what Python code builds."""
    with tf.Graph().as_default() as graph:
        build()
    return graph.as_graph_def(**options)


def tensor_value(api: Api, tensor: int) -> Any:
    """The type, shape and elements of a TF_Tensor, which is deleted."""
    dtype, data = tf.as_dtype(api.TensorType(tensor)), api.TensorData(tensor)
    if dtype == tf.string:
        size = api.TensorByteSize(tensor)
        strings = range(data, data + size, size // api.TensorElementCount(tensor))
        read = ours()  # TensorFlow's headers have these inline.
        items = [read.StringGetDataPointer(at)[: read.StringGetSize(at)] for at in strings]
    else:
        content = ctypes.string_at(data, api.TensorByteSize(tensor))
        items = np.frombuffer(content, dtype.as_numpy_dtype).tolist()
    shape = [api.Dim(tensor, axis) for axis in range(api.NumDims(tensor))]
    api.DeleteTensor(tensor)
    return dtype.name, shape, items


class Graph:
    def __init__(self, api: Api) -> None:
        self.api, self.c = api, api.NewGraph()

    def __del__(self) -> None:
        self.api.DeleteGraph(self.c)

    def start(self, op: str, name: str, /, *inputs: Any, **attrs: Any) -> Any:
        """A list among `inputs` is a list argument. Each attribute is an AttrValue."""
        desc = self.api.NewOperation(self.c, op, name)
        for each in inputs:
            if isinstance(each, list):
                self.api.AddInputList(desc, ports(each), len(each))
            else:
                self.api.AddInput(desc, port(each))
        for attr, value in attrs.items():
            data = value.SerializeToString()
            self.api.SetAttrValueProto(desc, attr, data, len(data))
        return desc

    def add(self, op: str, name: str, /, *inputs: Any, **attrs: Any) -> Any:
        return self.api.FinishOperation(self.start(op, name, *inputs, **attrs))

    def placeholder(self, name: str, dims: Dims = None, dtype: Any = FLOAT) -> Any:
        return self.add("Placeholder", name, dtype=dtype, shape=shape_attr(dims))

    def const(self, name: str, value: Any) -> Any:
        proto = tf.make_tensor_proto(value)
        return self.add(
            "Const", name, dtype=AttrValue(type=proto.dtype), value=AttrValue(tensor=proto)
        )

    def load(self, graph_def: Any, **settings: list[Any]) -> Any:
        """Each of `settings` names TF_ImportGraphDefOptions<Name>, and lists its calls' arguments.

        Returns the requested outputs and operations, and the mappings that are missing."""
        api, options = self.api, self.api.NewImportGraphDefOptions()
        for setter, calls in settings.items():
            for args in calls:
                arguments = args if isinstance(args, tuple) else [args]
                getattr(api, "ImportGraphDefOptions" + setter)(options, *arguments)
        data = graph_def if isinstance(graph_def, bytes) else graph_def.SerializeToString()
        try:
            results = api.GraphImportGraphDefWithResults(self.c, lend(data), options)
            count, indices = ctypes.c_int(), ctypes.POINTER(ctypes.c_int)()

            def listed(getter: str, kind: Any, *more: Any) -> Any:
                items = ctypes.POINTER(kind)()
                pointers = map(ctypes.byref, [count, items, *more])
                getattr(api, "ImportGraphDefResults" + getter)(results, *pointers)
                return items[: count.value]

            outputs = [*map(self.spell, listed("ReturnOutputs", Port))]
            opers = [*map(self.name, listed("ReturnOperations", c_void_p))]
            names = listed("MissingUnusedInputMappings", c_void_p, indices)
            # TensorFlow's names may point into memory that it has freed.
            missing = [ctypes.string_at(name) if api is ours() else None for name in names]
            returned = outputs, opers, [(name, indices[i]) for i, name in enumerate(missing)]
            api.DeleteImportGraphDefResults(results)
            return returned
        finally:
            api.DeleteImportGraphDefOptions(options)

    def __getitem__(self, name: str) -> Any:
        return self.api.GraphOperationByName(self.c, name)

    def __iter__(self) -> Iterator[int]:
        position = c_size_t(0)
        while oper := self.api.GraphNextOperation(self.c, ctypes.byref(position)):
            yield oper

    def name(self, oper: int) -> str:
        return str(self.api.OperationName(oper).decode())

    def spell(self, end: Port) -> str:
        return f"{self.name(end.oper)}:{end.index}"

    def outputs(self, oper: int) -> list[Port]:
        return [Port(oper, index) for index in range(self.api.OperationNumOutputs(oper))]

    def shape(self, value: Any) -> Dims:
        rank = self.api.GraphGetTensorNumDims(self.c, port(value))
        dims = (c_int64 * max(rank, 0))()
        self.api.GraphGetTensorShape(self.c, port(value), dims, rank)
        return None if rank < 0 else list(dims)

    def shapes(self) -> dict[str, Dims]:
        return {self.spell(out): self.shape(out) for oper in self for out in self.outputs(oper)}

    def evaluate(self, value: Any) -> Any:
        """None unless it is a constant."""
        result = c_void_p()
        if not self.api.TryEvaluateConstant(self.c, port(value), ctypes.byref(result)):
            return None
        return tensor_value(self.api, result.value or 0)

    def export(self) -> Any:
        return GraphDef.FromString(self.api.filled("GraphToGraphDef", self.c))

    def describe(self) -> Any:
        """All that the API and the GraphDef tell of each operation, in order."""
        exported = {node.name: node for node in self.export().node}
        return [self._describe(oper, exported[self.name(oper)]) for oper in self]

    def _describe(self, oper: int, exported: Any) -> Any:
        api = self.api

        def listed(function: str, kind: Any, subject: Any, count: int) -> list[Any]:
            items = (kind * count)()
            getattr(api, "Operation" + function)(subject, items, count)
            return list(items)

        def consumers(out: Port) -> list[str]:
            ends = listed("OutputConsumers", Port, out, api.OperationOutputNumConsumers(out))
            return sorted(map(self.spell, ends))

        def controls(side: str) -> list[str]:
            count = getattr(api, "OperationNumControl" + side)(oper)
            return sorted(map(self.name, listed("GetControl" + side, c_void_p, oper, count)))

        inputs = [Port(oper, index) for index in range(api.OperationNumInputs(oper))]
        return {
            "name": self.name(oper),
            "op": (api.OperationOpType(oper), exported.op),
            "device": (api.OperationDevice(oper), exported.device),
            "inputs": [
                (self.spell(api.OperationInput(i)), api.OperationInputType(i)) for i in inputs
            ],
            "all inputs": [*map(self.spell, listed("AllInputs", Port, oper, len(inputs)))],
            "exported inputs": sorted(exported.input, key=lambda text: text * (text[0] == "^")),
            "outputs": [(api.OperationOutputType(o), consumers(o)) for o in self.outputs(oper)],
            "controls": (controls("Inputs"), controls("Outputs")),
            "attrs": dict(sorted(exported.attr.items())),
        }


def outcome(action: Callable[[], Any]) -> Any:
    """What it returns, or the code that it fails with."""
    try:
        return action()
    except StatusError as error:
        return f"code {error.code}"


class GraphTest(unittest.TestCase):
    maxDiff = None

    def agreed(self, scenario: Callable[[Graph], Any]) -> Any:
        """What the scenario gives on a new graph, which must be the same for both libraries."""
        expected = scenario(Graph(theirs()))
        self.assertEqual(scenario(Graph(ours())), expected)
        return expected

    def assert_both_fail(self, faults: dict[str, Callable[[Graph], Any]]) -> None:
        for name, fault in faults.items():
            with self.subTest(name):
                codes = []
                for api in ours(), theirs():
                    with self.assertRaises(StatusError) as raised:
                        fault(Graph(api))
                    codes.append(raised.exception.code)
                self.assertEqual(*codes)

    def assert_fails(self, code: int, text: str, action: Callable[[], Any]) -> None:
        with self.assertRaises(StatusError) as raised:
            action()
        self.assertEqual(raised.exception.code, code, raised.exception.message)
        self.assertIn(text, raised.exception.message)

"""Runs raw ops on TensorFlow's CPU kernels. The only module that imports TensorFlow."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from values import ALL_TYPES, DTYPE_NUMBERS, Array, DType, array

# TensorFlow reads these as it loads. Its own kernels give the same answers on every processor.
os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0", CUDA_VISIBLE_DEVICES="")

import tensorflow  # type: ignore  # noqa: E402
from google.protobuf import text_format  # type: ignore  # noqa: E402
from tensorflow.core.framework import function_pb2  # type: ignore  # noqa: E402
from tensorflow.python.eager import context, execute  # type: ignore  # noqa: E402
from tensorflow.python.framework import kernels, op_def_library, op_def_registry  # type: ignore  # noqa: E402

tf: Any = tensorflow  # For the bodies of functions.
VERSION: str = tf.__version__
OpError: Any = tf.errors.OpError

tf.config.threading.set_intra_op_parallelism_threads(1)


@dataclass(frozen=True)
class Output:
    """A result that later steps of its program can take as an input."""

    tensor: Any
    step: int
    index: int


@dataclass(frozen=True)
class Function:
    """A value for a `func` attribute."""

    name: str
    definitions: Mapping[str, Any]  # By name: its FunctionDef, and those of all that it calls.

    @staticmethod
    def trace(
        body: Callable[..., Any], *signature: tuple[DType, Sequence[int] | None]
    ) -> "Function":
        """From Python that uses `tf`. Each argument has a dtype, and a shape as attributes do."""
        specs = [
            tf.TensorSpec(
                None if shape is None else [None if n < 0 else n for n in shape],
                DTYPE_NUMBERS[dtype],
            )
            for dtype, shape in signature
        ]
        traced = tf.function(body, autograph=False).get_concrete_function(*specs)
        if traced.captured_inputs:
            raise ValueError("pass tensors to a function as arguments")
        _TRACED.append(traced)
        traced.add_to_graph()
        found = [traced.function_def, *traced.graph.as_graph_def().library.function]
        return Function(found[0].signature.name, {f.signature.name: f for f in found})

    @staticmethod
    def parse(text: str, *callees: str) -> "Function":
        """From FunctionDefs as text, for graphs that tracing does not give."""
        found = [text_format.Parse(each, function_pb2.FunctionDef()) for each in (text, *callees)]
        context.ensure_initialized()
        for definition in found:
            context.context().add_function_def(definition)
        return Function(found[0].signature.name, {f.signature.name: f for f in found})


_TRACED: list[Any] = []  # TensorFlow forgets a function when its Python object goes.


@dataclass(frozen=True)
class Call:
    """An op with one entry in `args` for each argument: a tensor, or a list of tensors."""

    op_def: Any
    args: list[Any]
    attrs: Mapping[str, Any]

    @staticmethod
    def of(op: str, args: Sequence[Any], attrs: Mapping[str, Any]) -> "Call":
        """Gives each plain Python value its argument's type, if anything else settles that."""
        op_def = op_def_registry.get(op)
        if op_def is None or len(args) != len(op_def.input_arg):
            raise ValueError(f"TensorFlow has no op {op} of {len(args)} arguments")
        groups = [
            list(value) if is_list(arg) else [value]
            for arg, value in zip(op_def.input_arg, args, strict=True)
        ]
        types = dict(attrs)
        for arg, group in zip(op_def.input_arg, groups, strict=True):
            for value in group:
                if arg.type_attr and isinstance(value, np.ndarray | np.generic):
                    types.setdefault(arg.type_attr, value.dtype)
        converted = []
        for arg, group in zip(op_def.input_arg, groups, strict=True):
            fixed = next((t for t, number in DTYPE_NUMBERS.items() if number == arg.type), None)
            tensors = [_convert(value, types.get(arg.type_attr, fixed)) for value in group]
            converted.append(tensors if is_list(arg) else tensors[0])
        return Call(op_def, converted, attrs)

    def execute(self) -> list[Any]:
        """Skips TensorFlow's Python wrappers, so that its runtime sees a bad call as it is."""
        attrs = {name: self._attr(name, value) for name, value in self.attrs.items()}
        inputs = []
        for arg, value in zip(self.op_def.input_arg, self.args, strict=True):
            tensors = [_to_tensorflow(item) for item in (value if is_list(arg) else [value])]
            inputs += tensors
            attrs.setdefault(arg.number_attr, len(tensors))
            attrs.setdefault(arg.type_list_attr, [t.dtype.as_datatype_enum for t in tensors])
            if tensors:
                attrs.setdefault(arg.type_attr, tensors[0].dtype.as_datatype_enum)
        attrs.pop("", None)
        # TensorFlow looks for some kernels before it fills in their default types.
        for attr in self.op_def.attr:
            if attr.default_value.HasField("type"):
                attrs.setdefault(attr.name, attr.default_value.type)
        outputs = sum(
            len(attrs[arg.type_list_attr]) if arg.type_list_attr else attrs.get(arg.number_attr, 1)
            for arg in self.op_def.output_arg
        )
        flat_attrs = tuple(item for pair in attrs.items() for item in pair)
        if label := _kernel_label(self.op_def.name):
            return self._execute_labelled(label, inputs, attrs)
        ctx = context.context()
        return execute.execute(self.op_def.name, max(outputs, 0), inputs, flat_attrs, ctx) or []

    def functions(self) -> dict[str, Any]:
        """The FunctionDefs that the call needs, by name."""
        return functions_in(self.attrs)

    def _execute_labelled(self, label: str, inputs: list[Any], attrs: dict[str, Any]) -> list[Any]:
        """Only a node of a graph can ask for a kernel with a label."""
        graph = tf.Graph()
        with graph.as_default(), graph._kernel_label_map({self.op_def.name: label}):
            fed = [tf.compat.v1.placeholder(tensor.dtype) for tensor in inputs]
            types = {attr.name: attr.type for attr in self.op_def.attr}
            protos = {
                name: op_def_library.value_to_attr_value(value, types[name], name)
                for name, value in attrs.items()
            }
            node = graph.create_op(self.op_def.name, fed, name="op", attrs=protos)
        with tf.compat.v1.Session(graph=graph) as session:
            results = session.run(node.outputs, dict(zip(fed, map(to_numpy, inputs), strict=True)))
        return [tf.constant(result) for result in results]

    def attr_type(self, name: str) -> str:
        for attr in self.op_def.attr:
            if attr.name == name:
                return str(attr.type)
        raise ValueError(f"{self.op_def.name} has no attribute {name}")

    def _attr(self, name: str, value: Any) -> Any:
        match self.attr_type(name):
            case "type":
                return DTYPE_NUMBERS[value]
            case "list(type)":
                return [DTYPE_NUMBERS[dtype] for dtype in value]
            case "func":
                return value.name
            case "list(func)":
                return [function.name for function in value]
            case _:
                return value


def op_def_of(op: str) -> Any:
    return op_def_registry.get(op)


@functools.cache
def _all_cpu_kernels() -> dict[str, list[Any]]:
    by_op: dict[str, list[Any]] = {}
    for kernel in kernels.get_all_registered_kernels().kernel:
        if kernel.device_type == "CPU":
            by_op.setdefault(kernel.op, []).append(kernel)
    return by_op


def cpu_kernels(op: str) -> list[Any]:
    """The op's KernelDefs."""
    return _all_cpu_kernels().get(op, [])


def _kernel_label(op: str) -> str:
    """The label that all of an op's CPU kernels have, as most of oneDNN's do; or nothing."""
    return min((str(kernel.label) for kernel in cpu_kernels(op)), default="")


def is_list(arg: Any) -> bool:
    return bool(arg.number_attr or arg.type_list_attr)


def _convert(value: Any, dtype: DType | None) -> Array | Output:
    if isinstance(value, Output):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value)
    return array(value, dtype)


def _to_tensorflow(value: Array | Output) -> Any:
    if isinstance(value, Output):
        return value.tensor
    return tf.constant(value, tf.as_dtype(DTYPE_NUMBERS[value.dtype]))


def to_numpy(tensor: Any) -> Array:
    return np.asarray(tensor.numpy(), tensor.dtype.as_numpy_dtype)


def run(op: str, /, *args: Any, **attrs: Any) -> list[Array]:
    """The outputs of an op, which is not recorded."""
    return [to_numpy(tensor) for tensor in Call.of(op, args, attrs).execute()]


def kernel_dtypes(op: str, attr: str = "T") -> list[DType]:
    """The values of a type attribute for which TensorFlow has a CPU kernel."""
    numbers: set[int] = set()
    for kernel in cpu_kernels(op):
        if not kernel.label:
            lists = [c.allowed_values.list.type for c in kernel.constraint if c.name == attr]
            numbers.update(lists[0] if lists else DTYPE_NUMBERS.values())
    declared = next(a for a in op_def_registry.get(op).attr if a.name == attr)
    numbers &= set(declared.allowed_values.list.type or numbers)
    if not numbers:
        raise ValueError(f"TensorFlow has no CPU kernel for {op}")
    return [dtype for dtype in ALL_TYPES if DTYPE_NUMBERS[dtype] in numbers]


def forget_op_state() -> None:
    """Starts the seeded random ops afresh."""
    context.ensure_initialized()
    context.context().clear_kernel_cache()


def functions_in(attrs: Mapping[str, Any]) -> dict[str, Any]:
    """The FunctionDefs that these attributes name, and those that they call, by name."""
    found: dict[str, Any] = {}
    for value in attrs.values():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, Function):
                found.update(item.definitions)
    return found

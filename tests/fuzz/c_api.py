"""As much of libeagerd's C API as it takes to run a step."""

import ctypes
import math
import os
from collections.abc import Sequence
from ctypes import c_char_p, c_float, c_int, c_int64, c_size_t, c_ubyte, c_void_p
from typing import Any

import numpy as np
from values import DTYPE_NUMBERS, STRING, Array

from tests.fuzz.program import DTYPES, Code

_STRING_BYTES = 24
_POINTER_RESULTS = """TF_NewStatus TF_AllocateTensor TF_TensorData TF_StringGetDataPointer
    TF_GetAllOpList TF_GetAllRegisteredKernels TFE_NewContextOptions TFE_NewContext TFE_NewOp
    TFE_OpGetContext TFE_NewTensorHandle TFE_TensorHandleResolve"""


class Pointer(c_void_p):
    """ctypes would turn a plain c_void_p result into an int, and pass that back as 32 bits."""


class _Buffer(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("length", c_size_t)]


class StatusError(Exception):
    def __init__(self, code: Code, message: str) -> None:
        super().__init__(f"{code.name}: {message}")
        self.code, self.message = code, message


def c_array(kind: Any, items: Sequence[Any]) -> Any:
    return (kind * len(items))(*items)


class Library:
    def __init__(self) -> None:
        self.c = ctypes.CDLL(os.environ["EAGERD_LIBRARY"])
        for name in _POINTER_RESULTS.split():
            getattr(self.c, name).restype = Pointer
        for name in ["TF_Dim", "TFE_TensorHandleDim", "TF_StringGetSize"]:
            getattr(self.c, name).restype = c_int64
        self.c.TF_Message.restype = c_char_p
        self._status = self.c.TF_NewStatus()

    def checked(self, function: str, *args: Any) -> Any:
        """Calls a function whose last parameter is a status."""
        result = getattr(self.c, function)(*args, self._status)
        if code := self.c.TF_GetCode(self._status):
            raise StatusError(Code(code), self.c.TF_Message(self._status).decode(errors="replace"))
        return result

    def take_bytes(self, buffer: Pointer) -> bytes:
        fields = ctypes.cast(buffer, ctypes.POINTER(_Buffer)).contents
        data = ctypes.string_at(fields.data, fields.length)
        self.c.TF_DeleteBuffer(buffer)
        return data

    def new_tensor(self, value: Array) -> Any:
        """A tensor of strings only points into `value`."""
        size = value.size * (_STRING_BYTES if value.dtype == STRING else value.itemsize)
        dims = c_array(c_int64, value.shape)
        tensor = self.c.TF_AllocateTensor(
            DTYPE_NUMBERS[value.dtype], dims, value.ndim, c_size_t(size)
        )
        data = self.c.TF_TensorData(tensor)
        if value.dtype != STRING:
            ctypes.memmove(data, value.tobytes(), size)
            return tensor
        for index, text in enumerate(value.flat):
            element = c_void_p(data.value + index * _STRING_BYTES)
            self.c.TF_StringInit(element)
            self.c.TF_StringAssignView(element, text, c_size_t(len(text)))
        return tensor

    def new_handle(self, value: Array) -> Any:
        tensor = self.new_tensor(value)
        handle = self.checked("TFE_NewTensorHandle", tensor)
        self.c.TF_DeleteTensor(tensor)
        return handle

    def shape_of(self, handle: Pointer) -> tuple[int, ...]:
        rank = self.checked("TFE_TensorHandleNumDims", handle)
        return tuple(self.checked("TFE_TensorHandleDim", handle, axis) for axis in range(rank))

    def download(self, handle: Pointer) -> Array:
        tensor = self.checked("TFE_TensorHandleResolve", handle)
        dtype = DTYPES[self.c.TF_TensorType(tensor)]
        shape = [self.c.TF_Dim(tensor, axis) for axis in range(self.c.TF_NumDims(tensor))]
        data, count = self.c.TF_TensorData(tensor), math.prod(shape)
        if dtype == STRING:
            elements = (c_void_p(data.value + index * _STRING_BYTES) for index in range(count))
            value = np.array([self._text(element) for element in elements], STRING)
        else:
            value = np.frombuffer(ctypes.string_at(data, count * dtype.itemsize), dtype)
        self.c.TF_DeleteTensor(tensor)
        return value.reshape(shape)

    def _text(self, element: c_void_p) -> bytes:
        start, size = self.c.TF_StringGetDataPointer(element), self.c.TF_StringGetSize(element)
        return ctypes.string_at(start, size)

    def set_attr(self, op: Pointer, name: bytes, attr_type: str, value: Any) -> None:
        c = self.c
        match attr_type:
            case "string":
                c.TFE_OpSetAttrString(op, name, value.encode(), c_size_t(len(value.encode())))
            case "int":
                c.TFE_OpSetAttrInt(op, name, c_int64(value))
            case "float":
                c.TFE_OpSetAttrFloat(op, name, c_float(value))
            case "bool":
                c.TFE_OpSetAttrBool(op, name, c_ubyte(value))
            case "type":
                c.TFE_OpSetAttrType(op, name, DTYPE_NUMBERS[value])
            case "shape":
                self.checked("TFE_OpSetAttrShape", op, name, *_shape(value))
            case "tensor":
                tensor = self.new_tensor(value)
                self.checked("TFE_OpSetAttrTensor", op, name, tensor)
                c.TF_DeleteTensor(tensor)
            case "func":
                function = value.name.encode()
                c.TFE_OpSetAttrFunctionName(op, name, function, c_size_t(len(function)))
            case _:
                self._set_list(op, name, attr_type, value)

    def _set_list(self, op: Pointer, name: bytes, attr_type: str, items: list[Any]) -> None:
        c, count = self.c, len(items)
        match attr_type:
            case "list(string)":
                texts = [item.encode() for item in items]
                lengths = c_array(c_size_t, [len(text) for text in texts])
                c.TFE_OpSetAttrStringList(op, name, c_array(c_char_p, texts), lengths, count)
            case "list(int)":
                c.TFE_OpSetAttrIntList(op, name, c_array(c_int64, items), count)
            case "list(float)":
                c.TFE_OpSetAttrFloatList(op, name, c_array(c_float, items), count)
            case "list(type)":
                numbers = c_array(c_int, [DTYPE_NUMBERS[item] for item in items])
                c.TFE_OpSetAttrTypeList(op, name, numbers, count)
            case "list(shape)":
                shapes = [_shape(item) for item in items]
                dims = c_array(c_void_p, [ctypes.addressof(shape[0]) for shape in shapes])
                ranks = c_array(c_int, [shape[1] for shape in shapes])
                self.checked("TFE_OpSetAttrShapeList", op, name, dims, ranks, count)
            case "list(func)":
                context = self.checked("TFE_OpGetContext", op)
                calls = [self.checked("TFE_NewOp", context, item.name.encode()) for item in items]
                c.TFE_OpSetAttrFunctionList(op, name, c_array(Pointer, calls), count)
                for call in calls:
                    c.TFE_DeleteOp(call)
            case _:
                raise ValueError(f"cannot set an attribute of type {attr_type}")


def _shape(dims: list[int] | None) -> tuple[Any, int]:
    return c_array(c_int64, dims or []), -1 if dims is None else len(dims)

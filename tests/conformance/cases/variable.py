"""Variables: making, reading and updating them."""

from typing import Any

from oracle import Output, kernel_dtypes
from recorder import Cases
from values import ALL_TYPES, F32, F64, I32, I64, Array, DType, ramp

ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"


def record(cases: Cases) -> None:
    record_values(cases)
    record_names(cases)
    record_misuse(cases)


def handle(cases: Cases, name: str = ANONYMOUS, dtype: DType = F32, **attrs: Any) -> Output:
    return cases.exact("VarHandleOp", dtype=dtype, shape=None, shared_name=name, **attrs)[0]


def variable(cases: Cases, value: Array, name: str = ANONYMOUS) -> Output:
    made = handle(cases, name, value.dtype)
    cases.exact("AssignVariableOp", made, value)
    return made


def read(cases: Cases, source: Output, dtype: DType = F32) -> Output:
    return cases.exact("ReadVariableOp", source, dtype=dtype)[0]


def record_values(cases: Cases) -> None:
    for dtype in ALL_TYPES:
        with cases.program():
            v = variable(cases, ramp(dtype, [2, 2]))
            read(cases, v, dtype)
            if dtype in kernel_dtypes("AssignAddVariableOp", "dtype"):
                cases.exact("AssignAddVariableOp", v, ramp(dtype, [2, 2], 7))
                cases.exact("AssignSubVariableOp", v, ramp(dtype, [2, 2], 2))
                read(cases, v, dtype)

    with cases.program():  # An assignment may change the shape.
        v = handle(cases)
        cases.exact("VarIsInitializedOp", v)
        for shape in [[2, 3], [], [0, 2], [4]]:
            cases.exact("AssignVariableOp", v, ramp(F32, shape))
            cases.exact("VarIsInitializedOp", v)
            cases.exact("VariableShape", v, out_type=I64 if shape else I32)
            cases.exact("AssignAddVariableOp", v, ramp(F32, shape))
            read(cases, v)

    with cases.program():  # An update reaches no tensor that shares the buffer.
        [value] = cases.exact("Neg", ramp(F32, [3]))
        first, second = handle(cases), handle(cases)
        for v in [first, second]:
            cases.exact("AssignVariableOp", v, value)
        cases.exact("AssignAddVariableOp", first, value)
        before = read(cases, first)
        cases.exact("AssignAddVariableOp", first, before)
        cases.exact("DisableCopyOnRead", first)
        cases.exact("IdentityN", [value, before, read(cases, first), read(cases, second)])


def record_names(cases: Cases) -> None:
    for name in ["shared", "", ANONYMOUS]:
        with cases.program():
            first, second = variable(cases, ramp(F32, [2]), name), handle(cases, name)
            cases.exact("VarIsInitializedOp", second)
            for container in ["localhost", "other"]:
                cases.exact("VarIsInitializedOp", handle(cases, name, container=container))
            cases.exact("AssignVariableOp", second, ramp(F32, [3]))
            read(cases, first)
            cases.exact("DestroyResourceOp", first, ignore_lookup_error=False)
            cases.exact("VarIsInitializedOp", first)
            cases.exact("VarIsInitializedOp", second)

    with cases.program():  # A destroyed variable's name is free again, for any type.
        old = variable(cases, ramp(F32, [2]), "reborn")
        read(cases, old)
        cases.exact("DestroyResourceOp", old)
        cases.fails("ReadVariableOp", old, dtype=F32)
        variable(cases, ramp(I32, [3]), "reborn")
        read(cases, old, I32)
        cases.exact("DestroyResourceOp", old)


def record_misuse(cases: Cases) -> None:
    with cases.program():
        v = handle(cases, "never assigned")
        cases.fails("ReadVariableOp", v, dtype=F32)
        cases.fails("VariableShape", v)
        cases.fails("DisableCopyOnRead", v)
        cases.fails("AssignAddVariableOp", v, ramp(F32, [2]))
        cases.fails("DestroyResourceOp", v, ignore_lookup_error=False)
        cases.exact("DestroyResourceOp", v)

    with cases.program():
        v = handle(cases)
        cases.fails("AssignVariableOp", v, ramp(I32, [2]))
        cases.exact("DestroyResourceOp", v, ignore_lookup_error=False)
        cases.exact("AssignVariableOp", v, ramp(F32, [2]), validate_shape=True)
        cases.fails("AssignVariableOp", v, ramp(F32, [3]), validate_shape=True)
        cases.fails("AssignVariableOp", v, ramp(F64, [2]))
        cases.fails("ReadVariableOp", v, dtype=I32)
        cases.fails("AssignSubVariableOp", v, ramp(F32, []))
        read(cases, v)
    cases.fails("ReadVariableOp", ramp(F32, []), dtype=F32)

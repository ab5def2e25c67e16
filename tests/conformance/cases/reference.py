"""The reference variables of TensorFlow 1, which only the nodes of a function can use."""

import math
from collections.abc import Callable
from typing import Any

from oracle import Function, kernel_dtypes, tf
from recorder import Cases
from values import (
    BOOL,
    DTYPE_NUMBERS,
    F16,
    F32,
    I8,
    I32,
    Array,
    DType,
    array,
    extremes,
    ramp,
    sample,
)

from cases.control_flow import node

raw = tf.raw_ops
CALL = "StatefulPartitionedCall"
PAIR = ramp(F32, [2])


def record(cases: Cases) -> None:
    record_updates(cases)
    record_shapes(cases)
    record_names(cases)
    record_order(cases)
    record_control_flow(cases)
    record_misuse(cases)


def variable(name: str, shape: Any = (2,), dtype: DType = F32, **attrs: Any) -> Any:
    return raw.VariableV2(shape=shape, dtype=DTYPE_NUMBERS[dtype], name=name, **attrs)


def signature(name: str, result: str) -> str:
    """As text, for a function from x to y."""
    return f"""signature {{ name: "{name}" input_arg {{ name: "x" type: DT_FLOAT }}
                            output_arg {{ name: "y" type: DT_FLOAT }} }}
               ret {{ key: "y" value: "{result}" }}"""


def variable_node(name: str) -> str:
    return f"""node_def {{ name: "{name}" op: "VariableV2"
                           attr {{ key: "dtype" value {{ type: DT_FLOAT }} }}
                           attr {{ key: "shape" value {{ shape {{ dim {{ size: 2 }} }} }} }} }}"""


def function_of(body: Callable[..., Any], *inputs: Array) -> tuple[Function, list[DType]]:
    """With the types of its results. Python lets no function return a reference itself."""
    types: list[DType] = []

    def values(*arguments: Any) -> Any:
        results = [raw.Identity(input=result) for result in tf.nest.flatten(body(*arguments))]
        by_number = {number: dtype for dtype, number in DTYPE_NUMBERS.items()}
        types[:] = [by_number[result.dtype.as_datatype_enum] for result in results]
        return results

    return Function.trace(values, *[(value.dtype, None) for value in inputs]), types


def call(check: Callable[..., Any], body: Callable[..., Any], *inputs: Array) -> None:
    function, types = function_of(body, *inputs)
    check(CALL, inputs, f=function, Tout=types)


def assign(cases: Cases, name: str, value: Array) -> None:
    def body(x: Any) -> Any:
        return raw.Assign(ref=variable(name, value.shape, value.dtype), value=x)

    call(cases.exact, body, value)


def update(op: str, name: str, value: Array) -> Callable[..., Any]:
    def body(*operands: Any) -> Any:
        reference = variable(name, value.shape, value.dtype)
        if op == "ApplyGradientDescent":
            return raw.ApplyGradientDescent(var=reference, alpha=operands[0], delta=operands[1])
        return getattr(raw, op)(ref=reference, value=operands[0])

    return body


def record_updates(cases: Cases) -> None:
    for dtype in kernel_dtypes("Assign"):
        with cases.program():
            name, start = f"v_{dtype}", ramp(dtype, [2, 2])
            assign(cases, name, start)
            if dtype in kernel_dtypes("AssignAdd"):
                call(cases.exact, update("AssignAdd", name, start), ramp(dtype, [2, 2], 7))
                call(cases.exact, update("AssignSub", name, start), ramp(dtype, [2, 2], 2))
            if dtype in kernel_dtypes("ApplyGradientDescent"):
                descend = update("ApplyGradientDescent", name, start)
                call(cases.summed, descend, array(0.25, dtype), sample(dtype, [2, 2]))

    awkward = [extremes(dtype) for dtype in [F16, F32, I8, I32]]
    for number, start in enumerate([*awkward, ramp(F32, []), ramp(F32, [0, 2])]):
        with cases.program():
            name = f"awkward_{number}"
            assign(cases, name, start)
            call(cases.exact, update("AssignAdd", name, start), start)
            call(cases.exact, update("AssignSub", name, start), start)
            if start.dtype == F32:
                descend = update("ApplyGradientDescent", name, start)
                call(cases.close, descend, array(math.inf), start)


def record_shapes(cases: Cases) -> None:
    def assigner(name: str, shape: Any, validate: bool = True) -> Callable[..., Any]:
        return lambda x: raw.Assign(ref=variable(name, shape), value=x, validate_shape=validate)

    # Until it has a value, a variable has the shape that it declares.
    for number, (declared, given) in enumerate([([2], [3]), ([2, 1], [2]), ([], [1]), (None, [2])]):
        call(cases.fails, assigner(f"declared_{number}", declared), ramp(F32, given))
        call(cases.exact, assigner(f"loose_{number}", declared, False), ramp(F32, given))
    call(cases.exact, assigner("unknown", None), ramp(F32, []))
    call(cases.fails, assigner("partial", [None], False), PAIR)

    with cases.program():
        call(cases.exact, assigner("grows", [2], False), PAIR)
        call(cases.fails, assigner("grows", [2]), ramp(F32, [3]))
        call(cases.exact, assigner("grows", [2], False), ramp(F32, [3]))
        call(cases.exact, assigner("grows", [2]), ramp(F32, [3], 5))
        call(cases.fails, assigner("grows", [2]), PAIR)
        for op in ["AssignAdd", "AssignSub"]:  # These do not broadcast.
            call(cases.fails, update(op, "grows", PAIR), ramp(F32, []))
        descend = update("ApplyGradientDescent", "grows", PAIR)
        call(cases.fails, descend, array(1.0), PAIR)
        call(cases.fails, descend, ramp(F32, [3]), ramp(F32, [3]))
        call(cases.exact, lambda: -variable("grows"))


def record_names(cases: Cases) -> None:
    def shared(node: str, container: str = "") -> Any:
        return variable(node, shared_name="by_attribute", container=container)

    def states() -> Any:
        variables = [variable("by_node"), shared("x"), shared("y", "other")]
        handle = raw.VarHandleOp(dtype=tf.float32, shape=[2], shared_name="by_attribute")
        return [
            *[raw.IsVariableInitialized(ref=each) for each in variables],
            raw.VarIsInitializedOp(resource=handle),
        ]

    with cases.program():
        call(cases.exact, states)
        assign(cases, "by_node", PAIR)
        call(cases.exact, states)
        call(cases.exact, lambda x: raw.Assign(ref=shared("first"), value=x), -PAIR)
        call(cases.exact, states)
        call(cases.exact, lambda: (-variable("by_node"), -shared("second")))


def record_order(cases: Cases) -> None:
    def after_control(x: Any) -> Any:
        v = variable("ordered")
        snapshot = tf.identity(v)
        before = -v
        with tf.control_dependencies([before]):
            added = raw.AssignAdd(ref=v, value=x)
        with tf.control_dependencies([added]):
            return before, tf.square(v), tf.square(snapshot), raw.AddN(inputs=[v, v, snapshot])

    def after_data(x: Any) -> Any:
        v = variable("ordered")
        return v + -raw.AssignSub(
            ref=raw.RefIdentity(input=raw.Assign(ref=v, value=x)), value=x * 3
        )

    def unneeded(x: Any) -> Any:
        raw.Assign(ref=variable("ordered"), value=x)
        return x

    with cases.program():
        assign(cases, "ordered", PAIR)
        call(cases.exact, after_control, PAIR * 10)
        call(cases.exact, after_data, PAIR)
        call(cases.exact, unneeded, PAIR * 100)
        call(cases.exact, lambda: -variable("ordered"))


def record_control_flow(cases: Cases) -> None:
    def branch(condition: Any, x: Any) -> Any:
        no, yes = raw.RefSwitch(data=variable("flow"), pred=condition)
        added = raw.AssignAdd(ref=yes, value=raw.Switch(data=x, pred=condition)[1])
        return raw.Merge(inputs=[-no, added])[0]

    # It adds x three times, and reads the variable after the loop.
    frame = {"frame_name": 's: "loop"'}
    constant = {**frame, "is_constant": "b: true"}
    loop = Function.parse(
        signature("adds_in_a_loop", "after:y:0")
        + variable_node("flow")
        + node("zero", "Const", value="tensor { dtype: DT_FLOAT float_val: 0 }")
        + node("three", "Const", value="tensor { dtype: DT_FLOAT float_val: 3 }")
        + node("limit", "Enter", "three:output:0", **constant)
        + node("step", "Enter", "x", **constant)
        + node("inner", "RefEnter", "flow:ref:0", **constant)
        + node("enter", "Enter", "zero:output:0", **frame)
        + node("count", "Merge", "enter:output:0", "next:output:0", N="i: 2")
        + node("below", "Less", "count:output:0", "limit:output:0")
        + node("go", "LoopCond", "below:z:0")
        + node("switch", "Switch", "count:output:0", "go:output:0")
        + node("one", "OnesLike", "switch:output_true:0")
        + node("add", "AssignAdd", "inner:output:0", "step:output:0", "^one")
        + node("body", "AddV2", "switch:output_true:0", "one:y:0", "^add")
        + node("next", "NextIteration", "body:z:0")
        + node("exit", "Exit", "switch:output_false:0")
        + node("after", "Neg", "flow:ref:0", "^exit")
    )

    with cases.program():
        assign(cases, "flow", PAIR)
        for condition in [True, False, True]:
            call(cases.exact, branch, array(condition, BOOL), PAIR)
        cases.exact(CALL, [PAIR], f=loop, Tout=[F32])


def record_misuse(cases: Cases) -> None:
    call(cases.fails, lambda: variable("unset"))
    call(cases.fails, lambda: -variable("unset"))
    for op in ["AssignAdd", "AssignSub"]:
        call(cases.fails, update(op, "unset", PAIR), PAIR)
        cases.fails(op, PAIR, PAIR)
    call(cases.fails, update("ApplyGradientDescent", "unset", PAIR), array(1.0), PAIR)
    for attrs in [{"shared_name": "_x"}, {"container": "a b"}]:
        call(cases.fails, lambda a=attrs: raw.IsVariableInitialized(ref=variable("named", **a)))

    cases.fails("VariableV2", shape=[2], dtype=F32)
    cases.fails("Assign", PAIR, PAIR)
    cases.fails("ApplyGradientDescent", PAIR, array(1.0), PAIR)
    cases.fails("IsVariableInitialized", PAIR)

    targets = {"a_reference": "v:ref:0", "an_argument": "x", "a_value": "read:output:0"}
    for name, target in targets.items():
        function = Function.parse(
            signature(f"assigns_{name}", "assign:output_ref:0")
            + variable_node("v")
            + node("read", "Identity", "v:ref:0")
            + node("assign", "Assign", target, "x")
        )
        check = cases.exact if name == "a_reference" else cases.fails
        check(CALL, [PAIR], f=function, Tout=[F32])

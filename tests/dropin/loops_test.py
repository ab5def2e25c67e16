"""TF_NewWhile and its kin, against libtensorflow."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int, c_void_p

import numpy as np
import tensorflow as tf

from tests.dropin.running import GraphSession, with_status
from tests.graph.api import INVALID_ARGUMENT, Port, ours, theirs
from tests.graph.graphs import (
    FLOAT,
    INT32,
    AttrValue,
    Graph,
    GraphDef,
    GraphTest,
    port,
    ports,
    shape_attr,
)


class WhileParams(ctypes.Structure):
    _fields_ = [
        ("ninputs", c_int),
        ("cond_graph", c_void_p),
        ("cond_inputs", POINTER(Port)),
        ("cond_output", Port),
        ("body_graph", c_void_p),
        ("body_inputs", POINTER(Port)),
        ("body_outputs", POINTER(Port)),
        ("name", c_char_p),
    ]


class Part(Graph):
    """A graph that a loop owns."""

    def __init__(self, api, c):
        self.api, self.c = api, c

    def __del__(self):
        pass


def start(g, inputs):
    new = g.api.library["TF_NewWhile"]
    new.restype = WhileParams
    array = ports(inputs)
    params = with_status(g.api, lambda status: new(c_void_p(g.c), array, len(inputs), status))
    params.inputs = array  # TensorFlow reads it until the loop is finished.
    return params


def finish(api, params):
    outputs = (Port * params.ninputs)()
    with_status(api, lambda status: api.FinishWhile(byref(params), status, outputs))
    return list(outputs)


def loop(g, inputs, condition, body, name=b"loop"):
    """`condition` and `body` take a graph and the variables. What is None is left unset."""
    params = start(g, inputs)
    params.name = name
    if test := condition(Part(g.api, params.cond_graph), *params.cond_inputs[: len(inputs)]):
        params.cond_output = port(test)
    results = body(Part(g.api, params.body_graph), *params.body_inputs[: len(inputs)])
    for index, result in enumerate(results):
        if result:
            params.body_outputs[index] = port(result)
    return finish(g.api, params)


def below(limit):
    return lambda g, i, *_: g.add("Less", "less", i, g.const("limit", limit))


def increment(g, i):
    return g.add("AddV2", "next", i, g.const("one", 1))


def count(g, condition=None, body=None, **options):
    body = body or (lambda g, i: [increment(g, i)])
    zero = g["zero"] or g.const("zero", 0)
    return loop(g, [zero], condition or below(3), body, **options)


def values(g, outputs, **feeds):
    with GraphSession(g) as session:
        fetches = [each if isinstance(each, str) else g.spell(each) for each in outputs]
        return [each.tolist() for each in session.run(fetches, feeds)]


def nested(g):
    """The sum of j for all j < i < n, as the last output."""

    def inner(g, j, limit, total):
        return [increment(g, j), limit, g.add("AddV2", "sum", total, j)]

    def less(g, a, b, _):
        return g.add("Less", "less", a, b)

    def outer(g, i, n, total):
        outputs = loop(g, [g.const("zero", 0), i, total], less, inner, b"inner")
        return [increment(g, i), n, outputs[2]]

    zero = g.const("zero", 0)
    return loop(g, [zero, g.placeholder("n", [], INT32), zero], less, outer)


class LoopsTest(GraphTest):
    def test_variables_of_several_types(self):
        def body(g, i, power, text):
            return [increment(g, i), g.add("MatMul", "square", power, power), text]

        def scenario(g):
            inputs = [g.placeholder("i", [], INT32), g.const("m", [[1.0, 1.0], [0.0, 1.0]])]
            outputs = loop(g, [*inputs, g.const("text", b"same")], below(3), body)
            spelled = [*map(g.spell, outputs)]
            return spelled, [values(g, outputs, i=np.int32(first)) for first in [0, 7]]

        self.assertEqual(
            self.agreed(scenario),
            (
                ["loop/Exit:0", "loop/Exit_1:0", "loop/Exit_2:0"],
                [[3, [[1, 8], [0, 1]], b"same"], [7, [[1, 1], [0, 1]], b"same"]],
            ),
        )

    def test_nested_loops(self):
        self.assertEqual(self.agreed(lambda g: values(g, nested(g), n=np.int32(6))), [6, 6, 20])

    def test_tensorflow_runs_the_exported_graph(self):
        g, copy = Graph(ours()), Graph(theirs())
        outputs = [*map(g.spell, nested(g))]
        copy.load(g.export())
        self.assertEqual(values(copy, outputs, n=np.int32(6)), [6, 6, 20])

    def test_loops_of_one_name_stay_apart(self):
        g = Graph(ours())
        outputs = [count(g, below(limit))[0] for limit in [3, 5, 3]]
        self.assertEqual(values(g, outputs), [3, 5, 3])

    def test_both_parts_update_a_variable_through_a_function(self):
        @tf.function(autograph=False)
        def add(variable):
            tf.raw_ops.AssignAddVariableOp(resource=variable, value=2.5)
            return True

        with tf.Graph().as_default() as source:
            handle = tf.compat.v1.placeholder(tf.resource, name="handle")
            call = add(handle)
            with tf.control_dependencies([call]):
                tf.identity(handle, "updated")

        def body(g, i, variable):
            g.load(source.as_graph_def(), AddInputMapping=[("handle", 0, variable)])
            return [increment(g, i), g["updated"]]

        def condition(g, i, variable):
            g.load(source.as_graph_def(), AddInputMapping=[("handle", 0, variable)])
            return g.add("LogicalAnd", "both", below(4)(g, i), g[call.op.name])

        g = Graph(ours())
        variable = g.add("VarHandleOp", "v", dtype=FLOAT, shape=shape_attr([]))
        g.add("AssignVariableOp", "init", variable, g.const("first", 1.0))
        outputs = loop(g, [g.const("zero", 0), variable], condition, body)
        g.add("ReadVariableOp", "read", outputs[1], dtype=FLOAT)
        with GraphSession(g) as session:
            session.run(targets=["init"])
            self.assertEqual(session.run(["read"]), [1 + 2.5 * (5 + 4)])

    def test_a_condition_of_unknown_shape_is_checked_when_it_runs(self):
        g = Graph(ours())
        outputs = loop(g, [g.const("pair", [0, 0])], below(3), lambda g, i: [increment(g, i)])
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "condition_is_scalar"):
            values(g, outputs)

    def test_faults(self):
        faults = {
            "at least one input": lambda g: start(g, []),
            "cond_output is not set": lambda g: count(g, lambda *_: None),
            "body_outputs[0] is not set": lambda g: count(g, body=lambda *_: [None]),
            "name is not set": lambda g: count(g, name=None),
            "the condition is int32": lambda g: count(g, lambda g, i: i),
            "has shape [2]": lambda g: count(g, lambda g, i: g.const("c", [True, False])),
        }
        self.assert_both_fail(faults)
        g = Graph(ours())
        g.const("zero", 0)
        faults["the body gives float32"] = lambda g: count(g, body=lambda g, i: [g.const("c", 1.0)])
        faults["body_outputs[0]: "] = lambda g: count(g, body=lambda *_: [g["zero"]])
        unfed = AttrValue(type=tf.bool.as_datatype_enum)
        faults["'unfed'"] = lambda g: count(g, lambda g, i: g.placeholder("unfed", [], unfed))
        before = g.export()
        for text, fault in faults.items():
            with self.subTest(text):
                self.assert_fails(INVALID_ARGUMENT, text, lambda fault=fault: fault(g))
                self.assertEqual(g.export(), before)

    def test_a_failed_loop_uses_up_no_names(self):
        def library(result):
            function = {"signature": {"name": "f", "output_arg": [{"name": result, "type": 3}]}}
            return GraphDef(library={"function": [function]})

        def calling_another_f(g, i, _):
            g.load(library("other"))
            return [i, g.add("f", "call")]

        g = Graph(ours())
        g.load(library("result"))
        inputs = [g.const("zero", 0)] * 2
        self.assert_fails(
            INVALID_ARGUMENT,
            "a different one",
            lambda: loop(g, inputs, below(3), calling_another_f),
        )
        outputs = loop(g, inputs, below(3), lambda g, i, j: [increment(g, i), j])
        self.assertEqual([*map(g.spell, outputs)], ["loop/Exit:0", "loop/Exit_1:0"])

    def test_an_aborted_loop_adds_nothing_and_cannot_be_finished(self):
        g = Graph(ours())
        params = start(g, [g.const("zero", 0)])
        before = g.export()
        increment(Part(g.api, params.body_graph), params.body_inputs[0])
        for each in [byref(params), byref(params), byref(WhileParams()), None]:
            g.api.AbortWhile(each)
        self.assert_fails(INVALID_ARGUMENT, "used up", lambda: finish(g.api, params))
        self.assertEqual(g.export(), before)

    def test_null_arguments(self):
        g = Graph(ours())
        api, zero = g.api, g.const("zero", 0)
        for action in [
            lambda: start(Part(api, None), [zero]),
            lambda: start(g, [None]),
            lambda: with_status(api, lambda s: api.FinishWhile(None, s, ports([None]))),
            lambda: with_status(api, lambda s: api.FinishWhile(byref(start(g, [zero])), s, None)),
        ]:
            self.assert_fails(INVALID_ARGUMENT, "NULL", action)

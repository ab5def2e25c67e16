"""Functions made from graphs, and held by them."""

from ctypes import c_char_p, c_void_p

from tensorflow.core.framework.function_pb2 import FunctionDef

from tests.graph.api import INVALID_ARGUMENT, NOT_FOUND, Port, c_array, ours
from tests.graph.graphs import (
    FLOAT,
    AttrValue,
    Graph,
    GraphDef,
    GraphTest,
    outcome,
    ports,
    shape_attr,
)


def build(g):
    x, y = g.placeholder("In/X", [2, -1]), g.placeholder("7")
    split = g.add("Split", "split", g.const("axis", 0), x, num_split=AttrValue(i=2))
    total = g.add("AddN", "sum", [Port(split, 1), y])
    desc = g.start("LeakyRelu", "leaky", total, alpha=AttrValue(placeholder="slope"))
    for control in x, g["axis"]:
        g.api.AddControlInput(desc, control)
    g.api.SetDevice(desc, "/cpu:0")
    g.api.FinishOperation(desc)
    g.add("RandomUniform", "noise", g.const("dims", [2]), dtype=FLOAT)
    return g


def make(g, inputs, outputs, body=None, names=None, controls=(), name="f", hashed=0, kept_as=None):
    def ends(texts):
        parts = [(text + ":0").split(":") for text in texts]
        return len(texts), ports([Port(g[part[0]], int(part[1])) for part in parts])

    def opers(texts):
        return len(texts), c_array(c_void_p, [g[text] for text in texts])

    def strings(texts):
        return texts and c_array(c_char_p, [text.encode() for text in texts])

    return g.api.GraphToFunctionWithControlOutputs(
        *(g.c, name, hashed, *((-1, None) if body is None else opers(body))),
        *(*ends(inputs), *ends(outputs), strings(names), *opers(controls), strings(kept_as)),
        *(None, "what it does"),
    )


def read(api, function):
    definition = FunctionDef.FromString(api.filled("FunctionToFunctionDef", function))
    for node in definition.node_def:
        node.ClearField("experimental_debug_info")
    return definition


def double(api, name="double", op="AddV2"):
    g = Graph(api)
    x = g.placeholder("x")
    result = ports([g.add(op, "result", x, x)])
    return api.GraphToFunction(g.c, name, 0, -1, None, 1, ports([x]), 1, result, None, None, None)


class FunctionsTest(GraphTest):
    def test_definitions(self):
        for name, args in {
            "whole graph": (["In/X", "7"], ["leaky", "split:1", "leaky", "7"]),
            "part": (["split:1", "7"], ["sum"], ["sum"], ["total"]),
            "names that collide": (["split:1", "7"], ["sum", "7"], ["sum"], ["split", "sum"]),
            "nothing": ([], [], []),
            "control outputs": ([], [], ["noise", "dims"], None, ["noise", "dims"]),
            "named control outputs": ([], [], ["dims"], None, ["dims"], "f", 0, ["kept"]),
        }.items():
            with self.subTest(name):
                self.agreed(lambda g, args=args: read(g.api, make(build(g), *args)))

    def test_faults(self):
        def fault(*args, **options):
            return lambda g: make(build(g), *args, **options)

        def reference(g):
            g.add("VariableV2", "v", dtype=FLOAT, shape=shape_attr([]))
            make(g, [], ["v"])

        self.assert_both_fail(
            {
                "input twice": fault(["7", "7"], []),
                "input with siblings": fault(["split:1"], []),
                "no such input": fault(["7:1"], [], []),
                "no such output": fault([], ["dims:1"], ["dims"]),
                "missing input": fault(["7"], ["sum"], ["sum"]),
                "missing control": fault(["sum"], ["leaky"], ["leaky"]),
                "missing output": fault([], ["sum"], []),
                "name twice": fault(["7"], ["7", "7"], [], ["a", "a"]),
                "control output outside": fault([], [], [], controls=["noise"]),
                "control output twice": fault([], [], ["dims"], controls=["dims", "dims"]),
                "reference": reference,
            }
        )

    def test_a_body_cannot_hold_an_unknown_op(self):
        g = Graph(ours())
        g.load(GraphDef(node=[{"name": "odd", "op": "Oddity"}]))
        self.assert_fails(NOT_FOUND, "node 'odd' (Oddity)", lambda: make(g, [], []))

    def test_the_hash_follows_the_definition(self):
        def name(outputs):
            return ours().FunctionName(make(build(Graph(ours())), [], outputs, hashed=1))

        self.assertRegex(name(["sum"]), rb"^f_\w+$")
        self.assertEqual(name(["sum"]), name(["sum"]))
        self.assertNotEqual(name(["sum"]), name(["noise"]))

    def test_attributes(self):
        def attrs(g):
            api, function, value = g.api, double(g.api), AttrValue(b=True).SerializeToString()
            api.FunctionSetAttrValueProto(function, "_noinline", value, len(value))
            return [
                api.filled("FunctionGetAttrValueProto", function, "_noinline") == value,
                outcome(lambda: api.filled("FunctionGetAttrValueProto", function, "other")),
                outcome(lambda: api.FunctionSetAttrValueProto(function, "other", b"\xff", 1)),
                read(api, function),
            ]

        self.assertEqual(self.agreed(attrs)[:3], [True, "code 3", "code 3"])

    def test_a_graphs_functions(self):
        def copy(g):
            api = g.api
            copies = [
                (double(api), None),
                (double(api), double(api, "gradient")),
                (double(api), double(api, "gradient")),
                (double(api, op="Mul"), None),
                (double(api), double(api)),
                (double(api, "Neg"), None),
            ]
            outcomes = [outcome(lambda a=each: api.GraphCopyFunction(g.c, *a)) for each in copies]
            g.add("double", "call", g.placeholder("x", [2]))
            functions = (c_void_p * 3)()
            counts = [api.GraphGetFunctions(g.c, functions, room) for room in (1, 3)]
            names = sorted(map(api.FunctionName, functions[: api.GraphNumFunctions(g.c)]))
            op_def = api.filled("GraphGetOpDef", g.c, "double")
            return outcomes, counts, names, g.describe(), op_def, [*g.export().library.gradient]

        self.assertEqual(self.agreed(copy)[:2], ([None] * 3 + ["code 3"] * 3, [1, 2]))

    def test_names_must_be_utf8(self):
        g, bad = build(Graph(ours())), b"\xff"
        function, value = make(g, ["In/X", "7"], ["sum"]), AttrValue(i=1).SerializeToString()
        for action in [
            lambda: make(g, ["In/X", "7"], ["sum"], name=bad),
            lambda: g.api.FunctionSetAttrValueProto(function, bad, value, len(value)),
        ]:
            self.assert_fails(INVALID_ARGUMENT, "not UTF-8", action)
        g.api.DeleteFunction(function)

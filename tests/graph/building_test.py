"""Adding, inspecting and changing operations."""

import ctypes
import threading
from ctypes import c_void_p

from tests.graph.api import INVALID_ARGUMENT, Port, c_array, lend, ours
from tests.graph.graphs import (
    FLOAT,
    INT32,
    AttrValue,
    Graph,
    GraphTest,
    NodeDef,
    outcome,
    shape_attr,
    tf,
)


def build(g):
    api = g.api
    x, w = g.placeholder("x", [-1, 3]), g.const("w", [[1.0, 2], [3, 4], [5, 6]])
    product = g.add("MatMul", "scope/product", x, w)
    split = g.add("Split", "split", g.const("axis", 1), product, num_split=AttrValue(i=2))
    g.add("ConcatV2", "joined", [Port(split, 1), Port(split, 0), product], g["axis"])
    g.add("IdentityN", "mixed", [x, g["axis"]])
    variable = g.add("VariableV2", "variable", dtype=FLOAT, shape=shape_attr([3, 2]))
    g.add("Neg", "negated", g.add("Assign", "assign", variable, w))
    desc = g.start("NoOp", "after")
    for oper in split, x, split:
        api.AddControlInput(desc, oper)
    for oper in w, x:
        api.ColocateWith(desc, oper)
    api.SetDevice(desc, "/gpu:0")
    api.FinishOperation(desc)
    api.FinishOperationLocked(api.NewOperationLocked(g.c, "NoOp", "locked"))
    return g


def set_twice(g):
    desc = g.start("Placeholder", "x", dtype=FLOAT)
    g.api.SetAttrType(desc, "dtype", 3)
    g.api.FinishOperation(desc)


class BuildingTest(GraphTest):
    def test_operations(self):
        self.assertEqual(len(self.agreed(lambda g: build(g).describe())), 12)

    def test_list_lengths(self):
        def lengths(g):
            build(g)
            return [
                outcome(lambda side=side, name=name, arg=arg: side(g[name], arg))
                for side in (g.api.OperationInputListLength, g.api.OperationOutputListLength)
                for name in ("split", "joined", "mixed")
                for arg in ("values", "input", "output", "axis")
            ]

        self.assertIn(3, self.agreed(lengths))

    def test_messages(self):
        def messages(g):
            node = NodeDef.FromString(g.api.filled("OperationToNodeDef", build(g)["joined"]))
            unknown = outcome(lambda: g.api.filled("GraphGetOpDef", g.c, "Nothing"))
            op_def = g.api.filled("GraphGetOpDef", g.c, "NoOp")
            return node, op_def, unknown, g.api.filled("GraphVersions", g.c), g["nothing"]

        self.assertEqual(self.agreed(messages)[0].input[0], "split:1")

    def test_faults(self):
        def x(g, dims=None, name="x"):
            return g.placeholder(name, dims)

        self.assert_both_fail(
            {
                "unknown op": lambda g: g.add("Nothing", "n"),
                "name in use": lambda g: g.add("Neg", "x", x(g)),
                "too few inputs": lambda g: g.add("AddV2", "n", x(g)),
                "too many inputs": lambda g: g.add("Neg", "n", x(g), g["x"]),
                "list for one": lambda g: g.add("Neg", "n", [x(g)]),
                "one for list": lambda g: g.add("AddN", "n", x(g)),
                "empty list": lambda g: g.add("AddN", "n", []),
                "mixed list": lambda g: g.add("AddN", "n", [x(g), g.const("c", 1)]),
                "wrong length": lambda g: g.add("AddN", "n", [x(g)], N=AttrValue(i=2)),
                "mixed types": lambda g: g.add("AddV2", "n", x(g), g.const("c", 1)),
                "contradicted type": lambda g: g.add("Neg", "n", x(g), T=INT32),
                "fixed type": lambda g: g.add("LogicalNot", "n", x(g)),
                "type not allowed": lambda g: g.add("Sqrt", "n", g.const("c", 1)),
                "value for reference": lambda g: g.add("Assign", "n", x(g), g["x"]),
                "no such output": lambda g: g.add("Neg", "n", Port(x(g), 1)),
                "missing attribute": lambda g: g.add("Placeholder", "n"),
                "attribute's type": lambda g: g.add("Placeholder", "n", dtype=AttrValue(i=1)),
                "attribute set twice": set_twice,
                "string not allowed": lambda g: g.add(
                    "BiasAdd", "n", x(g), g["x"], data_format=AttrValue(s=b"CHWN")
                ),
                "known shapes": lambda g: g.add("AddV2", "n", x(g, [2]), x(g, [3], "y")),
                "partial shapes": lambda g: g.add("MatMul", "n", x(g, [-1, 3]), x(g, [4, 5], "y")),
                "rank": lambda g: g.add("MatMul", "n", x(g, [3]), x(g, None, "y")),
                "constant": lambda g: g.add("Reshape", "n", x(g, [2, 3]), g.const("c", [4])),
            }
        )

    def test_a_fault_names_the_node_and_leaves_the_graph_as_it_was(self):
        g = build(Graph(ours()))
        before = g.describe()
        self.assert_fails(
            INVALID_ARGUMENT, "node 'bad' (MatMul)", lambda: g.add("MatMul", "bad", g["w"], g["w"])
        )
        self.assert_fails(INVALID_ARGUMENT, "'Nothing'", lambda: g.add("Nothing", "bad"))
        self.assertEqual(g.describe(), before)
        g.add("Neg", "bad", g["w"])

    def test_a_fault_in_data_is_left_for_a_run(self):
        self.agreed(lambda g: g.shape(g.add("FloorDiv", "n", g.const("a", 1), g.const("b", 0))))

    def test_changes(self):
        def change(g):
            api = build(g).api
            other = g.placeholder("other", [-1, 3])
            api.UpdateEdge(g.c, Port(other, 0), Port(g["scope/product"], 0))
            api.AddOperationControlInput(g.c, g["negated"], other)
            api.RemoveAllControlInputs(g.c, g["after"])
            api.SetRequestedDevice(g.c, other, "/cpu:0")
            api.SetAttr(g.c, other, "_note", lend(AttrValue(i=7).SerializeToString()))
            api.ClearAttr(g.c, g["after"], "_class")
            return g.describe()

        self.agreed(change)

        def update(source, index=0):
            return lambda g: g.api.UpdateEdge(
                g.c, Port(source(build(g)), 0), Port(g["scope/product"], index)
            )

        self.assert_both_fail(
            {"shape": update(lambda g: g["w"]), "index": update(lambda g: g["x"], 2)}
        )
        other_type = update(lambda g: g.placeholder("i", None, INT32))
        self.assert_fails(INVALID_ARGUMENT, "must be float32", lambda: other_type(Graph(ours())))

    def test_shapes_follow_a_change_and_types_cannot_change(self):
        g = Graph(ours())
        x = g.placeholder("x", [2])
        y = g.add("Neg", "y", g.add("Neg", "between", x))
        self.assertEqual(g.shape(y), [2])
        g.api.SetAttr(g.c, x, "shape", lend(shape_attr([5, -1]).SerializeToString()))
        self.assertEqual(g.shape(y), [5, -1])
        before, int32 = g.describe(), lend(INT32.SerializeToString())
        self.assert_fails(INVALID_ARGUMENT, "change", lambda: g.api.SetAttr(g.c, x, "dtype", int32))
        self.assert_fails(INVALID_ARGUMENT, "missing", lambda: g.api.ClearAttr(g.c, x, "dtype"))
        self.assertEqual(g.describe(), before)

    def test_an_edge_that_makes_a_cycle_has_no_shape(self):
        g = Graph(ours())
        first = g.add("Neg", "first", g.placeholder("x", [2]))
        second = g.add("Neg", "second", first)
        g.api.UpdateEdge(g.c, Port(second, 0), Port(first, 0))
        self.assertIsNone(g.shape(second))

    def test_a_while_takes_another_input(self):
        def extend(g):
            x, y = g.placeholder("x"), g.const("y", 1)
            call = AttrValue(func={"name": "f"})
            loop = g.add("While", "loop", [x], cond=call, body=call)
            g.api.SetAttr(
                g.c, loop, "T", lend(AttrValue(list={"type": [1, 3]}).SerializeToString())
            )
            g.api.AddWhileInputHack(g.c, Port(y, 0), loop)
            return g.describe()[-1]

        self.assertEqual(self.agreed(extend)["inputs"], [("x:0", 1), ("y:0", 3)])

    def test_operations_of_another_graph_are_refused(self):
        g, other = build(Graph(ours())), build(Graph(ours()))
        api, foreign = g.api, Port(other["x"], 0)

        def described(call):
            desc = g.start("NoOp", "n")
            call(desc, foreign.oper)
            api.FinishOperation(desc)

        before = g.describe(), other.describe()
        for action in [
            lambda: g.add("Neg", "n", foreign),
            lambda: described(api.AddControlInput),
            lambda: described(api.ColocateWith),
            lambda: g.shape(foreign),
            lambda: g.evaluate(foreign),
            lambda: api.GraphSetTensorShape(g.c, foreign, None, 0),
            lambda: api.UpdateEdge(g.c, foreign, Port(g["scope/product"], 0)),
            lambda: api.ClearAttr(g.c, foreign.oper, "shape"),
            lambda: g.load(tf.compat.v1.GraphDef(), AddControlDependency=[foreign.oper]),
            lambda: g.load(tf.compat.v1.GraphDef(), AddInputMapping=[("x", 0, foreign)]),
        ]:
            self.assert_fails(INVALID_ARGUMENT, "another graph", action)
        api.AddOperationControlInput(g.c, g["x"], foreign.oper)
        self.assertEqual((g.describe(), other.describe()), before)

    def test_short_arrays_and_wild_indices(self):
        g = build(Graph(ours()))
        controls = c_array(c_void_p, [None, None])
        self.assertEqual(g.api.OperationGetControlInputs(g["after"], controls, 1), 2)
        self.assertEqual(list(controls), [g["split"], None])
        for index in -1, 1, 2**31 - 1:
            end = Port(g["negated"], index)
            self.assertIsNone(g.api.OperationInput(end).oper)
            self.assertEqual(g.api.OperationOutputType(end), 0)
            self.assertEqual(g.api.OperationOutputNumConsumers(end), 0)
        position = ctypes.c_size_t(2**63)
        self.assertIsNone(g.api.GraphNextOperation(g.c, ctypes.byref(position)))

    def test_threads_share_a_graph(self):
        g = Graph(ours())
        x = g.placeholder("x", [-1, 2])

        def add_many(thread):
            for i in range(300):
                g.shape(g.add("AddV2", f"sum_{thread}_{i}", x, x))

        threads = [threading.Thread(target=add_many, args=[i]) for i in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(g.api.OperationOutputNumConsumers(Port(x, 0)), 2 * 4 * 300)

    def test_text_that_no_parser_would_take_is_refused(self):
        g, bad = Graph(ours()), b"\xff"
        api, x = g.api, g.placeholder("x")
        before = g.export()

        def finish(setter, *args):
            desc = g.start("NoOp", "n")
            setter(desc, *args)
            api.FinishOperation(desc)

        for action in [
            lambda: g.add("NoOp", bad),
            lambda: finish(api.SetDevice, bad),
            lambda: finish(api.SetAttrInt, bad, 1),
            lambda: finish(api.SetAttrPlaceholder, "_a", bad),
            lambda: finish(api.SetAttrFuncName, "_a", bad, 1),
            lambda: api.SetAttr(g.c, x, bad, lend(FLOAT.SerializeToString())),
            lambda: g.load(before, SetPrefix=[bad]),
        ]:
            self.assert_fails(INVALID_ARGUMENT, "not UTF-8", action)
        api.SetRequestedDevice(g.c, x, bad)
        self.assertEqual(g.export(), before)

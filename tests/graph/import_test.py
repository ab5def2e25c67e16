"""Importing and exporting GraphDefs."""

import random

from tests.graph.api import (
    INVALID_ARGUMENT,
    NOT_FOUND,
    RESOURCE_EXHAUSTED,
    Port,
    StatusError,
    lend,
    ours,
)
from tests.graph.graphs import FLOAT, INT32, AttrValue, Graph, GraphDef, GraphTest, tf, traced

v1 = tf.compat.v1


def small():
    x = v1.placeholder(tf.float32, [None, 2], name="x")
    first, _ = tf.split(x, 2, axis=1, name="scope/split")
    ready = tf.no_op("ready")
    with tf.control_dependencies([ready]), v1.colocate_with(x), tf.device("/cpu:0"):
        tf.add(first, x, name="sum")


def with_loop_and_function():
    v1.disable_control_flow_v2()
    try:
        count = v1.Variable(3, use_resource=False, name="count")
        tf.while_loop(lambda i: i < count, lambda i: [i + 1], [0])
    finally:
        v1.enable_control_flow_v2()
    tf.function(lambda x: x * 2, autograph=False)(tf.constant(1.0))


def nodes(*specs):
    """Each is a name, an op, inputs and attributes."""
    graph_def = GraphDef(versions={"producer": 1000})
    for name, op, inputs, attrs in specs:
        graph_def.node.add(name=name, op=op, input=inputs, attr=attrs)
    return graph_def


X = ("x", "Placeholder", [], {"dtype": FLOAT})


def neg(name, *inputs, dtype=FLOAT):
    return name, "Neg", inputs, {"T": dtype}


class ImportTest(GraphTest):
    def test_loops_and_functions_in_any_order(self):
        graph_def = traced(with_loop_and_function)
        for seed in range(3):
            shuffled = GraphDef(library=graph_def.library, versions=graph_def.versions)
            shuffled.node.extend(random.Random(seed).sample([*graph_def.node], len(graph_def.node)))

            def load(g, shuffled=shuffled):
                g.load(shuffled, SetPrefix=["in"])
                return g.describe(), g.export().library, g.export().versions

            described, library, _ = self.agreed(load)
            self.assertIn((b"NextIteration", "NextIteration"), [each["op"] for each in described])
            self.assertEqual(len(library.function), 1)

    def test_an_export_imports_into_tensorflow_and_runs(self):
        g = Graph(ours())
        g.load(traced(with_loop_and_function))
        with tf.Graph().as_default(), v1.Session() as session:
            tf.import_graph_def(g.export(), name="")
            session.run("count/Assign")
            self.assertEqual(session.run(["while/Exit:0", "PartitionedCall:0"]), [3, 2])

    def test_options(self):
        graph_def = traced(small)
        for name, settings in {
            "prefix": lambda g: {"SetPrefix": ["p/"], "SetDefaultDevice": ["/gpu:1"]},
            "unique names": lambda g: {"SetUniquifyNames": [1]},
            "unique prefix": lambda g: {"SetPrefix": ["scope"], "SetUniquifyPrefix": [1]},
            "dependencies": lambda g: {"SetPrefix": ["p"], "AddControlDependency": [g["sum"]]},
            "mappings": lambda g: {
                "SetPrefix": ["p"],
                "AddInputMapping": [
                    ("x", 0, Port(g["sum"], 0)),
                    ("scope/split", 1, Port(g["x"], 0)),
                    ("scope/split", 2, Port(g["x"], 0)),
                    ("absent", 0, Port(g["x"], 0)),
                ],
                "RemapControlDependency": [("ready", g["x"]), ("gone", g["x"])],
                "AddControlDependency": [g["ready"]],
                "AddReturnOutput": [("x", 0), ("scope/split", 0), ("sum", 0)],
                "AddReturnOperation": ["ready"],
            },
        }.items():

            def load_twice(g, settings=settings):
                g.load(graph_def)
                outputs, opers, missing = g.load(graph_def, **settings(g))
                return (outputs, opers, [index for _, index in missing]), g.describe()

            with self.subTest(name):
                self.assertEqual(len(self.agreed(load_twice)[1]), 2 * len(graph_def.node))

    def test_missing_mappings_are_named(self):
        g = Graph(ours())
        anchor = Port(g.placeholder("anchor"), 0)
        mappings = [("x", 0, anchor), ("x", 1, anchor), ("absent", 0, anchor)]
        self.assertEqual(g.load(nodes(X), AddInputMapping=mappings)[2], [(b"absent", 0), (b"x", 1)])

    def test_the_other_ways_to_import(self):
        def load(g):
            api, options, out = g.api, g.api.NewImportGraphDefOptions(), (Port * 1)()
            data = lend(traced(small).SerializeToString())
            api.GraphImportGraphDef(g.c, data, options)
            api.ImportGraphDefOptionsSetPrefix(options, "p")
            api.ImportGraphDefOptionsAddReturnOutput(options, "sum", 0)
            with self.assertRaises(StatusError):
                api.GraphImportGraphDefWithReturnOutputs(g.c, data, options, out, 0)
            api.GraphImportGraphDefWithReturnOutputs(g.c, data, options, out, 1)
            counts = (
                api.ImportGraphDefOptionsNumReturnOutputs(options),
                api.ImportGraphDefOptionsNumReturnOperations(options),
            )
            api.DeleteImportGraphDefOptions(options)
            return g.spell(out[0]), counts, g.describe()

        self.assertEqual(self.agreed(load)[:2], ("p/sum:0", (1, 0)))

    def test_attributes_of_other_releases(self):
        def load(g):
            g.load(nodes(X, ("y", "MatMul", ["x", "x:0"], {"T": FLOAT, "new": AttrValue(i=1)})))
            return g.describe()[1]["attrs"]

        self.assertLessEqual({"new", "transpose_a"}, set(self.agreed(load)))

    def test_faults(self):
        def load(*specs, **settings):
            return lambda g: g.load(nodes(*specs), **settings)

        def load_twice(g):
            g.load(nodes(X))
            g.load(nodes(X))

        self.assert_both_fail(
            {
                "not a message": lambda g: g.load(b"\xff\xff"),
                "too new": lambda g: g.load(GraphDef(versions={"min_consumer": 10**6})),
                "name in use": load_twice,
                "name twice": load(X, X),
                "no name": load(("", "NoOp", [], {})),
                "no op": load(("n", "", [], {})),
                "unknown input": load(neg("y", "x")),
                "unknown control": load(X, neg("y", "x", "^z")),
                "control first": load(X, neg("y", "^x", "x")),
                "too many inputs": load(X, neg("y", "x", "x")),
                "no such output": load(X, neg("y", "x:1")),
                "wrong type": load(X, neg("y", "x", dtype=INT32)),
                "missing attribute": load(("x", "Placeholder", [], {})),
                "attribute's type": load(("x", "Placeholder", [], {"dtype": AttrValue(i=1)})),
                "cycle": load(neg("y", "z"), neg("z", "y")),
                "return absent output": load(X, AddReturnOutput=[("y", 0)]),
                "return wild output": load(X, AddReturnOutput=[("x", 1)]),
                "return absent operation": load(X, AddReturnOperation=["y"]),
                "mapping's type": lambda g: g.load(
                    nodes(X, neg("y", "x")), AddInputMapping=[("x", 0, Port(g.const("c", 1), 0))]
                ),
            }
        )

    def test_ops_that_eagerd_lacks_can_be_inspected(self):
        g = Graph(ours())
        shapes = AttrValue(list={"shape": [{"dim": [{"size": 3}]}]})
        g.load(
            nodes(
                X,
                ("odd", "Oddity", ["x"], {"k": AttrValue(i=4)}),
                neg("y", "odd:2", dtype=INT32),
                ("shaped", "Oddity", ["odd:1"], {"_output_shapes": shapes}),
            )
        )
        odd = g.describe()[1]
        self.assertEqual((odd["inputs"], odd["attrs"]), ([("x:0", 1)], {"k": AttrValue(i=4)}))
        self.assertEqual(odd["outputs"], [(0, []), (0, ["shaped:0"]), (3, ["y:0"])])
        self.assertEqual((g.shape(g["y"]), g.shape(g["shaped"])), (None, [3]))
        self.assertIsNone(g.evaluate(g["y"]))
        self.assert_fails(NOT_FOUND, "node 'odd' (Oddity)", lambda: g.shape(Port(g["odd"], 3)))

    def test_short_graphs_cannot_claim_much_memory(self):
        g = Graph(ours())
        wild = nodes(("odd", "Oddity", [], {}), neg("y", "odd:2000000000"))
        self.assert_fails(INVALID_ARGUMENT, "at most", lambda: g.load(wild))
        attrs = {"T": FLOAT, "num": AttrValue(i=2**17)}
        many = nodes(X, *[(f"n{i}", "Unpack", ["x"], attrs) for i in range(100)])
        self.assert_fails(RESOURCE_EXHAUSTED, "at most", lambda: g.load(many))
        g.load(nodes(X, ("n", "Unpack", ["x"], attrs)))

    def test_a_corrupt_graph_imports_whole_or_not_at_all(self):
        def build():
            small()
            with_loop_and_function()

        data, generator, loaded = (
            traced(build).SerializeToString(deterministic=True),
            random.Random(1),
            0,
        )
        for _ in range(1500):
            damaged = bytearray(data)
            for _ in range(generator.randint(1, 2)):
                damaged[generator.randrange(len(data))] = generator.randrange(128)
            g = Graph(ours())
            anchor = g.placeholder("anchor", [3, 2])
            before = g.api.filled("GraphToGraphDef", g.c)
            try:
                g.load(
                    bytes(damaged),
                    AddInputMapping=[("x", 0, Port(anchor, 0))],
                    AddControlDependency=[anchor],
                )
            except StatusError:
                self.assertEqual(g.api.filled("GraphToGraphDef", g.c), before)
                self.assertEqual(g.api.OperationOutputNumConsumers(Port(anchor, 0)), 0)
                self.assertEqual(g.api.OperationNumControlOutputs(anchor), 0)
            else:
                loaded += 1
                g.shapes()
                Graph(ours()).load(g.api.filled("GraphToGraphDef", g.c))
        self.assertTrue(100 < loaded < 1400, loaded)

    def test_a_long_chain_in_reverse(self):
        length = 50000
        chain = [neg(f"n{i}", f"n{i - 1}" if i else "x") for i in reversed(range(length))]
        shape = AttrValue(shape={"dim": [{"size": -1}, {"size": 7}]})
        g = Graph(ours())
        g.load(nodes(*chain, ("x", "Placeholder", [], {"dtype": FLOAT, "shape": shape})))
        self.assertEqual(g.shape(g[f"n{length - 1}"]), [-1, 7])

    def test_a_failure_takes_back_the_type_that_it_gave_an_unknown_output(self):
        g = Graph(ours())
        g.load(nodes(("odd", "Oddity", [], {"_output_shapes": AttrValue(list={"shape": [{}]})})))
        before, mapping = g.describe(), [("x", 0, Port(g["odd"], 0))]
        for text, graph_def in {
            "must be int32": nodes(neg("y", "x"), neg("z", "y", dtype=INT32)),
            "both float32 and int32": nodes(("y", "Reshape", ["x", "x"], {"T": FLOAT})),
        }.items():
            self.assert_fails(
                INVALID_ARGUMENT, text, lambda d=graph_def: g.load(d, AddInputMapping=mapping)
            )
            self.assertEqual(g.describe(), before)

    def test_a_functions_default_must_have_the_type_of_its_attribute(self):
        graph_def = nodes(("call", "f", [], {}))
        signature = graph_def.library.function.add().signature
        signature.name = "f"
        signature.output_arg.add(name="y", type_attr="T")
        signature.attr.add(name="T", type="type", default_value=AttrValue(list={}))
        self.assert_fails(INVALID_ARGUMENT, "not of type", lambda: Graph(ours()).load(graph_def))

    def test_a_function_is_not_taken_for_an_op_that_eagerd_lacks(self):
        graph_def, g = nodes(("call", "PlaceholderV2", [], {})), Graph(ours())
        signature = {"name": "PlaceholderV2", "output_arg": [{"name": "y", "type": 1}]}
        graph_def.library.function.add(signature=signature)
        g.load(graph_def)
        self.assertIsNone(g.shape(g["call"]))

    def test_a_list_counts_only_the_elements_of_its_type(self):
        g = Graph(ours())
        g.load(nodes(("n", "NoOp", [], {"_mixed": AttrValue(list={"s": [b"a"], "i": [1, 2]})})))
        self.assertEqual(g.api.OperationGetAttrMetadata(g["n"], "_mixed").list_size, 1)

    def test_a_name_with_very_many_scopes(self):
        g, deep = Graph(ours()), "a/" * 500_000 + "z"
        for name in deep, "a/a", "a/b", "a_1", "a":
            g.load(nodes((name, "NoOp", [], {})), SetUniquifyNames=[1])
        self.assertEqual([*map(g.name, g)], [deep, "a/a_1", "a/b", "a_1", "a_2"])

    def test_a_node_with_very_many_edges(self):
        g, count = Graph(ours()), 30_000
        inputs, controls = ["back"] * count + ["x"], [f"c{i}" for i in range(count)]
        merge = ("merge", "Merge", inputs, {"T": FLOAT, "N": AttrValue(i=len(inputs))})
        back = ("back", "NextIteration", ["merge"], {"T": FLOAT})
        g.load(nodes(X, merge, back, *[(name, "NoOp", [], {}) for name in controls]))
        for name in [*controls, controls[0]]:
            g.api.AddOperationControlInput(g.c, g["merge"], g[name])
        self.assertEqual(g.export().node[1].input, inputs + ["^" + name for name in controls])

"""TF_AddGradients, against Python's gradients for values and libtensorflow for its behaviour."""

import re
from pathlib import Path

import numpy as np
import tensorflow as tf

from tests.dropin.gradient_cases import cases
from tests.dropin.running import GraphSession, with_status
from tests.graph.api import INVALID_ARGUMENT, NOT_FOUND, UNIMPLEMENTED, Port, lend, ours
from tests.graph.graphs import AttrValue, Graph, GraphTest, ports, traced

ROOT = Path(__file__).resolve().parents[2]
v1, raw = tf.compat.v1, tf.raw_ops
tf.RegisterGradient("Snapshot")(lambda _, gradient: gradient)  # Python has none for this copy.


def find(g, names):
    parts = [name.partition(":") for name in names]
    return ports([Port(g[node], int(index or 0)) for node, _, index in parts])


def gradients(g, ys, xs, seeds=None, prefix=None):
    """By name. None where there is no gradient."""
    api, results = g.api, (Port * len(xs))()
    add = api.AddGradients if prefix is None else api.AddGradientsWithPrefix
    arguments = [g.c] if prefix is None else [g.c, prefix]
    arguments += [find(g, ys), len(ys), find(g, xs), len(xs), seeds and find(g, seeds)]
    with_status(api, lambda status: add(*arguments, status, results))
    return [g.spell(result) if result.oper else None for result in results]


def names(tensors):
    return [tensor.name for tensor in tensors]


def uneven_like(y):
    """So that a gradient that goes to the wrong element shows."""
    return tf.reshape(tf.sin(tf.cast(tf.range(tf.size(y)) + 1, y.dtype)), tf.shape(y))


def variable_cases():
    """Each as its results, and the variable."""
    handle = v1.get_variable("resource", [4, 3], use_resource=True).handle
    reference = v1.get_variable("reference", [4, 3], use_resource=False)._ref()
    value = raw.ReadVariableOp(resource=handle, dtype=tf.float32)
    lookup = {"resource": handle, "dtype": tf.float32}
    return [
        ([value * value, raw.ResourceGather(indices=[[3, 0], [3, 3]], **lookup)], handle),
        ([raw.ResourceGatherNd(indices=[[3, 0], [3, 0]], **lookup)], handle),
        ([reference * raw.RefIdentity(input=reference)], reference),
    ]


def ops_with_rules():
    text = "".join(path.read_text() for path in (ROOT / "client/graph").glob("gradient_*.cc"))
    entries = re.findall(r'^    \{((?:"[\w ]+"\s*)+),', text, re.MULTILINE)
    return set(re.findall(r"\w+", " ".join(entries)))


class ValuesTest(GraphTest):
    def compare(self, results, feeds, rtol):
        """Each of `results` lists forms of one function, as their ys and xs in the default graph.

        TensorFlow differentiates the first form, and eagerd all. Returns the ops in them."""
        ops = {op.type for op in v1.get_default_graph().get_operations()}
        seeds = [[uneven_like(y) for y in forms[0][0]] for forms in results]
        initializer = v1.global_variables_initializer()
        g = Graph(ours())
        g.load(v1.get_default_graph().as_graph_def())
        labels, theirs, mine = [], [], []
        for forms, dys in zip(results, seeds, strict=True):
            expected = tf.gradients(*forms[0], dys)
            theirs += [tf.convert_to_tensor(e) for e in expected if e is not None] * len(forms)
            for ys, xs in forms:
                actual = gradients(g, names(ys), names(xs), names(dys))
                self.assertEqual([a is None for a in actual], [e is None for e in expected], ys)
                labels += [f"{names(ys)} by {x.name}" for x, a in zip(xs, actual, strict=True) if a]
                mine += filter(None, actual)

        config = v1.ConfigProto()
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        with v1.Session(config=config) as reference, GraphSession(g) as session:
            reference.run(initializer)
            session.run(targets=[initializer.name])
            pairs = zip(session.run(mine, feeds), reference.run(theirs, feeds), strict=True)
        for label, (actual, expected) in zip(labels, pairs, strict=True):
            with self.subTest(label):
                self.assertEqual((actual.dtype, actual.shape), (expected.dtype, expected.shape))
                scale = np.abs(expected).max(initial=0)
                np.testing.assert_allclose(actual, expected, rtol, rtol * scale, equal_nan=False)
        return ops

    def test_every_rule_with_known_and_unknown_shapes(self):
        dice, results, feeds = np.random.default_rng(0), [], {}
        with tf.Graph().as_default():
            v1.set_random_seed(1)
            for function, shapes in cases():
                xs = [v1.placeholder(tf.float32, shape) for shape in shapes]
                feeds |= {x.name: np.float32(dice.uniform(0.1, 0.9, x.shape)) for x in xs}
                vague = [v1.placeholder_with_default(x, [None] * x.shape.rank) for x in xs]
                results.append([(tf.nest.flatten(function(*each)), each) for each in [xs, vague]])
            results += [[(ys, [x])] for ys, x in variable_cases()]
            ops = self.compare(results, feeds, 1e-5)
        self.assertGreater(len(ops_with_rules()), 100)
        self.assertEqual(ops_with_rules() - ops, set())

    def test_other_types_and_unknown_ranks(self):
        for dtype, rtol in [(tf.float64, 1e-12), (tf.float16, 4e-3), (tf.bfloat16, 3e-2)]:
            with tf.Graph().as_default():
                x, w = v1.placeholder(dtype), v1.placeholder(dtype)
                y = tf.reduce_mean(tf.square(tf.maximum(x * w, w)) / (x + 1), -1)
                values = {x.name: [[0.5, 2], [3, 1.5]], w.name: [1, 0.25]}
                feeds = {name: np.array(v, dtype.as_numpy_dtype) for name, v in values.items()}
                self.compare([[([y], [x, w])]], feeds, rtol)

    def test_rare_forms_agree_with_the_plain_ones(self):
        def entropy(logits, labels):
            return raw.SoftmaxCrossEntropyWithLogits(features=logits, labels=labels).loss

        with tf.Graph().as_default():
            x = v1.placeholder(tf.float32, [2, 3])
            axis, order = (
                v1.placeholder(tf.int32) for _ in range(2)
            )  # Hidden from Python's checks.
            column, labels = x[:, :1], tf.nn.softmax(x)
            pairs = [
                (x[1, 2], raw.GatherNd(params=x, indices=[1, 2])),
                (x[1], raw.GatherNd(params=x, indices=[1])),
                (tf.transpose(x), raw.Transpose(x=x, perm=order)),
                (tf.concat([x, x * x], 1), raw.ConcatV2(values=[x, x * x], axis=axis)),
            ]
            results = [[([y], [x]) for y in pair] for pair in pairs]
            results += [[([entropy(each, labels)], [labels]) for each in [column + x * 0, column]]]
            feeds = {x.name: np.float32([[1, 2, 4], [3, 0, 1]]), axis.name: np.int32([1])}
            self.compare(results, feeds | {order.name: np.int32([-1, 0])}, 1e-5)

    def test_a_batched_gather_from_a_variable(self):
        """Python's own rule fails on it."""

        def build():
            variable = tf.Variable(tf.zeros([2, 3]), name="v")
            raw.ResourceGather(
                resource=variable.handle,
                indices=[[2, 2], [0, 1]],
                dtype=tf.float32,
                batch_dims=1,
                name="y",
            )

        g = Graph(ours())
        g.load(traced(build))
        with GraphSession(g) as session:
            session.run(targets=["v/Assign"])
            gradient = session.run(gradients(g, ["y"], ["v"]))[0]
        self.assertEqual(gradient.tolist(), [[0, 0, 2], [1, 1, 0]])

    def test_the_manual_lists_the_rules(self):
        section = (ROOT / "docs/libtensorflow.md").read_text().partition("## Gradients")[2]
        rows = "".join(line for line in section.splitlines() if line.startswith("|"))
        self.assertEqual(set(re.findall(r"`(\w+)`", rows)), ops_with_rules())


def sample(g):
    def build():
        x = v1.placeholder(tf.float32, [2], "x")
        v1.placeholder(tf.float32, [2], "unused")
        y = tf.multiply(tf.square(x, "square"), x, "y")
        tf.constant([10.0, 100.0], name="seed")
        tf.constant([1, 2], name="integers")
        tf.identity(tf.stop_gradient(y), "stopped")
        tf.exp(tf.math.bessel_i0e(y, "bessel"), "special")
        raw.Shape(input=x, name="scope/shape")

    g.load(traced(build))
    return g


def values(g, fetches):
    with GraphSession(g) as session:
        return [each.tolist() for each in session.run(fetches, {"x": np.float32([1, 2])})]


class BehaviourTest(GraphTest):
    def test_seeds_sums_and_inner_tensors(self):
        def scenario(g):
            sample(g)
            found = gradients(g, ["y"], ["x", "square", "y"])
            found += gradients(g, ["y", "square"], ["x"], ["seed", "x"])
            return values(g, found)

        self.assertEqual(self.agreed(scenario), [[3, 12], [1, 2], [1, 1], [32, 1208]])

    def test_an_x_may_be_repeated_and_gradients_have_gradients(self):
        g = sample(Graph(ours()))
        first = gradients(g, ["y", "y"], ["x", "x"])
        second = gradients(g, first[:1], ["x"])
        self.assertEqual(values(g, first + second), [[6, 24], [6, 24], [12, 24]])

    def test_no_gradient_is_a_null_operation(self):
        for y in ["stopped", "scope/shape"]:
            self.assertEqual(self.agreed(lambda g, y=y: gradients(sample(g), [y], ["x"])), [None])

    def test_prefixes(self):
        def scenario(g):
            seen, scopes = {g.name(oper) for oper in sample(g)}, []
            for prefix in [None, None, "mine", "sco", None]:
                gradients(g, ["y"], ["x"], prefix=prefix)
                added = {g.name(oper) for oper in g} - seen
                seen |= added
                scopes.append({name.partition("/")[0] for name in added})
            return scopes

        self.assertEqual(
            self.agreed(scenario),
            [{"gradients"}, {"gradients_1"}, {"mine"}, {"sco"}, {"gradients_2"}],
        )

    def test_faults_have_tensorflows_codes(self):
        self.assert_both_fail(
            {
                "no rule": lambda g: gradients(sample(g), ["special"], ["x"]),
                "unreachable": lambda g: gradients(sample(g), ["y"], ["unused"]),
                "prefix is a name": lambda g: gradients(sample(g), ["y"], ["x"], prefix="seed"),
                "prefix is a scope": lambda g: gradients(sample(g), ["y"], ["x"], prefix="scope"),
                "seed's type": lambda g: gradients(sample(g), ["y"], ["x"], ["integers"]),
            }
        )

    def test_a_failure_names_its_cause_and_leaves_the_graph_as_it_was(self):
        def more():
            z = v1.placeholder(tf.complex64, name="z")
            tf.square(z, "complex")
            tf.constant([1.0, 2.0, 3.0], name="three")
            tf.negative(tf.exp(v1.placeholder(tf.float32, name="open"), "loop"), "closing")

        g = sample(Graph(ours()))
        g.load(traced(more))
        g.api.UpdateEdge(g.c, Port(g["closing"], 0), Port(g["loop"], 0))
        before = g.describe()
        for code, text, arguments in [
            (NOT_FOUND, "No gradient defined for op: BesselI0e", (["special"], ["x"])),
            (INVALID_ARGUMENT, "'unused' is unreachable", (["y"], ["unused"])),
            (INVALID_ARGUMENT, "'integers:0' is int32", (["y"], ["x"], ["integers"])),
            (INVALID_ARGUMENT, "[3]", (["y"], ["x"], ["three"])),
            (INVALID_ARGUMENT, "conflicts with node 'scope/shape'", (["y"], ["x"], None, "scope")),
            (INVALID_ARGUMENT, "cycle", (["closing"], ["loop"])),
            (INVALID_ARGUMENT, "NULL", (["absent"], ["x"])),
            (UNIMPLEMENTED, "complex", (["complex"], ["z"])),
        ]:
            with self.subTest(text):
                self.assert_fails(code, text, lambda a=arguments: gradients(g, *a))
                self.assertEqual(g.describe(), before)
        self.assertRegex(gradients(g, ["y"], ["x"])[0], "^gradients/")

    def test_an_attribute_with_no_valid_value_is_refused(self):
        g = Graph(ours())
        x, later = g.placeholder("x", [2, 2]), AttrValue(placeholder="later")
        g.add("MatMul", "product", x, x, transpose_a=later)
        g.add("LeakyRelu", "leaky", x, alpha=later)
        g.api.SetAttr(
            g.c, g.add("Pack", "pack", [x]), "N", lend(AttrValue(i=2).SerializeToString())
        )
        for y, text in {"product": "'transpose_a'", "leaky": "'alpha'", "pack": "2 inputs"}.items():
            self.assert_fails(INVALID_ARGUMENT, text, lambda y=y: gradients(g, [y], ["x"]))

    def test_an_attribute_that_the_op_lacks_means_nothing(self):
        g = Graph(ours())
        x = g.const("m", [[1.0, 2.0], [3.0, 4.0]])
        g.add("Gather", "y", x, g.const("indices", [1, 1]), batch_dims=AttrValue(i=1))
        with GraphSession(g) as session:
            self.assertEqual(session.run(gradients(g, ["y"], ["m"]))[0].tolist(), [[0, 0], [2, 2]])

    def test_a_concatenation_of_very_many_parts(self):
        g, xs = Graph(ours()), [f"x{index}" for index in range(6000)]
        g.add("ConcatV2", "y", [g.placeholder(x, [-1, 2]) for x in xs], g.const("axis", 0))
        self.assertEqual(len(set(gradients(g, ["y"], xs))), len(xs))

    def test_null_arguments(self):
        g = sample(Graph(ours()))
        y, x, result = find(g, ["y"]), find(g, ["x"]), (Port * 1)()

        def add(graph, ys, xs, results):
            with_status(g.api, lambda s: g.api.AddGradients(graph, ys, 1, xs, 1, None, s, results))

        for index in range(4):
            arguments = [g.c, y, x, result]
            arguments[index] = None
            self.assert_fails(INVALID_ARGUMENT, "NULL", lambda given=arguments: add(*given))

    def test_a_long_chain(self):
        g = Graph(ours())
        y = g.placeholder("x", [2])
        for index in range(20_001):
            y = g.add("Neg", f"n{index}", y)
        self.assertEqual(values(g, gradients(g, [g.name(y)], ["x"])), [[-1, -1]])

    def test_a_convolutional_network_learns(self):
        def build():
            v1.set_random_seed(3)
            images = v1.placeholder(tf.float32, [None, 6, 6, 1], "images")
            labels = v1.placeholder(tf.int64, [None], "labels")
            shapes = {"filter": [3, 3, 1, 4], "bias": [4], "weights": [36, 2]}
            w = {name: v1.get_variable(name, shape) for name, shape in shapes.items()}
            maps = tf.nn.relu(
                tf.nn.bias_add(tf.nn.conv2d(images, w["filter"], 1, "SAME"), w["bias"])
            )
            features = tf.reshape(tf.nn.max_pool2d(maps, 2, 2, "VALID"), [-1, 36])
            logits = tf.matmul(features, w["weights"], name="logits")
            tf.reduce_mean(
                tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits), name="loss"
            )
            v1.global_variables_initializer()

        def batch():
            """A bar that lies or stands, in noise."""
            images, labels = dice.normal(0, 0.3, (64, 6, 6, 1)), dice.integers(2, size=64)
            for image, label in zip(images, labels, strict=True):
                image.swapaxes(0, label)[dice.integers(6)] += 1
            return {"images": np.float32(images), "labels": labels}

        dice, g = np.random.default_rng(4), Graph(ours())
        g.load(traced(build))
        variables, rate = ["filter", "bias", "weights"], g.const("rate", 0.3)
        for name, step in zip(variables, find(g, gradients(g, ["loss"], variables)), strict=True):
            g.add("ResourceApplyGradientDescent", f"train_{name}", g[name], rate, step)
        test, accuracies = batch(), []
        with GraphSession(g) as session:
            session.run(targets=["init"])
            for steps in [0, 200]:
                for _ in range(steps):
                    session.run(feeds=batch(), targets=[f"train_{name}" for name in variables])
                logits = session.run(["logits"], test)[0]
                accuracies.append(np.mean(logits.argmax(1) == test["labels"]))
        self.assertLess(accuracies[0], 0.7)
        self.assertGreater(accuracies[1], 0.95)

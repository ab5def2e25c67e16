"""Static shapes and constants, against TensorFlow's."""

import gzip
import json
import random
from collections import Counter
from ctypes import c_int64
from pathlib import Path

import numpy as np

from tests.graph.api import OUT_OF_RANGE, Port, StatusError, c_array, ours, theirs
from tests.graph.graphs import (
    FLOAT,
    AttrValue,
    Graph,
    GraphTest,
    outcome,
    shape_attr,
    tf,
    traced,
)

v1 = tf.compat.v1
RECORDED = Path(__file__).resolve().parents[1] / "conformance/recorded"


def fed(*dims, dtype=tf.float32):
    return v1.placeholder(dtype, dims)


def weights(*dims):
    return v1.Variable(tf.random.normal(dims), use_resource=len(dims) % 2 == 0)


def convolutional(images):
    x = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(images, weights(3, 3, 3, 8), 2, "SAME"), weights(8)))
    x = tf.nn.depthwise_conv2d(
        tf.pad(x, [[0, 0], [1, 2], [1, 2], [0, 0]]), weights(3, 3, 8, 2), [1] * 4, "VALID"
    )
    x = tf.nn.max_pool2d(x, 2, 2, "VALID")
    x = tf.concat([x, tf.nn.avg_pool2d(x, 3, 1, "SAME") * x], -1)
    x = v1.nn.fused_batch_norm(x, *[weights(32)] * 4, is_training=False)[0]
    logits = tf.reduce_mean(tf.image.resize(x, [5, 6]), [1, 2]) @ weights(32, 10)
    tf.nn.top_k(tf.nn.softmax(logits), 3)
    labels = tf.one_hot(fed(None, dtype=tf.int32), 10)
    return tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels, logits))


def attention():
    x = tf.gather(weights(100, 12), fed(None, None, dtype=tf.int32))
    batch, length = tf.shape(x)[0], tf.shape(x)[1]
    x = tf.einsum("bld,de->ble", x, weights(12, 12))
    heads = tf.transpose(tf.reshape(x, [batch, length, 3, 4]), [0, 2, 1, 3])
    scores = tf.nn.softmax(tf.matmul(heads, heads, transpose_b=True) + fed(None, 1, 1, None))
    x = tf.reshape(tf.transpose(scores @ heads, [0, 2, 1, 3]), [batch, -1, 12])
    x -= tf.reduce_mean(x, -1, keepdims=True)
    tf.argmax(x[:, 0], 1)
    tf.tensordot(x, weights(12, 5), 1)


def odds_and_ends():
    x, count = fed(None, 4, 6), fed(dtype=tf.int32)
    x[:3], x[5000:], x[:, 1:3], x[..., None], x[:, count], x[:, :count], x[0]  # noqa: B018
    tf.squeeze(x), tf.squeeze(fed(None, 3), [0]), tf.expand_dims(x, 1), tf.stack([x, x], 1)
    tf.split(x, 2, 1), tf.split(x, [1, -1], 2), tf.unstack(x, axis=1), tf.tile(x, [2, 1, count])
    tf.reshape(x, [-1, 24]), tf.reshape(x, [-1, 1009]), tf.reshape(x, [8, 3])
    tf.reshape(x, [tf.shape(x)[0], -1]), tf.fill([count, 3], 0), tf.zeros(tf.shape(x))
    fed(1)[count::-1], tf.reshape(fed(4), fed(2, dtype=tf.int32))
    tf.range(count), tf.range(2.0, 7.0, 1.5), tf.where(x > 0), tf.unique(fed(None)), tf.size(x)
    x + fed(5, 1, 1), fed(None, None) + fed(3, 4), fed(2, None) @ fed(3, 4)  # noqa: B018
    tf.add_n([fed(None, 4), fed(3, None)]), tf.concat([fed(None, 1) for _ in range(40)], 1)
    tf.slice(x, [0, count, 0], [2, 1, 3]), tf.ensure_shape(x, [2, None, None])
    tf.zeros(tf.constant([2, 3]) * 2 + 1), tf.broadcast_to(fed(None), [4, count])
    v1.placeholder_with_default(tf.constant([1, 2]), [None])
    tf.image.decode_jpeg(fed(dtype=tf.string), channels=3)


def unknown_ranks():
    x = v1.placeholder(tf.float32)
    tf.reshape(x, [-1, 784]), tf.raw_ops.MatMul(a=x, b=weights(4, 5)), tf.transpose(x, [1, 0])
    (
        tf.shape(x),
        tf.rank(x),
        tf.size(x),
        tf.reduce_sum(x, 1),
        x + fed(2),
        tf.concat([x, fed(2, 3)], 0),
    )


def control_flow():
    x = fed(None, 3)
    tf.cond(fed(dtype=tf.bool), lambda: x, lambda: x * 2)
    v1.disable_control_flow_v2()
    try:
        tf.cond(fed(dtype=tf.bool), lambda: x, lambda: tf.zeros([2, 3]))
        tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y + x), [0, x])
    finally:
        v1.enable_control_flow_v2()


GRAPHS = {
    "known": lambda: convolutional(fed(2, 32, 32, 3)),
    "any batch": lambda: convolutional(fed(None, 32, 32, 3)),
    "any size": lambda: convolutional(fed(None, None, None, 3)),
    "attention": attention,
    "odds and ends": odds_and_ends,
    "unknown ranks": unknown_ranks,
    "control flow": control_flow,
}


def holds(known, actual):
    """Whether all that `known` says is true of `actual`."""
    if known is None or actual is None:
        return known is None
    return len(known) == len(actual) and all(
        k in (-1, a) for k, a in zip(known, actual, strict=True)
    )


def feeds(graph, size):
    """Zeros, with `size` for what is unknown."""
    tensors = [op.outputs[0] for op in graph.get_operations() if op.type == "Placeholder"]
    return {
        x: np.zeros([dim or size for dim in x.shape or []], x.dtype.as_numpy_dtype)
        for x in tensors
        if x.dtype != tf.string
    }


def attr_value(kind, value):
    """From the form in a recording."""
    element = kind.removeprefix("list(").removesuffix(")")
    field = {"string": "s", "int": "i", "float": "f", "bool": "b"}.get(element, element)
    convert = {
        "s": str.encode,
        "f": float,
        "shape": lambda dims: shape_attr(dims).shape,
        "tensor": tensor_proto,
        "func": lambda name: {"name": name},
    }.get(field, lambda item: item)
    if element == kind:
        return AttrValue(**{field: convert(value)})
    return AttrValue(list={field: [*map(convert, value)]})


def tensor_proto(recorded):
    proto = {"dtype": recorded["dtype"], "tensor_shape": shape_attr(recorded["shape"]).shape}
    if isinstance(recorded["data"], list):
        return {**proto, "string_val": [*map(bytes.fromhex, recorded["data"])]}
    return {**proto, "tensor_content": bytes.fromhex(recorded["data"])}


def recorded_steps(most_per_op):
    """Calls that TensorFlow has run, each with its inputs spelled out."""
    by_op = {}
    for path in sorted(RECORDED.glob("*.jsonl.gz")):
        for line in gzip.decompress(path.read_bytes()).splitlines()[1:]:
            steps = json.loads(line)

            def resolved(value, steps=steps):
                if isinstance(value, list):
                    return [*map(resolved, value)]
                return (
                    steps[value["step"]]["outputs"][value["output"]] if "step" in value else value
                )

            for step in steps:
                if "outputs" in step:
                    by_op.setdefault(step["op"], []).append(
                        {**step, "inputs": resolved(step["inputs"])}
                    )
    generator = random.Random(0)
    for steps in by_op.values():
        yield from generator.sample(steps, min(len(steps), most_per_op))


class ShapesTest(GraphTest):
    def test_common_graphs_have_tensorflows_shapes_or_better(self):
        for name, build in GRAPHS.items():
            with self.subTest(name), tf.Graph().as_default() as graph, v1.Session() as session:
                build()
                graphs = Graph(ours()), Graph(theirs())
                for g in graphs:
                    g.load(graph.as_graph_def())
                found, expected = (g.shapes() for g in graphs)
                self.assertEqual(found.keys(), expected.keys())
                others = [name for name in found if found[name] != expected[name]]
                for output in others:
                    self.assertTrue(holds(expected[output], found[output]), output)
                session.run(v1.global_variables_initializer())
                for size in 16, 21:
                    for output, value in zip(
                        others, session.run(others, feeds(graph, size)), strict=True
                    ):
                        self.assertTrue(holds(found[output], np.shape(value)), output)

    def test_no_recorded_call_is_refused_or_given_a_wrong_size(self):
        """Each is built with a random part of what is known of its inputs hidden."""
        generator, sizes, found = random.Random(0), Counter(), Counter()

        def disguised(g, value, hide):
            if isinstance(value, list):
                return [disguised(g, item, hide) for item in value]
            name, dtype = f"in{generator.random()}", AttrValue(type=value["dtype"])
            if "data" in value and generator.random() > (
                hide / 2 if value["dtype"] in (3, 9) else hide * 3
            ):
                return g.add(
                    "Const", name, dtype=dtype, value=AttrValue(tensor=tensor_proto(value))
                )
            if "shape" not in value:
                return g.placeholder(name, None, dtype)
            dims = [-1 if generator.random() < hide else size for size in value["shape"]]
            return g.placeholder(name, dims, dtype)

        for step in recorded_steps(most_per_op=40):
            attrs = {k: attr_value(v["type"], v["value"]) for k, v in step["attrs"].items()}
            for hide in 0, 0.3, 0.9:
                g = Graph(ours())
                inputs = disguised(g, step["inputs"], hide)
                try:
                    oper = g.add(step["op"], "n", *inputs, **attrs)
                except StatusError as error:
                    self.fail(f"{error}\n{g.shapes()}")
                for out, actual in zip(g.outputs(oper), step["outputs"], strict=True):
                    known = g.shape(out)
                    if "shape" in actual:
                        self.assertTrue(
                            holds(known, actual["shape"]),
                            (step["op"], step["attrs"], g.shapes(), actual["shape"]),
                        )
                        sizes[hide] += len(actual["shape"])
                        found[hide] += sum(size >= 0 for size in known or [])
        # Knowing nothing would never be wrong. Of lists and of sizes that follow from data, nothing
        # is known even with nothing hidden.
        self.assertGreater(found[0], 0.75 * sizes[0])
        self.assertGreater(found[0.3], 0.3 * sizes[0.3])

    def test_recorded_shapes_are_heeded(self):
        def shapes(g):
            g.load(traced(lambda: tf.function(lambda x: -x)(fed(None, 3)) * 2, add_shapes=True))
            return g.shapes()

        self.assertEqual(self.agreed(shapes)["PartitionedCall:0"], [-1, 3])

    def test_an_old_scalar_placeholder_has_any_shape(self):
        graph_def = traced(fed)
        graph_def.versions.producer = 21
        self.assertIsNone(self.agreed(lambda g: (g.load(graph_def), g.shape(g["Placeholder"]))[1]))

    def test_setting_a_shape(self):
        def refine(g):
            x, seen = Port(g.placeholder("x"), 0), []
            for dims in None, [2, -1], [-1, 3], [-1, -1], None, [3, 3], [2], [2, -2]:
                given = c_array(c_int64, dims or []), -1 if dims is None else len(dims)
                seen.append(outcome(lambda a=given: g.api.GraphSetTensorShape(g.c, x, *a)))
                seen.append(g.shape(x))
            room = (c_int64 * 3)()
            seen.append(outcome(lambda: g.api.GraphGetTensorShape(g.c, x, room, 3)))
            return seen, g.shape(g.add("Neg", "y", x))

        self.assertEqual(self.agreed(refine)[1], [2, 3])
        g = Graph(ours())  # TensorFlow aborts here.
        self.assert_fails(OUT_OF_RANGE, "no output 1", lambda: g.shape(Port(g.placeholder("x"), 1)))

    def test_what_a_resource_holds(self):
        def pass_on(g):
            variable = g.add("VarHandleOp", "v", dtype=FLOAT, shape=shape_attr([2, -1]))
            handle = Port(g.placeholder("handle", [], AttrValue(type=20)), 0)
            before = g.api.GetHandleShapeAndType(g.c, handle)
            data = g.api.take(g.api.GetHandleShapeAndType(g.c, Port(variable, 0)))
            g.api.SetHandleShapeAndType(g.c, handle, data, len(data))
            return before, g.shape(g.add("ReadVariableOp", "read", handle, dtype=FLOAT))

        self.assertEqual(self.agreed(pass_on), (None, [2, -1]))

    def test_constants(self):
        def build():
            x, large = fed(2, 3), tf.constant(np.arange(1000.0), name="large")
            with tf.control_dependencies([x]):
                tf.reduce_sum(large * 2, name="sum")
            tf.cast(tf.raw_ops.Shape(input=x), tf.float32, name="from_shape")
            tf.raw_ops.Size(input=x, name="size")
            tf.strings.join(["a", "b"], name="text")
            tf.raw_ops.Shape(input=fed(None), name="open_shape")
            tf.negative(x, name="from_feed")
            tf.negative(tf.random.uniform([2]), name="random")
            v1.placeholder_with_default(1, [], name="default")
            tf.identity(v1.Variable(1.0, use_resource=False), name="state")
            tf.raw_ops.FloorDiv(x=1, y=0, name="failing")

        names = "large sum from_shape size text open_shape from_feed random default state failing"

        def evaluate(g):
            g.load(traced(build))
            return [g.evaluate(g[name]) for name in names.split()]

        values = self.agreed(evaluate)
        self.assertEqual(values[1], ("float64", [], [999000]))
        self.assertEqual(values[5:], [None] * 6)

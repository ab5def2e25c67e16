"""TF_ApiDefMap."""

from tensorflow.core.framework.api_def_pb2 import ApiDef
from tensorflow.core.framework.op_def_pb2 import OpList

from tests.graph.api import INVALID_ARGUMENT, lend, ours
from tests.graph.graphs import GraphTest, outcome

OP = {
    "name": "Blend",
    "input_arg": [{"name": "a", "description": "Like `b`."}, {"name": "b"}],
    "output_arg": [{"name": "out"}],
    "attr": [{"name": "T"}, {"name": "share", "default_value": {"f": 0.5}}],
    "summary": "Mixes `a` and `b`.",
    "description": "By `share`.",
}
OPS = OpList(op=[OP]).SerializeToString()
OVERRIDES = """
# A comment.
op { graph_op_name: "Absent" summary: "Skipped." }
op {
  graph_op_name: "Blend"
  visibility: HIDDEN
  endpoint { name: "math.blend" deprecated: true }
  in_arg { name: "b" rename_to: "second" }
  out_arg {
    name: "out"
    description: <<END
Two "lines": one
  and \\ another, on `b`.
END
  }
  attr { name: "share" rename_to: "weight" default_value { f: 0.25 } }
  arg_order: ["b", "a"]
  description_prefix: "Before."
  description_suffix: "After."
}
"""


def put(api, table, text):
    api.ApiDefMapPut(table, text, len(text))


def get(api, table, name):
    buffer = api.ApiDefMapGet(table, name + "?", len(name))
    return buffer and ApiDef.FromString(api.take(buffer))


class ApiDefTest(GraphTest):
    def test_overrides(self):
        for text, name in ("", "b"), (OVERRIDES, "second"):

            def override(g, text=text):
                api, table = g.api, g.api.NewApiDefMap(lend(OPS))
                put(api, table, text)
                found = get(api, table, "Blend"), get(api, table, "Absent")
                too_late = outcome(lambda: put(api, table, text))
                api.DeleteApiDefMap(table)
                return *found, too_late

            self.assertEqual(self.agreed(override)[0].summary, f"Mixes `a` and `{name}`.")

    def test_faults(self):
        def fault(fields):
            text = f'op {{ graph_op_name: "Blend" {fields} }}'
            return lambda g: put(g.api, g.api.NewApiDefMap(lend(OPS)), text)

        self.assert_both_fail(
            {
                "no list": lambda g: g.api.NewApiDefMap(lend(b"\xff")),
                "syntax": fault("{"),
                "unknown field": fault("colour: 1"),
                "unknown input": fault('in_arg { name: "c" }'),
                "unknown attribute": fault('attr { name: "c" }'),
                "short order": fault('arg_order: "a"'),
                "wrong order": fault('arg_order: ["a", "a"]'),
            }
        )

    def test_a_fault_gives_its_line_and_changes_nothing(self):
        api, table = ours(), ours().NewApiDefMap(lend(OPS))
        line = f"line {OVERRIDES.count(chr(10)) + 1},"
        self.assert_fails(INVALID_ARGUMENT, line, lambda: put(api, table, OVERRIDES + "}"))
        self.assert_fails(INVALID_ARGUMENT, "<<END", lambda: put(api, table, "summary: <<END\n"))
        late_fault = OVERRIDES + 'op { graph_op_name: "Blend" arg_order: "a" }'
        self.assertEqual(outcome(lambda: put(api, table, late_fault)), "code 9")
        self.assertEqual(get(api, table, "Blend").summary, OP["summary"])

    def test_every_op_of_the_library(self):
        api = ours()
        data = api.take(api.GetAllOpList())
        table = api.NewApiDefMap(lend(data))
        for op in OpList.FromString(data).op:
            names = [arg.name for arg in op.input_arg]
            self.assertEqual(get(api, table, op.name).arg_order, names)

    def test_text_that_nests_very_deeply(self):
        api = ours()
        table = api.NewApiDefMap(lend(b""))
        for opening in "unknown { ", "unknown: [{", "attr { default_value { func { ":
            text = "op { " + opening + "attr { value { func { " * 100_000
            self.assert_fails(INVALID_ARGUMENT, "line 1", lambda t=text: put(api, table, t))
        api.DeleteApiDefMap(table)

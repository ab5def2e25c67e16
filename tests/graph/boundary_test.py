"""Null arguments, unsupported functions, and what a status can carry."""

import ctypes
import errno
from ctypes import c_char_p, c_void_p
from pathlib import Path

from tests.graph.api import INVALID_ARGUMENT, UNIMPLEMENTED, Port, c_type, ours, prototypes
from tests.graph.graphs import Graph, GraphTest, outcome

MANUAL = Path(__file__).resolve().parents[2] / "docs/graphs.md"
GRAPH_HEADERS = ["api_def", "function", "graph", "graph_attrs", "graph_building", "graph_import"]


def call(name, parameters, given):
    """With `given` by type, and null or zero for the rest."""
    values = [
        given[kind]() if kind in given else c_type(kind)()
        for kind in (each.removeprefix("const ") for each in parameters)
        if kind != "TF_Status*"
    ]
    return getattr(ours(), name.removeprefix("TF_"))(*values)


class BoundaryTest(GraphTest):
    def test_null_arguments(self):
        functions = {}
        for header in GRAPH_HEADERS:
            functions |= prototypes(f"c_api_{header}.h")
        self.assertGreater(len(functions), 100)
        g = Graph(ours())
        x = g.placeholder("x", [2])
        subjects = {
            "TF_Graph*": lambda: g.c,
            "TF_Operation*": lambda: x,
            "TF_Output": lambda: Port(x, 0),
            "TF_OperationDescription*": lambda: g.start("NoOp", ""),
        }
        before = g.describe()
        for name, (_, parameters) in functions.items():
            with self.subTest(name):
                result = outcome(lambda a=(name, parameters): call(*a, {}))
                # No bytes are a whole message.
                if "TF_Status*" in parameters and name != "TF_FunctionImportFunctionDef":
                    self.assertEqual(result, f"code {INVALID_ARGUMENT}")
                if name != "TF_DeleteGraph":
                    outcome(lambda a=(name, parameters): call(*a, subjects))
        self.assertEqual(g.describe(), before)

    def test_unsupported_functions_say_so_and_are_in_the_manual(self):
        functions, manual = prototypes("c_api_unsupported.h"), MANUAL.read_text()
        self.assertIn("TF_NewServer", functions)
        for name, (_, parameters) in functions.items():
            self.assertIn(f"`{name}`", manual)
            if "TF_Status*" in parameters:
                self.assert_fails(UNIMPLEMENTED, name, lambda a=(name, parameters): call(*a, {}))
            else:
                call(name, parameters, {})

    def test_payloads(self):
        def carried(g):
            api, status, seen = g.api, g.api.NewStatus(), []
            visitor = ctypes.CFUNCTYPE(None, c_char_p, c_char_p, c_void_p)(
                lambda *a: seen.append(a)
            )
            visit = ctypes.cast(visitor, c_void_p)
            api.SetPayload(status, "on", "success")
            api.ForEachPayload(status, visit, 1)
            api.SetStatus(status, INVALID_ARGUMENT, "bad")
            for value in "old", "new":
                api.SetPayload(status, "key", value)
            api.ForEachPayload(status, visit, 2)
            api.SetStatus(status, INVALID_ARGUMENT, "worse")
            api.ForEachPayload(status, visit, 3)
            return seen

        self.assertEqual(self.agreed(carried), [(b"key", b"new", 2)])

    def test_errors_of_the_system(self):
        def converted(g):
            api, status, seen = g.api, g.api.NewStatus(), []
            for number in *range(errno.ERANGE + 1), errno.ETIMEDOUT, errno.ECANCELED, 9999:
                api.SetStatusFromIOError(status, number, "file")
                seen.append((api.GetCode(status), api.Message(status)))
            return seen

        self.assertIn((5, b"file; No such file or directory"), self.agreed(converted))

"""Runs a graph that a test has built through the C API."""

from tests.graph.graphs import Graph
from tests.session.api import Library, Session


class GraphSession(Session):
    def __init__(self, graph: Graph) -> None:
        super().__init__(Library(graph.api), graph.c)
        self.handle = self.library.NewSession(graph.c, self.library.options())

    def __exit__(self, *_: object) -> None:
        self.library.DeleteSession(self.handle)  # The graph stays the test's.

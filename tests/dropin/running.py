"""What the tests of gradients and of loops share."""

from collections.abc import Callable
from ctypes import c_void_p
from typing import Any

from tests.graph.api import Api, StatusError
from tests.graph.graphs import Graph
from tests.session.api import Library, Session


class GraphSession(Session):
    def __init__(self, graph: Graph) -> None:
        super().__init__(Library(graph.api), graph.c)
        self.handle = self.library.NewSession(graph.c, self.library.options())

    def __exit__(self, *_: object) -> None:
        self.library.DeleteSession(self.handle)  # The graph stays the test's.


def with_status(api: Api, call: Callable[[c_void_p], Any]) -> Any:
    """For a function whose status is not its last argument."""
    status = api.NewStatus()
    result = call(c_void_p(status))
    error = StatusError(api.GetCode(status), api.Message(status).decode())
    api.DeleteStatus(status)
    if error.code:
        raise error
    return result

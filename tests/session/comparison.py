"""A test case that holds libeagerd's sessions against TensorFlow's."""

import contextlib
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf  # type: ignore

from tests.interop import cluster
from tests.session.api import EAGERD, TENSORFLOW, Session


def outcome(action: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Its result, or the name of its error."""
    try:
        return action(*args, **kwargs)
    except tf.errors.OpError as error:
        return type(error).__name__


class TestCase(cluster.TestCase):
    target = ""  # The address of libeagerd's worker; a private one if empty.

    def new_folder(self) -> Path:
        return Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_same(self, actual: Any, expected: Any) -> None:
        if isinstance(expected, dict):
            actual, expected = sorted(actual.items()), sorted(expected.items())
        self.assertIs(type(actual), type(expected), f"{actual} is not {expected}")
        if isinstance(expected, list | tuple):
            for ours, theirs in zip(actual, expected, strict=True):
                self.assert_same(ours, theirs)
        elif not isinstance(expected, np.ndarray):
            self.assertEqual(actual, expected)
        elif expected.dtype.kind == "f":
            self.assertEqual((actual.dtype, actual.shape), (expected.dtype, expected.shape))
            np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6)
        else:
            np.testing.assert_array_equal(actual, expected, strict=True)

    def compare(self, source: Any, scenario: Callable[[Session], Any], **options: Any) -> Any:
        """Plays a scenario on a tf.Graph or a SavedModel's folder. Returns TensorFlow's outcome."""
        outcomes = []
        for library, target in [(EAGERD, self.target), (TENSORFLOW, "")]:
            start = library.load if isinstance(source, Path) else library.open
            with contextlib.ExitStack() as stack:
                outcomes.append(scenario(stack.enter_context(start(source, target, **options))))
        self.assert_same(*outcomes)
        return outcomes[1]

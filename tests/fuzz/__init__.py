"""A differential fuzzer. It needs tests/conformance on the module path."""

# First, since it sets what TensorFlow reads as it loads.
import oracle  # noqa: F401

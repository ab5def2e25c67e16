"""What the process that forks TensorFlow's children does once, rather than each of them."""

import oracle

import tests.fuzz.tensorflow_runner  # noqa: F401

oracle.cpu_kernels("")

"""TensorFlow's CPU build has no kernels for these ops, so tests/host_transfers runs them."""

from recorder import Cases


def record(cases: Cases) -> None:
    for op in ["XlaSendToHost", "XlaRecvFromHost", "XlaHostCompute"]:
        cases.signature(op)
    for op in ["_XlaRecvAtHost", "_XlaSendFromHost"]:
        cases.signature(op)
        cases.signature(f"{op}V2")

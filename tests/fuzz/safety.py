"""Keeps programs away from this machine's files, which local TensorFlow would read and write."""

import re

from tests.fuzz.program import Program, Ref, Step
from tests.fuzz.signatures import op_def

_NAMES_A_FILE = re.compile(r"file|path|prefix|directory|output_stream")


def _file_parameters(op: str) -> list[str]:
    signature = op_def(op)
    if signature is None:  # A call of a function, whose own nodes are looked at too.
        return []
    parameters = [*signature.input_arg, *(a for a in signature.attr if "string" in a.type)]
    return [parameter.name for parameter in parameters if _NAMES_A_FILE.search(parameter.name)]


def _names_no_file(step: Step) -> bool:
    """A dataset with an empty file name is cached in memory."""
    if not step.op.startswith("CacheDataset"):
        return not _file_parameters(step.op)
    filename = step.args[1]
    return not isinstance(filename, Ref | list) and not any(filename.flat)


def is_safe(program: Program) -> bool:
    return all(
        _names_no_file(step)
        and not any(map(_file_parameters, step.function_ops()))
        # A serialised graph may hold any op.
        and (step.op != "DatasetFromGraph" or not any(a.size for a in step.arrays()))
        for step in program
    )

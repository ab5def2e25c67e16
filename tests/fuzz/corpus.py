"""The recorded conformance cases, as programs to vary."""

import gzip
import json
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from oracle import Function
from tensorflow.core.framework import function_pb2  # type: ignore
from values import STRING, Array

from tests.fuzz.program import DTYPES, Match, Program, Ref, Step
from tests.fuzz.safety import is_safe

RECORDINGS = Path(__file__).parents[1] / "conformance" / "recorded"

# Ops that add numbers up, though all their cases are exact.
_SUMS = re.compile(
    r"BiasAddGrad|.*Scatter(Nd)?(Add|Sub)|ScatterNd|.*Segment(Sum|Prod|Mean).*|.*Pool.*Grad"
)


class Corpus:
    def __init__(self) -> None:
        # By op: the programs in which a call of it succeeds, and those in which one fails.
        self.valid: dict[str, list[Program]] = defaultdict(list)
        self.invalid: dict[str, list[Program]] = defaultdict(list)
        # By op and attribute.
        self.attr_values: dict[tuple[str, str], list[Any]] = defaultdict(list)
        self.unsafe_ops: set[str] = set()
        self._matches: dict[str, Match] = defaultdict(lambda: Match.EXACT)
        self._in_functions: dict[str, list[Program]] = defaultdict(list)
        for path in sorted(RECORDINGS.glob("*.jsonl.gz")):
            header, *cases = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
            functions = {
                name: function_pb2.FunctionDef.FromString(bytes.fromhex(definition))
                for name, definition in header.get("functions", {}).items()
            }
            for steps in cases:
                self._add([_step(step, functions) for step in steps], steps)
        for op, programs in self._in_functions.items():
            self.valid.setdefault(op, programs)
        self.unsafe_ops -= set(self.valid)

    def with_matches(self, program: Program) -> Program:
        """A case may be exact only thanks to its numbers. So each step gets the loosest match of
        its op's cases, and of the steps before it, whose roundings it may inherit. Only the
        shapes count of one that takes a result whose values are free."""
        loosest = Match.EXACT
        steps: Program = []
        for step in program:
            loosest = max(
                loosest, Match.SUMMED if _SUMS.fullmatch(step.op) else self._matches[step.op]
            )
            if step.match != Match.SHAPED:
                loosest = max(loosest, step.match)
            is_free = step.match == Match.SHAPED or any(
                steps[x.step].match == Match.SHAPED or x.output in steps[x.step].opaque
                for _, x in step.inputs()
                if isinstance(x, Ref)
            )
            steps.append(replace(step, match=Match.SHAPED if is_free else loosest))
        return steps

    def _add(self, program: Program, recorded: list[dict[str, Any]]) -> None:
        if not is_safe(program):
            self.unsafe_ops.update(step.op for step in program)
            return
        if any(step.op == "Const" for step in program):  # TensorFlow's Python cannot set its value.
            return
        succeeded = [step for step, r in zip(program, recorded, strict=True) if "error" not in r]
        valid_ops = {step.op for step in succeeded}
        for op in {step.op for step in program}:
            (self.valid if op in valid_ops else self.invalid)[op].append(program)
        for op in {op for step in succeeded for op in step.function_ops()}:
            if not op.startswith("__") and not any(op in step.functions() for step in program):
                self._in_functions[op].append(program)
        for step in succeeded:
            stands_alone = len(step.arrays()) == len(list(step.inputs())) and not step.functions()
            if stands_alone and step.match != Match.SHAPED:
                self._matches[step.op] = max(self._matches[step.op], step.match)
            for name, value in step.attrs.items():
                self.attr_values[step.op, name].append(value)


def _array(encoded: dict[str, Any]) -> Array:
    dtype, data = DTYPES[encoded["dtype"]], encoded["data"]
    if dtype == STRING:
        return np.array([bytes.fromhex(item) for item in data], STRING).reshape(encoded["shape"])
    return np.frombuffer(bytes.fromhex(data), dtype).reshape(encoded["shape"])


def _input(encoded: Any) -> Any:
    if isinstance(encoded, list):
        return [_input(item) for item in encoded]
    return Ref(encoded["step"], encoded["output"]) if "step" in encoded else _array(encoded)


def _attr(attr_type: str, value: Any, functions: dict[str, Any]) -> Any:
    if attr_type.startswith("list("):
        return [_attr(attr_type[len("list(") : -1], item, functions) for item in value]
    match attr_type:
        case "type":
            return DTYPES[value]
        case "tensor":
            return _array(value)
        case "func":
            return Function(value, functions)
        case "float":
            return float(value)
        case _:
            return value


def _step(encoded: dict[str, Any], all_functions: dict[str, Any]) -> Step:
    functions = {name: all_functions[name] for name in encoded.get("functions", [])}
    return Step(
        encoded["op"],
        _input(encoded["inputs"]),
        {name: _attr(a["type"], a["value"], functions) for name, a in encoded["attrs"].items()},
        Match[encoded.get("match", "exact").upper()],
        [index for index, output in enumerate(encoded.get("outputs", [])) if "shape" not in output],
    )

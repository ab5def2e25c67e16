"""Lookup tables: making, filling, reading and destroying them."""

import contextlib
import itertools
import math
import tempfile
from typing import Any

import numpy as np
from oracle import Function, Output, tf
from recorder import Cases
from values import (
    BOOL,
    F16,
    F32,
    F64,
    I32,
    I64,
    RESOURCE,
    STRING,
    U8,
    Array,
    DType,
    array,
    extremes,
    ramp,
)

TYPES = [
    *[(STRING, value) for value in [STRING, I32, I64, F32, F64, BOOL]],
    *[(I64, value) for value in [STRING, I32, I64, F32, F64]],
    *[(I32, value) for value in [STRING, I32, F32, F64]],
]
FILLERS = ["LookupTableImportV2", "InitializeTableV2"]
NUMBERS = itertools.count()


def record(cases: Cases) -> None:
    record_lookups(cases)
    record_filling(cases)
    record_changes(cases)
    record_names(cases)
    record_misuse(cases)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        record_text_files(cases)


def keys(values: Any) -> Array:
    return array(values, I64)


def floats(values: Any) -> Array:
    return array(values, F32)


def named(cases: Cases, key: DType = I64, value: DType = F32, **attrs: Any) -> Output:
    return cases.exact("HashTableV2", key_dtype=key, value_dtype=value, **attrs)[0]


def anonymous(cases: Cases, key: DType = I64, value: DType = F32) -> Output:
    return cases.exact("AnonymousHashTable", key_dtype=key, value_dtype=value)[0]


def fill(cases: Cases, table: Output, size: int = 3) -> Output:
    cases.exact("LookupTableImportV2", table, ramp(I64, [size]), ramp(F32, [size], 10))
    return table


def record_lookups(cases: Cases) -> None:
    for key, value in TYPES:
        with cases.program():
            table = named(cases, key, value, shared_name=f"{key} to {value}")
            cases.exact("LookupTableImportV2", table, ramp(key, [5], 2), ramp(value, [5], 20))
            cases.exact("LookupTableFindV2", table, ramp(key, [2, 4]), ramp(value, [], 9))
            cases.exact("LookupTableSizeV2", table)
        with cases.program():  # With more entries, the order would be TensorFlow's own.
            table = anonymous(cases, key, value)
            cases.exact("InitializeTableV2", table, ramp(key, [1]), ramp(value, [1], 4))
            cases.exact("LookupTableExportV2", table, Tkeys=key, Tvalues=value)

    awkward = [extremes(I32), extremes(I64), array([b"", b"\0", b"\0\0", b"\xff", b"a"], STRING)]
    for given in awkward:
        with cases.program():
            table = anonymous(cases, given.dtype, F64)
            cases.exact("LookupTableImportV2", table, given[:-1], extremes(F64)[: len(given) - 1])
            cases.exact("LookupTableFindV2", table, given[::-1], array(math.inf, F64))

    with cases.program():
        table = fill(cases, anonymous(cases), 200)
        for wanted in [keys(7), keys([]), ramp(I64, [2, 0]), np.arange(-5, 230, 3)]:
            cases.exact("LookupTableFindV2", table, wanted, floats(-0.0))
        cases.exact("LookupTableFindV2", table, keys([-1, 1, -2]), floats([7, 8, 9]))
        for default in [[1], [1, 2, 3], [[1, 2]]]:
            cases.fails("LookupTableFindV2", table, keys([1, 2]), floats(default))
        cases.shaped("LookupTableExportV2", table, Tkeys=I64, Tvalues=F32)


def record_filling(cases: Cases) -> None:
    for op in FILLERS:
        for values in [[2, 5, 2], [0.0, 5, -0.0]]:  # A key may come twice with one value.
            with cases.program():
                table = anonymous(cases)
                cases.exact(op, table, keys([1, 4, 1]), floats(values))
                cases.exact("LookupTableSizeV2", table)
                cases.exact("LookupTableFindV2", table, keys([1, 4]), floats(-1))
                cases.shaped("LookupTableExportV2", table, Tkeys=I64, Tvalues=F32)
        for given, values in [
            (keys([1, 1]), floats([2, 3])),
            (keys([1, 1]), floats([math.nan] * 2)),
            (keys([]), floats([])),
            (keys([1, 2]), floats([1])),
            (keys([1, 2]), floats([[1, 2]])),
            (array([1], I32), floats([1])),
            (keys([1]), keys([1])),
        ]:
            with cases.program():
                table = anonymous(cases)
                cases.fails(op, table, given, values)
                cases.exact("LookupTableSizeV2", table)
                cases.fails("LookupTableFindV2", table, keys([1]), floats(0))
        with cases.program():
            table = fill(cases, anonymous(cases))
            cases.exact(op, table, keys([7, 8, 9]), floats([1, 2, 3]))
            cases.fails(op, table, keys([1, 2]), floats([10, 11]))
            cases.exact("LookupTableFindV2", table, keys([1, 7]), floats(0))

    for shape in [[], [2, 2]]:
        with cases.program():
            table = anonymous(cases)
            cases.fails("InitializeTableV2", table, ramp(I64, shape), ramp(F32, shape))
            cases.exact("LookupTableImportV2", table, ramp(I64, shape), ramp(F32, shape))
            cases.exact("LookupTableFindV2", table, keys([1, 4]), floats(0))


def record_changes(cases: Cases) -> None:
    def mutable(key: DType = I64, value: DType = F32) -> Output:
        name = f"mutable {next(NUMBERS)}"
        return cases.exact(
            "MutableHashTableV2", key_dtype=key, value_dtype=value, shared_name=name
        )[0]

    for key, value in TYPES:
        if value == STRING and key != I64:
            cases.fails("MutableHashTableV2", key_dtype=key, value_dtype=value)
            continue
        with cases.program():
            table = mutable(key, value)
            cases.exact("LookupTableInsertV2", table, ramp(key, [5], 2), ramp(value, [5], 20))
            cases.exact("LookupTableRemoveV2", table, ramp(key, [2], 1))
            cases.exact("LookupTableFindV2", table, ramp(key, [2, 4]), ramp(value, [], 9))

    changes: list[tuple[Any, ...]] = [
        ("LookupTableRemoveV2", keys([1])),
        ("LookupTableInsertV2", keys([[1, 2], [1, 3]]), floats([[1, 2], [3, 4]])),
        ("LookupTableInsertV2", keys(2), floats(5)),
        ("LookupTableRemoveV2", keys([1, 1, 9])),
        ("LookupTableInsertV2", keys([]), floats([])),
        ("LookupTableImportV2", keys([4, 4]), floats([6, 7])),
    ]
    with cases.program():
        table = mutable()
        cases.exact("LookupTableExportV2", table, Tkeys=I64, Tvalues=F32)
        for op, *inputs in changes:
            cases.exact(op, table, *inputs)
            cases.exact("LookupTableSizeV2", table)
            cases.exact("LookupTableFindV2", table, keys([1, 2, 3, 4]), floats([-1, -2, -3, -4]))
        cases.fails("LookupTableInsertV2", table, keys([1, 2]), floats([1]))
        cases.fails("LookupTableInsertV2", table, keys([1]), keys([1]))
        cases.fails("LookupTableRemoveV2", table, array([4], I32))
        cases.fails("InitializeTableV2", table, keys([1]), floats([1]))
        cases.exact("LookupTableExportV2", table, Tkeys=I64, Tvalues=F32)
        cases.exact("LookupTableImportV2", table, keys([]), floats([]))
        cases.exact("LookupTableSizeV2", table)
    with cases.program():
        table = fill(cases, anonymous(cases))
        cases.fails("LookupTableInsertV2", table, keys([1]), floats([1]))
        cases.fails("LookupTableRemoveV2", table, keys([1]))


def record_names(cases: Cases) -> None:
    def size_of(**attrs: Any) -> None:
        cases.exact("LookupTableSizeV2", named(cases, **attrs))

    with cases.program():
        old = fill(cases, named(cases, shared_name="shared"))
        size_of(shared_name="shared", use_node_name_sharing=True)
        size_of(shared_name="shared", container="other/one-2.")
        cases.fails("HashTableV2", key_dtype=I32, value_dtype=F32, shared_name="shared")
        cases.exact("DestroyResourceOp", old, ignore_lookup_error=False)
        cases.fails("LookupTableSizeV2", old)
        cases.fails("DestroyResourceOp", old, ignore_lookup_error=False)
        cases.exact("DestroyResourceOp", old)
        fill(cases, named(cases, shared_name="shared"), 5)
        cases.exact("LookupTableSizeV2", old)

    with cases.program():  # With no name, a table belongs to the op that made it.
        fill(cases, named(cases, container="private"))
        size_of(container="private")
        size_of(container="private", use_node_name_sharing=True)

    with cases.program():
        table = fill(cases, anonymous(cases))
        cases.exact("LookupTableSizeV2", anonymous(cases))
        cases.exact("DestroyResourceOp", table)
        cases.exact("LookupTableSizeV2", table)

    def maker(node: str, shares: bool) -> Function:
        number = next(NUMBERS)  # So that TensorFlow sees functions that differ.
        make = tf.raw_ops.HashTableV2
        types = {"key_dtype": tf.int64, "value_dtype": tf.float32}
        return Function.trace(
            lambda: (make(**types, use_node_name_sharing=shares, name=node), number)
        )

    with cases.program():
        tables = [
            cases.exact("StatefulPartitionedCall", [], f=function, Tout=[RESOURCE, I32])[0]
            for function in [
                maker("a", True),
                maker("a", True),
                maker("b", True),
                maker("a", False),
            ]
        ]
        fill(cases, tables[0])
        for table in tables:
            cases.exact("LookupTableSizeV2", table)


def record_misuse(cases: Cases) -> None:
    for key, value in [(F32, F32), (I32, I64), (I64, BOOL), (STRING, F16), (U8, I32)]:
        for op in ["HashTableV2", "AnonymousHashTable"]:
            cases.fails(op, key_dtype=key, value_dtype=value)
    for container, name in [("", "_x"), ("a b", "x"), ("-a", "x"), ("a_b", "x")]:
        cases.fails(
            "HashTableV2", key_dtype=I64, value_dtype=F32, container=container, shared_name=name
        )

    with cases.program():
        table = anonymous(cases)
        cases.fails("LookupTableExportV2", table, Tkeys=I64, Tvalues=F32)
        fill(cases, table)
        cases.fails("LookupTableFindV2", table, array([1], I32), floats(0))
        cases.fails("LookupTableFindV2", table, keys([1]), keys(0))
    with cases.program():
        [variable] = cases.exact("VarHandleOp", dtype=F32, shape=[], shared_name="no table")
        cases.fails("LookupTableSizeV2", variable)


def text_file(cases: Cases, text: bytes) -> Array:
    """The data file of a checkpoint of bytes holds just those."""
    prefix = f"text_table_{next(NUMBERS)}".encode()
    names, slices = array([b"text"], STRING), array([b""], STRING)
    cases.exact("SaveV2", array(prefix, STRING), names, slices, [np.frombuffer(text, U8)])
    return array(prefix + b".data-00000-of-00001", STRING)


def record_text_files(cases: Cases) -> None:
    op = "InitializeTableFromTextFileV2"
    words = array([b"a", b"b", b"c", b"b,2.5"], STRING)
    with cases.program():
        table = anonymous(cases, STRING, I64)
        file = text_file(cases, b"a\r\nb\nc\n")
        cases.exact(op, table, file, key_index=-2, value_index=-1, vocab_size=2, offset=5)
        cases.exact(op, table, file, key_index=-2, value_index=-1)
        cases.exact("LookupTableFindV2", table, words, keys(-1))
    with cases.program():
        table = anonymous(cases, STRING, F32)
        file = text_file(cases, b"a,1\nb,2.5\na,1")
        cases.exact(op, table, file, key_index=0, value_index=1, delimiter=",")
        cases.exact("LookupTableFindV2", table, words, floats(-1))
    faults: list[tuple[bytes, dict[str, Any]]] = [
        (b"a\t1\n\nb\t2", {}),
        (b"a\t1\nb", {}),
        (b"a\tx", {}),
        (b"a\t1\na\t2", {}),
        (b"a\t1", {"vocab_size": 2}),
        (b"a\t1", {"vocab_size": 0}),
        (b"a\t1", {"delimiter": ""}),
    ]
    for text, options in faults:
        with cases.program():
            table = anonymous(cases, STRING, I64)
            cases.fails(op, table, text_file(cases, text), key_index=0, value_index=1, **options)
    for name in [b"", b"no_such_file", [b"a"]]:
        with cases.program():
            table = anonymous(cases, STRING, I64)
            cases.fails(op, table, array(name, STRING), key_index=0, value_index=1)

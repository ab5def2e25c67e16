"""Saving, restoring and merging. Every replay shares one folder, so a case saves what it reads."""

import contextlib
import tempfile
from typing import Any

from oracle import Output
from recorder import Cases
from values import (
    ALL_TYPES,
    BOOL,
    F16,
    F32,
    F64,
    FLOAT_TYPES,
    I32,
    INTEGER_TYPES,
    STRING,
    U16,
    U32,
    U64,
    VARIANT,
    Array,
    DType,
    array,
    extremes,
    ramp,
)

ROWS = ramp(F32, [2, 3])


def record(cases: Cases) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        record_values(cases)
        record_slices(cases)
        record_bad_calls(cases)
        record_merges(cases)


def text(value: Any) -> Array:
    return array(value, STRING)


def save(cases: Cases, prefix: bytes, *entries: tuple[bytes, bytes, Array | Output]) -> None:
    """Each entry is a name, a shape and slice, and a tensor."""
    names, slices, tensors = zip(*entries, strict=True)
    cases.exact("SaveV2", text(prefix), text(names), text(slices), tensors)


def restore(
    cases: Cases, prefix: bytes, name: bytes, part: bytes = b"", dtype: DType = F32, **options: Any
) -> Output:
    arguments = text(prefix), text([name]), text([part])
    return cases.exact("RestoreV2", *arguments, dtypes=[dtype], **options)[0]


def cannot_restore(
    cases: Cases, prefix: bytes, name: bytes, part: bytes = b"", dtype: DType = F32
) -> None:
    cases.fails("RestoreV2", text(prefix), text([name]), text([part]), dtypes=[dtype])


def record_values(cases: Cases) -> None:
    for shape in [[2, 3], [], [0, 2]]:
        with cases.program():
            names = [str(dtype).encode() for dtype in ALL_TYPES]
            tensors = [ramp(dtype, shape) for dtype in ALL_TYPES]
            whole = text([b""] * len(names))
            cases.exact("SaveV2", text(b"types"), text(names), whole, tensors)
            cases.exact(
                "RestoreV2", text(b"types"), text(names[::-1]), whole, dtypes=ALL_TYPES[::-1]
            )
    for dtype in FLOAT_TYPES + INTEGER_TYPES:
        with cases.program():
            save(cases, b"extremes", (b"x", b"", extremes(dtype)))
            restore(cases, b"extremes", b"x", dtype=dtype)

    with cases.program():
        strings = text([b"", b"\0\xff", b"long" * 40])
        save(cases, b"bytes/odd", (b"\xff\0name", b"", strings), (b"\xff", b"", ROWS))
        restore(cases, b"bytes/odd", b"\xff\0name", dtype=STRING)
        twice = text([b"\xff"] * 2), text([b""] * 2)
        cases.exact("RestoreV2", text([b"bytes/odd"]), *twice, dtypes=[F32, F32])

    with cases.program():  # A second save replaces all of the first.
        save(cases, b"again", (b"x", b"", ROWS), (b"y", b"", ROWS))
        save(cases, b"again", (b"x", b"", ramp(I32, [4])))
        restore(cases, b"again", b"x", dtype=I32)
        cannot_restore(cases, b"again", b"y")

    with cases.program():
        [items] = cases.exact("TensorListFromTensor", ROWS, array([3]))
        save(cases, b"list", (b"x", b"", items))
        restored = restore(cases, b"list", b"x", dtype=VARIANT)
        cases.exact("TensorListStack", restored, array([3]), element_dtype=F32)


def record_slices(cases: Cases) -> None:
    for dtype in ALL_TYPES:
        with cases.program():
            whole = ramp(dtype, [4, 3])
            save(cases, b"halves", (b"x", b"4 3 2,2:-", whole[2:]), (b"x", b"4 3 0,2:-", whole[:2]))
            restore(cases, b"halves", b"x", b"4 3 2,2:-", dtype)
            # TensorFlow can give back these types only as the very slices that were saved.
            can_join = dtype not in [F16, U16, U32, U64, STRING]
            answer = None if can_join else [whole[1:3, 1:]]
            restore(cases, b"halves", b"x", b"4 3 1,2:1,2", dtype, answer=answer)

    with cases.program():
        cube = ramp(F32, [3, 4, 5])
        save(
            cases,
            b"blocks",
            (b"x", b"3 4 5 -:0,1:-", cube[:, :1]),
            (b"x", b"3 4 5 0,3:1,3:0,2", cube[:, 1:, :2]),
            (b"x", b"3 4 5 0,1:1,3:2,3", cube[:1, 1:, 2:]),
            (b"x", b"3 4 5 1,2:1,3:2,3", cube[1:, 1:, 2:]),
            (b"whole", b"3 4 5 0,3:-:0,5", cube),
        )
        for part in [
            b"",
            b"3 4 5 -:-:-",
            b"3 4 5 0,2:0,2:1,3",
            b"3 4 5 2,1:-:-",
            b"3 4 5 -:3,1:4,1",
        ]:
            restore(cases, b"blocks", b"x", part)
            restore(cases, b"blocks", b"whole", part)
        for part in [b"60 0,1", b"3 4 6 -:-:-", b"3 4 5 x"]:
            cannot_restore(cases, b"blocks", b"x", part)

    with cases.program():  # Only a part of a very large tensor is there.
        far = b"4000000000000 3 3999999999998,2:-"
        save(cases, b"sparse", (b"x", far, ROWS), (b"y", b"5 3 0,2:-", ROWS))
        restore(cases, b"sparse", b"x", far)
        restore(cases, b"sparse", b"x", b"4000000000000 3 3999999999999,1:1,1")
        cannot_restore(cases, b"sparse", b"y")
        cannot_restore(cases, b"sparse", b"y", b"5 3 1,2:-")


def record_bad_calls(cases: Cases) -> None:
    def cannot_save(prefix: Any, names: Any, slices: Any, *tensors: Array) -> None:
        cases.fails("SaveV2", text(prefix), text(names), text(slices), tensors)

    cannot_save([b"a", b"b"], [b"x"], [b""], ROWS)
    cannot_save([], [b"x"], [b""], ROWS)
    cannot_save(b"bad", b"x", b"", ROWS)
    cannot_save(b"bad", [[b"x"]], [[b""]], ROWS)
    cannot_save(b"bad", [b"x", b"y"], [b"", b""], ROWS)
    cannot_save(b"bad", [b"x"], [b"", b""], ROWS)
    cannot_save(b"bad", [b"x", b"x"], [b"", b""], ROWS, ROWS)
    cannot_save(b"bad", [b"x", b"x"], [b"4 3 0,2:-"] * 2, ROWS, ROWS)
    for part in [b"4 3 0,1:-", b"0,2:-", b"4 3 x", b"4 x 0,2:-", b"4 3 -1,2:-", b"4 3 0,0:-"]:
        cannot_save(b"bad", [b"x"], [part], ROWS)
    for part in [b"2 3 0,-1:-", b"4  3 0,2:-", b"4 3 0,2:- ", b"4 3 0,2,1:-", b" "]:
        cannot_save(b"bad", [b"x"], [part], ROWS)

    for prefix in [b"absent", b"absent/absent"]:
        cannot_restore(cases, prefix, b"x")
    with cases.program():
        save(cases, b"good", (b"x", b"", ROWS))
        cannot_save(b"good", [b"y", b"y"], [b"", b""], ROWS, ROWS)
        restore(cases, b"good", b"x")
        cannot_save(b"good.index/under", [b"x"], [b""], ROWS)
        cannot_restore(cases, b"good.index/under", b"x")
        cannot_restore(cases, b"good", b"y")
        for dtype in [F64, BOOL, STRING]:
            cannot_restore(cases, b"good", b"x", dtype=dtype)
        cases.fails("RestoreV2", text(b"good"), text(b"x"), text(b""), dtypes=[F32])
        cases.fails("RestoreV2", text(b"good"), text([b"x"]), text([b""]), dtypes=[F32, F32])


def record_merges(cases: Cases) -> None:
    merge = "MergeV2Checkpoints"
    for delete_old_dirs in [True, False]:
        with cases.program():
            save(cases, b"parts/0", (b"x", b"4 3 0,2:-", ROWS), (b"empty", b"", ramp(F32, [0])))
            save(cases, b"parts/1", (b"x", b"4 3 2,2:-", -ROWS))
            save(cases, b"parts/2", (b"words", b"", ramp(STRING, [3])))
            parts = text([b"parts/0", b"parts/1", b"parts/2"])
            cases.exact(merge, parts, text(b"merged/all"), delete_old_dirs=delete_old_dirs)
            restore(cases, b"merged/all", b"x")
            restore(cases, b"merged/all", b"empty")
            cannot_restore(cases, b"parts/2", b"words", dtype=STRING)
            # A part may have several shards itself.
            save(cases, b"extra", (b"y", b"", ROWS))
            cases.exact(merge, text([b"extra", b"merged/all"]), text(b"twice"))
            restore(cases, b"twice", b"words", dtype=STRING)
            restore(cases, b"twice", b"y")

    with cases.program():
        save(cases, b"one", (b"x", b"", ROWS))
        save(cases, b"other", (b"x", b"", -ROWS))
        for given in [[b"one", b"other"], [b"one", b"one"], [b"one", b"absent"], [], b"one"]:
            cases.fails(merge, text(given), text(b"joined"))
        cases.fails(merge, text([b"one"]), text([b"joined"]))
        cases.fails(merge, text([b"absent"]), text(b"joined"), allow_missing_files=True)
        cases.exact(merge, text([b"absent", b"one"]), text(b"joined"), allow_missing_files=True)
        restore(cases, b"joined", b"x")
        restore(cases, b"other", b"x")

"""Datasets, each read through an iterator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from oracle import Function, Output, tf
from recorder import Cases
from values import BOOL, C64, F16, F32, F64, I32, I64, STRING, VARIANT, DType, array, ramp

Shape = list[int] | None
NUMBER: tuple[DType, list[int]] = (I64, [])
LARGEST = 2**63 - 1


@dataclass(frozen=True)
class Dataset:
    """A result of the program that is being recorded."""

    cases: Cases
    handle: Output
    types: list[DType]
    shapes: list[Shape]

    @property
    def spec(self) -> dict[str, Any]:
        return {"output_types": self.types, "output_shapes": self.shapes}

    def then(self, op: str, *args: Any, **attrs: Any) -> "Dataset":
        """Its elements are like these, unless the attributes say otherwise."""
        return make(self.cases, op, self.handle, *args, **self.spec | attrs)

    def refuses(self, op: str, *args: Any, **attrs: Any) -> None:
        self.cases.fails(op, self.handle, *args, **self.spec | attrs)

    def batch(self, size: int, drop_remainder: bool = False) -> "Dataset":
        rows = size if drop_remainder else -1
        shapes = [None if shape is None else [rows, *shape] for shape in self.shapes]
        return self.then("BatchDatasetV2", size, drop_remainder, output_shapes=shapes)

    def map(self, body: Callable[..., Any], shape: Shape = None) -> "Dataset":
        """For a function from one number to one tensor of numbers."""
        f = Function.trace(body, NUMBER)
        return self.then("MapDataset", [], f=f, output_shapes=[shape], preserve_cardinality=True)

    def iterator(self) -> Output:
        [iterator] = self.cases.exact("AnonymousIteratorV3", **self.spec)
        self.cases.exact("MakeIterator", self.handle, iterator)
        return iterator

    def read(self, pattern: str) -> None:
        """One read for each character: "." gives an element, and "x" an error or the end."""
        self.cases.exact("DatasetCardinality", self.handle)
        iterator = self.iterator()
        for outcome in pattern:
            step = self.cases.exact if outcome == "." else self.cases.fails
            step("IteratorGetNext", iterator, **self.spec)

    def read_all(self, count: int) -> None:
        self.read("." * count + "x")


def make(cases: Cases, op: str, *args: Any, **attrs: Any) -> Dataset:
    [handle] = cases.exact(op, *args, **attrs)
    return Dataset(cases, handle, attrs["output_types"], attrs["output_shapes"])


def tensors(cases: Cases, op: str, components: list[Any], shapes: list[Shape]) -> Dataset:
    [handle] = cases.exact(op, components, output_shapes=shapes)
    return Dataset(cases, handle, [component.dtype for component in components], shapes)


def slices(cases: Cases, *components: Any) -> Dataset:
    shapes: list[Shape] = [list(component.shape[1:]) for component in components]
    return tensors(cases, "TensorSliceDataset", list(components), shapes)


def numbers(cases: Cases, count: int) -> Dataset:
    """Not a range, so that no mutation of a case makes it long."""
    return slices(cases, np.arange(count, dtype=I64))


def record(cases: Cases) -> None:
    for group in [sources, sequences, joins, batches, maps, nested, random, buffers]:
        group(cases)


def sources(cases: Cases) -> None:
    def range_of(*bounds: int, dtype: DType = I64) -> Dataset:
        return make(cases, "RangeDataset", *bounds, output_types=[dtype], output_shapes=[[]])

    for bounds in [(0, 3, 1), (2, 9, 3), (5, -2, -3), (4, 4, 1), (4, 0, 1), (0, 4, -1)]:
        with cases.program():
            range_of(*bounds).read_all(len(range(*bounds)))
    with cases.program():
        range_of(7, LARGEST, 2).read("..")
    for dtype in [I32, F16, F32, F64]:
        with cases.program():
            range_of(-1, 2, 1, dtype=dtype).read_all(3)
    cases.fails("RangeDataset", 0, 3, 0, output_types=[I64], output_shapes=[[]])
    cases.fails("RangeDataset", [0, 1], 3, 1, output_types=[I64], output_shapes=[[]])

    mixed = [ramp(F32, [2, 3]), ramp(STRING, [2]), ramp(BOOL, [2, 0]), ramp(C64, [2, 1, 2])]
    with cases.program():
        tensors(cases, "TensorDataset", mixed, [[2, -1], None, [2, 0], None]).read_all(1)
    with cases.program():
        slices(cases, *mixed).read_all(2)
    with cases.program():
        slices(cases, ramp(F32, [0, 3])).read_all(0)
    cases.fails("TensorDataset", [ramp(F32, [2])], output_shapes=[[3]])
    cases.fails("TensorSliceDataset", [array(1.0)], output_shapes=[None])
    cases.fails("TensorSliceDataset", [ramp(F32, [2]), ramp(F32, [3])], output_shapes=[[], []])
    cases.fails("TensorSliceDataset", [ramp(F32, [2, 3])], output_shapes=[[4]])
    with cases.program():
        flat = [ramp(I32, [1]), array(b"a"), ramp(I32, [3]), array(b"b")]
        spec = {"output_types": [I32, STRING], "output_shapes": [[-1], []]}
        make(cases, "ListDataset", flat, **spec).read_all(2)


def sequences(cases: Cases) -> None:
    lengths = {
        "RepeatDataset": {0: 0, 1: 3, 2: 6},
        "TakeDataset": {-1: 3, 0: 0, 2: 2, 5: 3},
        "SkipDataset": {-1: 0, 0: 3, 2: 1, 5: 0},
    }
    for op, by_count in lengths.items():
        for count, length in by_count.items():
            with cases.program():
                numbers(cases, 3).then(op, count).read_all(length)
        with cases.program():
            numbers(cases, 3).refuses(op, [1, 2])
    with cases.program():
        endless = numbers(cases, 2).then("RepeatDataset", -1)
        endless.read(".....")
        endless.then("TakeDataset", 3).read_all(3)
    with cases.program():
        numbers(cases, 0).then("RepeatDataset", -1).read_all(0)

    for shards, index, length in [(1, 0, 7), (3, 0, 3), (3, 2, 2), (9, 8, 0)]:
        with cases.program():
            numbers(cases, 7).then("ShardDataset", shards, index).read_all(length)
    with cases.program():
        source = numbers(cases, 4)
        source.then("ShardDataset", 3, 0, require_non_empty=True).read_all(2)
        source.then("ShardDataset", 5, 1, require_non_empty=True).read("x")
        source.then("ShardDataset", 5, 4, require_non_empty=True).read_all(0)
        for shards, index in [(0, 0), (2, 2), (2, -1)]:
            source.refuses("ShardDataset", shards, index)

    for values, length in [(array([3, 1, 3, 2, 1]), 3), (array([b"a", b"", b"a"]), 2)]:
        with cases.program():
            slices(cases, values).then("UniqueDataset").read_all(length)
    with cases.program():
        slices(cases, ramp(F32, [2])).refuses("UniqueDataset")
    for claim, pattern in [(3, "...x"), (2, "..x"), (4, "...x"), (-1, "...x")]:
        with cases.program():
            numbers(cases, 3).then("AssertCardinalityDataset", claim).read(pattern)
    with cases.program():
        failing = numbers(cases, 4).map(lambda x: 6 // (x - 1))
        failing.read(".x..x")
        failing.then("IgnoreErrorsDataset").read_all(3)
    with cases.program():
        source = numbers(cases, 2)
        cases.exact("GetOptions", source.handle)
        options = tf.data.Options()
        options.deterministic = False
        serialized = options._to_proto().SerializeToString().decode()
        with_options = source.then("OptionsDataset", serialized_options=serialized)
        cases.exact("GetOptions", with_options.then("TakeDataset", 1).handle)
        with_options.read_all(2)
        source.then("RewriteDataset", b"replicate_on_split").read_all(2)


def joins(cases: Cases) -> None:
    with cases.program():
        words = slices(cases, ramp(STRING, [3]), ramp(F32, [3, 2]))
        endless = numbers(cases, 2).then("RepeatDataset", -1)
        spec = {"output_types": [STRING, F32, I64], "output_shapes": [[], [2], []]}
        make(cases, "ZipDataset", [words.handle, endless.handle], **spec).read_all(3)
        make(cases, "ZipDataset", [endless.handle], **endless.spec).read("...")
    with cases.program():
        source = numbers(cases, 3)
        inputs = [source.map(lambda x: 6 // (x - 1)).handle, source.handle]
        spec = {"output_types": [I64, I64], "output_shapes": [[], []]}
        make(cases, "ZipDataset", inputs, **spec).read(".x.x")
    for first, second in [(2, 3), (0, 1), (1, 0)]:
        with cases.program():
            joined = numbers(cases, first).then("ConcatenateDataset", numbers(cases, second).handle)
            joined.read_all(first + second)
    with cases.program():
        numbers(cases, 1).refuses("ConcatenateDataset", slices(cases, ramp(F32, [1])).handle)
    for stops, length in [(False, 4), (True, 3)]:
        with cases.program():
            choices = slices(cases, array([1, 0, 1, 0, 1, 1, 0], I64))
            inputs = [numbers(cases, 1).handle, slices(cases, array([7, 8, 9], I64)).handle]
            chosen = choices.then("DirectedInterleaveDataset", inputs, stop_on_empty_dataset=stops)
            chosen.read_all(length)
            choices.then("DirectedInterleaveDataset", inputs[:1]).read("x.")


def batches(cases: Cases) -> None:
    for size, drop, length in [(2, False, 3), (2, True, 2), (5, True, 1), (9, False, 1)]:
        with cases.program():
            source = slices(cases, ramp(F32, [5, 2]), ramp(STRING, [5]))
            batched = source.batch(size, drop)
            batched.read_all(length)
            batched.then("UnbatchDataset", **source.spec).read_all(min(5, length * size))
    with cases.program():
        slices(cases, ramp(I32, [3, 0])).batch(2).read_all(2)
        source = numbers(cases, 5)
        parallel = source.then("ParallelBatchDataset", 2, -1, True, output_shapes=[[2]])
        parallel.read_all(2)
        parallel.then("UnbatchDataset", **source.spec).read_all(4)
        source.refuses("BatchDatasetV2", 0, False)
        source.map(tf.range).batch(2).read("xx.x")
    with cases.program():
        uneven = tensors(cases, "TensorDataset", [ramp(F32, [2]), ramp(F32, [3])], [[2], [3]])
        uneven.then("UnbatchDataset", output_shapes=[[], []]).read("x")
    with cases.program():
        # TensorFlow's cardinality for this is garbage.
        scalars = numbers(cases, 1).then("UnbatchDataset")
        cases.fails("IteratorGetNext", scalars.iterator(), **scalars.spec)

    def pad(source: Dataset, size: int, shape: list[int], value: Any, drop: bool) -> Dataset:
        args = (source.handle, size, [array(shape, I64)], [value], drop)
        [handle] = cases.exact("PaddedBatchDatasetV2", *args, output_shapes=[None])
        return Dataset(cases, handle, source.types, [None])

    with cases.program():
        ragged = numbers(cases, 5).map(tf.range, [-1])
        pad(ragged, 2, [-1], array(-1, I64), False).read_all(3)
        pad(ragged, 2, [3], array(9, I64), True).read_all(2)
        pad(ragged, 2, [2], array(9, I64), False).read(".x")
        pad(ragged, 2, [-1, -1], array(9, I64), False).read("x")
    with cases.program():
        pad(slices(cases, ramp(STRING, [3, 1, 2])), 2, [2, 3], array(b"-"), False).read_all(2)
        pad(numbers(cases, 3), 2, [], array(0, I64), False).read_all(2)

    for sizes, drop, length in [([2], False, 4), ([4], True, 1), ([2, 0, 3], False, 5)]:
        with cases.program():
            source = slices(cases, ramp(F32, [7, 2]), ramp(STRING, [7])).batch(3)
            source.then("RebatchDatasetV2", sizes, drop).read_all(length)


def maps(cases: Cases) -> None:
    pair = Function.trace(lambda x, scale: (tf.cast(x, F32) * scale, x), NUMBER, (F32, [2]))
    spec = {"output_types": [F32, I64], "output_shapes": [[2], []]}
    for preserves in [False, True]:
        with cases.program():
            source, attrs = numbers(cases, 3), spec | {"preserve_cardinality": preserves}
            source.then("MapDataset", [ramp(F32, [2])], f=pair, **attrs).read_all(3)
            for calls in [-1, 1, 3]:
                mapped = source.then(
                    "ParallelMapDatasetV2", [ramp(F32, [2])], calls, f=pair, **attrs
                )
                mapped.read_all(3)
            source.refuses("ParallelMapDatasetV2", [ramp(F32, [2])], 0, f=pair, **attrs)
    with cases.program():
        source = numbers(cases, 2)
        source.map(lambda x: tf.cast(x, F32)).read("x")
        source.map(lambda x: tf.stack([x, x]), [3]).read("x")

    below = Function.trace(lambda x, limit: x % 3 < limit, NUMBER, NUMBER)
    for op, limit, length in [
        ("FilterDataset", 2, 4),
        ("FilterDataset", 0, 0),
        ("TakeWhileDataset", 2, 2),
        ("TakeWhileDataset", 3, 6),
    ]:
        with cases.program():
            numbers(cases, 6).then(op, [array(limit, I64)], predicate=below).read_all(length)
            for body in [lambda x: x, lambda x: tf.stack([x < 1, x < 2])]:
                numbers(cases, 1).then(op, [], predicate=Function.trace(body, NUMBER)).read("x")

    total = Function.trace(lambda sum, x, k: (sum + x, sum * k), NUMBER, NUMBER, NUMBER)
    with cases.program():
        args = ([array(1, I64)], [array(10, I64)])
        scanned = numbers(cases, 4).then("ScanDataset", *args, f=total, preserve_cardinality=True)
        scanned.read_all(4)
        scanned.read(".")


def handle_of(dataset: Any) -> Any:
    return tf.data.experimental.to_variant(dataset)


def nested(cases: Cases) -> None:
    # 0 gives no element, and 3 gives 30, 31 and 32.
    count = Function.trace(lambda x: handle_of(tf.data.Dataset.range(10 * x, 11 * x)), NUMBER)
    with cases.program():
        numbers(cases, 4).then("FlatMapDataset", [], f=count).read_all(6)
        numbers(cases, 1).then("FlatMapDataset", [], f=Function.trace(tf.abs, NUMBER)).read("x")
    for cycle, block in [(1, 1), (2, 1), (2, 2), (3, 2), (7, 1)]:
        with cases.program():
            source = slices(cases, array([3, 0, 1, 4, 2], I64))
            source.then("InterleaveDataset", [], cycle, block, f=count).read_all(10)
            args: tuple[Any, ...] = ([], cycle, block, -1, -1, 1)
            source.then("ParallelInterleaveDatasetV4", *args, f=count).read_all(10)
    with cases.program():
        for cycle, block in [(0, 1), (1, 0)]:
            numbers(cases, 1).refuses("InterleaveDataset", [], cycle, block, f=count)
    with cases.program():
        numbers(cases, 1).refuses("ParallelInterleaveDatasetV4", [], 2, 1, -1, -1, 3, f=count)

    def gather(window: Any) -> Any:
        elements = tf.data.experimental.from_variant(window, tf.TensorSpec([], tf.int64))
        return handle_of(elements.batch(9))

    flatten = Function.trace(gather, (VARIANT, []))
    vectors = {"output_types": [I64], "output_shapes": [[-1]]}
    for size, shift, stride, drop, length in [
        (3, 3, 1, False, 3),
        (3, 1, 2, True, 3),
        (3, 2, 2, False, 4),
        (2, 4, 1, True, 2),
        (8, 1, 1, True, 0),
    ]:
        with cases.program():
            args = (size, shift, stride, drop)
            windows = numbers(cases, 7).then("WindowDataset", *args, output_types=[VARIANT])
            cases.exact("DatasetCardinality", windows.handle)
            windows.then("FlatMapDataset", [], f=flatten, **vectors).read_all(length)
    with cases.program():
        numbers(cases, 1).refuses("WindowDataset", 1, 0, 1, False)

    grouping = {
        "key_func": Function.trace(lambda x: (7 - x) % 3, NUMBER),
        "reduce_func": Function.trace(lambda key, window: gather(window), NUMBER, (VARIANT, [])),
        "window_size_func": Function.trace(lambda key, extra: key + extra, NUMBER, NUMBER),
    }
    for extra, pattern in [(2, "....x"), (-1, "x")]:
        with cases.program():
            args = ([], [], [array(extra, I64)])
            numbers(cases, 8).then("GroupByWindowDataset", *args, **grouping, **vectors).read(
                pattern
            )


def random(cases: Cases) -> None:
    for size, seeds, reshuffles in [
        (1, (1, 2), True),
        (7, (1, 2), True),
        (7, (0, -5), False),
        (200, (LARGEST, 0), True),
        (-2, (3, 4), True),
    ]:
        with cases.program():
            [generator] = cases.exact("DummySeedGenerator")
            source, attrs = numbers(cases, 80), {"reshuffle_each_iteration": reshuffles}
            shuffled = source.then("ShuffleDatasetV3", size, *seeds, generator, **attrs)
            # Each of these moves the seeds on by a different number of passes.
            shuffled.batch(80).read_all(1)
            shuffled.then("RepeatDataset", 2).batch(80).read_all(2)
            shuffled.batch(80).then("RepeatDataset", 2).read_all(2)
            shuffled.batch(80).then("RepeatDataset", 1).read_all(1)
            shuffled.batch(80).read_all(1)
            source.then("ShuffleDataset", size, *seeds, **attrs).batch(80).read_all(1)
    with cases.program():
        numbers(cases, 0).then("ShuffleDataset", 3, 1, 2).read_all(0)
        numbers(cases, 2).refuses("ShuffleDataset", 0, 1, 2)

    spec = {"output_types": [I64], "output_shapes": [[]]}
    with cases.program():
        make(cases, "RandomDataset", 5, 6, **spec).batch(5).read("..")
    for differs in [False, True]:
        with cases.program():
            [generator] = cases.exact("DummySeedGenerator")
            attrs = {"rerandomize_each_iteration": differs}
            words = make(cases, "RandomDatasetV2", 5, 6, generator, **attrs, **spec)
            words.read("..")
            words.read("..")


def buffers(cases: Cases) -> None:
    for size in [-1, 0, 1, 100]:
        with cases.program():
            failing = numbers(cases, 4).map(lambda x: 6 // (x - 1))
            failing.then("PrefetchDataset", size).read(".x..xx")
    with cases.program():
        numbers(cases, 1).refuses("PrefetchDataset", -2)

    # Only a finished pass is kept, as the order shows.
    with cases.program():
        [generator] = cases.exact("DummySeedGenerator")
        [cache] = cases.exact("DummyMemoryCache")
        shuffled = numbers(cases, 12).then("ShuffleDatasetV3", 12, 1, 2, generator).batch(6)
        cached = shuffled.then("CacheDatasetV2", b"", cache, **shuffled.spec)
        unhurried = tf.data.Options()
        unhurried.autotune.enabled = False  # Or TensorFlow reads ahead.
        serialized = unhurried._to_proto().SerializeToString().decode()
        cached = cached.then("OptionsDataset", serialized_options=serialized)
        for pattern in [".", "..", "..x"]:
            cached.read(pattern)
    with cases.program():
        numbers(cases, 2).then("CacheDataset", b"").then("RepeatDataset", 2).read_all(4)

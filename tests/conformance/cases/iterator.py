"""The ops that read a dataset, and those that tf.distribute builds around one."""

from typing import Any

from oracle import Function, tf
from recorder import Cases
from values import F32, I64, RESOURCE, STRING, array, ramp

from cases.dataset import NUMBER, Dataset, make, numbers, slices


def record(cases: Cases) -> None:
    readers(cases)
    distribution(cases)


def readers(cases: Cases) -> None:
    with cases.program():
        source = slices(cases, ramp(F32, [2, 2]), ramp(STRING, [2]))
        iterator = source.iterator()
        cases.exact("IteratorGetNextSync", iterator, **source.spec)
        cases.exact("MakeIterator", source.handle, iterator)
        for has_value in [True, True, False]:
            [optional] = cases.exact("IteratorGetNextAsOptional", iterator, **source.spec)
            cases.exact("OptionalHasValue", optional)
            if has_value:
                cases.exact("OptionalGetValue", optional, **source.spec)
    with cases.program():
        source = numbers(cases, 3)
        iterator, deleter = cases.exact("AnonymousIteratorV2", **source.spec)
        cases.fails("IteratorGetNext", iterator, **source.spec)
        cases.fails("MakeIterator", slices(cases, ramp(F32, [2])).handle, iterator)
        cases.fails("MakeIterator", source.batch(2).handle, iterator)
        cases.fails("MakeIterator", deleter, iterator)
        cases.exact("MakeIterator", source.handle, iterator)
        cases.fails("IteratorGetNext", iterator, output_types=[F32], output_shapes=[[]])
        cases.fails("IteratorGetNext", iterator, output_types=[I64], output_shapes=[[1]])
        cases.exact("IteratorGetNext", iterator, **source.spec)
        cases.exact("DeleteIterator", iterator, deleter)

    add = Function.trace(lambda sum, x, k: sum + k * x, NUMBER, NUMBER, NUMBER)
    for count in [0, 1, 4]:
        with cases.program():
            source = numbers(cases, count)
            args = (source.handle, [array(5, I64)], [array(3, I64)])
            cases.exact("ReduceDataset", *args, f=add, **source.spec)
            step = cases.exact if count == 1 else cases.fails
            step("DatasetToSingleElement", source.handle, **source.spec)


def distribution(cases: Cases) -> None:
    here = "/job:localhost/replica:0/task:0/device:CPU:0"
    with cases.program():
        source = numbers(cases, 5)
        [dealer] = cases.exact("AnonymousMultiDeviceIteratorV3", devices=[here] * 2, **source.spec)
        [incarnation] = cases.exact("MultiDeviceIteratorInit", source.handle, dealer, 4)
        [name] = cases.shaped("MultiDeviceIteratorToStringHandle", dealer)
        [same] = cases.exact("MultiDeviceIteratorFromStringHandle", name, **source.spec)
        op = "MultiDeviceIteratorGetNextFromShard"
        for handle, shard in [(dealer, 1), (same, 1), (same, 0), (dealer, 0), (dealer, 0)]:
            cases.exact(op, handle, shard, incarnation, **source.spec)
        cases.fails(op, dealer, 1, incarnation, **source.spec)
        cases.fails(op, dealer, 0, 7, **source.spec)
        cases.fails("MultiDeviceIteratorFromStringHandle", b"nonsense")
    negate = Function.trace(lambda x: -x, NUMBER)
    cases.exact("RemoteCall", here.encode(), [array(3, I64)], f=negate, Tout=[I64])

    with cases.program():
        source = numbers(cases, 3)

        def draw(state: Any, iterator: Any) -> Any:
            spec = {"output_types": [tf.int64], "output_shapes": [[]]}
            return state + tf.raw_ops.IteratorGetNext(iterator=iterator, **spec)[0]

        args: tuple[Any, ...] = ([array(-10, I64)], [source.iterator()], [])
        functions = {"init_func": negate, "finalize_func": negate}
        functions["next_func"] = Function.trace(draw, NUMBER, (RESOURCE, []))
        make(cases, "GeneratorDataset", *args, **functions, **source.spec).read_all(3)

    with cases.program():
        [generator] = cases.exact("DummySeedGenerator")
        source = numbers(cases, 6).map(lambda x: x * x, [])
        source = source.then("ShuffleDatasetV3", 4, 1, 2, generator, reshuffle_each_iteration=False)
        [graph] = cases.shaped("DatasetToGraphV2", source.handle)
        [copy] = cases.exact("DatasetFromGraph", graph)
        Dataset(cases, copy, source.types, source.shapes).read_all(6)
    with cases.program():
        stock = tf.data.Dataset.range(5).map(lambda x: x + 1).cache().batch(2)
        [copy] = cases.exact("DatasetFromGraph", stock._as_serialized_graph().numpy())
        Dataset(cases, copy, [I64], [[-1]]).read_all(3)
    cases.fails("DatasetFromGraph", b"nonsense")
    for workers, index, policy, length in [(1, 0, 0, 5), (2, 1, 0, 2), (2, 0, 2, 3), (2, 1, -1, 5)]:
        with cases.program():
            attrs = {"auto_shard_policy": policy, "num_replicas": workers}
            numbers(cases, 5).then("AutoShardDataset", workers, index, **attrs).read_all(length)
    for policy in [0, 2]:  # Fewer elements than workers.
        with cases.program():
            numbers(cases, 2).then("AutoShardDataset", 3, 1, auto_shard_policy=policy).read("x")
    with cases.program():
        for attr in ["auto_shard_policy", "num_replicas"]:
            numbers(cases, 5).refuses("AutoShardDataset", 2, 0, **{attr: -2})

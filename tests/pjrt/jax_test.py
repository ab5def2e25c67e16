"""JAX in this process, on a worker. Its own CPU backend is the oracle."""

import faulthandler
import functools
import gc
import importlib
import os
import sys
import threading
import time
import unittest

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
from jax import lax
from jax.experimental import checkify, io_callback
from jax.experimental.layout import Format, Layout
from jax.experimental.xla_metadata import set_xla_metadata
from jax.sharding import Mesh, NamedSharding, SingleDeviceSharding
from jax.sharding import PartitionSpec as P
from numpy.testing import assert_allclose, assert_array_equal

from . import workers

RANDOM = np.random.default_rng(0)
MATRIX = RANDOM.normal(size=(6, 6)).astype(np.float32)


def setUpModule():
    global worker, first, second
    faulthandler.dump_traceback_later(600, exit=True)
    worker = unittest.enterModuleContext(workers.Worker("--cpu-memory-limit", "2GiB"))
    os.environ.update(workers.client_settings(worker.address))
    jax.config.update("jax_platforms", "eagerd,cpu")
    # JAX has looked for the package already. package_test.py lets it find an installed one.
    sys.path.append(str(workers.PACKAGE))
    importlib.import_module("jax_plugins.eagerd").initialize()
    first, second = jax.devices()


def tearDownModule():
    assert "crashed" not in worker.log(), worker.log()


@jax.jit
def count_to(limit):
    """XLA runs a program that looks small before it takes the next command, so this is wide."""
    return lax.fori_loop(0, limit, lambda i, x: x * 0.999 + 1, jnp.arange(4000.0)).max()


def handles_on_worker():
    gc.collect()
    first.memory_stats()  # Its answer comes after the releases that are queued.
    return worker.handles()


class TestCase(unittest.TestCase):
    def assert_as_local(self, function, *arguments, tolerance=1e-5):
        results = jax.jit(function)(*jax.device_put(arguments, first))
        expected = jax.jit(function)(*jax.device_put(arguments, jax.devices("cpu")[0]))
        for ours, theirs in zip(*map(jax.tree.leaves, (results, expected)), strict=True):
            self.assertEqual(ours.devices(), {first})
            assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, strict=True)


class PlatformTest(TestCase):
    def test_it_describes_itself_and_the_worker(self):
        self.assertEqual(jax.default_backend(), "eagerd")
        self.assertEqual((jax.process_index(), jax.process_count()), (0, 1))
        self.assertRegex(first.client.platform_version, r"eagerd \d+\.\d+\.\d+ on cpu$")
        self.assertEqual([repr(first), str(second)], ["EagerdDevice(id=0)", "eagerd:1"])
        self.assertEqual((first.platform, first.device_kind), ("eagerd", "cpu"))
        self.assertEqual(first.default_memory().kind, "device")
        self.assertIsNone(first.memory_stats())  # XLA keeps none for a CPU.

    def test_jax_has_each_rule_that_the_package_borrows(self):
        lowering = importlib.import_module("jax_plugins.eagerd._lowering")
        for lender, names in (lowering._BY_WORKER | {"tpu": lowering._FROM_TPU}).items():
            rules = lowering.mlir._platform_specific_lowerings[lender]
            self.assertEqual(names - {primitive.name for primitive in rules}, set())

    def test_a_compiled_program_can_be_analysed(self):
        compiled = jax.jit(lambda x: x @ x).lower(MATRIX).compile()
        self.assertEqual(compiled.cost_analysis()["flops"], 2 * 6**3)
        self.assertEqual(compiled.memory_analysis().argument_size_in_bytes, MATRIX.nbytes)
        self.assertIn("f32[6,6]{1,0} dot(", compiled.as_text())


class TransferTest(TestCase):
    def assert_round_trip(self, array):
        back = np.asarray(jax.device_put(array))
        self.assertEqual((back.dtype, back.shape), (array.dtype, array.shape))
        self.assertTrue(back.tobytes() == array.tobytes())

    def test_every_type_goes_there_and_back_and_computes(self):
        small = """bfloat16 int4 uint4 int2 uint2 float4_e2m1fn float8_e3m4 float8_e4m3
            float8_e4m3fn float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2 float8_e5m2fnuz
            float8_e8m0fnu"""
        types = [np.dtype(code) for code in "?bhilBHILefdFD"]
        types += [np.dtype(getattr(ml_dtypes, name)) for name in small.split()]
        with jax.enable_x64():
            arrays = [np.array([[1, 0.5, 1], [1, 1, 0.5]]).astype(t) for t in types]
            for array in arrays:
                self.assert_round_trip(array)
                self.assert_round_trip(array.T)
            rows = jax.jit(lambda xs: [x[1] for x in xs])(arrays)
            for array, row in zip(arrays, rows, strict=True):
                assert_array_equal(row, array[1], strict=True)

    def test_scalars_and_empty_arrays(self):
        for shape in [(), (0,), (3, 0, 2), (1, 1, 1)]:
            self.assert_round_trip(np.full(shape, 7, np.int32))
        self.assertEqual(jax.jit(lambda x: x.T + 1)(np.zeros((0, 3))).tolist(), [[], [], []])

    def test_strided_views(self):
        block = RANDOM.integers(1 << 30, size=(40, 50, 60), dtype=np.int32)
        for view in [
            block.transpose(2, 0, 1),
            block[::3, 1:, ::2],
            block[::-1, :, ::-1],
            block[:, 5:9],
            np.broadcast_to(block[0, :, :1], (4, 50, 7)),
        ]:
            self.assert_round_trip(view)

    def test_sizes_on_each_side_of_each_threshold(self):
        for edge in [32 << 10, 256 << 10, 1 << 20, 4 << 20, 20 << 20]:
            for size in [edge, edge + 1]:
                self.assert_round_trip(np.frombuffer(RANDOM.bytes(size), np.uint8))

    def test_many_large_arrays_at_once(self):
        arrays = [np.full(100_000 + 9_000 * (i % 7), i, np.int32) for i in range(40)]
        for back, array in zip(jax.device_get(jax.device_put(arrays)), arrays, strict=True):
            assert_array_equal(back, array)

    def test_a_read_that_has_begun_outlasts_a_donation(self):
        x = jax.device_put(np.arange(200_000, dtype=np.int32))
        x.copy_to_host_async()
        y = jax.jit(lambda x: -x, donate_argnums=0)(x)
        assert_array_equal(y, -np.arange(200_000))

    def test_copies_between_devices_memories_and_backends(self):
        x = jax.device_put(MATRIX, first)
        pinned = SingleDeviceSharding(second, memory_kind="pinned_host")
        local = SingleDeviceSharding(jax.devices("cpu")[0])
        for place in [SingleDeviceSharding(second), pinned, SingleDeviceSharding(first), local]:
            x = jax.device_put(x, place)
            self.assertEqual(x.sharding, place)
            assert_array_equal(x, MATRIX)
        assert_array_equal(jax.device_put(x, second) * 2, MATRIX * 2)

    def test_a_layout_of_the_programs_choice(self):
        by_columns = Format(Layout(major_to_minor=(1, 0)), SingleDeviceSharding(first))
        x = jax.device_put(jnp.asarray(MATRIX[:4]), by_columns)
        self.assertEqual(x.format.layout.major_to_minor, (1, 0))
        assert_array_equal(x, MATRIX[:4])
        assert_array_equal(x + 1, MATRIX[:4] + 1)
        assert_array_equal(jax.device_put(x, second), MATRIX[:4])

    def test_what_needs_the_memory_itself_is_refused(self):
        x = jnp.asarray(MATRIX)
        with self.assertRaisesRegex(jax.errors.JaxRuntimeError, "not supported by eagerd"):
            x.unsafe_buffer_pointer()


class TransformationTest(TestCase):
    def test_jit(self):
        self.assert_as_local(lambda x: {"a": jnp.tanh(x @ x.T), "b": x.argmax(0)}, MATRIX)

    def test_grad(self):
        self.assert_as_local(jax.grad(lambda x: jnp.sum(jnp.sin(x @ x) ** 2)), MATRIX / 3)

    def test_vmap(self):
        self.assert_as_local(jax.vmap(lambda row: jnp.outer(row, jnp.sort(row))), MATRIX)

    def test_scan_and_other_control_flow(self):
        def run(x):
            last, all_steps = lax.scan(lambda s, row: (s / 2 + row, s.sum()), x[0], x)
            return last, all_steps, lax.while_loop(lambda n: n < 99, lambda n: n * 2, x.max())

        self.assert_as_local(run, MATRIX)

    def test_random_numbers(self):
        def draw(seed):
            a, b, c = jax.random.split(jax.random.key(seed), 3)
            return jax.random.normal(a, (9,)), jax.random.permutation(b, 9), jax.random.gamma(c, 2)

        self.assert_as_local(draw, 5)
        keys = jax.random.split(jax.random.key(1))
        with jax.default_device(jax.devices("cpu")[0]):
            expected = jax.random.key_data(jax.random.split(jax.random.key(1)))
        assert_array_equal(jax.random.key_data(keys), expected)

    def test_convolution_pooling_and_fft(self):
        def network(kernel, x):
            y = lax.conv(x[None, None], kernel[None, None], (1, 1), "SAME")
            return lax.reduce_window(y, -jnp.inf, lax.max, *2 * [(1, 1, 2, 2)], "VALID").sum()

        self.assert_as_local(
            lambda x: (jax.grad(network)(x[:3, :3], x), jnp.fft.fft2(x), lax.top_k(x, 2)), MATRIX
        )

    def test_linear_algebra_in_plain_hlo(self):
        def decompose(x):
            positive = x @ x.T + jnp.eye(6)
            q, r = jnp.linalg.qr(x)
            return (
                jnp.linalg.cholesky(positive),
                jnp.linalg.solve(positive, x),
                jnp.linalg.slogdet(x),
                q @ r,
                jnp.linalg.eigvalsh(positive),
                jnp.linalg.svd(x, compute_uv=False),
            )

        self.assert_as_local(decompose, MATRIX, tolerance=1e-4)

    def test_tokens(self):
        token = jax.jit(lambda token: lax.after_all(token))(lax.create_token())
        token.block_until_ready()
        self.assertEqual(jax.jit(lambda t, x: (lax.after_all(t), x + 1))(token, 1)[1], 2)

    def test_checkify(self):
        error, _ = jax.jit(checkify.checkify(jnp.log, checkify.nan_checks))(-1.0)
        self.assertIn("nan", error.get())

    def test_a_large_constant(self):
        table = RANDOM.normal(size=300_000).astype(np.float32)
        self.assertEqual(jax.jit(lambda i: jnp.asarray(table)[i])(299_999), table[-1])


class DonationTest(TestCase):
    add = staticmethod(jax.jit(lambda x, y: x + y, donate_argnums=0))

    def test_the_donated_array_is_gone_and_its_memory_reused(self):
        x, y = jnp.asarray(MATRIX), jnp.asarray(MATRIX)
        self.assertIn("input_output_alias={ {}: (0,", self.add.lower(x, y).compile().as_text())
        assert_array_equal(self.add(x, y), 2 * MATRIX)
        self.assertEqual((x.is_deleted(), y.is_deleted()), (True, False))
        with self.assertRaisesRegex((RuntimeError, ValueError), "deleted"):
            self.add(x, y)

    def test_a_product_sees_weights_that_have_changed_in_place(self):
        x = np.ones((128, 1024), np.float32)
        multiply = jax.jit(jnp.matmul)
        weights = jnp.zeros((1024, 1024))
        for step in range(1, 4):
            weights = self.add(weights, 1.0)
            self.assertEqual(np.unique(multiply(x, weights)).tolist(), [1024 * step])

    def test_donating_an_array_that_is_also_read_fails_and_loses_nothing(self):
        x = jnp.asarray(MATRIX)
        with self.assertRaisesRegex((RuntimeError, ValueError), "same buffer"):
            self.add(x, x)
        assert_array_equal(x, MATRIX)

    def test_the_worker_keeps_only_what_the_program_does(self):
        y = jnp.asarray(MATRIX)
        x = self.add(jnp.asarray(MATRIX), y).block_until_ready()
        before = handles_on_worker()
        for _ in range(200):
            x = self.add(x, jnp.asarray(MATRIX))
        extra = [jnp.asarray(MATRIX) for _ in range(5)]
        extra[0].delete()
        assert_allclose(x, 202 * MATRIX, rtol=1e-5)
        self.assertEqual(handles_on_worker(), before + 4)


class SeveralDevicesTest(TestCase):
    def test_shard_map(self):
        mesh = Mesh([second, first], ["x"])

        @jax.jit
        @functools.partial(jax.shard_map, mesh=mesh, in_specs=P("x"), out_specs=(P(), P("x")))
        def exchange(part):
            return lax.psum(part, "x"), lax.ppermute(part, "x", [(0, 1), (1, 0)])

        total, swapped = exchange(jax.device_put(MATRIX, NamedSharding(mesh, P("x"))))
        assert_array_equal(total, MATRIX[:3] + MATRIX[3:])
        assert_array_equal(swapped, np.roll(MATRIX, 3, 0))
        self.assertEqual({shard.device for shard in swapped.addressable_shards}, {first, second})

    def test_a_sharded_jit_with_donation_under_either_partitioner(self):
        rows = NamedSharding(Mesh([first, second], ["x"]), P("x"))
        self.addCleanup(jax.config.update, "jax_use_shardy_partitioner", True)
        for shardy in (True, False):
            jax.config.update("jax_use_shardy_partitioner", shardy)
            x = jax.device_put(MATRIX, rows)
            y = jax.jit(lambda x: x - x.mean(0), donate_argnums=0)(x)
            assert_allclose(y, MATRIX - MATRIX.mean(0), atol=1e-6)
            self.assertEqual([shard.data.shape for shard in y.addressable_shards], [(3, 6)] * 2)
            self.assertTrue(x.is_deleted())

    def test_pmap(self):
        shares = jax.pmap(lambda x: x / lax.psum(x, "i"), "i")(np.array([1.0, 3.0]))
        self.assertEqual(shares.tolist(), [0.25, 0.75])


class FrontendAttributeTest(TestCase):
    def test_they_reach_xla_untouched(self):
        # eagerd's own runtime would refuse the last three values.
        attributes = {
            "_xla_table_id": "items",
            "_xla_host_transfer_rendezvous": "a key",
            "_xla_host_transfer_handler_name": "tf_rendezvous",
            "_xla_buffer_placement": "arg",
            "_xla_compute_type": "dense",
            "_xla_max_ids_per_partition": "64",
            "_xla_max_unique_ids_per_partition": "32",
            "_xla_quantization_low_value": "-1.5",
            "_xla_quantization_high_value": "1.5",
            "_xla_quantization_num_buckets_value": "many",
            "_xla_sharding_strategy": "neither",
            "_xla_pad_value": "none",
        }

        def square(x):
            with set_xla_metadata(**attributes):
                return x @ x

        compiled = jax.jit(square).lower(MATRIX).compile()
        listed = ",".join(f'{name}="{value}"' for name, value in sorted(attributes.items()))
        self.assertIn(f"frontend_attributes={{{listed}}}", compiled.as_text())
        assert_allclose(compiled(MATRIX), MATRIX @ MATRIX, atol=1e-5)


class WaitingTest(TestCase):
    def test_a_launch_returns_at_once_and_readiness_follows_the_worker(self):
        count_to(jnp.asarray(1)).block_until_ready()
        earlier = jnp.asarray(MATRIX).block_until_ready()
        slow = count_to(jnp.asarray(3_000_000))
        self.assertFalse(slow.is_ready())
        assert_array_equal(earlier, MATRIX)
        self.assertFalse(slow.is_ready())
        self.assertTrue(slow.block_until_ready().is_ready())
        self.assertAlmostEqual(float(slow), 1000, delta=0.1)

    def test_readiness_is_learnt_with_no_wait(self):
        x = jnp.asarray(MATRIX) + 1
        deadline = time.monotonic() + 60
        while not x.is_ready():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def test_a_program_may_run_far_ahead(self):
        step = jax.jit(lambda x: x + 1)
        x = jnp.int32(0)
        for _ in range(20_000):
            x = step(x)
        self.assertEqual(x, 20_000)

    def test_threads(self):
        double = jax.jit(lambda x: x * 2)
        right = []

        def work(number):
            for size in [3, 20_000, 200_000] * 10:
                right.append(np.all(np.asarray(double(np.full(size, number))) == 2 * number))

        threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(right, [True] * 120)


class RefusalTest(TestCase):
    def test_python_callbacks_fail_at_compile_time(self):
        for name, function in {
            "debug_print": lambda x: jax.debug.print("{}", x),
            "debug_callback": lambda x: jax.debug.callback(print, x),
            "pure_callback": lambda x: jax.pure_callback(np.sin, x, x),
            "io_callback": lambda x: io_callback(np.sin, x, x, ordered=True),
        }.items():
            with self.assertRaisesRegex(NotImplementedError, f"{name} calls back into Python"):
                jax.jit(function).lower(MATRIX).compile()

    def test_a_custom_call_that_the_worker_lacks_fails_at_compile_time(self):
        for target in ["lapack_spotrf_ffi", "xla_ffi_python_cpu_callback", "memcpy"]:
            for version in [1, 4]:
                call = jax.ffi.ffi_call(target, MATRIX, custom_call_api_version=version)
                words = f"custom call that the worker's XLA lacks.* {target} "
                with self.assertRaisesRegex(jax.errors.JaxRuntimeError, words):
                    jax.jit(call).lower(MATRIX).compile()

    def test_what_only_lapack_can_do_fails_at_compile_time(self):
        pivoted_qr = functools.partial(lax.linalg.qr, pivoting=True)
        linalg = lax.linalg
        for function in [
            linalg.eig,
            linalg.schur,
            linalg.hessenberg,
            linalg.tridiagonal,
            pivoted_qr,
        ]:
            with self.assertRaisesRegex(NotImplementedError, "not found for platform eagerd"):
                jax.jit(function).lower(MATRIX)

    def test_compiler_options_apply_unless_they_could_reach_files(self):
        lowered = jax.jit(lambda x: x * 3).lower(MATRIX)
        compiled = lowered.compile({"xla_cpu_enable_fast_math": True})
        assert_array_equal(compiled(MATRIX), MATRIX * 3)
        with self.assertRaisesRegex(jax.errors.JaxRuntimeError, "no_such_option"):
            lowered.compile({"no_such_option": 1})
        for option in [{"xla_gpu_kernel_cache_file": "cache"}, {"xla_dump_hlo_as_text": True}]:
            with self.assertRaisesRegex(jax.errors.JaxRuntimeError, "PERMISSION_DENIED"):
                lowered.compile(option)

    def test_running_out_of_memory_poisons_only_what_depends_on_it(self):
        huge = jax.jit(lambda x: jnp.broadcast_to(x, (1 << 30,)))(1.0)
        dependent = jax.jit(lambda x: x[0])(huge)
        for wait in [huge.block_until_ready, dependent.block_until_ready, dependent.item]:
            with self.assertRaisesRegex(jax.errors.JaxRuntimeError, "RESOURCE_EXHAUSTED"):
                wait()
        assert_array_equal(jnp.asarray(MATRIX) + 1, MATRIX + 1)

"""Our declarations of the PJRT C API, against the header that TensorFlow installs."""

import re
import subprocess
import unittest
from pathlib import Path

from tests.interop import tensorflow_install

ROOT = Path(__file__).resolve().parents[2]
OURS = "".join(
    (ROOT / f"wire/pjrt/{name}.h").read_text() for name in ("functions", "c_types", "c_api")
)

THEIR_NAMES = {
    "ApiVersion": "PJRT_Api_Version",
    "LayoutsExtension": "PJRT_Layouts_Extension",
    "MemoryLayout": "PJRT_Buffer_MemoryLayout",
    "StridedLayout": "PJRT_Buffer_MemoryLayout_Strides",
    "TiledLayout": "PJRT_Buffer_MemoryLayout_Tiled",
}
DEVICE_FIGURES = """peak_bytes_in_use num_allocs largest_alloc_size bytes_limit bytes_reserved
    peak_bytes_reserved bytes_reservable_limit largest_free_block_bytes pool_bytes
    peak_pool_bytes"""
PROGRAM_FIGURES = ["generated_code", "argument", "output", "alias", "temp"]


def same(ours, theirs):
    return f'static_assert(size_t({ours}) == size_t({theirs}), "{ours}");'


def same_field(ours, field, theirs, their_field):
    return [
        same(f"offsetof(c::{ours}, {field})", f"offsetof({theirs}, {their_field})"),
        same(f"sizeof(c::{ours}{{}}.{field})", f"sizeof({theirs}{{}}.{their_field})"),
    ]


def struct_checks():
    for name, body in re.findall(r"^struct (\w+) \{\n(.*?)^\};", OURS, re.S | re.M):
        if name in ("FunctionInfo", "OptionalFigure"):
            continue
        suffix = "_Args" if "EAGERD_PJRT_ARGUMENTS" in body else ""
        theirs = THEIR_NAMES.get(name, f"PJRT_{name}{suffix}")
        yield same(f"sizeof(c::{name})", f"sizeof({theirs})")
        body = re.sub(r"(EAGERD_PJRT|enum|static).*|\(\*(\w+)\).*", r" \2;", body)
        for field in re.findall(r"(\w+);", body):
            if field not in ("functions", "figures"):
                yield from same_field(name, field, theirs, field)


def figure_checks():
    stats = "Device_MemoryStats"
    for i, name in enumerate(DEVICE_FIGURES.split()):
        for part, suffix in (("value", ""), ("is_set", "_is_set")):
            yield same(
                f"offsetof(c::{stats}, figures) + {i} * sizeof(c::OptionalFigure)"
                f" + offsetof(c::OptionalFigure, {part})",
                f"offsetof(PJRT_{stats}_Args, {name}{suffix})",
            )
    stats = "Executable_GetCompiledMemoryStats"
    for i, name in enumerate(PROGRAM_FIGURES + [f"host_{name}" for name in PROGRAM_FIGURES]):
        theirs = f"offsetof(PJRT_{stats}_Args, {name}_size_in_bytes)"
        yield same(f"offsetof(c::{stats}, figures) + {i} * 8", theirs)


def function_checks():
    for name in re.findall(r"  X\((\w+), \d+\)", OURS):
        index = f"size_t(c::Function::{name})"
        yield same(f"c::kFunctions[{index}].struct_size", f"PJRT_{name}_Args_STRUCT_SIZE")
        ours, theirs, first = "Api", "PJRT_Api", "0"
        if name.startswith("Layouts"):
            ours, theirs, first = "LayoutsExtension", "PJRT_Layouts_Extension", "c::kCoreFunctions"
        place = f"offsetof(c::{ours}, functions) + ({index} - {first}) * sizeof(c::EntryPoint)"
        yield same(place, f"offsetof({theirs}, PJRT_{name})")


def constant_checks():
    yield same("c::kMajorVersion", "PJRT_API_MAJOR")
    yield same("c::kMinorVersion", "PJRT_API_MINOR")
    yield same("c::LayoutsExtension::kType", "PJRT_Extension_Type_Layouts")
    yield same("c::kCopyDuringCall", "PJRT_HostBufferSemantics_kImmutableOnlyDuringCall")
    for name in ("Tiled", "Strides"):
        yield same(f"c::MemoryLayout::k{name}", f"PJRT_Buffer_MemoryLayout_Type_{name}")
    for name in ("String", "Int64", "Int64List", "Float", "Bool"):
        yield same(f"c::NamedValue::k{name}", f"PJRT_NamedValue_k{name}")
    types = re.findall(r'\{"(\w+)", \d+, \d+\}', (ROOT / "wire/pjrt/shapes.cc").read_text())
    for number, name in enumerate(types, 1):
        yield same(number, f"PJRT_Buffer_Type_{name.upper()}")


def complaints_about(checks):
    source = ['#include "xla/pjrt/c/pjrt_c_api_layouts_extension.h"']
    source += ['#include "wire/pjrt/c_api.h"', "namespace c = eagerd::pjrt::c;", *checks]
    command = ["c++", "-std=c++20", "-fsyntax-only", "-fpermissive", "-w", "-x", "c++", "-"]
    command += [f"-I{ROOT}", f"-I{tensorflow_install.include_folder()}"]
    return subprocess.run(command, input="\n".join(source), capture_output=True, text=True).stderr


class AbiTest(unittest.TestCase):
    def test_every_struct_function_and_constant_agrees(self):
        for make, least in [
            (struct_checks, 500),
            (figure_checks, 30),
            (function_checks, 2 * 116),
            (constant_checks, 40),
        ]:
            checks = list(make())
            self.assertGreaterEqual(len(checks), least, make.__name__)
            self.assertEqual(complaints_about(checks), "")

    def test_a_field_in_the_wrong_place_would_show(self):
        checks = same_field("Buffer_Dimensions", "dims", "PJRT_Buffer_Dimensions_Args", "num_dims")
        self.assertIn("static assertion failed", complaints_about(checks))

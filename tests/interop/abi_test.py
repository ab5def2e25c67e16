"""libeagerd and its headers, against the headers that TensorFlow installs."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from tests.interop import tensorflow_install

ROOT = Path(__file__).resolve().parents[2]
OUR_HEADERS = ROOT / "client/include"
LIBRARY = Path(os.environ["EAGERD_LIBRARY"])
INCLUDE = (
    '#include "tensorflow/c/c_api_experimental.h"\n'
    '#include "tensorflow/c/eager/c_api_experimental.h"\n'
)
CONSTANT = re.compile(r"^  (TFE?_\w+) = ", re.MULTILINE)
FUNCTION = re.compile(r"TF_CAPI_EXPORT[^;(]*?\b((?:TFE?|EAGERD)_\w+)\(")
LAYOUTS = {
    "TF_Buffer": ["data", "length", "data_deallocator"],
    "TF_StringView": ["data", "len"],
    "TF_Input": ["oper", "index"],
    "TF_Output": ["oper", "index"],
    "TF_AttrMetadata": ["is_list", "list_size", "type", "total_size"],
    "TF_WhileParams": [
        "ninputs",
        "cond_graph",
        "cond_inputs",
        "cond_output",
        "body_graph",
        "body_inputs",
        "body_outputs",
        "name",
    ],
    "TF_TString": [
        "u.smll.size",
        "u.smll.str",
        "u.large.size",
        "u.large.cap",
        "u.large.ptr",
        "u.offset.size",
        "u.offset.offset",
        "u.offset.count",
        "u.view.size",
        "u.view.ptr",
        "u.raw.raw",
    ],
}


def declared(pattern):
    return sorted(
        {name for path in OUR_HEADERS.rglob("*.h") for name in pattern.findall(path.read_text())}
    )


def external_functions(headers):
    """Those that c_api.h declares, with all that it includes, and does not define inline."""
    with tempfile.NamedTemporaryFile("r") as listing:
        command = ["gcc", "-fsyntax-only", f"-I{headers}", "-aux-info", listing.name, "-xc", "-"]
        subprocess.run(command, input=b'#include "tensorflow/c/c_api.h"\n', check=True)
        found = re.findall(
            r"\*/ (extern|static) [^(]*\b(TF_\w+) \(", Path(listing.name).read_text()
        )
    return {name for _, name in found} - {name for kind, name in found if kind == "static"}


def output_of(lines, headers):
    """Builds and runs C++ statements that print facts about the headers."""
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "facts.cc"), Path(folder, "facts")
        source.write_text(
            f"#include <iostream>\n#include <typeinfo>\n{INCLUDE}int main() {{\n"
            + "".join(f"std::cout << {line} << '\\n';\n" for line in lines)
            + "}\n"
        )
        subprocess.run(["c++", "-std=c++20", f"-I{headers}", "-o", program, source], check=True)
        facts = subprocess.check_output([program], text=True)
    # The same types, under the tags that TensorFlow gives them.
    demangled = subprocess.check_output(["c++filt", "-t"], input=facts, text=True)
    return demangled.replace("TSL_", "TF_").splitlines()


class AbiTest(unittest.TestCase):
    def assert_headers_agree(self, lines):
        self.assertEqual(
            output_of(lines, OUR_HEADERS), output_of(lines, tensorflow_install.include_folder())
        )

    def test_signatures(self):
        names = [name for name in declared(FUNCTION) if not name.startswith("EAGERD_")]
        self.assertIn("TFE_Execute", names)
        # TensorFlow also has a C++ overload of this name, which takes its own Tensor class.
        pick = {"TFE_NewTensorHandle": "[]<class R, class A, class B>(R (*f)(A*, B)) { return f; }"}
        self.assert_headers_agree(
            [f'"{name} " << typeid({pick.get(name, "")}({name})).name()' for name in names]
        )

    def test_our_c_api_h_has_every_function_of_tensorflows(self):
        theirs = external_functions(tensorflow_install.include_folder())
        self.assertLessEqual({"TF_SessionRun", "TF_NewServer", "TF_SetPayload"}, theirs)
        self.assertEqual(theirs - external_functions(OUR_HEADERS), set())

    def test_constants(self):
        names = declared(CONSTANT)
        self.assertIn("TF_UNAUTHENTICATED", names)
        self.assert_headers_agree(
            [f'"{name} " << {name} << " " << sizeof({name})' for name in names]
        )

    def test_layouts(self):
        lines = [f'sizeof({name}) << " " << alignof({name})' for name in LAYOUTS]
        lines += [
            f'offsetof({name}, {field}) << " " << sizeof({name}{{}}.{field})'
            for name, fields in LAYOUTS.items()
            for field in fields
        ]
        self.assert_headers_agree(lines)

    def test_inline_string_functions(self):
        def printed(headers, *flags):
            with tempfile.TemporaryDirectory() as folder:
                source, program = ROOT / "tests/interop/strings.c", Path(folder, "strings")
                subprocess.run(["cc", *flags, f"-I{headers}", "-o", program, source], check=True)
                return subprocess.check_output([program]).splitlines()

        ours = printed(OUR_HEADERS, "-std=c99", "-Wall", "-Wextra", "-Wconversion", "-Werror")
        self.assertEqual(len(ours), 5000)
        self.assertEqual(ours, printed(tensorflow_install.include_folder()))

    def test_the_library_exports_what_the_headers_declare_and_no_more(self):
        symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", LIBRARY], text=True)
        self.assertEqual(sorted(symbols.split()), sorted([*declared(FUNCTION), "GetPjrtApi"]))

    def test_the_library_is_thin(self):
        symbols = subprocess.check_output(["nm", "-C", LIBRARY], text=True)
        self.assertIn("eagerd::OpRegistry", symbols)
        self.assertNotRegex(symbols, "KernelContext|Eigen|dnnl")
        self.assertLess(LIBRARY.stat().st_size, 20e6)

    def test_a_program_built_with_tensorflows_headers_runs_on_our_library(self):
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder, "workloads")
            sources = tensorflow_install.WORKLOADS
            tensorflow_install.compile_c(sources, [LIBRARY], program)
            self.assertIn("chain_async", subprocess.check_output([program, "async"], text=True))

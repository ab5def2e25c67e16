"""`cmake --install`, under a program that finds the library by CMake or by pkg-config."""

import tempfile
from pathlib import Path

from . import example
from .example import BUILD, CMAKE, LIBDIR, files_under, output_of


def install(prefix, component):
    output_of(CMAKE, "--install", BUILD, "--prefix", prefix, "--component", component)
    return files_under(prefix)


class InstallTest(example.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory())).resolve()
        cls.client = install(folder / "first", "client")
        cls.daemon = install(folder / "first", "daemon") - cls.client
        cls.prefix = (folder / "first").rename(folder / "moved")

    def test_find_package(self):
        self.assert_works_with_find_package(self.prefix)

    def test_pkg_config(self):
        self.assert_works_with_pkg_config(self.prefix)

    def test_find_package_refuses_an_older_release_than_is_asked_for(self):
        project = self.source / "CMakeLists.txt"
        project.write_text(project.read_text().replace("eagerd 0.1", "eagerd 0.999"))
        with self.assertRaisesRegex(AssertionError, f"version: {example.VERSION}"):
            self.configure(f"-DCMAKE_PREFIX_PATH={self.prefix}")

    def test_the_components_part_the_library_from_the_daemon(self):
        self.assertIn(f"{LIBDIR}/libeagerd.so", self.client)
        self.assertEqual(
            self.daemon - {f"{LIBDIR}/eagerd/libeagerd_cuda.so"},
            {"bin/eagerd", "bin/eagerd-run", "include/eagerd/eagerd/plugin.h"}
            | {f"{LIBDIR}/eagerd/eagerd-pjrt-host"},
        )

    def test_no_file_is_left_out_of_the_components(self):
        self.assertEqual(install(self.folder / "rest", "Unspecified"), set())

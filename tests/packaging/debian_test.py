"""The .deb files, unpacked into a folder. scripts/image installs them for real."""

import os
import re
import tempfile
from pathlib import Path

from . import example
from .example import BUILD, LIBDIR, VERSION, files_under, output_of


class DebianTest(example.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory())).resolve()
        output_of(os.environ["CPACK"], "--config", BUILD / "CPackConfig.cmake", "-B", folder)
        cls.packages = {path.name.partition("_")[0]: path for path in folder.glob("*.deb")}
        cls.root = folder / "root"
        cls.files = {}
        for name, package in cls.packages.items():
            output_of("dpkg-deb", "--extract", package, folder / name)
            output_of("cp", "-aT", folder / name, cls.root)
            cls.files[name] = files_under(folder / name)

    def depends(self, name):
        return output_of("dpkg-deb", "--field", self.packages[name], "Depends")

    def test_find_package(self):
        self.assert_works_with_find_package(self.root / "usr")

    def test_pkg_config(self):
        self.assert_works_with_pkg_config(self.root / "usr")

    def test_there_are_two_that_share_no_file(self):
        self.assertEqual(set(self.files), {"eagerd", "libeagerd"})
        self.assertEqual(self.files["eagerd"] & self.files["libeagerd"], set())
        self.assertIn(f"usr/{LIBDIR}/eagerd/libtensorflow.so.2", self.files["libeagerd"])
        self.assertIn(f"usr/{LIBDIR}/eagerd/eagerd-pjrt-host", self.files["eagerd"])
        self.assertIn("usr/lib/systemd/system/eagerd.service", self.files["eagerd"])

    def test_an_upgrade_keeps_the_settings(self):
        kept = output_of("dpkg-deb", "--info", self.packages["eagerd"], "conffiles").split()
        self.assertEqual(kept, [f"/{f}" for f in self.files["eagerd"] if f.startswith("etc/")])

    def test_only_the_daemon_depends_on_kernel_libraries(self):
        self.assertIn(f"libeagerd (= {VERSION})", self.depends("eagerd"))
        self.assertIn("libdnnl", self.depends("eagerd"))
        self.assertIn("libprotobuf", self.depends("libeagerd"))
        self.assertNotRegex(self.depends("libeagerd"), "dnnl|cuda|eagerd")

    def test_all_belongs_to_root_and_only_root_may_write(self):
        for package in self.packages.values():
            for line in output_of("dpkg-deb", "--contents", package).splitlines():
                self.assertTrue(re.match(r"(l.{9}|.rw.r-.r-.) root/root", line), line)

"""The Python package, installed as a user installs it."""

import os
import re
import shutil
import subprocess
import tempfile
import tomllib
import unittest
from pathlib import Path

from .workers import PACKAGE, ROOT, Worker, client_settings, run_python

PROGRAM = "import jax; print(jax.default_backend(), jax.numpy.arange(3).sum())"


def pip(command, *arguments):
    options = ["--quiet", "--disable-pip-version-check", "--no-index", "--no-deps"]
    options += ["--no-build-isolation", "--no-cache-dir"]
    result = run_python("-m", "pip", command, *options, *arguments)
    assert result.returncode == 0, result.stderr


class PackageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.worker = cls.enterClassContext(Worker())

    def run_program(self, packages, **changes):
        settings = client_settings(self.worker.address) | {"PYTHONPATH": str(packages)}
        return run_python("-c", PROGRAM, **settings | changes)

    def assert_prints(self, result, words):
        self.assertEqual(result.stdout, words, result.stderr)

    def test_it_installs_from_a_wheel_and_finds_the_library_beside_the_daemon(self):
        pip("wheel", "--wheel-dir", self.folder, PACKAGE)
        [wheel] = self.folder.glob("eagerd_jax-*-py3-none-any.whl")
        packages = self.folder / "from_wheel"
        pip("install", "--target", packages, wheel)
        self.assertTrue((packages / "jax_plugins/eagerd/py.typed").exists())
        self.assertFalse((packages / "jax_plugins/__init__.py").exists())  # Others share it.
        path = str(Path(os.environ["EAGERD_DAEMON_PATH"]).parent)
        self.assert_prints(
            self.run_program(packages, EAGERD_LIBRARY_PATH="", PATH=path), "eagerd 3\n"
        )

    def test_it_installs_from_a_git_url_and_finds_the_library_by_the_loader(self):
        repository = self.folder / "repository"
        shutil.copytree(PACKAGE, repository / PACKAGE.relative_to(ROOT))
        git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@invalid"]
        for words in ["init -q", "add .", "commit -qm package --no-verify --no-gpg-sign"]:
            subprocess.run([*git, *words.split()], check=True)
        packages = self.folder / "from_git"
        url = f"git+{repository.as_uri()}#subdirectory=client/python"
        pip("install", "--target", packages, url)
        path = str(Path(os.environ["EAGERD_LIBRARY"]).parent)
        self.assert_prints(
            self.run_program(packages, EAGERD_LIBRARY_PATH="", LD_LIBRARY_PATH=path), "eagerd 3\n"
        )

    def test_a_program_that_does_not_ask_for_it_needs_no_library(self):
        result = self.run_program(PACKAGE, JAX_PLATFORMS="cpu", EAGERD_LIBRARY_PATH="/absent")
        self.assertEqual((result.stdout, result.stderr), ("cpu 3\n", ""))

    def test_a_missing_library_is_the_programs_error(self):
        result = self.run_program(PACKAGE, EAGERD_LIBRARY_PATH="/absent")
        self.assertRegex(result.stderr, "RuntimeError: .*cannot load libeagerd.*/absent")

    def test_its_version_is_the_projects(self):
        ours = re.findall(r'VERSION "(.*)"', (ROOT / "runtime/core/version.h").read_text())
        project = tomllib.loads((PACKAGE / "pyproject.toml").read_text())["project"]
        self.assertEqual([project["version"]], ours)

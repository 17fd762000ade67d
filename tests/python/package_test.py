"""The package as a whole: its names, its stub, its command and its manual."""

import re
import sys

import skiff

from tests.support.command_test_case import ROOT, CommandTestCase
from tests.support.python_programs import run_script

COMMAND = [sys.executable, "-m", "skiff"]


class PackageTest(CommandTestCase):
    def test_importing_it_loads_neither_numpy_nor_the_library(self):
        script = "import sys, skiff; print({'numpy', 'skiff._core'} & set(sys.modules))"
        self.assertEqual(run_script(script), "set()\n")

    def test_every_public_name_exists(self):
        self.assertEqual([name for name in dir(skiff) if not hasattr(skiff, name)], [])
        self.assertFalse(hasattr(skiff, "lode"))

    def test_the_stub_is_current(self):
        fresh = self.scratch / "_core.pyi"
        self.execute(
            [sys.executable, "-m", "nanobind.stubgen", "-m", "skiff._core", "-o", fresh], 0
        )
        is_current = fresh.read_text() == (ROOT / "python/skiff/_core.pyi").read_text()
        self.assertTrue(is_current, "python/skiff/_core.pyi is stale: run ./dev docs")

    def test_the_command_is_the_real_one(self):
        version = self.execute([*COMMAND, "--version"], 0).stdout
        self.assertEqual(version, f"skiff {skiff.__version__}\n")
        self.assertIn("nowhere", self.execute([*COMMAND, "inspect", "nowhere"], 1).stderr)

    def test_the_examples_of_the_manual(self):
        manual = (ROOT / "docs/python.md").read_text()
        (self.scratch / "examples").symlink_to(ROOT / "examples")
        [commands] = re.findall(r"```sh\n(.*?)```", manual, re.S)
        for line in commands.splitlines():
            self.execute([*COMMAND, *line.split()[1:]], 0)
        script = "".join(re.findall(r"```python\n(.*?)```", manual, re.S))
        self.assertIn("in operator", self.execute([sys.executable, "-c", script], 0).stdout)

"""The wheel in dist/, in a new virtual environment. `./dev test-packages` runs this."""

import re
import subprocess
import venv
from pathlib import Path

from tests import install_test
from tests.support.command_test_case import DIGITS, ROOT

(WHEEL,) = (ROOT / "dist").glob("skiff_runtime-*.whl")

# What every manylinux system has.
BASELINE = r"(ld-linux[\w-]*|lib(c|dl|m|pthread|rt|z|gcc_s|stdc\+\+))\.so"

CLASSIFY = """
import sys
import numpy as np

def libraries():
    paths = {line.split(maxsplit=5)[-1].strip() for line in open("/proc/self/maps")}
    return {path for path in paths if ".so" in path}

pictures = np.loadtxt(sys.argv[1] + "/samples.txt", np.float32).reshape(-1, 1, 8, 8) / 16
before = libraries()
import skiff

model = skiff.load(sys.argv[1])
try:
    model(pictures.ravel())
except skiff.errors.InvalidArgument:
    print(*model(pictures)[0].argmax(1), sep="")
print(*libraries() - before, sep="\\n")
"""


class WheelTest(install_test.InstallTest):
    build_trees = ()
    has_opencl = False

    @classmethod
    def install(cls, home):
        venv.create(home / "my venv", with_pip=True)
        commands = home / "my venv/bin"
        options = ["--quiet", "--disable-pip-version-check", "--no-compile"]
        subprocess.run([commands / "pip", "install", *options, WHEEL], check=True)
        (prefix,) = home.glob("my venv/lib/*/site-packages/skiff")
        return prefix, commands

    def assert_only_its_own(self, libraries):
        self.assertRegex(" ".join(libraries), "libprotobuf")
        for path in map(Path, libraries):
            if self.prefix.parent not in path.resolve().parents:
                self.assertRegex(path.name, BASELINE)

    def test_is_under_15_megabytes(self):
        self.assertLess(WHEEL.stat().st_size, 15e6)

    def test_python_runs_a_model_after_an_error_with_no_library_of_the_systems(self):
        digits, *libraries = self.run_here("python", "-I", "-c", CLASSIFY, DIGITS).splitlines()
        self.assertEqual(digits, "0123456789")
        self.assert_only_its_own(libraries)

    def test_the_command_needs_no_library_of_the_systems(self):
        linked = self.run_here("ldd", self.prefix / "bin/skiff")
        self.assertNotIn("not found", linked)
        self.assert_only_its_own(re.findall(r"=> (.+) \(", linked))

    def test_has_the_licences_of_the_libraries_that_it_holds(self):
        (folder,) = self.prefix.parent.glob("skiff_runtime-*.dist-info/licenses")
        names = " ".join(path.name for path in folder.iterdir())
        for library in ("LICENSE", "absl", "glog", "hwy", "nanobind", "protobuf", "unwind"):
            self.assertIn(library, names)

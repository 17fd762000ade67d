"""Skiff as its users get it: installed, and then moved to a folder with spaces in its name."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

from tests import layering_test
from tests.support.command_test_case import BIN, DIGITS, ROOT

BUILD = BIN.parent


class InstallTest(unittest.TestCase):
    """tests/packages runs these on the wheel and on the Debian package too."""

    build_trees = (BUILD,)
    has_opencl = (BUILD / "lib/skiff/opencl.so").exists()

    @classmethod
    def install(cls, home):
        """Returns the prefix, and the folder in which users find the command."""
        first = home / "first"
        subprocess.run(
            ["cmake", "--install", BUILD, "--prefix", first], check=True, stdout=subprocess.DEVNULL
        )
        prefix = first.rename(home / "my skiff")
        return prefix, prefix / "bin"

    @classmethod
    def setUpClass(cls):
        home = tempfile.TemporaryDirectory()
        cls.addClassCleanup(home.cleanup)
        cls.prefix, cls.commands = cls.install(Path(home.name).resolve())

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="my work ")
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def run_here(self, *words, status=0):
        folders = [self.commands, Path(sys.executable).parent, os.environ["PATH"]]
        environment = {
            **os.environ,
            "PATH": os.pathsep.join(map(str, folders)),
            "PKG_CONFIG_PATH": str(self.prefix / "lib/pkgconfig"),
            "CMAKE_GENERATOR": "Ninja",
        }
        done = subprocess.run(
            words, cwd=self.scratch, env=environment, capture_output=True, text=True, timeout=600
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout if status == 0 else done.stderr

    def test_has_the_public_headers_and_no_others(self):
        folder = self.prefix / "include/skiff"
        installed = {str(path.relative_to(folder)) for path in folder.rglob("*.*")}
        self.assertEqual(installed, layering_test.public_headers())

    def test_needs_nothing_of_the_trees_that_it_was_built_from(self):
        for path in self.prefix.rglob("*"):
            self.assertFalse(path.is_symlink(), path)
            if path.suffix in (".cmake", ".pc"):
                self.assertNotIn(str(ROOT), path.read_text(), path)
        libraries = self.run_here("ldd", self.prefix / "bin/skiff")
        self.assertIn(f"libskiff.so => {self.prefix}/", libraries)
        self.assertNotIn(str(ROOT), libraries)

    def test_finds_its_device_modules_or_says_that_it_has_none(self):
        words = ("skiff", "inspect", DIGITS, "--plan", "--device=opencl")
        if self.has_opencl:
            self.assertIn("opencl:0", self.run_here(*words))
        else:
            self.assertRegex(self.run_here(*words, status=1), "built without OpenCL.*install.md")

    def test_an_outside_project_finds_it_and_runs_a_model(self):
        project = shutil.copytree(DIGITS, self.scratch / "digits")
        (project / "CMakeLists.txt").write_text(
            """cmake_minimum_required(VERSION 3.22)
            project(digits CXX)
            find_package(Skiff REQUIRED)
            add_executable(digits main.cc)
            target_link_libraries(digits PRIVATE Skiff::skiff)"""
        )
        self.run_here("cmake", "-S", project, "-B", "build", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.run_here("cmake", "--build", "build")
        self.assertIn("reads this as 7", self.run_here("build/digits", project, "7"))

    def test_the_tutorial_trains_an_operator_and_runs_it(self):
        page = (ROOT / "docs/custom-operators.md").read_text()
        script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
        self.assertIn("0 tests failed out of 2", self.run_here("bash", "-e", "-c", script))
        project = self.scratch / "squash"
        loss = np.load(project / "trained/loss.npy")
        self.assertLess(loss[-8:].mean(), loss[0] / 2)
        classes = np.load(project / "classes/0.npy").argmax(1)
        self.assertGreater(np.mean(classes == np.load(project / "y.npy")), 0.95)

    def test_pkg_config_builds_a_program_that_runs(self):
        flags = shlex.split(self.run_here("pkg-config", "--cflags", "--libs", "skiff"))
        (self.scratch / "main.cc").write_text(
            """#include <cstdio>
            #include "skiff/phi/common/place.h"
            #if !__has_include(<paddle/extension.h>)
            #error
            #endif
            int main() { std::puts(ToString(skiff::phi::CPUPlace()).c_str()); }"""
        )
        self.run_here("c++", "main.cc", *flags, "-o", "main")
        self.assertEqual(self.run_here("./main"), "cpu\n")

    def test_a_c_project_builds_with_cmake_or_pkg_config(self):
        example = ROOT / "examples/c_api"
        flags = shlex.split(self.run_here("pkg-config", "--cflags", "--libs", "skiff-c"))
        self.run_here("cc", "-std=c99", "-Werror", example / "main.c", *flags, "-o", "digits_c")
        self.run_here("cmake", "-S", example, "-B", "build", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.run_here("cmake", "--build", "build")
        for program in ("./digits_c", "build/digits_c"):
            self.assertIn("7 is a 7", self.run_here(program, DIGITS, DIGITS / "samples.txt"))

    def test_only_a_plugin_gets_skiffs_paddle_header(self):
        (self.scratch / "probe.cc").write_text(
            """#if __has_include(<paddle/extension.h>) != WANTED
            #error
            #endif
            int main() {}"""
        )
        (self.scratch / "CMakeLists.txt").write_text(
            """cmake_minimum_required(VERSION 3.22)
            project(probe CXX)
            find_package(Skiff REQUIRED)
            skiff_add_op_library(plugin probe.cc)
            target_compile_definitions(plugin PRIVATE WANTED=1)
            add_executable(program probe.cc)
            target_link_libraries(program PRIVATE Skiff::skiff)
            target_compile_definitions(program PRIVATE WANTED=0)"""
        )
        for prefix in (self.prefix, *self.build_trees):
            build = tempfile.mkdtemp(dir=self.scratch)
            self.run_here("cmake", "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
            self.run_here("cmake", "--build", build)
        self.run_here("skiff", "build-op", "probe.cc", "-o", "probe.so", "--", "-DWANTED=1")

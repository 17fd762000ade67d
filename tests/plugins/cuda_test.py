"""The CUDA module on a machine that has no NVIDIA driver."""

import ctypes
import unittest

import numpy as np

from tests.support.command_test_case import BIN, CommandTestCase

MODULE = BIN.parent / "lib/skiff/gpu.so"


def has_driver():
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


@unittest.skipUnless(MODULE.exists(), "the CUDA backend was not built")
@unittest.skipIf(has_driver(), "there is an NVIDIA driver")
class WithoutADriverTest(CommandTestCase):
    def run_words(self, *flags):
        return ["run", self.identity(), self.input("x", np.float32([1, 2])), *flags]

    def test_the_gpu_is_refused_for_that_reason(self):
        self.assert_refused(
            "there is no gpu device: no NVIDIA driver is installed",
            *self.run_words("--device=gpu"),
        )

    def test_the_cpu_works_with_the_module_loaded(self):
        self.call(*self.run_words(f"--plugin={MODULE}", "--output-dir=out"))
        self.assertEqual(np.load(self.scratch / "out/0.npy").tolist(), [1, 2])

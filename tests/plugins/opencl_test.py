"""The command's device flags, on the OpenCL module."""

import os
from unittest import mock

import numpy as np

from tests.support.command_test_case import CommandTestCase, op, var

OPENCL = "--device=opencl"


class OpenClTest(CommandTestCase):
    def setUp(self):
        super().setUp()
        self.need_module("opencl")

    def chain(self, *types):
        names = [f"v{i}" for i in range(len(types) + 1)]
        steps = zip(types, names[:-1], names[1:], strict=True)
        ops = [op(each, {"X": x}, {"Out": out}) for each, x, out in steps]
        return self.model(names[:1], names[-1:], [*map(var, names), *ops])

    def answer(self, model, *flags):
        x = self.input("v0", np.float32([-1, 0, 2, 3]))
        done = self.call("run", model, x, "--output-dir=out", OPENCL, *flags)
        self.assertEqual(done.stderr, "")
        return np.load(self.scratch / "out/0.npy").tolist()

    def test_runs_a_model_wholly_on_the_device(self):
        self.assertEqual(self.answer(self.chain("relu"), "--no-fallback"), [0, 0, 2, 3])

    def test_an_operator_without_a_kernel_falls_back_to_the_cpu(self):
        self.assertEqual(self.answer(self.chain("relu", "cumsum", "relu6")), [0, 0, 2, 5])

    def test_no_fallback_names_the_operators_without_a_kernel(self):
        model = self.chain("cumsum", "relu", "atanh")
        pattern = r"opencl:0 has no kernel for .*atanh \(float32\), cumsum \(float32\)"
        self.assert_refused(pattern, "bench", model, OPENCL, "--no-fallback")

    def test_the_plan_shows_each_key_and_copy(self):
        plan = self.output("inspect", self.chain("relu", "cumsum", "relu6"), "--plan", OPENCL)
        self.assertIn("Steps: 7, of which 4 are copies", plan)
        self.assertRegex(plan, r"opencl:0 +relu +\(opencl, ALL_LAYOUT, float32\)")
        self.assertRegex(plan, r"opencl:0 -> cpu +memcpy_d2h")
        self.assertRegex(plan, r"cpu +cumsum +\(CPU, .*the device has no kernel")

    def test_refuses_a_device_that_is_not_there(self):
        model = self.chain("relu")
        self.assert_refused("no device opencl:99", "bench", model, "--device=opencl:99")

    def test_without_a_driver_it_says_so_and_the_cpu_still_works(self):
        model = self.chain("relu")
        (self.scratch / "drivers").mkdir()
        with mock.patch.dict(os.environ, OCL_ICD_VENDORS=str(self.scratch / "drivers")):
            self.assert_refused("no OpenCL driver is installed", "bench", model, OPENCL)
            self.assertIn("(CPU, ", self.output("inspect", model, "--plan"))

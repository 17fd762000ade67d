"""Operators written for Paddle, built with `skiff build-op` and used from the command line."""

import os
import unittest
from pathlib import Path

import numpy as np

from tests.support.command_test_case import BIN, DIGITS, ROOT, CommandTestCase

GAP = Path(os.environ.get("SKIFF_SHARED", ROOT.parent / "shared")) / "models/custom_gap"

# No library defines GapOnGpu.
GAP_SOURCE = """
#include <paddle/extension.h>

std::vector<paddle::Tensor> GapOnGpu(const paddle::Tensor& x);

std::vector<paddle::Tensor> Gap(const paddle::Tensor& x, const std::vector<int>& unused, int k) {
  if (x.is_gpu()) return GapOnGpu(x);
  return {paddle::reshape(paddle::mean(x, {2, 3}), {x.shape()[0], x.shape()[1], k, k})};
}

std::vector<std::vector<int64_t>> GapShape(std::vector<int64_t> x, std::vector<int> unused, int k) {
  return {{x[0], x[1], k, k}};
}

PD_BUILD_OP(gap)
    .Inputs({"X"})
    .Outputs({"Out"})
    .Attrs({"test_attr1: std::vector<int>", "test_attr2: int"})
    .SetKernelFn(PD_KERNEL(Gap))
    .SetInferShapeFn(PD_INFER_SHAPE(GapShape));
"""


class PaddleOperatorTest(CommandTestCase):
    def build(self, source):
        self.call("build-op", source, "-o", "op.so")
        return "--plugin=op.so"

    def result(self, *words):
        self.call("run", *words, "--output-dir=out")
        return np.load(self.scratch / "out/0.npy")

    def test_the_example_trains_and_then_runs_from_one_library(self):
        plugin = self.build(ROOT / "examples/paddle_op/soft_clip_op.cc")
        self.call("convert", DIGITS, "--text", "--output-dir=model")
        program = self.scratch / "model/model.pdmodel"
        text = program.read_text()
        self.assertIn('type: "relu"', text)
        x = self.input("image", np.random.default_rng(0).random((8, 1, 8, 8), np.float32))
        np.save(self.scratch / "label.npy", np.arange(8))

        def train_with(activation):
            program.write_text(text.replace('type: "relu"', activation))
            flags = "--label=label.npy --batch-size=4 --epochs=5 --optimizer=sgd --learning-rate=.1"
            self.call("train", "model", x, *flags.split(), "--output-dir=trained", plugin)
            return np.load(self.scratch / "trained/loss.npy"), self.result("trained", x, plugin)

        # With a limit of 1, it is Skiff's own tanh.
        want_losses, want = train_with('type: "tanh"')
        losses, got = train_with('type: "soft_clip" attrs { name: "limit" type: FLOAT f: 1 }')
        self.assertLess(losses[-1], losses[1])
        np.testing.assert_allclose(losses, want_losses, rtol=1e-4)
        np.testing.assert_allclose(got, want, atol=1e-4)
        self.assert_refused(r"not registered: \[soft_clip\]", "run", "trained", x)

    @unittest.skipUnless(GAP.exists(), f"there is no {GAP}")
    def test_a_real_model_gives_what_it_does_with_a_native_operator(self):
        (self.scratch / "gap.cc").write_text(GAP_SOURCE)
        x = self.input("x", np.random.default_rng(0).normal(size=(32, 3, 7, 7)))
        want = self.result(GAP, x, f"--plugin={BIN.parent}/lib/tests/varied_plugin.so")
        np.testing.assert_allclose(self.result(GAP, x, self.build("gap.cc")), want, rtol=1e-4)

"""What --plugin takes and what it refuses. varied_plugin.cc has the variants."""

import os
import re
import unittest
from pathlib import Path
from unittest import mock

import numpy as np

from tests.support.command_test_case import BIN, DIGITS, ROOT, CommandTestCase, op, var

LIBRARY = BIN.parent / "lib/tests/varied_plugin.so"
PLUGIN = f"--plugin={LIBRARY}"
GAP = Path(os.environ.get("SKIFF_SHARED", ROOT.parent / "shared")) / "models/custom_gap"
HERE = r"\S*varied_plugin.cc:\d+"


def variant(name):
    return mock.patch.dict(os.environ, SKIFF_TEST_VARIANT=name)


class PluginTest(CommandTestCase):
    def single(self, op_type, dtype="float32"):
        """The words that run that one operator."""
        items = [var("x", dtype=dtype), var("out", dtype=dtype)]
        model = self.model(["x"], ["out"], [*items, op(op_type, {"X": "x"}, {"Out": "out"})])
        return model, self.input("x", np.ones(2, dtype))

    def result(self, *words):
        self.call("run", *words, "--output-dir=out")
        return np.load(self.scratch / "out/0.npy")

    def assert_refused_at_load(self, cases):
        for name, pattern in cases.items():
            with self.subTest(name), variant(name):
                self.assert_refused(f"{pattern}.*in the plug-in .*varied_plugin.so", "ops", PLUGIN)

    def test_adds_an_operator(self):
        self.assertEqual(list(self.result(*self.single("probe"), PLUGIN)), [42, 42])

    def test_adds_a_key_to_an_operator_of_skiffs(self):
        self.assert_refused("no kernel tanh for", "run", *self.single("tanh", "int16"))
        with variant("new_key"):
            self.assertEqual(list(self.result(*self.single("tanh", "int16"), PLUGIN)), [42, 42])
            np.testing.assert_allclose(self.result(*self.single("tanh"), PLUGIN), np.tanh(1), 1e-6)

    def test_a_replacement_must_be_asked_for(self):
        both = rf"kernel relu .* twice: at phi/kernels/\S+ and at {HERE}.*ReplaceExisting"
        self.assert_refused_at_load({"clash": both})
        with variant("replacement"):
            self.assertEqual(list(self.result(*self.single("relu"), PLUGIN)), [42, 42])

    def test_optimization_keeps_a_replacement_and_goes_on_around_it(self):
        run = [DIGITS, self.input("image", np.linspace(0, 1, 64).reshape(1, 1, 8, 8))]
        self.assertNotRegex(self.output("inspect", DIGITS, "--plan"), r" relu +\(CPU")
        usual = self.result(*run)
        with variant("replacement"):
            plan = self.output("inspect", DIGITS, "--plan", PLUGIN)
            optimized = self.result(*run, PLUGIN)
            plain = self.result(*run, PLUGIN, "--no-optimize")
        self.assertEqual(len(re.findall(r" cpu +relu +\(CPU, ALL_LAYOUT", plan)), 2)
        self.assertIn("fused_conv2d", plan)
        np.testing.assert_allclose(optimized, plain, atol=1e-5)
        self.assertGreater(abs(optimized - usual).max(), 0.1)

    def test_a_function_that_disagrees_with_its_maker_is_refused_by_argument(self):
        declared = f"operator probe at {HERE} is alpha, an attribute of type float, but its"
        self.assert_refused_at_load(
            {
                "kernel": f"{declared} kernel at {HERE} takes an attribute of type int",
                "planner": f"{declared} planner at {HERE} takes an attribute of type bool",
                "packer": f"{declared} packer at {HERE} takes an attribute of type double",
                "infer_meta": f"{declared} InferMeta at {HERE} takes an output",
                "bad_new_key": f"operator tanh at .* is Out, an output, but its kernel at {HERE}",
            }
        )

    def test_what_could_never_run_is_refused(self):
        self.assert_refused_at_load(
            {
                "no_kernel": f"operator probe at {HERE} has no kernel",
                "no_infer_meta": f"operator probe at {HERE} has no shape inference",
                "misspelt": f"kernel rleu at {HERE} belongs to no operator",
                "named_for_operator": "the kernels of operator transpose2 are called transpose\n",
            }
        )

    def test_an_exception_of_any_type_names_the_operator(self):
        self.assert_refused_at_load({"maker_throws": "type int .*in the maker of probe"})
        for name, cause in {
            "kernel_throws": "std::runtime_error: it broke",
            "kernel_throws_text": "it broke",
            "infer_meta_throws": "std::out_of_range: too far",
        }.items():
            with self.subTest(name), variant(name):
                pattern = f"{cause}\n  in operator probe"
                self.assert_refused(pattern, "run", *self.single("probe"), PLUGIN)

    def test_a_file_that_is_no_library_is_refused(self):
        whole = LIBRARY.read_bytes()
        (self.scratch / "empty.so").touch()
        (self.scratch / "headless.so").write_bytes(whole[:100])
        (self.scratch / "cut.so").write_bytes(whole[:5000])
        os.mkfifo(self.scratch / "pipe.so")
        for file, cause in {
            "empty.so": "not a shared library",
            ROOT / "tests/tools/varied_plugin.cc": "not a shared library; `skiff build-op`",
            "headless.so": "truncated",
            "cut.so": "truncated",
            "pipe.so": "not a regular file",
            ".": "not a regular file",
            BIN / "skiff": "cannot dynamically load",
        }.items():
            with self.subTest(file):
                pattern = f"cannot load the plug-in {re.escape(str(file))}: .*{cause}"
                self.assert_refused(pattern, "ops", f"--plugin={file}")

    @unittest.skipUnless(GAP.exists(), f"there is no {GAP}")
    def test_a_real_model_with_a_custom_operator_needs_its_plugin(self):
        x = self.input("x", np.random.default_rng(0).normal(size=(32, 3, 7, 7)))
        self.assert_refused(r"not registered: \[gap\].*needs a plug-in", "run", GAP, x)
        got = self.result(GAP, x, PLUGIN)

        self.call("convert", GAP, "--text", "--output-dir=saved", PLUGIN)
        np.testing.assert_array_equal(self.result("saved", x, PLUGIN), got)

        program = self.scratch / "saved/model.pdmodel"
        pool = """type: "pool2d"
            attrs { name: "pooling_type" type: STRING s: "avg" }
            attrs { name: "ksize" type: INTS ints: [1, 1] }
            attrs { name: "global_pooling" type: BOOLEAN b: true }"""
        program.write_text(program.read_text().replace('type: "gap"', pool))
        np.testing.assert_allclose(got, self.result("saved", x), rtol=1e-4, atol=1e-6)

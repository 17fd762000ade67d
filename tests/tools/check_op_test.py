import os
import re
import unittest

import numpy as np

from tests.support.command_test_case import BIN, ROOT, CommandTestCase

PLUGIN = f"--plugin={BIN.parent}/lib/tests/buggy_ops.so"
XPU = f"--plugin={BIN.parent}/lib/tests/xpu.so"
BUGS = re.findall(r"^  k(\w+),$", (ROOT / "tests/tools/buggy_ops.cc").read_text(), re.MULTILINE)


def buggy(name):
    return ["buggy", f"--attr=bug={BUGS.index(name)}"]


def awkward(bug):
    return ["awkward", f"--attr=bug={bug}"]


class CheckOpTestCase(CommandTestCase):
    def report(self, *words):
        return self.output("check-op", PLUGIN, *words)

    def assert_fault(self, check, pattern, *words):
        """That check, and no other, finds the fault."""
        report = self.call("check-op", PLUGIN, *words, status=1).stdout
        self.assertEqual(re.findall(r"FAULT +(\w+)", report), [check], report)
        self.assertRegex(report, rf"(?s)FAULT +{check} .*{pattern}")


class FaultTest(CheckOpTestCase):
    def test_a_kernel_that_disagrees_with_infermeta(self):
        pattern = r"InferMeta makes Out float32\[2, 3, 4, 5\].*leaves it float32\[120\]"
        self.assert_fault("infermeta", pattern, *buggy("Resizes"))
        self.assert_fault("infermeta", pattern, *awkward("shape"))
        self.assert_fault("infermeta", "float64.*must be float32", *awkward("dtype"))

    def test_an_element_that_is_not_written(self):
        pattern = r"buggy_ops.cc:\d+ leaves 1 of the 6 .*first at \[1, 2\].*with --shape X=2x3 "
        self.assert_fault("written", pattern, *buggy("SkipsLast"), "--shape=X=2x3")
        self.assert_fault("written", r"first at \[0, 0, 0, 0\]", *awkward("unwritten"))

    def test_a_tail_that_only_odd_sizes_have(self):
        self.assert_fault("written", "X=2x3x4x37", *buggy("SkipsVectorTail"))

    def test_a_result_that_depends_on_undefined_memory(self):
        for bug in ("Accumulates", "ReadsScratch", "ReadsBeyond"):
            self.assert_fault("written", "reads memory that it has not written", *buggy(bug))

    def test_a_write_outside_the_output(self):
        beyond = "beyond the end of Out.*element 120 of 120"
        self.assert_fault("guards", beyond, *buggy("WritesBeyond"))
        self.assert_fault("guards", beyond, *awkward("overrun"))
        self.assert_fault("guards", "before the start of Out.*element -1", *buggy("WritesBefore"))

    def test_a_changed_input(self):
        self.assert_fault("inputs", r"input X.*at \[0, 0, 0, 1\]", *buggy("ChangesInput"))
        self.assert_fault("inputs", r"input X.*at \[0, 0, 0, 1\]", *awkward("changes_input"))

    def test_a_broken_promise(self):
        self.assert_fault("promises", "MayOverwrite", *buggy("IsUnsafeInPlace"))

    def test_an_empty_input_that_does_not_work(self):
        self.assert_fault("empty", "unwritten.*X=3x0", "row_sum")
        self.assert_fault("empty", "X is empty", *awkward("refuses_empty"))

    def test_a_dtype_that_disagrees(self):
        report = self.call("check-op", PLUGIN, *buggy("IsWrongInFloat64"), status=1).stdout
        self.assertRegex(report, r"FAULT +dtypes .*\(CPU, ALL_LAYOUT, float64\)")

    def test_a_layout_that_disagrees(self):
        self.assert_fault("layouts", r"\(CPU, NHWC, float32\)", *buggy("IsWrongInChannelsLast"))

    def test_a_backend_that_disagrees(self):
        report = self.call("check-op", "tanh", XPU, PLUGIN, status=1).stdout
        self.assertRegex(report, r"FAULT +backends .*\(XPU, ALL_LAYOUT, float32\)")

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "it takes two cores")
    def test_threads_that_disagree(self):
        self.assert_fault("threads", "not as on one thread", *buggy("IsWrongOnWorkers"))

    def test_a_wrong_gradient(self):
        self.assert_fault("gradient", r"at \[0, 0, 1, 2\]", *buggy("GradIsWrongOnce"))
        self.assert_fault("gradient", "differences in float32", *awkward("gradient"))

    def test_a_gradient_that_is_right_only_for_the_default(self):
        self.assert_fault("gradient", "--attr factor=0.875", *buggy("GradForgetsFactor"))

    def test_a_gradient_kernel_is_guarded_too(self):
        self.assert_fault("written", "kernel buggy_grad .*unwritten", *buggy("GradSkipsLast"))

    def test_a_kernel_that_does_not_return(self):
        self.assert_fault("survives", "Segmentation.*--shape X=2x3x4x5", *buggy("Crashes"))
        self.assert_fault("survives", "ended the process", *buggy("Exits"))
        self.assert_fault("survives", "hangs", *buggy("Hangs"), "--timeout=1")


class SoundOperatorTest(CheckOpTestCase):
    def test_each_check_has_a_line(self):
        report = self.report(*buggy("None"))
        for check in [
            "infermeta",
            "written",
            "guards",
            "inputs",
            "promises",
            "empty",
            "dtypes",
            "layouts",
        ]:
            self.assertRegex(report, rf"\n  ok +{check} ")
        self.assertRegex(report, r"ok +gradient +matches finite differences in float64")
        self.assertRegex(report, r"- +backends +not checked: no device")

    def test_finds_the_shape_and_dtype_of_an_index_and_the_domain(self):
        report = self.report("awkward")
        self.assertIn("--shape Index=2 --dtype Index=int64", report)
        self.assertRegex(report, r"ok +gradient .* in float32")

    def test_a_kink_a_pole_and_the_outside_of_the_domain_are_no_faults(self):
        values = self.input("X", np.float32([0.5, 0.5001, 0.7001, 0.001, -1, 2]))
        self.assertRegex(self.report("awkward", values), r"ok +gradient .*at kinks, poles")

    def test_a_device_of_a_plugin_is_compared(self):
        report = self.output("check-op", "affine_channel", XPU)
        self.assertRegex(report, r"ok +backends +xpu:0 agrees")

    def test_a_gradient_operator_is_checked_through_its_forward_one(self):
        self.assertRegex(self.report("relu_grad"), r"(?s)gradient of relu.*ok +gradient")

    def test_says_why_an_operator_cannot_run_alone(self):
        self.assertIn("not checked: it runs a block", self.report("while"))

    def test_all_built_in_operators_pass(self):
        report = self.output("check-op", "--all", XPU)
        self.assertRegex(report, r" 0 faulty")
        # Its attributes are an encoding that only its pass knows.
        self.assertEqual(re.findall(r"found no case that (\w+)", report), ["fused_conv_chain"])


class RefusalTest(CheckOpTestCase):
    def test_says_what_it_needs_when_it_finds_no_case(self):
        command = ["check-op", "picky", PLUGIN]
        self.assert_refused("no case.*--attr password=<string>.*that is not it", *command)
        self.call(*command, "--attr=password=open sesame")

    def test_bad_flags(self):
        for pattern, *words in [
            ("NAME or --all",),
            ("absent is not registered", "absent"),
            ("not 'Y=2'; relu has X", "relu", "--shape=Y=2"),
            ("'2x' does not fit", "relu", "--shape=X=2x"),
            ("X is given more than once", "relu", "--shape=X=2", "--shape=X=3"),
            ("softmax has axis", "softmax", "--attr=axes=1"),
            ("'last' is not a number", "softmax", "--attr=axis=last"),
            ("does not fit in the type int", "softmax", "--attr=axis=0.5"),
            ("no case.*do not broadcast", "equal", "--shape=X=2", "--shape=Y=3"),
            ("no device called nonsense", "relu", "--device=nonsense"),
            ("--shape needs a NAME", "--all", "--shape=X=2"),
        ]:
            with self.subTest(words):
                self.assert_refused(pattern, "check-op", *words)

import numpy as np

from tests.support.command_test_case import DIGITS, CommandTestCase, op, var

ONES = np.ones(4, np.float32)


def add_one(x, out):
    return op("scale", {"X": x}, {"Out": out}, scale=1.0, bias=1.0)


class SoundPassesTest(CommandTestCase):
    def test_a_convolutional_network_agrees_across_layouts(self):
        image = self.input("image", np.random.default_rng(0).random((3, 1, 8, 8)))
        self.assertRegex(self.output("verify", DIGITS, image), r"agree on ([3-9]|\d\d) tensors")

    def test_nan_and_infinity_agree_with_themselves(self):
        model = self.model(["x"], ["y"], [var("x"), var("y"), add_one("x", "y")])
        x = self.input("x", np.array([np.nan, np.inf, -np.inf, 1]))
        self.assertIn("agree", self.output("verify", model, x))

    def test_a_model_that_cannot_run_is_refused_and_no_pass_is_blamed(self):
        self.assert_refused("conv2d", "verify", DIGITS, self.input("image", np.ones((1, 2, 8, 8))))


class FaultsTest(CommandTestCase):
    executable = "skiff_faulty"

    def chain(self, last):
        """x -> relu -> a -> add one -> b -> last -> c"""
        ops = [op("relu", {"X": "x"}, {"Out": "a"}), add_one("a", "b")]
        ops.append(op(last, {"X": "b"}, {"Out": "c"}))
        return self.model(["x"], ["c"], [*map(var, "xabc"), *ops])

    def report(self, *words):
        return self.call("verify", *words, status=1).stdout

    def test_names_the_first_tensor_and_the_pass(self):
        report = self.report(self.chain("exp"), self.input("x", ONES))
        self.assertRegex(report, r"first tensor: +b, written by scale\n")
        self.assertRegex(report, r"pass: +drop_bias\n")
        self.assertIn("4 of 4 elements differ; at [0] it has 1 instead of 2", report)

    def test_finds_a_fault_that_the_outputs_hide(self):
        report = self.report(self.chain("sign"), self.input("x", ONES))
        self.assertRegex(report, r"(?s)first tensor: +b,.*pass: +drop_bias\n")

    def test_the_tolerance_decides_what_counts(self):
        words = [self.chain("abs"), self.input("x", 100 * ONES)]
        self.assertIn("drop_bias", self.report(*words))
        self.assertIn("agree", self.output("verify", *words, "--tolerance", "0.01"))

    def test_names_a_pass_that_makes_the_run_fail(self):
        tanh = op("tanh", {"X": "x"}, {"Out": "y"})
        report = self.report(
            self.model(["x"], ["y"], [*map(var, "xy"), tanh]), self.input("x", ONES)
        )
        self.assertRegex(report, r"pass: +reject_tanh\n.*cannot take tanh")

    def test_blames_no_pass_for_a_random_model(self):
        report = self.report(self.chain("count_calls"), self.input("x", ONES))
        self.assertRegex(
            report, r"c, written by count_calls\n +pass: +unknown: the model is random"
        )

    def test_a_wrong_channels_last_kernel_is_traced_to_the_pass_that_brings_it_in(self):
        conv = op("conv2d", {"Input": "x", "Filter": "w"}, {"Output": "a"})
        items = [*(var(name, [-1] * 4) for name in "xwab"), conv]
        model = self.model(["x", "w"], ["b"], [*items, op("show_layout", {"X": "a"}, {"Out": "b"})])
        inputs = [self.input("x", np.ones((1, 2, 3, 3))), self.input("w", np.ones((2, 2, 1, 1)))]
        report = self.report(model, *inputs)
        self.assertRegex(report, r"b, written by show_layout\n +pass: +use_tuned_kernels")

    def test_names_the_iteration_of_a_loop(self):
        # x falls by a factor of 1000 each time, so the lost 1 shows only in the third iteration.
        test = op("greater_than", {"X": "x", "Y": "limit"}, {"Out": "go"})
        loop = op("while", {"Condition": "go", "X": "x"}, {"Out": "x"}, sub_block=1)
        body = [var("small"), var("b"), op("scale", {"X": "x"}, {"Out": "small"}, scale=0.001)]
        body += [add_one("small", "b"), op("assign", {"X": "b"}, {"Out": "x"}), test]
        items = [var("x", [1]), var("limit", [1]), var("go", [1], "bool"), test, loop]
        model = self.model(["x", "limit"], ["x"], items, body)
        report = self.report(model, self.input("x", [1e12]), self.input("limit", [10.0]))
        self.assertRegex(
            report, r"(?s)first tensor: +b, written by scale in iteration 3.*drop_bias"
        )

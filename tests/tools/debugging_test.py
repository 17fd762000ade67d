"""`skiff run --check-nan` and `--fetch`."""

import re

import numpy as np

from tests.support.command_test_case import BIN, DIGITS, CommandTestCase, op, var

MODES = ([], ["--no-optimize"])


class CheckNanTest(CommandTestCase):
    def command(self, x):
        ops = [
            op("scale", {"X": "x"}, {"Out": "a"}, bias=1.0),
            op("log", {"X": "a"}, {"Out": "b"}),
            op("tanh", {"X": "b"}, {"Out": "c"}),
        ]
        model = self.model(["x"], ["c"], [*(var(name, (-1, 2)) for name in "xabc"), *ops])
        return ["run", model, self.input("x", np.float32(x)), "--check-nan"]

    def test_names_the_first_operator_its_inputs_and_the_element(self):
        xpu = [f"--plugin={BIN.parent}/lib/tests/xpu.so", "--device=xpu"]
        for flags in (*MODES, xpu):
            self.assert_refused(
                r"log makes a NaN at \[1, 0\] of b.*operator 2.*X = a\S* float32\[2, 2\]",
                *self.command([[1, 2], [-3, -4]]),
                *flags,
            )

    def test_stops_at_an_infinity_that_would_not_reach_the_output(self):
        command = self.command([[1, -1]])
        self.assert_refused(r"log makes an infinity \(-inf\) at \[0, 1\]", *command)
        self.call(*command[:-1])

    def test_an_input_that_already_holds_one_is_named(self):
        self.assert_refused(
            r"scale passes on a NaN.*its input x already holds a NaN at \[0, 1\]",
            *self.command([[1, np.nan]]),
        )

    def test_catches_an_operator_that_depends_on_constants_alone(self):
        ops = [
            op("fill_constant", {}, {"Out": "a"}, value=-1.0, dtype=5),
            op("sqrt", {"X": "a"}, {"Out": "b"}),
        ]
        model = self.model([], ["b"], [var("a", ()), var("b", ()), *ops])
        self.assert_refused("sqrt makes a NaN", "run", model, "--check-nan")

    def test_a_finite_run_gives_the_same_answer(self):
        command = self.command([[1, 2]])
        self.assertEqual(self.output(*command), self.output(*command[:-1]))


class FetchTest(CommandTestCase):
    def setUp(self):
        super().setUp()
        image = np.random.default_rng(0).random((2, 1, 8, 8), np.float32)
        self.command = ["run", DIGITS, self.input("image", image)]

    def fetch(self, names, *flags):
        self.call(*self.command, *(f"--fetch={name}" for name in names), "--output-dir=o", *flags)
        return [np.load(self.scratch / f"o/{i}.npy") for i in range(len(names) + 1)]

    def test_each_variable_is_the_same_with_passes_on(self):
        plan = self.output("inspect", DIGITS, "--plan", "--no-optimize").partition("Why:")[0]
        lists = re.findall(r"\) +(.*) -> (.*)", plan)
        names = sorted({name for pair in lists for name in ", ".join(pair).split(", ")})
        self.assertGreater(len(names), 20)
        answer, *wanted = self.fetch(names, "--no-optimize")
        for name, want in zip(names, wanted, strict=True):
            with self.subTest(name):
                got = self.fetch([name])
                np.testing.assert_allclose(got[0], answer, atol=1e-5)
                np.testing.assert_allclose(got[1], want, atol=1e-4, rtol=1e-4)

    def test_an_unknown_name_is_refused_with_the_nearest(self):
        self.assert_refused(r"cannot fetch imgae.*are \[image,", *self.command, "--fetch=imgae")

    def test_a_variable_of_an_inner_block_is_refused(self):
        items = [var("go", dtype="bool"), op("conditional_block", {"Cond": "go"}, {}, sub_block=1)]
        body = [var("own", dtype="bool"), op("assign", {"X": "go"}, {"Out": "own"})]
        model = self.model(["go"], ["go"], items, body)
        self.assert_refused("own, which lasts only while block 1", "run", model, "--fetch=own")

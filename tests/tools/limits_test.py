"""--memory-limit and --timeout, on every command that loads a model."""

import numpy as np

from tests.support.command_test_case import DIGITS, CommandTestCase, op, var


class LimitsTest(CommandTestCase):
    def test_every_command_keeps_to_both_while_it_loads(self):
        training = ["--loss=loss", "--batch-size=1", "--output-dir=out"]
        commands = [["run"], ["bench"], ["profile"], ["verify"], ["inspect"], ["inspect", "--plan"]]
        for words in [*commands, ["convert", "--output-dir=out"], ["train", *training]]:
            with self.subTest(words):
                self.assert_refused("memory limit is 1024", *words, DIGITS, "--memory-limit=1K")
                self.assert_refused("timeout is 1e-09 s", *words, DIGITS, "--timeout=1e-9")

    def test_an_endless_loop_times_out(self):
        items = [var("go", dtype="bool"), op("while", {"Condition": "go"}, {}, sub_block=1)]
        model = self.model(["go"], ["go"], items, body=[var("unused")])
        given = self.input("go", np.ones(1, bool))
        self.assert_refused("ExecutionTimeout.*while", "run", model, given, "--timeout=0.3")

    def test_a_huge_tensor_is_refused_with_a_limit_or_without(self):
        fill = op("fill_constant", {}, {"Out": "y"}, shape=[1 << 20, 1 << 23], value=1.0, dtype=5)
        model = self.model([], ["y"], [var("y", (-1, -1)), fill])
        self.assert_refused("memory limit is 1073741824", "run", model, "--memory-limit", "1G")
        self.assert_refused("ResourceExhausted.*has only", "run", model)

    def test_the_inputs_that_bench_makes_up_count(self):
        words = ["bench", self.identity(), "--shape=x=1000000000", "--memory-limit=1G"]
        self.assert_refused("memory limit", *words)

    def test_sizes(self):
        for text, size in {"100": 100, "2k": 2048, "1.5KB": 1536, "1KiB": 1024, "9B": 9}.items():
            self.assert_refused(f"limit is {size}\\b", "inspect", DIGITS, "--memory-limit", text)
        for text in ["0", "64M", "1T"]:
            self.call("inspect", DIGITS, "--plan", "--memory-limit", text)
        for text in ["", "G", "-1", "1X", "nan", "1e30", "1 G"]:
            self.assert_refused("such as 512M", "inspect", DIGITS, f"--memory-limit={text}")

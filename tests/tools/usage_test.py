import re
import shlex
import shutil

import numpy as np

from tests.support.command_test_case import DIGITS, ROOT, CommandTestCase, op, var


class UsageTest(CommandTestCase):
    def write_what_the_examples_name(self):
        variables = [var(name, (-1, 3, -1, -1)) for name in ("x", "map")]
        detector = self.model(["x"], ["map"], [*variables, op("relu", {"X": "x"}, {"Out": "map"})])
        detector.rename(self.scratch / "ocr_det")
        np.save(self.scratch / "page.npy", np.ones((1, 3, 8, 8), np.float32))
        classifier = shutil.copytree(ROOT / "tests/training/stored", self.scratch / "ocr_cls")
        (classifier / "checkpoint").unlink()
        np.save(self.scratch / "crops.npy", np.eye(2, dtype=np.float32))
        np.save(self.scratch / "angles.npy", np.arange(2))

    def test_every_command_has_help_with_an_example_that_works(self):
        commands = re.findall(r"^  ([\w-]+)  ", self.output("--help"), re.MULTILINE)
        self.assertLessEqual({"bench", "inspect", "ops", "run", "verify"}, set(commands))
        self.write_what_the_examples_name()
        # The examples of build-op and check-op go on from that of new-op.
        for command in sorted(commands, key=lambda name: name != "new-op"):
            text = self.output(command, "--help")
            self.assertRegex(text, rf"(?s)^Usage: skiff {command} .*Example:\n  skiff {command} \S")
            self.assertEqual(self.output("help", command), text)
            self.call(*shlex.split(text.partition("Example:\n  skiff")[2]))

    def test_prints_its_version(self):
        self.assertRegex(self.output("--version"), r"^skiff \d+\.\d+\.\d+\n$")

    def test_a_missing_or_unknown_command_is_refused_with_the_list(self):
        self.assert_refused("a command is missing.*bench")
        self.assert_refused("no command 'walk'.*run", "walk")

    def test_malformed_command_lines_are_refused(self):
        self.assert_refused("MODEL is missing.*skiff run --help", "run")
        self.assert_refused("'more' is not expected", "run", DIGITS, "more")
        self.assert_refused("no flag --fast", "run", DIGITS, "--fast")
        self.assert_refused("--input needs a value", "run", DIGITS, "--input")
        self.assert_refused("--threads is given twice", "run", DIGITS, "--threads=1", "--threads=2")

    def test_malformed_numbers_are_refused(self):
        for threads in ("two", "-1", "1.5", "", "99999999999"):
            self.assert_refused("--threads takes a whole", "run", DIGITS, "--threads", threads)
        for seconds in ("soon", "-1", "nan", "inf"):
            self.assert_refused("--seconds takes a number", "bench", DIGITS, "--seconds", seconds)

    def test_a_model_that_is_not_there_is_named(self):
        for command in ("run", "bench", "inspect", "verify"):
            self.assert_refused("no_such_model", command, "no_such_model")

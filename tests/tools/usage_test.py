import re

from tests.support.command_test_case import DIGITS, CommandTestCase


class UsageTest(CommandTestCase):
    def test_every_command_has_help_with_an_example(self):
        commands = re.findall(r"^  ([\w-]+)  ", self.output("--help"), re.MULTILINE)
        self.assertLessEqual({"bench", "inspect", "ops", "run", "verify"}, set(commands))
        for command in commands:
            text = self.output(command, "--help")
            self.assertRegex(text, rf"(?s)^Usage: skiff {command} .*Example:\n  skiff {command} \S")
            self.assertEqual(self.output("help", command), text)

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

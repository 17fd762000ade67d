import re

from tests.support.command_test_case import DIGITS, CommandTestCase


class CApiExampleTest(CommandTestCase):
    executable = "digits_c"

    def test_reads_each_sample_as_its_digit(self):
        printed = self.output(DIGITS, DIGITS / "samples.txt")
        self.assertEqual(re.findall(r"is a (\d)", printed), list("0123456789"))

    def test_passes_on_the_librarys_message(self):
        self.assert_refused(r"NotFound.*absent", "absent", DIGITS / "samples.txt")

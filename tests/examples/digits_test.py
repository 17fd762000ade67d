from tests.support.command_test_case import DIGITS, CommandTestCase


class DigitsTest(CommandTestCase):
    executable = "digits"

    def test_reads_each_sample_as_its_digit(self):
        for digit in "0123456789":
            self.assertRegex(self.output(DIGITS, digit), f"(?s)██.*reads this as {digit},")

    def test_picks_a_sample_by_itself(self):
        self.assertRegex(self.output(DIGITS), r"reads this as \d,")

    def test_refuses_a_bad_digit_or_folder(self):
        self.assert_refused("a digit from 0 to 9", DIGITS, "12")
        self.assert_refused("absent/samples.txt", "absent", "1")

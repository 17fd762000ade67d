import re
import shutil

from tests.support.command_test_case import DIGITS, ROOT, CommandTestCase


class TrainDigitsTest(CommandTestCase):
    executable = "train_digits"

    def test_learns_digits_and_saves_a_model_for_the_demo(self):
        output = self.output(ROOT / "examples/train", "trained")
        self.assertGreater(int(re.search(r"gets (\d+) of 300", output)[1]), 270)
        shutil.copy(DIGITS / "samples.txt", self.scratch / "trained")
        self.executable = "digits"
        self.assertRegex(self.output("trained", "7"), "reads this as 7,")

    def test_refuses_a_folder_without_pictures(self):
        self.assert_refused("absent/images.npy", "absent", "trained")

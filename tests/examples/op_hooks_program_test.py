from tests.support.command_test_case import CommandTestCase


class OpHooksProgramTest(CommandTestCase):
    executable = "op_hooks"

    def test_prints_the_program_its_steps_and_the_answer(self):
        text = self.output()
        self.assertIn('type: "scaled_add"', text)
        self.assertRegex(text, r"\ncast .*\nscaled_add \(CPU, ALL_LAYOUT, float64\)")
        self.assertIn("Out is float64[3]: [6, 12, 18]", text)

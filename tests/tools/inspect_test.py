from tests.support.command_test_case import DIGITS, CommandTestCase, op, var


class InspectTest(CommandTestCase):
    def test_shows_inputs_outputs_operators_and_weights(self):
        text = self.output("inspect", DIGITS / "model.pdmodel")
        self.assertIn("Inputs: 1\n  image  float32[-1, 1, 8, 8]\n", text)
        self.assertRegex(text, r"Outputs: 1\n  \S+  float32\[-1, 10\]\n")
        self.assertRegex(text, r"\n  conv2d +2\n")
        elements = (16 * 9 + 16) + 4 * 16 + (32 * 16 * 9 + 32) + (128 * 10 + 10)
        self.assertIn(f"Weights: 10, with {elements} elements in {4 * elements} bytes", text)
        self.assertIn("Skiff lacks: none", text)

    def test_lists_the_operators_that_skiff_lacks(self):
        ops = [op(name, {"X": "x"}, {"Out": "x"}) for name in ("warble", "assign", "frob", "frob")]
        text = self.output("inspect", self.model(["x"], ["x"], [var("x", lod_level=1), *ops]))
        self.assertIn("x  float32[-1]  LoD level 1\n", text)
        self.assertRegex(text, r"Operators: 4\n  frob +2\n")
        self.assertIn("Skiff lacks: frob, warble\n", text)

import re

from tests.support.command_test_case import CommandTestCase


class OpsTest(CommandTestCase):
    def test_lists_operators_with_their_keys(self):
        keys = "(CPU, ALL_LAYOUT, float32 | float64) (CPU, NHWC, float32)"
        self.assertRegex(self.output("ops"), rf"\n  affine_channel +{re.escape(keys)}\n")

    def test_shows_one_operator_in_full(self):
        text = self.output("ops", "affine_channel")
        self.assertRegex(text, r"\n  in +Scale +\[C\]")
        self.assertRegex(text, r'\n  attr +data_layout +\("NCHW" \| "NHWC" \| "AnyLayout", default')
        self.assertRegex(text, r"\n  out +Out ")
        self.assertIn("(CPU, NHWC, float32)", text)

    def test_an_unknown_name_is_refused_with_suggestions(self):
        self.assert_refused("no operator 'affine_ch'; try affine_channel", "ops", "affine_ch")
        self.assert_refused("try .*elementwise_sub", "ops", "subtract")
        self.assert_refused("`skiff ops` lists them", "ops", "warble")

    def test_the_reference_has_an_entry_for_every_operator_and_link(self):
        manual = self.output("ops", "--markdown")
        entries = re.findall(r"^### (\S+)$", manual, re.MULTILINE)
        self.assertCountEqual(entries, re.findall(r"^  (\S+)", self.output("ops"), re.MULTILINE))
        self.assertEqual(set(re.findall(r"\]\(#(\w+)\)", manual)), set(entries))
        self.assertIn(r"Out = X \* Scale[c]", manual)

    def test_the_reference_shows_a_gradient_briefly_under_its_operator(self):
        manual = self.output("ops", "--markdown")
        self.assertRegex(
            manual,
            r"\n### tanh\n[^#]*(\(#\w+\)[^#]*)?### tanh_grad\n\nFrom `Out`, `Out@GRAD` to `X@GRAD`",
        )
        self.assertIn("Gradient: stops here", self.output("ops", "floor"))
        self.assertIn("Gradient: by other operators", self.output("ops", "split"))

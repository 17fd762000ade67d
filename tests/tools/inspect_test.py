import os
import re
from unittest import mock
from xml.etree import ElementTree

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


class ExplanationTest(CommandTestCase):
    def test_the_plan_says_what_each_step_asked_for_and_got(self):
        why = self.output("inspect", DIGITS, "--plan").partition("\nWhy:\n")[2]
        self.assertRegex(
            why,
            r"step \d+, pool2d, asks for \(CPU, NHWC, float32\): the layout of X = .*\n"
            r" +gets \(CPU, NHWC, float32\) from phi/\S+:\d+, an exact match\n"
            r" +other keys: \(CPU, ALL_LAYOUT, float32 float64\)",
        )
        self.assertRegex(why, r"Filter = \S+ is a constant, and was packed once")

    def test_the_plan_says_why_each_transform_is_needed(self):
        self.assertRegex(
            self.output("inspect", DIGITS, "--plan"),
            r"transfer_layout, is inserted because \S+ is NHWC, and \w+ \(.*\) takes its X as NCHW",
        )

    def test_level_3_logs_the_same_and_lower_levels_nothing(self):
        for flag in (["--v=3"], ["--v", "3"]):
            log = self.call("bench", DIGITS, "--seconds=0", *flag).stderr
            self.assertRegex(log, r"pool2d \(block 0, operator \d+\) asks for .*; gets .*; other")
            self.assertRegex(log, r"pack .* is inserted because")
        self.assertEqual(self.call("bench", DIGITS, "--seconds=0", "--v=2").stderr, "")


class GraphTest(CommandTestCase):
    def texts(self, model, *flags):
        self.call("inspect", model, "--graph=graph.svg", *flags)
        picture = ElementTree.parse(self.scratch / "graph.svg")
        return [each.text for each in picture.iterfind(".//{*}text")]

    def test_draws_the_program_before_or_after_passes(self):
        before, after = self.texts(DIGITS, "--no-optimize"), self.texts(DIGITS)
        self.assertLessEqual({"image", "conv2d", "batch_norm"}, set(before))
        self.assertLessEqual({"image", "fused_conv2d", "(CPU, NHWC, float32)"}, set(after))
        self.assertNotIn("batch_norm", after)

    def test_names_stay_text(self):
        for spelled, shown in [
            (r"a\"]; b -> c [label=\"", 'a"]; b -> c [label="'),
            (r"<b>&amp;\\N$(id)\\", "<b>&amp;\\N$(id)\\"),
            (r"\001\377\303\251", "\\x01\\xff\u00e9"),
        ]:
            self.assertIn(shown, self.texts(self.identity(name=spelled), "--no-optimize"))

    def test_a_block_is_a_cluster_that_feeds_what_follows(self):
        items = [var("x"), var("y"), var("go", dtype="bool")]
        items.append(op("conditional_block", {"Cond": "go"}, {}, sub_block=1))
        model = self.model(["x", "go"], ["y"], items, [op("relu", {"X": "x"}, {"Out": "y"})])
        for flags in ([], ["--no-optimize"]):
            self.call("inspect", model, "--graph=graph.dot", *flags)
            text = (self.scratch / "graph.dot").read_text()
            relu = re.search(r'subgraph cluster[^}]*\n(n\d+) \[label="relu', text)[1]
            output = re.search(r'(n\d+) \[label="y"', text)[1]
            self.assertIn(f"{relu} -> {output};", text)

    def test_without_graphviz_only_its_own_language_can_be_written(self):
        (self.scratch / "old.svg").write_text("old")
        with mock.patch.dict(os.environ, PATH=str(self.scratch)):
            self.assert_refused("install.*graphviz", "inspect", DIGITS, "--graph=old.svg")
            self.call("inspect", DIGITS, "--graph=graph.dot")
        self.assertEqual({each.name for each in self.scratch.iterdir()}, {"old.svg", "graph.dot"})
        self.assertEqual((self.scratch / "old.svg").read_text(), "old")

    def test_refuses_a_file_that_it_cannot_make(self):
        self.assert_refused("must end in .svg", "inspect", DIGITS, "--graph=graph.txt")
        self.assert_refused("absent/graph.svg", "inspect", DIGITS, "--graph=absent/graph.svg")

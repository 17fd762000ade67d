import json
import re

from tests.support.command_test_case import DIGITS, CommandTestCase, op, var


def table(report, title):
    """The rows under a title, each as a dictionary by the columns' titles."""
    section = next(part for part in report.split("\n\n") if title in part.splitlines()[0])
    titles, *rows = (re.split(r" {2,}", line.strip()) for line in section.splitlines()[1:])
    return [dict(zip(titles, row, strict=False)) for row in rows]


class ProfileTest(CommandTestCase):
    def profile(self, model, *words):
        return self.output("profile", model, "--seconds=0", *words)

    def relu(self, output="y"):
        items = [var("x"), var(output), op("relu", {"X": "x"}, {"Out": output})]
        return self.model(["x"], [output], items)

    def trace(self, model, *words):
        self.profile(model, "--trace=trace.json", *words)
        return json.loads((self.scratch / "trace.json").read_text("ascii"))["traceEvents"]

    def test_the_slowest_come_first_and_the_shares_add_up(self):
        report = self.profile(DIGITS, "--shape=image=2x1x8x8")
        self.assertIn("median of 3 runs", report)
        for title in ("By operator", "The slowest"):
            rows = table(report, title)
            medians = [float(row["ms"]) for row in rows]
            self.assertEqual(medians, sorted(medians, reverse=True))
            self.assertTrue(all(float(row["min ms"]) <= float(row["ms"]) for row in rows))
            self.assertAlmostEqual(sum(float(row["share"][:-1]) for row in rows), 100, delta=1)

    def test_all_steps_are_those_of_the_plan_with_their_shapes(self):
        plan = table(self.output("inspect", DIGITS, "--plan", "--no-optimize"), "Steps")
        steps = table(self.profile(DIGITS, "--all", "--no-optimize"), "in order")
        self.assertEqual(
            [(row["step"], row["operator"]) for row in steps],
            [(row["step"], row["operator"]) for row in plan],
        )
        conv = next(row for row in steps if row["operator"] == "conv2d")
        self.assertRegex(conv["shapes"], r"^1x1x8x8, \d+x1x3x3 -> 1x\d+x\dx\d$")
        self.assertRegex(conv["kernel key"], r"^\(CPU, .*float32\)$")

    def test_reshape_is_listed_only_if_shapes_change(self):
        def operators(*shapes):
            report = self.profile(self.relu(), *(f"--shape=x={size}" for size in shapes))
            return {row["operator"] for row in table(report, "By operator")}

        self.assertEqual(operators(5), {"relu"})
        self.assertEqual(operators(5, 6, 7), {"relu", "(Reshape)"})
        self.assertEqual(operators(0), set())

    def test_the_iterations_of_a_loop_add_up(self):
        test = op("greater_than", {"X": "x", "Y": "limit"}, {"Out": "go"})
        loop = op("while", {"Condition": "go", "X": "x"}, {"Out": "x"}, sub_block=1)
        body = [op("scale", {"X": "x"}, {"Out": "x"}, scale=0.5), test]
        items = [var("x", [1]), var("limit", [1]), var("go", [1], "bool"), test, loop]
        model = self.model(["x", "limit"], ["x"], items, body)
        report = self.profile(model, self.input("x", [32.0]), self.input("limit", [1.0]))
        calls = {row["operator"]: row["calls"] for row in table(report, "By operator")}
        self.assertEqual((calls["scale"], calls["greater_than"]), ("5", "6"))

    def test_inputs_come_from_files_or_shapes_but_not_both(self):
        add = op("elementwise_add", {"X": "a", "Y": "b"}, {"Out": "c"})
        model = self.model(["a", "b"], ["c"], [var("a"), var("b"), var("c"), add])
        words = ["profile", model, "--seconds=0", self.input("a", [1.0]), "--shape=b=7"]
        self.assertIn("1, 7 -> 7", self.output(*words))
        self.assert_refused("'a' has both --input and --shape", *words, "--shape=a=1")
        self.assert_refused("--lod needs --input for 'b'", *words, "--lod=b=0,7")

    def test_the_trace_has_every_run_on_a_named_track(self):
        track, *slices = self.trace(self.relu(), "--shape=x=6")
        self.assertEqual((track["name"], track["args"]), ("thread_name", {"name": "host"}))
        self.assertEqual([each["name"] for each in slices], ["Reshape"] + 4 * ["relu"])
        self.assertEqual({(each["ph"], each["tid"]) for each in slices}, {("X", track["tid"])})
        arguments = slices[1]["args"]
        self.assertEqual(
            [arguments[key] for key in ("shapes", "flops", "bytes")], ["6 -> 6", 6, 48]
        )

    def test_any_bytes_in_a_name_stay_text_in_the_trace(self):
        events = self.trace(self.relu(r"\"}\\\n\001\303\251\377"), "--shape=x=1")
        self.assertIn('"}\\\n\x01\xe9\ufffd', events[-1]["args"]["variables"])

    def test_a_failure_leaves_an_earlier_trace_as_it_was(self):
        (self.scratch / "trace.json").write_text("earlier")
        words = ["profile", DIGITS, "--seconds=0"]
        self.assert_refused("conv2d", *words, "--shape=image=1x2x8x8", "--trace=trace.json")
        self.assertEqual([path.read_text() for path in self.scratch.iterdir()], ["earlier"])
        self.assert_refused("missing/trace.json", *words, "--trace=missing/trace.json")

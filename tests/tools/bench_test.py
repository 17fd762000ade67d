import json
import time

from tests.support.command_test_case import DIGITS, CommandTestCase, op, var


class BenchTest(CommandTestCase):
    def figures(self, model, *words):
        return json.loads(self.output("bench", model, *words, "--json").splitlines()[-1])

    def test_json_ends_with_the_three_figures(self):
        start = time.monotonic()
        figures = self.figures(DIGITS, "--shape", "image=2x1x8x8", "--seconds", "0.2")
        self.assertGreater(time.monotonic() - start, 0.2)
        self.assertEqual(list(figures), ["median_ms", "first_answer_ms", "peak_mb"])
        self.assertLess(0, figures["median_ms"])
        self.assertLess(figures["median_ms"], figures["first_answer_ms"])

    def test_the_peak_counts_the_tensors_of_this_process_alone(self):
        ballast = b"\1" * 2**29
        small = self.figures(self.identity(), "--shape", "x=1", "--seconds", "0")["peak_mb"]
        self.assertLess(small, len(ballast) / 2**20)
        large = self.figures(self.identity(), "--shape", f"x={2**22}", "--seconds", "0")["peak_mb"]
        self.assertGreater(large, small + 2 * 16)

    def test_several_shapes_run_once_each(self):
        shapes = [f"--shape=x={size}" for size in (5, 1, 0, 9)]
        self.assertIn("over 4 runs", self.output("bench", self.identity(), *shapes))
        shapes = ["--shape=image=1x1x8x8", "--shape=image=1x2x8x8"]
        self.assert_refused("conv2d", "bench", DIGITS, *shapes)

    def test_a_declared_shape_serves_if_only_its_batch_is_unknown(self):
        self.assertIn("over 3 runs", self.output("bench", DIGITS, "--seconds=0", "--no-optimize"))
        pattern = r"--shape is missing for 'x' float32\[1, -1\]"
        self.assert_refused(pattern, "bench", self.identity([1, -1]))

    def test_bad_shapes_are_refused(self):
        self.assert_refused("unknown input 'x'.*'image'", "bench", DIGITS, "--shape", "x=1")
        self.assert_refused("needs rank 4", "bench", DIGITS, "--shape", "image=8x8")
        for shape in ("1,1,8,8", "-1x1x8x8", "1x1x8x"):
            self.assert_refused("--shape has the form", "bench", DIGITS, f"--shape=image={shape}")
        self.assert_refused("overflow", "bench", DIGITS, f"--shape=image={2**62}x1x8x8")

    def test_inputs_with_several_shapes_must_have_as_many(self):
        add = op("elementwise_add", {"X": "a", "Y": "b"}, {"Out": "c"})
        model = self.model(["a", "b"], ["c"], [var("a"), var("b"), var("c"), add])
        words = ["bench", model, "--shape=a=1", "--shape=a=2", "--shape=a=3", "--shape=b=1"]
        self.assertIn("over 3 runs", self.output(*words))
        self.assert_refused("'b' has 2 shapes, and another input has 3", *words, "--shape=b=2")

"""`--pipeline`, on ranks that mpirun starts."""

import json

import numpy as np

from tests.support.command_test_case import DIGITS, CommandTestCase, op, var


class PipelineTest(CommandTestCase):
    def piped(self, ranks, *words, **options):
        return self.call_ranks(*[[*words, "--pipeline"]] * ranks, **options)

    def images(self, count):
        pixels = np.random.default_rng(count).random((count, 1, 8, 8), np.float32)
        return self.input("image", pixels)

    def assert_same_output(self, folder, other):
        got, wanted = (np.load(self.scratch / each / "0.npy") for each in (folder, other))
        np.testing.assert_allclose(got, wanted, atol=1e-6)

    def test_successive_inputs_give_what_one_process_does_for_each(self):
        inputs = [self.images(count) for count in (64, 1, 900, 0, 800, 700, 3, 900, 2)]
        for number, given in enumerate(inputs):
            self.call("run", DIGITS, given, f"--output-dir=alone{number}")
        for ranks, link in [(2, "tcp"), (3, "shm"), (4, "tcp")]:
            folder = f"piped{ranks}"
            done = self.piped(ranks, "run", DIGITS, *inputs, "--output-dir", folder, link=link)
            self.assertEqual(done.stdout.splitlines()[::2], [f"Run {i}:" for i in range(9)])
            for number in range(9):
                self.assert_same_output(f"{folder}/{number}", f"alone{number}")

    def sequences(self):
        items = [var(name, (-1, 2), lod_level=1) for name in ("x", "y", "sum", "exp", "out")]
        items += [
            op("elementwise_add", {"X": "x", "Y": "y"}, {"Out": "sum"}),
            op("exp", {"X": "sum"}, {"Out": "exp"}),
            op("sequence_pool", {"X": "exp"}, {"Out": "out"}),
        ]
        rows = np.linspace(0, 1, 600, dtype=np.float32).reshape(300, 2)
        model = self.model(["x", "y"], ["out", "sum", "x"], items)
        return ["run", model, self.input("y", rows[:1]), self.input("x", rows)]

    def test_prints_the_lines_of_one_process_with_more_ranks_than_operators(self):
        words = [*self.sequences(), "--lod=x=0,100,300", "--fetch=exp"]
        alone = self.output(*words)
        self.assertIn("LoD [[0, 100, 300]]", alone)
        self.assertEqual(self.output(*words, "--pipeline"), alone)
        self.assertEqual(self.piped(4, *words).stdout, alone)

    def test_deals_out_lods_and_repeats_an_input_that_is_given_once(self):
        words = self.sequences()
        lods = ["--lod=x=0,300", "--lod=x=0,1,300"]
        wanted = "".join(f"Run {i}:\n{self.output(*words, lod)}" for i, lod in enumerate(lods))
        self.assertEqual(self.piped(2, *words, words[-1], *lods).stdout, wanted)
        x, y = words[-1], words[-2]
        self.assert_refused("'x' has 3 files, .* 2 --lod", *words, x, x, *lods, "--pipeline")
        self.assert_refused("'y' has 2 files, .* has 3", *words, x, x, y, "--pipeline")

    def test_refuses_control_flow_once(self):
        items = [var("x", (1,), "bool"), op("while", {"Condition": "x"}, {}, sub_block=1)]
        model = self.model(["x"], ["x"], items, body=[var("unused")])
        done = self.piped(3, "run", model, self.input("x", [False]), status=1)
        self.assertEqual(done.stderr.count("with control flow cannot be cut"), 1, done.stderr)

    def test_a_bad_input_or_a_fault_in_a_later_stage_ends_the_job(self):
        self.assertIn("--input is missing", self.piped(2, "run", DIGITS, status=1).stderr)
        wide = self.input("image", np.zeros((1, 1, 8, 32), np.float32))
        others = [self.images(900)] * 6
        alone = self.call("run", DIGITS, wide, status=1).stderr
        done = self.piped(3, "run", DIGITS, *others, wide, *others, status=1)
        self.assertIn(alone.splitlines()[0].removeprefix("skiff: "), done.stderr)

    def test_bench_shows_that_each_rank_has_a_part_of_the_model(self):
        words = ["bench", DIGITS, "--shape=image=64x1x8x8", "--seconds=0", "--json"]
        whole = self.output(*words, "--pipeline").splitlines()[1].split()
        lines = self.piped(2, *words).stdout.splitlines()
        operators = [int(line.split()[1]) for line in lines[1:3]]
        self.assertEqual(sum(operators), int(whole[1]))
        self.assertGreater(min(operators), 0)
        self.assertGreater(json.loads(lines[-1])["runs_per_second"], 0)

"""A model cannot reach outside its folder, steer a terminal, or cost far more than its size."""

import json
import os
import re
import xml.dom.minidom

import numpy as np

from tests.support import pir
from tests.support.command_test_case import CommandTestCase, op, program, var

FLOAT32 = 5
WEIGHT = pir.record(FLOAT32, [2], np.float32([3, 4]).tobytes())
FLOATS = pir.tensor([2])


def weight(name):
    return var(name, [2]).removesuffix("}") + "persistable: true }"


class SeparateFilesTest(CommandTestCase):
    def setUp(self):
        super().setUp()
        self.folder = self.scratch / "model"
        self.folder.mkdir()
        (self.scratch / "private").mkdir()
        (self.scratch / "private/w").write_bytes(WEIGHT)
        (self.folder / "a").write_bytes(WEIGHT)

    def fetching(self, name):
        (self.folder / "__model__").write_text(program([], [name], [weight("a"), weight(name)]))
        return self.folder

    def test_a_name_cannot_lead_outside(self):
        for name in ("../private/w", f"{self.scratch}/private/w", "a/../../private/w", r"a\000b"):
            self.assert_refused("names a file outside", "run", self.fetching(name))

    def test_a_link_cannot_lead_outside(self):
        (self.folder / "w").symlink_to("../private/w")
        (self.folder / "up").symlink_to("..")
        for name in ("w", "up/private/w"):
            self.assert_refused("link to a file outside.*cp -rL", "run", self.fetching(name))

    def test_links_inside_the_folder_and_to_the_folder_are_followed(self):
        (self.folder / "w").symlink_to("a")
        (self.scratch / "latest").symlink_to(self.fetching("w"))
        self.assertIn("[3, 4]", self.output("run", "latest/"))

    def test_a_cache_may_keep_every_file_elsewhere(self):
        (self.fetching("w") / "w").write_bytes(WEIGHT)
        (self.scratch / "blobs").mkdir()
        for index, path in enumerate(sorted(self.folder.iterdir())):
            path.symlink_to(path.rename(self.scratch / f"blobs/{index}"))
        self.assertIn("[3, 4]", self.output("run", self.folder))
        (self.folder / "w").unlink()
        (self.folder / "w").symlink_to("../private/w")
        self.assert_refused("link to a file outside", "run", self.folder)

    def test_a_pipe_or_a_loop_of_links_does_not_hang(self):
        os.mkfifo(self.folder / "pipe")
        (self.folder / "loop").symlink_to("loop")
        self.assert_refused("pipe: it is not a regular file", "run", self.fetching("pipe"))
        self.assert_refused("loop: Too many levels", "run", self.fetching("loop"))
        self.assert_refused("not a regular file", "inspect", self.folder / "pipe")
        self.assert_refused("not a regular file", "run", self.identity(), "--input=x=model/pipe")


class OperatorsTest(CommandTestCase):
    def test_none_reaches_a_file_or_python(self):
        for name in ("save", "save_combine", "load", "load_combine", "read_file", "py_func"):
            model = self.model([], ["x"], [var("x"), op(name, {"X": "x"}, {"Out": "x"})])
            self.assert_refused(f"operator {name}. Skiff never lets a model", "run", model)
        ops = [
            pir.op("1.load_combine", [], {1: FLOATS}, file_path="secret"),
            pir.op("1.fetch", [1], name="out", col=0),
        ]
        (self.scratch / "m.json").write_text(pir.program(ops))
        self.assert_refused("operator load_combine. Skiff never", "run", "m.json")


class NamesTest(CommandTestCase):
    # A path, a terminal's escapes, a forged line, a NUL, a change of direction, and no UTF-8.
    SPELLED = r"../\033[2J\r\nforged\000\342\200\256\302\233\300\257\355\240\200\346\250\241"
    SHOWN = r"../\x1b[2J\x0d\x0aforged\x00\xe2\x80\xae\xc2\x9b\xc0\xaf\xed\xa0\x80模"

    def relu(self, op_type="relu"):
        items = [var("x"), var(self.SPELLED), op(op_type, {"X": "x"}, {"Out": self.SPELLED})]
        return self.model(["x"], [self.SPELLED], items)

    def assert_harmless(self, done):
        # It has been decoded as UTF-8 already.
        self.assertNotRegex(done.stdout + done.stderr, "[\0-\x08\x0b-\x1f\x7f-\x9f\u202e]")
        self.assertNotRegex(done.stdout, re.compile("^forged", re.MULTILINE))

    def test_they_stay_text_on_the_terminal_and_in_files(self):
        model, ones = self.relu(), self.input("x", np.ones(2))
        for words in (["inspect"], ["inspect", "--plan"], ["run", ones, "--output-dir=out"]):
            done = self.call(*words, model, "--v=3")
            self.assert_harmless(done)
            self.assertIn(self.SHOWN, done.stdout)
        self.assertEqual([path.name for path in self.scratch.rglob("out/*")], ["0.npy"])
        self.assert_harmless(self.call("profile", model, ones, "--seconds=0", "--trace=trace.json"))
        self.assertTrue(json.loads((self.scratch / "trace.json").read_text())["traceEvents"])
        self.call("inspect", model, "--graph=graph.svg")
        self.assertIn("forged", xml.dom.minidom.parse(str(self.scratch / "graph.svg")).toxml())

    def test_they_stay_text_in_errors(self):
        model = self.relu(self.SPELLED)
        self.assert_harmless(self.call("inspect", model))
        done = self.call("run", model, status=1)
        self.assert_harmless(done)
        self.assertIn("模]. A custom operator needs a plug-in", done.stderr)

    def test_a_huge_one_is_cut_short_in_errors(self):
        done = self.call("run", self.relu("y" * 1_000_000), status=1)
        self.assertLess(len(done.stderr), 20_000)


class MalformedProgramTest(CommandTestCase):
    def pir_file(self, ops):
        (self.scratch / "m.json").write_text(pir.program(ops))
        return "m.json"

    def test_pir_cannot_multiply_its_names_or_lists(self):
        count = 5000
        lists = pir.tagged("0.t_vec", [])
        long_name = [pir.op("1.data", [], {1: FLOATS}, name="x" * 100_000)]
        long_list = [
            pir.op("1.data", [], {9: FLOATS}, name="x"),
            pir.op("0.combine", [9] * count, {1: lists}),
        ]
        long_literal = [
            pir.op("1.data", [], {9: FLOATS}, name="x"),
            pir.op("1.full_int_array", [], {1: FLOATS}, value=[1] * count),
            pir.op("0.combine", [1] * count, {2: lists}),
            pir.op("1.reshape", [9, 2], {3: FLOATS}),
        ]
        for ops in (long_name, long_list, long_literal):
            path = self.pir_file([*ops, pir.op("1.unknown", [1] * count)])
            self.assert_refused("repeats long names or lists", "inspect", path)

    def test_a_parameter_has_one_type(self):
        ops = [pir.parameter(1, "w", FLOATS), pir.parameter(2, "w", pir.tensor([3]))]
        self.assert_refused("w is declared with two types", "inspect", self.pir_file(ops))

    def test_blocks_form_a_shallow_tree(self):
        loop = op("while", {}, {}, sub_block=1)
        for text, pattern in [
            (program([], [], [loop, loop], [var("x")]), "block 1 has more than one owner"),
            ("blocks {idx: 0 parent_idx: -1} blocks {idx: 1 parent_idx: 1}", "cannot lie in"),
            ("".join(f"blocks {{idx: {i} parent_idx: {i - 1}}}" for i in range(99)), "nested more"),
        ]:
            (self.scratch / "m.pdmodel").write_text(text)
            self.assert_refused(pattern, "inspect", "m.pdmodel")

    def test_deep_nesting_is_refused_without_recursion(self):
        depth = 1_000_000
        unknown_groups = b"\x0a\x04\x08\x00\x10\x00" + b"\x7b" * depth
        for data in (b'{"a":' * depth, b"blocks { " + b"x { " * depth, unknown_groups):
            (self.scratch / "m.pdmodel").write_bytes(data)
            self.assert_refused(r"\Askiff: .*cannot parse it", "inspect", "m.pdmodel")

    def test_a_lod_is_bounded_and_needs_rows(self):
        self.assert_refused("at most 64 levels", "bench", self.identity(lod_level=2**31 - 1))
        (self.scratch / "m.pdiparams").write_bytes(pir.record(FLOAT32, [], bytes(4), [[0, 1]]))
        path = self.pir_file([pir.parameter(1, "w", pir.tensor([]))])
        self.assert_refused("m.pdiparams is damaged", "inspect", path)

"""What happens to files in everyday use: editors, odd paths, full disks and wrong downloads."""

import gzip
import io
import json
import lzma
import os
import pickle
import shutil
import subprocess
import tarfile
import zipfile

import numpy as np

from tests.support import pir
from tests.support.command_test_case import BIN, DIGITS, CommandTestCase, op, program, var

IMAGES = np.linspace(0, 1, 128, dtype="float32").reshape(2, 1, 8, 8)
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 4096\n"
CHECKPOINT = pickle.dumps({"linear_0.w_0": IMAGES}, protocol=4)
# ir_version 8, producer_name "onnx", an empty graph, opset 17.
ONNX = b"\x08\x08\x12\x04onnx\x3a\x00\x42\x02\x10\x11"


def tar(tar_format=tarfile.PAX_FORMAT):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=tar_format) as archive:
        archive.add(DIGITS / "model.pdmodel", "digits/model.pdmodel")
    return file.getvalue()


def zipped():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.write(DIGITS / "model.pdmodel", "digits/model.pdmodel")
    return file.getvalue()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class FilesTestCase(CommandTestCase):
    def write(self, name, data):
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    def digits(self, name):
        return shutil.copytree(DIGITS, self.scratch / name)

    def writing_commands(self, folder):
        """Each way in which the command writes into `folder`."""
        image = self.input("image", IMAGES)
        np.save(self.scratch / "labels.npy", [3, 4])
        training = [
            "--label=labels.npy",
            "--batch-size=2",
            "--optimizer=sgd",
            "--learning-rate=0.1",
        ]
        return [
            ["run", DIGITS, image, f"--output-dir={folder}"],
            ["convert", DIGITS, f"--output-dir={folder}"],
            ["inspect", DIGITS, f"--graph={folder}/graph.dot"],
            ["profile", DIGITS, image, "--seconds=0", f"--trace={folder}/trace.json"],
            ["train", DIGITS, image, *training, f"--output-dir={folder}"],
            ["new-op", "mine", f"--output-dir={folder}/mine"],
        ]


class EditedTextTest(FilesTestCase):
    def assert_reads(self, name, texts):
        ones = self.input("x", np.float32([-1, 2]))
        for text in texts:
            for mark, ending in (("", "\n"), ("\ufeff", "\n"), ("", "\r\n"), ("\ufeff", "\r\n")):
                path = self.write(f"model/{name}", (mark + text.replace("\n", ending)).encode())
                self.assertIn("[0, 2]", self.output("run", path.parent, ones))

    def test_pir_reads_however_it_is_laid_out(self):
        floats = pir.tensor([-1])
        ops = [
            pir.op("1.data", [], {1: floats}, name="x"),
            pir.op("1.relu", [1], {2: floats}),
            pir.op("1.fetch", [2], name="out", col=0),
        ]
        reordered = json.dumps(dict(reversed(json.loads(pir.program(ops)).items())), indent=4)
        self.assert_reads("inference.json", [pir.program(ops, indent="\t"), f"\n {reordered}\n"])

    def test_protobuf_text_reads_however_it_is_laid_out(self):
        text = program(["x"], ["y"], [var("x"), var("y"), op("relu", {"X": "x"}, {"Out": "y"})])
        self.assert_reads("model.pdmodel", [text, "# 模型\n\n" + text.replace(" ", "\n\t")])

    def test_utf16_is_named(self):
        path = self.write("inference.json", pir.program([]).encode("utf-16"))
        self.assert_refused("UTF-16 text. Save it as UTF-8", "inspect", path)


class FoldersTest(FilesTestCase):
    def test_paths_may_hold_spaces_and_chinese(self):
        folder = self.scratch / "我的 模型"
        folder.mkdir()
        for words in self.writing_commands(folder):
            self.call(*words)
        for path in folder.glob("model.*"):
            path.rename(folder / f"数字 一{path.suffix}")
        np.save(folder / "图 片.npy", IMAGES)
        self.call("run", folder, f"--input=image={folder}/图 片.npy", "--output-dir=结 果")
        self.assertEqual(np.load(self.scratch / "结 果/0.npy").shape, (2, 10))
        self.assert_refused("我的 模型/没 有", "inspect", folder / "没 有")

    def call_unprivileged(self, *words, status=0):
        # Without these, root too is bound by a file's mode.
        powers = "-dac_override,-dac_read_search"
        drop = ["setpriv", f"--bounding-set={powers}", f"--inh-caps={powers}"]
        return self.execute([*(drop if os.geteuid() == 0 else []), BIN / "skiff", *words], status)

    def test_a_read_only_folder_is_read_and_never_written(self):
        folder = self.digits("model")
        before = contents(folder)
        folder.chmod(0o555)
        self.call_unprivileged("run", folder, self.input("image", IMAGES))
        for words in self.writing_commands(folder):
            error = self.call_unprivileged(*words, status=1).stderr
            self.assertRegex(error, f"{folder}.*Permission denied")
        self.assertEqual(contents(folder), before)

    def test_an_unreadable_file_is_named(self):
        (self.digits("model") / "model.pdiparams").chmod(0)
        error = self.call_unprivileged("inspect", "model", status=1).stderr
        self.assertIn("cannot read model/model.pdiparams: Permission denied", error)

    def test_a_folder_says_where_its_model_went(self):
        self.write("download/digits.tar", tar())
        self.digits("download/digits")
        self.assert_refused("no model in download.*subfolder digits has one", "inspect", "download")
        (self.scratch / "cache").mkdir()
        (self.scratch / "cache/model.pdmodel").symlink_to("../blobs/1")
        self.assert_refused("model.pdmodel is a broken link", "inspect", "cache")

    def test_training_does_not_replace_the_weights_that_it_starts_from(self):
        folder = self.digits("model")
        (folder / "model.pdmodel").rename(folder / "model.json")
        [words] = [each for each in self.writing_commands(folder) if each[0] == "train"]
        self.assert_refused("would replace .*model.pdiparams", "train", folder, *words[2:])


class FullDiskTest(FilesTestCase):
    def assert_leaves_all_as_it_was(self, words, room, pattern="cannot write .*File too large"):
        """No file may grow beyond `room` bytes."""
        before = contents(self.scratch)
        done = self.execute(["prlimit", f"--fsize={room}", BIN / "skiff", *words], 1)
        self.assertRegex(done.stderr, pattern)
        self.assertEqual(contents(self.scratch), before, words)

    def test_no_command_leaves_a_part_of_a_file(self):
        for name in ("0.npy", "model.pdmodel", "model.pdiparams", "graph.dot", "trace.json"):
            self.write(f"out/{name}", b"old")
        for words in self.writing_commands("out"):
            self.assert_leaves_all_as_it_was(words, room=150)
        self.assert_leaves_all_as_it_was(["inspect", DIGITS, "--graph=out/a.svg"], 8000, "Graphviz")
        self.write("op.cc", b"int One() { return 1; }")
        self.assert_leaves_all_as_it_was(["build-op", "op.cc", "-o", "op.so"], 150, "compiler")

    def test_a_model_is_replaced_whole_or_not_at_all(self):
        self.call("convert", DIGITS, "--output-dir=whole")
        sizes = [path.stat().st_size for path in (self.scratch / "whole").iterdir()]
        for name in ("model.pdmodel", "model.pdiparams"):
            self.write(f"out/{name}", b"old")
        self.assert_leaves_all_as_it_was(["convert", DIGITS, "--output-dir=out"], max(sizes) - 1)

    def test_the_outputs_of_two_runs_are_never_mixed(self):
        model = self.model(["small", "large"], ["small", "large"], [var("small"), var("large")])
        inputs = [self.input("small", np.ones(1)), self.input("large", np.ones(1000))]
        for name in ("0.npy", "1.npy"):
            self.write(f"out/{name}", b"old")
        self.assert_leaves_all_as_it_was(["run", model, *inputs, "--output-dir=out"], room=1000)

    def test_a_full_standard_output_is_a_failure(self):
        command = ["sh", "-c", '"$@" >/dev/full', "sh", BIN / "skiff", "inspect", DIGITS]
        self.assertIn("cannot write to standard output", self.execute(command, 1).stderr)

    def test_only_a_regular_file_is_replaced(self):
        os.mkfifo(self.scratch / "pipe.dot")
        (self.scratch / "stdout.dot").symlink_to("/proc/self/fd/1")
        with (self.scratch / "log").open("w") as log:
            for name in ("pipe.dot", "stdout.dot"):
                command = [BIN / "skiff", "inspect", DIGITS, f"--graph={self.scratch / name}"]
                done = subprocess.run(command, stdout=log, stderr=subprocess.PIPE, text=True)
                self.assertIn(f"{name}: it is not a regular file", done.stderr)
        self.assertTrue((self.scratch / "pipe.dot").is_fifo())
        (self.scratch / "out/model.pdmodel").mkdir(parents=True)
        self.assert_refused("not a regular file", "convert", DIGITS, "--output-dir=out")
        self.assertEqual(contents(self.scratch / "out"), {})

    def test_writing_over_a_link_spares_the_file_that_it_leads_to(self):
        blob = self.write("blob", b"shared")
        (self.scratch / "graph.dot").symlink_to(blob)
        self.call("inspect", DIGITS, "--graph=graph.dot")
        self.assertEqual(blob.read_bytes(), b"shared")


class WrongFileTest(FilesTestCase):
    def test_it_is_named_wherever_it_turns_up(self):
        cases = [
            ("inference.json", POINTER, "Git LFS pointer", "git lfs pull"),
            ("best.pdparams", CHECKPOINT, "checkpoint from training", "paddle.jit.save"),
            ("model.onnx", ONNX, "ONNX model", "Paddle model that it was made from"),
            ("digits.tar", tar(), "tar archive", "tar xf"),
            ("download", tar(tarfile.GNU_FORMAT), "tar archive", "tar xf"),
            ("digits.tar.gz", gzip.compress(tar()), "compressed archive", "Unpack it"),
            ("digits.tar.xz", lzma.compress(tar()), "compressed archive", "Unpack it"),
            ("digits.zip", zipped(), "zip archive", "Unpack it"),
        ]
        model = self.digits("model")
        for name, data, what, remedy in cases:
            with self.subTest(name):
                path = self.write(f"with {name}/{name}", data)
                self.assert_refused(f"{name} is .*{what}.*{remedy}", "inspect", path)
                self.assert_refused(f"{name} is .*{what}.*{remedy}", "inspect", path.parent)
                self.write("model/model.pdiparams", data)
                self.assert_refused(f"model.pdiparams is .*{what}.*{remedy}", "inspect", model)

    def test_a_program_says_what_lies_in_place_of_its_weights(self):
        (self.digits("model") / "model.pdiparams").unlink()
        self.write("model/model.pdparams", CHECKPOINT)
        self.assert_refused("parameters are missing.*pdparams is a checkpoint", "inspect", "model")

    def test_an_input_that_is_no_array_is_named(self):
        for data, pattern in [
            (POINTER, "Git LFS pointer.*git lfs pull"),
            (tar(), "tar archive.*tar xf"),
            (CHECKPOINT, "pickle.*numpy.save"),
            (ONNX, "ONNX model.*numpy.save"),
            (b"\x89PNG\r\n\x1a\n", "picture.*numpy.save"),
            (b"", "empty"),
        ]:
            self.write("x.npy", data)
            self.assert_refused(f"x.npy is .*{pattern}", "run", DIGITS, "--input=image=x.npy")

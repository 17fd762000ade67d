"""Runs the built programs, on small models that are written as protobuf text."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("SKIFF_BIN", ROOT / "build/bin"))
DIGITS = ROOT / "examples/digits"
MPIRUN = ROOT / "tests/support/mpirun.sh"

DTYPES = {
    "bool": "BOOL",
    "uint8": "UINT8",
    "int8": "INT8",
    "int16": "INT16",
    "int32": "INT32",
    "int64": "INT64",
    "float16": "FP16",
    "bfloat16": "BF16",
    "float32": "FP32",
    "float64": "FP64",
}
ATTRIBUTES = {bool: "BOOLEAN b", int: "INT i", float: "FLOAT f", list: "INTS ints"}


def var(name, dims=(-1,), dtype="float32", lod_level=0):
    tensor = f"data_type: {DTYPES[dtype]} dims: {list(dims)}"
    dense = f"lod_tensor {{ tensor {{ {tensor} }} lod_level: {lod_level} }}"
    return f'vars {{ name: "{name}" type {{ type: LOD_TENSOR {dense} }} }}'


def op(op_type, inputs, outputs, **attributes):
    parts = [f'type: "{op_type}"']
    for field, slots in (("inputs", inputs), ("outputs", outputs)):
        parts += [f'{field} {{ parameter: "{k}" arguments: "{v}" }}' for k, v in slots.items()]
    for name, value in attributes.items():
        form = "BLOCK block_idx" if name == "sub_block" else ATTRIBUTES[type(value)]
        parts.append(f'attrs {{ name: "{name}" type: {form}: {str(value).lower()} }}')
    return f"ops {{ {' '.join(parts)} }}"


def program(feeds, fetches, items, body=()):
    """`items` are block 0's variables and operators, and `body` those of block 1."""
    main = [
        'vars { name: "feed" type { type: FEED_MINIBATCH } persistable: true }',
        'vars { name: "fetch" type { type: FETCH_LIST } persistable: true }',
        *(op("feed", {"X": "feed"}, {"Out": name}, col=i) for i, name in enumerate(feeds)),
        *items,
        *(op("fetch", {"X": name}, {"Out": "fetch"}, col=i) for i, name in enumerate(fetches)),
    ]
    blocks = [main, body] if body else [main]
    return "".join(
        f"blocks {{ idx: {i} parent_idx: {i - 1} {' '.join(block)} }}\n"
        for i, block in enumerate(blocks)
    )


class CommandTestCase(unittest.TestCase):
    executable = "skiff"

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def model(self, feeds, fetches, items, body=()):
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        (folder / "model.pdmodel").write_text(program(feeds, fetches, items, body))
        return folder

    def identity(self, dims=(-1,), dtype="float32", name="x", lod_level=0):
        variables = [var(each, dims, dtype, lod_level) for each in (name, "out")]
        return self.model([name], ["out"], [*variables, op("assign", {"X": name}, {"Out": "out"})])

    def input(self, name, array):
        path = Path(tempfile.mkdtemp(dir=self.scratch)) / "input.npy"
        np.save(path, array)
        return f"--input={name}={path}"

    def call(self, *words, status=0):
        return self.execute([BIN / self.executable, *words], status)

    def call_ranks(self, *ranks, link="shm", status=0):
        """One job under mpirun, over "shm" or "tcp". Each of `ranks` is one rank's words."""
        parts = [[":", "-n", "1", BIN / self.executable, *words] for words in ranks]
        return self.execute([MPIRUN, link, *[word for part in parts for word in part][1:]], status)

    def need_module(self, name):
        """Skips the test in a build that leaves the module out, as the sanitizers' does."""
        if not (BIN.parent / f"lib/skiff/{name}.so").exists():
            self.skipTest(f"the module {name} was not built")

    def execute(self, command, status):
        if MPIRUN in command:
            self.need_module("mpi")
        if "--device=opencl" in command:
            self.need_module("opencl")
        done = subprocess.run(
            command, cwd=self.scratch, capture_output=True, text=True, timeout=300
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def output(self, *words):
        return self.call(*words).stdout

    def assert_refused(self, pattern, *words):
        self.assertRegex(self.call(*words, status=1).stderr, f"(?s){pattern}")

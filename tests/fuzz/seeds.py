"""Writes the inputs that a fuzz target starts from: python3 -m tests.fuzz.seeds TARGET FOLDER.

They are made here, or taken from the examples and, if it is there, from ../shared.
"""

import io
import itertools
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from tests.support import pir
from tests.support.command_test_case import ROOT

LARGEST_FILE = 8192  # A larger one slows the fuzzer more than it teaches it.


def model_files(*patterns):
    folders = [ROOT / "examples", ROOT.parent / "shared/cases"]
    paths = [path for folder in folders for each in patterns for path in folder.rglob(each)]
    return [path.read_bytes() for path in sorted(paths) if path.stat().st_size <= LARGEST_FILE]


def npy_seeds():
    dtypes = ["?", "u1", "i1", "<i2", ">u2", "<i4", "<u4", ">i8", "<u8", "<f2", "<f4", ">f8", "<f8"]
    shapes = [(), (0, 2), (3,), (2, 1, 3)]
    for dtype, shape, order in itertools.product(dtypes, shapes, "CF"):
        array = np.arange(np.prod(shape)).astype(dtype).reshape(shape).copy(order)
        file = io.BytesIO()
        np.lib.format.write_array(file, array, version=(len(shape) % 3 + 1, 0))
        yield file.getvalue()


def parameters_seeds():
    sizes_by_code = {0: 1, 1: 2, 2: 4, 3: 8, 4: 2, 5: 4, 6: 8, 20: 1, 21: 1, 22: 2}
    shapes = [((), ()), ((1,), ()), ((0, 2), ()), ((3, 1, 2), ((0, 1, 2), (0, 1, 3)))]
    for (code, size), (dims, lod) in itertools.product(sizes_by_code.items(), shapes):
        record = pir.record(code, dims, bytes(range(size * int(np.prod(dims)))), lod)
        for count in (1, 2):
            yield bytes([count, *[code, len(dims), 255] * count]) + record * count


def pir_seeds():
    floats, flag = pir.tensor([-1, 2]), pir.tensor([], "bool")
    array = pir.tensor([-1, 2], tag="1.t_dense_tensor_array")
    pair = pir.tagged("0.t_vec", [floats, floats])
    int32 = pir.tagged("1.a_dtype", "int32")
    shape = pir.tagged("1.a_intarray", [1])
    branches = [pir.region([pir.op("2.yield", [value])]) for value in (1, 2)]
    loop = [pir.op("1.relu_", [-1], {6: floats}), pir.op("2.yield", [3, 6, -2])]
    bodies = [
        [pir.op("1.add", [1, 2], {9: floats})],
        [
            pir.op("1.full", [], {4: pir.tensor([1], "i32")}, shape=shape, value=0.0, dtype=int32),
            pir.op("0.combine", [1, 2], {5: pair}),
            pir.op("0.slice", [5], {6: floats}, index=1),
            pir.op("1.concat", [5, 4], {9: floats}),
        ],
        [
            pir.op("1.full_int_array", [], {4: pir.tensor([2], "i64")}, value=[2, -1], dtype=int32),
            pir.op("1.reshape", [1, 4], {9: floats}),
        ],
        [pir.op("1.if", [3], {9: floats}, branches)],
        [
            pir.op("1.create_array", [], {4: array}),
            pir.op(
                "1.while",
                [3, 1, 4],
                {9: floats, 5: array},
                [pir.region(loop, {-1: floats, -2: array})],
            ),
        ],
    ]
    start = [
        pir.op("1.data", [], {1: floats}, name="x"),
        pir.parameter(2, "w", pir.tensor([1, 2])),
        pir.op("1.data", [], {3: flag}, name="go"),
    ]
    for body in bodies:
        yield pir.program([*start, *body, pir.op("1.fetch", [9], name="out", col=0)]).encode()
    yield from (text for text in model_files("*.json") if b'"pir"' in text)


def protobuf_seeds():
    return model_files("*.pdmodel", "__model__")


def program_seeds():
    with tempfile.TemporaryDirectory() as temporary:
        seeds, cases = Path(temporary, "seeds"), []
        shutil.copytree(ROOT / "tests/fuzz/seeds/program", seeds)
        for index, path in enumerate(sorted((ROOT.parent / "shared/cases").rglob("case.npz"))):
            cases.append(Path(temporary, str(index)))
            with zipfile.ZipFile(path) as arrays:
                arrays.extractall(cases[-1])
            cases[-1].mkdir(exist_ok=True)
            (cases[-1] / "model").symlink_to(path.parent)
        subprocess.run([ROOT / "build-sanitize/bin/program_seeds", seeds, *cases], check=True)
        return [path.read_bytes() for path in sorted(seeds.iterdir())]


SEEDS = {
    "parameters": parameters_seeds,
    "pir": pir_seeds,
    "protobuf": protobuf_seeds,
    "npy": npy_seeds,
    "program": program_seeds,
}


def main(target, folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(SEEDS.get(target, list)()):
        Path(folder, f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Writes the inputs that a fuzz target starts from: seeds.py TARGET FOLDER."""

import io
import itertools
import sys
from pathlib import Path

import numpy as np


def npy_seeds():
    dtypes = ["?", "u1", "i1", "<i2", ">u2", "<i4", "<u4", ">i8", "<u8", "<f2", "<f4", ">f8", "<f8"]
    shapes = [(), (0, 2), (3,), (2, 1, 3)]
    for dtype, shape, order in itertools.product(dtypes, shapes, "CF"):
        array = np.arange(np.prod(shape)).astype(dtype).reshape(shape).copy(order)
        file = io.BytesIO()
        np.lib.format.write_array(file, array, version=(len(shape) % 3 + 1, 0))
        yield file.getvalue()


SEEDS = {"npy": npy_seeds}


def main(target, folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(SEEDS.get(target, list)()):
        Path(folder, f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Small programs for the tests of the Python package, and a way to run a script on its own."""

import subprocess
import sys
import textwrap

import numpy as np
import skiff

from tests.support.command_test_case import ROOT


def identity(rank=1, dtype="float32", lod_level=0):
    builder = skiff.ProgramBuilder()
    builder.fetch(builder.op("assign", {"X": builder.data("x", [-1] * rank, dtype, lod_level)}))
    return builder.build()


def counter():
    """Counts up to its input, so that FOREVER keeps it busy for ever."""
    builder = skiff.ProgramBuilder()
    end = builder.data("end", [1], "int64")
    count = builder.op("fill_constant", attrs={"shape": [1], "dtype": "int64", "value": 0})
    more = builder.op("less_than", {"X": count, "Y": end})

    def body():
        builder.append_op("increment", {"X": count}, {"Out": count})
        builder.append_op("less_than", {"X": count, "Y": end}, {"Out": more})

    builder.append_op("while", {"Condition": more}, attrs={"sub_block": builder.block(body)})
    builder.fetch(count)
    return builder.build()


FOREVER = [2**62]


def product(size=256):
    """Enough work to be shared among threads. With ones, each result is `size`."""
    builder = skiff.ProgramBuilder()
    weights = builder.parameter("w", np.ones((size, size), np.float32))
    builder.fetch(builder.op("matmul_v2", {"X": builder.data("x", [-1, size]), "Y": weights}))
    return builder.build()


def run_script(script):
    """Returns what it prints. It must end well, and print no error."""
    done = subprocess.run(
        [sys.executable, "-W", "ignore::DeprecationWarning", "-c", textwrap.dedent(script)],
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=120,
    )
    if done.returncode != 0 or done.stderr:
        raise AssertionError(f"status {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout

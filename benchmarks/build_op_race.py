#!/usr/bin/env python3
"""Times `skiff build-op` beside Paddle's cpp_extension, on one paddle/extension.h source.

benchmarks/build_op_race.py build/bin/skiff PYTHON_WITH_PADDLE...
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[1] / "examples/paddle_op/soft_clip_op.cc"

# Importing Paddle is left out of its time.
PADDLE_BUILD = """
import sys, time
import paddle
from paddle.utils import cpp_extension
start = time.perf_counter()
cpp_extension.load("raced", [sys.argv[1]], build_directory=sys.argv[2])
print(time.perf_counter() - start)
"""

Builder = Callable[[Path, Path], float]


def run(*command: str | Path) -> str:
    """Gives the last line of its output. Paddle would use ccache if it found it."""
    environment = {**os.environ, "CCACHE_DISABLE": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout.splitlines()[-1]


def build_with_skiff(skiff: Path, source: Path, folder: Path) -> float:
    start = time.perf_counter()
    run(skiff, "build-op", source, "-o", folder / "raced.so")
    return time.perf_counter() - start


def build_with_paddle(python: Path, source: Path, folder: Path) -> float:
    return float(run(python, "-c", PADDLE_BUILD, source, folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("skiff", type=Path)
    parser.add_argument("pythons", type=Path, nargs="+", help="interpreters that have Paddle")
    parser.add_argument("--source", type=Path, default=EXAMPLE)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    builders: dict[str, Builder] = {"skiff build-op": partial(build_with_skiff, arguments.skiff)}
    for python in arguments.pythons:
        version = run(python, "-c", "import paddle; print(paddle.__version__)")
        builders[f"Paddle {version}"] = partial(build_with_paddle, python)

    seconds: dict[str, list[float]] = {name: [] for name in builders}
    sizes: dict[str, int] = {}
    # They take turns, so that a change in the machine's load touches all of them.
    for _ in range(arguments.rounds):
        for name, build in builders.items():
            with tempfile.TemporaryDirectory() as folder:
                seconds[name].append(build(arguments.source.resolve(), Path(folder)))
                sizes[name] = max(file.stat().st_size for file in Path(folder).rglob("*.so"))

    own = statistics.median(seconds["skiff build-op"])
    print("| Builder | Seconds, median | Times Skiff's | Library, KB |\n|---|---|---|---|")
    for name, times in seconds.items():
        median = statistics.median(times)
        print(f"| {name} | {median:.2f} | {median / own:.1f} | {sizes[name] / 1000:.0f} |")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Compares the throughput of a pipeline of one-thread ranks with that of one thread."""

import argparse
import json
import shlex
import subprocess
from statistics import median


def bench(command: list[str]) -> tuple[list[str], dict[str, float]]:
    """What `skiff bench` prints, and its figures."""
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    *lines, figures = done.stdout.splitlines()
    return lines, json.loads(figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("shapes", nargs="*", metavar="NAME=SHAPE")
    parser.add_argument("--skiff", default="build/bin/skiff")
    parser.add_argument("--launcher", default="mpirun -n 2", help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", default="3")
    options = parser.parse_args()

    alone = [options.skiff, "bench", options.model, "--threads=1", "--json"]
    alone += [f"--seconds={options.seconds}", *(f"--shape={shape}" for shape in options.shapes)]
    ratios = []
    # They take turns, so that both meet the same changes in the machine's speed.
    for _ in range(options.rounds):
        one = 1000 / bench(alone)[1]["median_ms"]
        report, figures = bench([*shlex.split(options.launcher), *alone, "--pipeline"])
        piped = figures["runs_per_second"]
        ratios.append(piped / one)
        print(f"one process {one:.2f} runs/s, pipeline {piped:.2f} runs/s: {ratios[-1]:.2f}x")
    print(*report, f"Median of the rounds: {median(ratios):.2f}x", sep="\n")


if __name__ == "__main__":
    main()

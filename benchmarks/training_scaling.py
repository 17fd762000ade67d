#!/usr/bin/env python3
"""Compares the training throughput of one-thread ranks with that of one thread."""

import argparse
import shlex
import tempfile
from pathlib import Path
from statistics import median

from training_race import EPOCH_STEPS, NETWORKS, run_paddle, time_skiff, write_samples


def step_seconds(skiff: list[str], folder: Path, loss: str, epochs: int) -> float:
    """The difference between two runs leaves out starting, loading and saving."""
    short, long = (time_skiff(skiff, folder, loss, count)[0] for count in (1, 1 + epochs))
    return (long - short) / (epochs * EPOCH_STEPS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skiff", default="build/bin/skiff")
    parser.add_argument("--paddle", type=Path, required=True, help="Paddle 2, for the program")
    parser.add_argument("--launcher", default="mpirun -n 2", help="default: %(default)s")
    parser.add_argument("--network", choices=[each.name for each in NETWORKS], default="conv")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    network = next(each for each in NETWORKS if each.name == options.network)
    commands = [[options.skiff], [*shlex.split(options.launcher), options.skiff]]
    ratios = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_samples(network, folder)
        loss = run_paddle(options.paddle, network, folder)["loss_name"]
        # They take turns, so that both meet the same changes in the machine's speed.
        for _ in range(options.rounds):
            epochs = 6 * network.timed_epochs
            one, ranks = (step_seconds(command, folder, loss, epochs) for command in commands)
            ratios.append(one / ranks)
            print(
                f"one process {1000 * one:.2f} ms, ranks {1000 * ranks:.2f} ms: {one / ranks:.2f}x"
            )
    print(f"Median of the rounds: {median(ratios):.2f}x")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Times a training step in Paddle and in `skiff train`, on one thread and the same program."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

BATCH_SIZE = 64
EPOCH_STEPS = 20
COMPARED_STEPS = 10  # Later, rounding errors have grown into different runs.
LOSS_TOLERANCE = 1e-4
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Network:
    name: str
    sample_shape: tuple[int, ...]
    timed_epochs: int


NETWORKS = [Network("mlp", (784,), 20), Network("conv", (1, 28, 28), 4)]


def run(*command: object) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | ONE_THREAD)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(words)} failed:\n{done.stderr}")
    return done.stdout


def write_samples(network: Network, folder: Path) -> None:
    rng = np.random.default_rng(1)
    count = EPOCH_STEPS * BATCH_SIZE
    np.save(folder / "x.npy", rng.standard_normal((count, *network.sample_shape), np.float32))
    np.save(folder / "label.npy", rng.integers(10, size=(count, 1), dtype=np.int64))


def run_paddle(python: Path, network: Network, folder: Path) -> Any:
    script = Path(__file__).with_name("paddle_training.py")
    steps = network.timed_epochs * EPOCH_STEPS
    return json.loads(run(python, script, network.name, folder, BATCH_SIZE, steps).splitlines()[-1])


def time_skiff(skiff: list[str], folder: Path, loss: str, epochs: int) -> tuple[float, list[float]]:
    """The seconds that the whole command takes, and its losses."""
    with tempfile.TemporaryDirectory() as output:
        flags = ["--loss", loss, "--batch-size", BATCH_SIZE, "--epochs", epochs, "--threads", 1]
        for name in ("x", "label"):
            flags += ["--input", f"{name}={folder / name}.npy"]
        start = time.perf_counter()
        run(*skiff, "train", folder / "train.pdmodel", *flags, "--output-dir", output)
        return time.perf_counter() - start, np.load(Path(output) / "loss.npy").tolist()


def check_losses(losses: list[float], report: Any) -> None:
    ours, theirs = losses[:COMPARED_STEPS], report["losses"][:COMPARED_STEPS]
    if not np.allclose(ours, theirs, rtol=LOSS_TOLERANCE, atol=0):
        raise RuntimeError(f"Skiff's losses are {ours}, but Paddle {report['version']}'s {theirs}")


def race(options: argparse.Namespace, network: Network, folder: Path) -> dict[str, float]:
    """Each engine's mean seconds a step, in its fastest round. They take turns."""
    write_samples(network, folder)
    steps: dict[str, list[float]] = {}
    short_runs, long_runs = [], []
    for _ in range(options.rounds):
        reports = [run_paddle(python, network, folder) for python in options.paddle]
        loss = next((report["loss_name"] for report in reports if "loss_name" in report), None)
        if loss is None:
            raise RuntimeError("one --paddle must be Paddle 2, which writes the program")
        # The difference leaves out loading and saving, as Paddle's time does.
        short_runs.append(time_skiff([options.skiff], folder, loss, 1)[0])
        seconds, losses = time_skiff([options.skiff], folder, loss, 1 + network.timed_epochs)
        long_runs.append(seconds)
        for report in reports:
            check_losses(losses, report)
            steps.setdefault(f"Paddle {report['version']}", []).append(report["step_seconds"])
    skiff = (min(long_runs) - min(short_runs)) / (network.timed_epochs * EPOCH_STEPS)
    return {engine: min(times) for engine, times in steps.items()} | {"Skiff": skiff}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skiff", required=True, help="the command")
    parser.add_argument(
        "--paddle", type=Path, action="append", required=True, help="a Python with Paddle; repeats"
    )
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    for network in NETWORKS:
        try:
            with tempfile.TemporaryDirectory() as folder:
                seconds = race(options, network, Path(folder))
        except (OSError, RuntimeError) as error:
            parser.exit(1, f"{parser.prog}: {error}\n")
        times = ", ".join(f"{engine} {1000 * step:.2f} ms" for engine, step in seconds.items())
        skiff = seconds.pop("Skiff")
        print(f"{network.name}: {times}; {min(seconds.values()) / skiff:.1f}x as fast", flush=True)


if __name__ == "__main__":
    main()

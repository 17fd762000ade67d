"""Trains one network in Paddle's static graph, for training_race.py. Runs in Paddle 2.6 or 3.

It reads x.npy and label.npy in the folder, and prints its version, losses and speed as JSON.
"""

import argparse
import json
import time
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle import nn, static


def seeded(rng: np.random.Generator, shape: tuple[int, ...], fan_in: int) -> Any:
    """Weights that are the same in every version of Paddle."""
    values = rng.normal(0, fan_in**-0.5, shape).astype(np.float32)
    return paddle.ParamAttr(initializer=nn.initializer.Assign(values))


def linear(rng: np.random.Generator, inputs: int, outputs: int) -> Any:
    return nn.Linear(inputs, outputs, weight_attr=seeded(rng, (inputs, outputs), inputs))


def conv_block(rng: np.random.Generator, inputs: int, outputs: int) -> Any:
    weights = seeded(rng, (outputs, inputs, 3, 3), 9 * inputs)
    conv = nn.Conv2D(inputs, outputs, 3, padding=1, weight_attr=weights)
    return nn.Sequential(conv, nn.BatchNorm2D(outputs), nn.ReLU(), nn.MaxPool2D(2))


def build(network: str) -> tuple[Any, Any]:
    """The layers, and their optimizer."""
    rng = np.random.default_rng(0)
    if network == "mlp":
        hidden = [linear(rng, 784, 256), nn.ReLU(), linear(rng, 256, 128), nn.ReLU()]
        return nn.Sequential(*hidden, linear(rng, 128, 10)), paddle.optimizer.Adam(0.001)
    features = [conv_block(rng, 1, 16), conv_block(rng, 16, 32), nn.Flatten()]
    layers = nn.Sequential(*features, linear(rng, 32 * 7 * 7, 10))
    return layers, paddle.optimizer.Momentum(0.001, momentum=0.9)


def export(executor: Any, program: Any, folder: Path) -> None:
    """The whole training program, and its variables before the first step."""
    (folder / "train.pdmodel").write_bytes(program.desc.serialize_to_string())
    state = [var for var in program.list_vars() if var.persistable]
    static.save_vars(executor, str(folder), program, vars=state, filename="train.pdiparams")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=["mlp", "conv"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("batch_size", type=int)
    parser.add_argument("steps", type=int, help="to time, after one epoch")
    options = parser.parse_args()
    size = options.batch_size
    x, label = np.load(options.folder / "x.npy"), np.load(options.folder / "label.npy")
    batches = [{"x": x[i : i + size], "label": label[i : i + size]} for i in range(0, len(x), size)]

    paddle.enable_static()
    layers, optimizer = build(options.network)
    logits = layers(static.data("x", (size, *x.shape[1:]), "float32"))
    loss = nn.functional.cross_entropy(logits, static.data("label", (size, 1), "int64"))
    optimizer.minimize(loss)
    program = static.default_main_program()
    executor = static.Executor(paddle.CPUPlace())
    executor.run(static.default_startup_program())
    report: dict[str, Any] = {"version": paddle.__version__}
    if paddle.__version__.startswith("2."):
        export(executor, program, options.folder)
        report["loss_name"] = loss.name

    report["losses"] = [float(executor.run(program, batch, [loss])[0]) for batch in batches]
    start = time.perf_counter()
    for batch in islice(cycle(batches), options.steps):
        executor.run(program, batch, [loss])
    report["step_seconds"] = (time.perf_counter() - start) / options.steps
    print(json.dumps(report))


if __name__ == "__main__":
    main()

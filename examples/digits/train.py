#!/usr/bin/env python3
"""Trains the digit classifier with Paddle 2.6, and writes it and ten samples beside this script.

Needs paddlepaddle==2.6.2 and scikit-learn, whose 8x8 digits are part of "Optical Recognition of
Handwritten Digits" by E. Alpaydin and C. Kaynak, in the UCI Machine Learning Repository.
"""

from pathlib import Path
from typing import Any

import numpy as np
import paddle
from numpy.typing import NDArray
from paddle import nn
from sklearn.datasets import load_digits

HERE = Path(__file__).resolve().parent
FULL_INK = 16
HELD_OUT = 300
EPOCHS = 12
BATCH = 32


def make_network() -> Any:
    return nn.Sequential(
        nn.Conv2D(1, 16, 3, padding=1),
        nn.BatchNorm2D(16),
        nn.ReLU(),
        nn.MaxPool2D(2),
        nn.Conv2D(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2D(2),
        nn.Flatten(),
        nn.Linear(32 * 2 * 2, 10),
    )


def to_input(images: NDArray[np.float64]) -> Any:
    return paddle.to_tensor(images[:, np.newaxis] / FULL_INK, "float32")


def train(network: Any, images: NDArray[np.float64], labels: NDArray[np.int64]) -> None:
    optimizer = paddle.optimizer.Adam(3e-3, parameters=network.parameters())
    generator = np.random.default_rng(0)
    for _ in range(EPOCHS):
        for batch in np.array_split(generator.permutation(len(images)), len(images) // BATCH):
            logits = network(to_input(images[batch]))
            nn.functional.cross_entropy(logits, paddle.to_tensor(labels[batch])).backward()
            optimizer.step()
            optimizer.clear_grad()


def export(classifier: Any) -> None:
    image = paddle.static.InputSpec([None, 1, 8, 8], "float32", "image")
    paddle.jit.save(classifier, str(HERE / "model"), [image])
    (HERE / "model.pdiparams.info").unlink()
    # Paddle notes in each operator the Python files that made it, by their paths on this computer.
    paddle.enable_static()
    path = HERE / "model.pdmodel"
    program = paddle.static.Program.parse_from_string(path.read_bytes())
    for operator in program.global_block().ops:
        operator.desc.remove_attr("op_callstack")
    path.write_bytes(program.desc.serialize_to_string())


def main() -> None:
    paddle.seed(0)
    digits = load_digits()
    network = make_network()
    train(network, digits.images[:-HELD_OUT], digits.target[:-HELD_OUT])
    classifier = nn.Sequential(network, nn.Softmax())
    classifier.eval()

    images, labels = digits.images[-HELD_OUT:], digits.target[-HELD_OUT:]
    probabilities = classifier(to_input(images)).numpy()
    print(f"{np.sum(probabilities.argmax(1) == labels)} of {HELD_OUT} held-out digits are right")
    first_of_each = np.unique(labels, return_index=True)[1]
    print("The samples' own digits get", probabilities[first_of_each].diagonal())
    np.savetxt(HERE / "samples.txt", images[first_of_each].reshape(10, -1), fmt="%d")
    export(classifier)


if __name__ == "__main__":
    main()
